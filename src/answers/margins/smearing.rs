//! The mean of an outcome that was fitted as its logarithm or its root (Duan 1983).
//!
//! With g the inverse, a row whose mean response is η and whose noise is eᵘ times σ has the mean
//! outcome m(η, u) = mean of g(η + eᵘ·e) over the standardised residuals e. That takes no law for the
//! errors, only that every row has the same.

use std::cell::RefCell;

use foldhash::HashMap;
use ndarray::Array1;

use crate::numerics::marginal::Inverse;

/// The mean of an exponential is found at multiples of this in u, and by a parabola between them.
const STEP: f64 = 0.05;

pub(super) struct Residuals {
    pub values: Array1<f64>,
    /// How much each counts, and how many independent rows it stands for.
    pub counts: Array1<f64>,
    pub copies: Array1<f64>,
    /// Each one's cluster, if they are not independent.
    pub clusters: Option<Vec<u32>>,
    /// The mean response of the average row.
    pub center: f64,
}

pub(super) struct Smearing {
    pub inverse: Inverse,
    residuals: Array1<f64>,
    /// They sum to 1.
    shares: Array1<f64>,
    mean: f64,
    mean_square: f64,
    /// The sd of m, beyond what the level of η gives it. It is a share of m after a logarithm.
    error: f64,
    nodes: RefCell<HashMap<i64, LnMean>>,
}

/// ln of the mean of exp(rate·eᵘ·e), and its first two derivatives in u.
#[derive(Clone, Copy)]
struct LnMean {
    value: f64,
    slope: f64,
    curvature: f64,
}

/// m at one row, and its derivatives in η, in u and in the standard normal behind its error.
pub(super) struct MeanOutcome {
    pub value: f64,
    pub in_mean: Derivative,
    pub in_spread: Derivative,
    pub in_error: Derivative,
}

/// A derivative, with its own in η and in u.
#[derive(Clone, Copy)]
pub(super) struct Derivative {
    pub value: f64,
    pub in_mean: f64,
    pub in_spread: f64,
}

impl Residuals {
    /// That of the mean of one value for each.
    fn variance_of_mean(&self, values: &Array1<f64>) -> f64 {
        let total = self.counts.sum();
        let deviations = values - values.dot(&self.counts) / total;
        let Some(clusters) = &self.clusters else {
            return ((deviations * &self.counts).pow2() / &self.copies).sum() / (total * total);
        };
        let mut sums =
            Array1::<f64>::zeros(clusters.iter().max().map_or(0, |&last| last as usize + 1));
        for (&cluster, deviation) in clusters.iter().zip(deviations * &self.counts) {
            sums[cluster as usize] += deviation;
        }
        sums.pow2().sum() / (total * total)
    }
}

impl Smearing {
    pub fn new(inverse: Inverse, residuals: Residuals) -> Self {
        let errors = &residuals.values;
        let shares = &residuals.counts / residuals.counts.sum();
        // The posterior of η has the part of the mean's variance that is linear in the residuals.
        let (whole, linear) = match inverse {
            Inverse::Exp { rate } => {
                let (growths, _) = scaled_exponentials(errors, rate);
                (&growths / growths.dot(&shares), errors * rate)
            }
            Inverse::Square => {
                let linear = errors * (2.0 * residuals.center);
                (&linear + errors.pow2(), linear)
            }
        };
        let variance = residuals.variance_of_mean(&whole) - residuals.variance_of_mean(&linear);
        Self {
            inverse,
            mean: errors.dot(&shares),
            mean_square: errors.pow2().dot(&shares),
            error: variance.max(0.0).sqrt(),
            nodes: RefCell::default(),
            residuals: residuals.values,
            shares,
        }
    }

    pub fn at(&self, mean: f64, spread: f64) -> MeanOutcome {
        let Inverse::Exp { rate } = self.inverse else { return self.of_square(mean, spread.exp()) };
        let LnMean { value: ln_mean, slope, curvature } = self.ln_mean(rate, spread);
        let value = (rate * mean + ln_mean).exp();
        let times = |multiple: f64| {
            let own = multiple * value;
            Derivative { value: own, in_mean: rate * own, in_spread: slope * own }
        };
        let in_spread =
            Derivative { in_spread: (slope * slope + curvature) * value, ..times(slope) };
        MeanOutcome { value, in_mean: times(rate), in_spread, in_error: times(self.error) }
    }

    fn of_square(&self, mean: f64, multiple: f64) -> MeanOutcome {
        let shift = multiple * self.mean;
        let square = multiple * multiple * self.mean_square;
        MeanOutcome {
            value: mean * mean + 2.0 * mean * shift + square,
            in_mean: Derivative {
                value: 2.0 * (mean + shift),
                in_mean: 2.0,
                in_spread: 2.0 * shift,
            },
            in_spread: Derivative {
                value: 2.0 * (mean * shift + square),
                in_mean: 2.0 * shift,
                in_spread: 2.0 * mean * shift + 4.0 * square,
            },
            in_error: Derivative { value: self.error, in_mean: 0.0, in_spread: 0.0 },
        }
    }

    fn ln_mean(&self, rate: f64, spread: f64) -> LnMean {
        let node = (spread / STEP).round();
        let mut nodes = self.nodes.borrow_mut();
        let at_node = || self.exact_ln_mean(rate * (node * STEP).exp());
        let LnMean { value, slope, curvature } = *nodes.entry(node as i64).or_insert_with(at_node);
        let apart = spread - node * STEP;
        LnMean {
            value: value + apart * (slope + 0.5 * apart * curvature),
            slope: slope + apart * curvature,
            curvature,
        }
    }

    /// Its derivatives are the cumulants of the residuals under weights that the exponential tilts.
    fn exact_ln_mean(&self, rate: f64) -> LnMean {
        let (growths, ln_unit) = scaled_exponentials(&self.residuals, rate);
        let tilted = growths * &self.shares;
        let total = tilted.sum();
        let mean = tilted.dot(&self.residuals) / total;
        let variance = tilted.dot(&(&self.residuals - mean).pow2()) / total;
        let slope = rate * mean;
        LnMean { value: ln_unit + total.ln(), slope, curvature: slope + rate * rate * variance }
    }
}

/// Each exp(rate·e) over the largest, so that none overflows, and the logarithm of that.
fn scaled_exponentials(errors: &Array1<f64>, rate: f64) -> (Array1<f64>, f64) {
    let largest = rate * errors.fold(f64::NEG_INFINITY, |largest, &error| largest.max(error));
    ((errors * rate - largest).exp(), largest)
}
