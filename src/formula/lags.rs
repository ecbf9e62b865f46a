//! `lag`, `lead` and `diff`, as they are written.
//!
//! A lag of arithmetic is that arithmetic of the lagged columns. So each lagged column is one more
//! input of the plan, under a name such as `lag(x, 2)`, and [`timed`](super::timed) supplies it.

use super::arguments::{arguments, count, numbers};
use super::arithmetic::Node;
use super::operator::Operator;
use super::plan::Plan;
use super::syntax::{Argument, Expr, Fault, Form};
use crate::data::{Kind, Request};

/// More than the hours of a year.
const MAX_LAG: usize = 10_000;

/// Each difference of a difference doubles the arithmetic.
const MAX_DIFFERENCES: usize = 4;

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
    differences: usize,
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

impl Plan {
    /// Compiles something so many periods earlier.
    pub fn at_lag<T>(&mut self, lag: i64, compile: impl FnOnce(&mut Self) -> T) -> T {
        self.lags.current += lag;
        let compiled = compile(self);
        self.lags.current -= lag;
        compiled
    }

    /// The input that this is, if it is just a column at some time.
    pub fn column(&mut self, expr: &Expr, kind: Kind) -> Result<Option<usize>, Fault> {
        let (inner, lag) = without_lags(expr)?;
        let Form::Name(name) = &inner.form else { return Ok(None) };
        Ok(Some(self.at_lag(lag, |plan| plan.input(name, kind))))
    }

    pub fn lagged(&mut self, call: &Expr) -> Result<Node, Fault> {
        let (inner, lag) = without_lags(call)?;
        self.at_lag(lag, |plan| plan.node(inner))
    }

    /// R's `diff(x, lag, differences)`.
    pub fn difference(&mut self, call: &Expr, given: &[Argument]) -> Result<Node, Fault> {
        let (inner, [_, lag, order]) = arguments(call, given, ["x", "lag", "differences"])?;
        let lag = lag.map_or(Ok(1), |lag| count(lag, 1..=MAX_LAG))? as i64;
        let order = order.map_or(Ok(1), |order| count(order, 1..=MAX_DIFFERENCES))?;
        if self.lags.differences + order > MAX_DIFFERENCES {
            return call.fault(format!("differences can be taken {MAX_DIFFERENCES} times at most"));
        }
        let scales = self.scaled.len();
        self.lags.differences += order;
        let node = self.differenced(inner, lag, order)?;
        self.lags.differences -= order;
        if self.scaled.len() > scales {
            return call.fault("each time would get a scale of its own; write scale(diff(x))");
        }
        Ok(node)
    }

    fn differenced(&mut self, inner: &Expr, lag: i64, order: usize) -> Result<Node, Fault> {
        if order == 0 {
            return self.node(inner);
        }
        let later = self.differenced(inner, lag, order - 1)?;
        let earlier = self.at_lag(lag, |plan| plan.differenced(inner, lag, order - 1))?;
        Ok(Node::binary(later, Operator::Subtract, earlier))
    }
}
