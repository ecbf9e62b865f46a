//! What is assumed about the noise.

use std::marker::PhantomData;

use crate::error::{Result, check};
use crate::real::Real;

/// What there are too few rows for, when none is left over for σ.
pub(crate) const IMPROPER_NOISE: &str = "the noise variance, whose posterior is improper";

/// The noise ε ~ N(0, σ²): a known σ, or a prior for an unknown one.
///
/// ```
/// use bayeslm::Likelihood;
///
/// assert_eq!(Likelihood::known_sd(0.5)?, Likelihood::known_variance(0.25)?);
/// assert_eq!(Likelihood::inverse_gamma(0.0, 0.0)?, Likelihood::unknown_variance());
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood<F> {
    pub(crate) noise: Noise,
    float: PhantomData<F>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Noise {
    Known { sd: f64 },
    Unknown(NoisePrior),
}

/// p(σ²) ∝ σ²^(−shape−1)·exp(−scale/σ²)
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NoisePrior {
    pub shape: f64,
    pub scale: f64,
}

impl NoisePrior {
    pub fn is_proper(self) -> bool {
        self.shape > 0.0 && self.scale > 0.0
    }

    /// The logarithm of the normalising constant, or 0 if there is none.
    pub fn ln_constant(self) -> f64 {
        if self.is_proper() { self.shape * self.scale.ln() - libm::lgamma(self.shape) } else { 0.0 }
    }

    /// √(2·scale + residual²): the residual norm with the prior's share added.
    pub fn add_residual(self, residual: f64) -> f64 {
        (std::f64::consts::SQRT_2 * self.scale.sqrt()).hypot(residual)
    }
}

impl<F: Real> Likelihood<F> {
    pub(crate) fn new(noise: Noise) -> Self {
        Self { noise, float: PhantomData }
    }

    /// σ² is known.
    ///
    /// # Errors
    /// Unless the variance is positive and finite.
    pub fn known_variance(variance: F) -> Result<Self> {
        Ok(Self::new(Noise::Known { sd: check::POSITIVE.scalar("variance", variance)?.sqrt() }))
    }

    /// σ is known.
    ///
    /// # Errors
    /// Unless the standard deviation is positive and finite.
    pub fn known_sd(sd: F) -> Result<Self> {
        Ok(Self::new(Noise::Known { sd: check::POSITIVE.scalar("sd", sd)? }))
    }

    /// σ² is unknown, with p(σ²) ∝ 1/σ². With a flat prior this gives least squares' intervals.
    pub fn unknown_variance() -> Self {
        Self::new(Noise::Unknown(NoisePrior { shape: 0.0, scale: 0.0 }))
    }

    /// σ² is unknown, with p(σ²) ∝ σ²^(−shape−1)·exp(−scale/σ²).
    ///
    /// The prior is proper when both are positive. Improper ones are allowed: shape −½ and scale 0
    /// is flat on σ, and shape −1 and scale 0 is flat on σ².
    ///
    /// # Errors
    /// If either is not finite, or the scale is negative.
    pub fn inverse_gamma(shape: F, scale: F) -> Result<Self> {
        let shape = check::FINITE.scalar("shape", shape)?;
        let scale = check::NON_NEGATIVE.scalar("scale", scale)?;
        Ok(Self::new(Noise::Unknown(NoisePrior { shape, scale })))
    }
}
