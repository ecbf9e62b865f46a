//! A model with its posterior. Everything that is fitted from a formula or from arrays is one.

mod description;
mod fit;
mod fitted;
mod groups;
mod instrumented;
mod jointly;
mod linear;
mod responses;
mod sampled;
mod update;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use ndarray::Array1;

pub(crate) use self::fit::Read;
pub(crate) use self::responses::{Groups, Responses};
pub use self::sampled::SampledPosterior;
use crate::error::{Error, Result};
use crate::inference::absorbed::Absorption;
use crate::inference::averaging::ModelAverage;
use crate::inference::chains::WorkingRows;
use crate::inference::gaussian::Solver;
use crate::inference::instruments::Instrumented;
use crate::inference::mixture::Mixture;
use crate::inference::ridge::Ridge;
use crate::inference::sampling::Settings;
use crate::inference::sandwich::Sandwich;
use crate::inference::substituted::Substituted;
use crate::inference::summary::RowSummary;
use crate::model::{Model, Rows};
use crate::posterior::Posterior;
use crate::statistics::Statistics;

#[derive(Clone, Debug)]
pub(crate) struct Answer(Arc<AnswerData>);

#[derive(Debug)]
pub(crate) struct AnswerData {
    pub model: Model,
    pub data: Data,
    pub settings: Settings,
    /// It waits for the first question only in a state that was saved without its values of θ.
    solution: OnceLock<Result<Solution>>,
    evidence: OnceLock<Result<f64>>,
    pub row_weights: OnceLock<Result<Array1<f64>>>,
}

/// What is kept of the rows.
#[derive(Clone, Debug)]
pub(crate) struct Data {
    /// Any absorbed effects have been swept out of it.
    pub summary: RowSummary,
    /// The rows as they were given, if the model [needs them](Model::needs_rows).
    pub rows: Option<Arc<Rows>>,
    pub absorbed: Option<Absorption>,
}

/// The posterior of all but any absorbed effects that stand apart.
#[derive(Clone, Debug)]
pub(crate) enum Solution {
    Mixture(Arc<Mixture>),
    /// Special cases of that, in closed forms: θ is just σ, without sums or with them; or just σ and
    /// ridge's τ.
    Exact(Box<Posterior<f64>>),
    Substituted(Box<Substituted>),
    Spectral(Ridge),
    Subsets(ModelAverage),
    Sandwich(Sandwich),
    Instrumented(Instrumented),
}

impl std::ops::Deref for Answer {
    type Target = AnswerData;

    fn deref(&self) -> &AnswerData {
        &self.0
    }
}

impl Answer {
    pub fn new(model: Model, data: Data, settings: Settings, solution: Option<Solution>) -> Self {
        let solution = solution.map_or_else(OnceLock::new, |solution| OnceLock::from(Ok(solution)));
        Self(Arc::new(AnswerData {
            model,
            data,
            settings,
            solution,
            evidence: OnceLock::new(),
            row_weights: OnceLock::new(),
        }))
    }

    pub fn solution(&self) -> Result<&Solution> {
        let solve = || Solution::new(&self.model, &self.data, None, &self.settings.sampler());
        self.0.solution.get_or_init(solve).as_ref().map_err(Clone::clone)
    }

    /// The solution, if it has been found.
    pub fn solved(&self) -> Option<&Solution> {
        self.0.solution.get()?.as_ref().ok()
    }

    pub fn mixture(&self) -> Result<&Arc<Mixture>> {
        match self.solution()? {
            Solution::Mixture(mixture) => Ok(mixture),
            _ => Err(Error::Unsupported { reason: "the formula has no varying effect or smooth" }),
        }
    }

    /// Under instruments it is two-stage least squares', which is the posterior only if those are strong.
    pub fn sandwich(&self) -> Option<&Sandwich> {
        match self.solved()? {
            Solution::Sandwich(sandwich) => Some(sandwich),
            Solution::Instrumented(instrumented) => instrumented.two_stage(),
            _ => None,
        }
    }

    /// One that gives each row a density. A sandwich does not, so its iid model stands in.
    pub fn with_likelihood(&self) -> Self {
        let Some(sandwich) = self.sandwich() else { return self.clone() };
        let model = Model { sandwich: None, instruments: None, ..self.model.clone() };
        Self::new(
            model,
            self.data.clone(),
            self.settings,
            Some(Solution::Exact(Box::new(sandwich.plain().clone()))),
        )
    }
}

impl Data {
    pub fn of_statistics(statistics: Statistics) -> Result<Self> {
        Ok(Self { summary: RowSummary::new(statistics, Vec::new())?, rows: None, absorbed: None })
    }

    pub fn rank(&self) -> usize {
        self.absorbed.as_ref().map_or(0, |absorbed| absorbed.rank)
    }

    /// The rows that are kept, as the summary has them.
    pub fn swept_rows(&self, model: &Model) -> Result<Option<Cow<'_, Rows>>> {
        let Some(rows) = &self.rows else { return Ok(None) };
        Ok(Some(match &self.absorbed {
            Some(absorbed) => Cow::Owned(absorbed.effects()?.swept(rows, &model.terms)?),
            None => Cow::Borrowed(rows),
        }))
    }

    pub fn solver(&self, model: &Model) -> Result<Solver> {
        Solver::new(model, &self.summary, self.swept_rows(model)?.as_deref(), self.rank())
    }

    /// The rows for a solver whose weights or outcome are to change.
    fn working_rows(&self, model: &Model, solver: &Solver) -> Result<Option<WorkingRows>> {
        if !model.has_working_rows() {
            return Ok(None);
        }
        let rows = self.swept_rows(model)?;
        rows.map(|rows| WorkingRows::new(solver, &self.summary, &rows)).transpose()
    }
}
