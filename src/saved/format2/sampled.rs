//! Sampled results in format 2, which kept each draw as it is reported.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use crate::error::{Result, check};
use crate::inference::answer::{Answer, Data};
use crate::inference::chains;
use crate::inference::layout::{Layout, Link};
use crate::inference::sampling::MIN_DRAWS;
use crate::inference::summary::RowSummary;
use crate::model::{CoefficientPrior, Model, Shrinkage, ShrinkagePrior};
use crate::numerics::linalg;
use crate::saved::answer::of_run;
use crate::saved::core::{LikelihoodRecord, PriorRecord, StatisticsRecord};
use crate::saved::model::{GroupRecord, student};
use crate::saved::number::{Number, Numbers};
use crate::saved::require;
use crate::saved::shrinkage::{
    GlobalScaleRecord, LaplaceRecord, ScalingRecord, Seed, SettingsRecord,
};
use crate::saved::summary::restore_spread;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    seed: Seed,
    chains: usize,
    warm_up: usize,
    draws: Option<usize>,
}

impl Settings {
    pub fn upgrade(self) -> SettingsRecord {
        let Self { seed, chains, warm_up, draws } = self;
        SettingsRecord { seed, chains, warm_up: Some(warm_up), draws }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Sampled {
    statistics: StatisticsRecord,
    model: SampledModel,
    run: Run,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SampledModel {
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
    Errors(ErrorModel),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ErrorModel {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    shape: ErrorShape,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ErrorShape {
    Student(Option<Number>),
    LogLinear { names: Vec<String>, center: Numbers, columns: Option<Vec<usize>> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    sampler: Settings,
    stopped_early: bool,
    /// A row for each draw: β in the centred frame, σ, and the hyperparameters.
    values: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct StudentTV2 {
    pub(super) posterior: Sampled,
    pub(super) row_weights: Numbers,
}

#[derive(Serialize, Deserialize)]
pub(in crate::saved) struct Varying(pub(super) Sampled);

impl Sampled {
    pub(super) fn restore(self) -> Result<Answer> {
        let mut data = Data::of_statistics(self.statistics.restore()?)?;
        let model = self.model.restore(&mut data.summary)?;
        let Run { sampler, stopped_early, values } = self.run;
        let settings = sampler.upgrade().restore()?;
        let solution = of_run(&model, &data, |layout, _| {
            let (dense, points) = split(&values, layout)?;
            let count = points.nrows();
            let is_whole =
                count.is_multiple_of(settings.chains) && count >= MIN_DRAWS * settings.chains;
            require(is_whole, "the draws do not make up the chains")?;
            let thinned = Array2::zeros((count, 0));
            Ok(chains::Run {
                forests: None,
                points,
                dense: Some(dense),
                thinned,
                stride: 1,
                settings,
                stopped_early,
            })
        })?;
        Ok(Answer::new(model, data, settings, Some(solution)))
    }
}

/// The draws of β, and those of θ.
fn split(values: &Numbers, layout: &Layout) -> Result<(Array2<f64>, Array2<f64>)> {
    // A spread's intercept was reported, and follows from σ.
    let of_spread = layout.law.spread.as_ref().map_or(0, |names| 1 + names.len());
    let of_nu = usize::from(layout.nu_parameter().is_some());
    let noise = layout.coefficients;
    let values = values.matrix("values", noise + 1 + layout.scalars.len() + of_spread + of_nu)?;
    let mut points = Array2::zeros((values.nrows(), layout.parameters()));
    for (k, scalar) in layout.scalars.iter().enumerate() {
        let reported = values.column(noise + 1 + k);
        let own = if scalar.link == Link::Identity { reported.to_owned() } else { reported.ln() };
        points.column_mut(k).assign(&own);
    }
    if let Some(k) = layout.noise_parameter() {
        points.column_mut(k).assign(&values.column(noise).ln());
    }
    let slopes = layout.spread_parameters();
    points
        .slice_mut(s![.., slopes.clone()])
        .assign(&values.slice(s![.., values.ncols() - slopes.len()..]));
    if let Some(k) = layout.nu_parameter() {
        let excess = values.column(values.ncols() - 1).mapv(|nu| (nu - 1.0).max(f64::MIN_POSITIVE));
        points.column_mut(k).assign(&excess.ln());
    }
    require(points.iter().all(|entry| entry.is_finite()), "a draw of a scale is not positive")?;
    Ok((linalg::row_major(&values.slice(s![.., ..noise])), points))
}

impl SampledModel {
    /// It gives the summary the centre of any spread.
    fn restore(self, summary: &mut RowSummary) -> Result<Model> {
        let shrunk = |prior, scaling: ScalingRecord| {
            CoefficientPrior::Shrinkage(Shrinkage {
                prior,
                scaling: scaling.into(),
                baselines: Vec::new(),
            })
        };
        let (coefficients, likelihood) = match self {
            Self::Errors(model) => return model.restore(summary),
            Self::Laplace { likelihood, prior, scaling } => {
                (shrunk(ShrinkagePrior::Lasso(Some(prior.into())), scaling), likelihood)
            }
            Self::Horseshoe { likelihood, global_scale, scaling } => {
                (shrunk(ShrinkagePrior::Horseshoe(global_scale.into()), scaling), likelihood)
            }
            Self::Hierarchical { likelihood, groups } => {
                let groups = groups.into_iter().map(GroupRecord::restore).collect::<Result<_>>()?;
                (CoefficientPrior::Pooled(groups), likelihood)
            }
        };
        Ok(Model::new(coefficients, likelihood.restore()?))
    }
}

impl ErrorModel {
    fn restore(self, summary: &mut RowSummary) -> Result<Model> {
        check::columns(self.prior.columns(), summary.statistics.columns())?;
        let mut model = Model::with_prior(self.prior.restore()?, self.likelihood.restore()?);
        match self.shape {
            ErrorShape::Student(nu) => model.law.shape = student(nu)?,
            ErrorShape::LogLinear { names, center, columns } => {
                model.law.spread = Some(names);
                restore_spread(summary, &model, &center, columns)?;
            }
        }
        Ok(model)
    }
}
