//! `lag`, `lead` and `diff`, as they are written.
//!
//! A lag of arithmetic is that arithmetic of the lagged columns. So each lagged column is one more
//! input of the plan, under a name such as `lag(x, 2)`, and [`timed`](super::timed) supplies it.

use super::arguments::{arguments, numbers};
use super::syntax::{Argument, Expr, Fault, Form};
use crate::data::{Kind, Request};

/// More than the hours of a year.
pub(super) const MAX_LAG: usize = 10_000;

/// An input that is a column at another time.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaggedInput {
    pub input: usize,
    /// Its place among the columns that are lagged.
    pub column: usize,
    /// A lead's is negative.
    pub lag: i64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lags {
    pub inputs: Vec<LaggedInput>,
    pub columns: Vec<Request>,
    /// While a formula is compiled: the lag of the place that has been reached, and the differences
    /// that it is in.
    pub current: i64,
    pub differences: usize,
}

impl Lags {
    pub fn of_input(&self, input: usize) -> Option<LaggedInput> {
        self.inputs.iter().copied().find(|lagged| lagged.input == input)
    }

    /// Notes that an input is this column at the current lag.
    pub fn add(&mut self, input: usize, name: &str, kind: Kind) {
        let is_labels = |kind: Kind| kind == Kind::Labels;
        let is_same = |own: &Request| own.name == name && is_labels(own.kind) == is_labels(kind);
        let column = self.columns.iter().position(is_same).unwrap_or(self.columns.len());
        match self.columns.get_mut(column) {
            Some(known) if kind == Kind::Numbers => known.kind = kind,
            Some(_) => {}
            None => self.columns.push(Request::new(name, kind)),
        }
        if self.of_input(input).is_none() {
            self.inputs.push(LaggedInput { input, column, lag: self.current });
        }
    }
}

/// What a column is called at a lag.
pub(super) fn lagged_name(name: &str, lag: i64) -> String {
    match lag {
        0 => name.to_owned(),
        1 => format!("lag({name})"),
        -1 => format!("lead({name})"),
        2.. => format!("lag({name}, {lag})"),
        _ => format!("lead({name}, {})", -lag),
    }
}

/// A call of `lag` or `lead`.
struct Call<'a> {
    function: &'a str,
    inner: &'a Expr,
    /// As they are written, so that a lead's are positive too.
    periods: Vec<f64>,
}

fn call_of(expr: &Expr) -> Result<Option<Call<'_>>, Fault> {
    let Form::Call(function, given) = &expr.form else { return Ok(None) };
    if function != "lag" && function != "lead" {
        return Ok(None);
    }
    let (inner, [_, list]) = arguments(expr, given, ["x", "k"])?;
    let periods = list.map_or(Ok(vec![1.0]), numbers)?;
    if periods.iter().any(|k| k.fract() != 0.0 || k.abs() > MAX_LAG as f64) {
        let place = list.unwrap_or(expr);
        return place.fault(format!("expected whole numbers of periods, up to {MAX_LAG}"));
    }
    Ok(Some(Call { function, inner, periods }))
}

/// The terms that one stands for: `lag(x, 1:2)` is `lag(x, 1)` and `lag(x, 2)`.
pub(super) fn each_lag(expr: &Expr) -> Result<Vec<Expr>, Fault> {
    let Some(call) = call_of(expr)?.filter(|call| call.periods.len() > 1) else {
        return Ok(vec![expr.clone()]);
    };
    let at = expr.at;
    let single = |&periods: &f64| {
        let values = [call.inner.clone(), Expr { at, form: Form::Number(periods) }];
        let given = values.map(|value| Argument { name: None, value });
        Expr { at, form: Form::Call(call.function.to_owned(), given.into()) }
    };
    Ok(call.periods.iter().map(single).collect())
}

/// What is inside any calls of `lag` and `lead`, and their lag in all.
pub(super) fn without_lags(expr: &Expr) -> Result<(&Expr, i64), Fault> {
    let Some(Call { function, inner, periods }) = call_of(expr)? else { return Ok((expr, 0)) };
    let [periods] = periods[..] else {
        return expr.fault("several lags make several terms, so write them as in lag(log(x), 1:4)");
    };
    let own = if function == "lag" { periods } else { -periods };
    let (innermost, lag) = without_lags(inner)?;
    Ok((innermost, lag + own as i64))
}
