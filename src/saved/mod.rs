//! Saved state: `Serialize` and `Deserialize` for the public types. `docs/saved-state.md` gives
//! the format.
//!
//! Each type goes through a plain record that is the format, so private fields can change freely.
//! Loading checks all that a constructor would. To change a record, raise [`VERSION`], keep the old
//! record with a migration, and add fixtures beside the old ones.

mod core;
mod dynamic;
mod number;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::core::{LikelihoodRecord, PosteriorRecord, PriorRecord, StatisticsRecord};
use self::dynamic::{Ar1Record, ForgettingRecord, RandomWalkRecord, RollingRecord};
use crate::dynamic::{Ar1, Forgetting, RandomWalk, Rolling};
use crate::error::{Error, Result};
use crate::{Likelihood, Posterior, Prior, Real, Statistics};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    /// Checked as it is read, so that a newer state is refused as such and not for its contents.
    #[serde(deserialize_with = "known_version")]
    bayeslm_format: u32,
    state: State,
}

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
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        found => Err(D::Error::custom(format!(
            "the state is in format {found}, and this bayeslm reads format {VERSION}; \
             upgrade bayeslm"
        ))),
    }
}

/// Refuses a state whose parts contradict each other.
fn require(holds: bool, reason: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Incompatible { reason }) }
}

macro_rules! saved_through {
    ($record:ident, $type:ident $(<$float:ident>)?) => {
        impl$(<$float: Real>)? Serialize for $type$(<$float>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let state = State::$type($record::of(self));
                Envelope { bayeslm_format: VERSION, state }.serialize(serializer)
            }
        }

        impl<'de $(, $float: Real)?> Deserialize<'de> for $type$(<$float>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = stringify!($type);
                let State::$type(record) = Envelope::deserialize(deserializer)?.state else {
                    return Err(D::Error::custom(format!("the saved state is not a {name}")));
                };
                let invalid = |error| format!("the saved {name} is not valid: {error}");
                record.restore().map_err(|error| D::Error::custom(invalid(error)))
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
