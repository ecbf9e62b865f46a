//! Factors a Gram matrix, and judges whether that was safe.

use ndarray::{Array2, s};

use super::Refusal;
use crate::numerics::linalg::basis::{Basis, first_column_allowance, inverse_diagonal};
use crate::numerics::linalg::gram::gram_column;
use crate::numerics::linalg::provider::cholesky;
use crate::numerics::linalg::{dot, row_major, solve_transposed};

/// The guard: maxⱼ Gⱼⱼ·(G⁻¹)ⱼⱼ. Standard errors keep about 16 − log₁₀ of it in digits.
const MAX_INFLATION: f64 = 256.0;

/// A ridge of this size for each column is above the rounding error. It gives a singular block a
/// factor that will do to plan with.
const RIDGE_PER_COLUMN: f64 = 16.0 * f64::EPSILON;

/// Rare indicators can be equal in a few rows by chance. They leave each other less than this share.
const EXACT_COPY: f64 = 1e-13;

/// Whether two of the first columns are so alike that the guard must fail, which shows without a
/// factor.
pub(super) fn has_near_copies(gram: &Array2<f64>, columns: usize) -> bool {
    let squares = gram.diag().to_vec();
    let is_near_copy = |i: usize, j: usize| {
        let product = gram[[i, j]];
        let unshared = 1.0 - product / squares[i] * (product / squares[j]);
        (EXACT_COPY..MAX_INFLATION.recip()).contains(&unshared)
    };
    (0..columns).any(|i| (i + 1..columns).any(|j| is_near_copy(i, j)))
}

/// The Cholesky factor of the z block of a Gram matrix.
pub(super) struct GramFactor {
    /// (p + 1) × (p + 1). Empty columns and the y column hold the identity for now.
    pub r: Array2<f64>,
    pub norms: Vec<f64>,
    /// Columns of z that are zero, or rounding error left by a dependent column.
    empty: Vec<usize>,
    pub passes_guard: bool,
    /// The largest Gⱼⱼ that would pass.
    pub limits: Vec<f64>,
}

impl GramFactor {
    pub fn new(gram: &Array2<f64>, basis: &Basis) -> Result<Self, Refusal> {
        let columns = basis.fit.len();
        let norms: Vec<f64> = (0..=columns).map(|j| gram[[j, j]].sqrt()).collect();
        let empty: Vec<usize> = (0..columns)
            .filter(|&j| norms[j] == 0.0 || basis.idle[j] && basis.is_rounding_error(j, &norms))
            .collect();
        let block = |ridge: f64| {
            let mut block = row_major(&gram.slice(s![..=columns, ..=columns]));
            block.diag_mut().mapv_inplace(|squares| squares * (1.0 + ridge));
            for &j in empty.iter().chain([&columns]) {
                block.row_mut(j).fill(0.0);
                block.column_mut(j).fill(0.0);
                block[[j, j]] = 1.0;
            }
            block
        };
        let (r, limits) = match cholesky(block(0.0)) {
            Some(r) => {
                let mut limits: Vec<f64> =
                    inverse_diagonal(&r).iter().map(|variance| MAX_INFLATION / variance).collect();
                limits[0] *= first_column_allowance(columns);
                (r, limits)
            }
            None => {
                let ridge = RIDGE_PER_COLUMN * (columns + 1) as f64;
                (cholesky(block(ridge)).ok_or(Refusal::Unsafe)?, vec![-1.0; columns])
            }
        };
        let passes = |j: usize| gram[[j, j]] <= limits[j] || limits[j] >= 0.0 && empty.contains(&j);
        let passes_guard = (0..columns).all(passes);
        Ok(Self { r, norms, empty, passes_guard, limits })
    }

    /// The last column of the whole factor: R⁻ᵀZᵀr, and the residual sum of squares.
    pub fn project(&self, gram: &Array2<f64>) -> (Vec<f64>, f64) {
        let columns = self.r.ncols() - 1;
        let response = gram_column(gram, columns);
        let mut projection = response.slice(s![..columns]).to_vec();
        for &j in self.empty.iter() {
            projection[j] = 0.0;
        }
        solve_transposed(&self.r, &mut projection);
        let residual = response[columns] - dot(&projection, &projection);
        (projection, residual.max(0.0))
    }

    pub fn complete(self, gram: &Array2<f64>) -> Array2<f64> {
        let (mut last, residual) = self.project(gram);
        last.push(residual.sqrt());
        let mut r = self.r;
        r.column_mut(last.len() - 1).assign(&ndarray::aview1(&last));
        for &j in self.empty.iter() {
            r[[j, j]] = 0.0;
        }
        r
    }
}
