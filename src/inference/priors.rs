//! The prior that one quantity was given, as a table states it and a figure draws it.

use crate::likelihood::{HalfStudent, Noise, NoisePrior};
use crate::model::{GPrior, ModelPrior, StatedPrior};
use crate::prior::{Belief, PrecisionRoot};

/// Each coefficient's sd under a prior that is a matrix takes p³ operations, so they are found only up to
/// so many.
const MOST_CORRELATED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PriorLaw {
    Flat,
    Normal {
        mean: f64,
        sd: f64,
        unit: Unit,
    },
    /// Of σ.
    Noise(NoisePrior),
    /// It may be cut off at a ceiling.
    HalfCauchy {
        scale: f64,
        unit: Unit,
        ceiling: f64,
    },
    /// Of the sd of an intercept at the means of the columns that vary with it.
    CenteredHalfCauchy {
        scale: f64,
    },
    /// Of the correlations.
    Lkj {
        concentration: f64,
    },
    /// From −1 to 1.
    UniformCorrelation,
    /// Of the square.
    GammaOnSquare {
        shape: f64,
        rate: f64,
    },
    /// Of a Student-t's degrees of freedom.
    GammaAboveOne {
        shape: f64,
        rate: f64,
    },
}

/// What a prior's scale is a multiple of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    One,
    Noise,
}

/// The prior of all the coefficients.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PriorFamily {
    Flat,
    /// Each coefficient's own is beside it, unless they are many and correlated.
    Normal,
    /// A slope's sd is this multiple of sd(y)/sd(x), unless its prior is stated.
    WeaklyInformative {
        multiple: f64,
        stated: Vec<StatedPrior>,
    },
    ZellnerG(f64),
    Ridge,
    /// With λ, unless that is learned. Otherwise the slopes' scale is not a multiple of σ.
    Lasso {
        lambda: Option<f64>,
        unit: Unit,
    },
    Horseshoe,
    Pooled,
    Subsets(GPrior, ModelPrior),
}

impl PriorLaw {
    pub fn half_cauchy(scale: f64, unit: Unit) -> Self {
        Self::HalfCauchy { scale, unit, ceiling: f64::INFINITY }
    }

    /// `None` if σ is known.
    pub fn of_noise(noise: Noise) -> Option<Self> {
        match noise {
            Noise::Known { .. } => None,
            Noise::Unknown(NoisePrior {
                half: Some(HalfStudent { degrees_of_freedom: 1.0, scale }),
                ..
            }) => Some(Self::half_cauchy(scale, Unit::One)),
            Noise::Unknown(prior) => Some(Self::Noise(prior)),
        }
    }

    /// One for each coefficient, or none.
    pub fn of_coefficients(belief: &Belief) -> Vec<Self> {
        let count = belief.mean.len();
        if matches!(belief.root, PrecisionRoot::Dense { .. }) && count > MOST_CORRELATED {
            return Vec::new();
        }
        let unit = if belief.relative { Unit::Noise } else { Unit::One };
        let law = |j: usize| {
            belief.marginal_sd(j).map_or(Self::Flat, |sd| Self::Normal {
                mean: belief.mean[j],
                sd,
                unit,
            })
        };
        (0..count).map(law).collect()
    }

    /// `None` if it is improper, or is not of the quantity as that is reported.
    #[cfg(feature = "plot")]
    pub fn ln_density(self, x: f64, noise_sd: f64) -> Option<f64> {
        use std::f64::consts::{FRAC_PI_2, LN_2};

        use crate::numerics::marginal::{Marginal, chi_squared_above};

        let in_units =
            |scale: f64, unit| if unit == Unit::Noise { scale * noise_sd } else { scale };
        let student =
            |center, scale, degrees| Marginal::<f64>::student(center, scale, degrees).ln_pdf(x);
        let gamma = |x: f64, shape: f64, rate: f64| {
            shape * (rate * x).ln() - x.ln() - rate * x - libm::lgamma(shape)
        };
        Some(match self {
            Self::Normal { mean, sd, unit } => student(mean, in_units(sd, unit), f64::INFINITY),
            Self::HalfCauchy { ceiling, .. } if x > ceiling => f64::NEG_INFINITY,
            Self::HalfCauchy { scale, unit, ceiling } => {
                let mass = (ceiling / scale).atan() / FRAC_PI_2;
                LN_2 + student(0.0, in_units(scale, unit), 1.0) - mass.ln()
            }
            Self::Noise(NoisePrior { half: Some(half), .. }) => {
                LN_2 + student(0.0, half.scale, half.degrees_of_freedom)
            }
            Self::Noise(prior) if prior.is_proper() && x <= 0.0 => f64::NEG_INFINITY,
            Self::Noise(prior) if prior.is_proper() => {
                gamma(x.powi(-2), prior.shape, prior.scale) + LN_2 - 3.0 * x.ln()
            }
            Self::GammaOnSquare { shape, rate } => {
                let x = x.max(f64::EPSILON);
                gamma(x * x, shape, rate) + (2.0 * x).ln()
            }
            Self::UniformCorrelation if x.abs() > 1.0 => f64::NEG_INFINITY,
            Self::UniformCorrelation => -LN_2,
            Self::GammaAboveOne { .. } if x < 1.0 => f64::NEG_INFINITY,
            Self::GammaAboveOne { shape, rate } => {
                gamma(x, shape, rate) - chi_squared_above(rate / shape, 2.0 * shape).ln()
            }
            Self::Flat | Self::Noise(_) | Self::CenteredHalfCauchy { .. } | Self::Lkj { .. } => {
                return None;
            }
        })
    }

    pub fn is_proper(self) -> bool {
        match self {
            Self::Flat => false,
            Self::Noise(prior) => prior.is_proper(),
            _ => true,
        }
    }
}
