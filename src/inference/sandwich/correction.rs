//! What each kind of errors makes of one contrast: its degrees of freedom, and any multiple of the
//! variance that the meat gives it.

use ndarray::ArrayView1;

#[derive(Clone, Copy)]
pub(super) struct Contrast<'a> {
    /// Of the caller's coefficients.
    pub weights: ArrayView1<'a, f64>,
    /// Of the whitened ones.
    pub whitened: ArrayView1<'a, f64>,
    /// How many contrasts may be asked about along with it.
    pub among: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Correction {
    /// The multiple of the variance.
    pub inflation: f64,
    pub degrees_of_freedom: f64,
}

impl Correction {
    pub fn uninflated(degrees_of_freedom: f64) -> Self {
        Self { inflation: 1.0, degrees_of_freedom }
    }
}
