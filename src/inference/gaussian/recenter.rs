//! Moves a whitening to a fit that is nearer the posterior than least squares is.
//!
//! Cross-products of whitened rows are accurate only if the residuals are about 1 in size. Huge
//! group effects or a wild outlier make those of least squares far larger than the model's.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::whitening::Whitening;
use crate::error::{Error, Result};
use crate::inference::summary::Shift;
use crate::model::{Rows, Shape};
use crate::numerics::linalg;

/// A term dominates if it leaves less than this share of the iid model's residual norm. So do
/// outliers, if the other rows' scale is less than this share of the iid σ.
pub(super) const DOMINANT: f64 = 1e-3;

/// What a term leaves must be more than this share, or the fit is perfect.
pub(super) const ROUNDING: f64 = 1e-13;

/// The search for a fit that resists outliers weights rows as a Student-t on this ν does, and ends
/// when a step leaves more than this share of their scale.
const RESISTANT_NU: f64 = 4.0;
const RESISTANT_SHARE: f64 = 0.9;
const MAX_RESISTANT_STEPS: usize = 30;

/// The same whitening about the fit within groups, and with that fit's σ as its unit unless σ is
/// known.
pub(super) fn recentered(
    iid: &Whitening,
    shift: &Shift,
    rows: f64,
    is_known: bool,
) -> Result<Whitening> {
    // Columns that are constant within groups have nothing left, and stay where they are.
    let moved = iid.moved(&least_squares(&iid.joined_rows(&shift.root)));
    if is_known {
        return Ok(moved);
    }
    let share = linalg::norm(moved.joined_rows(&shift.root).slice(s![.., -1])) / rows.sqrt();
    if share > ROUNDING { Ok(moved.with_unit(share * iid.unit)) } else { Err(Error::PerfectFit) }
}

/// The coefficients of whitened rows [u e], with a ridge that only holds those that they leave open.
fn least_squares(rows: &Array2<f64>) -> Array1<f64> {
    let mut triangle = linalg::triangularize(rows);
    let ridge = Array2::eye(triangle.ncols()) * ROUNDING.sqrt();
    linalg::stack(&mut triangle, &ridge.slice(s![..-1, ..]));
    let mut coefficients = triangle.slice(s![..-1, -1]).to_vec();
    linalg::solve_triangular(&triangle, &mut coefficients);
    coefficients.into()
}

/// Least squares follows a wild outlier, and cross-products about it would lose the other rows in
/// their rounding. The whitening is then moved to a fit that lets the outlier go.
pub(super) fn resistant(iid: Whitening, rows: &Rows) -> Whitening {
    let roots = rows.weights().totals(rows.len()).sqrt().insert_axis(Axis(1));
    let given = concatenate![Axis(1), rows.x, rows.y.view().insert_axis(Axis(1))];
    let median = |mut sizes: Vec<f64>| {
        let (_, middle, _) = sizes.select_nth_unstable_by(rows.len() / 2, f64::total_cmp);
        *middle
    };
    let rounding = ROUNDING * median((rows.y.abs() * roots.column(0)).to_vec());
    let mut whitening = iid.clone();
    for _ in 0..MAX_RESISTANT_STEPS {
        let mut whitened = whitening.joined_rows(&given) * &roots;
        let scale = median(whitened.slice(s![.., -1]).abs().to_vec());
        let is_first = whitening.unit == iid.unit;
        if scale * whitening.unit <= rounding {
            break;
        } else if scale > RESISTANT_SHARE && !is_first {
            return if whitening.unit < DOMINANT * iid.unit { whitening } else { iid };
        }
        for mut row in whitened.rows_mut() {
            let square = (row[row.len() - 1] / scale).powi(2);
            row *= Shape::mean_weight(RESISTANT_NU, square).sqrt();
        }
        let unit = whitening.unit * scale;
        whitening = whitening.moved(&least_squares(&whitened)).with_unit(unit);
    }
    // Most of the rows are fitted exactly, so they have no scale of their own.
    iid
}
