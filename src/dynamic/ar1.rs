//! Errors that are first-order autoregressive.
//!
//! With zₜ = [xₜ yₜ], the rows √(1 − ρ²)·z₁ and zₜ − ρzₜ₋₁ have independent errors. The latter are
//! held as zₜ + (zₜ − zₜ₋₁)·ρ/(1 − ρ) with precision weight (1 − ρ)², which keeps an intercept at
//! 1.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, aview1, s};

use crate::error::{Error, Result, check};
use crate::likelihood::Likelihood;
use crate::optimize::maximize;
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::{Real, widen_array};
use crate::statistics::{Statistics, Weights};

pub(crate) const STATIONARY: check::Range =
    check::Range::new("strictly between -1 and 1", |rho| rho.abs() < 1.0);

/// Rows transformed at a time, which bounds the memory.
const BLOCK_ROWS: usize = 1 << 14;

/// yₜ = xₜᵀβ + uₜ, with stationary errors uₜ = ρuₜ₋₁ + εₜ. The likelihood is that of the
/// innovations ε. Rows must be consecutive and in time order, within and across batches.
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
    pub(crate) posterior: Posterior<F>,
    pub(crate) rho: f64,
    /// The last row `[x y]`.
    pub(crate) last: Option<Array1<f64>>,
}

impl<F: Real> Ar1<F> {
    /// The model before any row.
    ///
    /// # Errors
    /// Unless −1 < `rho` < 1.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>, rho: F) -> Result<Self> {
        let rho = STATIONARY.scalar("rho", rho)?;
        Ok(Self { posterior: Posterior::from_prior(prior, likelihood), rho, last: None })
    }

    /// The model whose [ρ](Self::rho), at most 0.9999 in size, gives these rows the highest
    /// evidence. It has not observed them.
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
        if y.len() < 2 {
            return Err(Error::TooFewRows { rows: y.len() as f64, purpose: "choosing rho" });
        }
        let at = |stretched: f64| Self { rho: stretched.tanh(), ..start.clone() };
        let evidence = |stretched| {
            let mut model = at(stretched);
            model.absorb(x, y)?;
            model.posterior.unnormalized_log_evidence()
        };
        let edge = 0.9999f64.atanh();
        Ok(at(maximize(-edge, edge, 0.4, evidence)?))
    }

    /// Adds the next row.
    ///
    /// # Errors
    /// As [`Posterior::observe`].
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.posterior.statistics().check_row(row, y)?;
        self.absorb(&row.view().insert_axis(Axis(0)), &aview1(&[y]))
    }

    /// Adds the next rows.
    ///
    /// # Errors
    /// As [`Posterior::absorb`].
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.posterior.statistics().check_rows(x, y)?;
        let (mut statistics, mut last) = (self.posterior.statistics().clone(), self.last.clone());
        for (x, y) in
            x.axis_chunks_iter(Axis(0), BLOCK_ROWS).zip(y.axis_chunks_iter(Axis(0), BLOCK_ROWS))
        {
            let entry = |(i, j)| if j < x.ncols() { x[[i, j]].widen() } else { y[i].widen() };
            self.add_block(
                Array2::from_shape_fn((y.len(), x.ncols() + 1), entry),
                &mut statistics,
                &mut last,
            )?;
        }
        (self.posterior, self.last) = (self.posterior.with_statistics(statistics), last);
        Ok(())
    }

    fn add_block(
        &self,
        mut rows: Array2<f64>,
        statistics: &mut Statistics,
        last: &mut Option<Array1<f64>>,
    ) -> Result<()> {
        let (rho, ln_weights) = (self.rho, statistics.ln_weights);
        let mut weights = Array1::from_elem(rows.nrows(), (1.0 - rho).powi(2));
        let starts_series = last.is_none();
        if starts_series {
            weights[0] = (1.0 - rho) * (1.0 + rho);
        }
        let previous = last.get_or_insert_with(|| rows.row(0).to_owned());
        for mut row in rows.rows_mut() {
            for (entry, previous) in row.iter_mut().zip(previous.iter_mut()) {
                (*entry, *previous) = (*entry + (*entry - *previous) * (rho / (1.0 - rho)), *entry);
            }
        }
        statistics.absorb_weighted(
            &rows.slice(s![.., ..-1]),
            &rows.slice(s![.., -1]),
            Weights::Precision(weights.view()),
        )?;
        // The later weights only undo the division by 1 − ρ, so they do not enter the evidence.
        statistics.ln_weights = ln_weights + if starts_series { weights[0].ln() } else { 0.0 };
        Ok(())
    }

    /// The posterior of β and of the innovations' σ. Its `ols` is generalised least squares, its
    /// evidence is that of the series, and its own predictions are of the regression line alone.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does. An improper posterior says so when it
    /// is asked a question.
    pub fn posterior(&self) -> Result<Posterior<F>> {
        Ok(self.posterior.clone())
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
        self.posterior.statistics().check_inputs(x)?;
        let (mut rows, mut offsets, mut noise) = (widen_array(x), Vec::new(), Vec::new());
        let nothing = Array1::zeros(x.ncols() + 1);
        for (i, mut row) in rows.rows_mut().into_iter().enumerate() {
            let (carried, last) = match &self.last {
                Some(last) => (self.rho.powf(horizon as f64 + i as f64), last),
                None => (0.0, &nothing),
            };
            row.scaled_add(-carried, &last.slice(s![..-1]));
            offsets.push(carried * last[x.ncols()]);
            noise.push(((1.0 - carried * carried) / (1.0 - self.rho * self.rho)).sqrt());
        }
        Ok(self.posterior.predict_any(&rows)?.with_offsets_and_noise(&offsets, noise))
    }

    /// The correlation of consecutive errors.
    pub fn rho(&self) -> F {
        F::narrow(self.rho)
    }
}
