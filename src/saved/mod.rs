//! Saved state: `Serialize` and `Deserialize` for the public types. `docs/saved-state.md` gives
//! the format.
//!
//! Each type goes through a plain record that is the format, so private fields can change freely.
//! Loading checks all that a constructor would. To change a record, raise the version, keep the old
//! record with a migration, and add fixtures beside the old ones.

mod answer;
mod averaging;
mod core;
mod design;
mod dynamic;
mod envelope;
mod errors;
mod fit;
mod format1;
mod format2;
mod model;
mod number;
mod rows;
mod sandwich;
mod shrinkage;
mod summary;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::answer::{AnswerRecord, StudentTRecord};
use self::averaging::{GeneralAverageRecord, ModelAverageRecord};
use self::core::{ForkRecord, LikelihoodRecord, PosteriorRecord, PriorRecord, StatisticsRecord};
use self::design::DesignRecord;
use self::dynamic::{Ar1Record, ForgettingRecord, RandomWalkRecord, RollingRecord};
use self::envelope::{Envelope, Sealed};
use self::fit::FitRecord;
use self::sandwich::SandwichRecord;
use self::shrinkage::EmpiricalBayesRecord;
use crate::dynamic::{Ar1, Forgetting, RandomWalk, Rolling};
use crate::error::{Error, Result};
use crate::formula::Design;
use crate::inference::arrays::EmpiricalBayes;
use crate::inference::arrays::SampledPosterior;
use crate::inference::arrays::multilevel::{Absorbed, Multilevel};
use crate::inference::arrays::noise::{Sandwich, StudentT, Varying};
use crate::inference::averaging::ModelAverage;
use crate::likelihood::Likelihood;
use crate::numerics::real::Real;
use crate::posterior::{Fork, Posterior};
use crate::prior::Prior;
use crate::regression::Fit;
use crate::statistics::Statistics;

/// Binary formats store the position of the variant, so new ones go last.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Prior(PriorRecord),
    Likelihood(LikelihoodRecord),
    Statistics(StatisticsRecord),
    Posterior(PosteriorRecord),
    Forgetting(ForgettingRecord),
    Rolling(RollingRecord),
    RandomWalk(RandomWalkRecord),
    Ar1(Ar1Record),
    EmpiricalBayes(EmpiricalBayesRecord),
    SampledPosterior(Box<AnswerRecord>),
    ModelAverage(ModelAverageRecord),
    Design(DesignRecord),
    Fit(Box<FitRecord>),
    Sandwich(Box<SandwichRecord>),
    StudentT(Box<StudentTRecord>),
    Varying(Box<AnswerRecord>),
    Multilevel(Box<AnswerRecord>),
    Absorbed(Box<AnswerRecord>),
    Fork(ForkRecord),
    GeneralAverage(GeneralAverageRecord),
}

/// Refuses a state whose parts contradict each other.
fn require(holds: bool, reason: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Incompatible { reason }) }
}

macro_rules! saved_through {
    ($record:ident, $type:ident $(<$float:ident>)?) => {
        saved_through!($type$(<$float>)?, |this| State::$type($record::of(this).into()), $type, restore);
    };
    ($type:ident $(<$float:ident>)?, |$this:ident| $state:expr, $($kind:ident)|+, $restore:ident) => {
        impl$(<$float: Real>)? Serialize for $type$(<$float>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $this = self;
                Sealed::new($state).serialize(serializer)
            }
        }

        impl<'de $(, $float: Real)?> Deserialize<'de> for $type$(<$float>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = stringify!($type);
                let envelope = Envelope::deserialize(deserializer)?;
                if !envelope.is_intact() {
                    let damaged = format!("the saved {name} is damaged: its checksum differs");
                    return Err(D::Error::custom(damaged));
                }
                let invalid = |error| D::Error::custom(format!("the saved {name} is not valid: {error}"));
                match envelope.open().map_err(invalid)? {
                    $(State::$kind(record) => record.$restore().map_err(invalid),)+
                    _ => Err(D::Error::custom(format!("the saved state is not a {name}"))),
                }
            }
        }
    };
}

saved_through!(PriorRecord, Prior<F>);
saved_through!(LikelihoodRecord, Likelihood<F>);
saved_through!(StatisticsRecord, Statistics);
saved_through!(PosteriorRecord, Posterior<F>);
saved_through!(ForgettingRecord, Forgetting<F>);
saved_through!(RollingRecord, Rolling<F>);
saved_through!(RandomWalkRecord, RandomWalk<F>);
saved_through!(Ar1Record, Ar1<F>);
saved_through!(EmpiricalBayesRecord, EmpiricalBayes<F>);
saved_through!(
    SampledPosterior,
    |this| State::SampledPosterior(AnswerRecord::of(&this.answer).into()),
    SampledPosterior,
    restore_sampled
);
saved_through!(
    ModelAverage,
    |this| State::GeneralAverage(GeneralAverageRecord::of(this)),
    ModelAverage | GeneralAverage,
    restore
);
saved_through!(FitRecord, Fit);
saved_through!(DesignRecord, Design);
saved_through!(SandwichRecord, Sandwich);
saved_through!(StudentTRecord, StudentT);
saved_through!(
    Varying,
    |this| State::Varying(AnswerRecord::of(&this.posterior.answer).into()),
    Varying,
    restore_varying
);
saved_through!(
    Multilevel,
    |this| State::Multilevel(AnswerRecord::of(&this.0).into()),
    Multilevel,
    restore_multilevel
);
saved_through!(
    Absorbed,
    |this| State::Absorbed(AnswerRecord::of(&this.0).into()),
    Absorbed,
    restore_absorbed
);
saved_through!(ForkRecord, Fork<F>);
