//! A distribution known through draws.

use super::{Component, Law, NormalMixture, Tail};
use crate::numerics::sorting::sorted;

#[derive(Debug)]
pub(crate) struct Empirical {
    sorted: Vec<f64>,
    mean: f64,
    sd: f64,
}

impl Empirical {
    /// The mean and sd are given apart, since they may be known exactly.
    pub fn new(draws: Vec<f64>, (mean, sd): (f64, f64)) -> Self {
        Self { sorted: sorted(draws), mean, sd }
    }
}

impl Law for Empirical {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.mean, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let count = self.sorted.len();
        let below = self.sorted.partition_point(|&draw| draw <= z);
        (if tail == Tail::Lower { below } else { count - below }) as f64 / count as f64
    }

    /// A normal kernel estimate, with Silverman's (1986) bandwidth of 0.9·min(sd, IQR/1.34)·n^(−1/5).
    fn ln_pdf(&self, z: f64) -> f64 {
        let count = self.sorted.len() as f64;
        let (_, sd) = mean_and_sd(&self.sorted);
        let quartiles = sorted_quantile(&self.sorted, 0.75) - sorted_quantile(&self.sorted, 0.25);
        let spread = if quartiles > 0.0 { sd.min(quartiles / 1.34) } else { sd };
        let sd = (0.9 * spread * count.powf(-0.2)).max(f64::MIN_POSITIVE);
        let kernel = |&mean: &f64| Component { weight: 1.0 / count, mean, sd };
        NormalMixture { components: self.sorted.iter().map(kernel).collect(), sd }.ln_pdf(z)
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let below = if tail == Tail::Lower { probability } else { 1.0 - probability };
        sorted_quantile(&self.sorted, below)
    }
}

/// Interpolates between order statistics, as R and NumPy do by default.
pub(crate) fn sorted_quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + position.fract() * (above - below)
}

/// The mean, and the standard deviation with divisor n − 1 (0 for a single value).
pub(crate) fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let first = values[0];
    let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
    let deviations: Vec<f64> = values.iter().map(|value| value - mean).collect();
    (mean, crate::numerics::linalg::norm(&deviations) / (count - 1.0).max(1.0).sqrt())
}
