//! Questions about the coefficients and the noise.

use ndarray::{Array1, Array2, ArrayRef1, s};

use super::{Posterior, Uncertainty};
use crate::error::{Result, check};
use crate::numerics::linalg::{entries, gram_times};
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_array, narrow_vector, widen_vector};

impl<F: Real> Posterior<F> {
    /// E(β | y). With known noise it is mₙ = Vₙ(V₀⁻¹m₀ + Xᵀy/σ²).
    ///
    /// # Errors
    /// If the posterior is [improper](Self#when-there-is-no-answer-yet), as do all questions to it.
    pub fn mean(&self) -> Result<Array1<F>> {
        let mean = self.solution()?.stacked.mean();
        check::representable_as::<F>("the posterior mean", &mean)?;
        Ok(narrow_vector(mean))
    }

    /// Cov(β | y), p × p. Entries are infinite where the tails are too heavy for one.
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn covariance(&self) -> Result<Array2<F>> {
        let solution = self.solution()?;
        let covariance = solution.covariance(&solution.stacked.factor.inverse_root());
        check::not_nan("the covariance", &covariance)?;
        Ok(narrow_array(&covariance))
    }

    /// The inverse of the [covariance](Self::covariance). With known noise it is
    /// Λₙ = V₀⁻¹ + XᵀX/σ².
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn precision(&self) -> Result<Array2<F>> {
        let solution = self.solution()?;
        let columns =
            solution.stacked.factor.unshifted().slice_move(s![..-1, ..-1]).reversed_axes();
        let precision = match &solution.uncertainty {
            Uncertainty::Spherical(scale) => gram_times(&columns, scale.noise_sd().recip()),
            Uncertainty::Mixture(mixture) => mixture.precision(&columns),
        };
        check::not_nan("the precision", &precision)?;
        Ok(narrow_array(&precision))
    }

    /// The distribution of one coefficient.
    ///
    /// # Errors
    /// If there is no such coefficient, or the posterior is improper.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<F>> {
        let mut unit = vec![0.0; self.statistics.columns()];
        check::index("coefficient", index, unit.len())?;
        unit[index] = 1.0;
        self.solution()?.contrast(&mut unit)?.narrow()
    }

    /// The distribution of the coefficient with this name.
    ///
    /// # Errors
    /// If there is no such name, or the posterior is improper.
    pub fn coefficient_named(&self, name: &str) -> Result<Marginal<F>> {
        self.coefficient(self.statistics.position(name)?)
    }

    /// The distribution of cᵀβ, such as a difference of two coefficients.
    ///
    /// # Errors
    /// Unless `weights` has p finite entries, or if the posterior is improper.
    pub fn contrast(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        check::row("weights", self.statistics.columns(), weights)?;
        self.solution()?.contrast(&mut widen_vector(weights))?.narrow()
    }

    /// The equal-tailed interval `(low, high)` of each coefficient.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1, or if the posterior is improper.
    pub fn credible_intervals(&self, mass: F) -> Result<Vec<(F, F)>> {
        self.all_coefficients()?.into_iter().map(|each| each.narrow()?.interval(mass)).collect()
    }

    /// Every coefficient's distribution, from one inversion.
    pub(crate) fn all_coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        let solution = self.solution()?;
        // Under a flat prior, the check of the rank has already inverted the factor.
        if let Uncertainty::Spherical(scale) = &solution.uncertainty
            && self.prior.belief.is_wholly_flat()
            && let Ok(errors) = self.statistics.unit_errors()
        {
            let each = solution.stacked.mean().into_iter().zip(errors);
            return Ok(each.map(|(mean, &error)| scale.marginal(mean, error, 0.0)).collect());
        }
        let means = solution.stacked.mean();
        let whitened = solution.stacked.factor.inverse_root();
        check::representable("the covariance", &whitened)?;
        let rows = entries(&whitened).chunks_exact(means.len());
        Ok(means.iter().zip(rows).map(|(&mean, row)| solution.marginal(mean, row, 0.0)).collect())
    }

    /// The distribution of σ², which is a point if the noise is known.
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn noise_variance(&self) -> Result<Marginal<F>> {
        self.noise_to_power(1.0)
    }

    /// The distribution of σ, which is a point if the noise is known.
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn noise_sd(&self) -> Result<Marginal<F>> {
        self.noise_to_power(0.5)
    }

    /// 2·shape + n − (flat directions), or infinity if the noise is known. After forgetting, a flat
    /// direction counts for Σw²/Σw rows.
    ///
    /// These are the degrees of freedom of a Student-t posterior. For a mixture they give the
    /// weight of the upper tail of σ².
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn degrees_of_freedom(&self) -> Result<F> {
        Ok(F::narrow(match &self.solution()?.uncertainty {
            Uncertainty::Spherical(scale) => scale.degrees_of_freedom,
            Uncertainty::Mixture(mixture) => mixture.degrees_of_freedom(),
        }))
    }

    fn noise_to_power(&self, power: f64) -> Result<Marginal<F>> {
        let marginal = match &self.solution()?.uncertainty {
            Uncertainty::Spherical(scale) => scale.noise(power),
            Uncertainty::Mixture(mixture) => mixture.noise(power),
        };
        Ok(marginal.cast())
    }
}
