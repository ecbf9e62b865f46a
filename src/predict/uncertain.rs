//! Prediction at an input that is itself uncertain.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::SemidefiniteRoot;
use crate::posterior::{Posterior, Solved};
use crate::real::{Real, widen_vector};

/// The prediction at x ~ N(μ, Σ), independent of β.
///
/// The moments are exact for any x with that mean and covariance. A product of two uncertain
/// numbers is not normal, so take quantiles from draws.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let posterior = Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?)
///     .update(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
/// let at = posterior.predict_uncertain(&array![3.0f64], &array![[1.0]])?;
///
/// assert!((at.latent_variance() - 85.0 / 36.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct UncertainPredictive<F> {
    /// Term 0 is μᵀβ, and term k is lₖᵀβ with Σ = Σ lₖlₖᵀ. These are their means.
    means: Array1<f64>,
    whitened: Array2<f64>,
    solution: Solved,
    float: PhantomData<F>,
}

impl<F: Real> Posterior<F> {
    /// The prediction at an input with this mean (p) and covariance (p × p). Entries that are
    /// known, such as the intercept's, have zero rows and columns in the covariance.
    ///
    /// # Errors
    /// If a shape is wrong, an entry is not finite, the covariance is not symmetric positive
    /// semidefinite, or the posterior is improper.
    pub fn predict_uncertain(
        &self,
        mean: &ArrayRef1<F>,
        covariance: &ArrayRef2<F>,
    ) -> Result<UncertainPredictive<F>> {
        let columns = self.statistics().columns();
        check::row("mean", columns, mean)?;
        let root = SemidefiniteRoot::new("covariance", covariance, columns)?.rows;
        let terms = [&widen_vector(mean), linalg::entries(&root)].concat();
        let mut whitened =
            Array2::from_shape_fn((root.nrows() + 1, columns), |(k, j)| terms[k * columns + j]);
        let solution = self.solution()?.clone();
        let terms = linalg::entries_mut(&mut whitened).chunks_exact_mut(columns);
        let means =
            terms.map(|term| solution.stacked.fit_and_whiten(term)).collect::<Result<_>>()?;
        Ok(UncertainPredictive { means, whitened, solution, float: PhantomData })
    }
}

impl<F: Real> UncertainPredictive<F> {
    /// μᵀm, where m = E(β).
    pub fn mean(&self) -> F {
        F::narrow(self.means[0])
    }

    /// μᵀVμ + mᵀΣm + tr(VΣ), where V = Cov(β).
    pub fn latent_variance(&self) -> F {
        F::narrow(self.wide_latent_variance())
    }

    /// The latent variance plus E(σ²).
    pub fn observation_variance(&self) -> F {
        F::narrow(self.wide_latent_variance() + self.solution.noise_sd().powi(2))
    }

    /// Draws of the mean response.
    ///
    /// # Errors
    /// If there are more than 2²⁸.
    pub fn sample_latent<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        draws: usize,
    ) -> Result<Array1<F>> {
        self.sample(&mut rng, draws, 0.0)
    }

    /// Draws of a new observation.
    ///
    /// # Errors
    /// If there are more than 2²⁸.
    pub fn sample_observation<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        draws: usize,
    ) -> Result<Array1<F>> {
        self.sample(&mut rng, draws, 1.0)
    }

    fn wide_latent_variance(&self) -> f64 {
        let from_input: f64 = self.means.iter().skip(1).map(|mean| mean * mean).sum();
        from_input + self.solution.covariance(&self.whitened).diag().sum()
    }

    fn sample(&self, rng: &mut dyn Rng, draws: usize, noise_multiple: f64) -> Result<Array1<F>> {
        check::allocation(draws, 1)?;
        let mut error = vec![0.0; self.whitened.ncols()];
        let draw = |_| {
            let noise_sd = noise_multiple * self.solution.draw_error(rng, &mut error);
            let terms = self.whitened.dot(&aview1(&error)) + &self.means;
            let sd = linalg::norm(terms.iter().skip(1).chain([&noise_sd]));
            let value = terms[0] + sd * rng.sample::<f64, _>(StandardNormal);
            check::representable("a draw", [&value])?;
            Ok(F::narrow(value))
        };
        (0..draws).map(draw).collect()
    }
}
