//! The records of errors that are not independent, equal and normal.

use serde::{Deserialize, Serialize};

use super::core::{LikelihoodRecord, PriorRecord};
use super::number::{Number, Numbers};
use super::require;
use super::shrinkage::SampledRecord;
use crate::error::{Result, check};
use crate::inference::mcmc::{Layout, SampledPosterior};
use crate::inference::noise::{ErrorModel, Errors, Family, Shape, StudentT, Varying};
use crate::statistics::Statistics;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ErrorsRecord {
    family: FamilyRecord,
    stata: bool,
    time: Option<String>,
    panel: bool,
    degrees_of_freedom: Option<Number>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FamilyRecord {
    Normal,
    Robust,
    Clustered(Vec<String>),
    Serial,
    NeweyWest(usize),
    StudentT,
    Varying(String),
}

impl ErrorsRecord {
    pub fn of(errors: &Errors) -> Self {
        let Errors { family, stata, time, panel, degrees_of_freedom } = errors.clone();
        let family = match family {
            Family::Normal => FamilyRecord::Normal,
            Family::Robust => FamilyRecord::Robust,
            Family::Clustered(columns) => FamilyRecord::Clustered(columns),
            Family::Cosines => FamilyRecord::Serial,
            Family::NeweyWest(lags) => FamilyRecord::NeweyWest(lags),
            Family::StudentT => FamilyRecord::StudentT,
            Family::Varying(formula) => FamilyRecord::Varying(formula.text().to_owned()),
        };
        Self { family, stata, time, panel, degrees_of_freedom: degrees_of_freedom.map(Number) }
    }

    pub fn restore(self) -> Result<Errors> {
        let kind = match self.family {
            FamilyRecord::Normal => Errors::normal(),
            FamilyRecord::Robust => Errors::robust(),
            FamilyRecord::Clustered(columns) => Errors::clustered(columns)?,
            FamilyRecord::Serial => Errors::serial(),
            FamilyRecord::NeweyWest(lags) => Errors::newey_west(lags),
            FamilyRecord::StudentT => Errors::student_t(),
            FamilyRecord::Varying(terms) => Errors::varying(&terms)?,
        };
        let errors = Errors { stata: self.stata, time: self.time, panel: self.panel, ..kind };
        self.degrees_of_freedom
            .into_iter()
            .try_fold(errors, |errors, nu| errors.with_degrees_of_freedom(nu.0))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ErrorModelRecord {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    shape: ShapeRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ShapeRecord {
    Student(Option<Number>),
    LogLinear { names: Vec<String>, center: Numbers, columns: Option<Vec<usize>> },
}

impl ErrorModelRecord {
    pub fn of(ErrorModel { prior, likelihood, shape }: &ErrorModel) -> Self {
        let shape = match shape.clone() {
            Shape::Student(nu) => ShapeRecord::Student(nu.map(Number)),
            Shape::LogLinear { names, center, columns } => {
                ShapeRecord::LogLinear { names, center: Numbers::of(&center), columns }
            }
        };
        Self { prior: PriorRecord::of(prior), likelihood: LikelihoodRecord::of(likelihood), shape }
    }

    pub fn layout(self, statistics: &Statistics) -> Result<Layout> {
        check::columns(self.prior.columns(), statistics.columns())?;
        let shape = match self.shape {
            ShapeRecord::Student(nu) => {
                Shape::Student(nu.map(|nu| check::POSITIVE.scalar("nu", nu.0)).transpose()?)
            }
            ShapeRecord::LogLinear { names, center, columns } => {
                let fits = |columns: &Vec<usize>| {
                    columns.len() == names.len()
                        && columns.iter().all(|&j| j < statistics.columns())
                };
                require(
                    columns.as_ref().is_none_or(fits),
                    "the columns of ln σ are not among those of x",
                )?;
                Shape::LogLinear {
                    center: center.vector("center entries", names.len(), check::FINITE)?.into(),
                    names,
                    columns,
                }
            }
        };
        Ok(ErrorModel {
            prior: self.prior.restore()?,
            likelihood: self.likelihood.restore()?,
            shape,
        }
        .layout(statistics))
    }
}

fn restore_of_shape(record: SampledRecord, is_student: bool) -> Result<SampledPosterior> {
    let posterior = record.restore()?;
    let model: Option<&ErrorModel> = (posterior.model().0 as &dyn std::any::Any).downcast_ref();
    let fits = model.is_some_and(|model| matches!(model.shape, Shape::Student(_)) == is_student);
    require(fits, "the draws are of another model").map(|()| posterior)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StudentTRecord {
    posterior: SampledRecord,
    row_weights: Numbers,
}

impl StudentTRecord {
    pub fn of(fit: &StudentT) -> Self {
        Self {
            posterior: SampledRecord::of(fit.posterior()),
            row_weights: Numbers::of(fit.row_weights()),
        }
    }

    pub fn restore(self) -> Result<StudentT> {
        let row_weights = self
            .row_weights
            .vector("row weights", self.row_weights.len(), check::NON_NEGATIVE)?
            .into();
        Ok(StudentT { posterior: restore_of_shape(self.posterior, true)?, row_weights })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct VaryingRecord(SampledRecord);

impl VaryingRecord {
    pub fn of(fit: &Varying) -> Self {
        Self(SampledRecord::of(fit.posterior()))
    }

    pub fn restore(self) -> Result<Varying> {
        Ok(Varying { posterior: restore_of_shape(self.0, false)? })
    }
}
