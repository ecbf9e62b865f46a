//! Any function of a model's unknowns, as arithmetic on some linear ones, its leaves.

use std::sync::Arc;

use super::function::Function;
use super::linear::Linear;
use super::operator::Operator;

/// Whatever is linear is kept as one leaf.
#[derive(Clone, Debug)]
pub(crate) struct Expression(pub(super) Arc<Operation>);

#[derive(Debug)]
pub(super) enum Operation {
    Leaf(Linear),
    /// Each term with its multiple.
    Sum(Vec<(f64, Expression)>),
    Apply(Function, Expression),
    /// A product, a ratio or a power.
    Combine(Expression, Operator, Expression),
}

/// A value, and the linear function that has that value and the same derivatives.
struct Tangent {
    value: f64,
    linear: Linear,
}

impl Tangent {
    /// From its value, and its derivative in each of some others.
    fn new(value: f64, parts: &[(f64, Self)]) -> Self {
        let mut linear = Linear::of_constant(value);
        for (derivative, part) in parts {
            if part.linear.as_constant().is_none() {
                linear.add_multiple(*derivative, &part.linear);
                linear.add_constant((-derivative * part.value).into());
            }
        }
        Self { value, linear }
    }
}

impl From<Linear> for Expression {
    fn from(linear: Linear) -> Self {
        Self(Operation::Leaf(linear).into())
    }
}

impl Expression {
    pub fn constant(value: f64) -> Self {
        Linear::of_constant(value).into()
    }

    pub fn as_linear(&self) -> Option<&Linear> {
        if let Operation::Leaf(linear) = &*self.0 { Some(linear) } else { None }
    }

    pub(super) fn as_constant(&self) -> Option<f64> {
        self.as_linear()?.as_constant()
    }

    pub fn sum(terms: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let mut linear = Linear::default();
        let mut others = Vec::new();
        for (multiple, term) in terms.into_iter().filter(|&(multiple, _)| multiple != 0.0) {
            match term.as_linear() {
                Some(own) => linear.add_multiple(multiple, own),
                None => others.push((multiple, term)),
            }
        }
        if others.is_empty() {
            return linear.into();
        }
        others.push((1.0, linear.into()));
        Self(Operation::Sum(others).into())
    }

    pub fn plus(&self, constant: f64) -> Self {
        if constant == 0.0 {
            return self.clone();
        }
        Self::sum([(1.0, self.clone()), (1.0, Self::constant(constant))])
    }

    /// Under sandwich errors each leaf has degrees of freedom of its own. So a difference of two
    /// exponentials or squares is written with that of their leaves, which decides its sign.
    pub fn minus(&self, other: &Self) -> Self {
        use Operation::{Apply, Combine};
        let is_two = |exponent: &Self| exponent.as_constant() == Some(2.0);
        match (&*self.0, &*other.0) {
            (Apply(Function::Exp, own), Apply(Function::Exp, others)) => {
                let growth = own.minus(others).exp().plus(-1.0);
                other.combine(Operator::Multiply, &growth)
            }
            (Combine(own, Operator::Power, first), Combine(others, Operator::Power, second))
                if is_two(first) && is_two(second) =>
            {
                let sum = Self::sum([(1.0, own.clone()), (1.0, others.clone())]);
                own.minus(others).combine(Operator::Multiply, &sum)
            }
            _ => Self::sum([(1.0, self.clone()), (-1.0, other.clone())]),
        }
    }

    pub fn exp(&self) -> Self {
        self.apply(Function::Exp)
    }

    pub fn squared(&self) -> Self {
        self.combine(Operator::Power, &Self::constant(2.0))
    }

    pub(super) fn apply(&self, function: Function) -> Self {
        match self.as_constant() {
            Some(value) => Self::constant(function.value(value)),
            None => Self(Operation::Apply(function, self.clone()).into()),
        }
    }

    pub(super) fn combine(&self, operator: Operator, right: &Self) -> Self {
        let scaled = |multiple: f64, term: &Self| Self::sum([(multiple, term.clone())]);
        match (self.as_constant(), operator, right.as_constant()) {
            (Some(left), _, Some(right)) => Self::constant(operator.apply(&[left], &[right])[0]),
            (Some(multiple), Operator::Multiply, _) => scaled(multiple, right),
            (_, Operator::Multiply, Some(multiple)) => scaled(multiple, self),
            (_, Operator::Divide, Some(divisor)) => scaled(divisor.recip(), self),
            (_, Operator::Power, Some(1.0)) => self.clone(),
            (Some(base), Operator::Power, _) => scaled(base.ln(), right).exp(),
            _ => Self(Operation::Combine(self.clone(), operator, right.clone()).into()),
        }
    }

    /// From left to right, which is the order in which the other methods take their values.
    pub fn leaves(&self) -> Vec<&Linear> {
        match &*self.0 {
            Operation::Leaf(linear) => vec![linear],
            Operation::Sum(terms) => terms.iter().flat_map(|(_, term)| term.leaves()).collect(),
            Operation::Apply(_, inner) => inner.leaves(),
            Operation::Combine(left, _, right) => [left.leaves(), right.leaves()].concat(),
        }
    }

    /// Its value in each draw. `next_leaf` gives the draws of one leaf after another.
    pub fn evaluate(&self, next_leaf: &mut dyn FnMut() -> Vec<f64>) -> Vec<f64> {
        match &*self.0 {
            Operation::Leaf(_) => next_leaf(),
            Operation::Sum(terms) => {
                let mut sums = Vec::new();
                for (multiple, term) in terms {
                    let values = term.evaluate(next_leaf);
                    sums.resize(values.len(), 0.0);
                    crate::numerics::linalg::subtract_multiple(&mut sums, -multiple, &values);
                }
                sums
            }
            Operation::Apply(function, inner) => {
                inner.evaluate(next_leaf).into_iter().map(|value| function.value(value)).collect()
            }
            Operation::Combine(left, operator, right) => {
                let left = left.evaluate(next_leaf);
                operator.apply(&left, &right.evaluate(next_leaf))
            }
        }
    }

    /// The linear function that touches it where the leaves have these values.
    pub fn linearized(&self, at: &[f64]) -> Linear {
        self.tangent(&mut at.iter().copied()).linear
    }

    fn tangent(&self, at: &mut dyn Iterator<Item = f64>) -> Tangent {
        match &*self.0 {
            Operation::Leaf(linear) => {
                Tangent { value: at.next().unwrap_or(f64::NAN), linear: linear.clone() }
            }
            Operation::Sum(terms) => {
                let parts: Vec<_> =
                    terms.iter().map(|(multiple, term)| (*multiple, term.tangent(at))).collect();
                let value = parts.iter().map(|(multiple, part)| multiple * part.value).sum();
                Tangent::new(value, &parts)
            }
            Operation::Apply(function, inner) => {
                let inner = inner.tangent(at);
                let value = function.value(inner.value);
                Tangent::new(value, &[(function.derivative(inner.value), inner)])
            }
            Operation::Combine(left, operator, right) => {
                let left = left.tangent(at);
                let right = right.tangent(at);
                let value = operator.apply(&[left.value], &[right.value])[0];
                let (in_left, in_right) = operator.derivatives(left.value, right.value, value);
                Tangent::new(value, &[(in_left, left), (in_right, right)])
            }
        }
    }
}
