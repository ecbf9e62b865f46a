//! Exponential forgetting.

use ndarray::{ArrayRef1, ArrayRef2};

use crate::error::{Result, check};
use crate::likelihood::Likelihood;
use crate::posterior::{Posterior, half_life_factor};
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;

/// A posterior that [forgets](Posterior::forget) by the same factor before each row.
///
/// The row k steps back has weight factorᵏ, and the prior stays whole. The row count tends to
/// 1/(1 − factor); to learn the noise, that must be more than the number of flat coefficients.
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

    /// Forgets, then adds the row.
    ///
    /// # Errors
    /// As [`Posterior::observe`].
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.posterior.statistics().check_row(row, y)?;
        self.posterior.change(|statistics| statistics.forget(self.factor))?;
        self.posterior.observe(row, y)
    }

    /// Observes the rows in order.
    ///
    /// # Errors
    /// As [`Posterior::absorb`].
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.posterior.statistics().check_rows(x, y)?;
        x.rows().into_iter().zip(y).try_for_each(|(row, &y)| self.observe(&row, y))
    }

    /// The posterior now.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does. An improper posterior says so when it
    /// is asked a question.
    pub fn posterior(&self) -> Result<Posterior<F>> {
        Ok(self.posterior.clone())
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
