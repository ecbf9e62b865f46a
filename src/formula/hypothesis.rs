//! Reads a linear function of the coefficients. Their names may hold any character, so at each
//! place the longest name that fits is taken.

use ndarray::{Array1, s};

use super::Effect;
use super::parser::is_in_name;
use super::syntax::{Fault, MAX_DEPTH};
use crate::error::{Result, listed};

/// A weight for each coefficient, and then the constant.
type Linear = Array1<f64>;

/// No number needs more characters than this, which bounds the search for its end.
const LONGEST_NUMBER: usize = 40;

pub(crate) fn read_hypothesis(text: &str, names: &[String]) -> Result<Effect> {
    let mut reader = HypothesisReader { text, rest: text, names };
    let linear = reader.relation().map_err(|fault| fault.in_text(text))?;
    Ok(Effect {
        name: text.to_owned(),
        weights: linear.slice(s![..-1]).to_owned(),
        offset: linear[names.len()],
    })
}

struct HypothesisReader<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a [String],
}

fn constant(linear: &Linear) -> Option<f64> {
    linear.iter().rev().skip(1).all(|&weight| weight == 0.0).then(|| linear[linear.len() - 1])
}

impl HypothesisReader<'_> {
    fn fault<T>(&self, reason: impl Into<String>) -> Result<T, Fault> {
        Err(Fault::new(self.text.len() - self.rest.trim_start().len(), reason))
    }

    /// Moves past this token, if it comes next.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    /// What is positive if the relation holds.
    fn relation(&mut self) -> Result<Linear, Fault> {
        let left = self.sum(0)?;
        let difference = if self.take("<=") || self.take("<") {
            self.sum(0)? - left
        } else if self.take("==") || self.take("=") || self.take(">=") || self.take(">") {
            left - self.sum(0)?
        } else {
            left
        };
        if !self.rest.trim().is_empty() {
            return self.fault("expected +, -, *, / or one of =, < and >");
        } else if difference.iter().any(|weight| !weight.is_finite()) {
            return self.fault("this divides by 0, or is too large");
        }
        Ok(difference)
    }

    fn sum(&mut self, depth: usize) -> Result<Linear, Fault> {
        let mut sum = self.product(depth)?;
        loop {
            if self.take("+") {
                sum += &self.product(depth)?;
            } else if self.take("-") {
                sum -= &self.product(depth)?;
            } else {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self, depth: usize) -> Result<Linear, Fault> {
        let mut product = self.atom(depth)?;
        loop {
            let multiplies = self.take("*");
            if !multiplies && !self.take("/") {
                return Ok(product);
            }
            let not_linear =
                self.fault("a coefficient can only be multiplied or divided by a number");
            let next = self.atom(depth)?;
            product = match (constant(&product), constant(&next)) {
                (Some(number), _) if multiplies => next * number,
                (_, Some(number)) if multiplies => product * number,
                (_, Some(number)) => product / number,
                _ => return not_linear,
            };
        }
    }

    fn atom(&mut self, depth: usize) -> Result<Linear, Fault> {
        let count = self.names.len();
        let is_quoted = self.take("`");
        let mut linear = Array1::zeros(count + 1);
        if let Some(coefficient) = self.take_name(is_quoted) {
            linear[coefficient] = 1.0;
            return Ok(linear);
        }
        if !is_quoted && let Some(number) = self.take_number() {
            linear[count] = number;
            return Ok(linear);
        }
        if depth == MAX_DEPTH {
            return self.fault(format!("this is nested deeper than the limit of {MAX_DEPTH}"));
        }
        if self.take("-") {
            return Ok(-self.atom(depth + 1)?);
        }
        if !self.take("(") {
            let names = listed(self.names);
            return self.fault(format!("expected a number or a coefficient; those are {names}"));
        }
        let inner = self.sum(depth + 1)?;
        if self.take(")") { Ok(inner) } else { self.fault("expected a closing bracket") }
    }

    /// Moves past the longest name that comes next, and gives its index.
    fn take_name(&mut self, is_quoted: bool) -> Option<usize> {
        let closing = if is_quoted { "`" } else { "" };
        let text = self.rest;
        let after = |(index, name): (usize, &String)| {
            let rest = text.strip_prefix(name)?.strip_prefix(closing)?;
            (!rest.starts_with(is_in_name)).then_some((index, rest))
        };
        let fitting = self.names.iter().enumerate().filter_map(after);
        let (index, rest) = fitting.min_by_key(|(_, rest)| rest.len())?;
        self.rest = rest;
        Some(index)
    }

    /// Moves past the longest number that comes next.
    fn take_number(&mut self) -> Option<f64> {
        for end in (1..=self.rest.len().min(LONGEST_NUMBER)).rev() {
            if let Some((digits, rest)) = self.rest.split_at_checked(end)
                && !rest.starts_with(is_in_name)
                && let Ok(number) = digits.parse()
            {
                self.rest = rest;
                return Some(number);
            }
        }
        None
    }
}
