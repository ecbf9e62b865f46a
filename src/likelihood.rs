//! What is assumed about the noise.

use std::marker::PhantomData;

use crate::error::{Result, check};
use crate::numerics::marginal::{Law, Normal, StudentT};
use crate::real::Real;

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

/// p(σ²) ∝ σ²^(−shape−1)·exp(−scale/σ²), times the kernel of `half` if there is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NoisePrior {
    pub shape: f64,
    pub scale: f64,
    /// With this, the rest is flat on σ, and no posterior has a closed form.
    pub half: Option<HalfStudent>,
}

/// The positive half of a Student-t. With infinite degrees of freedom it is a half-normal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HalfStudent {
    pub degrees_of_freedom: f64,
    pub scale: f64,
}

/// A log density at some point, and its derivative there.
#[derive(Clone, Copy, Default)]
pub(crate) struct LnAndSlope {
    pub ln: f64,
    pub slope: f64,
}

impl HalfStudent {
    /// The log density at σ² = scale²·eᵛ less that at 0, and its derivative in v.
    pub fn ln_kernel_and_slope(self, v: f64) -> LnAndSlope {
        let nu = self.degrees_of_freedom;
        if nu.is_infinite() {
            let ln = -0.5 * v.exp();
            return LnAndSlope { ln, slope: ln };
        }
        let w = v - nu.ln();
        // ln(1 + eʷ), without overflow.
        let ln_sum = w.max(0.0) + (-w.abs()).exp().ln_1p();
        LnAndSlope { ln: -self.tail_rate() * ln_sum, slope: -self.tail_rate() / (1.0 + (-w).exp()) }
    }

    /// For large σ the kernel falls as σ² to minus this power.
    pub fn tail_rate(self) -> f64 {
        0.5 * (self.degrees_of_freedom + 1.0)
    }
}

impl Noise {
    /// The prior, if σ is unknown and has one that is not conjugate.
    pub fn half(self) -> Option<HalfStudent> {
        match self {
            Self::Known { .. } => None,
            Self::Unknown(prior) => prior.half,
        }
    }
}

impl NoisePrior {
    /// The log density of ln σ, up to a constant, given residuals of this norm from so many rows.
    pub fn ln_density_of_ln_sd(self, ln_sd: f64, residual: f64, rows: f64) -> f64 {
        let of_half = match self.half {
            Some(half) => half.ln_kernel_and_slope(2.0 * (ln_sd - half.scale.ln())).ln,
            None => 0.0,
        };
        let squares = (self.add_residual(residual) / ln_sd.exp()).powi(2);
        of_half - (2.0 * self.shape + rows) * ln_sd - 0.5 * squares
    }

    pub fn is_proper(self) -> bool {
        self.half.is_some() || self.shape > 0.0 && self.scale > 0.0
    }

    /// The logarithm of the normalising constant, or 0 if there is none.
    pub fn ln_constant(self) -> f64 {
        match self.half {
            Some(HalfStudent { degrees_of_freedom: f64::INFINITY, scale }) => {
                Normal.ln_pdf(0.0) - scale.ln()
            }
            Some(HalfStudent { degrees_of_freedom, scale }) => {
                StudentT { degrees_of_freedom }.ln_pdf(0.0) - scale.ln()
            }
            None if self.is_proper() => self.shape * self.scale.ln() - libm::lgamma(self.shape),
            None => 0.0,
        }
    }

    /// The posterior of σ has the moments below this order, given this many residual rows.
    pub fn tail_index(self, residual_rows: f64) -> f64 {
        2.0 * (self.shape + self.half.map_or(0.0, HalfStudent::tail_rate)) + residual_rows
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
        Self::new(Noise::Unknown(NoisePrior { shape: 0.0, scale: 0.0, half: None }))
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
        Ok(Self::new(Noise::Unknown(NoisePrior { shape, scale, half: None })))
    }

    /// σ is half-Cauchy with this scale, which is its prior median.
    ///
    /// # Errors
    /// Unless the scale is positive and finite.
    pub fn half_cauchy(scale: F) -> Result<Self> {
        Self::half_student_t(F::one(), scale)
    }

    /// σ is the size of a N(0, scale²) variable.
    ///
    /// # Errors
    /// Unless the scale is positive and finite.
    pub fn half_normal(scale: F) -> Result<Self> {
        Self::half_student_t(F::infinity(), scale)
    }

    /// σ is the size of a Student-t variable with these degrees of freedom and this scale.
    ///
    /// # Errors
    /// Unless both are positive, and the scale is finite.
    pub fn half_student_t(degrees_of_freedom: F, scale: F) -> Result<Self> {
        let half = Some(HalfStudent {
            degrees_of_freedom: check::POSITIVE_OR_INFINITE
                .scalar("degrees_of_freedom", degrees_of_freedom)?,
            scale: check::POSITIVE.scalar("scale", scale)?,
        });
        Ok(Self::new(Noise::Unknown(NoisePrior { shape: -0.5, scale: 0.0, half })))
    }
}
