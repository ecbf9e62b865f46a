//! The settings of a regression, and the model that they choose.

use crate::data::{Kind, Request, Timing};
use crate::error::{Error, Result};
use crate::formula::{Design, Extras, Formula};
use crate::inference::sampling::{Sampler, Settings};
use crate::likelihood::Likelihood;
use crate::model::of_design::{terms, trees};
use crate::model::{
    CoefficientPrior, Constraints, Correlation, CorrelationKind, Errors, Family, GPrior,
    GlobalScale, Instruments, LaplacePrior, Model, ModelPrior, ModelSpace, NormalPrior, Region,
    ScalePriors, Shrinkage, ShrinkagePrior, StatedPrior, Term,
};
use crate::statistics::Scaling;

/// The prior of every coefficient but the intercept, which is flat. None depends on the columns'
/// units. Under ridge, the lasso and the horseshoe, none depends on which level is a factor's baseline.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Slopes {
    /// Flat, apart from those given to [`with_mean_sd`](super::Regression::with_mean_sd).
    Flat,
    /// [`Prior::weakly_informative`](crate::Prior::weakly_informative), apart from those.
    WeaklyInformative,
    /// [`Prior::zellner_g`](crate::Prior::zellner_g), at this g or else at the number of rows.
    ZellnerG(Option<f64>),
    /// [`EmpiricalBayes`](crate::EmpiricalBayes), on standardised columns.
    Ridge,
    /// [`laplace`](crate::shrinkage::laplace), on standardised columns. Unless a prior is given, λ is half-normal with scale
    /// √n, where a typical slope is as small as its standard error.
    Lasso(Option<LaplacePrior>),
    /// [`horseshoe`](crate::shrinkage::horseshoe), on standardised columns.
    Horseshoe(GlobalScale),
    /// A [`ModelAverage`](crate::averaging::ModelAverage) in which each term's columns enter and leave together, and an interaction
    /// enters only with its main effects. Up to 25 terms are enumerated, and more are sampled.
    Average(GPrior, ModelPrior),
}

/// All that a regression says besides its formula.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub stated: Vec<StatedPrior>,
    pub constraints: Constraints,
    pub slopes: Slopes,
    /// Whether an average lets an interaction in without its main effects.
    pub has_free_interactions: bool,
    /// What the priors' scales are multiplied by.
    pub prior_width: f64,
    pub likelihood: Likelihood<f64>,
    pub errors: Errors,
    pub timing: Option<Timing>,
    pub subsets: Vec<Formula>,
    pub scale_priors: ScalePriors,
    pub precisions: Option<String>,
    pub counts: Option<String>,
    pub sampling: Option<String>,
    pub sampler: Settings,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            stated: Vec::new(),
            constraints: Constraints::default(),
            slopes: Slopes::Flat,
            has_free_interactions: false,
            prior_width: 1.0,
            likelihood: Likelihood::unknown_variance(),
            errors: Errors::normal(),
            timing: None,
            subsets: Vec::new(),
            scale_priors: ScalePriors::default(),
            precisions: None,
            counts: None,
            sampling: None,
            sampler: Sampler::seeded(0).settings(),
        }
    }
}

impl Recipe {
    /// Refuses settings that do not go together, before any row is read.
    pub fn check(&self) -> Result<()> {
        let is_independent = matches!(self.slopes, Slopes::Flat | Slopes::WeaklyInformative);
        let reason = if !self.stated.is_empty() && !is_independent {
            "with_mean_sd goes with a flat or weakly informative prior; the \
                others set every slope's prior themselves"
        } else if self.has_free_interactions && !matches!(self.slopes, Slopes::Average(..)) {
            "free_interactions goes with model averaging"
        } else if self
            .timing
            .as_ref()
            .zip(self.errors.time.as_ref())
            .is_some_and(|(own, time)| own.time != *time)
        {
            "Regression::time and Errors::with_time name different columns; give one"
        } else if self.sampling.is_some() && self.precisions.is_some() {
            "give sampling weights or precision weights; for both, give their product as sampling weights"
        } else if self.sampling.is_some() && !self.errors_in_force().is_sandwich() {
            "sampling weights take robust, clustered or serial errors, since no law of the errors \
             says what they do"
        } else if self.errors.is_correlated() {
            self.check_correlated()?;
            self.errors.check()?;
            return self.sampler.check();
        } else {
            self.errors_in_force().check()?;
            return self.sampler.check();
        };
        Err(Error::Incompatible { reason })
    }

    fn check_correlated(&self) -> Result<()> {
        let is_unstructured = self.errors.family == Family::Unstructured;
        let reason = match &self.timing {
            None | Some(Timing { unit: None, .. }) if is_unstructured => {
                "unstructured errors need each row's unit and time; name their columns with \
                 Regression::panel"
            }
            None => {
                "ar1 errors need the rows' times; name their column with Regression::time, or with \
                 Regression::panel if there are several units"
            }
            Some(_) if self.counts.is_some() => {
                "a frequency weight repeats a row's time within its unit, which correlated errors \
                 do not allow; give each copy of a unit its own rows and name"
            }
            Some(_) => return self.spread().map(drop),
        };
        Err(Error::Incompatible { reason })
    }

    /// The formula of ln σ. Unstructured errors add the time to it, as a factor.
    fn spread(&self) -> Result<Option<Formula>> {
        let stated = self.errors.spread.as_ref();
        match (&self.errors.family, &self.timing) {
            (Family::Unstructured, Some(Timing { time, .. })) => {
                let terms = stated.map_or("~ 1", Formula::text);
                Formula::new(&format!("{terms} + factor(`{time}`)")).map(Some)
            }
            _ => Ok(stated.cloned()),
        }
    }

    fn keys(&self) -> Vec<Request> {
        let Some(Timing { unit, time }) =
            self.timing.as_ref().filter(|_| self.errors.is_correlated())
        else {
            return self.errors_in_force().keys();
        };
        let unit = unit.iter().map(|unit| Request::new(unit, Kind::Labels));
        [Request::new(time, Kind::Numbers)].into_iter().chain(unit).collect()
    }

    pub(super) fn correlation(&self, design: &Design) -> Option<Correlation> {
        let time = self.timing.as_ref()?.time.clone();
        let kind = match self.errors.family {
            Family::Ar1 => CorrelationKind::Ar1,
            Family::Unstructured => {
                CorrelationKind::Unstructured(design.levels_of_factor(&time).to_vec())
            }
            _ => return None,
        };
        Some(Correlation { time, kind })
    }

    /// Serial errors go by the regression's time or panel, and sampling weights make normal ones robust.
    pub fn errors_in_force(&self) -> Errors {
        let mut errors = self.errors.clone();
        if let Some(Timing { unit, time }) = self.timing.as_ref().filter(|_| errors.is_serial()) {
            errors.time = Some(time.clone());
            errors.panel |= unit.is_some();
        }
        if self.sampling.is_some() && errors.family == Family::Normal && errors.spread.is_none() {
            errors.family = Family::Robust;
        }
        errors
    }

    /// Whether the summary of the rows is not enough, for a design that is or is not just one matrix.
    pub(super) fn needs_rows(&self, is_one_matrix: bool) -> bool {
        self.errors_in_force() != Errors::normal() || !is_one_matrix
    }

    pub fn extras(&self) -> Extras {
        Extras {
            precisions: self.precisions.clone(),
            counts: self.counts.clone(),
            keys: self.keys(),
            second: self.spread().ok().flatten(),
            sampling: self.sampling.clone(),
            subsets: self.subsets.clone(),
            timing: self.timing.clone(),
        }
    }

    /// The model of a design's columns, unless it is one that is refused.
    pub fn model(&self, design: &Design) -> Result<Model> {
        let spread = match design.second_columns() {
            None => &[][..],
            Some(columns) if columns.has_intercept => &columns.names[1..],
            Some(_) => {
                return Err(Error::Incompatible {
                    reason: "the formula of ln σ must keep its intercept",
                });
            }
        };
        let instruments = design.instrument_names().map(|names| Instruments {
            endogenous: design.endogenous_columns(),
            names: names.to_vec(),
        });
        let model = Model {
            instruments,
            constraints: self.constraints_of(design)?,
            terms: terms(design),
            trees: trees(design),
            scale_priors: self.scale_priors_of(design),
            prior_width: self.prior_width,
            ..Model::new(self.coefficient_prior(design)?, self.likelihood)
        };
        let errors = Errors { spread: self.spread()?, ..self.errors_in_force() };
        let mut model = model.with_errors(&errors, spread);
        model.law.correlation = self.correlation(design);
        if self.sampling.is_some() && !model.takes_sandwich() {
            let reason = "sampling weights take sandwich errors, which leave no likelihood to learn a \
                          scale from, as varying effects, smooths, ridge, the lasso, the horseshoe and \
                          subset averaging need. Take absorbed effects, ns() and weakly_informative";
            return Err(Error::Unsupported { reason });
        }
        model.check()?;
        Ok(model)
    }

    /// The stated priors, each under its column's name as the formula writes it.
    pub(super) fn stated_priors(&self, design: &Design) -> Vec<StatedPrior> {
        let short_names = design.short_names();
        let as_written =
            |stated: &StatedPrior| match short_names.position(design.all_names(), &stated.name) {
                Ok(column) => StatedPrior { name: design.all_names()[column].clone(), ..*stated },
                Err(_) => stated.clone(),
            };
        self.stated.iter().map(as_written).collect()
    }

    /// Likewise for the constraints, which must be able to hold.
    fn constraints_of(&self, design: &Design) -> Result<Constraints> {
        if self.constraints.is_empty() {
            return Ok(Constraints::default());
        }
        let short_names = design.short_names();
        let shortened = self.constraints.renamed(|name| short_names.of(name));
        Region::new(&shortened, &short_names.of_each(design.names()))?;
        Ok(self.constraints.renamed(|name| match short_names.position(design.names(), name) {
            Ok(column) => design.names()[column].clone(),
            Err(_) => name.to_owned(),
        }))
    }

    /// Likewise for the scales.
    fn scale_priors_of(&self, design: &Design) -> ScalePriors {
        let written: Vec<String> = terms(design).iter().flat_map(Term::sd_names).collect();
        let short_names = design.short_names();
        let mut priors = self.scale_priors.clone();
        for (name, _) in &mut priors.sd_scales {
            if let Ok(place) = short_names.position(&written, name) {
                name.clone_from(&written[place]);
            }
        }
        priors
    }

    fn coefficient_prior(&self, design: &Design) -> Result<CoefficientPrior> {
        let stated = self.stated_priors(design);
        let is_repeated =
            |k: &usize| stated[..*k].iter().any(|earlier| earlier.name == stated[*k].name);
        if let Some(k) = (0..stated.len()).find(is_repeated) {
            return Err(Error::Repeated { label: format!("the prior of {:?}", stated[k].name) });
        }
        let named = |is_weakly_informative| {
            CoefficientPrior::Normal(NormalPrior::Named {
                is_weakly_informative,
                stated: stated.clone(),
            })
        };
        let shrunk = |prior| {
            CoefficientPrior::Shrinkage(Shrinkage {
                prior,
                scaling: Scaling::Standardized,
                baselines: design.baselines(),
            })
        };
        Ok(match self.slopes {
            Slopes::Flat => named(false),
            Slopes::WeaklyInformative => named(true),
            Slopes::ZellnerG(g) => CoefficientPrior::Normal(NormalPrior::ZellnerG(g)),
            Slopes::Ridge => shrunk(ShrinkagePrior::Ridge),
            Slopes::Lasso(prior) => shrunk(ShrinkagePrior::Lasso(prior)),
            Slopes::Horseshoe(scale) => shrunk(ShrinkagePrior::Horseshoe(scale)),
            Slopes::Average(g_prior, model_prior) => CoefficientPrior::Subsets(
                self.subsets(design, ModelSpace::new(g_prior, model_prior)),
            ),
        })
    }

    fn subsets(&self, design: &Design, mut space: ModelSpace) -> ModelSpace {
        let terms = design.terms();
        for (_, columns) in terms.iter().filter(|(_, columns)| columns.len() > 1) {
            space = space.together(columns);
        }
        if self.has_free_interactions {
            return space;
        }
        for (interaction, part) in design.margins() {
            let (_, own) = &terms[interaction];
            let (_, needed) = &terms[part];
            if let Some(&column) = own.first()
                && let Some(&needed) = needed.first()
            {
                space = space.requiring(column, &[needed]);
            }
        }
        space
    }
}
