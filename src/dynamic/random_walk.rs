//! Coefficients that follow a random walk, by a square-root information filter.
//!
//! The state is the same triangle J as a static posterior's, so it can start flat. With
//! βₜ = βₜ₋₁ + Lᵀw and w ~ N(0, I), a step triangularises
//!
//! ```text
//!        w     βₜ   y
//!     [  I     0    0 ]
//!     [ −JLᵀ   J    q ]
//! ```
//!
//! and keeps the block without w. No covariance is formed, and nothing is subtracted from one.

use ndarray::{Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};

use super::Drift;
use crate::error::{Error, Result, check};
use crate::likelihood::{Likelihood, Noise, NoisePrior};
use crate::linalg::{self, Factor, Projection};
use crate::optimize::maximize;
use crate::posterior::{Posterior, Scale, Solution, Uncertainty, check_spare_rows};
use crate::predict::Predictive;
use crate::prior::{Prior, Root};
use crate::real::{Real, widen_array, widen_vector};
use crate::statistics::{Flat, Statistics, with_row};

/// yₜ = xₜᵀβₜ + εₜ, where βₜ = βₜ₋₁ + N(0, Q). The prior is that of β at the first row.
///
/// With known noise this is the Kalman filter. With unknown noise it learns σ² too, in closed form;
/// the drift must then be relative to the noise, and the prior relative to the noise or flat.
///
/// ```
/// use bayeslm::dynamic::{Drift, RandomWalk};
/// use bayeslm::{Likelihood, Prior, ndarray::array};
///
/// let drift = Drift::from_sd(&array![1.0f64])?;
/// let mut model =
///     RandomWalk::new(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?, drift)?;
/// model.absorb(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
/// assert!((model.posterior()?.mean()?[0] - 13.0 / 14.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RandomWalk<F> {
    /// The same rows with no drift. They identify the same directions.
    pub(crate) fixed: Posterior<F>,
    pub(crate) drift: Drift<F>,
    pub(crate) noise_discount: f64,
    /// β at the last row, in units of σ and about the origin 0.
    pub(crate) state: Factor,
    /// The discounted number of rows, less the flat directions.
    pub(crate) spare_rows: f64,
    /// The sum of the log densities of the one-step forecasts that could be made.
    pub(crate) log_score: f64,
}

impl<F: Real> RandomWalk<F> {
    /// The model before any row.
    ///
    /// # Errors
    /// If the drift and the prior differ in size, or the noise is unknown and either is in the
    /// coefficients' own units.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>, drift: Drift<F>) -> Result<Self> {
        let columns = prior.coefficients();
        check::size("coefficients in the drift, as in the prior", columns, drift.root.ncols())?;
        let in_noise_units = drift.relative || matches!(likelihood.noise, Noise::Known { .. });
        let multiple = prior.belief.multiple(likelihood.noise).filter(|_| in_noise_units).ok_or(
            Error::Incompatible {
                reason: "a random walk learns the noise only if its drift, and its prior \
                     unless flat, are relative_to_noise",
            },
        )?;
        let state = prior.belief.stacked_on(&Factor::empty(columns), multiple);
        check::representable("the prior precision", &state.r)?;
        let spare_rows = 0.0 - prior.flat_directions() as f64;
        let fixed = Posterior::from_prior(prior, likelihood);
        Ok(Self { fixed, drift, noise_discount: 1.0, state, spare_rows, log_score: 0.0 })
    }

    /// Lets a learned noise variance move too: at each step, what the earlier rows said about it is
    /// weighted by `factor`. Its prior stays whole.
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1, or if the noise is known.
    pub fn with_noise_discount(self, factor: F) -> Result<Self> {
        let noise_discount = check::DISCOUNT.scalar("factor", factor)?;
        if matches!(self.fixed.likelihood().noise, Noise::Known { .. }) {
            return Err(Error::Incompatible {
                reason: "a known noise variance cannot be discounted",
            });
        }
        Ok(Self { noise_discount, ..self })
    }

    /// Takes a step, unless this is the first row, and then learns the row.
    ///
    /// # Errors
    /// As [`Posterior::observe`].
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.fixed.statistics().check_row(row, y)?;
        let (mut state, spare_rows) = self.advanced();
        let log_density = match self.solve(&state, spare_rows) {
            Ok(solution) => {
                let mut x = widen_vector(row);
                solution.marginal(solution.fit_and_whiten(&mut x)?, &x, 1.0).ln_pdf(y.widen())
            }
            Err(error) if error.is_lack_of_data() => 0.0,
            Err(error) => return Err(error),
        };
        with_row(row, y, |row| state.add_row(row));
        check::representable("the filter's state", &state.r)?;
        self.fixed.observe(row, y)?;
        (self.state, self.spare_rows) = (state, spare_rows + 1.0);
        self.log_score += log_density;
        Ok(())
    }

    /// Observes the rows in order.
    ///
    /// # Errors
    /// As [`Posterior::absorb`].
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.fixed.statistics().check_rows(x, y)?;
        *self = self.clone().after(x, y)?;
        Ok(())
    }

    /// A copy with the [drift](Self::drift) rescaled to give these rows the highest evidence. The
    /// copy has not observed them.
    ///
    /// Under an improper prior, the evidence is that of the rows after it has become proper.
    ///
    /// # Errors
    /// If the rows are bad or too few to forecast from, or the drift moves nothing in them.
    pub fn with_drift_by_evidence(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        self.fixed.statistics().check_rows(x, y)?;
        // The search is centred where one step moves the fit by as much as the noise does.
        let (rows, movement) =
            (y.len() as f64, linalg::norm(&widen_array(x).dot(&self.step_root().t())));
        let center = 0.5 * rows.ln() - movement.ln();
        if !center.is_finite() {
            return Err(Error::Incompatible {
                reason: "the drift moves none of these rows' fits, so it has no size to choose",
            });
        }
        let scaled = |ln_multiple: f64| {
            let drift = Drift::new(&self.drift.root * ln_multiple.exp(), self.drift.relative);
            Self { drift, ..self.clone() }
        };
        let score = |ln_multiple| Ok(scaled(ln_multiple).after(x, y)?.log_score);
        if score(center)? == self.log_score {
            return Err(Error::TooFewRows {
                rows,
                purpose: "choosing the drift: none could be forecast",
            });
        }
        Ok(scaled(maximize(center - rows.ln() - 6.0, center + 8.0, 0.5, score)?))
    }

    /// The posterior of β at the last row, and of σ. It holds the history as its prior, so it has
    /// no rows and no evidence; the model's own [`summary`](Self::summary) has both.
    ///
    /// # Errors
    /// If that is still improper.
    pub fn posterior(&self) -> Result<Posterior<F>> {
        let solution = self.solve(&self.state, self.spare_rows)?;
        let root =
            Root::Dense { rows: self.state.design().to_owned(), flat: Flat::Columns(Vec::new()) };
        let prior = Prior::new(solution.mean(), root).relative_to_noise();
        let noise = match self.fixed.likelihood().noise {
            Noise::Unknown(NoisePrior { shape, scale }) => {
                let scale = scale + 0.5 * self.state.residual_norm().powi(2);
                check::representable("the noise variance", [&scale, &scale.recip()])?;
                Noise::Unknown(NoisePrior { shape: shape + 0.5 * self.spare_rows, scale })
            }
            known => known,
        };
        // Its rows are all forgotten, which keeps it from claiming a log evidence of 0.
        let no_rows =
            Statistics::empty(self.state.columns(), self.fixed.statistics().names.clone());
        Posterior::from_statistics(
            prior,
            Likelihood::new(noise),
            &Statistics { discounted: true, ..no_rows },
        )
    }

    /// Forecasts the coming rows in order: row i of `x` is i + 1 steps ahead, and its latent
    /// variance includes that much drift. The noise is as it stands for the next step.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.predict_from(x, 1)
    }

    /// As [`predict`](Self::predict), with the first row `horizon` steps ahead.
    pub(crate) fn predict_from(&self, x: &ArrayRef2<F>, horizon: usize) -> Result<Predictive<F>> {
        self.fixed.statistics().check_inputs(x)?;
        let (next, spare_rows) = self.advanced();
        let solution = self.solve(&next, spare_rows)?;
        let Projection { fitted, mut spread } = linalg::project(&next, &solution.shifted, x.view());
        let movements = widen_array(x).dot(&self.step_root().t());
        for (i, (spread, movement)) in spread.iter_mut().zip(movements.rows()).enumerate() {
            let further_steps = (horizon - 1) as f64 + i as f64;
            *spread = spread.hypot(further_steps.sqrt() * linalg::norm(movement));
        }
        check::representable("the prediction", fitted.iter().chain(&spread))?;
        Ok(Predictive::spherical(fitted, spread, self.scale(&next, spare_rows)))
    }

    /// ln p(y | X): the sum of the log densities of the one-step forecasts.
    ///
    /// # Errors
    /// [`Error::NoEvidence`] if the prior of β or of σ² is improper.
    pub fn log_evidence(&self) -> Result<F> {
        self.fixed.check_proper_prior().map(|()| F::narrow(self.log_score))
    }

    /// The size of the steps.
    pub fn drift(&self) -> &Drift<F> {
        &self.drift
    }

    /// The model after these rows. It is taken by value, so a failure part-way spoils only a copy.
    fn after(mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        for (i, (row, &y)) in x.rows().into_iter().zip(y).enumerate() {
            self.observe(&row, y).map_err(|error| error.at_row(i))?;
        }
        Ok(self)
    }

    /// L in units of σ.
    fn step_root(&self) -> Array2<f64> {
        match self.fixed.likelihood().noise {
            Noise::Known { sd } if !self.drift.relative => &self.drift.root / sd,
            _ => self.drift.root.clone(),
        }
    }

    /// The state and the spare rows as they stand for the next row. The first row needs no step.
    fn advanced(&self) -> (Factor, f64) {
        let mut state = self.state.clone();
        if self.fixed.statistics().rows == 0.0 {
            return (state, self.spare_rows);
        }
        let (root, columns) = (self.step_root(), state.columns());
        let (moving, pulls) = (root.nrows(), -state.r.slice(s![.., ..-1]).dot(&root.t()));
        let mut joint = Array2::zeros((moving + columns + 1, moving + columns + 1));
        joint.diag_mut().slice_mut(s![..moving]).fill(1.0);
        linalg::stack(&mut joint, &concatenate![Axis(1), pulls, state.r]);
        state.r.assign(&joint.slice(s![moving.., moving..]));
        state.r[[columns, columns]] *= self.noise_discount.sqrt();
        (state, self.spare_rows.min(self.noise_discount * self.spare_rows))
    }

    fn scale(&self, state: &Factor, spare_rows: f64) -> Scale {
        Scale::after(self.fixed.likelihood().noise, state.residual_norm(), spare_rows)
    }

    fn solve(&self, state: &Factor, spare_rows: f64) -> Result<Solution> {
        let (statistics, scale) = (self.fixed.statistics(), self.scale(state, spare_rows));
        statistics.check_identified(&self.fixed.prior().belief.flat())?;
        let uncertainty = Uncertainty::Spherical(scale);
        let solution =
            Solution { factor: state.clone(), shifted: state.solve(), multiple: 1.0, uncertainty };
        check::representable("the filter's mean", &solution.shifted)?;
        if let Noise::Unknown(prior) = self.fixed.likelihood().noise {
            check_spare_rows(prior, statistics, scale.degrees_of_freedom)?;
            solution.check_residual(prior, statistics)?;
        }
        Ok(solution)
    }
}
