//! The meat for errors whose variance may differ from row to row: Σ e²·uuᵀ (White 1980).
//!
//! Residuals are smaller than errors. HC1 makes up for that by n/(n − p), and HC2 by dividing each
//! square by 1 less the row's leverage (MacKinnon and White 1985).

use ndarray::Array2;

use super::corrector::Corrector;
use super::meat::{Meat, orthonormal};
use super::scores::Scores;
use super::whitened::{EXACT_FIT, WhitenedBlock};
use crate::error::Result;
use crate::numerics::linalg::{self, gram};

pub(super) fn hc2(scores: &dyn Scores, coefficients: &Array2<f64>) -> Result<Meat> {
    let gathered = scores.adjust_rows(coefficients)?.finish();
    let unmeasured = orthonormal(&gathered.unmeasured, coefficients.ncols())?;
    let corrector = Corrector::Units(gathered.units.into());
    Meat::new(&gathered.meat, unmeasured, corrector, "robust, HC2".to_owned())
}

pub(super) fn hc1(scores: &dyn Scores, columns: usize) -> Result<Meat> {
    let mut matrix = Array2::zeros((columns, columns));
    let mut unmeasured = scores.rows_fitted_with_effects()?;
    scores.each(&mut |WhitenedBlock { mut u, e, counts, .. }| {
        let rows = linalg::entries_mut(&mut u).chunks_exact_mut(columns);
        for ((row, e), count) in rows.zip(e).zip(counts) {
            if linalg::sum_of_squares(row) >= EXACT_FIT * count.max(1.0) {
                unmeasured.extend_from_slice(row);
            }
            let multiple = e / count.sqrt();
            for entry in row.iter_mut() {
                *entry *= multiple;
            }
        }
        matrix += &gram(&u);
        Ok(())
    })?;
    let rows = scores.counts();
    matrix *= rows.all / rows.residual;
    let corrector = Corrector::Fixed(rows.residual);
    Meat::new(&matrix, orthonormal(&unmeasured, columns)?, corrector, "robust, HC1".to_owned())
}
