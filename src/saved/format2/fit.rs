//! A fitted regression in format 2.

use serde::{Deserialize, Serialize};

use super::averaging::GeneralAverage;
use super::design::Design;
use super::multilevel::{Absorbed, IidModel, Multilevel};
use super::sampled::{Sampled, Settings, StudentTV2, Varying};
use super::sandwich::Sandwich;
use crate::error::Result;
use crate::inference::answer::{Answer, Data, Solution};
use crate::inference::averaging::ModelAverage;
use crate::inference::sampling;
use crate::likelihood::Likelihood;
use crate::model::{CoefficientPrior, Errors, Model, Shrinkage, ShrinkagePrior};
use crate::saved::answer::{AnswerRecord, restore_row_weights};
use crate::saved::averaging::ModelAverageRecord;
use crate::saved::core::{LikelihoodRecord, PosteriorRecord};
use crate::saved::errors::{ErrorsRecord, FamilyRecord};
use crate::saved::fit::{FitRecord, SlopesRecord};
use crate::saved::model::StatedRecord;
use crate::saved::number::Number;
use crate::saved::shrinkage::{EmpiricalBayesRecord, Seed};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Fit {
    design: Design,
    stated: Vec<StatedRecord>,
    slopes: SlopesRecord,
    likelihood: LikelihoodRecord,
    errors: Assumed,
    precision_weights: Option<String>,
    frequency_weights: Option<String>,
    sampler: Settings,
    rows_read: usize,
    rows_missing: usize,
    missing_by_column: Vec<(String, usize)>,
    fingerprint: Seed,
    positions: Vec<usize>,
    model: Engine,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Assumed {
    family: Family,
    stata: bool,
    time: Option<String>,
    panel: bool,
    degrees_of_freedom: Option<Number>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Family {
    Normal,
    Robust,
    Clustered(Vec<String>),
    Serial,
    NeweyWest(usize),
    StudentT,
    Varying(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Engine {
    Exact(PosteriorRecord),
    Ridge(EmpiricalBayesRecord),
    Sampled(Sampled),
    Averaged(ModelAverageRecord),
    Sandwich(Sandwich),
    StudentT(StudentTV2),
    Varying(Varying),
    Multilevel(Multilevel),
    Absorbed(Absorbed),
    GeneralAverage(GeneralAverage),
}

impl Fit {
    pub(super) fn upgrade(self) -> Result<FitRecord> {
        let errors = self.errors.upgrade().restore()?;
        let settings = self.sampler.upgrade().restore()?;
        Ok(FitRecord {
            design: self.design.upgrade(self.frequency_weights.is_some()),
            stated: self.stated,
            free_interactions: matches!(self.slopes, SlopesRecord::Average(..)),
            slopes: self.slopes,
            likelihood: self.likelihood,
            errors: ErrorsRecord::of(&errors),
            precision_weights: self.precision_weights,
            frequency_weights: self.frequency_weights,
            rows_outside_subset: 0,
            rows_read: self.rows_read,
            rows_missing: self.rows_missing,
            missing_by_column: self.missing_by_column,
            fingerprint: self.fingerprint,
            positions: self.positions,
            answer: AnswerRecord::of(&self.model.restore(&errors, settings)?),
            all_columns: None,
        })
    }
}

impl Assumed {
    fn upgrade(self) -> ErrorsRecord {
        let Self { family, stata, time, panel, degrees_of_freedom } = self;
        let mut spread = None;
        let family = match family {
            Family::Normal => FamilyRecord::Normal,
            Family::Robust => FamilyRecord::Robust,
            Family::Clustered(columns) => FamilyRecord::Clustered(columns),
            Family::Serial => FamilyRecord::Serial,
            Family::NeweyWest(lags) => FamilyRecord::NeweyWest(lags),
            Family::StudentT => FamilyRecord::StudentT,
            Family::Varying(terms) => {
                spread = Some(terms);
                FamilyRecord::Normal
            }
        };
        ErrorsRecord { family, stata, time, panel, degrees_of_freedom, spread }
    }
}

impl Engine {
    fn restore(self, errors: &Errors, settings: sampling::Settings) -> Result<Answer> {
        match self {
            Self::Exact(record) => IidModel::Exact(record).restore(errors, None, settings),
            Self::Sandwich(record) => IidModel::Sandwich(record).restore(errors, None, settings),
            Self::Absorbed(record) => record.restore(errors, settings),
            Self::Multilevel(record) => record.restore(),
            Self::Sampled(record) | Self::Varying(Varying(record)) => record.restore(),
            Self::StudentT(StudentTV2 { posterior, row_weights }) => {
                let answer = posterior.restore()?;
                restore_row_weights(&answer, &row_weights)?;
                Ok(answer)
            }
            Self::Ridge(record) => {
                let shrinkage = Shrinkage {
                    prior: ShrinkagePrior::Ridge,
                    scaling: record.scaling.into(),
                    baselines: Vec::new(),
                };
                let model = Model::new(
                    CoefficientPrior::Shrinkage(shrinkage),
                    Likelihood::unknown_variance(),
                );
                Answer::of_statistics(model, &record.statistics.restore()?, &settings.sampler())
            }
            Self::Averaged(record) => of_average(record.restore()?, settings),
            Self::GeneralAverage(record) => of_average(record.upgrade().restore()?, settings),
        }
    }
}

fn of_average(average: ModelAverage, settings: sampling::Settings) -> Result<Answer> {
    let model = Model::new(
        CoefficientPrior::Subsets(average.model_space().clone()),
        Likelihood::unknown_variance(),
    );
    let data = Data::of_statistics(average.statistics().clone())?;
    Ok(Answer::new(model, data, settings, Some(Solution::Subsets(average))))
}
