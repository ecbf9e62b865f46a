//! The Bayesian lasso (Park and Casella 2008): a Laplace prior is a normal whose variance is
//! Exp(λ²/2).

use std::f64::consts::FRAC_1_SQRT_2;

use rand::RngExt;

use super::slopes::{Slopes, bounded};
use crate::inference::gaussian::GammaLaw;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, normal};
use crate::posterior::draw_gamma;

impl Slopes {
    /// λ if it is learned, and then each sd. They are multiples of `unit`.
    pub(super) fn move_lasso(&mut self, gamma: Option<GammaLaw>, unit: f64, rng: &mut Generator) {
        if let Some(GammaLaw { shape, rate }) = gamma {
            let root_rate = rate.sqrt().hypot(linalg::norm(&self.sds) * FRAC_1_SQRT_2);
            self.global = draw_gamma(shape + self.sds.len() as f64, rng).sqrt() / root_rate;
        }
        let lambda = self.global;
        let (values, sds) = self.values_and_sds();
        for (sd, value) in sds.iter_mut().zip(values) {
            *sd = draw_variance(value.abs() * (lambda / unit), rng).sqrt() / lambda;
        }
    }
}

/// Draws (sd/b)² given size = |β|/b. Its reciprocal is inverse Gaussian with mean 1/size, shape 1.
///
/// rand_distr's sampler cancels to nothing when the mean is 10⁸ times the shape, which a
/// coefficient near 0 brings about. This is the same method, written for the reciprocal.
fn draw_variance(size: f64, rng: &mut Generator) -> f64 {
    let square = normal(rng).powi(2);
    let larger = size + 0.5 * square + (square * (size + 0.25 * square)).sqrt();
    let takes_larger = rng.random::<f64>() * (larger + size) <= larger;
    bounded(if takes_larger { larger } else { size * (size / larger) })
}
