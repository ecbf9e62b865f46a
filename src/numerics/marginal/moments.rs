//! Moments that are known apart from a distribution's parts: exactly, or because a tail rules them
//! out, which no finite sum or sample can show.

use super::{Law, Marginal, Tail};

#[derive(Debug)]
struct WithMoments {
    body: Marginal<f64>,
    mean: f64,
    sd: f64,
}

impl Marginal<f64> {
    /// The same distribution, known to have only the moments below this order.
    pub(crate) fn with_tail_index(self, index: f64) -> Self {
        if index > 2.0 || self.scale == 0.0 {
            return self;
        }
        let mean = match self.cdf(0.0) {
            _ if index > 1.0 => self.mean(),
            0.0 => f64::INFINITY,
            _ => self.median(),
        };
        self.with_moments(mean, f64::INFINITY)
    }

    /// The same distribution, known to have this mean and sd.
    pub(crate) fn with_moments(self, mean: f64, sd: f64) -> Self {
        Self::new(0.0, 1.0, WithMoments { body: self, mean, sd })
    }
}

impl Law for WithMoments {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.mean, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        self.body.tail(z, tail)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        self.body.ln_pdf(z)
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        self.body.tail_quantile(probability, tail)
    }
}
