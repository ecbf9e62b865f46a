//! The marginal likelihood.

use super::{Posterior, Uncertainty};
use crate::error::{Error, Result};
use crate::likelihood::Noise;
use crate::marginal::LN_SQRT_2PI;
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
        let (prior, statistics) = (&self.prior.belief, &self.statistics);
        if statistics.discounted {
            return Err(Error::NoEvidence { reason: "rows have been partly forgotten" });
        }
        let solution = self.solution()?;
        let flat = prior.flat_count() as f64;
        let (spare_rows, proper) = (statistics.rows - flat, statistics.columns() as f64 - flat);
        let determinants = prior.ln_determinant() + proper * solution.multiple.ln()
            - solution.factor.ln_determinant();

        // ln E[σ^(−spare_rows)·exp(−ρ²/2σ²)] under the prior of σ.
        let of_noise = match (self.likelihood.noise, &solution.uncertainty) {
            (Noise::Known { sd }, _) => {
                -spare_rows * sd.ln() - 0.5 * (solution.factor.residual_norm() / sd).powi(2)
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
        Ok(0.5 * statistics.ln_weights - spare_rows * LN_SQRT_2PI + determinants + of_noise)
    }
}
