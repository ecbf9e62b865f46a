//! One fit for each group of rows.

use std::mem::take;

use super::{Fit, Regression, Summarized};
use crate::data::{Batch, Held, Kind, Levels, Memo, Request, Source, spelled_by};
use crate::error::{Error, Result};
use crate::formula::{Design, UnlearnedDesign};
use crate::numerics::linalg;

/// Rows are held until there are this many in all and for each group, which repays a visit to each.
const MIN_HELD: usize = 1 << 17;
const MIN_HELD_EACH: usize = 64;

impl Regression {
    /// One fit for each level of a column, in the levels' order. The source is read once, in any
    /// order, and the groups are fitted side by side. [`tidy`](crate::report::tidy) makes one table
    /// of them.
    ///
    /// Each is the fit of its rows alone, with its own levels, knots and scales. One that cannot be
    /// fitted has its own error and spoils no other. A row with no level is in no group, and `.`
    /// leaves the column out.
    ///
    /// Memory is free of the rows if the terms have nothing to learn and the model works from a
    /// summary. Otherwise the columns that are used are held.
    ///
    /// # Errors
    /// If the settings do not go together, there are several outcomes, a column is unknown, there
    /// is no group, or the source cannot be read.
    pub fn fit_by(&self, source: &impl Source, column: &str) -> Result<Vec<(String, Result<Fit>)>> {
        self.recipe.check()?;
        self.formula.check_one_outcome()?;
        let unlearned = self.unlearned_design(source, Some(column))?;
        let wanted = [unlearned.inputs(), vec![Request::new(column, Kind::Labels)]].concat();
        let requests = spelled_by(source, &wanted)?;
        let mut groups = GroupedFits::new(self, unlearned, &requests);
        self.watcher.watching(source).read(&requests, &mut |batch| groups.add(batch))?;
        if groups.members.is_empty() {
            return Err(Error::data(
                format!("column {column:?}"),
                "no row has a level, so there is no group",
            ));
        }
        groups.finish()
    }
}

struct GroupedFits<'a> {
    regression: &'a Regression,
    unlearned: UnlearnedDesign,
    /// The key is last.
    requests: &'a [Request],
    levels: Levels,
    memo: Memo,
    /// The rows that have not been summarised, and those of each level among them.
    batches: Vec<Batch>,
    members: Vec<Vec<usize>>,
    held: usize,
    route: Route,
    summarized_rows: usize,
    summaries: Vec<Result<Summarized>>,
}

enum Route {
    Undecided,
    /// Every group has this design, and needs only its summary.
    Summarize(Design),
    Hold,
}

impl<'a> GroupedFits<'a> {
    fn new(
        regression: &'a Regression,
        unlearned: UnlearnedDesign,
        requests: &'a [Request],
    ) -> Self {
        Self {
            regression,
            unlearned,
            requests,
            levels: Levels::default(),
            memo: Memo::default(),
            batches: Vec::new(),
            members: Vec::new(),
            held: 0,
            route: Route::Undecided,
            summarized_rows: 0,
            summaries: Vec::new(),
        }
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        batch.check_width(self.requests.len())?;
        if batch.is_padding {
            return Ok(());
        }
        let key = &batch.columns[self.requests.len() - 1];
        let absent = key.missing_rows();
        let present = || (0..key.rows()).filter(|i| absent.binary_search(i).is_err());
        let codes = self.levels.learn(&key.select(present()), &mut self.memo);
        self.members.resize(self.levels.names().len(), Vec::new());
        for (i, code) in present().zip(codes) {
            self.members[code as usize].push(self.held + i);
        }
        self.held += batch.rows();
        if let Route::Undecided = self.route {
            self.route = self.choose_route(&batch)?;
        }
        self.batches.push(batch);
        if self.held >= MIN_HELD.max(MIN_HELD_EACH * self.members.len()) {
            self.summarize()?;
        }
        Ok(())
    }

    /// The first whole row shows which columns are factors.
    fn choose_route(&self, batch: &Batch) -> Result<Route> {
        if self.unlearned.reads_time() {
            return Ok(Route::Hold);
        }
        let mut absent = vec![false; batch.rows()];
        for i in batch.columns.iter().flat_map(|column| column.missing_rows()) {
            absent[i] = true;
        }
        if absent.iter().all(|&absent| absent) {
            return Ok(Route::Undecided);
        }
        let held = Held::new(self.requests, vec![batch.clone()], 0)?;
        let recipe = &self.regression.recipe;
        let all_rows: Vec<usize> = (0..held.rows()).collect();
        Ok(match self.unlearned.clone().learn(&held.part(&all_rows)) {
            Ok(design)
                if !design.depends_on_rows() && !recipe.needs_rows(design.is_one_matrix()) =>
            {
                Route::Summarize(design)
            }
            _ => Route::Hold,
        })
    }

    /// Moves the held rows into their groups' summaries, if those are enough.
    fn summarize(&mut self) -> Result<()> {
        let Route::Summarize(design) = &self.route else { return Ok(()) };
        let held = Held::new(self.requests, take(&mut self.batches), self.summarized_rows)?;
        self.summarized_rows += take(&mut self.held);
        self.summaries.resize(self.members.len(), Summarized::new(design));
        let recipe = &self.regression.recipe;
        let jobs = take(&mut self.summaries).into_iter().zip(self.members.iter_mut().map(take));
        self.summaries = linalg::map(jobs, |(summary, rows)| match rows[..] {
            [] => summary,
            _ => summary?.add(design, recipe, &held.part(&rows)),
        });
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<(String, Result<Fit>)>> {
        self.summarize()?;
        let held = Held::new(self.requests, self.batches, 0)?;
        let Self { regression, unlearned, levels, members, route, .. } = self;
        let mut summaries: Vec<_> = self.summaries.into_iter().map(Some).collect();
        let job = |k: usize| (k, summaries.get_mut(k).and_then(Option::take));
        let jobs = levels.order().into_iter().map(job).collect();
        regression.watcher.fit_all(jobs, |(k, summary)| {
            let rows = held.part(&members[k]);
            let recipe = &regression.recipe;
            let sampler = recipe.sampler.sampler();
            let fit = match (&route, summary) {
                (Route::Summarize(design), Some(summary)) => {
                    summary.and_then(|summary| summary.fit(design.clone(), recipe, &rows, &sampler))
                }
                _ => regression.fit_unlearned(unlearned.clone(), &rows, &sampler),
            };
            (levels.names()[k].clone(), fit)
        })
    }
}
