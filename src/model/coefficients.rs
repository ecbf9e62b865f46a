//! The prior of the coefficients that all rows share.

use super::ModelSpace;
use crate::error::{Result, check};
use crate::formula::Baseline;
use crate::prior::Prior;
use crate::statistics::{Scaling, Statistics};

#[derive(Clone, Debug)]
pub(crate) enum CoefficientPrior {
    Normal(NormalPrior),
    Shrinkage(Shrinkage),
    /// Some coefficients share a mean and an sd, and the rest are flat.
    Pooled(Vec<Group>),
    Subsets(ModelSpace),
}

/// A normal prior, which may take its scale from the rows.
#[derive(Clone, Debug)]
pub(crate) enum NormalPrior {
    Given(Prior<f64>),
    /// Flat or weakly informative, but for each coefficient that is given a mean and an sd by name.
    Named {
        is_weakly_informative: bool,
        stated: Vec<StatedPrior>,
    },
    /// At this g, or else at the number of rows.
    ZellnerG(Option<f64>),
}

/// One coefficient's prior, N(mean, sd²).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StatedPrior {
    pub name: String,
    pub mean: f64,
    pub sd: f64,
}

impl NormalPrior {
    /// The prior for these rows, with its sds times `width`.
    pub fn for_rows(&self, statistics: &Statistics, width: f64) -> Result<Prior<f64>> {
        let prior = match self {
            Self::Given(prior) => prior.clone(),
            Self::ZellnerG(g) => Prior::zellner_g(statistics, g.unwrap_or(statistics.rows()))?,
            Self::Named { is_weakly_informative, stated } => {
                let mut prior = if *is_weakly_informative {
                    Prior::weakly_informative(statistics)?
                } else {
                    Prior::named(statistics.headings())?
                };
                for StatedPrior { name, mean, sd } in stated {
                    prior = prior.with_mean_sd(name, *mean, *sd)?;
                }
                prior
            }
        };
        if width == 1.0 { Ok(prior) } else { prior.scaled(width) }
    }
}

/// Slopes that are normal about 0 given scales that are learned. An intercept is flat.
#[derive(Clone, Debug)]
pub(crate) struct Shrinkage {
    pub prior: ShrinkagePrior,
    pub scaling: Scaling,
    /// The factors' baselines get a slope too, so that no level is shrunk less than the others.
    pub baselines: Vec<Baseline>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ShrinkagePrior {
    Ridge,
    /// Unless a prior is given, λ is half-normal with scale √n.
    Lasso(Option<LaplacePrior>),
    Horseshoe(GlobalScale),
}

impl ShrinkagePrior {
    /// Whether the slopes' scales are multiples of σ.
    pub fn is_relative_to_noise(self) -> bool {
        !matches!(self, Self::Lasso(Some(LaplacePrior::Scale(_))))
    }

    /// Whether each slope has a scale of its own.
    pub fn is_local(self) -> bool {
        self != Self::Ridge
    }
}

/// The scale b of the slopes' prior, whose density is exp(−|β|/b)/2b.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LaplacePrior {
    /// b itself. With known noise, the mode is
    /// [`lasso_map_from_scale`](crate::shrinkage::lasso_map_from_scale).
    Scale(f64),
    /// b = σ/λ, as in Park and Casella (2008).
    Lambda(f64),
    /// b = σ/λ, with λ² ~ Gamma(shape, rate). λ is sampled as the hyperparameter `"lambda"`.
    GammaOnLambdaSquared {
        /// The gamma's shape.
        shape: f64,
        /// The gamma's rate, so that λ² has mean shape/rate.
        rate: f64,
    },
}

/// The scale τ₀ of the horseshoe's global half-Cauchy. A plain number converts to `Fixed`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum GlobalScale {
    /// As `ExpectedEffects`, with one effect for every ten rows, and at most half the slopes.
    #[default]
    Automatic,
    /// About k of the p slopes are far from 0: τ₀ = k/((p − k)·√n) for standardised columns, after
    /// Piironen and Vehtari (2017).
    ExpectedEffects(f64),
    /// τ₀ itself.
    Fixed(f64),
}

impl From<f64> for GlobalScale {
    fn from(scale: f64) -> Self {
        Self::Fixed(scale)
    }
}

/// A named set of coefficients that are N(μ, τ²), with μ and τ unknown.
///
/// By default μ is flat, and τ is half-Cauchy with the scale at which the group's columns would
/// move y by its own standard deviation. Without an intercept, that is taken about the fit of the
/// flat coefficients and means, which stand in for one. Columns are not standardised: a group
/// shares its units.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub(crate) name: String,
    pub(crate) columns: Vec<usize>,
    pub(crate) mean_prior: Option<(f64, f64)>,
    pub(crate) sd_scale: Option<f64>,
}

impl Group {
    /// The group of these columns, such as the indicators of a set of firms.
    pub fn new(name: impl Into<String>, columns: impl IntoIterator<Item = usize>) -> Self {
        let columns = columns.into_iter().take(check::MAX_COEFFICIENTS + 1).collect();
        Self { name: name.into(), columns, mean_prior: None, sd_scale: None }
    }

    /// μ ~ N(mean, sd²).
    ///
    /// # Errors
    /// Unless the mean is finite, and the sd positive and finite.
    pub fn with_mean_prior(self, mean: f64, sd: f64) -> Result<Self> {
        let prior = (check::FINITE.scalar("mean", mean)?, check::POSITIVE.scalar("sd", sd)?);
        Ok(Self { mean_prior: Some(prior), ..self })
    }

    /// τ is half-Cauchy with this scale, which is its prior median.
    ///
    /// # Errors
    /// Unless the scale is positive and finite.
    pub fn with_sd_scale(self, scale: f64) -> Result<Self> {
        Ok(Self { sd_scale: Some(check::POSITIVE.scalar("scale", scale)?), ..self })
    }
}
