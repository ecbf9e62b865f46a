//! Square roots of the covariance and precision matrices that callers supply.
//!
//! Each matrix is first scaled to a unit diagonal, so no test here depends on units.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::provider::{cholesky, symmetric_eigen};
use crate::error::{Error, Result, check};
use crate::real::{Real, widen_array};

/// The triangle R with RᵀR = A, for a positive definite A.
pub(crate) fn definite_root<F: Real>(
    argument: &'static str,
    matrix: &ArrayRef2<F>,
    size: usize,
) -> Result<Array2<f64>> {
    let requirement = "positive definite";
    let (scaled, scales) = scale(argument, requirement, matrix, size)?;
    let factor = |size: usize| {
        let floor = size as f64 * f64::EPSILON;
        cholesky(scaled.slice(s![..size, ..size]).to_owned())
            .filter(|r| r.diag().iter().all(|pivot| pivot * pivot > floor))
    };
    let root = factor(size).ok_or_else(|| {
        let index = first_failure(size, |size| factor(size).is_some());
        Error::NotPositiveDefinite { argument, requirement, index }
    })?;
    Ok(root * &scales)
}

/// A square root of a positive semidefinite A, and its null space.
pub(crate) struct SemidefiniteRoot {
    /// rank × p, with rowsᵀ·rows = A.
    pub rows: Array2<f64>,
    /// p × (p − rank), with A·null_space = 0.
    pub null_space: Array2<f64>,
}

impl SemidefiniteRoot {
    pub fn new<F: Real>(
        argument: &'static str,
        matrix: &ArrayRef2<F>,
        size: usize,
    ) -> Result<Self> {
        let requirement = "positive semidefinite";
        let (scaled, scales) = scale(argument, requirement, matrix, size)?;
        // Zero rows are set aside, so that their null vectors are exact.
        let (used, unused): (Vec<usize>, Vec<usize>) = (0..size).partition(|&j| scales[j] > 0.0);
        let block = scaled.select(Axis(0), &used).select(Axis(1), &used);
        let tolerance = 4.0 * used.len() as f64 * F::epsilon().widen();
        let eigen = |size: usize| match size {
            0 => Ok((Array1::zeros(0), Array2::zeros((0, 0)))),
            _ => symmetric_eigen(&block.slice(s![..size, ..size])),
        };
        let semidefinite = |values: &Array1<f64>| values.iter().all(|&value| value >= -tolerance);
        let (values, vectors) = eigen(used.len())?;
        if !semidefinite(&values) {
            let holds = |size| eigen(size).is_ok_and(|(values, _)| semidefinite(&values));
            let index = used[first_failure(used.len(), holds)];
            return Err(Error::NotPositiveDefinite { argument, requirement, index });
        }

        let nullity = values.iter().take_while(|&&value| value <= tolerance).count();
        let mut rows = Array2::zeros((used.len() - nullity, size));
        let mut null_space = Array2::zeros((size, unused.len() + nullity));
        for (k, &j) in unused.iter().enumerate() {
            null_space[[j, k]] = 1.0;
        }
        for ((i, k), entry) in vectors.indexed_iter() {
            let j = used[i];
            if k < nullity {
                null_space[[j, unused.len() + k]] = entry / scales[j];
            } else {
                rows[[k - nullity, j]] = entry * values[k].sqrt() * scales[j];
            }
        }
        Ok(Self { rows, null_space })
    }
}

/// Checks shape, entries and symmetry. Returns the matrix at unit diagonal, and the scales.
fn scale<F: Real>(
    argument: &'static str,
    requirement: &'static str,
    matrix: &ArrayRef2<F>,
    size: usize,
) -> Result<(Array2<f64>, Array1<f64>)> {
    check::size("rows in the matrix, one for each coefficient", size, matrix.nrows())?;
    check::size("columns in the matrix, one for each coefficient", size, matrix.ncols())?;
    check::data(argument, matrix)?;
    let matrix = widen_array(matrix);
    let scales = matrix.diag().mapv(|entry| entry.abs().sqrt());
    let tolerance = F::epsilon().widen().sqrt();
    let mut scaled = Array2::zeros((size, size));
    for (column, row) in (0..size).flat_map(|j| (0..=j).map(move |i| (j, i))) {
        let (upper, lower) = (matrix[[row, column]], matrix[[column, row]]);
        let bound = scales[row] * scales[column];
        if (upper - lower).abs() > tolerance * bound.max(upper.abs()) {
            return Err(Error::NotSymmetric { argument, row, column });
        }
        if upper.abs() > 2.0 * bound {
            return Err(Error::NotPositiveDefinite { argument, requirement, index: column });
        }
        if bound > 0.0 {
            scaled[[row, column]] = f64::midpoint(upper, lower) / bound;
            scaled[[column, row]] = scaled[[row, column]];
        }
    }
    Ok((scaled, scales))
}

/// The last index of the smallest leading block for which `holds` fails, as it does for the whole.
fn first_failure(size: usize, holds: impl Fn(usize) -> bool) -> usize {
    (1..size).collect::<Vec<_>>().partition_point(|&size| holds(size))
}
