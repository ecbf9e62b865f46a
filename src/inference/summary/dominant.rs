//! Keeps the digits when one term's effects are thousands of times the noise.
//!
//! Cross-products of the rows then lose the noise in their rounding. So each group's least-squares
//! fit B is taken off the dense columns D, and the rows are summed again. With v the coefficients of
//! D and b the term's effects, Zb + Dv = Z(b + Bv) + (D − ZB)v. The equations are solved for b + Bv,
//! whose prior has the same precision Λ, about Bv. The model is unchanged.

use ndarray::{Array2, Axis, s};

use super::{Coded, Products, RowSummary};
use crate::error::{Error, Result};
use crate::numerics::linalg;

/// This share of each diagonal entry is added, so that a group with too few rows has a fit too. Any
/// B gives the same model.
const RIDGE: f64 = 1e-13;

/// What has been taken off the dense columns.
#[derive(Clone, Debug)]
pub(crate) struct Shift {
    /// Its index among the grouped terms.
    pub term: usize,
    /// B: a row for each of the term's effects, and a column for each dense one.
    pub fits: Array2<f64>,
    /// A triangle with the cross-products of x and y, once they are shifted.
    pub root: Array2<f64>,
}

impl Shift {
    /// For the summary of rows that have not been shifted.
    pub fn of_term(summary: &RowSummary, term: usize) -> Result<Self> {
        let side = summary.statistics.columns() + 1;
        let fits = Array2::zeros((0, summary.products.width()));
        let mut shift = Self { term, fits, root: Array2::zeros((side, side)) };
        shift.extend(&summary.products)?;
        Ok(shift)
    }

    /// Fits the levels that it has no fit for.
    pub(super) fn extend(&mut self, products: &Products) -> Result<()> {
        let size = products.size(self.term);
        let new = products.grouped[self.term].slice(s![self.fits.nrows().., ..]);
        for level in new.axis_chunks_iter(Axis(0), size) {
            let mut own = linalg::row_major(&level.slice(s![.., ..size]));
            let lifted = |entry: f64| if entry > 0.0 { entry * (1.0 + RIDGE) } else { 1.0 };
            own.diag_mut().mapv_inplace(lifted);
            let root = linalg::invert_triangular(&linalg::cholesky(own).ok_or(Error::PerfectFit)?);
            let fit = root.dot(&root.t().dot(&level.slice(s![.., size..])));
            self.fits.append(Axis(0), fit.view()).expect("the widths agree");
        }
        Ok(())
    }

    pub fn apply(&self, dense: &mut Array2<f64>, coded: &Coded) {
        let z = &coded.columns[self.term];
        for (i, &level) in coded.levels[self.term].iter().enumerate() {
            let first = level as usize * z.ncols();
            let own = self.fits.slice(s![first..first + z.ncols(), ..]);
            dense.row_mut(i).scaled_add(-1.0, &z.row(i).dot(&own));
        }
    }
}
