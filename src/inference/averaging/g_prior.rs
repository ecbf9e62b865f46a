//! One model's evidence, and the posterior of its g.
//!
//! With k slopes that leave a share U of the sum of squares unexplained, and r = 1/(1 + g), the
//! weight is r^(k/2) times that of the share U + (1 − U)·r in [`noise`](super::noise). Under
//! p(σ²) ∝ 1/σ² that is the Bayes factor against the intercept alone (Liang, Paulo, Molina,
//! Clyde and Berger 2008).

use std::sync::{Arc, OnceLock};

use super::interpolate::interpolate;
use super::noise::NoiseIntegral;
use crate::model::GPrior;

/// The quadrature over ln g stops where the integrand is this far below its peak, in logarithms.
const DEPTH: f64 = 30.0;

/// The table's entries in each unit of its argument, and in all.
const TABLE_DENSITY: f64 = 64.0;
const TABLE_LENGTH: usize = 2560;

/// The integrand's curvature in ln g is about (k + 1)/2. With this much more for its skew, and at this
/// share of the sd that follows, the trapezoid rule keeps 11 digits.
const CURVATURE_FOR_SKEW: f64 = 4.5;
const STEP_IN_SDS: f64 = 0.8;

/// The nodes start this far in ln g below the mode for a model that explains nothing, where the prior
/// has vanished. They span this much, which reaches the mode of a fit that is exact to rounding.
const REACH_BELOW: f64 = 6.0;
const SPAN: f64 = 150.0;

/// A value of g.
#[derive(Clone, Copy, Debug)]
struct GNode {
    /// r = 1/(1 + g)
    remainder: f64,
    /// ln of its prior weight times r^(k/2).
    ln_weight: f64,
}

/// The values of g that are summed over for models of one size.
#[derive(Debug)]
pub(super) struct Quadrature {
    nodes: Vec<GNode>,
    /// The spacing in ln g, and the node at the mode for a model that explains nothing.
    step: f64,
    start: usize,
    /// n − 1
    degrees_of_freedom: f64,
    noise: Arc<NoiseIntegral>,
    size: f64,
    /// The smooth part of the log Bayes factor, at equal steps of ln(1 + (n − 1)(1 − U)/U).
    table: OnceLock<Vec<f64>>,
}

/// What one model contributes.
pub(super) struct Leaf {
    pub ln_bayes_factor: f64,
    /// Those of the shrinkage s = g/(1 + g).
    pub shrinkage_mean: f64,
    pub shrinkage_variance: f64,
    pub noise: NoiseMeans,
}

/// Posterior means, over y's sum of squares.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NoiseMeans {
    /// That of σ².
    pub variance: f64,
    /// That of s·σ².
    pub shrunk_variance: f64,
}

impl GPrior {
    /// `rows` is the n of Zellner and Siow's prior, and every g is multiplied by `multiple`.
    pub(super) fn quadrature(
        self,
        size: f64,
        rows: f64,
        multiple: f64,
        noise: Arc<NoiseIntegral>,
    ) -> Quadrature {
        let node = |g: f64, ln_prior: f64| GNode {
            remainder: (1.0 + g).recip(),
            ln_weight: ln_prior - 0.5 * size * g.ln_1p(),
        };
        let degrees_of_freedom = noise.rows;
        let rows = rows * multiple;
        if let Self::Fixed(g) = self {
            return Quadrature {
                nodes: vec![node(g * multiple, 0.0)],
                step: 1.0,
                start: 0,
                degrees_of_freedom,
                noise,
                size,
                table: OnceLock::new(),
            };
        }
        let step = STEP_IN_SDS / (0.5 * size + CURVATURE_FOR_SKEW).sqrt();
        let start = (REACH_BELOW / step) as usize;
        let center = (rows / (size + 1.0)).ln();
        let at = |i: usize| {
            let g = (center + (i as f64 - start as f64) * step).exp();
            let rate = 0.5 * rows / g;
            node(g, 0.5 * (rate / std::f64::consts::PI).ln() - rate + step.ln())
        };
        Quadrature {
            nodes: (0..(SPAN / step) as usize).map(at).collect(),
            step,
            start,
            degrees_of_freedom,
            noise,
            size,
            table: OnceLock::new(),
        }
    }
}

impl Quadrature {
    /// Hands `visit` each r that matters with its weight, and returns ln of the weights' unit.
    /// The integrand has one peak, so it is walked outwards from a guess at that.
    #[inline]
    pub fn walk(&self, unexplained: f64, mut visit: impl FnMut(f64, f64)) -> f64 {
        let ln_term = |node: &GNode| {
            let left = unexplained + (1.0 - unexplained) * node.remainder;
            node.ln_weight + self.noise.ln_weight(left)
        };
        if let [only] = &self.nodes[..] {
            visit(only.remainder, 1.0);
            return ln_term(only);
        }
        let mut peak = self
            .start
            .saturating_add((-unexplained.ln() / self.step) as usize)
            .min(self.nodes.len() - 1);
        let mut highest = ln_term(&self.nodes[peak]);
        for direction in [-1, 1] {
            while let Some(next) = self.nodes.get(peak.wrapping_add_signed(direction)).map(ln_term)
                && next > highest
            {
                peak = peak.wrapping_add_signed(direction);
                highest = next;
            }
        }
        for (first, direction) in [(peak.wrapping_sub(1), -1), (peak, 1)] {
            let mut at = first;
            let mut ln = 0.0;
            while ln > -DEPTH
                && let Some(node) = self.nodes.get(at)
            {
                ln = ln_term(node) - highest;
                visit(node.remainder, ln.exp());
                at = at.wrapping_add_signed(direction);
            }
        }
        highest
    }

    /// The log Bayes factor to about 6 decimals, for a sampler that tries millions of models.
    pub fn ln_bayes_factor(&self, unexplained: f64) -> f64 {
        let rows = self.degrees_of_freedom;
        let at = TABLE_DENSITY * (1.0 + rows * (1.0 - unexplained) / unexplained).ln();
        if self.nodes.len() == 1 || !self.noise.is_scale_free() || at >= (TABLE_LENGTH - 2) as f64 {
            return self.leaf(unexplained).ln_bayes_factor;
        }
        let steep_part = |unexplained: f64| 0.5 * (self.size - rows) * unexplained.ln();
        let entry = |i: usize| {
            let unexplained = rows / (rows + (i as f64 / TABLE_DENSITY).exp_m1());
            self.leaf(unexplained).ln_bayes_factor - steep_part(unexplained)
        };
        let table = self.table.get_or_init(|| (0..TABLE_LENGTH).map(entry).collect());
        interpolate(|k| table[k], at) + steep_part(unexplained)
    }

    #[inline]
    pub fn leaf(&self, unexplained: f64) -> Leaf {
        let mut total = 0.0;
        let mut remainders = 0.0;
        let mut squared_remainders = 0.0;
        let ln_unit = self.walk(unexplained, |remainder, weight| {
            total += weight;
            remainders += weight * remainder;
            squared_remainders += weight * remainder * remainder;
        });
        let mean = remainders / total;
        let mean_square = squared_remainders / total;
        let noise = if self.noise.has_linear_variance() {
            self.noise_from_moments(unexplained, mean, mean_square)
        } else {
            self.noise_by_quadrature(unexplained, total)
        };
        Leaf {
            ln_bayes_factor: if total == 1.0 { ln_unit } else { ln_unit + total.ln() },
            shrinkage_mean: 1.0 - mean,
            shrinkage_variance: (mean_square - mean * mean).max(0.0),
            noise,
        }
    }

    /// E(σ²)/S given r.
    fn variance_at(&self, unexplained: f64, remainder: f64) -> f64 {
        self.noise.variance(unexplained + (1.0 - unexplained) * remainder)
    }

    /// From the first two moments of r. The mean of a linear function is its value at the mean.
    fn noise_from_moments(&self, unexplained: f64, mean: f64, mean_square: f64) -> NoiseMeans {
        let shrinkage = 1.0 - mean;
        let mean_weighted_by_shrinkage = ((mean - mean_square) / shrinkage).min(1.0);
        NoiseMeans {
            variance: self.variance_at(unexplained, mean),
            shrunk_variance: shrinkage * self.variance_at(unexplained, mean_weighted_by_shrinkage),
        }
    }

    /// `total` is that of the nodes' weights.
    fn noise_by_quadrature(&self, unexplained: f64, total: f64) -> NoiseMeans {
        let mut means = NoiseMeans::default();
        self.walk(unexplained, |remainder, weight| {
            let variance = weight / total * self.variance_at(unexplained, remainder);
            means.variance += variance;
            means.shrunk_variance += variance * (1.0 - remainder);
        });
        means
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_agrees_with_the_quadrature() {
        for (size, rows) in [(0.0, 4.0), (9.0, 10.0), (3.0, 500.0), (200.0, 500.0), (40.0, 1e7)] {
            let unknown = crate::likelihood::Likelihood::<f64>::unknown_variance().noise;
            let noise = Arc::new(NoiseIntegral::new(unknown, rows - 1.0, 1.0).unwrap());
            let quadrature = GPrior::ZellnerSiow.quadrature(size, rows, 1.0, noise);
            for unexplained in (-300..=500).map(|k| 1.0 / (1.0 + (0.0773 * f64::from(k)).exp())) {
                let exact = quadrature.leaf(unexplained).ln_bayes_factor;
                let gap = (quadrature.ln_bayes_factor(unexplained) - exact).abs();
                assert!(gap < 1e-5, "{gap} for {size} of {rows} at {unexplained}");
            }
        }
    }
}
