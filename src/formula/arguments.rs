//! A call's arguments, and the literal values among them.

use std::ops::RangeInclusive;

use super::symbol::Symbol;
use super::syntax::{Argument, Expr, Fault, Form};
use crate::error::check::MAX_COEFFICIENTS;

/// A call's arguments, matched to its parameters by name and then by position.
pub(super) fn arguments<'a, const N: usize>(
    call: &Expr,
    given: &'a [Argument],
    parameters: [&str; N],
) -> Result<(&'a Expr, [Option<&'a Expr>; N]), Fault> {
    let mut found = [None; N];
    let (named, unnamed): (Vec<_>, Vec<_>) =
        given.iter().partition(|argument| argument.name.is_some());
    for Argument { name, value } in named.into_iter().chain(unnamed) {
        let is_its_place = |&k: &usize| {
            found[k].is_none() && name.as_ref().is_none_or(|name| name == parameters[k])
        };
        let Some(place) = (0..N).find(is_its_place) else {
            let known = parameters.join(", ");
            return value
                .fault(format!("this argument has no place; the arguments here are: {known}"));
        };
        found[place] = Some(value);
    }
    match found[0] {
        Some(first) => Ok((first, found)),
        None => call.fault("this needs a variable as its first argument"),
    }
}

/// The argument of a call that takes just one.
pub(super) fn only_argument<'a>(call: &Expr, given: &'a [Argument]) -> Result<&'a Expr, Fault> {
    let (only, _) = arguments(call, given, ["x"])?;
    Ok(only)
}

pub(super) fn number(expr: &Expr) -> Result<f64, Fault> {
    match &expr.form {
        Form::Number(number) => Ok(*number),
        Form::Name(name) if name == "Inf" => Ok(f64::INFINITY),
        Form::Signed(Symbol::Minus, inner) => number(inner).map(|number| -number),
        _ => expr.fault("expected a number"),
    }
}

pub(super) fn count(expr: &Expr, range: RangeInclusive<usize>) -> Result<usize, Fault> {
    match number(expr)? {
        whole if whole.fract() == 0.0 && range.contains(&(whole as usize)) => Ok(whole as usize),
        _ => {
            expr.fault(format!("expected a whole number from {} to {}", range.start(), range.end()))
        }
    }
}

/// An argument that is `TRUE` or `FALSE`, or is left out.
pub(super) fn flag(expr: Option<&Expr>, default: bool) -> Result<bool, Fault> {
    let Some(expr) = expr else { return Ok(default) };
    match &*expr.to_string().to_lowercase() {
        "true" | "t" => Ok(true),
        "false" | "f" => Ok(false),
        _ => expr.fault("expected TRUE or FALSE"),
    }
}

/// The items of `c(…)`, or else the one item.
pub(super) fn items(expr: &Expr) -> Vec<&Expr> {
    match &expr.form {
        Form::Call(name, given) if name == "c" => given.iter().map(|item| &item.value).collect(),
        Form::Brackets(inner) => items(inner),
        _ => vec![expr],
    }
}

/// A list of numbers, in which `1:3` stands for 1, 2 and 3.
pub(super) fn numbers(expr: &Expr) -> Result<Vec<f64>, Fault> {
    let mut all = Vec::new();
    for item in items(expr) {
        let Some((first, last)) = item.around(Symbol::Colon) else {
            all.push(number(item)?);
            continue;
        };
        let start = number(first)?;
        let length = number(last)? - start;
        let total = all.len() as f64 + length.abs();
        if total.is_nan() || total >= MAX_COEFFICIENTS as f64 {
            return item.fault(format!("this list is longer than the limit of {MAX_COEFFICIENTS}"));
        }
        all.extend((0..=length.abs() as usize).map(|k| start + length.signum() * k as f64));
    }
    Ok(all)
}

pub(super) fn text(expr: &Expr) -> Option<&str> {
    if let Form::Text(text) = &expr.form { Some(text) } else { None }
}

/// A list of texts, if it is one.
pub(super) fn texts(expr: &Expr) -> Option<Vec<String>> {
    items(expr).into_iter().map(|item| text(item).map(str::to_owned)).collect()
}
