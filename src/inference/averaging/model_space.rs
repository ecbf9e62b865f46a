//! Which models there are, and the two ways to average over them.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::blocks::ModelBlocks;
use super::search::SubsetSearch;
use super::space::Space;
use super::visits::Visits;
use super::{MAX_CANDIDATES, ModelAverage, ModelSpace};
use crate::error::{Error, Result, check};
use crate::inference::sampling::{Length, Progress, Report, Sampler};
use crate::statistics::Statistics;

/// A step keeps its subset, which is seldom longer than this.
const NUMBERS_A_STEP: usize = 64;

impl ModelSpace {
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
            progress(Progress::solving(done, total)).continue_value().ok_or(Error::Stopped)
        })
    }

    fn list(&self, statistics: &Statistics, report: Report<'_>) -> Result<ModelAverage> {
        let candidates = self.candidates(statistics)?;
        check::at_most(
            "candidates to enumerate, and not sample,",
            candidates.len(),
            MAX_CANDIDATES,
        )?;
        let space = Space::new(statistics, self)?;
        let (average, blocks) = ModelBlocks::enumerate(&space, report)?;
        ModelAverage::listed(space, &average, blocks)
    }

    /// Explores the subsets of any number of candidates by Markov chains, also with more columns
    /// than rows. With many, take a model prior that favours few of them.
    ///
    /// A default run draws on until each inclusion probability has a Monte Carlo error of at most
    /// 0.005, and past its limit ends in [`Error::NotMixed`].
    pub fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<ModelAverage> {
        let space = Arc::new(Space::new(statistics, self)?);
        let search = SubsetSearch::new(&space);
        sampler.walk(
            NUMBERS_A_STEP,
            Length::LONG,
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
        self.list(statistics, &|done, total| sampler.report(done, total))
    }

    /// The columns of each candidate, the widest first.
    pub(super) fn candidates(&self, statistics: &Statistics) -> Result<Vec<Vec<usize>>> {
        let intercept = statistics.intercept();
        if intercept.is_none() && self.absorbed == 0 {
            return Err(Error::NeedsIntercept { method: "model averaging" });
        }
        let mut named = [&self.always[..], &self.together.concat()].concat();
        statistics.names.check_columns(statistics.columns(), &named)?;
        named.sort_unstable();
        let single = (0..statistics.columns()).filter(|j| named.binary_search(j).is_err());
        let mut all: Vec<_> =
            self.together.iter().cloned().chain(single.map(|j| vec![j])).collect();
        for columns in all.iter_mut() {
            columns.retain(|&j| Some(j) != intercept);
        }
        all.retain(|columns| !columns.is_empty());
        all.sort_by_key(|columns| (std::cmp::Reverse(columns.len()), columns[0]));
        Ok(all)
    }
}
