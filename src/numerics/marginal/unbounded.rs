//! A distribution that has some of its mass at infinity.

use super::{Law, Marginal, Tail};

#[derive(Debug)]
struct Unbounded {
    /// The distribution given that it is finite.
    finite: Marginal<f64>,
    below: f64,
    above: f64,
}

impl Marginal<f64> {
    /// With these masses at −∞ and at ∞, which sum to less than 1. A quantile within them is infinite.
    pub(crate) fn with_mass_at_infinity(self, below: f64, above: f64) -> Self {
        Self::new(0.0, 1.0, Unbounded { finite: self, below, above })
    }
}

impl Unbounded {
    fn at_end(&self, tail: Tail) -> f64 {
        if tail == Tail::Lower { self.below } else { self.above }
    }

    fn finite_mass(&self) -> f64 {
        1.0 - self.below - self.above
    }
}

impl Law for Unbounded {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.finite.median(), f64::INFINITY)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        self.at_end(tail) + self.finite_mass() * self.finite.tail(z, tail)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        self.finite_mass().ln() + self.finite.ln_pdf(z)
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let other = if tail == Tail::Lower { Tail::Upper } else { Tail::Lower };
        match (probability - self.at_end(tail)) / self.finite_mass() {
            ..=0.0 => tail.sign() * f64::INFINITY,
            1.0.. => other.sign() * f64::INFINITY,
            within @ ..=0.5 => self.finite.tail_quantile(within, tail),
            within => self.finite.tail_quantile(1.0 - within, other),
        }
    }
}
