//! The summary table as data. [`report`](crate::report) lays it out.

use std::sync::Arc;

use crate::error::Result;
use crate::formula::Missing;
use crate::inference::priors::{PriorFamily, PriorLaw};
use crate::inference::sampling::Diagnostics;
use crate::model::Constraints;
use crate::numerics::marginal::Marginal;
use crate::posterior::Scale;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// A posterior at a glance, with least squares beside it. Print it, or read its fields.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let summary =
///     Posterior::from_prior(Prior::named(["intercept", "dose"])?, Likelihood::unknown_variance())
///         .update(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?
///         .summary(0.95)?;
///
/// println!("{summary}");
/// assert!((summary.coefficients[1].mean - 0.8).abs() < 1e-14);
/// assert!(summary.to_markdown().contains("| dose"));
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The formula, if the model was stated by one.
    pub formula: Option<String>,
    /// The mass of every interval.
    pub mass: f64,
    /// One entry for each column. A column without a name is called `x0`, `x1` and so on.
    pub coefficients: Vec<Estimate>,
    /// σ, with the residual sd as its least-squares value. It is not printed if it is known.
    pub noise_sd: Estimate,
    /// The other quantities that were learned, such as a prior's scale.
    pub hyperparameters: Vec<Estimate>,
    /// The number of rows.
    pub rows: f64,
    /// The rows of a table that were left out.
    pub missing: Missing,
    /// The condition that the fitted rows meet, if there is one.
    pub subset: Option<String>,
    /// One for each endogenous regressor.
    pub first_stages: Vec<FirstStage>,
    /// Whether the instruments are so weak that the intervals are not two-stage least squares'.
    pub has_weak_instruments: bool,
    /// Each grouping whose effects vary or are absorbed, and its number of levels.
    pub groups: Vec<(String, usize)>,
    /// How many of those, from the first, have varying effects.
    pub varying_groups: usize,
    /// Whether there are others, which are absorbed.
    pub absorbs_groups: bool,
    /// The columns that were left out, because an interaction made them redundant.
    pub omitted: Vec<String>,
    /// What was assumed about the errors, unless they are independent, equal and normal.
    pub errors: Option<String>,
    /// The columns of weights, each with its kind.
    pub weights: Option<String>,
    /// The share of the outcome's variance that the posterior mean explains, with every effect.
    pub r_squared: Option<f64>,
    /// The same share of what absorbed effects leave.
    pub within_r_squared: Option<f64>,
    /// 1 − σ²/var(y). It stands for R² beside varying effects or smooths, where a fit keeps no residuals.
    pub adjusted_r_squared: Option<f64>,
    /// The log evidence, where it exists.
    pub log_evidence: Option<f64>,
    /// What the reader should know before trusting the table, such as that chains have not mixed.
    pub warnings: Vec<String>,
    pub(crate) outcome: Option<String>,
    pub(crate) prior_family: Option<PriorFamily>,
    pub(crate) constraints: Constraints,
    pub(crate) trees: Option<TreeFacts>,
    pub(crate) has_sandwich: bool,
    pub(crate) is_noise_known: bool,
    /// For a table of contrasts: what they are, and what they were averaged over.
    pub(crate) title: Option<String>,
    pub(crate) averaging: Option<String>,
    pub(crate) shows_noise: bool,
    pub(crate) dropped: Dropped,
    pub(crate) style: Style,
}

/// How the instruments move one endogenous regressor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FirstStage {
    /// That regressor.
    pub regressor: String,
    /// Their coefficients, with the fit's own errors and no prior. Any that the other terms span is left out.
    pub instruments: Vec<Estimate>,
    /// Montiel Olea and Pflueger's. With several endogenous regressors, it is of what the others
    /// leave of this one.
    pub effective_f: f64,
}

/// The lines that a table leaves out. Their priors are still part of the model.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Dropped {
    pub coefficients: Vec<Estimate>,
    pub scales: Vec<Estimate>,
}

/// What the reader has chosen about a printed table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Style {
    pub decimals: Option<usize>,
    pub uncertainty: Option<Uncertainty>,
}

/// What a table prints with each mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Uncertainty {
    /// The credible interval.
    Intervals,
    /// The posterior standard deviation.
    Sds,
}

/// One line of a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// What is estimated.
    pub name: String,
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub sd: f64,
    /// The posterior median.
    pub median: f64,
    /// The equal-tailed credible interval.
    pub interval: (f64, f64),
    /// P(> 0)
    pub probability_positive: f64,
    /// Least squares, unless the columns are collinear. With instruments it is two-stage least squares.
    pub ols: Option<OlsEstimate>,
    /// In a model average, the probability that the column is in the model.
    pub inclusion_probability: Option<f64>,
    /// From a sampler, how well its chains have mixed.
    pub diagnostics: Option<Diagnostics>,
    /// For a coefficient under sandwich errors, what those say before any prior.
    pub sandwich: Option<SandwichError>,
    pub(crate) prior: Option<PriorLaw>,
    /// Whether its sign says nothing, so that P(> 0) is not printed.
    pub(crate) is_scale: bool,
    /// Its name as the formula writes it if that is longer, and its term's in each spelling.
    pub(crate) written_name: Option<String>,
    pub(crate) term_names: Arc<[String]>,
    /// Its place in the order that the reader chose.
    pub(crate) rank: usize,
    pub(crate) of_group: Option<GroupEffect>,
}

/// The two parts of a name such as `Days | Subject[308]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GroupEffect {
    pub column: String,
    pub grouping: String,
    pub level: String,
}

/// Least squares' error about one coefficient or contrast, under sandwich errors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SandwichError {
    /// The scale of its Student-t. It is infinite if the coefficient rests on one row, cluster or period.
    pub standard_error: f64,
    /// The degrees of freedom of that.
    pub degrees_of_freedom: f64,
}

/// The least-squares counterpart of an [`Estimate`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OlsEstimate {
    /// The estimate.
    pub value: f64,
    /// Its confidence interval, at the summary's mass. Under sandwich errors it has those errors.
    pub interval: (f64, f64),
}

/// How many trees a model has, and the prior sd of their sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TreeFacts {
    pub count: usize,
    pub sd: f64,
}

impl Estimate {
    pub(crate) fn new(name: String, marginal: &Marginal<f64>, mass: f64) -> Result<Self> {
        Ok(Self {
            name,
            mean: marginal.mean(),
            sd: marginal.sd(),
            median: marginal.median(),
            interval: marginal.interval(mass)?,
            probability_positive: marginal.probability_above(0.0),
            ols: None,
            inclusion_probability: None,
            diagnostics: None,
            sandwich: None,
            prior: None,
            is_scale: false,
            written_name: None,
            term_names: Arc::default(),
            rank: 0,
            of_group: None,
        })
    }

    /// For a quantity that may be one that is always positive.
    pub(crate) fn of_scale(name: String, marginal: &Marginal<f64>, mass: f64) -> Result<Self> {
        Ok(Self { is_scale: marginal.cdf(0.0) == 0.0, ..Self::new(name, marginal, mass)? })
    }
}

impl GroupEffect {
    pub fn new(column: &str, grouping: &str, level: &str) -> Self {
        Self { column: column.to_owned(), grouping: grouping.to_owned(), level: level.to_owned() }
    }

    pub fn name(&self) -> String {
        format!("{} | {}", self.column, self.group())
    }

    pub fn group(&self) -> String {
        format!("{}[{}]", self.grouping, self.level)
    }
}

impl Summary {
    pub(crate) fn shown_noise(&self) -> Option<&Estimate> {
        (self.shows_noise && !self.is_noise_known).then_some(&self.noise_sd)
    }

    /// Those that are printed.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &Estimate> {
        self.coefficients.iter().chain(self.shown_noise()).chain(&self.hyperparameters)
    }

    /// The model's own, whether or not they are printed.
    pub(crate) fn all_coefficients(&self) -> impl Iterator<Item = &Estimate> {
        let are_contrasts = self.title.is_some();
        self.coefficients.iter().filter(move |_| !are_contrasts).chain(&self.dropped.coefficients)
    }

    pub(crate) fn all_scales(&self) -> impl Iterator<Item = &Estimate> {
        [&self.noise_sd].into_iter().chain(&self.hyperparameters).chain(&self.dropped.scales)
    }

    pub(crate) fn add_normal_prior(&mut self, belief: &Belief) {
        let is_flat = belief.is_wholly_flat();
        self.prior_family = Some(if is_flat { PriorFamily::Flat } else { PriorFamily::Normal });
        for (line, law) in self.coefficients.iter_mut().zip(PriorLaw::of_coefficients(belief)) {
            line.prior = Some(law);
        }
    }

    /// That of the rows at the coefficients' means.
    pub(crate) fn residual_norm(&self, statistics: &Statistics) -> f64 {
        statistics.residual_norm_at(&Vec::from_iter(self.coefficients.iter().map(|line| line.mean)))
    }

    pub(crate) fn note_early_stop(&mut self, stopped_early: bool) {
        if stopped_early {
            self.warnings.push("The run was stopped before it had made all its draws.".to_owned());
        }
    }

    /// It adds nothing if the columns are collinear.
    pub(crate) fn add_least_squares(&mut self, statistics: &Statistics) -> Result<()> {
        let Ok(ols) = statistics.ols() else { return Ok(()) };
        let values = ols.coefficients();
        for (j, estimate) in self.coefficients.iter_mut().enumerate() {
            let interval = ols.confidence_interval(j, self.mass)?;
            estimate.ols = Some(OlsEstimate { value: values[j], interval });
        }
        let value = ols.residual_sd();
        let degrees_of_freedom = ols.degrees_of_freedom();
        if degrees_of_freedom > 0.0 {
            let interval = Scale { value, degrees_of_freedom }.noise(0.5).interval(self.mass)?;
            self.noise_sd.ols = Some(OlsEstimate { value, interval });
        }
        Ok(())
    }
}

/// R², from the norms of the residuals and of the outcome about its mean.
pub(crate) fn explained(left: f64, total: f64) -> Option<f64> {
    (total > 0.0).then(|| 1.0 - (left / total).powi(2))
}
