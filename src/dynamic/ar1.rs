//! Errors that are first-order autoregressive.
//!
//! With zₜ = [xₜ yₜ] and the last row g periods back, the rows zₜ − c·zₜ₋g, c = ρᵍ, have independent
//! errors of variance σ²(1 − c²)/(1 − ρ²). They are held as zₜ + (zₜ − zₜ₋g)·c/(1 − c) with (1 − c)²
//! in their weight, which keeps an intercept constant. For the first row c is 0.
//! This is the transformation of Prais and Winsten (1954), with gaps.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, aview1, s};

use super::bank::{Bank, DEPTH};
use super::periods::{Dynamic, Periods};
use super::present::{Conditional, Present};
use crate::error::{Error, Result, check};
use crate::inference::fitted::{Fitted, Snapshot};
use crate::likelihood::Likelihood;
use crate::numerics::linalg::{RowViews, entries_mut, with_scratch};
use crate::numerics::optimize::Grid;
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::{Real, widen_array};
use crate::statistics::{RowWeight, Statistics, Tally, Weights};

pub(crate) const STATIONARY: check::Range =
    check::Range::new("strictly between -1 and 1", |rho| rho.abs() < 1.0);

/// Rows transformed at a time, which bounds the memory.
const BLOCK_ROWS: usize = 1 << 14;

/// Fewer rows are quicker one at a time than as a block.
const MIN_BLOCK_ROWS: usize = 256;

/// The largest size of an unknown ρ. Nearer to 1, the errors cannot be told from the intercept.
const MAX_RHO: f64 = 0.9999;

/// The widest step of the grid in atanh ρ, whose prior has a scale of about 1.
const WIDEST_STEP: f64 = 0.4;

const ONE_ERROR_A_PERIOD: check::Range =
    check::Range::new("0 or 1, since a period of a series has one error", |count| {
        count == 0.0 || count == 1.0
    });

/// yₜ = xₜᵀβ + uₜ, with stationary errors uₜ = ρuₜ₋₁ + εₜ. The likelihood is that of the
/// innovations ε. Rows must be in time order, within and across batches, with a
/// [`skip`](Self::skip) for each period that has none. A precision weight divides the variance of
/// the innovations since the last row. Frequency weights have no meaning here.
///
/// ```
/// use bayeslm::{Likelihood, Prior, dynamic::Ar1, ndarray::array};
///
/// let mut model = Ar1::new(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?, 0.5f64)?;
/// model.absorb(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
/// assert!((model.posterior()?.mean()?[0] - 0.75).abs() < 1e-14);
///
/// // 3 × 0.75, and half of the last residual of 0.5.
/// assert!((model.predict(&array![[3.0]])?.mean()[0] - 2.5).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ar1<F> {
    pub(crate) bank: Bank<Series>,
    pub(crate) rho: f64,
    /// The last row `[x y]`, or nothing before the first.
    pub(crate) last: Vec<f64>,
    /// The periods skipped since that row.
    pub(crate) skipped: usize,
    pub(crate) float: PhantomData<F>,
}

/// The model at one ρ.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub posterior: Posterior<f64>,
    pub rho: f64,
}

/// A period that has a row.
#[derive(Clone, Copy)]
struct Observation {
    tally: Tally,
    /// The periods without one just before it.
    skipped: usize,
}

impl Series {
    /// The share of the last row's error that is left after so many periods.
    fn carried(&self, last: &[f64], periods: f64) -> f64 {
        if last.is_empty() { 0.0 } else { self.rho.powf(periods) }
    }

    /// The sd of what is not carried over, as a multiple of σ.
    fn noise_multiple(&self, carried: f64) -> f64 {
        ((1.0 - carried) * (1.0 + carried) / ((1.0 - self.rho) * (1.0 + self.rho))).sqrt()
    }

    /// Writes the row with an error that is independent of the `last` row's, and returns its weight.
    fn whiten(
        &self,
        row: &[f64],
        last: &[f64],
        Observation { tally, skipped }: Observation,
        target: &mut [f64],
    ) -> Tally {
        let carried = if skipped == 0 && !last.is_empty() {
            self.rho
        } else {
            self.carried(last, skipped as f64 + 1.0)
        };
        let multiple = self.noise_multiple(carried);
        let ratio = carried / (1.0 - carried);
        target.copy_from_slice(row);
        for (entry, last) in target.iter_mut().zip(last) {
            *entry += (*entry - last) * ratio;
        }
        // The factor 1 − c only undoes a division, so it does not enter the evidence.
        let ln_weights = tally.ln_weights - if multiple == 1.0 { 0.0 } else { 2.0 * multiple.ln() };
        Tally { weight: tally.weight * ((1.0 - carried) / multiple).powi(2), ln_weights, ..tally }
    }

    fn evidence(&self) -> Result<f64> {
        self.posterior.unnormalized_log_evidence()
    }
}

impl<F: Real> Ar1<F> {
    /// The model before any row.
    ///
    /// # Errors
    /// Unless −1 < `rho` < 1.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>, rho: F) -> Result<Self> {
        let rho = STATIONARY.scalar("rho", rho)?;
        let posterior = Posterior::from_prior(prior.cast(), Likelihood::new(likelihood.noise));
        let bank = Bank::single(Series { posterior, rho });
        Ok(Self { bank, rho, last: Vec::new(), skipped: 0, float: PhantomData })
    }

    /// The model in which ρ is unknown and integrated over, as the hyperparameter `"rho"`. Its
    /// prior is proportional to 1/√(1 − ρ²), up to 0.9999 in size.
    ///
    /// These rows show which values of ρ need a place in the quadrature, and give
    /// [`rho`](Self::rho). The model has not observed them. A NaN in `y` is a period to skip.
    ///
    /// # Errors
    /// If the rows are bad, there are fewer than two, or their posterior is improper.
    pub fn with_rho_by_evidence(
        prior: Prior<F>,
        likelihood: Likelihood<F>,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
    ) -> Result<Self> {
        let start = Self::new(prior, likelihood, F::zero())?;
        let periods = Periods::unweighted(start.template(), x, y)?;
        if periods.observed() < 2 {
            return Err(Error::too_few_rows(periods.observed() as f64, "choosing rho"));
        }
        // The grid is in u = atanh ρ, which has no bounds.
        let series_at = |u: f64| Series { rho: u.tanh(), ..start.bank.best().clone() };
        let evidence_at = |u| {
            let mut model = Self { bank: Bank::single(series_at(u)), ..start.clone() };
            model.absorb_checked(&periods.x, &periods.y, Some(periods.weights(..)))?;
            model.bank.best().evidence()
        };
        let ln_prior = |u: f64| -(std::f64::consts::PI * u.cosh()).ln();
        let edge = MAX_RHO.atanh();
        let grid = Grid::cover((-edge, edge), WIDEST_STEP, DEPTH, ln_prior, evidence_at)?;
        let bank = Bank::over(&grid, ln_prior, series_at);
        Ok(Self { bank, rho: grid.best.tanh(), ..start.clone() })
    }

    /// A period passes with no observation, and less of the last error is carried over.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does.
    pub fn skip(&mut self) -> Result<()> {
        self.skipped = self.skipped.saturating_add(1);
        Ok(())
    }

    /// The posterior of β and of the innovations' σ. Its `ols` is generalised least squares, and
    /// its evidence is that of the series. Its predictions are for rows far from any that were
    /// seen: the regression line, and errors of variance σ²/(1 − ρ²).
    ///
    /// # Errors
    /// If ρ is unknown and the posterior is still improper. With a fixed ρ, an improper posterior
    /// says so when it is asked a question.
    pub fn posterior(&self) -> Result<Snapshot<F>> {
        Ok(Snapshot::new(self.present()?, self.template().clone()))
    }

    /// Forecasts the coming rows in order: row i of `x` is h = i + 1 steps ahead.
    ///
    /// The latent value is the mean response given the past, xᵀβ + ρʰ·(the last error). A new
    /// observation adds the h innovations still to come.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.predict_from(x, 1)
    }

    /// As [`predict`](Self::predict), with the first row `horizon` steps ahead.
    pub(crate) fn predict_from(&self, x: &ArrayRef2<F>, horizon: usize) -> Result<Predictive<F>> {
        self.template().check_inputs(x)?;
        let forecast = |series: &Series| {
            let mut rows = widen_array(x);
            let mut offsets = Vec::new();
            let mut noise = Vec::new();
            for (i, mut row) in rows.rows_mut().into_iter().enumerate() {
                let periods_ahead = self.skipped as f64 + horizon as f64 + i as f64;
                let carried = series.carried(&self.last, periods_ahead);
                if let [last_x @ .., last_y] = &self.last[..] {
                    row.scaled_add(-carried, &aview1(last_x));
                    offsets.push(carried * last_y);
                }
                noise.push(series.noise_multiple(carried));
            }
            Ok(series.posterior.predict(&rows)?.with_offsets(&offsets).with_noise_multiples(noise))
        };
        let weights = self.bank.weights(Series::evidence)?;
        Predictive::blend(self.bank.each(&weights, forecast)?).narrow()
    }

    /// The correlation of consecutive errors. If it is unknown, the value that gave the highest
    /// evidence to the rows that it was chosen on.
    pub fn rho(&self) -> F {
        F::narrow(self.rho)
    }

    /// `rows` holds the last row before the block, if there is one, and then each observation's.
    fn add_block(&mut self, rows: &[f64], observations: &[Observation]) -> Result<()> {
        let width = self.template().columns() + 1;
        let first = self.last.len();
        self.bank.replace(|series| {
            let mut whitened = Array2::zeros((observations.len(), width));
            let mut weights = Array1::zeros(observations.len());
            let mut total = Tally::default();
            let targets = entries_mut(&mut whitened).chunks_exact_mut(width);
            for (i, (target, &observation)) in targets.zip(observations).enumerate() {
                let (earlier, later) = rows.split_at(first + i * width);
                let last = &earlier[earlier.len().saturating_sub(width)..];
                let tally = series.whiten(&later[..width], last, observation, target);
                weights[i] = tally.weight;
                total.add(tally);
            }
            let rows = RowViews {
                x: whitened.slice(s![.., ..-1]),
                y: whitened.slice(s![.., -1]),
                weights: Some(weights.view()),
            };
            let statistics = series.posterior.statistics().with_rows(rows, total)?;
            Ok(Series { posterior: series.posterior.with_statistics(statistics), rho: series.rho })
        })?;
        self.last = rows[rows.len().saturating_sub(width)..].to_vec();
        Ok(())
    }

    fn present(&self) -> Result<Present> {
        let weights = self.bank.weights(Series::evidence)?;
        let conditional = |series: &Series| {
            let posterior = series.posterior.solved_copy();
            Ok(Conditional { posterior, noise_multiple: series.noise_multiple(0.0) })
        };
        Ok(Present {
            parts: self.bank.each(&weights, conditional)?,
            hyperparameters: self.bank.hyperparameter("rho", weights, f64::tanh),
            statistics: self.template().clone(),
            log_evidence: self.bank.log_evidence(|series| series.posterior.log_evidence()),
        })
    }
}

impl<F: Real> Dynamic<F> for Ar1<F> {
    fn template(&self) -> &Statistics {
        self.bank.best().posterior.statistics()
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        let observation = Observation { tally, skipped: self.skipped };
        for series in self.bank.models_mut() {
            with_scratch(row.len(), |whitened| {
                let tally = series.whiten(row, &self.last, observation, whitened);
                series.posterior.add_row(whitened, tally);
            });
        }
        self.last.clear();
        self.last.extend_from_slice(row);
        self.skipped = 0;
        Ok(())
    }

    fn step_without_row(&mut self) -> Result<()> {
        self.skip()
    }

    fn now(&self) -> Result<impl Fitted> {
        self.present()
    }

    fn absorb_checked(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        if let Some(Weights::Frequency(counts)) = weights {
            ONE_ERROR_A_PERIOD.each("weights", counts)?;
        }
        if y.len() < MIN_BLOCK_ROWS {
            return self.step_through(x, y, weights);
        }
        // A failure part-way spoils only the copy.
        let mut next = self.clone();
        for start in (0..y.len()).step_by(BLOCK_ROWS) {
            let mut rows = next.last.clone();
            let mut observations = Vec::new();
            for i in start..y.len().min(start + BLOCK_ROWS) {
                let RowWeight { precision, count } = Weights::of_row(weights, i);
                if count == 0.0 {
                    next.skip()?;
                    continue;
                }
                rows.extend(x.row(i).iter().chain([&y[i]]).map(|entry| entry.widen()));
                let tally = Tally::of::<F>(precision, count);
                let skipped = std::mem::take(&mut next.skipped);
                observations.push(Observation { tally, skipped });
            }
            next.add_block(&rows, &observations)?;
        }
        *self = next;
        Ok(())
    }
}
