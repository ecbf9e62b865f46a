//! The same rows under narrower and wider priors.

use crate::error::Result;
use crate::posterior::Posterior;
use crate::real::Real;

/// The posterior under one rescaled prior.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sensitivity<F> {
    /// What the prior's standard deviations were multiplied by.
    pub multiple: F,
    /// The posterior under that prior.
    pub posterior: Posterior<F>,
    /// The log Bayes factor of that prior against the original, unless rows have been forgotten.
    pub log_bayes_factor: Option<F>,
}

impl<F: Real> Posterior<F> {
    /// The posterior with the prior's standard deviations times each multiple. It needs no rows.
    /// For any other change of prior there is [`with_prior`](Self::with_prior).
    ///
    /// ```
    /// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
    ///
    /// let posterior =
    ///     Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?)
    ///         .update(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
    /// let cases = posterior.prior_sensitivity(&[0.5f64, 2.0])?;
    /// assert!((cases[0].posterior.mean()?[0] - 5.0 / 9.0).abs() < 1e-14);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless each multiple is positive and finite, or if the posterior is improper.
    pub fn prior_sensitivity(&self, multiples: &[F]) -> Result<Vec<Sensitivity<F>>> {
        self.solution()?;
        let original = self.unnormalized_log_evidence().ok();
        let case = |&multiple: &F| {
            let posterior = self.with_prior(self.prior().scaled(multiple)?)?;
            posterior.solution()?;
            let evidence = posterior.unnormalized_log_evidence().ok();
            let log_bayes_factor = evidence.zip(original).map(|(new, old)| F::narrow(new - old));
            Ok(Sensitivity { multiple, posterior, log_bayes_factor })
        };
        multiples.iter().map(case).collect()
    }
}
