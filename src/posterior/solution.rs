//! The posterior of β and σ together.
//!
//! Under a prior that is flat or relative to the noise, σ² | y is inverse-gamma with shape
//! a + (n − f)/2 and scale b + ρ²/2, where f directions are flat. Other priors need a [`NoiseMixture`].

use std::sync::Arc;

use ndarray::Array2;

use super::mixture::NoiseMixture;
use super::scale::Scale;
use super::stacked::Stacked;
use crate::error::{Error, Result, check};
use crate::likelihood::{Noise, NoisePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::gram_times;
use crate::numerics::marginal::Marginal;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// A proper posterior.
#[derive(Clone, Debug)]
pub(crate) struct Solved {
    pub stacked: Stacked,
    pub uncertainty: Uncertainty,
}

/// The distribution of σ and η.
#[derive(Clone, Debug)]
pub(crate) enum Uncertainty {
    /// η | σ ~ N(0, σ²I).
    Spherical(Scale),
    Mixture(Arc<NoiseMixture>),
}

impl Solved {
    pub fn new(prior: &Belief, noise: Noise, statistics: &Statistics) -> Result<Self> {
        let flat = prior.flat();
        statistics.check_identified(&flat)?;
        let residual_rows = statistics.residual_rows(flat.count());
        let multiple = prior.multiple(noise);
        if let Noise::Unknown(noise) = noise {
            check_residual_rows(noise, statistics, residual_rows)?;
            if multiple.is_none() || noise.half.is_some() {
                let (stacked, mixture) =
                    NoiseMixture::solve(prior, noise, statistics, residual_rows)?;
                return Ok(Self { stacked, uncertainty: Uncertainty::Mixture(Arc::new(mixture)) });
            }
        }
        let stacked = Stacked::new(prior, multiple.unwrap_or(1.0), statistics)?;
        Self::conjugate(stacked, noise, statistics, residual_rows)
    }

    /// For noise that is known or has an inverse-gamma prior, and a stack that is free of σ.
    pub fn conjugate(
        stacked: Stacked,
        noise: Noise,
        statistics: &Statistics,
        residual_rows: f64,
    ) -> Result<Self> {
        if let Noise::Unknown(noise) = noise {
            stacked.check_residual(noise, statistics)?;
        }
        let scale = Scale::after(noise, stacked.factor.residual_norm(), residual_rows);
        Ok(Self { stacked, uncertainty: Uncertainty::Spherical(scale) })
    }

    /// Brings σ up to date after a change to the stack. Returns false if that cannot be done.
    #[inline]
    pub fn relearn_noise(&mut self, prior: &Belief, noise: Noise, statistics: &Statistics) -> bool {
        let Uncertainty::Spherical(scale) = &mut self.uncertainty else { return false };
        if !scale.is_known() {
            let rows = statistics.residual_rows(prior.flat_count());
            *scale = Scale::after(noise, self.stacked.factor.residual_norm(), rows);
        }
        scale.degrees_of_freedom > 0.0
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
        Ok(self.marginal(self.stacked.fit_and_whiten(x)?, x, 0.0))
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
pub(crate) fn check_residual_rows(
    prior: NoisePrior,
    statistics: &Statistics,
    residual_rows: f64,
) -> Result<()> {
    check::representable("the degrees of freedom", [&(2.0 * prior.shape + residual_rows)])?;
    let informed = prior.is_proper() || prior.scale > 0.0 || statistics.rows() > 0.0;
    if prior.tail_index(residual_rows) > 0.0 && informed {
        return Ok(());
    }
    if !statistics.tally().discounted {
        return Err(Error::too_few_rows_for_noise(statistics.rows()));
    }
    Err(Error::TooFewRows {
        rows: statistics.rows(),
        purpose: "the noise variance, since earlier ones are forgotten",
        cure: "use a longer half-life or warm-up, or give the noise a proper prior, such as \
               Likelihood::inverse_gamma with a positive shape and scale",
    })
}
