//! Backtests in which each forecast is made before its outcome is observed.

use std::ops::Range;

use ndarray::{Array1, ArrayRef1, ArrayRef2};

use super::Forecaster;
use crate::error::{Error, Place, Result, check};
use crate::formula::Observation;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_vector};

/// The forecasts of a walk through time, and how they did.
#[derive(Clone, Debug)]
pub struct WalkForward<F> {
    rows: Range<usize>,
    scored: Vec<usize>,
    forecasts: Vec<Marginal<F>>,
    outcomes: Vec<f64>,
    /// How many rows each scored one stands for.
    counts: Vec<f64>,
}

/// A forecast of one row, and what came of it.
pub(crate) struct Scored {
    pub forecast: Marginal<f64>,
    pub observation: Observation,
}

/// Forecasts each row from the outcomes that were known `horizon` steps before it.
///
/// Row t is forecast at `x[t]` after the model has observed rows 0 to t − `horizon`, and no others.
/// The first forecast is made after `warm_up` outcomes. The walk is made on a copy of `model`.
///
/// A NaN in `y` is a missing outcome: the model [skips](Forecaster::skip) that period, its row of
/// `x` is not read, and nothing is scored. The warm-up and the horizon count such periods too.
///
/// Two things remain the caller's to ensure: that `x[t]` was itself known at that time, and that
/// the prior and settings were not chosen on the rows being forecast.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, evaluate::walk_forward, ndarray::array};
///
/// let model = Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?);
/// let walk = walk_forward(&model, &array![[1.0], [2.0], [3.0]], &array![1.0, 2.0, 3.0f64], 1, 2)?;
///
/// assert_eq!(walk.rows(), 2..3);
/// assert!((walk.rmse() - 0.5).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If the rows are bad, the horizon is 0, or no row is left to forecast; and [`Error::AtRow`] if
/// the model fails at a row, as one with a flat prior does when the warm-up is too short.
pub fn walk_forward<F: Real>(
    model: &(impl Forecaster<F> + Clone),
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    horizon: usize,
    warm_up: usize,
) -> Result<WalkForward<F>> {
    check::outcomes(x.nrows(), y.len())?;
    for (i, outcome) in y.iter().enumerate().filter(|(_, outcome)| !outcome.is_nan()) {
        for (j, entry) in x.row(i).iter().enumerate() {
            check::datum(entry.widen(), 1.0, || Place::new("x", &[i, j]))?;
        }
        check::datum(outcome.widen(), 1.0, || Place::new("y", &[i]))?;
    }
    check::at_least_one("horizon", horizon)?;
    let rows = warm_up.saturating_add(horizon - 1)..y.len();
    let scored: Vec<usize> = rows.clone().filter(|&i| !y[i].is_nan()).collect();
    if scored.is_empty() {
        let purpose = "a forecast after this warm-up and horizon";
        return Err(Error::too_few_rows(y.len() as f64, purpose));
    }
    let mut model = model.clone();
    let mut forecasts = Vec::new();
    let mut known = 0;
    for &target in &scored {
        while known + horizon <= target {
            let step = if y[known].is_nan() {
                model.skip()
            } else {
                model.observe(&x.row(known), y[known])
            };
            step.map_err(|error| error.at_row(known))?;
            known += 1;
        }
        let forecast = model.forecast(&x.row(target), horizon);
        forecasts.push(forecast.map_err(|error| error.at_row(target))?);
    }
    Ok(WalkForward {
        outcomes: scored.iter().map(|&i| y[i].widen()).collect(),
        counts: vec![1.0; scored.len()],
        rows,
        scored,
        forecasts,
    })
}

impl WalkForward<f64> {
    /// There is at least one, and they may come in any order.
    pub(crate) fn of_scored(mut all: Vec<Scored>) -> Self {
        all.sort_unstable_by_key(|scored| scored.observation.row);
        let observations = || all.iter().map(|scored| scored.observation);
        let scored: Vec<usize> = observations().map(|own| own.row).collect();
        Self {
            rows: scored[0]..scored[scored.len() - 1] + 1,
            scored,
            outcomes: observations().map(|own| own.outcome).collect(),
            counts: observations().map(|own| own.count).collect(),
            forecasts: all.into_iter().map(|scored| scored.forecast).collect(),
        }
    }
}

impl<F: Real> WalkForward<F> {
    /// The rows that the walk went through after its warm-up. For a table, they run from the first
    /// scored row to the last.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Those that had an outcome, and so were forecast.
    pub fn scored_rows(&self) -> &[usize] {
        &self.scored
    }

    /// The distribution that was forecast for each scored row's outcome.
    pub fn forecasts(&self) -> &[Marginal<F>] {
        &self.forecasts
    }

    /// The log density that each forecast gave its outcome.
    pub fn log_scores(&self) -> Array1<F> {
        narrow_vector(self.each(|forecast, y| forecast.ln_pdf(y)))
    }

    /// The mean of the log scores. Higher is better.
    pub fn mean_log_score(&self) -> F {
        self.average(|forecast, y| forecast.ln_pdf(y))
    }

    /// The root mean squared error of the forecasts' means.
    pub fn rmse(&self) -> F {
        let errors = self.each(|forecast, y| y - forecast.mean());
        let weighted = errors.zip(&self.counts).map(|(error, count)| error * count.sqrt());
        F::narrow(linalg::norm(&Vec::from_iter(weighted)) / self.counts.iter().sum::<f64>().sqrt())
    }

    /// The share of outcomes inside their forecast's interval of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn coverage(&self, mass: F) -> Result<F> {
        let mass = check::PROBABILITY.scalar("mass", mass)?;
        Ok(self.average(|forecast, y| f64::from((forecast.cdf(y) - 0.5).abs() <= mass / 2.0)))
    }

    /// Each forecast's cdf at its outcome. Honest forecasts make these uniform on (0, 1).
    pub fn pit(&self) -> Array1<F> {
        narrow_vector(self.each(|forecast, y| forecast.cdf(y)))
    }

    fn each(&self, score: impl Fn(Marginal<f64>, f64) -> f64) -> impl Iterator<Item = f64> {
        self.forecasts
            .iter()
            .zip(&self.outcomes)
            .map(move |(forecast, &y)| score(forecast.clone().cast(), y))
    }

    fn average(&self, score: impl Fn(Marginal<f64>, f64) -> f64) -> F {
        let weighted = self.each(score).zip(&self.counts).map(|(score, count)| score * count);
        F::narrow(weighted.sum::<f64>() / self.counts.iter().sum::<f64>())
    }
}
