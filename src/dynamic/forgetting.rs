//! Exponential forgetting: before each row, the likelihood of the earlier ones is raised to a power
//! λ ≤ 1. The mean is then that of recursive least squares with a forgetting factor.

use ndarray::ArrayRef2;

use super::periods::Dynamic;
use crate::error::{Result, check};
use crate::inference::fitted::Fitted;
use crate::likelihood::Likelihood;
use crate::posterior::{Posterior, half_life_factor};
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Statistics, Tally};

/// A posterior that [forgets](Posterior::forget) by the same factor before each row.
///
/// The row k steps back has weight factorᵏ, and the prior stays whole. To learn the noise, the
/// effective number of rows, which tends to (1 + factor)/(1 − factor), must be more than the number
/// of flat coefficients.
///
/// ```
/// use bayeslm::{Likelihood, Prior, dynamic::Forgetting, ndarray::array};
///
/// let mut model =
///     Forgetting::with_half_life(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?, 1.0)?;
/// model.absorb(&array![[1.0], [2.0]], &array![1.0f64, 2.0])?;
/// assert!((model.posterior()?.mean()?[0] - 9.0 / 11.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Forgetting<F> {
    pub(crate) posterior: Posterior<F>,
    pub(crate) factor: f64,
}

impl<F: Real> Forgetting<F> {
    /// Multiplies the earlier rows' weight by `factor` at each step.
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>, factor: F) -> Result<Self> {
        let factor = check::DISCOUNT.scalar("factor", factor)?;
        Ok(Self { posterior: Posterior::from_prior(prior, likelihood), factor })
    }

    /// Halves a row's weight every `half_life` steps.
    ///
    /// # Errors
    /// Unless the half-life is positive.
    pub fn with_half_life(
        prior: Prior<F>,
        likelihood: Likelihood<F>,
        half_life: F,
    ) -> Result<Self> {
        let factor = half_life_factor(half_life, F::one())?;
        Ok(Self { posterior: Posterior::from_prior(prior, likelihood), factor })
    }

    /// A period passes with no observation, and the earlier rows fade.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does.
    pub fn skip(&mut self) -> Result<()> {
        self.posterior.fade(self.factor);
        Ok(())
    }

    /// The posterior now.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does. An improper posterior says so when it
    /// is asked a question.
    pub fn posterior(&self) -> Result<Posterior<F>> {
        Ok(self.posterior.solved_copy())
    }

    /// Predicts with the coefficients as they are now.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.posterior.predict(x)
    }

    /// What the earlier rows' weight is multiplied by at each step.
    pub fn factor(&self) -> F {
        F::narrow(self.factor)
    }
}

impl<F: Real> Dynamic<F> for Forgetting<F> {
    fn template(&self) -> &Statistics {
        self.posterior.statistics()
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        self.skip()?;
        self.posterior.add_row(row, tally);
        Ok(())
    }

    fn step_without_row(&mut self) -> Result<()> {
        self.skip()
    }

    fn now(&self) -> Result<impl Fitted> {
        Ok(&self.posterior)
    }
}
