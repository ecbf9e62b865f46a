//! Which moments an expression has. No sample can show that, so it is worked out from the leaves.
//!
//! A tail index of k means that there are the moments below order k. A sum has the least index of its
//! terms, and a product's reciprocal index is at most the sum of its factors' (Hölder's inequality).
//! A divisor that can reach 0 leaves no mean.

use super::expression::{Expression, Operation};
use super::function::Function;
use super::operator::Operator;

/// What is known of a quantity's range and of its tails.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub low: f64,
    pub high: f64,
    pub tail_index: f64,
    /// Whether its exponential has every moment, as a normal's has.
    pub is_light: bool,
}

impl Reach {
    pub fn of_leaf(tail_index: f64, is_light: bool) -> Self {
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, tail_index, is_light }
    }

    fn between(low: f64, high: f64) -> Self {
        Self { low, high, tail_index: f64::INFINITY, is_light: true }
    }

    /// With the range that holds these values. Whatever is bounded has every moment.
    fn spanning(self, ends: &[f64]) -> Self {
        let low = ends.iter().copied().fold(f64::INFINITY, f64::min);
        let high = ends.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if low.is_finite() && high.is_finite() {
            return Self::between(low, high);
        }
        Self { low, high, ..self }
    }

    fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    fn holds_zero(self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    fn plus(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            high: self.high + other.high,
            tail_index: self.tail_index.min(other.tail_index),
            is_light: self.is_light && other.is_light,
        }
    }

    fn times(self, other: Self) -> Self {
        use crate::numerics::linalg::times;
        let corners =
            [self.low, self.high].map(|own| [times(own, other.low), times(own, other.high)]);
        let tail_index = (self.tail_index.recip() + other.tail_index.recip()).recip();
        let has_bounded_factor = self.is_bounded() || other.is_bounded();
        let is_light = self.is_light && other.is_light && has_bounded_factor;
        Self::of_leaf(tail_index, is_light).spanning(corners.as_flattened())
    }

    fn reciprocal(self) -> Self {
        let heavy = Self::of_leaf(1.0, false);
        if self.low == 0.0 {
            heavy.spanning(&[self.high.recip(), f64::INFINITY])
        } else if self.holds_zero() {
            heavy
        } else {
            heavy.spanning(&[self.low.recip(), self.high.recip()])
        }
    }

    fn abs(self) -> Self {
        let nearest = if self.holds_zero() { 0.0 } else { self.low.abs() };
        self.spanning(&[nearest, self.low.abs(), self.high.abs()])
    }

    fn to_power(self, exponent: f64) -> Self {
        if exponent < 0.0 {
            return self.reciprocal().to_power(-exponent);
        }
        let is_odd = exponent % 2.0 == 1.0;
        let base = if is_odd { self } else { self.abs() };
        let power = Self::of_leaf(self.tail_index / exponent, self.is_light && exponent <= 1.0);
        power.spanning(&[base.low.powf(exponent), base.high.powf(exponent)])
    }

    fn apply(self, function: Function) -> Self {
        let of_ends = |least: f64| [self.low, self.high].map(|end| function.value(end.max(least)));
        let logarithmic = Self::of_leaf(f64::INFINITY, false);
        match function {
            Function::Negate => self.times(Self::between(-1.0, -1.0)),
            Function::Abs => self.abs(),
            Function::Sqrt => self.to_power(0.5),
            Function::Sin | Function::Cos => Self::between(-1.0, 1.0),
            Function::Log | Function::Log2 | Function::Log10 => logarithmic.spanning(&of_ends(0.0)),
            Function::Log1p => logarithmic.spanning(&of_ends(-1.0)),
            Function::Asinh => logarithmic.spanning(&of_ends(f64::NEG_INFINITY)),
            Function::Exp => {
                let tail_index = if self.is_light { f64::INFINITY } else { 0.0 };
                Self::of_leaf(tail_index, false).spanning(&of_ends(f64::NEG_INFINITY))
            }
        }
    }
}

impl Expression {
    /// `next_leaf` gives that of one leaf after another.
    pub(crate) fn reach(&self, next_leaf: &mut dyn FnMut() -> Reach) -> Reach {
        let exactly = |value: f64| Reach::between(value, value);
        match &*self.0 {
            Operation::Leaf(linear) => {
                let own = next_leaf();
                linear.as_constant().map_or(own, exactly)
            }
            Operation::Sum(terms) => {
                let mut sum = exactly(0.0);
                for (multiple, term) in terms {
                    sum = sum.plus(term.reach(next_leaf).times(exactly(*multiple)));
                }
                sum
            }
            Operation::Apply(function, inner) => inner.reach(next_leaf).apply(*function),
            Operation::Combine(left, operator, right) => {
                let own = left.reach(next_leaf);
                let other = right.reach(next_leaf);
                match (operator, right.as_constant()) {
                    (Operator::Multiply, _) => own.times(other),
                    (Operator::Divide, _) => own.times(other.reciprocal()),
                    (_, Some(exponent)) => own.to_power(exponent),
                    _ => own.apply(Function::Log).times(other).apply(Function::Exp),
                }
            }
        }
    }
}
