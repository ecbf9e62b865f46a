//! A formula as it is written: a tree of names, numbers, operators and calls.

use std::fmt;

use super::symbol::Symbol;
use crate::error::Error;

/// The deepest nesting of brackets, calls, signs and powers.
pub(super) const MAX_DEPTH: usize = 32;

/// Before the second variable of `i`, this makes it a factor too.
pub(super) const FACTOR_PREFIX: &str = "i.";

pub(super) fn is_flag(name: &str) -> bool {
    matches!(name, "TRUE" | "FALSE")
}

/// A place in the text, and what is wrong there.
#[derive(Debug)]
pub(super) struct Fault {
    position: usize,
    reason: String,
}

impl Fault {
    pub fn new(position: usize, reason: impl Into<String>) -> Self {
        Self { position, reason: reason.into() }
    }

    pub fn in_text(self, text: &str) -> Error {
        Error::Formula { reason: self.reason, text: text.to_owned(), position: self.position }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Expr {
    /// Where it starts in the text.
    pub at: usize,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Number(f64),
    Text(String),
    Name(String),
    Dot,
    Brackets(Box<Expr>),
    Signed(Symbol, Box<Expr>),
    Power(Box<Expr>, Box<Expr>),
    /// Operators of one level, from left to right. A list keeps long sums shallow.
    Chain(Box<Expr>, Vec<(Symbol, Expr)>),
    Call(String, Vec<Argument>),
    /// fixest's `firm[year]`, or without the intercept `firm[[year]]`.
    Slopes {
        groups: Box<Expr>,
        slopes: Vec<Expr>,
        has_intercept: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub name: Option<String>,
    pub value: Expr,
}

impl Expr {
    pub fn fault<T>(&self, reason: impl Into<String>) -> Result<T, Fault> {
        Err(Fault::new(self.at, reason))
    }

    /// Its two sides, if it is just two operands with this between them.
    pub fn around(&self, symbol: Symbol) -> Option<(&Self, &Self)> {
        let Form::Chain(left, rest) = &self.form else { return None };
        match &rest[..] {
            [(own, right)] if *own == symbol => Some((left, right)),
            _ => None,
        }
    }

    /// Whether it is a varying effect, a smooth or trees.
    pub fn is_part(&self) -> bool {
        match &self.form {
            Form::Brackets(inner) => {
                inner.around(Symbol::Bar).or(inner.around(Symbol::DoubleBar)).is_some()
            }
            Form::Call(name, _) => matches!(name.as_str(), "s" | "te" | "bart"),
            _ => false,
        }
    }

    fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Form)) {
        visit(&self.form);
        match &self.form {
            Form::Number(_) | Form::Text(_) | Form::Dot | Form::Name(_) => {}
            Form::Brackets(inner) | Form::Signed(_, inner) => inner.walk(visit),
            Form::Power(base, exponent) => {
                base.walk(visit);
                exponent.walk(visit);
            }
            Form::Chain(first, rest) => {
                first.walk(visit);
                for (_, next) in rest.iter() {
                    next.walk(visit);
                }
            }
            Form::Call(_, arguments) => {
                for argument in arguments.iter() {
                    argument.value.walk(visit);
                }
            }
            Form::Slopes { groups, slopes, .. } => {
                groups.walk(visit);
                for slope in slopes {
                    slope.walk(visit);
                }
            }
        }
    }

    /// Adds every name of a column in it, in order.
    pub fn names<'a>(&'a self, found: &mut Vec<&'a str>) {
        // In `i(f, i.g)` the column is g.
        let mut marked = Vec::new();
        self.walk(&mut |form| match form {
            Form::Call(function, given) if function == "i" => {
                marked.extend(given.iter().skip(1).map(|argument| &argument.value.form));
            }
            Form::Name(name) if marked.iter().any(|&own| std::ptr::eq(own, form)) => {
                let column = name.strip_prefix(FACTOR_PREFIX).unwrap_or(name);
                found.extend(Some(column).filter(|name| !is_flag(name)));
            }
            Form::Name(name) if !is_flag(name) => found.push(name),
            _ => {}
        });
    }

    pub fn has_dot(&self) -> bool {
        let mut found = false;
        self.walk(&mut |form| found |= matches!(form, Form::Dot));
        found
    }
}

/// With R's spacing, so that one expression always has one name. The alternate form puts every
/// name in backticks, so that no two expressions share it.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Number(number) => write!(f, "{number}"),
            Form::Text(text) if text.contains('"') => write!(f, "'{text}'"),
            Form::Text(text) => write!(f, "\"{text}\""),
            Form::Name(name) if f.alternate() => write!(f, "`{name}`"),
            Form::Name(name) => f.write_str(name),
            Form::Dot => f.write_str("."),
            Form::Brackets(inner) => {
                f.write_str("(")?;
                inner.fmt(f)?;
                f.write_str(")")
            }
            Form::Signed(sign, inner) => {
                f.write_str(sign.text())?;
                inner.fmt(f)
            }
            Form::Power(base, exponent) => {
                base.fmt(f)?;
                f.write_str("^")?;
                exponent.fmt(f)
            }
            Form::Chain(first, rest) => {
                first.fmt(f)?;
                for (symbol, next) in rest {
                    let is_tight = matches!(symbol, Symbol::Colon | Symbol::Slash);
                    let space = if is_tight { "" } else { " " };
                    write!(f, "{space}{symbol}{space}")?;
                    next.fmt(f)?;
                }
                Ok(())
            }
            Form::Call(function, arguments) => {
                write!(f, "{function}(")?;
                for (k, Argument { name, value }) in arguments.iter().enumerate() {
                    if k > 0 {
                        f.write_str(", ")?;
                    }
                    if let Some(name) = name {
                        write!(f, "{name} = ")?;
                    }
                    value.fmt(f)?;
                }
                f.write_str(")")
            }
            Form::Slopes { groups, slopes, has_intercept } => {
                groups.fmt(f)?;
                f.write_str(if *has_intercept { "[" } else { "[[" })?;
                for (k, slope) in slopes.iter().enumerate() {
                    if k > 0 {
                        f.write_str(", ")?;
                    }
                    slope.fmt(f)?;
                }
                f.write_str(if *has_intercept { "]" } else { "]]" })
            }
        }
    }
}

/// There is at least one operand.
pub(super) fn joined(mut operands: Vec<Expr>, symbol: Symbol) -> Expr {
    let first = operands.remove(0);
    if operands.is_empty() {
        return first;
    }
    let rest = operands.into_iter().map(|operand| (symbol, operand)).collect();
    Expr { at: first.at, form: Form::Chain(Box::new(first), rest) }
}
