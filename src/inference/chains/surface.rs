//! A surface's likelihood at any two scales. No one rotation serves them all, as it does for a smooth, so
//! each takes a Cholesky factor.

use ndarray::{Array2, ArrayView2};

use crate::inference::layout::PlacedTerm;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, normal};

pub(super) struct Surface<'a> {
    pub placed: &'a PlacedTerm,
    /// Its columns' products with each other, and with what the rest leaves of y.
    pub products: ArrayView2<'a, f64>,
    pub with_outcome: Vec<f64>,
}

/// R with RᵀR = W + Λ, and R⁻ᵀc.
struct Factored {
    r: Array2<f64>,
    solved: Vec<f64>,
    ln_prior_root: f64,
}

impl Surface<'_> {
    fn factor(&self, point: &[f64]) -> Option<Factored> {
        let mut matrix = linalg::row_major(&self.products);
        let mut ln_prior_root = 0.0;
        for (j, precision) in
            self.placed.column_precisions(&self.placed.precision(point)?).enumerate()
        {
            matrix[[j, j]] += precision;
            ln_prior_root += 0.5 * precision.ln();
        }
        let r = linalg::cholesky(matrix)?;
        let mut solved = self.with_outcome.clone();
        linalg::solve_transposed(&r, &mut solved);
        Some(Factored { r, solved, ln_prior_root })
    }

    pub fn ln_likelihood(&self, point: &[f64], noise_sd: f64) -> f64 {
        let ln = self.factor(point).map(|Factored { r, solved, ln_prior_root }| {
            0.5 * linalg::sum_of_squares(&solved) / noise_sd.powi(2) + ln_prior_root
                - r.diag().ln().sum()
        });
        ln.filter(|ln| ln.is_finite()).unwrap_or(f64::NEG_INFINITY)
    }

    pub fn draw(
        &self,
        point: &[f64],
        coefficients: &mut [f64],
        noise_sd: f64,
        rng: &mut Generator,
    ) {
        let Some(Factored { r, solved, .. }) = self.factor(point) else { return };
        for (coefficient, solved) in coefficients.iter_mut().zip(solved) {
            *coefficient = solved + noise_sd * normal(rng);
        }
        linalg::solve_triangular(&r, coefficients);
    }
}
