//! From a model and its rows to an answer: what is read, and how θ is integrated.

use std::borrow::Cow;
use std::sync::Arc;

use super::sampled::SampledPosterior;
use super::{Answer, AnswerData, Data, Solution, instrumented};
use crate::error::{Error, Payload, Result, check};
use crate::inference::absorbed::Swept;
use crate::inference::chains::{self, Run, WorkingRows};
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::mixture::{Mixture, Sampled, Values};
use crate::inference::reml::Reml;
use crate::inference::ridge::Ridge;
use crate::inference::sampling::{Sampler, Settings};
use crate::inference::sandwich::LeastSquares;
use crate::inference::substituted::Substituted;
use crate::inference::summary::{RowSummary, Shift};
use crate::inference::{lattice, pooled};
use crate::model::{CoefficientPrior, Model, ModelSpace, NormalPrior, Passes, Rows, Term};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// The rows that a model has read, and its solver if one had to be made on the way.
pub(crate) struct Read {
    pub(super) data: Data,
    pub(super) solver: Option<Solver>,
}

impl Read {
    /// For a model with no absorbed effects. `statistics` has seen the rows once.
    pub fn new(model: &Model, statistics: Statistics, passes: Passes<'_>) -> Result<Self> {
        let rows = if model.needs_rows() { Some(Arc::new(Rows::collect(passes)?)) } else { None };
        let summary = RowSummary::new(statistics, model.terms.clone())?;
        let data = Data { summary, rows: rows.clone(), absorbed: None };
        match rows {
            Some(rows) => Self::with_terms(model, data, &|visit| visit(&rows)),
            None => Self::with_terms(model, data, passes),
        }
    }

    pub fn of_swept(model: &Model, swept: &mut Swept) -> Result<Self> {
        let statistics = swept.spent_statistics(model)?;
        let data = Data {
            summary: RowSummary::new(statistics, model.summarized_terms())?,
            rows: swept.rows.take().map(Arc::new),
            absorbed: Some(swept.absorption(model.lacks_likelihood())),
        };
        match data.swept_rows(model)?.map(Cow::into_owned) {
            Some(rows) => Self::with_terms(model, data, &|visit| visit(&rows)),
            None => Ok(Self { data, solver: None }),
        }
    }

    /// Adds the terms' columns to a summary that has just x and y.
    fn with_terms(model: &Model, mut data: Data, passes: Passes<'_>) -> Result<Self> {
        let known_sd = model.known_noise_sd();
        data.summary.read(known_sd, passes)?;
        if let Some(rows) = &data.rows {
            data.summary.center_spread(rows);
            if data.absorbed.is_some() {
                data.summary.measure_afresh(known_sd, rows)?;
            }
        }
        if !model.terms.iter().any(Term::is_varying) {
            return Ok(Self { data, solver: None });
        }
        let solver = data.solver(model)?;
        let Some(term) = solver.dominant_term() else {
            return Ok(Self { data, solver: Some(solver) });
        };
        let summary = data.summary.shifted(Shift::of_term(&data.summary, term)?, passes)?;
        let shifted = Data { summary, ..data.clone() };
        match shifted.solver(model) {
            Ok(solver) => Ok(Self { data: shifted, solver: Some(solver) }),
            // A prior on σ may still give it a posterior.
            Err(Error::PerfectFit) => Ok(Self { data, solver: Some(solver) }),
            Err(error) => Err(error),
        }
    }

    pub fn reml(&self, model: &Model) -> Result<Reml> {
        self.data.reml(model)
    }

    pub(super) fn solve(self, model: Model, sampler: &Sampler<'_>) -> Result<Answer> {
        let Self { data, solver } = self;
        match Solution::new(&model, &data, solver, sampler) {
            Ok(solution) => Ok(Answer::new(model, data, sampler.settings(), Some(solution))),
            Err(error) => Err(with_draws(error, model, data, sampler.settings())),
        }
    }
}

/// Gives a run that has not mixed the form in which its caller can look at it.
fn with_draws(mut error: Error, model: Model, data: Data, settings: Settings) -> Error {
    if let Error::NotMixed { run, .. } = &mut error
        && let Some(Sampled { mixture, .. }) = run.get()
    {
        let answer = Answer::new(model, data, settings, Some(Solution::Mixture(mixture.clone())));
        *run = Payload::new(SampledPosterior::of(answer, mixture.clone()));
    }
    error
}

impl Answer {
    /// For a model with no terms, and iid errors.
    pub fn of_statistics(
        model: Model,
        statistics: &Statistics,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        Read { data: Data::of_statistics(statistics.clone())?, solver: None }.solve(model, sampler)
    }

    /// `empty` names the columns of x.
    pub fn of_rows(
        model: Model,
        empty: &Statistics,
        passes: Passes<'_>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        if model.has_absorbed_terms() {
            let swept =
                Swept::read(&model, empty, passes, &|done, total| sampler.report(done, total))?;
            return Self::of_swept(model, swept, sampler);
        }
        let mut statistics = empty.clone();
        passes(&mut |rows| {
            statistics = rows.added_to(&statistics)?;
            Ok(())
        })?;
        Self::of_summarized(model, statistics, passes, sampler)
    }

    /// For a model with no absorbed effects. The rows are read again only if it needs them.
    pub fn of_summarized(
        model: Model,
        statistics: Statistics,
        passes: Passes<'_>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        model.check()?;
        let read = Read::new(&model, statistics, passes)?;
        let solution = match (&model.instruments, &model.sandwich) {
            (Some(instruments), _) => Solution::Instrumented(instrumented::of_passes(
                &model, instruments, &read.data, passes,
            )?),
            (None, Some(errors)) => {
                let fit = LeastSquares::new(exact_posterior(&model, &read.data)?)?;
                Solution::Sandwich(fit.read(errors, passes)?)
            }
            (None, None) => return read.solve(model, sampler),
        };
        Ok(Self::new(model, read.data, sampler.settings(), Some(solution)))
    }

    pub fn of_swept(model: Model, mut swept: Swept, sampler: &Sampler<'_>) -> Result<Self> {
        model.check()?;
        let read = Read::of_swept(&model, &mut swept)?;
        let solution = match (&model.instruments, &model.sandwich) {
            (Some(instruments), _) => Solution::Instrumented(instrumented::of_swept(
                &model, instruments, &read.data, swept,
            )?),
            (None, Some(errors)) => {
                Solution::Sandwich(swept.sandwich(exact_posterior(&model, &read.data)?, errors)?)
            }
            (None, None) => {
                drop(swept);
                return read.solve(model, sampler);
            }
        };
        Ok(Self::new(model, read.data, sampler.settings(), Some(solution)))
    }

    /// The same rows, with every proper prior's scale times this.
    pub fn with_prior_width(&self, multiple: f64) -> Result<Self> {
        let prior_width = self.model.prior_width * check::POSITIVE.scalar("multiple", multiple)?;
        let model = Model { prior_width, ..self.model.clone() };
        let solution = match self.solved() {
            Some(Solution::Sandwich(sandwich)) => {
                Solution::Sandwich(sandwich.with_iid(exact_posterior(&model, &self.data)?)?)
            }
            Some(Solution::Instrumented(instrumented)) => Solution::Instrumented(
                instrumented.with_prior(self.data.structural(&model)?.prior)?,
            ),
            _ => {
                let read = Read { data: self.data.clone(), solver: None };
                return read.solve(model, &self.settings.sampler());
            }
        };
        Ok(Self::new(model, self.data.clone(), self.settings, Some(solution)))
    }
}

impl AnswerData {
    /// The same model on other rows. A normal prior stays the one that these rows gave.
    pub fn refit_rows(&self, rows: &Rows) -> Result<Answer> {
        let statistics = &self.data.summary.statistics;
        let mut model = self.model.clone();
        if let CoefficientPrior::Normal(prior) = &mut model.coefficients {
            *prior = NormalPrior::Given(prior.for_rows(statistics, 1.0)?);
        }
        Answer::of_rows(
            model,
            &statistics.emptied(),
            &|visit| visit(rows),
            &self.settings.sampler(),
        )
    }
}

impl Data {
    pub fn reml(&self, model: &Model) -> Result<Reml> {
        model.check_takes_reml()?;
        let statistics = &self.summary.statistics;
        statistics.check_full_rank()?;
        let flat = Model::with_prior(Prior::flat(statistics.columns())?, model.likelihood);
        let flat = Model {
            terms: model.terms.clone(),
            law: model.law.clone(),
            constraints: model.constraints.clone(),
            ..flat
        };
        let solver = self.solver(&flat)?;
        solver.check_noise_is_identified()?;
        Reml::of(&solver, self.working_rows(&flat, &solver)?.as_ref())
    }
}

/// The posterior under a normal prior and iid errors, with no terms. It must be proper.
fn exact_posterior(model: &Model, data: &Data) -> Result<Posterior<f64>> {
    let CoefficientPrior::Normal(prior) = &model.coefficients else {
        return Err(Error::Unsupported { reason: "this prior is not normal" });
    };
    let statistics = &data.summary.statistics;
    let prior = prior.for_rows(statistics, model.prior_width)?;
    let posterior = Posterior::from_statistics(prior, model.likelihood, statistics)?;
    posterior.solution()?;
    Ok(posterior)
}

/// `None` unless the prior is normal, and the constraints are just sums.
fn substituted(model: &Model, statistics: &Statistics) -> Result<Option<Solution>> {
    let CoefficientPrior::Normal(prior) = &model.coefficients else { return Ok(None) };
    let region = model.region(&statistics.headings())?;
    let Some(region) = region.filter(|region| region.limits.is_empty()) else { return Ok(None) };
    let prior = prior.for_rows(statistics, model.prior_width)?;
    let substituted = Substituted::new(&region, &prior, model.likelihood, statistics)?;
    Ok(Some(Solution::Substituted(substituted.into())))
}

impl Solution {
    /// `None` if the model has no closed form.
    pub fn in_closed_form(model: &Model, data: &Data) -> Option<Result<Self>> {
        if !data.summary.terms.is_empty() || !model.has_fixed_products() {
            return None;
        }
        if !model.constraints.is_empty() {
            return substituted(model, &data.summary.statistics).transpose();
        }
        match &model.coefficients {
            CoefficientPrior::Normal(_) => {
                Some(exact_posterior(model, data).map(Box::new).map(Self::Exact))
            }
            CoefficientPrior::Shrinkage(shrinkage) if Ridge::serves(model, shrinkage) => Some(
                Ridge::new(&data.summary.statistics, shrinkage, model.prior_width)
                    .map(Self::Spectral),
            ),
            _ => None,
        }
    }

    /// Under the model's likelihood. `solver` is the one for these data, if that has been made.
    pub(super) fn new(
        model: &Model,
        data: &Data,
        solver: Option<Solver>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let statistics = &data.summary.statistics;
        if let Some(solution) = Self::in_closed_form(model, data) {
            return solution;
        }
        let mixture = match &model.coefficients {
            CoefficientPrior::Subsets(space) => {
                let space = ModelSpace {
                    likelihood: model.likelihood,
                    prior_width: model.prior_width,
                    absorbed: data.rank(),
                    ..space.clone()
                };
                return space.average(statistics, sampler).map(Self::Subsets);
            }
            CoefficientPrior::Pooled(groups) => {
                pooled::sample(groups, model.likelihood, statistics, sampler)?
            }
            _ => integrate(model, data, solver.map_or_else(|| data.solver(model), Ok)?, sampler)?,
        };
        Ok(Self::Mixture(mixture))
    }
}

/// On a lattice if θ is short and gives the Gaussian, and otherwise by chains.
fn integrate(
    model: &Model,
    data: &Data,
    solver: Solver,
    sampler: &Sampler<'_>,
) -> Result<Arc<Mixture>> {
    let solver = Arc::new(solver);
    solver.check_noise_is_identified()?;
    let rows = data.working_rows(model, &solver)?;
    if rows.is_none() && model.has_working_rows() {
        return Err(Error::Unsupported {
            reason: "this fit was saved without its rows; fit it again",
        });
    }
    let has_gaussians = model.has_fixed_products()
        && !model.has_local_scales()
        && !solver.layout.has_bounds()
        && solver.joint.is_some();
    if has_gaussians
        && lattice::may_cover(&solver.layout)
        && let Some((lattice, known)) =
            lattice::cover(&solver, &|done, total| sampler.report(done, total))?
    {
        return Mixture::new(solver.clone(), Values::Lattice(lattice), &known).map(Arc::new);
    }
    let known = Reductions::new(&solver);
    let finish = |run: Run| {
        let mixture = Arc::new(Mixture::new(solver.clone(), Values::Chains(run), &known)?);
        check_noise_is_left(&mixture, &solver, rows.as_ref())?;
        Ok(Sampled { mixture, coefficient_names: solver.statistics.headings() })
    };
    Ok(chains::run(&solver, rows.as_ref(), !has_gaussians, sampler, finish)?.mixture)
}

fn check_noise_is_left(
    mixture: &Mixture,
    solver: &Solver,
    rows: Option<&WorkingRows>,
) -> Result<()> {
    if solver.layout.known_sd.is_some() || solver.has_own_triangle() {
        return Ok(());
    }
    let noise_sd = mixture.noise(1).median();
    match rows {
        Some(rows) => rows.check_noise_is_left(noise_sd),
        None if noise_sd < lattice::PERFECT * solver.whitening.unit => Err(Error::PerfectFit),
        None => Ok(()),
    }
}
