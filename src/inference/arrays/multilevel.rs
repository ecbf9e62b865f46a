//! Varying effects, smooths and absorbed effects. [`Regression`](crate::Regression) reaches them
//! through a formula; this module takes arrays.
//!
//! Given their scales, varying effects and smooths are normal, so they and the coefficients are
//! integrated out exactly, by one sparse Cholesky factor. Only the scales and correlations are
//! left: up to three besides σ by quadrature, and more by sampling.
//!
//! ```
//! use bayeslm::multilevel::{Multilevel, ScalePriors, Term, TermRows};
//! use bayeslm::ndarray::{Array2, array};
//! use bayeslm::{Fitted, Likelihood, Prior, data::Column, mcmc::Sampler, noise::Rows};
//!
//! let ones = Array2::ones((6, 1));
//! let y = array![-1.0, 1.0, 0.0, 2.0, 1.0, 3.0];
//! let firms = Column::Labels(["a", "a", "b", "b", "c", "c"].into_iter().collect());
//! let terms = [(Term::varying("firm", ["intercept"]), TermRows::new(&ones).in_groups(&firms))];
//!
//! let prior = Prior::flat(1)?;
//! let noise = Likelihood::unknown_variance();
//! let run = Sampler::seeded(1);
//! let fit = Multilevel::fit(prior, noise, &ScalePriors::default(), &Rows::new(&ones, &y), &terms, &run)?;
//! assert!((fit.mean()?[0] - 1.0).abs() < 1e-9);
//! assert!(fit.hyperparameter("sd(intercept | firm)")?.median() < 1.0);
//! # Ok::<(), bayeslm::Error>(())
//! ```

use ndarray::{ArrayRef2, ArrayView2};

use crate::data::{Column, Kind, Request};
use crate::error::{Error, Result, check};
use crate::formula::ShortNames;
use crate::inference::answer::{Answer, Groups};
use crate::inference::estimate::Estimate;
use crate::inference::fitted::{Fitted, Wrapper};
pub use crate::inference::reml::Reml;
use crate::inference::sampling::Sampler;
use crate::inference::sandwich::Sandwich;
use crate::likelihood::Likelihood;
use crate::model::{Arrays, Errors, Model, Rows, TermColumns};
pub use crate::model::{ScalePriors, Term};
use crate::numerics::linalg;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// A term's columns at some rows, and each row's group.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct TermRows<'a> {
    z: ArrayView2<'a, f64>,
    groups: Option<&'a Column>,
}

impl<'a> TermRows<'a> {
    /// The columns, with no groups.
    pub fn new(z: &'a ArrayRef2<f64>) -> Self {
        Self { z: z.view(), groups: None }
    }

    /// Gives each row its group.
    pub fn in_groups(self, groups: &'a Column) -> Self {
        Self { groups: Some(groups), ..self }
    }

    fn check(&self, term: &Term, rows: usize) -> Result<()> {
        check::size("rows in a term, one for each row of x", rows, self.z.nrows())?;
        check::size("columns in a term, one for each name", term.columns.len(), self.z.ncols())?;
        check::data("z", &self.z)?;
        if term.is_centered() && self.z.column(0).iter().any(|&entry| entry != 1.0) {
            return Err(Error::data(&term.name, "its intercept is not 1 in every row"));
        }
        if term.is_shared() {
            return Ok(());
        }
        let Some(groups) = self.groups else { return Ok(()) };
        check::size("groups, one for each row of x", rows, groups.rows())?;
        groups.missing_rows().first().map_or(Ok(()), |row| {
            Err(Error::data(format!("row {row}, {}", term.name), "the group is missing"))
        })
    }
}

/// The posterior of a model with varying effects or smooths.
///
/// As a [`Fitted`] it has the coefficients that all rows share, and the scales as
/// hyperparameters. Its `predict` is for the population, with an observation from a new group.
#[derive(Clone, Debug)]
pub struct Multilevel(pub(crate) Answer);

impl Multilevel {
    /// Fits rows that are arrays. Each term comes with its own columns for the same rows.
    ///
    /// # Errors
    /// If the rows are bad; a grouping has one level, or a column is constant; the posterior is
    /// improper; or a default run does not mix.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        priors: &ScalePriors,
        rows: &Arrays<'_>,
        terms: &[(Term, TermRows<'_>)],
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        check::at_least_one("terms", terms.len())?;
        let statistics = rows.summarize(&prior)?;
        let (terms, own): (Vec<Term>, Vec<TermRows<'_>>) = terms.iter().cloned().unzip();
        check_terms(&terms, &own, rows.len())?;
        let passes = |visit: &mut dyn FnMut(&Rows) -> Result<()>| {
            rows.each_batch(&[], &mut |batch| visit(&with_terms(batch, &own)))
        };
        let model =
            Model { terms, scale_priors: priors.clone(), ..Model::with_prior(prior, likelihood) };
        Answer::of_summarized(model, statistics, &passes, sampler).map(Self)
    }

    /// Predictions at rows with each term's columns, in the order in which the terms were fitted. A
    /// group that is new, or not given, is a draw from its population.
    ///
    /// # Errors
    /// If a shape does not fit, an entry is not finite, or a group is missing.
    pub fn predict_with(
        &self,
        x: &ArrayRef2<f64>,
        terms: &[TermRows<'_>],
    ) -> Result<Predictive<f64>> {
        self.0.data.summary.statistics.check_inputs(x)?;
        check_terms(&self.0.model.terms, terms, x.nrows())?;
        self.0.predict_rows(&with_terms(Rows::at(x.to_owned()), terms), Groups::Named)
    }

    /// Each group's departure from the coefficients, by level and then by column, with names such
    /// as `age | school[north]`.
    ///
    /// # Errors
    /// If nothing varies by this grouping, or `mass` is out of range.
    pub fn group_effects(&self, grouping: &str, mass: f64) -> Result<Vec<Estimate>> {
        self.0.group_effects(&ShortNames::default(), grouping, mass)
    }

    /// Each grouping's share of the variance of an average row about the population's mean, and
    /// last that of the `residual`.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn variance_shares(&self, mass: f64) -> Result<Vec<Estimate>> {
        self.0.mixture()?.variance_shares(mass)
    }

    /// The estimate that lme4 gives. A σ that is known stays so.
    ///
    /// # Errors
    /// If the rows alone do not identify the coefficients, or the search does not converge.
    pub fn reml(&self) -> Result<Reml> {
        self.0.data.reml(&self.0.model)
    }
}

impl Wrapper for Multilevel {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.0
    }
}

fn check_terms(terms: &[Term], given: &[TermRows<'_>], rows: usize) -> Result<()> {
    check::size("terms", terms.len(), given.len())?;
    given.iter().zip(terms).try_for_each(|(own, term)| own.check(term, rows))
}

fn with_terms(rows: Rows, terms: &[TermRows<'_>]) -> Rows {
    let columns = |term: &TermRows<'_>| TermColumns {
        z: linalg::gather(term.z, &rows.positions),
        groups: term.groups.map(|groups| groups.select(rows.positions.iter().copied())),
    };
    Rows { terms: terms.iter().map(columns).collect(), ..rows }
}

/// The posterior of the coefficients beside any number of absorbed factors: that of the model with
/// an indicator for each level. A matrix does not hold a row's levels, so it predicts only through
/// a [`Fit`](crate::Fit).
///
/// Sandwich errors are that model's too. Under Stata's correction they are reghdfe's and fixest's,
/// which count neither singletons nor effects that are nested in the clusters.
#[derive(Clone, Debug)]
pub struct Absorbed(pub(crate) Answer);

impl Absorbed {
    /// Fits rows that are arrays, with no column of ones. The factors are columns of the rows' table.
    ///
    /// # Errors
    /// If the rows are bad, the effects absorb a column, or the posterior is improper; and if the
    /// errors have a spread, whose formula needs a [`Regression`](crate::Regression).
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        errors: &Errors,
        rows: &Arrays<'_>,
        factors: &[&str],
    ) -> Result<Self> {
        errors.check_without_time()?;
        check::at_least_one("factors", factors.len())?;
        if errors.spread.is_some() {
            return Err(Error::Unsupported {
                reason: "a spread has a formula; fit it with Regression",
            });
        }
        let empty = Statistics::of_columns(&rows.summarize(&prior)?.headings())?;
        let groups = factors.iter().map(|&name| Request::new(name, Kind::Labels));
        let keys = rows.keys(&groups.chain(errors.keys()).collect::<Vec<_>>())?;
        let passes = |visit: &mut dyn FnMut(&Rows) -> Result<()>| {
            rows.each_batch(&keys, &mut |mut batch| {
                let groups = batch.keys.drain(..factors.len());
                batch.terms = groups
                    .map(|levels| TermColumns::of_levels(levels.rows(), Some(levels)))
                    .collect();
                visit(&batch)
            })
        };
        let terms = factors.iter().map(|&name| Term::absorbed(name)).collect();
        let model =
            Model { terms, ..Model::with_prior(prior, likelihood) }.with_errors(errors, &[]);
        Answer::of_rows(model, &empty, &passes, &Sampler::seeded(0)).map(Self)
    }

    /// The number of independent indicators, which is what the effects cost in degrees of freedom.
    pub fn rank(&self) -> usize {
        self.0.data.rank()
    }

    /// Each level's effect; see [`Fit::group_effects`](crate::Fit::group_effects).
    ///
    /// # Errors
    /// If there is no such factor, the rows leave its effects open, or `mass` is out of range.
    pub fn group_effects(&self, factor: &str, mass: f64) -> Result<Vec<Estimate>> {
        self.0.group_effects(&ShortNames::default(), factor, mass)
    }

    /// Under sandwich errors, the model with its standard errors and degrees of freedom.
    pub fn sandwich(&self) -> Option<&Sandwich> {
        self.0.sandwich()
    }
}

impl Wrapper for Absorbed {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.0
    }
}
