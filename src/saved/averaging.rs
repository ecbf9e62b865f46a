//! The records of model averages.

use serde::{Deserialize, Serialize};

use super::core::StatisticsRecord;
use super::number::Numbers;
use super::shrinkage::{GPriorRecord, ModelPriorRecord, Seed, SettingsRecord};
use crate::error::{Result, check};
use crate::inference::averaging::{ModelAverage, ModelSpace, Visits};

/// It is enough for an enumeration of single columns.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelAverageRecord {
    statistics: StatisticsRecord,
    g_prior: GPriorRecord,
    model_prior: ModelPriorRecord,
    always: Vec<usize>,
    draws: usize,
    seed: Seed,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GeneralAverageRecord {
    average: ModelAverageRecord,
    together: Vec<Vec<usize>>,
    visits: Option<VisitsRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct VisitsRecord {
    sampler: SettingsRecord,
    stopped_early: bool,
    models: Vec<(Vec<usize>, usize)>,
    inclusion: Numbers,
    errors: Numbers,
}

impl ModelAverageRecord {
    pub fn restore(self) -> Result<ModelAverage> {
        GeneralAverageRecord { average: self, together: Vec::new(), visits: None }.restore()
    }
}

impl GeneralAverageRecord {
    pub fn of(average: &ModelAverage) -> Self {
        let ModelSpace { g_prior, model_prior, always, together } = average.model_space().clone();
        let visits = average.visits().map(|visits| VisitsRecord {
            sampler: SettingsRecord::of(visits.settings),
            stopped_early: visits.stopped_early,
            models: visits.models.clone(),
            inclusion: Numbers::of(&visits.inclusion),
            errors: Numbers::of(&visits.errors),
        });
        let average = ModelAverageRecord {
            statistics: StatisticsRecord::of(average.statistics()),
            g_prior: g_prior.into(),
            model_prior: model_prior.into(),
            always,
            draws: average.draw_count,
            seed: average.seed.into(),
        };
        Self { average, together, visits }
    }

    /// Wraps the shorter record if that says it all.
    pub fn shortest<T>(self, plain: fn(ModelAverageRecord) -> T, general: fn(Self) -> T) -> T {
        if self.together.is_empty() && self.visits.is_none() {
            plain(self.average)
        } else {
            general(self)
        }
    }

    pub fn restore(self) -> Result<ModelAverage> {
        let ModelAverageRecord { statistics, g_prior, model_prior, always, draws, seed } =
            self.average;
        let (g_prior, model_prior, together) = (g_prior.into(), model_prior.into(), self.together);
        let (space, statistics) =
            (ModelSpace { g_prior, model_prior, always, together }, statistics.restore()?);
        let average = match self.visits {
            Some(visits) => ModelAverage::restore(&statistics, &space, visits.restore()?)?,
            None => space.enumerate(&statistics)?,
        };
        average.with_draws(draws, seed.into())
    }
}

impl VisitsRecord {
    fn restore(self) -> Result<Visits> {
        let count = self.inclusion.len();
        Ok(Visits {
            models: self.models,
            inclusion: self.inclusion.vector("inclusion entries", count, check::SHARE)?.into(),
            errors: self.errors.vector("error entries", count, check::SHARE)?.into(),
            settings: self.sampler.restore()?,
            stopped_early: self.stopped_early,
        })
    }
}
