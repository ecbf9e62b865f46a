//! The functions of one number, with their derivatives.

use std::f64::consts::{LOG2_E, LOG10_E};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Negate,
    Log,
    Log2,
    Log10,
    Log1p,
    Exp,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Asinh,
}

impl Function {
    /// Those that are called by a name.
    pub const NAMED: [(&str, Self); 10] = [
        ("log", Self::Log),
        ("log2", Self::Log2),
        ("log10", Self::Log10),
        ("log1p", Self::Log1p),
        ("exp", Self::Exp),
        ("sqrt", Self::Sqrt),
        ("abs", Self::Abs),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
        ("asinh", Self::Asinh),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|&(own, _)| own == name).map(|(_, function)| function)
    }

    pub fn value(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Log => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Log1p => x.ln_1p(),
            Self::Exp => x.exp(),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Asinh => libm::asinh(x),
        }
    }

    pub fn derivative(self, x: f64) -> f64 {
        match self {
            Self::Negate => -1.0,
            Self::Log => x.recip(),
            Self::Log2 => LOG2_E / x,
            Self::Log10 => LOG10_E / x,
            Self::Log1p => (1.0 + x).recip(),
            Self::Exp => x.exp(),
            Self::Sqrt => 0.5 / x.sqrt(),
            Self::Abs if x == 0.0 => 0.0,
            Self::Abs => x.signum(),
            Self::Sin => x.cos(),
            Self::Cos => -x.sin(),
            Self::Asinh => x.hypot(1.0).recip(),
        }
    }
}
