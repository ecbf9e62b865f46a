//! Which models there are, and the two ways to average over them.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::blocks::Blocks;
use super::search::Search;
use super::space::Space;
use super::visits::Visits;
use super::{GPrior, MAX_CANDIDATES, ModelAverage, ModelPrior};
use crate::error::{Error, Result, check};
use crate::inference::mcmc::{Progress, Sampler, Tell};
use crate::statistics::Statistics;

/// The models to average over, and their priors. Each column but the intercept is a candidate by
/// itself, unless it is kept or goes together with others.
///
/// ```
/// use bayeslm::averaging::{GPrior, ModelPrior, ModelSpace};
/// use bayeslm::{Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0, 7.0])?;
/// let space = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Uniform);
/// let average = space.keeping(&[1]).together(&[2, 3]).enumerate(&statistics)?;
///
/// assert_eq!(average.best_models(8).len(), 2);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Averaging fails if there is no intercept, a prior's parameter is out of range, rows have been
/// forgotten, or the posterior is improper; and if a column that is named is absent or named twice,
/// or those that are kept are collinear.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ModelSpace {
    pub(crate) g_prior: GPrior,
    pub(crate) model_prior: ModelPrior,
    pub(crate) always: Vec<usize>,
    pub(crate) together: Vec<Vec<usize>>,
}

impl ModelSpace {
    /// Every subset of the columns.
    pub fn new(g_prior: GPrior, model_prior: ModelPrior) -> Self {
        Self { g_prior, model_prior, always: Vec::new(), together: Vec::new() }
    }

    /// Puts these columns in every model. They share the g-prior, and are not candidates.
    pub fn keeping(mut self, columns: &[usize]) -> Self {
        self.always.extend(columns);
        self
    }

    /// Makes one candidate of these columns, such as a factor's, so that they enter and leave
    /// together. The model prior counts them once.
    pub fn together(mut self, columns: &[usize]) -> Self {
        self.together.push(columns.to_vec());
        self
    }

    /// Averages over every subset of at most 25 candidates, in a few megabytes. A subset with
    /// collinear columns has probability 0.
    pub fn enumerate(&self, statistics: &Statistics) -> Result<ModelAverage> {
        self.enumerate_with_progress(statistics, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `progress` on the caller's thread at least every 2¹⁸ subsets. If it breaks,
    /// the work ends with [`Error::Stopped`].
    pub fn enumerate_with_progress(
        &self,
        statistics: &Statistics,
        progress: impl Fn(Progress) -> ControlFlow<()>,
    ) -> Result<ModelAverage> {
        self.list(statistics, &|done, total| {
            progress(Progress { done, total }).continue_value().ok_or(Error::Stopped)
        })
    }

    fn list(&self, statistics: &Statistics, tell: Tell<'_>) -> Result<ModelAverage> {
        let candidates = self.candidates(statistics)?;
        check::at_most(
            "candidates to enumerate, and not sample,",
            candidates.len(),
            MAX_CANDIDATES,
        )?;
        let space = Space::new(statistics, self)?;
        let (average, blocks) = Blocks::enumerate(&space, tell)?;
        ModelAverage::listed(space, &average, blocks)
    }

    /// Explores the subsets of any number of candidates by Markov chains, also with more columns
    /// than rows. With many, take a model prior that favours few of them.
    ///
    /// A default run draws on until each inclusion probability has a Monte Carlo error of at most
    /// 0.005, and past its limit ends in [`Error::NotMixed`].
    pub fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<ModelAverage> {
        let space = Arc::new(Space::new(statistics, self)?);
        let search = Search::new(&space);
        // A step keeps its subset, which is seldom longer than this.
        sampler.walk(
            64,
            |rng| search.chain(rng),
            |chains, stopped_early| {
                let records: Vec<_> = chains.iter().map(|chain| &chain.record).collect();
                let visits = Visits::new(&space, &records, sampler.settings(), stopped_early);
                Ok(ModelAverage::sampled(space.clone(), visits))
            },
        )
    }

    /// The exact average where there can be one.
    pub(crate) fn average(
        &self,
        statistics: &Statistics,
        sampler: &Sampler<'_>,
    ) -> Result<ModelAverage> {
        if self.candidates(statistics)?.len() > MAX_CANDIDATES {
            return self.sample(statistics, sampler);
        }
        self.list(statistics, &|done, total| sampler.tell(done, total))
    }

    /// The columns of each candidate, the widest first.
    pub(super) fn candidates(&self, statistics: &Statistics) -> Result<Vec<Vec<usize>>> {
        let intercept =
            statistics.intercept().ok_or(Error::NeedsIntercept { method: "model averaging" })?;
        let mut named = [&self.always[..], &self.together.concat()].concat();
        statistics.names.check_columns(statistics.columns(), &named)?;
        named.sort_unstable();
        let single = (0..statistics.columns()).filter(|j| named.binary_search(j).is_err());
        let mut all: Vec<_> =
            self.together.iter().cloned().chain(single.map(|j| vec![j])).collect();
        all.iter_mut().for_each(|columns| columns.retain(|&j| j != intercept));
        all.retain(|columns| !columns.is_empty());
        all.sort_by_key(|columns| (std::cmp::Reverse(columns.len()), columns[0]));
        Ok(all)
    }
}
