//! The settings of a regression, and the model that they choose.

use ndarray::{Array1, Array2, ArrayView2, s};

use crate::data::Source;
use crate::error::{Error, Result};
use crate::formula::{AllRows, Design, Extras};
use crate::inference::averaging::{GPrior, ModelAverage, ModelPrior, ModelSpace};
use crate::inference::fitted::Fitted;
use crate::inference::mcmc::{SampledPosterior, Sampler, Settings};
use crate::inference::multilevel::{Absorbed, Multilevel, ScalePriors};
use crate::inference::noise::{Block, Errors, Family, Rows, Sandwich, StudentT, Varying};
use crate::inference::shrinkage::empirical_bayes::EmpiricalBayes;
use crate::inference::shrinkage::{GlobalScale, LaplacePrior, horseshoe, laplace};
use crate::likelihood::Likelihood;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::{Scaling, Statistics, Weights};

/// The prior of every coefficient but the intercept, which is flat. None depends on the columns'
/// units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Slopes {
    /// Flat, apart from those given to [`with_mean_sd`](super::Regression::with_mean_sd).
    Flat,
    /// [`Prior::weakly_informative`], apart from those.
    WeaklyInformative,
    /// [`Prior::zellner_g`], at this g or else at the number of rows.
    ZellnerG(Option<f64>),
    /// [`EmpiricalBayes`], on standardised columns.
    Ridge,
    /// [`laplace`], on standardised columns. Unless a prior is given, λ is half-normal with scale
    /// √n, where a typical slope is as small as its standard error.
    Lasso(Option<LaplacePrior>),
    /// [`horseshoe`], on standardised columns.
    Horseshoe(GlobalScale),
    /// A [`ModelAverage`] in which each term's columns enter and leave together. Up to 25 terms are
    /// enumerated, and more are sampled.
    Average(GPrior, ModelPrior),
}

/// All that a regression says besides its formula.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// A coefficient's name, and its prior mean and sd.
    pub stated: Vec<(String, f64, f64)>,
    pub slopes: Slopes,
    pub likelihood: Likelihood<f64>,
    pub errors: Errors,
    pub time: Option<String>,
    pub scale_priors: ScalePriors,
    pub precisions: Option<String>,
    pub counts: Option<String>,
    pub sampler: Settings,
}

#[derive(Clone, Debug)]
pub(crate) enum Model {
    Exact(Posterior<f64>),
    Ridge(EmpiricalBayes<f64>),
    Sampled(SampledPosterior),
    Averaged(ModelAverage),
    Sandwich(Sandwich),
    StudentT(StudentT),
    Varying(Varying),
    Multilevel(Multilevel),
    Absorbed(Absorbed),
}

impl Model {
    pub fn fitted(&self) -> &dyn Fitted {
        match self {
            Self::Exact(model) => model,
            Self::Ridge(model) => model,
            Self::Sampled(model) => model,
            Self::Averaged(model) => model,
            Self::Sandwich(model) => model,
            Self::StudentT(model) => model,
            Self::Varying(model) => model,
            Self::Multilevel(model) => model,
            Self::Absorbed(model) => model,
        }
    }
}

/// The columns of ln σ, without their intercept.
pub(super) fn noise_columns(blocks: &[Array2<f64>]) -> ArrayView2<'_, f64> {
    blocks[1].slice(s![.., 1..])
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            stated: Vec::new(),
            slopes: Slopes::Flat,
            likelihood: Likelihood::unknown_variance(),
            errors: Errors::normal(),
            time: None,
            scale_priors: ScalePriors::default(),
            precisions: None,
            counts: None,
            sampler: Sampler::seeded(0).settings(),
        }
    }
}

impl Recipe {
    /// Refuses settings that do not go together, before any row is read.
    pub fn check(&self) -> Result<()> {
        let is_independent = matches!(self.slopes, Slopes::Flat | Slopes::WeaklyInformative);
        let learns_noise = matches!(self.slopes, Slopes::Ridge | Slopes::Average(..));
        let reason = if self.precisions.is_some() && self.counts.is_some() {
            "rows can have precision weights or frequency weights, not both"
        } else if !self.stated.is_empty() && !is_independent {
            "with_mean_sd goes with a flat or weakly informative prior; the \
                others set every slope's prior themselves"
        } else if learns_noise && self.likelihood != Likelihood::unknown_variance() {
            "ridge and model averaging take only Likelihood::unknown_variance"
        } else if self.errors.family != Family::Normal && !self.has_normal_prior() {
            "ridge, the lasso, the horseshoe and model averaging take only Errors::normal"
        } else if self.time.is_some() && self.errors.time.is_some() && self.time != self.errors.time
        {
            "Regression::time and Errors::with_time name different columns; give one"
        } else {
            return self.timed_errors().check().and(self.sampler.check());
        };
        Err(Error::Incompatible { reason })
    }

    /// The errors, which if they are serial go by the regression's time.
    pub fn timed_errors(&self) -> Errors {
        match &self.time {
            Some(time) if self.errors.is_serial() => self.errors.clone().with_time(time),
            _ => self.errors.clone(),
        }
    }

    pub(super) fn has_normal_prior(&self) -> bool {
        matches!(self.slopes, Slopes::Flat | Slopes::WeaklyInformative | Slopes::ZellnerG(_))
    }

    /// Whether the summary of the rows is not enough.
    pub(super) fn needs_rows(&self, design: &Design) -> bool {
        self.errors.family != Family::Normal || !design.other_parts().is_empty()
    }

    pub fn extras(&self) -> Extras {
        let second = if let Family::Varying(formula) = &self.errors.family {
            Some(formula.clone())
        } else {
            None
        };
        Extras {
            weights: self.precisions.clone().or(self.counts.clone()),
            weights_are_counts: self.counts.is_some(),
            keys: self.timed_errors().keys(),
            second,
        }
    }

    pub fn weights<'a>(&self, values: &'a Option<Array1<f64>>) -> Option<Weights<'a, f64>> {
        let kind = if self.counts.is_some() { Weights::Frequency } else { Weights::Precision };
        values.as_ref().map(|values| kind(values.view()))
    }

    pub(super) fn prior(&self, statistics: &Statistics) -> Result<Prior<f64>> {
        let prior = match self.slopes {
            Slopes::WeaklyInformative => Prior::weakly_informative(statistics)?,
            Slopes::ZellnerG(g) => Prior::zellner_g(statistics, g.unwrap_or(statistics.rows()))?,
            _ => Prior::named(statistics.headings())?,
        };
        self.stated
            .iter()
            .try_fold(prior, |prior, (name, mean, sd)| prior.with_mean_sd(name, *mean, *sd))
    }

    /// The posterior under a normal prior and normal errors, which must be proper.
    pub(super) fn plain(&self, statistics: &Statistics) -> Result<Posterior<f64>> {
        let posterior =
            Posterior::from_statistics(self.prior(statistics)?, self.likelihood, statistics)?;
        posterior.solution()?;
        Ok(posterior)
    }

    /// The model of rows that have been summarised. It reads them again if its errors need that.
    pub fn model(
        &self,
        statistics: &Statistics,
        design: &Design,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Model> {
        if !design.other_parts().is_empty() {
            return self.with_groups(statistics, design, source, sampler);
        } else if self.errors.family == Family::Normal {
            return self.with_normal_errors(statistics, design, sampler);
        }
        let plain = self.plain(statistics)?;
        let (prior, likelihood) = (plain.prior().clone(), self.likelihood);
        if !matches!(self.errors.family, Family::StudentT | Family::Varying(_)) {
            return Sandwich::read(plain, &self.timed_errors(), &|visit| {
                let pass = design.each_batch(source, &mut |batch| {
                    let y = batch.y();
                    let rows =
                        Rows::new(&batch.blocks[0], &y).with_weights(self.weights(&batch.weights));
                    visit(Block { rows, keys: &batch.keys, positions: &batch.kept.positions })
                });
                pass.map(drop)
            })
            .map(Model::Sandwich);
        }
        let (AllRows { blocks, y, weights, .. }, _) = design.collect(source)?;
        let rows = Rows::new(&blocks[0], &y).with_weights(self.weights(&weights));
        if self.errors.family == Family::StudentT {
            return StudentT::fit(
                prior, likelihood, self.errors.degrees_of_freedom, &rows, sampler,
            )
            .map(Model::StudentT);
        }
        match design.names_of(1) {
            [first, names @ ..] if first == "intercept" => {
                Varying::fit(prior, likelihood, &noise_columns(&blocks), names, &rows, sampler)
                    .map(Model::Varying)
            }
            _ => {
                Err(Error::Incompatible { reason: "the formula of ln σ must keep its intercept" })
            }
        }
    }

    fn with_normal_errors(
        &self,
        statistics: &Statistics,
        design: &Design,
        sampler: &Sampler<'_>,
    ) -> Result<Model> {
        let (likelihood, scaling) = (self.likelihood, Scaling::Standardized);
        Ok(match self.slopes {
            Slopes::Flat | Slopes::WeaklyInformative | Slopes::ZellnerG(_) => {
                Model::Exact(self.plain(statistics)?)
            }
            Slopes::Ridge => Model::Ridge(EmpiricalBayes::fit(statistics, scaling)?),
            Slopes::Lasso(prior) => {
                let prior = prior.unwrap_or(LaplacePrior::GammaOnLambdaSquared {
                    shape: 0.5,
                    rate: 0.5 / statistics.rows(),
                });
                Model::Sampled(laplace(statistics, likelihood, prior, scaling, sampler)?)
            }
            Slopes::Horseshoe(scale) => {
                Model::Sampled(horseshoe(statistics, likelihood, scale, scaling, sampler)?)
            }
            Slopes::Average(g_prior, model_prior) => {
                let (space, terms) = (ModelSpace::new(g_prior, model_prior), design.wide_terms());
                let space = terms.iter().fold(space, |space, columns| space.together(columns));
                Model::Averaged(space.average(statistics, sampler)?)
            }
        })
    }
}
