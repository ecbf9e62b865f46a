//! Draws of the coefficients and the noise.

use ndarray::{Array1, Array2};

use super::NoiseLaw;
use crate::error::{Result, check};
use crate::numerics::linalg;

/// Draws of β, each with the σ that goes with it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Draws {
    /// One draw a row.
    pub coefficients: Array2<f64>,
    /// One for each draw.
    pub noise_sds: Array1<f64>,
    pub(crate) law: NoiseLaw,
}

impl Draws {
    /// Draws from a model of your own.
    ///
    /// # Errors
    /// Unless there is one finite σ of at least 0 for each row of finite coefficients.
    pub fn new(coefficients: Array2<f64>, noise_sds: Array1<f64>) -> Result<Self> {
        check::size("noise sds, one for each draw", coefficients.nrows(), noise_sds.len())?;
        check::coefficient_count(coefficients.ncols())?;
        check::data("coefficients", &coefficients)?;
        check::NON_NEGATIVE.each("noise_sds", &noise_sds)?;
        Ok(Self { coefficients, noise_sds, law: NoiseLaw::NORMAL })
    }

    /// Calls `draw` for each draw, with zeros to write β into. It returns σ.
    pub(crate) fn collect(
        count: usize,
        columns: usize,
        mut draw: impl FnMut(&mut [f64]) -> f64,
    ) -> Result<Self> {
        check::allocation(count, columns)?;
        let mut coefficients = Array2::zeros((count, columns));
        let noise_sds = linalg::entries_mut(&mut coefficients)
            .chunks_exact_mut(columns)
            .map(&mut draw)
            .collect();
        check::representable("a draw", &coefficients)?;
        Ok(Self { coefficients, noise_sds, law: NoiseLaw::NORMAL })
    }
}
