//! The summary table, as data, as aligned text and as Markdown.
//!
//! Each kind of posterior has a `summary(mass)` method that gives a [`Summary`].

mod build;
mod layout;
pub(crate) mod text;

use crate::mcmc::Diagnostics;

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
    /// The parameters of the prior that a sampler drew.
    pub hyperparameters: Vec<Estimate>,
    /// The number of rows.
    pub rows: f64,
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
    /// Its confidence interval, at the summary's mass.
    pub interval: (f64, f64),
}
