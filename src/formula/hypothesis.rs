//! Reads a function of the coefficients. Their names may hold any character, so at each place the
//! longest name that fits is taken.

use super::Design;
use super::expression::Expression;
use super::function::Function;
use super::linear::{Linear, Unknown};
use super::operator::Operator;
use super::parser::is_in_name;
use super::syntax::{Fault, MAX_DEPTH};
use crate::error::{Error, Result, listed};

/// No number needs more characters than this, which bounds the search for its end.
const LONGEST_NUMBER: usize = 40;

/// Each product or ratio nests the expression deeper.
const MAX_FACTORS: usize = 32;

impl Design {
    /// What is positive if the hypothesis holds.
    pub(crate) fn read_hypothesis(&self, text: &str) -> Result<Expression> {
        let short_names = self.short_names();
        let mut names = Vec::new();
        for (written, unknown) in self.all_names().iter().zip(self.unknowns_of_columns()) {
            names.push((short_names.of(written), unknown));
            names.push((written.clone(), unknown));
        }
        let fitted = short_names.of_each(self.names());
        let mut reader = HypothesisReader { text, rest: text, names: &names, fitted: &fitted };
        let expression = reader.relation().map_err(|fault| fault.in_text(text))?;

        let mut weights = expression.leaves().into_iter().flat_map(Linear::weights);
        if weights.any(|(unknown, _)| matches!(unknown, Unknown::Omitted(_))) {
            let omitted = listed(&short_names.of_each(&self.omitted_names()));
            let reason =
                format!("it names a column that was left out as redundant; those are {omitted}");
            return Err(Error::data(format!("the hypothesis {text:?}"), reason));
        }
        drop(weights);
        Ok(expression)
    }
}

struct HypothesisReader<'a> {
    text: &'a str,
    rest: &'a str,
    /// Every spelling of every column.
    names: &'a [(String, Unknown)],
    /// The names that an error offers.
    fitted: &'a [String],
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

    fn relation(&mut self) -> Result<Expression, Fault> {
        let left = self.sum(0)?;
        let difference = if self.take("<=") || self.take("<") {
            self.sum(0)?.minus(&left)
        } else if self.take("==") || self.take("=") || self.take(">=") || self.take(">") {
            left.minus(&self.sum(0)?)
        } else {
            left
        };
        if !self.rest.trim().is_empty() {
            return self.fault("expected +, -, *, /, ^ or one of =, < and >");
        } else if !difference.leaves().into_iter().all(Linear::is_finite) {
            return self.fault("this divides by 0, or is too large");
        }
        Ok(difference)
    }

    fn sum(&mut self, depth: usize) -> Result<Expression, Fault> {
        let first = self.product(depth)?;
        let mut terms = vec![(1.0, first.clone())];
        loop {
            if self.take("+") {
                terms.push((1.0, self.product(depth)?));
            } else if self.take("-") {
                terms.push((-1.0, self.product(depth)?));
            } else if terms.len() == 1 {
                return Ok(first);
            } else {
                return Ok(Expression::sum(terms));
            }
        }
    }

    fn product(&mut self, depth: usize) -> Result<Expression, Fault> {
        let mut product = self.power(depth)?;
        for _ in 0..MAX_FACTORS {
            let operator = if self.take("*") {
                Operator::Multiply
            } else if self.take("/") {
                Operator::Divide
            } else {
                return Ok(product);
            };
            product = product.combine(operator, &self.power(depth)?);
        }
        self.fault(format!("a product has at most {MAX_FACTORS} factors"))
    }

    /// As in R, a power binds more tightly than a sign.
    fn power(&mut self, depth: usize) -> Result<Expression, Fault> {
        if depth > MAX_DEPTH {
            return self.fault(format!("this is nested deeper than the limit of {MAX_DEPTH}"));
        }
        let base = match self.take_name() {
            Some(unknown) => Linear::of(unknown).into(),
            None if self.take("-") => return Ok(Expression::sum([(-1.0, self.power(depth + 1)?)])),
            None if self.take("+") => return self.power(depth + 1),
            None => self.atom(depth)?,
        };
        if self.take("^") {
            Ok(base.combine(Operator::Power, &self.power(depth + 1)?))
        } else {
            Ok(base)
        }
    }

    /// A number, a call, or something in brackets.
    fn atom(&mut self, depth: usize) -> Result<Expression, Fault> {
        if let Some(number) = self.take_number() {
            return Ok(Expression::constant(number));
        }
        let mut functions = Function::NAMED.into_iter();
        let called = functions.find(|(name, _)| self.take(&format!("{name}(")));
        if called.is_none() && !self.take("(") {
            let names = listed(self.fitted);
            return self.fault(format!("expected a number or a coefficient; those are {names}"));
        }
        let inner = self.sum(depth + 1)?;
        if !self.take(")") {
            return self.fault("expected a closing bracket");
        }
        Ok(called.map_or(inner.clone(), |(_, function)| inner.apply(function)))
    }

    /// Moves past the longest name that comes next, bare or in backticks.
    fn take_name(&mut self) -> Option<Unknown> {
        let text = self.rest.trim_start();
        let quote = if text.starts_with('`') { "`" } else { "" };
        let after = |(name, unknown): &(String, Unknown)| {
            let rest = text.strip_prefix(quote)?.strip_prefix(name)?.strip_prefix(quote)?;
            (!rest.starts_with(is_in_name)).then_some((*unknown, rest))
        };
        let fitting = self.names.iter().filter_map(after);
        let (unknown, rest) = fitting.min_by_key(|(_, rest)| rest.len())?;
        self.rest = rest;
        Some(unknown)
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
