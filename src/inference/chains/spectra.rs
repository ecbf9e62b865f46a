//! A smooth's likelihood at any scale, from one reduction of its cross-products.

use crate::numerics::linalg::{LnProduct, Tridiagonal};
use crate::numerics::random::{Generator, normal};

/// Each smooth's W as Q·T·Qᵀ with T tridiagonal, after which any scale costs O(k).
pub(super) struct Spectra(pub Vec<Option<Tridiagonal>>);

/// T + λI as LDLᵀ, with L bidiagonal.
pub(super) struct SmoothFactor<'a> {
    spectrum: &'a Tridiagonal,
    /// Qᵀc
    rotated: Vec<f64>,
    /// D, and L⁻¹Qᵀc.
    pivots: Vec<f64>,
    solved: Vec<f64>,
}

impl<'a> SmoothFactor<'a> {
    pub fn new(spectrum: &'a Tridiagonal, mut rotated: Vec<f64>) -> Self {
        spectrum.rotate(&mut rotated);
        Self { spectrum, pivots: rotated.clone(), solved: rotated.clone(), rotated }
    }

    pub fn ln_likelihood(&mut self, ln_scale: f64, noise_sd: f64) -> f64 {
        let precision = (-2.0 * ln_scale).exp();
        let Tridiagonal { diagonal, off_diagonal, .. } = self.spectrum;
        let mut squares = 0.0;
        let mut ratios = LnProduct::ONE;
        for k in 0..diagonal.len() {
            self.pivots[k] = diagonal[k] + precision;
            self.solved[k] = self.rotated[k];
            if k > 0 {
                let multiple = off_diagonal[k] / self.pivots[k - 1];
                self.pivots[k] -= multiple * off_diagonal[k];
                self.solved[k] -= multiple * self.solved[k - 1];
            }
            squares += self.solved[k] * self.solved[k] / self.pivots[k];
            ratios.multiply(&[precision / self.pivots[k]]);
        }
        let ln = 0.5 * (squares / (noise_sd * noise_sd) + ratios.value());
        if ln.is_finite() { ln } else { f64::NEG_INFINITY }
    }

    /// At the scale that was last tried.
    pub fn draw(&self, coefficients: &mut [f64], noise_sd: f64, rng: &mut Generator) {
        let mut later = 0.0;
        for k in (0..coefficients.len()).rev() {
            let noise = noise_sd * self.pivots[k].sqrt() * normal(rng);
            coefficients[k] = (self.solved[k] + noise - later) / self.pivots[k];
            later = self.spectrum.off_diagonal[k] * coefficients[k];
        }
        self.spectrum.rotate_back(coefficients);
    }
}
