//! Leaving a row out without a refit.
//!
//! Given σ, a row with residual e and leverage h is predicted by the others with error e/(1 − h)
//! and variance σ²/(1 − h). Each function answers `None` where that would lose digits.

use ndarray::ArrayView1;

use crate::numerics::marginal::{LN_SQRT_2PI, Law, Marginal, StudentT};
use crate::posterior::{NoiseMixture, Scale};

/// The smallest share that may be left after a subtraction.
const MIN_SHARE: f64 = 1e-4;

/// A node at the grid's edge may have no more weight than this, or the grid would miss some mass.
const NEGLIGIBLE: f64 = 1e-14;

/// With no more than these, the grid does not reach far enough for a variance from one row fewer.
const MIN_DEGREES_OF_FREEDOM: f64 = 5.0;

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
    let all = scale.degrees_of_freedom;
    let left = scale.degrees_of_freedom - 1.0;
    let ln_standard_peak = if scale.is_known() {
        -LN_SQRT_2PI
    } else {
        StudentT { degrees_of_freedom: left }.ln_pdf(0.0) + 0.5 * (left / all).ln()
    };
    let ln_peak = ln_standard_peak - scale.value.ln();
    move |row| {
        let kept = 1.0 - row.precision * row.unit_sd * row.unit_sd;
        let residual = row.y - row.fitted;
        if kept < MIN_SHARE || row.count == 0.0 || left <= 0.0 {
            return None;
        }
        let error = residual / kept;
        let precision = row.precision * kept;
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
    mixture: &NoiseMixture,
    row: Row,
    offsets: ArrayView1<'_, f64>,
    variances: ArrayView1<'_, f64>,
) -> Option<HeldOut> {
    if row.count == 0.0 || mixture.degrees_of_freedom() <= MIN_DEGREES_OF_FREEDOM {
        return None;
    }
    let reference = mixture.reference();
    let nodes = mixture.nodes();
    let ln_weights = mixture.ln_weights();
    let residual = (row.y - row.fitted) / reference;
    let mut total = 0.0;
    let mut first = 0.0;
    let mut second = 0.0;
    for (k, (u, ln_weight)) in nodes.iter().zip(ln_weights).enumerate() {
        let noise = u.exp() / row.precision;
        let kept = 1.0 - variances[k] / noise;
        let error = (residual - offsets[k]) / kept;
        let variance = noise / kept;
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
