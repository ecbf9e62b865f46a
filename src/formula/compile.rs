//! Turns arithmetic as it is written into [`Node`]s.

use std::f64::consts::PI;

use super::arguments::{arguments, numbers, only_argument, text, texts};
use super::arithmetic::Node;
use super::function::Function;
use super::operator::Operator;
use super::plan::{Plan, Scaled, Statistic};
use super::symbol::Symbol;
use super::syntax::{Argument, Expr, Fault, Form, is_flag};
use super::terms::MISPLACED_SLOPES;
use crate::data::{Kind, Moment};

/// R's names for numbers, which a column of the same name hides.
pub(super) const CONSTANTS: [(&str, f64); 3] = [("pi", PI), ("T", 1.0), ("F", 0.0)];

/// The calls that make a whole term.
const TERMS: [&str; 13] = [
    "poly", "ns", "bs", "s", "te", "bart", "cut", "factor", "as.factor", "C", "relevel", "i",
    "offset",
];

/// The other calls of arithmetic, besides the functions of one number.
const CALLS: [&str; 9] = ["I", "scale", "ifelse", "pmin", "pmax", "is.na", "lag", "lead", "diff"];

fn negated(condition: Node) -> Node {
    Node::binary(condition, Operator::Equal, Node::Constant(0.0))
}

/// The text of `"2020-05-01"` or of `as.Date("2020-05-01")`.
fn quoted(expr: &Expr) -> Option<&str> {
    match &expr.form {
        Form::Call(name, given) if name == "as.Date" && given.len() == 1 => text(&given[0].value),
        _ => text(expr),
    }
}

impl Plan {
    pub fn node(&mut self, expr: &Expr) -> Result<Node, Fault> {
        if let Some(text) = quoted(expr) {
            return match Moment::parse(text) {
                Some(moment) => Ok(Node::Constant(moment.days())),
                None => expr.fault(
                    "text can only be a date, as in I(day >= \"2020-05-01\"), or be compared with \
                     a column, as in I(x == \"a\")",
                ),
            };
        }
        match &expr.form {
            Form::Number(number) => Ok(Node::Constant(*number)),
            Form::Name(name) => Ok(self.named(name, expr.at)),
            Form::Brackets(inner) | Form::Signed(Symbol::Plus, inner) => self.node(inner),
            Form::Signed(Symbol::Minus, inner) => {
                Ok(Node::Apply(Function::Negate, Box::new(self.node(inner)?)))
            }
            Form::Signed(_, inner) => self.node(inner).map(negated),
            Form::Power(base, exponent) => {
                Ok(Node::binary(self.node(base)?, Operator::Power, self.node(exponent)?))
            }
            Form::Chain(first, rest) => self.chain(first, rest),
            Form::Call(name, given) => self.call(expr, name, given),
            Form::Slopes { .. } => expr.fault(MISPLACED_SLOPES),
            Form::Text(_) | Form::Dot => {
                expr.fault("the dot stands for terms, and has no meaning in arithmetic")
            }
        }
    }

    fn named(&mut self, name: &str, at: usize) -> Node {
        if is_flag(name) {
            return Node::Constant(f64::from(name == "TRUE"));
        }
        let constant = CONSTANTS.iter().find(|&&(own, _)| own == name);
        let is_no_column = self.constants.iter().any(|known| known == name);
        match constant {
            Some(&(name, value)) if is_no_column => {
                self.constants_used.push((name, at));
                Node::Constant(value)
            }
            _ => Node::Input(self.input(name, Kind::Numbers)),
        }
    }

    fn chain(&mut self, first: &Expr, rest: &[(Symbol, Expr)]) -> Result<Node, Fault> {
        match rest {
            [(Symbol::In, list)] => return self.membership(first, list),
            [(symbol @ (Symbol::Equal | Symbol::NotEqual), second)] => {
                for (column, value) in [(first, second), (second, first)] {
                    if let Some(same) = self.has_text(column, value)? {
                        return Ok(if *symbol == Symbol::Equal { same } else { negated(same) });
                    }
                }
            }
            _ => {}
        }
        let first = self.node(first)?;
        let mut links = Vec::new();
        for (symbol, next) in rest {
            let Some(operator) = Operator::of_symbol(*symbol) else {
                return next.fault(format!("{symbol} combines terms, and has no meaning here"));
            };
            links.push((operator, self.node(next)?));
        }
        Ok(Node::Chain(Box::new(first), links))
    }

    /// The comparison of a column with a text, if that is what these are.
    fn has_text(&mut self, column: &Expr, value: &Expr) -> Result<Option<Node>, Fault> {
        let Some(text) = text(value) else { return Ok(None) };
        Ok(self.column(column, Kind::Labels)?.map(|input| Node::Is(input, text.to_owned())))
    }

    fn membership(&mut self, member: &Expr, list: &Expr) -> Result<Node, Fault> {
        let tests: Vec<Node> = if let Some(texts) = texts(list)
            && let Some(input) = self.column(member, Kind::Labels)?
        {
            texts.into_iter().map(|text| Node::Is(input, text)).collect()
        } else {
            let member = self.node(member)?;
            let test = |value| Node::binary(member.clone(), Operator::Equal, Node::Constant(value));
            numbers(list)?.into_iter().map(test).collect()
        };
        let links = tests.into_iter().map(|test| (Operator::Or, test)).collect();
        Ok(Node::Certainly(Box::new(Node::Chain(Box::new(Node::Constant(0.0)), links))))
    }

    fn call(&mut self, call: &Expr, name: &str, given: &[Argument]) -> Result<Node, Fault> {
        let only = || only_argument(call, given);
        if let Some(function) = Function::named(name) {
            return Ok(Node::Apply(function, Box::new(self.node(only()?)?)));
        }
        match name {
            "I" => self.node(only()?),
            "scale" => {
                let inner = self.node(only()?)?;
                let index = self.add_scaled(call, &inner, Statistic::Moments);
                Ok(Node::Scale(index, Box::new(inner)))
            }
            "ifelse" => self.if_else(call, given, &mut Self::node),
            "pmin" => self.extreme(call, given, Operator::Minimum),
            "pmax" => self.extreme(call, given, Operator::Maximum),
            "is.na" => Ok(Node::IsMissing(Box::new(match self.column(only()?, Kind::Any)? {
                Some(input) => Node::Input(input),
                None => self.node(only()?)?,
            }))),
            "lag" | "lead" => self.lagged(call),
            "diff" => self.difference(call, given),
            "cbind" => call.fault("cbind lists the outcomes, and must be all that is before the ~"),
            _ if TERMS.contains(&name) => call.fault(format!(
                "{name} makes a term, and cannot be an outcome or part of arithmetic"
            )),
            _ => {
                let known = [&Function::NAMED.map(|(name, _)| name)[..], &CALLS, &TERMS].concat();
                call.fault(format!("there is no function {name}; there are {}", known.join(", ")))
            }
        }
    }

    /// Asks for a statistic of a node to be learned, and gives its index.
    pub fn add_scaled(&mut self, call: &Expr, node: &Node, statistic: Statistic) -> usize {
        self.scaled.push(Scaled { name: call.to_string(), node: node.clone(), statistic });
        self.scaled.len() - 1
    }

    /// `branch` compiles each of the two values.
    pub fn if_else(
        &mut self,
        call: &Expr,
        given: &[Argument],
        branch: &mut dyn FnMut(&mut Self, &Expr) -> Result<Node, Fault>,
    ) -> Result<Node, Fault> {
        let (test, [_, Some(yes), Some(no)]) = arguments(call, given, ["test", "yes", "no"])?
        else {
            return call
                .fault("ifelse needs a condition and two values, as in ifelse(x > 0, x, 0)");
        };
        Ok(Node::IfElse(Box::new([self.node(test)?, branch(self, yes)?, branch(self, no)?])))
    }

    fn extreme(
        &mut self,
        call: &Expr,
        given: &[Argument],
        operator: Operator,
    ) -> Result<Node, Fault> {
        if given.len() < 2 || given.iter().any(|argument| argument.name.is_some()) {
            return call.fault("this takes two values or more, without names, as in pmax(x, 0)");
        }
        let first = self.node(&given[0].value)?;
        let link = |next: &Argument| Ok((operator, self.node(&next.value)?));
        let links = given[1..].iter().map(link).collect::<Result<_, Fault>>()?;
        Ok(Node::Chain(Box::new(first), links))
    }
}
