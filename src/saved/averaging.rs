//! The records of model averages.

use serde::{Deserialize, Serialize};

use super::core::{LikelihoodRecord, StatisticsRecord};
use super::number::{Number, Numbers};
use super::shrinkage::{GPriorRecord, ModelPriorRecord, Seed, SettingsRecord};
use crate::error::{Result, check};
use crate::inference::averaging::{ModelAverage, Visited, Visits};
use crate::model::ModelSpace;

/// An enumeration of single columns, as format 2 wrote it.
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
    statistics: StatisticsRecord,
    pub space: SpaceRecord,
    draws: usize,
    seed: Seed,
    pub visits: Option<VisitsRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpaceRecord {
    g_prior: GPriorRecord,
    model_prior: ModelPriorRecord,
    always: Vec<usize>,
    pub together: Vec<Vec<usize>>,
    requirements: Vec<(usize, usize)>,
    likelihood: LikelihoodRecord,
    prior_width: Number,
    absorbed: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VisitsRecord {
    pub sampler: SettingsRecord,
    pub stopped_early: bool,
    pub models: Vec<(Vec<usize>, usize)>,
    pub inclusion: Numbers,
    pub errors: Numbers,
}

impl ModelAverageRecord {
    pub fn into_general(self) -> GeneralAverageRecord {
        let space =
            ModelSpace::new(self.g_prior.into(), self.model_prior.into()).keeping(&self.always);
        GeneralAverageRecord {
            statistics: self.statistics,
            space: SpaceRecord::of(&space),
            draws: self.draws,
            seed: self.seed,
            visits: None,
        }
    }

    pub fn restore(self) -> Result<ModelAverage> {
        self.into_general().restore()
    }
}

impl GeneralAverageRecord {
    pub fn of(average: &ModelAverage) -> Self {
        let visits = average.visits().map(|visits| VisitsRecord {
            sampler: SettingsRecord::of(visits.settings),
            stopped_early: visits.stopped_early,
            models: visits
                .models
                .iter()
                .map(|model| (model.candidates.clone(), model.count))
                .collect(),
            inclusion: Numbers::of(&visits.inclusion),
            errors: Numbers::of(&visits.errors),
        });
        Self {
            statistics: StatisticsRecord::of(average.statistics()),
            space: SpaceRecord::of(average.model_space()),
            draws: average.draw_count,
            seed: average.seed.into(),
            visits,
        }
    }

    pub fn restore(self) -> Result<ModelAverage> {
        let space = self.space.restore()?;
        let statistics = self.statistics.restore()?;
        let average = match self.visits {
            Some(visits) => ModelAverage::restore(&statistics, &space, visits.restore()?)?,
            None => space.enumerate(&statistics)?,
        };
        average.with_draws(self.draws, self.seed.into())
    }
}

impl SpaceRecord {
    pub fn of(space: &ModelSpace) -> Self {
        Self {
            g_prior: space.g_prior.into(),
            model_prior: space.model_prior.into(),
            always: space.always.clone(),
            together: space.together.clone(),
            requirements: space.requirements.clone(),
            likelihood: LikelihoodRecord::of(&space.likelihood),
            prior_width: Number(space.prior_width),
            absorbed: space.absorbed,
        }
    }

    pub fn restore(self) -> Result<ModelSpace> {
        Ok(ModelSpace {
            g_prior: self.g_prior.into(),
            model_prior: self.model_prior.into(),
            always: self.always,
            together: self.together,
            requirements: self.requirements,
            likelihood: self.likelihood.restore()?,
            prior_width: check::POSITIVE.scalar("the priors' width", self.prior_width.0)?,
            absorbed: self.absorbed,
        })
    }
}

impl VisitsRecord {
    fn restore(self) -> Result<Visits> {
        let count = self.inclusion.len();
        Ok(Visits {
            models: self
                .models
                .into_iter()
                .map(|(candidates, count)| Visited { candidates, count })
                .collect(),
            inclusion: self.inclusion.vector("inclusion entries", count, check::SHARE)?.into(),
            errors: self.errors.vector("error entries", count, check::SHARE)?.into(),
            settings: self.sampler.restore()?,
            stopped_early: self.stopped_early,
        })
    }
}
