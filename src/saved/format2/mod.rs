//! The records of format 2 that have changed since, and what turns them into today's.
//!
//! They are frozen: the checksum is of their bytes, so not one field may be added or moved. That
//! holds too for every record of today's that they name, which must be copied here before it changes.

mod averaging;
mod design;
mod fit;
mod multilevel;
mod sampled;
mod sandwich;

use serde::{Deserialize, Serialize};

use self::averaging::GeneralAverage;
use self::design::Design;
use self::fit::Fit;
use self::multilevel::{Absorbed, Multilevel};
use self::sampled::{Sampled, StudentTV2, Varying};
use self::sandwich::Sandwich;
use super::answer::{AnswerRecord, StudentTRecord};
use super::averaging::ModelAverageRecord;
use super::core::{ForkRecord, LikelihoodRecord, PosteriorRecord, PriorRecord, StatisticsRecord};
use super::dynamic::{Ar1Record, ForgettingRecord, RandomWalkRecord, RollingRecord};
use super::sandwich::SandwichRecord;
use super::shrinkage::EmpiricalBayesRecord;
use crate::error::Result;
use crate::inference::answer::Answer;
use crate::inference::sampling::Sampler;
use crate::model::Errors;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Prior(PriorRecord),
    Likelihood(LikelihoodRecord),
    Statistics(StatisticsRecord),
    Posterior(PosteriorRecord),
    Forgetting(ForgettingRecord),
    Rolling(RollingRecord),
    RandomWalk(RandomWalkRecord),
    Ar1(Ar1Record),
    EmpiricalBayes(EmpiricalBayesRecord),
    SampledPosterior(Sampled),
    ModelAverage(ModelAverageRecord),
    Design(Design),
    Fit(Box<Fit>),
    Sandwich(Sandwich),
    StudentT(Box<StudentTV2>),
    Varying(Box<Varying>),
    Multilevel(Multilevel),
    Absorbed(Absorbed),
    Fork(ForkRecord),
    GeneralAverage(GeneralAverage),
}

impl State {
    pub fn upgrade(self) -> Result<super::State> {
        use super::State as Now;
        let of = |answer: Answer| Box::new(AnswerRecord::of(&answer));
        Ok(match self {
            Self::Prior(record) => Now::Prior(record),
            Self::Likelihood(record) => Now::Likelihood(record),
            Self::Statistics(record) => Now::Statistics(record),
            Self::Posterior(record) => Now::Posterior(record),
            Self::Forgetting(record) => Now::Forgetting(record),
            Self::Rolling(record) => Now::Rolling(record),
            Self::RandomWalk(record) => Now::RandomWalk(record),
            Self::Ar1(record) => Now::Ar1(record),
            Self::EmpiricalBayes(record) => Now::EmpiricalBayes(record),
            Self::SampledPosterior(record) => Now::SampledPosterior(of(record.restore()?)),
            Self::ModelAverage(record) => Now::ModelAverage(record),
            Self::Design(record) => Now::Design(record.upgrade(false)),
            Self::Fit(record) => Now::Fit(record.upgrade()?.into()),
            Self::Sandwich(record) => Now::Sandwich(SandwichRecord::of(&record.restore()?).into()),
            Self::StudentT(record) => {
                let answer = AnswerRecord::of(&record.posterior.restore()?);
                Now::StudentT(Box::new(StudentTRecord { answer, row_weights: record.row_weights }))
            }
            Self::Varying(record) => Now::Varying(of(record.0.restore()?)),
            Self::Multilevel(record) => Now::Multilevel(of(record.restore()?)),
            // A sandwich names its own method, so the kind of errors, which was not kept, is never read.
            Self::Absorbed(record) => {
                Now::Absorbed(of(record.restore(&Errors::robust(), Sampler::seeded(0).settings())?))
            }
            Self::Fork(record) => Now::Fork(record),
            Self::GeneralAverage(record) => Now::GeneralAverage(record.upgrade()),
        })
    }
}
