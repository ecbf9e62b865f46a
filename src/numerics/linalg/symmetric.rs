//! Square roots of the covariance and precision matrices that callers supply.
//!
//! Each matrix is first scaled to a unit diagonal, so no test here depends on units.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};

use super::householder::triangularize;
use super::provider::{Svd, cholesky, svd, symmetric_eigen};
use super::vector::{norm, times};
use crate::error::{Error, Result, check};
use crate::real::{Real, widen_array};

/// An eigenvalue is off by up to this many times ε for each row of the matrix.
const ERRORS_PER_ROW: f64 = 4.0;

/// Zeros end where the next value is this many times the last.
const GAP: f64 = 100.0;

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
    /// Whether the null space stands clear of the rest at the precision of the input.
    pub rank_is_clear: bool,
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
        let used: Vec<usize> = (0..size).filter(|&j| scales[j] > 0.0).collect();
        let block = scaled.select(Axis(0), &used).select(Axis(1), &used);
        let tolerance = ERRORS_PER_ROW * used.len() as f64 * F::epsilon().widen();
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

        Ok(Self::split::<F>(&values, &values.abs().sqrt(), &vectors, &scales))
    }

    /// The same for A = DᵀD, which is never formed.
    pub fn of_rows<F: Real>(rows: &ArrayRef2<F>) -> Result<Self> {
        let rows = widen_array(rows);
        let scales: Array1<f64> = rows.columns().into_iter().map(norm).collect();
        let used: Vec<usize> = (0..scales.len()).filter(|&j| scales[j] > 0.0).collect();
        let unit = rows.select(Axis(1), &used) / scales.select(Axis(0), &used);
        let Svd { values, v, .. } = svd(&triangularize(&unit))?;
        let values = values.slice(s![..;-1]);
        Ok(Self::split::<F>(&values, &values, &v.slice(s![.., ..;-1]), &scales))
    }

    /// `values` rise, and go with the `vectors` of the columns whose scale is not 0.
    fn split<F: Real>(
        values: &ArrayRef1<f64>,
        roots: &ArrayRef1<f64>,
        vectors: &ArrayRef2<f64>,
        scales: &Array1<f64>,
    ) -> Self {
        let size = scales.len();
        let (used, unused): (Vec<usize>, Vec<usize>) = (0..size).partition(|&j| scales[j] > 0.0);
        let (nullity, rank_is_clear) = nullity(values, F::epsilon().widen());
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
                rows[[k - nullity, j]] = entry * roots[k] * scales[j];
            }
        }
        Self { rows, null_space, rank_is_clear }
    }
}

/// How many of these rising values are zeros, and whether that is clear.
///
/// A value below the input's rounding may be a zero, or may be exact, as a difference penalty's
/// are. Zeros show themselves by a gap to the next value.
fn nullity(values: &ArrayRef1<f64>, epsilon: f64) -> (usize, bool) {
    let Some((&lowest, &highest)) = values.first().zip(values.last()) else { return (0, true) };
    let expected = ERRORS_PER_ROW * epsilon * (highest + (values.len() as f64).sqrt());
    // A negative value is itself rounding error, and shows how large that is.
    let rounding = expected.max(-2.0 * lowest);
    let doubtful = values.iter().take_while(|&&value| value <= rounding).count();
    let ends_zeros = |&count: &usize| {
        let below = values[count - 1].max(-lowest).max(f64::EPSILON);
        values.get(count).is_some_and(|&next| next >= GAP * below)
    };
    match (1..=doubtful).rfind(ends_zeros) {
        Some(count) => (count, true),
        None => (doubtful, doubtful == 0),
    }
}

/// multiple²·rows·rowsᵀ. For finite rows, entries overflow only if they must, and never to NaN.
pub(crate) fn gram_times(rows: &Array2<f64>, multiple: f64) -> Array2<f64> {
    let norms: Vec<f64> = rows.rows().into_iter().map(norm).collect();
    let unit = |(i, j): (usize, usize)| if norms[i] == 0.0 { 0.0 } else { rows[[i, j]] / norms[i] };
    let units = Array2::from_shape_fn(rows.dim(), unit);
    let cosines = units.dot(&units.t());
    Array2::from_shape_fn(cosines.dim(), |(i, j)| {
        let sizes = times(times(multiple, norms[i]), times(multiple, norms[j]));
        times(cosines[[i.min(j), i.max(j)]], sizes)
    })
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
        let upper = matrix[[row, column]];
        let lower = matrix[[column, row]];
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
