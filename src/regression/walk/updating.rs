//! A walk whose posterior is exact, and takes in each row as it becomes known.
//!
//! A fit's columns serve until a row has a level that is new to them. The walk then fits afresh.

use super::schedule::Origin;
use super::{Scores, Walk};
use crate::answers::evaluate::Scored;
use crate::answers::forecast::Autoregression;
use crate::data::BATCH_ROWS;
use crate::error::Result;
use crate::formula::OwnLag;
use crate::inference::answer::Answer;
use crate::inference::fitted::{Fitted, Private};
use crate::model::of_design::each_batch;
use crate::model::{CoefficientPrior, Rows};
use crate::posterior::Posterior;
use crate::regression::{Fit, Slopes};
use crate::statistics::{Tally, with_row};

/// Progress is reported once in so many periods.
const PERIODS_PER_REPORT: usize = 1024;

/// A fit, with the rows that have come since.
struct Updated<'a> {
    walk: &'a Walk<'a>,
    fit: &'a Fit,
    posterior: Posterior<f64>,
    /// So many of the schedule's places are in the posterior.
    known: usize,
    /// Some places in the fit's columns, from this one on.
    written: Rows,
    first_written: usize,
    own_lags: Option<Vec<OwnLag>>,
}

impl Walk<'_> {
    pub(super) fn can_update(&self) -> bool {
        let recipe = &self.regression.recipe;
        matches!(recipe.slopes, Slopes::Flat | Slopes::WeaklyInformative | Slopes::ZellnerG(_))
            && self.unlearned.learns_only_levels()
            && !recipe.needs_rows(self.unlearned.is_one_matrix())
    }

    pub(super) fn by_updating(&self) -> Result<Scores> {
        let total = self.schedule.origins.len();
        let mut origins = self.schedule.origins.iter().zip(1..).peekable();
        let mut scores = Scores::default();
        while let Some((origin, done)) = origins.next() {
            let fit = self.fit_at(origin)?;
            scores.add(self.score(&fit.design, &fit.answer, origin)?);
            self.regression.watcher.report_fits(done, total)?;
            let Some(mut updated) = Updated::new(self, &fit, origin) else { continue };
            while let Some((origin, done)) =
                origins.next_if(|(origin, _)| updated.can_write(origin))
            {
                let at_origin = |error| self.schedule.at_origin(error, origin);
                updated.learn(origin).map_err(at_origin)?;
                updated
                    .score(origin, &mut scores)
                    .map_err(|error| at_origin(error.without_row()))?;
                if done % PERIODS_PER_REPORT == 0 || done == total {
                    self.regression.watcher.report_fits(done, total)?;
                }
            }
        }
        Ok(scores)
    }
}

impl<'a> Updated<'a> {
    /// `None` if the fit left columns out, which any later row may identify.
    fn new(walk: &'a Walk<'a>, fit: &'a Fit, origin: &Origin) -> Option<Self> {
        let has_all_columns = fit.design.omitted().columns.is_empty();
        Some(Self {
            posterior: fit.answer.exact_posterior(Private).filter(|_| has_all_columns)?,
            known: origin.known,
            written: Rows::at(Default::default()),
            first_written: origin.known,
            own_lags: fit.design.own_lags(&walk.feedback),
            walk,
            fit,
        })
    }

    /// Whether the fit's columns hold every row up to an origin's targets. It writes a batch ahead, or as
    /// much of one as comes before a new level.
    fn can_write(&mut self, origin: &Origin) -> bool {
        if origin.targets.end <= self.first_written + self.written.len() {
            return true;
        }
        let rows = &self.walk.schedule.rows;
        let mut ahead = BATCH_ROWS.min(rows.len() - origin.targets.end);
        loop {
            let source = self.walk.held.part(&rows[self.known..origin.targets.end + ahead]);
            match Rows::collect(&|visit| each_batch(&self.fit.design, &source, 0, visit)) {
                Ok(written) => {
                    self.written = written;
                    self.first_written = self.known;
                    return true;
                }
                Err(_) if ahead == 0 => return false,
                Err(_) => ahead /= 2,
            }
        }
    }

    fn learn(&mut self, origin: &Origin) -> Result<()> {
        let weights = self.written.weights();
        for row in self.known - self.first_written..origin.known - self.first_written {
            let tally = Tally::of::<f64>(weights.precision(row), weights.count(row));
            let x = self.written.x.row(row);
            with_row(&x, self.written.y[row], |entries| self.posterior.add_row(entries, tally));
        }
        self.known = origin.known;
        let model = &self.fit.answer.model;
        if let CoefficientPrior::Normal(prior) = &model.coefficients
            && self.fit.recipe.slopes != Slopes::Flat
        {
            let scaled_again = prior.for_rows(self.posterior.statistics(), model.prior_width)?;
            self.posterior = self.posterior.with_prior(scaled_again)?;
        }
        Ok(())
    }

    fn score(&self, origin: &Origin, scores: &mut Scores) -> Result<()> {
        let schedule = &self.walk.schedule;
        let Some(autoregression) = self.autoregression()? else {
            let model = self.fit.answer.model.clone();
            let sampler = self.fit.recipe.sampler.sampler();
            let answer = Answer::of_statistics(model, self.posterior.statistics(), &sampler)?;
            scores.add(self.walk.score(&self.fit.design, &answer, origin)?);
            return Ok(());
        };
        for target in origin.targets.clone() {
            let Some(mut steps) = schedule.steps_to(target) else { continue };
            for place in steps.iter_mut().flatten() {
                *place -= self.first_written;
            }
            let forecast = autoregression.forecast(&self.written, &steps)?;
            scores.scored.push(Scored { forecast, observation: schedule.observations[target] });
        }
        Ok(())
    }

    /// `None` if the forecasts need paths.
    fn autoregression(&self) -> Result<Option<Autoregression<'_>>> {
        let schedule = &self.walk.schedule;
        let own_lags =
            if schedule.feeds_outcomes() { self.own_lags.as_deref() } else { Some(&[][..]) };
        let Some(own_lags) = own_lags else { return Ok(None) };
        let autoregression = Autoregression::new(&self.posterior, own_lags)?;
        Ok(autoregression.is_straight(schedule.horizon)?.then_some(autoregression))
    }
}
