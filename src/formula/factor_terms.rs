//! The terms that make factors: `factor`, `relevel`, `cut`, and `ifelse` between texts.

use super::arguments::{arguments, count, flag, number, numbers, only_argument, text, texts};
use super::arithmetic::Node;
use super::cut::{Breaks, Cut};
use super::factor::{FactorLevels, Reference};
use super::plan::{Plan, Statistic};
use super::syntax::{Argument, Expr, Fault, Form};
use crate::data::Kind;
use crate::error::check::MAX_COEFFICIENTS;

/// The calls that say no more than that a column is a factor.
pub(super) const DECLARATIONS: [&str; 3] = ["factor", "as.factor", "C"];

/// Whether it is a text, or a choice of which one branch is.
fn gives_text(expr: &Expr) -> bool {
    match &expr.form {
        Form::Call(name, given) if name == "ifelse" => {
            given.iter().any(|each| gives_text(&each.value))
        }
        _ => text(expr).is_some(),
    }
}

impl Plan {
    /// The values and the levels of a term, if it makes a factor.
    pub fn factor(&mut self, expr: &Expr) -> Result<Option<(Node, FactorLevels)>, Fault> {
        let Form::Call(function, given) = &expr.form else { return Ok(None) };
        let made = match &**function {
            _ if DECLARATIONS.contains(&&**function) => {
                self.as_factor(only_argument(expr, given)?)?
            }
            "relevel" => {
                let (inner, [_, Some(level)]) = arguments(expr, given, ["x", "ref"])? else {
                    return expr.fault("relevel needs the baseline, as in relevel(x, \"b\")");
                };
                let baseline = match text(level) {
                    Some(level) => Reference::Level(level.to_owned()),
                    None => Reference::Number(number(level)?),
                };
                let (node, factor) = self.as_factor(inner)?;
                (node, FactorLevels { references: vec![baseline], ..factor })
            }
            "cut" => (self.cut(expr, given)?, FactorLevels::default()),
            "ifelse" if gives_text(expr) => {
                let mut texts = Vec::new();
                let node = self.choice_of_texts(expr, &mut texts)?;
                (node, FactorLevels { texts, ..FactorLevels::default() })
            }
            "I" => return self.factor(only_argument(expr, given)?),
            _ => return Ok(None),
        };
        Ok(Some(made))
    }

    pub fn as_factor(&mut self, expr: &Expr) -> Result<(Node, FactorLevels), Fault> {
        if let Some(input) = self.column(expr, Kind::Labels)? {
            return Ok((Node::Input(input), FactorLevels::default()));
        }
        match self.factor(expr)? {
            Some(made) => Ok(made),
            None => Ok((self.node(expr)?, FactorLevels::default())),
        }
    }

    /// A node whose value is an index among `texts`, to which it adds its own.
    fn choice_of_texts(&mut self, expr: &Expr, texts: &mut Vec<String>) -> Result<Node, Fault> {
        match &expr.form {
            Form::Text(text) if !text.is_empty() => {
                texts.push(text.clone());
                Ok(Node::Constant((texts.len() - 1) as f64))
            }
            Form::Call(name, given) if name == "ifelse" => {
                self.if_else(expr, given, &mut |plan, branch| plan.choice_of_texts(branch, texts))
            }
            _ => expr.fault("the other value is text, so this must be text in quotes too"),
        }
    }

    fn cut(&mut self, call: &Expr, given: &[Argument]) -> Result<Node, Fault> {
        let parameters = ["x", "breaks", "labels", "include.lowest", "right"];
        let (inner, [_, Some(list), labels, include_lowest, right]) =
            arguments(call, given, parameters)?
        else {
            return call.fault("cut needs its breaks, as in cut(x, c(0, 10, Inf)) or cut(x, 3)");
        };
        let node = self.node(inner)?;
        let mut points = numbers(list)?;
        points.sort_by(f64::total_cmp);
        let (intervals, breaks) = if points.len() == 1 {
            let count = count(list, 2..=MAX_COEFFICIENTS)?;
            (count, Breaks::Equal { count, range: self.add_scaled(call, &node, Statistic::Range) })
        } else if points.is_sorted_by(|a, b| a < b) {
            (points.len() - 1, Breaks::Given(points))
        } else {
            return list.fault("a break is given twice");
        };
        let names = |labels: &Expr| match texts(labels) {
            Some(names) if names.len() == intervals && !names.contains(&String::new()) => Ok(names),
            _ => labels.fault(format!("expected {intervals} texts, one for each interval")),
        };
        let cut = Cut {
            breaks,
            right: flag(right, true)?,
            include_lowest: flag(include_lowest, false)?,
            labels: labels.map(names).transpose()?,
        };
        Ok(Node::Cut(cut, Box::new(node)))
    }
}
