//! Bayes' rule for the linear model.
//!
//! The prior is a set of pseudo-rows σA, with AᵀA = V₀⁻¹. Stacking them under the data's and
//! triangularising gives J, q and ρ with
//!
//! ```text
//! JᵀJ = XᵀX + σ²V₀⁻¹ = σ²Λₙ        mₙ = J⁻¹q        Vₙ = σ²(JᵀJ)⁻¹
//! ρ² = ‖y − Xmₙ‖² + σ²(mₙ − m₀)ᵀV₀⁻¹(mₙ − m₀)
//! ```
//!
//! If the prior is relative to the noise, σ cancels from J, and σ² | y is inverse-gamma with shape
//! a + (n − f)/2 and scale b + ρ²/2, where f directions are flat.

use std::sync::Arc;

use ndarray::Array2;

use super::mixture::Mixture;
use super::scale::{Scale, times};
use crate::error::{Error, Result, check};
use crate::likelihood::{IMPROPER_NOISE, Noise, NoisePrior};
use crate::linalg::{self, Factor};
use crate::marginal::Marginal;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// A proper posterior. For any x, xᵀβ is its mean plus (J⁻ᵀx)ᵀη, where η is the "whitened" error.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    /// J, q and ρ.
    pub factor: Factor,
    /// mₙ, about the factor's origin.
    pub shifted: Vec<f64>,
    /// What the prior's rows were multiplied by.
    pub multiple: f64,
    pub uncertainty: Uncertainty,
}

/// The distribution of σ and η.
#[derive(Clone, Debug)]
pub(crate) enum Uncertainty {
    /// η | σ ~ N(0, σ²I).
    Spherical(Scale),
    Mixture(Arc<Mixture>),
}

impl Solution {
    pub fn new(prior: &Belief, noise: Noise, statistics: &Statistics) -> Result<Self> {
        let flat = prior.flat();
        statistics.check_identified(&flat)?;
        let noise_prior = match noise {
            Noise::Known { sd } => {
                let multiple = if prior.relative { 1.0 } else { sd };
                return Self::stacked(prior, multiple, statistics, Scale::known(sd));
            }
            Noise::Unknown(noise_prior) => noise_prior,
        };
        let spare_rows = statistics.rows - flat.count() as f64;
        let degrees_of_freedom = 2.0 * noise_prior.shape + spare_rows;
        check_spare_rows(noise_prior, statistics, degrees_of_freedom)?;
        if prior.multiple(noise).is_none() {
            return Mixture::solve(prior, noise_prior, statistics, degrees_of_freedom);
        }

        let mut solution = Self::stacked(prior, 1.0, statistics, Scale::known(1.0))?;
        solution.check_residual(noise_prior, statistics)?;
        solution.learn_scale(noise, spare_rows);
        Ok(solution)
    }

    pub(super) fn stacked(
        prior: &Belief,
        multiple: f64,
        data: &Statistics,
        scale: Scale,
    ) -> Result<Self> {
        let factor = prior.stacked_on(&data.factor, multiple);
        let shifted = factor.solve();
        let solution =
            Self { factor, shifted, multiple, uncertainty: Uncertainty::Spherical(scale) };
        check::representable("the posterior precision", linalg::entries(&solution.factor.r))?;
        check::representable("the posterior mean", &solution.mean())?;
        Ok(solution)
    }

    /// With no residual and no prior scale, the posterior of σ piles up at 0.
    pub fn check_residual(&self, prior: NoisePrior, statistics: &Statistics) -> Result<()> {
        let perfect =
            || self.factor.residual_norm() <= statistics.rounding_in_residuals(&self.mean());
        if prior.scale == 0.0 && perfect() { Err(Error::PerfectFit) } else { Ok(()) }
    }

    fn learn_scale(&mut self, noise: Noise, spare_rows: f64) {
        let scale = Scale::after(noise, self.factor.residual_norm(), spare_rows);
        self.uncertainty = Uncertainty::Spherical(scale);
    }

    /// Adds a row `[x y]` that `statistics` has just taken, in O(p²). Returns false if the solution
    /// has to be made afresh instead.
    pub fn add_row(
        &mut self,
        row: &mut [f64],
        prior: &Belief,
        noise: Noise,
        statistics: &Statistics,
    ) -> bool {
        if matches!(self.uncertainty, Uncertainty::Mixture(_)) {
            return false;
        }
        if prior.outweighs_intercept(&statistics.factor, self.multiple) {
            self.factor.clear_origin();
        } else {
            self.factor.move_origin(&statistics.factor.origin);
        }
        self.factor.add_row(row);
        self.factor.solve_into(&mut self.shifted);
        self.learn_scale(noise, statistics.rows - prior.flat_count() as f64);
        self.shifted.iter().all(|coefficient| coefficient.is_finite())
    }

    pub fn mean(&self) -> Vec<f64> {
        let mut mean = self.shifted.clone();
        self.factor.unshift_coefficients(&mut mean);
        mean
    }

    /// Returns the mean of xᵀβ, and replaces x by J⁻ᵀx.
    #[inline]
    pub fn fit_and_whiten(&self, x: &mut [f64]) -> Result<f64> {
        let fitted = self.factor.fit_and_whiten(&self.shifted, x);
        check::representable("the prediction", x.iter().chain([&fitted]))?;
        Ok(fitted)
    }

    /// The distribution of mean + whitenedᵀη + noise_multiple·ε.
    #[inline]
    pub fn marginal(&self, mean: f64, whitened: &[f64], noise_multiple: f64) -> Marginal<f64> {
        match &self.uncertainty {
            Uncertainty::Spherical(scale) => {
                scale.marginal(mean, linalg::norm(whitened), noise_multiple)
            }
            Uncertainty::Mixture(mixture) => mixture.marginal(mean, whitened, noise_multiple),
        }
    }

    /// The distribution of xᵀβ, using up the slice.
    pub fn contrast(&self, x: &mut [f64]) -> Result<Marginal<f64>> {
        Ok(self.marginal(self.fit_and_whiten(x)?, x, 0.0))
    }

    /// The covariance of whitened·η. Where it does not exist, entries are infinite.
    pub fn covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        match &self.uncertainty {
            Uncertainty::Spherical(scale) => gram_times(whitened, scale.noise_sd()),
            Uncertainty::Mixture(mixture) => mixture.covariance(whitened),
        }
    }

    /// √E(σ²), which may be infinite.
    pub fn noise_sd(&self) -> f64 {
        match &self.uncertainty {
            Uncertainty::Spherical(scale) => scale.noise_sd(),
            Uncertainty::Mixture(mixture) => mixture.noise_sd(),
        }
    }
}

/// The posterior of an unknown σ needs some degrees of freedom, and a prior scale or a row.
pub(crate) fn check_spare_rows(
    prior: NoisePrior,
    statistics: &Statistics,
    degrees_of_freedom: f64,
) -> Result<()> {
    check::representable("the degrees of freedom", [&degrees_of_freedom])?;
    if degrees_of_freedom > 0.0 && (prior.scale > 0.0 || statistics.rows > 0.0) {
        return Ok(());
    }
    Err(Error::TooFewRows { rows: statistics.rows, purpose: IMPROPER_NOISE })
}

/// multiple²·rows·rowsᵀ. For finite rows, entries overflow only if they must, and never to NaN.
pub(crate) fn gram_times(rows: &Array2<f64>, multiple: f64) -> Array2<f64> {
    let norms: Vec<f64> = rows.rows().into_iter().map(linalg::norm).collect();
    let unit = |(i, j): (usize, usize)| if norms[i] == 0.0 { 0.0 } else { rows[[i, j]] / norms[i] };
    let units = Array2::from_shape_fn(rows.dim(), unit);
    let cosines = units.dot(&units.t());
    Array2::from_shape_fn(cosines.dim(), |(i, j)| {
        let sizes = times(times(multiple, norms[i]), times(multiple, norms[j]));
        times(cosines[[i.min(j), i.max(j)]], sizes)
    })
}
