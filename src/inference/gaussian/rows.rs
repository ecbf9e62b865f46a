//! The rows themselves in a solver's terms, for an error law that has to keep them.

use ndarray::{Array2, ArrayRef2, s};

use super::{WhitenedRows, Whitening};
use crate::error::Result;
use crate::inference::layout::Layout;
use crate::inference::summary::{Coded, RowSummary};
use crate::model::Rows;
use crate::numerics::linalg;

pub(crate) struct SolverRows {
    /// The grouped terms' columns are standardised.
    pub coded: Coded,
    /// They are whitened, and row-major.
    pub dense: Array2<f64>,
}

impl SolverRows {
    /// For the rows that the summary is of.
    pub fn new(
        layout: &Layout,
        whitening: &Whitening,
        summary: &RowSummary,
        rows: &Rows,
    ) -> Result<Self> {
        let mut coded = summary.clone().code(rows, &mut Vec::new())?;
        let mut dense = summary.dense_columns(rows);
        if let Some(shift) = &summary.shift {
            shift.apply(&mut dense, &coded);
        }
        for (z, placed) in coded.columns.iter_mut().zip(&layout.grouped) {
            *z = linalg::row_major(&z.dot(&placed.standardize));
        }
        Ok(Self { coded, dense: whiten_dense(layout, whitening, &dense) })
    }
}

/// Whitening is linear in a row, so it can be done to sums of rows.
pub(super) fn whiten_dense(
    layout: &Layout,
    whitening: &Whitening,
    rows: &ArrayRef2<f64>,
) -> Array2<f64> {
    let smooths = layout.smooth_columns();
    let x = rows.slice(s![.., smooths as isize..-1]);
    let WhitenedRows { u, e } = whitening.rows(&x, &rows.slice(s![.., -1]));
    let mut whitened = Array2::zeros(rows.raw_dim());
    whitened
        .slice_mut(s![.., ..smooths])
        .assign(&(&rows.slice(s![.., ..smooths]) * &layout.smooth_scales()));
    whitened.slice_mut(s![.., smooths as isize..-1]).assign(&u);
    whitened.slice_mut(s![.., -1]).assign(&e);
    whitened
}
