//! A backtest of a regression on a table, in which nothing is learned from a forecast's future.

mod schedule;
mod scoring;
mod updating;

use self::schedule::{Origin, Schedule};
use super::{Fit, Regression};
use crate::answers::evaluate::{Scored, WalkForward};
use crate::data::{Held, Source, Steady, batches, spelled_by};
use crate::error::{Error, Result, check};
use crate::formula::{Feedback, UnlearnedDesign};

/// What every step of a walk needs.
struct Walk<'a> {
    regression: &'a Regression,
    unlearned: &'a UnlearnedDesign,
    feedback: Feedback,
    /// The table's rows, with any lags as columns.
    held: &'a Held<'a>,
    schedule: Schedule<'a>,
}

/// The forecasts so far.
#[derive(Default)]
struct Scores {
    scored: Vec<Scored>,
    /// Why the first row that could not be predicted could not.
    first_refusal: Option<Error>,
}

impl Scores {
    fn add(&mut self, other: Self) {
        self.scored.extend(other.scored);
        self.first_refusal = self.first_refusal.take().or(other.first_refusal);
    }
}

impl Regression {
    /// Backtests the model: each row is [forecast](Fit::forecast) from a fit to the periods that were
    /// over `horizon` periods before it. Levels, knots, scales and priors are learned from those alone, and
    /// any later lags of the outcome are fed forward. The row's other inputs are taken as known.
    ///
    /// The first fit has `warm_up` periods. Without [`time`](Self::time) or [`panel`](Self::panel), each
    /// row is a period. An outcome that leads by k periods is known only then, so its horizon is at least
    /// k. A row is not scored if a fit would leave it or a step towards it out, or if the past says
    /// nothing about its level. The scores' means count each row by its frequency or sampling weight.
    ///
    /// A model with a normal prior, normal errors and no knots or scales to learn is updated row by row.
    /// Any other is fitted again for each period. The model's columns are held in memory.
    ///
    /// ```
    /// use bayeslm::{Regression, data::Table};
    ///
    /// let table = Table::new().with_numbers("y", vec![1.0, 3.0, 5.0, 7.0, 9.0])?;
    /// let walk = Regression::new("y ~ 1")?.walk_forward(&table, 2, 3)?;
    ///
    /// assert_eq!(walk.scored_rows(), [4]);
    /// assert!((walk.rmse() - 6.0).abs() < 1e-14);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); if the horizon is 0 or no row is left to forecast; and [`Error::AtRow`] if
    /// the model fails for a row, as one with a flat prior does when the warm-up is too short.
    pub fn walk_forward(
        &self,
        source: &impl Source,
        horizon: usize,
        warm_up: usize,
    ) -> Result<WalkForward<f64>> {
        self.recipe.check()?;
        self.formula.check_one_outcome()?;
        check::at_least_one("horizon", horizon)?;
        let unlearned = &self.unlearned_design(source, None)?;
        let watched = self.watcher.watching(source);
        let steady = Steady::new(&watched);
        let series = unlearned.in_time(&steady)?;
        let feedback = unlearned.feedback(&series)?;
        let requests = unlearned.series_inputs();
        let all_batches = batches(series.source(), &spelled_by(series.source(), requests)?)?;
        let held = &Held::new(requests, all_batches, 0)?;

        let horizon = horizon.max(feedback.lead.max(0) as usize);
        let schedule =
            Schedule::new(unlearned, held, series.timeline(), &feedback, horizon, warm_up)?;
        let walk = Walk { regression: self, unlearned, feedback, held, schedule };
        let scores = if walk.can_update() { walk.by_updating()? } else { walk.by_refitting()? };
        if scores.scored.is_empty() {
            let purpose = "a forecast after this warm-up and horizon";
            let too_few = Error::too_few_rows(series.rows() as f64, purpose);
            return Err(scores.first_refusal.unwrap_or(too_few));
        }
        Ok(WalkForward::of_scored(scores.scored))
    }
}

impl Walk<'_> {
    fn fit_at(&self, origin: &Origin) -> Result<Fit> {
        let past = self.held.part(&self.schedule.rows[..origin.known]);
        let sampler = self.regression.recipe.sampler.sampler();
        let fit = self.regression.fit_timed(self.unlearned.clone(), &past, &sampler);
        fit.map_err(|error| self.schedule.at_origin(error, origin))
    }

    fn by_refitting(&self) -> Result<Scores> {
        let score = |origin: &Origin| {
            let fit = self.fit_at(origin)?;
            self.score(&fit.design, &fit.answer, origin)
        };
        // A warm-up that is too short should not have to wait for all the other fits.
        let Some((first, later)) = self.schedule.origins.split_first() else {
            return Ok(Scores::default());
        };
        let mut scores = score(first)?;
        for more in self.regression.watcher.fit_all(later.iter().collect(), score)? {
            scores.add(more?);
        }
        Ok(scores)
    }
}
