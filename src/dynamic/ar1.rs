//! Errors that are first-order autoregressive.
//!
//! With zₜ = [xₜ yₜ] and the last row g periods back, the rows zₜ − c·zₜ₋g, c = ρᵍ, have independent
//! errors of variance σ²(1 − c²)/(1 − ρ²). They are held as zₜ + (zₜ − zₜ₋g)·c/(1 − c) with (1 − c)²
//! in their weight, which keeps an intercept constant. For the first row c is 0.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, aview1, s};

use super::bank::{Bank, DEPTH, Present};
use crate::error::{Error, Result, check};
use crate::inference::fitted::Snapshot;
use crate::likelihood::Likelihood;
use crate::numerics::linalg::{Rows, with_scratch};
use crate::numerics::optimize::Grid;
use crate::numerics::real::{Real, widen_array};
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::statistics::{Statistics, Tally, Weights};

pub(crate) const STATIONARY: check::Range =
    check::Range::new("strictly between -1 and 1", |rho| rho.abs() < 1.0);

/// Rows transformed at a time, which bounds the memory.
const BLOCK_ROWS: usize = 1 << 14;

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

impl Series {
    /// The share of the last row's error that is left after so many periods.
    fn carried(&self, last: &[f64], periods: f64) -> f64 {
        if last.is_empty() { 0.0 } else { self.rho.powf(periods) }
    }

    /// The sd of what is not carried over, as a multiple of σ.
    fn noise_multiple(&self, carried: f64) -> f64 {
        ((1.0 - carried) * (1.0 + carried) / ((1.0 - self.rho) * (1.0 + self.rho))).sqrt()
    }

    /// Writes the row with an independent error, and returns its weight.
    fn whiten(
        &self,
        row: &[f64],
        tally: Tally,
        (last, skipped): (&[f64], usize),
        target: &mut [f64],
    ) -> Tally {
        let carried = if skipped == 0 && !last.is_empty() {
            self.rho
        } else {
            self.carried(last, skipped as f64 + 1.0)
        };
        let (multiple, ratio) = (self.noise_multiple(carried), carried / (1.0 - carried));
        target.copy_from_slice(row);
        target.iter_mut().zip(last).for_each(|(entry, last)| *entry += (*entry - last) * ratio);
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
        let (x, y, observed) = super::with_gaps(start.template(), x, y)?;
        let rows = observed.iter().filter(|weight| !weight.is_zero()).count();
        if rows < 2 {
            return Err(Error::TooFewRows { rows: rows as f64, purpose: "choosing rho" });
        }
        let at = |stretched: f64| Series { rho: stretched.tanh(), ..start.bank.best().clone() };
        let evidence = |stretched| {
            let mut model = Self { bank: Bank::single(at(stretched)), ..start.clone() };
            model.absorb_checked(&x, &y, Some(Weights::Precision(observed.view())))?;
            model.bank.best().evidence()
        };
        let (edge, ln_prior) =
            (0.9999f64.atanh(), |u: f64| -(std::f64::consts::PI * u.cosh()).ln());
        let grid = Grid::cover((-edge, edge), 0.4, DEPTH, ln_prior, evidence)?;
        Ok(Self { bank: Bank::over(&grid, ln_prior, at), rho: grid.best.tanh(), ..start.clone() })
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
        Ok(Snapshot::new(*self.now()?, self.template().clone()))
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
            let (mut rows, mut offsets, mut noise) = (widen_array(x), Vec::new(), Vec::new());
            for (i, mut row) in rows.rows_mut().into_iter().enumerate() {
                let carried =
                    series.carried(&self.last, self.skipped as f64 + horizon as f64 + i as f64);
                if let [last_x @ .., last_y] = &self.last[..] {
                    row.scaled_add(-carried, &aview1(last_x));
                    offsets.push(carried * last_y);
                }
                noise.push(series.noise_multiple(carried));
            }
            Ok(series.posterior.predict(&rows)?.with_offsets(&offsets).with_noise_multiples(noise))
        };
        Predictive::blend(self.bank.each(&self.bank.weights(Series::evidence)?, forecast)?).narrow()
    }

    /// The correlation of consecutive errors. If it is unknown, the value that gave the highest
    /// evidence to the rows that it was chosen on.
    pub fn rho(&self) -> F {
        F::narrow(self.rho)
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        for series in self.bank.models_mut() {
            with_scratch(row.len(), |whitened| {
                let tally = series.whiten(row, tally, (&self.last, self.skipped), whitened);
                series.posterior.add_row(whitened, tally);
            });
        }
        self.last.clear();
        self.last.extend_from_slice(row);
        self.skipped = 0;
        Ok(())
    }

    fn absorb_checked(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        if let Some(Weights::Frequency(counts)) = weights {
            check::Range::new("0 or 1, since a period of a series has one error", |count| {
                count == 0.0 || count == 1.0
            })
            .each("weights", counts)?;
        }
        if y.len() < 256 {
            return self.step_through(x, y, weights);
        }
        let mut next = self.clone();
        for start in (0..y.len()).step_by(BLOCK_ROWS) {
            // The rows that were observed, after the last before them; each with its gap.
            let (mut rows, mut periods) = (next.last.clone(), Vec::new());
            for i in start..y.len().min(start + BLOCK_ROWS) {
                let (precision, count) = Weights::of_row(weights, i);
                if count == 0.0 {
                    next.skip()?;
                } else {
                    rows.extend(x.row(i).iter().chain([&y[i]]).map(|entry| entry.widen()));
                    periods.push((
                        Tally::of::<F>(precision, count),
                        std::mem::take(&mut next.skipped),
                    ));
                }
            }
            next.add_block(&rows, &periods)?;
        }
        *self = next;
        Ok(())
    }

    fn add_block(&mut self, rows: &[f64], periods: &[(Tally, usize)]) -> Result<()> {
        let (width, first) = (self.template().columns() + 1, self.last.len());
        self.bank.replace(|series| {
            let (mut whitened, mut weights) =
                (Array2::zeros((periods.len(), width)), Array1::zeros(periods.len()));
            let (mut total, targets) = (
                Tally::default(),
                crate::numerics::linalg::entries_mut(&mut whitened).chunks_exact_mut(width),
            );
            for (i, (target, &(tally, skipped))) in targets.zip(periods).enumerate() {
                let (earlier, row) = rows.split_at(first + i * width);
                let last = &earlier[earlier.len().saturating_sub(width)..];
                let tally = series.whiten(&row[..width], tally, (last, skipped), target);
                weights[i] = tally.weight;
                total.add(tally);
            }
            let rows = Rows {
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

    fn template(&self) -> &Statistics {
        self.bank.best().posterior.statistics()
    }

    fn now(&self) -> Result<Box<Present>> {
        let (bank, weights) = (&self.bank, self.bank.weights(Series::evidence)?);
        Ok(Box::new(Present {
            parts: bank.each(&weights, |series| {
                Ok((series.posterior.solved_copy(), series.noise_multiple(0.0)))
            })?,
            hyperparameters: bank.hyperparameter("rho", weights, f64::tanh),
            statistics: self.template().clone(),
            log_evidence: bank.log_evidence(|series| series.posterior.log_evidence()),
        }))
    }

    fn rows_so_far(&self) -> Option<Statistics> {
        Some(self.template().clone())
    }
}

super::takes_rows!(Ar1);
