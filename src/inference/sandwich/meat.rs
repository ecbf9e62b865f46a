//! The meat of a sandwich: the covariance of the whitened scores u·e. The bread is then I.
//!
//! A direction that rests on one row, cluster or period is fitted exactly, so the residuals say
//! nothing of its variance. Such directions are called unmeasured, and are kept apart.

use ndarray::{Array2, ArrayRef2, s};

use super::corrector::Corrector;
use crate::error::{Error, Result};
use crate::numerics::linalg;

/// Under equal errors the meat is near I, so a variance below this is rounding.
pub(super) const NO_VARIANCE: f64 = 1e-20;

/// A direction that is found has a length near 1. What is shorter than this is rounding, or
/// belongs to absorbed effects alone.
const MIN_DIRECTION_LENGTH: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(crate) struct Meat {
    /// Cov(θ̂) = root·rootᵀ, before any correction of a contrast.
    pub root: Array2<f64>,
    /// Orthonormal columns: the directions that rest on one row, cluster or period.
    pub unmeasured: Array2<f64>,
    pub corrector: Corrector,
    pub method: String,
}

impl Meat {
    pub(super) fn new(
        matrix: &ArrayRef2<f64>,
        unmeasured: Array2<f64>,
        corrector: Corrector,
        method: String,
    ) -> Result<Self> {
        let root = root_outside(matrix, &unmeasured)?;
        if unmeasured.ncols() < unmeasured.nrows() && root.pow2().sum() < NO_VARIANCE {
            let reason = "the residuals cancel within every cluster or period, so the \
                estimated variance is 0 or negative; use other errors";
            return Err(Error::Unsupported { reason });
        }
        Ok(Self { root, unmeasured, corrector, method })
    }
}

/// A basis of directions that are given one after another, and may depend on each other.
pub(crate) fn orthonormal(directions: &[f64], columns: usize) -> Result<Array2<f64>> {
    let shape = (columns, directions.len() / columns);
    let found = linalg::svd(&Array2::from_shape_fn(shape, |(j, k)| directions[k * columns + j]))?;
    let rank = found.values.iter().filter(|&&value| value > MIN_DIRECTION_LENGTH).count();
    Ok(found.u.slice(s![.., ..rank]).to_owned())
}

/// The matrix with these directions projected out of both sides.
pub(super) fn outside(matrix: &ArrayRef2<f64>, directions: &Array2<f64>) -> Array2<f64> {
    let left = &matrix.view() - &directions.dot(&directions.t().dot(matrix));
    &left - &left.dot(directions).dot(&directions.t())
}

/// A square root of that.
pub(super) fn root_outside(
    matrix: &ArrayRef2<f64>,
    directions: &Array2<f64>,
) -> Result<Array2<f64>> {
    let (values, vectors) = linalg::symmetric_eigen(&outside(matrix, directions))?;
    Ok(linalg::row_major(&(vectors * values.mapv(|value| value.max(0.0).sqrt()))))
}
