//! The record of a model with its posterior. It holds the values of θ, so loading never samples.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::require;
use super::trees::ForestsRecord;
use crate::error::{Error, Result, check};
use crate::inference::answer::{Answer, Data, SampledPosterior, Solution};
use crate::inference::arrays::multilevel::{Absorbed, Multilevel};
use crate::inference::arrays::noise::{StudentT, Varying};
use crate::inference::chains::Run;
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::instruments::Instrumented;
use crate::inference::lattice;
use crate::inference::layout::Layout;
use crate::inference::mixture::{Mixture, Values};
use crate::inference::pooled::Pools;
use crate::inference::sampling::{MIN_DRAWS, Settings};
use crate::model::{CoefficientPrior, Model, Shape};
use crate::numerics::optimize::Lattice;
use crate::saved::absorbed::AbsorptionRecord;
use crate::saved::averaging::GeneralAverageRecord;
use crate::saved::core::StatisticsRecord;
use crate::saved::instruments::EstimatesRecord;
use crate::saved::model::ModelRecord;
use crate::saved::number::{Number, Numbers};
use crate::saved::rows::RowsRecord;
use crate::saved::sandwich::SandwichRecord;
use crate::saved::shrinkage::SettingsRecord;
use crate::saved::summary::SummaryRecord;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerRecord {
    model: ModelRecord,
    statistics: StatisticsRecord,
    summary: SummaryRecord,
    rows: Option<RowsRecord>,
    absorbed: Option<AbsorptionRecord>,
    sampler: SettingsRecord,
    solution: SolutionRecord,
    /// Under Student-t errors, if there are no rows to find them from.
    row_weights: Option<Numbers>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SolutionRecord {
    ClosedForm,
    /// It came from a format that kept no values of θ, and has not been asked a question since.
    Pending,
    Lattice {
        center: Numbers,
        steps: Numbers,
        nodes: Vec<([i32; Lattice::MAX_DIMENSION], Number)>,
    },
    Chains(RunRecord),
    Subsets(GeneralAverageRecord),
    Sandwich(SandwichRecord),
    Instruments(Box<EstimatesRecord>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RunRecord {
    points: Numbers,
    dense: Option<Numbers>,
    thinned: Numbers,
    forests: Option<ForestsRecord>,
    stride: usize,
    /// In each chain.
    draws: usize,
    stopped_early: bool,
}

impl AnswerRecord {
    pub fn of(answer: &Answer) -> Self {
        let Data { summary, rows, absorbed } = &answer.data;
        let row_weights = if rows.is_none() { answer.row_weights.get() } else { None };
        Self {
            model: ModelRecord::of(&answer.model),
            statistics: StatisticsRecord::of(&summary.statistics),
            summary: SummaryRecord::of(summary),
            rows: rows.as_deref().map(RowsRecord::of),
            absorbed: absorbed.as_ref().map(AbsorptionRecord::of),
            sampler: SettingsRecord::of(answer.settings),
            solution: answer.solved().map_or(SolutionRecord::Pending, SolutionRecord::of),
            row_weights: row_weights.and_then(|found| found.as_ref().ok()).map(Numbers::of),
        }
    }

    pub fn restore(self) -> Result<Answer> {
        let statistics = self.statistics.restore()?;
        let columns = statistics.columns();
        let model = self.model.restore(columns)?;
        require(
            self.absorbed.is_some() == model.has_absorbed_terms(),
            "the absorbed factors are not the model's",
        )?;
        let summary = self.summary.restore(&model, statistics)?;
        let data = Data {
            rows: self.rows.map(|rows| rows.restore(&model, columns).map(Arc::new)).transpose()?,
            absorbed: self
                .absorbed
                .map(|absorbed| absorbed.restore(&model, summary.products.width()))
                .transpose()?,
            summary,
        };
        let settings = self.sampler.restore()?;
        let solution = self.solution.restore(&model, &data, settings)?;
        let answer = Answer::new(model, data, settings, solution);
        if let Some(weights) = &self.row_weights {
            restore_row_weights(&answer, weights)?;
        }
        Ok(answer)
    }
}

pub(super) fn restore_row_weights(answer: &Answer, record: &Numbers) -> Result<()> {
    let weights = record.vector("row weights", record.len(), check::NON_NEGATIVE)?;
    answer.row_weights.get_or_init(|| Ok(weights.into()));
    Ok(())
}

impl SolutionRecord {
    fn of(solution: &Solution) -> Self {
        match solution {
            Solution::Exact(_) | Solution::Substituted(_) | Solution::Spectral(_) => {
                Self::ClosedForm
            }
            Solution::Subsets(average) => Self::Subsets(GeneralAverageRecord::of(average)),
            Solution::Sandwich(sandwich) => Self::Sandwich(SandwichRecord::of(sandwich)),
            Solution::Instrumented(own) => {
                Self::Instruments(EstimatesRecord::of(own.estimates()).into())
            }
            Solution::Mixture(mixture) => match &mixture.values {
                Values::Chains(run) => Self::Chains(RunRecord::of(run)),
                Values::Lattice(lattice) => Self::Lattice {
                    center: Numbers::of(&lattice.center),
                    steps: Numbers::of(&lattice.steps),
                    nodes: lattice.values.iter().map(|&(index, ln)| (index, Number(ln))).collect(),
                },
                Values::Independent => Self::Pending,
            },
        }
    }

    fn restore(self, model: &Model, data: &Data, settings: Settings) -> Result<Option<Solution>> {
        const OTHER: &str = "the posterior is not of this model";
        let has_instruments = model.instruments.is_some();
        let is_sandwich = model.sandwich.is_some() && !has_instruments;
        require(matches!(self, Self::Instruments(_)) == has_instruments, OTHER)?;
        require(matches!(self, Self::Sandwich(_)) == is_sandwich, OTHER)?;
        let columns = data.summary.statistics.columns();
        let solution = match self {
            Self::Pending => return Ok(None),
            Self::ClosedForm => match Solution::in_closed_form(model, data) {
                Some(solution) => solution?,
                None => return Err(Error::Incompatible { reason: OTHER }),
            },
            Self::Subsets(record) => Solution::Subsets(record.restore()?),
            Self::Sandwich(record) => Solution::Sandwich(record.restore()?),
            Self::Instruments(record) => {
                let estimates = record.restore(model.instruments.as_ref(), columns)?;
                Solution::Instrumented(Instrumented::new(data.structural(model)?, estimates)?)
            }
            Self::Chains(record) => of_run(model, data, |layout, local_scales| {
                record.restore(model, layout, local_scales, settings)
            })?,
            Self::Lattice { center, steps, nodes } => {
                let solver = Arc::new(data.solver(model)?);
                let size = solver.layout.parameters();
                require(
                    solver.local_scales() == 0
                        && model.has_fixed_products()
                        && !solver.layout.has_bounds()
                        && size <= Lattice::MAX_DIMENSION,
                    OTHER,
                )?;
                let center = center.vector("center entries", size, check::FINITE)?.into();
                let values = nodes.into_iter().map(|(index, ln)| (index, ln.0)).collect();
                let lattice = Lattice::restore(center, steps.shaped("steps", size, size)?, &values);
                let lattice =
                    lattice.ok_or(Error::Incompatible { reason: "the lattice has no node" })?;
                of_values(&solver, Values::Lattice(lattice))?
            }
        };
        if let Ok(own) = solution.closed_form() {
            check::columns(columns, own.coefficient_names().len())?;
        }
        Ok(Some(solution))
    }
}

/// `run` is given the layout of its draws, and the number of local scales.
pub(super) fn of_run(
    model: &Model,
    data: &Data,
    run: impl FnOnce(&Layout, usize) -> Result<Run>,
) -> Result<Solution> {
    let CoefficientPrior::Pooled(groups) = &model.coefficients else {
        let solver = Arc::new(data.solver(model)?);
        return of_values(&solver, Values::Chains(run(&solver.layout, solver.local_scales())?));
    };
    let pools = Pools::new(groups, model.likelihood, &data.summary.statistics)?;
    let run = run(&pools.layout, 0)?;
    require(run.dense.is_some(), "the draws lack their coefficients")?;
    Ok(Solution::Mixture(Arc::new(pools.mixture(run))))
}

fn of_values(solver: &Arc<Solver>, values: Values) -> Result<Solution> {
    let known = match &values {
        Values::Lattice(lattice) => lattice::reductions_for(solver, lattice)?,
        _ => Reductions::new(solver),
    };
    let mixture = Mixture::new(solver.clone(), values, &known)?;
    Ok(Solution::Mixture(Arc::new(mixture)))
}

impl RunRecord {
    fn of(run: &Run) -> Self {
        Self {
            points: Numbers::of(&run.points),
            dense: run.dense.as_ref().map(Numbers::of),
            thinned: Numbers::of(&run.thinned),
            forests: run.forests.as_deref().map(ForestsRecord::of),
            stride: run.stride,
            draws: run.chain_length(),
            stopped_early: run.stopped_early,
        }
    }

    fn restore(
        self,
        model: &Model,
        layout: &Layout,
        local_scales: usize,
        settings: Settings,
    ) -> Result<Run> {
        let Self { stride, draws, stopped_early, .. } = self;
        require(draws >= MIN_DRAWS && stride > 0, "the draws do not make up the chains")?;
        check::allocation(draws, settings.chains)?;
        let count = draws * settings.chains;
        let width = layout.smooth_columns() + layout.coefficients;
        let dense =
            self.dense.map(|dense| dense.shaped("coefficients", count, width)).transpose()?;
        let needs_draws = local_scales > 0 || layout.has_bounds() || !layout.has_fixed_products();
        require(dense.is_some() || !needs_draws, "the draws lack their coefficients")?;
        // Format 2 kept no local scales.
        let effects = usize::from(dense.is_some()) * layout.effects();
        let thinned_width = effects + if self.thinned.len() == 0 { 0 } else { local_scales };
        let thinned = self.thinned.shaped(
            "thinned draws",
            draws.div_ceil(stride) * settings.chains,
            thinned_width,
        )?;
        let points = self.points.shaped("values of the scales", count, layout.parameters())?;
        require(
            self.forests.is_some() == model.trees.is_some(),
            "the forests are not the model's",
        )?;
        let forests = self.forests.zip(model.trees.as_ref());
        let forests = forests.map(|(own, trees)| own.restore(trees, thinned.nrows()).map(Arc::new));
        Ok(Run {
            forests: forests.transpose()?,
            points,
            dense,
            thinned,
            stride,
            settings,
            stopped_early,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StudentTRecord {
    pub answer: AnswerRecord,
    /// With a 0 for each row of weight 0.
    pub row_weights: Numbers,
}

impl StudentTRecord {
    pub fn of(fit: &StudentT) -> Self {
        Self {
            answer: AnswerRecord::of(&fit.posterior.answer),
            row_weights: Numbers::of(&fit.row_weights),
        }
    }

    pub fn restore(self) -> Result<StudentT> {
        let answer = self.answer.restore()?;
        require(answer.model.law.shape != Shape::Normal, "the draws are of another model")?;
        let weights =
            self.row_weights.vector("row weights", self.row_weights.len(), check::NON_NEGATIVE)?;
        Ok(StudentT { posterior: SampledPosterior::new(answer)?, row_weights: weights.into() })
    }
}

impl AnswerRecord {
    pub fn restore_sampled(self) -> Result<SampledPosterior> {
        SampledPosterior::new(self.restore()?)
    }

    pub fn restore_varying(self) -> Result<Varying> {
        let posterior = self.restore_sampled()?;
        let model = &posterior.answer.model;
        require(
            model.law.spread.is_some() && !model.has_terms(),
            "the draws are of another model",
        )?;
        Ok(Varying { posterior })
    }

    pub fn restore_multilevel(self) -> Result<Multilevel> {
        let answer = self.restore()?;
        answer.model.check_has_learned_terms()?;
        Ok(Multilevel(answer))
    }

    pub fn restore_absorbed(self) -> Result<Absorbed> {
        let answer = self.restore()?;
        require(answer.model.has_absorbed_terms(), "the model absorbs nothing")?;
        Ok(Absorbed(answer))
    }
}
