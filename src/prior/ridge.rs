//! Priors as ridge penalties, and back.

use ndarray::Array1;

use super::{PrecisionRoot, Prior};
use crate::error::{Error, Result, check};
use crate::likelihood::Likelihood;
use crate::real::{Real, narrow_array};

impl<F: Real> Prior<F> {
    /// The prior whose posterior mean minimises RSS + penalty·‖β‖², under any likelihood.
    ///
    /// It is N(0, σ²/penalty) on every coefficient, an intercept included.
    ///
    /// ```
    /// use bayeslm::{Likelihood, Prior};
    ///
    /// let noise = Likelihood::known_sd(3.0)?;
    /// assert_eq!(Prior::from_ridge_penalty(2, 4.0)?.ridge_penalties(&noise)?[0], 4.0);
    /// assert_eq!(Prior::isotropic_sd(2, 0.5)?.ridge_penalties(&noise)?[0], 36.0);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the penalty is negative or not finite.
    pub fn from_ridge_penalty(coefficients: usize, penalty: F) -> Result<Self> {
        check::coefficient_count(coefficients)?;
        let sd = check::NON_NEGATIVE.scalar("penalty", penalty)?.abs().sqrt().recip();
        let root = PrecisionRoot::Diagonal { sd: vec![sd; coefficients] };
        Ok(Self::new(vec![0.0; coefficients], root).relative_to_noise())
    }

    /// The penalties σ²/sdⱼ² for which the posterior mean minimises RSS + Σ penaltyⱼ·(βⱼ − m₀ⱼ)².
    ///
    /// # Errors
    /// If the prior is given by a matrix, or is in its own units while σ is unknown.
    pub fn ridge_penalties(&self, likelihood: &Likelihood<F>) -> Result<Array1<F>> {
        let multiple = self.belief.multiple(likelihood.noise).ok_or(Error::Unsupported {
            reason: "with unknown noise, only a prior relative to the noise is a ridge penalty",
        })?;
        let penalties = self.belief.diagonal_precision(multiple).ok_or(Error::Unsupported {
            reason: "a prior given by a matrix has no penalty for each coefficient",
        })?;
        Ok(narrow_array(&penalties))
    }
}
