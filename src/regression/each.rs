//! One fit for each outcome of `cbind`.

use super::following::learn_and_sum;
use super::shared::SharedSums;
use super::{Fit, Regression, Summarized};
use crate::answers::analysis::FittedRows;
use crate::data::{Held, Request, Source, Steady, batches, spelled_by};
use crate::error::{Error, Result};
use crate::formula::{Design, Outcome, UnlearnedDesign};

impl Regression {
    /// One fit for each outcome of `cbind(a, b, …) ~ terms`, with its name, in that order. Each is
    /// the fit of that outcome alone, to the rows that have it. One that cannot be fitted has its
    /// own error and spoils no other. `.` leaves all the outcomes out.
    ///
    /// They share their readings and one factorisation, in memory free of the rows. An outcome is
    /// fitted by itself, from columns held in memory, if the model has lags or needs its rows again, or the rows
    /// that it lacks would change a level, knot or scale.
    ///
    /// ```
    /// use bayeslm::{Fitted, Regression, data::Table};
    ///
    /// let table = Table::new()
    ///     .with_numbers("market", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
    ///     .with_numbers("oil", vec![1.0, 3.0, 2.0, 5.0, 4.0])?
    ///     .with_numbers("gold", vec![f64::NAN, 4.0, 1.0, 2.0, 0.0])?;
    /// let fits = Regression::new("cbind(oil, gold) ~ market")?.fit_each(&table)?;
    ///
    /// let (name, gold) = fits[1].clone();
    /// let gold = gold?;
    /// assert_eq!(name, "gold");
    /// assert_eq!(gold.rows(), 4.0);
    /// assert!((gold.coefficient_named("market")?.mean() + 1.1).abs() < 1e-14);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the settings do not go together, a column is unknown, or the source cannot be read.
    pub fn fit_each(&self, source: &impl Source) -> Result<Vec<(String, Result<Fit>)>> {
        self.recipe.check()?;
        let all = self.unlearned_design(source, None)?;
        let outcomes = all.each_outcome()?;
        let watched = self.watcher.watching(source);
        let shared_source = source.share();
        let source = Steady::new(&watched);
        let shared = match self.summarize_together(&all, &outcomes, &source) {
            Ok(shared) => shared,
            // A bad value may matter to only some of the outcomes.
            Err(Error::Data { .. }) => vec![None; outcomes.len()],
            Err(error) => return Err(error),
        };
        let jobs: Vec<_> = outcomes.into_iter().zip(shared).collect();
        let apart = jobs.iter().filter(|(_, shared)| shared.is_none());
        let mut requests = inputs_of(apart.map(|(outcome, _)| outcome));
        let mut rows = Vec::new();
        if !requests.is_empty() {
            requests = spelled_by(&source, &requests)?;
            rows = batches(&source, &requests)?;
        }
        let held = Held::new(&requests, rows, 0)?;
        let rows: Vec<usize> = (0..held.rows()).collect();
        self.watcher.fit_all(jobs, |(Outcome { name, unlearned }, shared)| {
            let rows = held.part(&rows);
            let sampler = self.recipe.sampler.sampler();
            let fit = match shared {
                Some((design, summary)) => summary.fit(design, &self.recipe, &rows, &sampler),
                None => self.fit_unlearned(unlearned, &rows, &sampler),
            };
            let with_rows = |fit: Fit| Fit {
                fitted_rows: FittedRows::of(&fit.design, || shared_source.clone()),
                ..fit
            };
            (name, fit.map(with_rows))
        })
    }

    /// The design and summary of each outcome that can share them with the others.
    fn summarize_together(
        &self,
        all: &UnlearnedDesign,
        outcomes: &[Outcome],
        source: &dyn Source,
    ) -> Result<Vec<Option<(Design, Summarized)>>> {
        let recipe = &self.recipe;
        let mut all = all.clone();
        if !all.has_lags() {
            all.learn_time(source)?;
        }
        let has_both_weights = recipe.precisions.is_some() && recipe.counts.is_some();
        if recipe.needs_rows(all.is_one_matrix())
            || has_both_weights
            || all.scales_an_outcome()
            || all.has_lags()
        {
            // A model that is refused is so once, and not for each outcome.
            recipe.model(&all.learn(source)?)?;
            return Ok(vec![None; outcomes.len()]);
        }
        let empty = |design: &Design| SharedSums::new(design, outcomes.len());
        let (design, sums, pass) = learn_and_sum(all, recipe, source, &empty)?;
        let missing =
            pass.missing.by_column.iter().map(|(name, count)| (&**name, *count)).collect();
        let own = |(outcome, mut summary): (&Outcome, Summarized)| {
            // A level that it lacks leaves its columns collinear.
            let is_alike = summary.reading.missing.rows == 0
                || !design.depends_on_rows()
                || !design.has_learned_numbers() && summary.statistics.check_full_rank().is_ok();
            summary.reading.rows = pass.rows;
            summary.reading.missing.merge(&outcome.unlearned.own_part(&pass.missing, &missing));
            if !is_alike {
                return Ok(None);
            }
            let own_design = outcome.unlearned.clone().like(&design)?;
            Ok(Some((own_design, summary)))
        };
        outcomes.iter().zip(sums.into_summaries()).map(own).collect()
    }
}

/// The columns that these outcomes' fits read, each once.
fn inputs_of<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<Request> {
    let mut seen = foldhash::HashSet::default();
    let inputs = outcomes.flat_map(|outcome| outcome.unlearned.inputs());
    inputs.filter(|input| seen.insert(input.clone())).collect()
}
