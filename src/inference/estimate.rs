//! The summary table as data. [`report`](crate::report) lays it out.

use crate::error::Result;
use crate::formula::Missing;
use crate::inference::sampling::Diagnostics;
use crate::numerics::marginal::Marginal;
use crate::posterior::Scale;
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
    /// The mass of every interval.
    pub mass: f64,
    /// One entry for each column. A column without a name is called `x0`, `x1` and so on.
    pub coefficients: Vec<Estimate>,
    /// σ, with the residual sd as its least-squares value.
    pub noise_sd: Estimate,
    /// The other quantities that were learned, such as a prior's scale.
    pub hyperparameters: Vec<Estimate>,
    /// The number of rows.
    pub rows: f64,
    /// The rows of a table that were left out.
    pub missing: Missing,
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
    /// The log evidence, where it exists.
    pub log_evidence: Option<f64>,
    /// What the reader should know before trusting the table, such as that chains have not mixed.
    pub warnings: Vec<String>,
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
    /// Least squares, unless the columns are collinear.
    pub ols: Option<OlsEstimate>,
    /// In a model average, the probability that the column is in the model.
    pub inclusion_probability: Option<f64>,
    /// From a sampler, how well its chains have mixed.
    pub diagnostics: Option<Diagnostics>,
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
        })
    }
}

impl Summary {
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
