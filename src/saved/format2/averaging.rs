//! A model average in format 2 that is sampled, or has candidates of several columns.

use serde::{Deserialize, Serialize};

use super::sampled::Settings;
use crate::saved::averaging::{GeneralAverageRecord, ModelAverageRecord, VisitsRecord};
use crate::saved::number::Numbers;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct GeneralAverage {
    average: ModelAverageRecord,
    together: Vec<Vec<usize>>,
    visits: Option<Visits>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Visits {
    sampler: Settings,
    stopped_early: bool,
    models: Vec<(Vec<usize>, usize)>,
    inclusion: Numbers,
    errors: Numbers,
}

impl GeneralAverage {
    pub(super) fn upgrade(self) -> GeneralAverageRecord {
        let mut record = self.average.into_general();
        record.space.together = self.together;
        record.visits =
            self.visits.map(|Visits { sampler, stopped_early, models, inclusion, errors }| {
                VisitsRecord {
                    sampler: sampler.upgrade(),
                    stopped_early,
                    models,
                    inclusion,
                    errors,
                }
            });
        record
    }
}
