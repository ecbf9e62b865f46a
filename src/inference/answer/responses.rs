//! The mean responses of some rows, through all of a model's terms.

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, Axis, s};
use rand::Rng;

use super::{Answer, Solution};
use crate::data::BATCH_ROWS;
use crate::error::{Error, Result, check};
use crate::inference::absorbed::{AbsorbedEffects, Combination};
use crate::inference::fitted::{DEFAULT_DRAWS, Fitted, checked_draws};
use crate::inference::gaussian::{EffectAt, Loadings};
use crate::inference::layout::Layout;
use crate::inference::mixture::{
    Functions, JointDraws, MeanSpread, Mixture, Neighbours, Queries, Tails,
};
use crate::model::{Rows, Shape};
use crate::numerics::linalg::{self, Frame};
use crate::numerics::random::fixed_rng;
use crate::posterior::Posterior;
use crate::predict::{Multiples, Predictive};

/// The draws behind each row's weight.
const WEIGHT_DRAWS: usize = 200;

/// Which groups some rows are in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Groups {
    /// Those that they name, known or new. Under correlated errors, rows that have keys are also given
    /// their units' fitted rows.
    Named,
    /// Those that they name, and they are among the rows that were fitted.
    Fitted,
    /// None: the mean is the population's, and an observation is from a new group.
    Population,
}

/// Linear functions of the swept model's unknowns, and what the absorbed effects add to them.
pub(super) struct Question {
    pub queries: Queries,
    pub offsets: Array1<f64>,
    apart: Option<Apart>,
}

impl Question {
    /// What absorbed effects that stand apart add to each function, over σ.
    pub fn absorbed_loadings(&self) -> Result<Vec<Loadings>> {
        let of_row =
            |row| self.apart.as_ref().map_or(Ok(Loadings::default()), |apart| apart.loadings(row));
        (0..self.queries.len()).map(of_row).collect()
    }
}

/// Absorbed effects that are independent of all else.
#[derive(Debug)]
struct Apart {
    effects: Arc<AbsorbedEffects>,
    /// One for each row, or one for all.
    combinations: Vec<Combination>,
    /// That of the one for all, which may be of every level.
    shared_norm: OnceLock<f64>,
}

impl Apart {
    fn new(effects: Arc<AbsorbedEffects>, combinations: Vec<Combination>) -> Self {
        Self { effects, combinations, shared_norm: OnceLock::new() }
    }

    fn loadings(&self, row: usize) -> Result<Loadings> {
        Ok(self.effects.covariance()?.loadings(&self.combinations[row % self.combinations.len()]))
    }
}

impl Multiples for Apart {
    /// Effects whose covariance cannot be found are taken to be unknown.
    fn of_row(&self, row: usize) -> f64 {
        let norm = || self.loadings(row).map_or(f64::INFINITY, |loadings| loadings.norm());
        if self.combinations.len() == 1 { *self.shared_norm.get_or_init(norm) } else { norm() }
    }
}

/// Some rows' mean responses at each of some values of θ.
pub(crate) struct Responses {
    pub functions: Functions,
    apart: Option<Apart>,
    /// Under correlated errors. The functions are then of all their rows.
    pub neighbours: Option<Neighbours>,
}

impl Responses {
    /// Of a model that takes a matrix, from so many of its draws.
    pub fn of_matrix(
        fit: &dyn Fitted,
        x: Array2<f64>,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Self> {
        let draws = checked_draws(fit, rng, count)?;
        let columns = draws.law.spread.as_ref().and_then(|spread| spread.columns.as_ref());
        let spread = columns.map(|columns| x.select(Axis(1), columns));
        let mixture = Arc::new(Mixture::of_draws(draws, Frame::identity(x.ncols()), Tails::LIGHT));
        let queries = Queries { spread, ..Queries::of_coefficients(&mixture.layout, x) };
        Ok(Self { functions: mixture.functions(queries), apart: None, neighbours: None })
    }

    pub fn has_absorbed_apart(&self) -> bool {
        self.apart.is_some()
    }

    /// What absorbed effects that stand apart add to a row, over σ.
    pub fn absorbed_loadings(&self, row: usize) -> Result<Option<Loadings>> {
        self.apart.as_ref().map(|apart| apart.loadings(row)).transpose()
    }

    pub fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<JointDraws> {
        let mut draws = self.functions.draw(rng, count)?;
        if let Some(Apart { effects, combinations, .. }) = &self.apart {
            let covariance = effects.covariance()?;
            for (mut values, noise_sd) in draws.values.rows_mut().into_iter().zip(&draws.noise_sds)
            {
                values.scaled_add(*noise_sd, &covariance.draw(combinations, rng));
            }
        }
        if let Some(neighbours) = &self.neighbours {
            self.functions.condition(&mut draws, neighbours, rng);
        }
        Ok(draws)
    }

    /// The scale of a row's error in each of some draws, at precision 1.
    pub fn noise_scales(&self, draws: &JointDraws, row: usize) -> Array1<f64> {
        draws.law.scales(&draws.noise_sds, self.functions.spread(row))
    }

    /// A new observation of a row in each of some draws.
    pub fn observe(
        &self,
        draws: &JointDraws,
        row: usize,
        precision: f64,
        rng: &mut dyn Rng,
    ) -> Array1<f64> {
        let scales = self.noise_scales(draws, row) / precision.sqrt();
        scales * draws.standard_errors(row, rng) + draws.values.column(row)
    }
}

impl Answer {
    pub(super) fn layout(&self) -> Result<Arc<Layout>> {
        Ok(match self.solution()? {
            Solution::Mixture(mixture) => mixture.layout.clone(),
            _ => Arc::new(Layout::of_coefficients(self.data.summary.statistics.columns())),
        })
    }

    /// `combinations` has each row's absorbed effects, or one for all. It is empty if they have none.
    pub(super) fn question(
        &self,
        mut queries: Queries,
        combinations: Vec<Combination>,
    ) -> Result<Question> {
        let mut offsets = Array1::zeros(queries.len());
        let absorbed = match &self.data.absorbed {
            Some(absorbed) if !combinations.is_empty() => absorbed,
            _ => return Ok(Question { queries, offsets, apart: None }),
        };
        let effects = absorbed.effects()?.clone();
        let layout = self.layout()?;
        let fits = effects.fits_at(&combinations);
        let smooths = layout.smooth_columns();
        queries.smooths -= &(&fits.slice(s![.., ..smooths]) * &layout.smooth_scales());
        queries.x -= &fits.slice(s![.., smooths as isize..-1]);
        offsets += &fits.slice(s![.., -1]);
        if self.model.absorbed_are_apart() {
            return Ok(Question {
                queries,
                offsets,
                apart: Some(Apart::new(effects, combinations)),
            });
        }
        check::allocation(queries.len(), 4 * combinations[0].len())?;
        let first = layout.grouped.len() - effects.levels.len();
        for (row, combination) in (0..queries.len()).zip(combinations.iter().cycle()) {
            for &(effect, weight) in combination {
                queries.add_effect(row, EffectAt { term: first + effect.term, ..effect }, weight);
            }
        }
        Ok(Question { queries, offsets, apart: None })
    }

    fn question_at(&self, rows: &Rows, groups: Groups) -> Result<Question> {
        if self.model.trees.is_some() && rows.trees.is_none() {
            self.check_takes_matrix()?;
        }
        let queries = Queries::of_rows(&*self.layout()?, rows, groups == Groups::Population);
        let Some(absorbed) = &self.data.absorbed else { return self.question(queries, Vec::new()) };
        let effects = absorbed.effects()?;
        if groups == Groups::Population {
            return self.question(queries, vec![effects.of_average_row()]);
        }
        let combinations = effects.of_rows(rows, &self.model.terms)?;
        for (combination, position) in combinations.iter().zip(&rows.positions) {
            if groups == Groups::Named && effects.is_open(combination)? {
                let reason = "the sum of its absorbed effects is not known, since no chain of fitted \
                              rows joins its levels, or its level has too few rows for a slope";
                return Err(Error::data(format!("row {position}"), reason));
            }
        }
        self.question(queries, combinations)
    }

    pub(super) fn predict_question(
        &self,
        Question { queries, offsets, apart }: Question,
    ) -> Result<Predictive<f64>> {
        let predicted = match self.solution()? {
            Solution::Mixture(mixture) => mixture.functions(queries).predict(),
            other => other.closed_form()?.predict(&queries.x)?,
        };
        let predicted = predicted.with_offsets(&offsets.to_vec());
        apart
            .into_iter()
            .fold(predicted, |predicted, apart| predicted.with_independent(Arc::new(apart)))
            .narrow()
    }

    /// The mean response and a new observation, without the rows' offsets.
    pub fn predict_rows(&self, rows: &Rows, groups: Groups) -> Result<Predictive<f64>> {
        match self.fitted_neighbours(rows, groups)? {
            Some((neighbours, all)) if neighbours.has_fitted() => {
                self.functions_at(&all)?.predict_given(neighbours).narrow()
            }
            _ => self.predict_question(self.question_at(rows, groups)?),
        }
    }

    fn functions_at(&self, rows: &Rows) -> Result<Functions> {
        let Question { queries, offsets, .. } = self.question_at(rows, Groups::Named)?;
        Ok(self.mixture()?.functions(queries).with_offsets(&offsets))
    }

    /// Under correlated errors, what some rows are given, and those rows with the fitted ones after them.
    fn fitted_neighbours(&self, rows: &Rows, groups: Groups) -> Result<Option<(Neighbours, Rows)>> {
        let Some(correlation) = &self.model.law.correlation else { return Ok(None) };
        let Some(fitted) = &self.data.rows else { return Ok(None) };
        if groups != Groups::Named || rows.keys.is_empty() {
            return Ok(None);
        }
        let (neighbours, known) = Neighbours::of(correlation, rows, fitted)?;
        Ok(Some((neighbours, Rows::joined(&[rows.inputs(), known.inputs()])?)))
    }

    /// The share of each row's noise that its unit's fitted rows leave.
    pub fn noise_shares(&self, rows: &Rows) -> Result<Array1<f64>> {
        let shares = match self.fitted_neighbours(rows, Groups::Named)? {
            Some((neighbours, all)) => self.functions_at(&all)?.noise_shares(&neighbours),
            None => None,
        };
        Ok(shares.unwrap_or_else(|| Array1::ones(rows.len())))
    }

    /// Their means alone, to a figure's accuracy. A closed form's variances would cost p times as much.
    #[cfg(feature = "plot")]
    pub fn means_to_draw(&self, rows: &Rows, groups: Groups) -> Result<Array1<f64>> {
        let question = self.question_at(rows, groups)?;
        if let Solution::Mixture(_) = self.solution()? {
            return Ok(self.predict_question(question)?.mean());
        }
        Ok(question.queries.x.dot(&self.mean()?) + question.offsets)
    }

    /// A solution in closed form is stood for by so many of its draws.
    pub(super) fn drawn_mixture(&self, rng: &mut dyn Rng, count: usize) -> Result<Arc<Mixture>> {
        let frame = Frame::identity(self.data.summary.statistics.columns());
        let drawn = match self.solution()? {
            Solution::Mixture(mixture) => return Ok(mixture.clone()),
            Solution::Spectral(ridge) => {
                let (draws, scales) = ridge.draw_with_scales(rng, count)?;
                Mixture::of_draws(draws, frame, Tails::LIGHT).with_scale("tau", &scales)
            }
            other => Mixture::of_draws(other.closed_form()?.draw(rng, count)?, frame, Tails::LIGHT),
        };
        Ok(Arc::new(drawn))
    }

    pub(super) fn responses_to(
        &self,
        question: Question,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Responses> {
        let mixture = self.drawn_mixture(rng, count)?;
        let functions = mixture.functions(question.queries).with_offsets(&question.offsets);
        Ok(Responses { functions, apart: question.apart, neighbours: None })
    }

    /// Without the rows' offsets. `count` is as many draws as will be asked for.
    pub fn responses(
        &self,
        rows: &Rows,
        groups: Groups,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Responses> {
        check::at_least_one("count", count)?;
        if let Some((neighbours, all)) = self.fitted_neighbours(rows, groups)? {
            let functions = self.functions_at(&all)?;
            return Ok(Responses { functions, apart: None, neighbours: Some(neighbours) });
        }
        let responses = self.responses_to(self.question_at(rows, groups)?, rng, count)?;
        let correlation = self.model.law.correlation.as_ref().filter(|_| groups == Groups::Fitted);
        let neighbours = correlation.map(|correlation| Neighbours::among(correlation, rows));
        Ok(Responses { neighbours: neighbours.transpose()?, ..responses })
    }

    pub fn fitted_responses(&self, rows: &Rows) -> Result<Responses> {
        self.responses(rows, Groups::Fitted, &mut fixed_rng(), DEFAULT_DRAWS)
    }

    /// For a posterior in closed form: each fitted row's mean, and its sd over σ.
    pub fn projected(&self, posterior: &Posterior<f64>, rows: &Rows) -> Result<linalg::Projection> {
        let Question { queries, offsets, apart } = self.question_at(rows, Groups::Fitted)?;
        let mut projection = posterior.project(&queries.x)?;
        linalg::subtract_multiple(&mut projection.fitted, -1.0, &offsets.to_vec());
        if let Some(apart) = apart {
            for (row, sd) in projection.unit_sds.iter_mut().enumerate() {
                *sd = sd.hypot(apart.loadings(row)?.norm());
            }
        }
        Ok(projection)
    }

    /// The spread at its slopes' posterior mean, if there is one.
    pub fn mean_spread(&self) -> Option<MeanSpread> {
        self.mixture().ok()?.mean_spread()
    }

    /// Each row's noise as a multiple of σ, at precision 1 and at that spread.
    pub fn noise_multiples(&self, rows: &Rows) -> Array1<f64> {
        match self.mean_spread().zip(rows.spread.as_ref()) {
            Some((MeanSpread { slopes, center }, z)) => (z - &center).dot(&slopes).exp(),
            None => Array1::ones(rows.len()),
        }
    }

    /// For each row that it holds, the posterior mean of its weight under Student-t errors.
    pub fn row_weights(&self) -> Result<&Array1<f64>> {
        let find = || {
            let rows = self
                .data
                .rows
                .as_ref()
                .ok_or(Error::Unsupported { reason: "the fit holds no rows" })?;
            let mut weights = Array1::zeros(rows.len());
            for start in (0..rows.len()).step_by(BATCH_ROWS) {
                let batch = rows.select(&Vec::from_iter(start..rows.len().min(start + BATCH_ROWS)));
                let responses = self.fitted_responses(&batch)?;
                let draws = responses.draw(&mut fixed_rng(), WEIGHT_DRAWS)?;
                for i in 0..batch.len() {
                    let errors =
                        (batch.y[i] - &draws.values.column(i)) / responses.noise_scales(&draws, i);
                    let weight = |k: usize| {
                        Shape::mean_weight(
                            draws.law.nu(k),
                            batch.weights().precision(i) * errors[k].powi(2),
                        )
                    };
                    weights[start + i] =
                        (0..WEIGHT_DRAWS).map(weight).sum::<f64>() / WEIGHT_DRAWS as f64;
                }
            }
            Ok(weights)
        };
        self.0.row_weights.get_or_init(find).as_ref().map_err(Clone::clone)
    }
}
