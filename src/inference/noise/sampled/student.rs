//! Errors with heavy tails.

use ndarray::{Array1, Array2, Axis};

use super::{ErrorModel, Shape};
use crate::error::{Result, check};
use crate::inference::fitted::{Fitted, fitted_through, fixed_rng};
use crate::inference::mcmc::{SampledPosterior, Sampler};
use crate::inference::noise::Rows;
use crate::likelihood::Likelihood;
use crate::prior::Prior;

/// A posterior under Student-t errors, which lets outliers go. σ is their scale, and not their sd.
///
/// A learned ν may be 2 or less, so a new observation has intervals but no variance.
#[derive(Clone, Debug)]
pub struct StudentT {
    pub(crate) posterior: SampledPosterior,
    pub(crate) row_weights: Array1<f64>,
}

impl StudentT {
    /// Samples the posterior with ν fixed, or else learned under Gamma(2, rate 0.1) above 1.
    ///
    /// # Errors
    /// If the rows or ν are bad, the posterior is improper, or a default run does not mix.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        nu: Option<f64>,
        rows: &Rows<'_>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        const DRAWS: usize = 200;
        let shape = Shape::Student(nu.map(|nu| check::POSITIVE.scalar("nu", nu)).transpose()?);
        let posterior = ErrorModel { prior, likelihood, shape }.sample_on(
            rows,
            &Array2::zeros((rows.y.len(), 0)),
            sampler,
        )?;
        let (draws, mut row_weights) =
            (posterior.draw(&mut fixed_rng(), DRAWS)?, Array1::zeros(rows.y.len()));
        for (s, coefficients) in draws.coefficients.axis_iter(Axis(0)).enumerate() {
            let nu = draws.law.degrees_of_freedom(s);
            let errors = (&rows.y - &rows.x.dot(&coefficients)) / draws.noise_sds[s];
            for (i, weight) in row_weights.iter_mut().enumerate() {
                *weight +=
                    (nu + 1.0) / (nu + rows.weight(i).0 * errors[i] * errors[i]) / DRAWS as f64;
            }
        }
        Ok(Self { posterior, row_weights })
    }

    /// How much each row counts: the posterior mean of (ν + 1)/(ν + e²/σ²). It is about 1 for an
    /// ordinary row and near 0 for an outlier.
    pub fn row_weights(&self) -> &Array1<f64> {
        &self.row_weights
    }

    /// The draws, and their diagnostics.
    pub fn posterior(&self) -> &SampledPosterior {
        &self.posterior
    }
}

fitted_through!(impl[] StudentT, holding |this| &this.posterior);
