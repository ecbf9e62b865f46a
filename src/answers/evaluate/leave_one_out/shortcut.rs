//! Leaving a row out without a refit.
//!
//! Given σ, a row with residual e and leverage h is predicted by the others with error e/(1 − h)
//! and variance σ²/(1 − h). Each function answers `None` where that would lose digits.

use ndarray::ArrayView1;

use crate::numerics::marginal::{LN_SQRT_2PI, Law, Marginal, StudentT};
use crate::posterior::{Mixture, Scale};

/// The smallest share that may be left after a subtraction.
const MIN_SHARE: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub y: f64,
    pub fitted: f64,
    /// √(xᵀVx)/σ
    pub unit_sd: f64,
    pub precision: f64,
    pub count: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HeldOut {
    pub mean: f64,
    pub variance: f64,
    pub ln_density: f64,
}

impl HeldOut {
    pub fn of(outcome: &Marginal<f64>, y: f64) -> Self {
        Self { mean: outcome.mean(), variance: outcome.variance(), ln_density: outcome.ln_pdf(y) }
    }
}

/// With a conjugate prior, the row also takes e²/(1 − h) from the sum of squares and one degree of
/// freedom with it.
pub(super) fn closed_form(scale: Scale) -> impl Fn(Row) -> Option<HeldOut> {
    let (all, left) = (scale.degrees_of_freedom, scale.degrees_of_freedom - 1.0);
    let ln_peak = match scale.is_known() {
        true => -LN_SQRT_2PI,
        false => StudentT { degrees_of_freedom: left }.ln_pdf(0.0) + 0.5 * (left / all).ln(),
    } - scale.value.ln();
    move |row| {
        let (kept, residual) =
            (1.0 - row.precision * row.unit_sd * row.unit_sd, row.y - row.fitted);
        if kept < MIN_SHARE || row.count == 0.0 || left <= 0.0 {
            return None;
        }
        let (error, precision) = (residual / kept, row.precision * kept);
        let squares = precision * (error / scale.value).powi(2);
        let (ln_kernel, inflation) = if scale.is_known() {
            (-0.5 * squares, 1.0)
        } else if (1.0 - squares / all) * kept >= MIN_SHARE {
            let inflation = if left > 2.0 { (all - squares) / (left - 2.0) } else { f64::INFINITY };
            (0.5 * left * (-squares / all).ln_1p(), inflation)
        } else {
            return None;
        };
        Some(HeldOut {
            mean: row.y - error,
            variance: scale.value * (scale.value * inflation / precision),
            ln_density: ln_peak + 0.5 * precision.ln() + ln_kernel,
        })
    }
}

/// Without row i, σ has the posterior p(σ | y)/p(yᵢ | the others, σ), up to a constant that is the
/// density sought. The same nodes serve unless that moves σ to their edge.
pub(super) fn over_noise(
    mixture: &Mixture,
    row: Row,
    offsets: ArrayView1<'_, f64>,
    variances: ArrayView1<'_, f64>,
) -> Option<HeldOut> {
    const NEGLIGIBLE: f64 = 1e-14;
    if row.count == 0.0 || mixture.degrees_of_freedom() <= 5.0 {
        return None;
    }
    let (reference, nodes, ln_weights) = mixture.nodes();
    let residual = (row.y - row.fitted) / reference;
    let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
    for (k, (u, ln_weight)) in nodes.iter().zip(ln_weights).enumerate() {
        let noise = u.exp() / row.precision;
        let kept = 1.0 - variances[k] / noise;
        let (error, variance) = ((residual - offsets[k]) / kept, noise / kept);
        let weight = (ln_weight + 0.5 * error * error / variance).exp() * variance.sqrt();
        let at_edge = k == 0 || k + 1 == nodes.len();
        if kept < MIN_SHARE || at_edge && weight * variance.max(1.0) > NEGLIGIBLE * variance.sqrt()
        {
            return None;
        }
        let shift = residual - error;
        total += weight;
        first += weight * shift;
        second += weight * (variance + shift * shift);
    }
    let shift = first / total;
    total.is_finite().then(|| HeldOut {
        mean: row.fitted + reference * shift,
        variance: reference * reference * (second / total - shift * shift),
        ln_density: -LN_SQRT_2PI - reference.ln() - total.ln(),
    })
}
