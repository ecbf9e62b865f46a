//! fixest's `i(f, x, ref = …)`: a column for each level of f but the references, times any x.

use super::arguments::{arguments, items, numbers, text};
use super::factor::{FactorLevels, Reference};
use super::plan::{Plan, TermShape, Variable};
use super::syntax::{Argument, Expr, FACTOR_PREFIX, Fault, Form, is_flag};

/// One or two variables, each with the references that it is given.
struct Indicators<'a> {
    factor: &'a Expr,
    references: Option<&'a Expr>,
    second: Option<Expr>,
    is_second_a_factor: bool,
    second_references: Option<&'a Expr>,
}

fn read(expr: &Expr) -> Result<Option<Indicators<'_>>, Fault> {
    let Form::Call(function, given) = &expr.form else { return Ok(None) };
    if function != "i" {
        return Ok(None);
    }
    let (factor, [_, second, references, second_references]) =
        arguments(expr, given, ["factor_var", "var", "ref", "ref2"])?;
    let without_prefix = second.and_then(|second| match &second.form {
        Form::Name(name) => {
            let form = Form::Name(name.strip_prefix(FACTOR_PREFIX)?.to_owned());
            Some(Expr { at: second.at, form })
        }
        _ => None,
    });
    if let (None, Some(place)) = (second, second_references) {
        return place.fault("ref2 is for a second factor, as in i(f, i.g, ref2 = 1)");
    }
    Ok(Some(Indicators {
        factor,
        references,
        is_second_a_factor: without_prefix.is_some() || second_references.is_some(),
        second: without_prefix.or(second.cloned()),
        second_references,
    }))
}

/// The variables of a call of `i`, if that is what this is.
pub(super) fn variables_of_indicators(expr: &Expr) -> Option<Vec<Expr>> {
    let Indicators { factor, second, .. } = read(expr).ok()??;
    Some([factor.clone()].into_iter().chain(second).collect())
}

/// The levels that one item of `ref` names. It may be a range of numbers.
fn references_in(item: &Expr) -> Result<Vec<Reference>, Fault> {
    match (text(item), &item.form) {
        (Some(level), _) => Ok(vec![Reference::Level(level.to_owned())]),
        (_, Form::Name(name)) if is_flag(name) => Ok(vec![Reference::Level(name.clone())]),
        _ => Ok(numbers(item)?.into_iter().map(Reference::Value).collect()),
    }
}

impl Plan {
    /// The variables that one of a formula's stands for: two for `i(f, x)`, and else itself.
    pub fn variables(&mut self, expr: &Expr) -> Result<Vec<usize>, Fault> {
        let Some(call) = read(expr)? else { return Ok(vec![self.variable(expr)?]) };
        let mut variables = vec![self.indicators(call.factor, call.references)?];
        match &call.second {
            Some(second) if call.is_second_a_factor => {
                variables.push(self.indicators(second, call.second_references)?);
            }
            Some(second) => variables.push(self.variable(second)?),
            None => {}
        }
        Ok(variables)
    }

    /// The factor that is written `i(inner, ref = list)`.
    fn indicators(&mut self, inner: &Expr, list: Option<&Expr>) -> Result<usize, Fault> {
        let mut given = vec![Argument { name: None, value: inner.clone() }];
        given.extend(
            list.map(|list| Argument { name: Some("ref".to_owned()), value: list.clone() }),
        );
        let written = Expr { at: inner.at, form: Form::Call("i".to_owned(), given) };

        let mut references = Vec::new();
        for item in list.map(items).unwrap_or_default() {
            references.extend(references_in(item)?);
        }
        self.variable_made_by(&written, |plan| {
            let (node, levels) = plan.as_factor(inner)?;
            let levels = FactorLevels { references, is_indicators: true, ..levels };
            Ok((node, TermShape::Factor(levels)))
        })
    }

    /// Whether a term is a call of `i`.
    pub fn has_indicators(&self, term: &[usize]) -> bool {
        term.iter().any(|&v| self.variables[v].indicators().is_some())
    }
}

impl Variable {
    /// For a factor of `i`: how many references it was given.
    pub fn indicators(&self) -> Option<usize> {
        match &self.shape {
            TermShape::Factor(levels) if levels.is_indicators => Some(levels.references.len()),
            _ => None,
        }
    }
}
