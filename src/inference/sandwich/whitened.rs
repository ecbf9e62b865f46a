//! The rows as a sandwich needs them: whitened, so that Σuuᵀ = I and a row's score is u·e.

use ndarray::{Array1, Array2};

use crate::data::Column;

/// A leverage this near 1 means that a unit is fitted exactly, whatever its errors.
pub(crate) const EXACT_FIT: f64 = 1.0 - 1e-9;

/// Some whitened rows. A row that counts m times has u and e multiplied by √m.
pub(crate) struct WhitenedBlock<'a> {
    /// It is row-major.
    pub u: Array2<f64>,
    pub e: Array1<f64>,
    pub counts: Array1<f64>,
    /// The columns of clusters, or that of time.
    pub keys: &'a [Column],
    pub positions: &'a [usize],
}
