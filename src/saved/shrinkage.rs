//! The records of sampled and empirical Bayes results.

use std::any::Any;

use serde::{Deserialize, Serialize};

use super::core::{LikelihoodRecord, StatisticsRecord};
use super::noise::ErrorModelRecord;
use super::number::{Number, Numbers};
use super::require;
use crate::error::Result;
use crate::inference::averaging::{GPrior, ModelPrior};
use crate::inference::mcmc::{Layout, Model, Run, SampledPosterior, Settings};
use crate::inference::shrinkage::empirical_bayes::EmpiricalBayes;
use crate::inference::shrinkage::{
    GlobalScale, Group, Hierarchy, Horseshoe, Laplace, LaplacePrior,
};
use crate::numerics::real::Real;
use crate::statistics::{Scaling, Statistics};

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
    statistics: StatisticsRecord,
    scaling: ScalingRecord,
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
    seed: Seed,
    chains: usize,
    warm_up: usize,
    draws: Option<usize>,
}

impl SettingsRecord {
    pub fn of(Settings { seed, chains, warm_up, draws }: Settings) -> Self {
        Self { seed: seed.into(), chains, warm_up, draws }
    }

    pub fn restore(self) -> Result<Settings> {
        let Self { seed, chains, warm_up, draws } = self;
        let settings = Settings { seed: seed.into(), chains, warm_up, draws };
        settings.check().map(|()| settings)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RunRecord {
    sampler: SettingsRecord,
    stopped_early: bool,
    values: Numbers,
}

impl RunRecord {
    pub fn of(run: &Run) -> Self {
        Self {
            sampler: SettingsRecord::of(run.settings),
            stopped_early: run.stopped_early,
            values: Numbers::of(&run.values),
        }
    }

    pub fn restore(self, width: usize) -> Result<Run> {
        let (settings, values) = (self.sampler.restore()?, self.values.matrix("values", width)?);
        let whole =
            values.nrows().is_multiple_of(settings.chains) && values.nrows() >= 4 * settings.chains;
        require(whole, "the draws do not make up the chains")?;
        Ok(Run { values, settings, stopped_early: self.stopped_early })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SampledRecord {
    statistics: StatisticsRecord,
    model: ModelRecord,
    run: RunRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ModelRecord {
    Laplace {
        likelihood: LikelihoodRecord,
        prior: LaplaceRecord,
        scaling: ScalingRecord,
    },
    Horseshoe {
        likelihood: LikelihoodRecord,
        global_scale: GlobalScaleRecord,
        scaling: ScalingRecord,
    },
    Hierarchical {
        likelihood: LikelihoodRecord,
        groups: Vec<GroupRecord>,
    },
    Errors(ErrorModelRecord),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupRecord {
    name: String,
    columns: Vec<usize>,
    mean_prior: Option<(Number, Number)>,
    sd_scale: Option<Number>,
}

impl SampledRecord {
    pub fn of(posterior: &SampledPosterior) -> Self {
        let (model, run) = posterior.parts();
        Self {
            statistics: StatisticsRecord::of(posterior.statistics()),
            model: ModelRecord::of(model),
            run: RunRecord::of(&run),
        }
    }

    pub fn restore(self) -> Result<SampledPosterior> {
        let statistics = self.statistics.restore()?;
        let layout = self.model.layout(&statistics)?;
        let run = self.run.restore(layout.width())?;
        require(
            run.values.column(statistics.columns()).iter().all(|&sd| sd > 0.0),
            "a draw of the noise sd is not positive",
        )?;
        Ok(layout.with_run(run))
    }
}

impl ModelRecord {
    fn of(model: &dyn Model) -> Self {
        let (model, of): (&dyn Any, _) = (model, LikelihoodRecord::of);
        if let Some(model) = model.downcast_ref() {
            return Self::Errors(ErrorModelRecord::of(model));
        } else if let Some(&Laplace { likelihood, prior, scaling }) = model.downcast_ref() {
            return Self::Laplace {
                likelihood: of(&likelihood),
                prior: prior.into(),
                scaling: scaling.into(),
            };
        } else if let Some(&Horseshoe { likelihood, global_scale, scaling }) = model.downcast_ref()
        {
            return Self::Horseshoe {
                likelihood: of(&likelihood),
                global_scale: global_scale.into(),
                scaling: scaling.into(),
            };
        }
        let Hierarchy { likelihood, groups } = model.downcast_ref().expect("there are four models");
        let group = |group: &Group| GroupRecord {
            name: group.name.clone(),
            columns: group.columns.clone(),
            mean_prior: group.mean_prior.map(|(mean, sd)| (Number(mean), Number(sd))),
            sd_scale: group.sd_scale.map(Number),
        };
        Self::Hierarchical {
            likelihood: of(likelihood),
            groups: groups.iter().map(group).collect(),
        }
    }

    fn layout(self, statistics: &Statistics) -> Result<Layout> {
        match self {
            Self::Errors(record) => record.layout(statistics),
            Self::Laplace { likelihood, prior, scaling } => Laplace {
                likelihood: likelihood.restore()?,
                prior: prior.into(),
                scaling: scaling.into(),
            }
            .layout(statistics),
            Self::Horseshoe { likelihood, global_scale, scaling } => Horseshoe {
                likelihood: likelihood.restore()?,
                global_scale: global_scale.into(),
                scaling: scaling.into(),
            }
            .layout(statistics),
            Self::Hierarchical { likelihood, groups } => {
                let groups = groups.into_iter().map(GroupRecord::restore).collect::<Result<_>>()?;
                Hierarchy { likelihood: likelihood.restore()?, groups }.layout(statistics)
            }
        }
    }
}

impl GroupRecord {
    fn restore(self) -> Result<Group> {
        let mut group = Group::new(self.name, self.columns);
        if let Some((mean, sd)) = self.mean_prior {
            group = group.with_mean_prior(mean.0, sd.0)?;
        }
        self.sd_scale.map_or(Ok(group.clone()), |scale| group.with_sd_scale(scale.0))
    }
}
