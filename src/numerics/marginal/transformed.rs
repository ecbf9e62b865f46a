//! The distribution of a rising function of another, which has the same quantiles.

use super::{Law, Marginal, Tail};

/// What undoes a logarithm or a square root.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Inverse {
    /// exp(rate·x)
    Exp { rate: f64 },
    /// x², and 0 below 0.
    Square,
}

impl Inverse {
    pub fn value(self, x: f64) -> f64 {
        match self {
            Self::Exp { rate } => (rate * x).exp(),
            Self::Square => x.max(0.0).powi(2),
        }
    }

    pub fn derivative(self, x: f64) -> f64 {
        match self {
            Self::Exp { rate } => rate * (rate * x).exp(),
            Self::Square => 2.0 * x,
        }
    }

    /// The x that has this value, which is positive.
    pub fn argument(self, value: f64) -> f64 {
        match self {
            Self::Exp { rate } => value.ln() / rate,
            Self::Square => value.sqrt(),
        }
    }
}

#[derive(Debug)]
struct Transformed {
    inner: Marginal<f64>,
    inverse: Inverse,
    mean: f64,
    sd: f64,
}

impl Marginal<f64> {
    /// The moments are given, since the exponential of a Student-t has none of its own.
    pub(crate) fn transformed(self, inverse: Inverse, mean: f64, sd: f64) -> Self {
        Self::new(0.0, 1.0, Transformed { inner: self, inverse, mean, sd })
    }
}

impl Law for Transformed {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.mean, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        if z < 0.0 {
            return f64::from(tail == Tail::Upper);
        }
        self.inner.tail(self.inverse.argument(z), tail)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        if z <= 0.0 {
            return f64::NEG_INFINITY;
        }
        let argument = self.inverse.argument(z);
        self.inner.ln_pdf(argument) - self.inverse.derivative(argument).ln()
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        self.inverse.value(self.inner.tail_quantile(probability, tail))
    }
}
