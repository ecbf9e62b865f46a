//! The operators of arithmetic and of conditions, with their derivatives.

use super::symbol::Symbol;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Minimum,
    Maximum,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

impl Operator {
    pub fn of_symbol(symbol: Symbol) -> Option<Self> {
        Some(match symbol {
            Symbol::Plus => Self::Add,
            Symbol::Minus => Self::Subtract,
            Symbol::Star => Self::Multiply,
            Symbol::Slash => Self::Divide,
            Symbol::Less => Self::Less,
            Symbol::LessOrEqual => Self::LessOrEqual,
            Symbol::Greater => Self::Greater,
            Symbol::GreaterOrEqual => Self::GreaterOrEqual,
            Symbol::Equal => Self::Equal,
            Symbol::NotEqual => Self::NotEqual,
            Symbol::Ampersand => Self::And,
            Symbol::Bar | Symbol::DoubleBar => Self::Or,
            _ => return None,
        })
    }

    pub fn is_inequality(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::And | Self::Or)
    }

    /// Whether its result is true or false.
    pub fn is_condition(self) -> bool {
        self.is_inequality() || self.is_logical() || matches!(self, Self::Equal | Self::NotEqual)
    }

    /// Row by row. True is 1 and false is 0, and what cannot be told is NaN.
    pub fn apply(self, left: &[f64], right: &[f64]) -> Vec<f64> {
        fn each(left: &[f64], right: &[f64], value: impl Fn(f64, f64) -> f64) -> Vec<f64> {
            left.iter().zip(right).map(|(&a, &b)| value(a, b)).collect()
        }
        let compare = |holds: fn(f64, f64) -> bool| {
            each(left, right, |a, b| if_known(a, b, f64::from(holds(a, b))))
        };
        match self {
            Self::Add => each(left, right, |a, b| a + b),
            Self::Subtract => each(left, right, |a, b| a - b),
            Self::Multiply => each(left, right, |a, b| a * b),
            Self::Divide => each(left, right, |a, b| a / b),
            Self::Power => {
                each(left, right, |a, b| if b == 2.0 || a.is_nan() { a * a } else { a.powf(b) })
            }
            Self::Minimum => each(left, right, |a, b| if a <= b || a.is_nan() { a } else { b }),
            Self::Maximum => each(left, right, |a, b| if a >= b || a.is_nan() { a } else { b }),
            Self::Less => compare(|a, b| a < b),
            Self::LessOrEqual => compare(|a, b| a <= b),
            Self::Greater => compare(|a, b| a > b),
            Self::GreaterOrEqual => compare(|a, b| a >= b),
            Self::Equal => compare(|a, b| a == b),
            Self::NotEqual => compare(|a, b| a != b),
            // As in R, one side may settle these whatever the other is.
            Self::And => {
                each(
                    left,
                    right,
                    |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { if_known(a, b, 1.0) },
                )
            }
            Self::Or => {
                each(
                    left,
                    right,
                    |a, b| if is_true(a) || is_true(b) { 1.0 } else { if_known(a, b, 0.0) },
                )
            }
        }
    }

    /// The derivatives of `value` in `a` and in `b`.
    pub fn derivatives(self, a: f64, b: f64, value: f64) -> (f64, f64) {
        match self {
            Self::Add => (1.0, 1.0),
            Self::Subtract => (1.0, -1.0),
            Self::Multiply => (b, a),
            Self::Divide => (b.recip(), -value / b),
            Self::Power => (b * a.powf(b - 1.0), value * a.ln()),
            // At a kink, the mean of the slopes on its two sides.
            Self::Minimum | Self::Maximum if a == b => (0.5, 0.5),
            Self::Minimum | Self::Maximum => (f64::from(value == a), f64::from(value == b)),
            _ => (0.0, 0.0),
        }
    }
}

fn if_known(a: f64, b: f64, value: f64) -> f64 {
    if a.is_finite() && b.is_finite() { value } else { f64::NAN }
}

fn is_true(value: f64) -> bool {
    value != 0.0 && value.is_finite()
}
