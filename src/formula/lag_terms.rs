//! Compiles `lag`, `lead` and `diff`.

use super::arguments::{arguments, count};
use super::arithmetic::Node;
use super::lags::{MAX_LAG, without_lags};
use super::operator::Operator;
use super::plan::Plan;
use super::syntax::{Argument, Expr, Fault, Form};
use crate::data::Kind;

/// Each difference of a difference doubles the arithmetic.
const MAX_DIFFERENCES: usize = 4;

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
