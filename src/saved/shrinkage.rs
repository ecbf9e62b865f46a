//! The records of shrinkage priors, of empirical Bayes, and of a sampler's settings.

use serde::{Deserialize, Serialize};

use super::core::StatisticsRecord;
use super::number::Number;
use crate::error::Result;
use crate::inference::arrays::EmpiricalBayes;
use crate::inference::sampling::Settings;
use crate::model::{GPrior, GlobalScale, LaplacePrior, ModelPrior};
use crate::real::Real;
use crate::statistics::Scaling;

/// The record of an enum whose variants hold floats, with the conversions both ways.
macro_rules! enum_record {
    ($record:ident for $type:ident { $($variant:ident $(($value:ident))? $({ $($field:ident),+ })?),+ }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        pub(super) enum $record {
            $($variant $((enum_record!(@number $value)))? $({ $($field: Number),+ })?),+
        }

        impl From<$type> for $record {
            fn from(value: $type) -> Self {
                match value {
                    $($type::$variant $(($value))? $({ $($field),+ })? => Self::$variant $((Number($value)))? $({ $($field: Number($field)),+ })?),+
                }
            }
        }

        impl From<$record> for $type {
            fn from(record: $record) -> Self {
                match record {
                    $($record::$variant $(($value))? $({ $($field),+ })? => Self::$variant $(($value.0))? $({ $($field: $field.0),+ })?),+
                }
            }
        }
    };
    (@number $value:ident) => { Number };
}

enum_record!(ScalingRecord for Scaling { Standardized, AsGiven });
enum_record!(LaplaceRecord for LaplacePrior { Scale(b), Lambda(lambda), GammaOnLambdaSquared { shape, rate } });
enum_record!(GlobalScaleRecord for GlobalScale { Automatic, ExpectedEffects(k), Fixed(scale) });
enum_record!(GPriorRecord for GPrior { Fixed(g), ZellnerSiow });
enum_record!(ModelPriorRecord for ModelPrior { Uniform, Binomial(probability), BetaBinomial { a, b } });

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EmpiricalBayesRecord {
    pub statistics: StatisticsRecord,
    pub scaling: ScalingRecord,
}

impl EmpiricalBayesRecord {
    pub fn of<F: Real>(fit: &EmpiricalBayes<F>) -> Self {
        Self {
            statistics: StatisticsRecord::of(fit.posterior().statistics()),
            scaling: fit.scaling().into(),
        }
    }

    pub fn restore<F: Real>(self) -> Result<EmpiricalBayes<F>> {
        EmpiricalBayes::fit(&self.statistics.restore()?, self.scaling.into())
    }
}

/// The high and the low half, since many readers of JSON round a 64-bit integer.
#[derive(Serialize, Deserialize)]
pub(super) struct Seed(u32, u32);

impl From<u64> for Seed {
    fn from(seed: u64) -> Self {
        Self((seed >> 32) as u32, seed as u32)
    }
}

impl From<Seed> for u64 {
    fn from(Seed(high, low): Seed) -> Self {
        u64::from(high) << 32 | u64::from(low)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsRecord {
    pub seed: Seed,
    pub chains: usize,
    pub warm_up: Option<usize>,
    pub draws: Option<usize>,
}

impl SettingsRecord {
    pub fn of(Settings { seed, chains, warm_up, draws }: Settings) -> Self {
        Self { seed: seed.into(), chains, warm_up, draws }
    }

    pub fn restore(self) -> Result<Settings> {
        let Self { seed, chains, warm_up, draws } = self;
        let settings = Settings { seed: seed.into(), chains, warm_up, draws };
        settings.check()?;
        Ok(settings)
    }
}
