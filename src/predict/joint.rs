//! Predictions at several rows together, which share their uncertainty about β and σ.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayRef2, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::posterior::{Posterior, Solved};
use crate::real::{Real, narrow_array};

/// The joint predictive distribution of m rows: for sums, differences and whole curves.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let belief = Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?);
/// let joint = belief.predict_joint(&array![[1.0], [2.0]])?;
///
/// assert_eq!(joint.latent_covariance()?, array![[1.0, 2.0], [2.0, 4.0]]);
/// assert_eq!(joint.observation_covariance()?, array![[2.0, 2.0], [2.0, 5.0]]);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct JointPredictive<F> {
    mean: Array1<f64>,
    whitened: Array2<f64>,
    solution: Solved,
    float: PhantomData<F>,
}

impl<F: Real> Posterior<F> {
    /// The joint predictive distribution of the rows of `x` (m × p).
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_joint(&self, x: &ArrayRef2<F>) -> Result<JointPredictive<F>> {
        let mean = self.project(x)?.fitted.into();
        let solution = self.solution()?.clone();
        let whitened = linalg::whiten(&solution.stacked.factor, x.view());
        Ok(JointPredictive { mean, whitened, solution, float: PhantomData })
    }
}

impl<F: Real> JointPredictive<F> {
    /// X·E(β)
    pub fn mean(&self) -> Array1<F> {
        narrow_array(&self.mean)
    }

    /// X·Cov(β)·Xᵀ, m × m.
    ///
    /// # Errors
    /// If the result would hold more than 2²⁸ numbers, here and in the other methods.
    pub fn latent_covariance(&self) -> Result<Array2<F>> {
        self.covariance(0.0)
    }

    /// The latent covariance plus E(σ²)·I.
    ///
    /// # Errors
    /// If the result is too large.
    pub fn observation_covariance(&self) -> Result<Array2<F>> {
        self.covariance(self.solution.noise_sd().powi(2))
    }

    /// Draws of the mean responses, one draw a row: `draws` × m.
    ///
    /// # Errors
    /// If the result is too large.
    pub fn sample_latent<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        draws: usize,
    ) -> Result<Array2<F>> {
        self.sample(&mut rng, draws, false)
    }

    /// Draws of new observations, one draw a row: `draws` × m.
    ///
    /// # Errors
    /// If the result is too large.
    pub fn sample_observation<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        draws: usize,
    ) -> Result<Array2<F>> {
        self.sample(&mut rng, draws, true)
    }

    fn covariance(&self, noise_variance: f64) -> Result<Array2<F>> {
        check::allocation(self.mean.len(), self.mean.len())?;
        let mut covariance = self.solution.covariance(&self.whitened);
        covariance.diag_mut().mapv_inplace(|variance| variance + noise_variance);
        check::not_nan("the covariance", &covariance)?;
        Ok(narrow_array(&covariance))
    }

    fn sample(&self, rng: &mut dyn Rng, draws: usize, with_noise: bool) -> Result<Array2<F>> {
        check::allocation(draws, self.mean.len())?;
        let mut result = Array2::zeros((draws, self.mean.len()));
        let mut error = vec![0.0; self.whitened.ncols()];
        for mut row in result.rows_mut() {
            let sd = self.solution.draw_error(rng, &mut error);
            let mut values = self.whitened.dot(&aview1(&error)) + &self.mean;
            if with_noise {
                values.mapv_inplace(|value| value + sd * rng.sample::<f64, _>(StandardNormal));
            }
            check::representable("a draw", &values)?;
            row.assign(&narrow_array(&values));
        }
        Ok(result)
    }
}
