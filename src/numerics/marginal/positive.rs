//! Variances and standard deviations, described through the logarithm of the variance.

use std::fmt::Debug;

use super::{Law, Tail, quantile};

/// The distribution of u = ln t.
pub(crate) trait LogLaw: Debug + Send + Sync {
    /// The mean and standard deviation of t to this power, which is 1 or ½.
    fn moments(&self, power: f64) -> (f64, f64);
    fn tail(&self, u: f64, tail: Tail) -> f64;
    fn ln_pdf(&self, u: f64) -> f64;
    /// Roughly where the mass is, and how wide it is.
    fn center_and_width(&self) -> (f64, f64);
}

/// The distribution of t to a power.
#[derive(Debug)]
pub(crate) struct Positive<L> {
    pub law: L,
    pub power: f64,
}

impl<L: LogLaw> Law for Positive<L> {
    fn mean_and_sd(&self) -> (f64, f64) {
        self.law.moments(self.power)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        if z > 0.0 {
            self.law.tail(z.ln() / self.power, tail)
        } else {
            f64::from(tail == Tail::Upper)
        }
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        if z > 0.0 {
            self.law.ln_pdf(z.ln() / self.power) - (self.power * z).ln()
        } else {
            f64::NEG_INFINITY
        }
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let (center, width) = self.law.center_and_width();
        let tail_and_density = |u: f64| (self.law.tail(u, tail), self.law.ln_pdf(u).exp());
        let u = quantile::solve(probability, tail, center, 2.0 * width, tail_and_density);
        (self.power * u).exp()
    }
}
