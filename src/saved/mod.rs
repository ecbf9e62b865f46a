//! Saved state: `Serialize` and `Deserialize` for the public types. `docs/saved-state.md` gives
//! the format.
//!
//! Each type goes through a plain record that is the format, so private fields can change freely.
//! Loading checks all that a constructor would. To change a record, raise the version, keep the old
//! record with a migration, and add fixtures beside the old ones.

mod absorbed;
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
mod instruments;
mod model;
mod number;
mod past;
mod rows;
mod sandwich;
mod shrinkage;
mod summary;
mod trees;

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
use crate::inference::answer::SampledPosterior;
use crate::inference::arrays::EmpiricalBayes;
use crate::inference::arrays::multilevel::{Absorbed, Multilevel};
use crate::inference::arrays::noise::{Sandwich, StudentT, Varying};
use crate::inference::averaging::ModelAverage;
use crate::likelihood::Likelihood;
use crate::posterior::{Fork, Posterior};
use crate::prior::Prior;
use crate::real::Real;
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

/// A type that is saved as one kind of [`State`].
trait Saved: Sized {
    /// What an error calls it.
    const NAME: &'static str;

    fn to_state(&self) -> State;

    /// `None` if the state is of another kind.
    fn from_state(state: State) -> Option<Result<Self>>;
}

fn load<'de, T: Saved, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let name = T::NAME;
    let envelope = Envelope::deserialize(deserializer)?;
    if !envelope.is_intact() {
        return Err(D::Error::custom(format!("the saved {name} is damaged: its checksum differs")));
    }
    let invalid = |error| D::Error::custom(format!("the saved {name} is not valid: {error}"));
    let state = envelope.open().map_err(invalid)?;
    match T::from_state(state) {
        Some(restored) => restored.map_err(invalid),
        None => Err(D::Error::custom(format!("the saved state is not a {name}"))),
    }
}

/// Serde's two traits for a [`Saved`] type. They are foreign, so no blanket impl can give them.
macro_rules! impl_serde {
    ($type:ident $(<$float:ident>)?) => {
        impl$(<$float: Real>)? Serialize for $type$(<$float>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Sealed::new(self.to_state()).serialize(serializer)
            }
        }

        impl<'de $(, $float: Real)?> Deserialize<'de> for $type$(<$float>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                load(deserializer)
            }
        }
    };
}

/// Saves a type as the kind of state that has its name, through a record's `of` and `restore`.
macro_rules! saved_as {
    ($type:ident $(<$float:ident>)?, $record:ident) => {
        impl$(<$float: Real>)? Saved for $type$(<$float>)? {
            const NAME: &'static str = stringify!($type);

            fn to_state(&self) -> State {
                State::$type($record::of(self).into())
            }

            fn from_state(state: State) -> Option<Result<Self>> {
                let State::$type(record) = state else { return None };
                Some(record.restore())
            }
        }

        impl_serde!($type$(<$float>)?);
    };
}

saved_as!(Prior<F>, PriorRecord);
saved_as!(Likelihood<F>, LikelihoodRecord);
saved_as!(Statistics, StatisticsRecord);
saved_as!(Posterior<F>, PosteriorRecord);
saved_as!(Fork<F>, ForkRecord);
saved_as!(Forgetting<F>, ForgettingRecord);
saved_as!(Rolling<F>, RollingRecord);
saved_as!(RandomWalk<F>, RandomWalkRecord);
saved_as!(Ar1<F>, Ar1Record);
saved_as!(EmpiricalBayes<F>, EmpiricalBayesRecord);
saved_as!(Fit, FitRecord);
saved_as!(Design, DesignRecord);
saved_as!(Sandwich, SandwichRecord);
saved_as!(StudentT, StudentTRecord);

impl Saved for ModelAverage {
    const NAME: &'static str = "ModelAverage";

    fn to_state(&self) -> State {
        State::GeneralAverage(GeneralAverageRecord::of(self))
    }

    fn from_state(state: State) -> Option<Result<Self>> {
        match state {
            State::GeneralAverage(record) => Some(record.restore()),
            State::ModelAverage(record) => Some(record.restore()),
            _ => None,
        }
    }
}

impl_serde!(ModelAverage);

impl Saved for SampledPosterior {
    const NAME: &'static str = "SampledPosterior";

    fn to_state(&self) -> State {
        State::SampledPosterior(AnswerRecord::of(&self.answer).into())
    }

    fn from_state(state: State) -> Option<Result<Self>> {
        let State::SampledPosterior(record) = state else { return None };
        Some(record.restore_sampled())
    }
}

impl_serde!(SampledPosterior);

impl Saved for Varying {
    const NAME: &'static str = "Varying";

    fn to_state(&self) -> State {
        State::Varying(AnswerRecord::of(&self.posterior.answer).into())
    }

    fn from_state(state: State) -> Option<Result<Self>> {
        let State::Varying(record) = state else { return None };
        Some(record.restore_varying())
    }
}

impl_serde!(Varying);

impl Saved for Multilevel {
    const NAME: &'static str = "Multilevel";

    fn to_state(&self) -> State {
        State::Multilevel(AnswerRecord::of(&self.0).into())
    }

    fn from_state(state: State) -> Option<Result<Self>> {
        let State::Multilevel(record) = state else { return None };
        Some(record.restore_multilevel())
    }
}

impl_serde!(Multilevel);

impl Saved for Absorbed {
    const NAME: &'static str = "Absorbed";

    fn to_state(&self) -> State {
        State::Absorbed(AnswerRecord::of(&self.0).into())
    }

    fn from_state(state: State) -> Option<Result<Self>> {
        let State::Absorbed(record) = state else { return None };
        Some(record.restore_absorbed())
    }
}

impl_serde!(Absorbed);
