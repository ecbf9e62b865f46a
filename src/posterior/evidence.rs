//! The marginal likelihood. In the terms of the [stack](super::stacked), with f flat directions,
//!
//! ```text
//! p(y | σ) = (2πσ²)^(−(n − f)/2) · √(Π wᵢ) · det σA / det J · exp(−ρ²/2σ²)
//! ```
//!
//! where the w are any precision weights. An unknown σ is then integrated out under its prior.

use super::{Posterior, Uncertainty};
use crate::error::{Error, Result};
use crate::likelihood::Noise;
use crate::numerics::marginal::LN_SQRT_2PI;
use crate::real::Real;

impl<F: Real> Posterior<F> {
    /// ln p(y | X), with every constant. It is the sum of the log predictive densities that the
    /// rows would have had, taken one at a time in any order.
    ///
    /// # Errors
    /// [`Error::NoEvidence`] if the prior of β or of σ² is improper, or after
    /// [`forget`](Self::forget). [`log_bayes_factor`](crate::evaluate::log_bayes_factor) can still
    /// compare models that share their improper parts.
    pub fn log_evidence(&self) -> Result<F> {
        self.check_proper_prior()?;
        self.unnormalized_log_evidence().map(F::narrow)
    }

    pub(crate) fn check_proper_prior(&self) -> Result<()> {
        let reason = match self.likelihood.noise {
            _ if self.prior.flat_directions() > 0 => {
                "a flat prior is improper; give every coefficient a proper prior"
            }
            Noise::Unknown(prior) if !prior.is_proper() => {
                "the prior of the noise is improper; use Likelihood::inverse_gamma with \
                 a positive shape and scale"
            }
            _ => return Ok(()),
        };
        Err(Error::NoEvidence { reason })
    }

    /// The log evidence, with density 1 along flat directions and an improper noise prior's kernel
    /// taken as it stands.
    pub(crate) fn unnormalized_log_evidence(&self) -> Result<f64> {
        if self.statistics.tally().discounted {
            return Err(Error::NoEvidence { reason: "rows have been partly forgotten" });
        }
        self.evidence_kernel()
    }

    /// The same formula, which after forgetting can still rank priors.
    pub(crate) fn evidence_kernel(&self) -> Result<f64> {
        let prior = &self.prior.belief;
        let statistics = &self.statistics;
        let solution = self.solution()?;
        let flat = prior.flat_count() as f64;
        let residual_rows = statistics.rows() - flat;
        let proper = statistics.columns() as f64 - flat;
        let determinants = prior.ln_determinant() + proper * solution.stacked.multiple.ln()
            - solution.stacked.factor.ln_determinant();

        // ln E[σ^(−residual_rows)·exp(−ρ²/2σ²)] under the prior of σ.
        let of_noise = match (self.likelihood.noise, &solution.uncertainty) {
            (Noise::Known { sd }, _) => {
                -residual_rows * sd.ln()
                    - 0.5 * (solution.stacked.factor.residual_norm() / sd).powi(2)
            }
            (Noise::Unknown(prior), Uncertainty::Spherical(scale)) => {
                let shape = scale.degrees_of_freedom / 2.0;
                prior.ln_constant() + libm::lgamma(shape)
                    - shape * (shape.ln() + 2.0 * scale.value.ln())
            }
            (Noise::Unknown(prior), Uncertainty::Mixture(mixture)) => {
                prior.ln_constant() + mixture.ln_integral()
            }
        };
        Ok(0.5 * statistics.tally().ln_weights - residual_rows * LN_SQRT_2PI
            + determinants
            + of_noise)
    }
}
