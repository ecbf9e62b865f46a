//! The columns that a fit leaves out, and which questions it can then still answer.
//!
//! In the fitted rows each such column is a combination of the kept ones, besides any absorbed
//! effects. A linear function of the coefficients is estimable if and only if its weights obey the
//! same combinations (Searle 1971, section 5.4).

use ndarray::{Array2, ArrayRef2, Axis};

/// A weight may miss its combination by this share of the sizes in it.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug, Default)]
pub(crate) struct Omitted {
    /// In rising order.
    pub columns: Vec<usize>,
    /// A row for each, with a weight for each of all the columns.
    pub combinations: Array2<f64>,
}

impl Omitted {
    /// The others among so many columns.
    pub fn kept(&self, count: usize) -> Vec<usize> {
        (0..count).filter(|j| self.columns.binary_search(j).is_err()).collect()
    }

    /// The kept columns of these rows; or the first row that is not estimable, and the column that
    /// it would need. `sizes` are those of the numbers from which the entries were computed.
    pub fn restrict(
        &self,
        rows: &ArrayRef2<f64>,
        sizes: &ArrayRef2<f64>,
    ) -> Result<Array2<f64>, (usize, usize)> {
        let implied = rows.dot(&self.combinations.t());
        let implied_sizes = sizes.dot(&self.combinations.abs().t());
        for ((i, k), implied) in implied.indexed_iter() {
            let column = self.columns[k];
            let size = sizes[[i, column]] + implied_sizes[[i, k]];
            if (rows[[i, column]] - implied).abs() > TOLERANCE * size {
                return Err((i, column));
            }
        }
        Ok(rows.select(Axis(1), &self.kept(rows.ncols())))
    }
}

pub(super) fn not_estimable(column: &str) -> String {
    format!(
        "the rows that were fitted cannot answer this, since it depends on {column}, which was \
         left out: its cell is empty, or other terms or the absorbed effects span it"
    )
}
