//! What a sandwich asks of its rows, whether they are streamed or had effects absorbed.

use ndarray::{Array2, Array3};

use super::adjusted::Adjusted;
use super::clusters::ScoreSums;
use super::whitened::WhitenedBlock;
use crate::error::Result;

/// Gives each row of a block the number of its cluster or period.
pub(crate) type Numbering<'a> = &'a mut dyn FnMut(&WhitenedBlock<'_>) -> Result<Vec<u32>>;

/// How many rows there are, and what the fit leaves of them.
#[derive(Clone, Copy)]
pub(crate) struct RowCounts {
    pub all: f64,
    /// Less the columns and any absorbed effects.
    pub residual: f64,
    /// The same for Stata's CR1, which does not count effects that are nested in the clusters.
    pub residual_in_clusters: f64,
}

/// Rows that can be read again, with all that depends on their leverage. That is u's alone for
/// rows that are streamed, and includes the effects' for rows from which effects were absorbed.
pub(crate) trait Scores {
    fn counts(&self) -> RowCounts;

    fn each(&self, visit: &mut dyn FnMut(WhitenedBlock<'_>) -> Result<()>) -> Result<()>;

    /// HC2's scores. `coefficients` has each one's unit contrast as a column.
    fn adjust_rows(&self, coefficients: &Array2<f64>) -> Result<Adjusted>;

    /// CR2's scores, for the clusters of one of the keys.
    fn adjust_clusters(&self, key: usize, coefficients: &Array2<f64>) -> Result<Adjusted>;

    /// The directions that rest on one row, one after another, besides those that u alone shows.
    fn rows_fitted_with_effects(&self) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// The directions that rest on one cluster or period, given each one's sums.
    fn unmeasured_directions(&self, sums: &ScoreSums, numbering: Numbering<'_>)
    -> Result<Vec<f64>>;

    /// For each of so many waves, what any absorbed effects take from u times that wave: a matrix
    /// with a column for each of u's. `wave` gives a wave's value in each period.
    fn absorbed_waves(
        &self,
        _count: usize,
        _wave: &dyn Fn(usize) -> Vec<f64>,
        _numbering: Numbering<'_>,
    ) -> Result<Option<Array3<f64>>> {
        Ok(None)
    }
}
