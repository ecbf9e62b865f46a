//! Coefficients that follow a random walk.

use ndarray::{Array2, ArrayRef1, ArrayRef2};

use super::Drift;
use super::bank::{Bank, DEPTH, Present};
use super::filter::{Context, Filter};
use crate::error::{Error, Result, check};
use crate::inference::fitted::Snapshot;
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::optimize::Grid;
use crate::numerics::real::{Real, widen_array};
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::statistics::{Statistics, Tally, Weights};

/// yₜ = xₜᵀβₜ + εₜ, where βₜ = βₜ₋₁ + N(0, Q). The prior is that of β in the first period.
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
    /// Their positions are the logarithms of what multiplies the drift.
    pub(crate) bank: Bank<Filter>,
    /// Some period has passed, so the next one starts with a step.
    pub(crate) started: bool,
}

impl<F: Real> RandomWalk<F> {
    /// The model before any row.
    ///
    /// # Errors
    /// If the drift and the prior differ in size, or the noise is unknown and either is in the
    /// coefficients' own units, or σ has a half-Student prior.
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
        if likelihood.noise.half().is_some() {
            return Err(Error::Incompatible {
                reason: "a random walk needs known noise or an inverse-gamma prior",
            });
        }
        let mut state = Factor::empty(columns);
        prior.belief.stack_on(&mut state, multiple);
        check::representable("the prior precision", &state.r)?;
        let filter = Filter {
            step_root: drift.step_root(likelihood.noise),
            state,
            residual_rows: 0.0 - prior.flat_directions() as f64,
            log_score: 0.0,
        };
        let fixed = Posterior::from_prior(prior, likelihood);
        Ok(Self { fixed, drift, noise_discount: 1.0, bank: Bank::single(filter), started: false })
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

    /// A period passes with no observation, and the coefficients take their step.
    ///
    /// # Errors
    /// If the filter's state overflows.
    pub fn skip(&mut self) -> Result<()> {
        let context = context(&self.fixed, self.discount());
        self.bank.replace(|filter| filter.advanced(&context))?;
        self.started = true;
        Ok(())
    }

    /// A copy in which the size of the drift is unknown and integrated over. Its prior is
    /// half-Cauchy, with the scale at which one step moves the fit by as much as the noise does.
    ///
    /// These rows give that scale, show which sizes need a place in the quadrature, and set
    /// [`drift`](Self::drift) to the size with the highest evidence. The hyperparameter `"drift"`
    /// is a multiple of that one. The copy has not observed the rows. A NaN in `y` is a period to
    /// skip. Under an improper prior, the evidence is that of the rows after it has become proper.
    ///
    /// # Errors
    /// If the rows are bad or too few to forecast from, or the drift moves nothing in them.
    pub fn with_drift_by_evidence(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        let (x, y, observed) = super::with_gaps(self.template(), x, y)?;
        let root = self.drift.step_root(self.fixed.likelihood().noise);
        let rows = observed.iter().filter(|weight| !weight.is_zero()).count() as f64;
        let center = 0.5 * rows.ln() - linalg::norm(&widen_array(&x).dot(&root.t())).ln();
        if !center.is_finite() {
            return Err(Error::Incompatible {
                reason: "the drift moves none of these rows' fits, so it has no size to choose",
            });
        }
        let at = |u: f64| Filter { step_root: &root * u.exp(), ..self.bank.best().clone() };
        let score = |u| {
            let mut model = Self { bank: Bank::single(at(u)), ..self.clone() };
            model.step_through(&x, &y, Some(Weights::Precision(observed.view())))?;
            Ok(model.bank.best().log_score)
        };
        if score(center)? == self.bank.best().log_score {
            return Err(Error::TooFewRows {
                rows,
                purpose: "choosing the drift: none could be forecast",
            });
        }
        let ln_prior = |u: f64| -(std::f64::consts::PI * (u - center).cosh()).ln();
        let range = (center - (y.len() as f64).ln() - DEPTH, center + 8.0);
        let grid = Grid::cover(range, 0.5, DEPTH, ln_prior, score)?;
        let mut bank = Bank::over(&grid, ln_prior, at);
        bank.members.iter_mut().for_each(|member| member.position -= grid.best);
        let drift = Drift::new(&self.drift.root * grid.best.exp(), self.drift.relative);
        Ok(Self { drift, bank, ..self.clone() })
    }

    /// The posterior of β in the last period, and of σ. Its predictions are for that period, and
    /// its `ols` is least squares on all the rows.
    ///
    /// # Errors
    /// If that is still improper.
    pub fn posterior(&self) -> Result<Snapshot<F>> {
        Ok(Snapshot::new(*self.now()?, self.template().clone()))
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
        self.template().check_inputs(x)?;
        let (x, context): (Array2<f64>, _) = (widen_array(x), self.context());
        Predictive::blend(
            self.bank.each(&self.weights()?, |filter| filter.predict(&x, horizon, &context))?,
        )
        .narrow()
    }

    /// ln p(y | X): the sum of the log densities of the one-step forecasts.
    ///
    /// # Errors
    /// [`Error::NoEvidence`] if the prior of β or of σ² is improper.
    pub fn log_evidence(&self) -> Result<F> {
        self.wide_log_evidence().map(F::narrow)
    }

    /// The size of the steps. If it is unknown, the size that gave the highest evidence to the
    /// rows that it was chosen on.
    pub fn drift(&self) -> &Drift<F> {
        &self.drift
    }

    fn wide_log_evidence(&self) -> Result<f64> {
        self.fixed.check_proper_prior()?;
        self.bank.log_evidence(|filter| Ok(filter.log_score))
    }

    pub(super) fn context(&self) -> Context<'_> {
        context(&self.fixed, self.discount())
    }

    pub(super) fn weights(&self) -> Result<Vec<f64>> {
        self.bank.weights(|filter| Ok(filter.log_score))
    }

    fn discount(&self) -> Option<f64> {
        self.started.then_some(self.noise_discount)
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        let context = context(&self.fixed, self.discount());
        self.bank.replace(|filter| filter.observed(row, tally, &context))?;
        self.fixed.add_row(row, tally);
        self.started = true;
        Ok(())
    }

    fn absorb_checked(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        // A failure part-way spoils only the copy.
        let mut next = self.clone();
        next.step_through(x, y, weights).map(|()| *self = next)
    }

    pub(super) fn template(&self) -> &Statistics {
        self.fixed.statistics()
    }

    fn now(&self) -> Result<Box<Present>> {
        let (weights, context) = (self.weights()?, self.context());
        Ok(Box::new(Present {
            parts: self.bank.each(&weights, |filter| Ok((filter.belief(&context)?, 1.0)))?,
            hyperparameters: self.bank.hyperparameter("drift", weights, f64::exp),
            statistics: self.template().clone(),
            log_evidence: self.wide_log_evidence(),
        }))
    }

    fn rows_so_far(&self) -> Option<Statistics> {
        Some(self.template().clone())
    }
}

super::takes_rows!(RandomWalk);

fn context<F: Real>(fixed: &Posterior<F>, discount: Option<f64>) -> Context<'_> {
    let statistics = fixed.statistics();
    let identified = statistics.check_identified(&fixed.prior().belief.flat());
    Context { noise: fixed.likelihood().noise, statistics, identified, discount }
}
