//! Coefficients that follow a random walk: the dynamic linear model of West and Harrison (1997,
//! chapter 4), with their discount for a noise variance that moves.

use ndarray::{Array2, ArrayRef1, ArrayRef2};

use super::Drift;
use super::bank::{Bank, DEPTH};
use super::filter::{Filter, FilterContext};
use super::periods::{Dynamic, Periods};
use super::present::{Conditional, Present};
use crate::error::{Error, Result, check};
use crate::inference::fitted::{Fitted, Snapshot};
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::optimize::Grid;
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::{Real, widen_array};
use crate::statistics::{Statistics, Tally, Weights};

/// The grid of ln drift ends this far above the prior's scale, where a step swamps the noise.
const REACH_ABOVE: f64 = 8.0;

/// The widest step of that grid. The prior has a scale of about 1.
const WIDEST_STEP: f64 = 0.5;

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
        let multiple = if in_noise_units { prior.belief.multiple(likelihood.noise) } else { None };
        let Some(multiple) = multiple else {
            return Err(Error::Unsupported {
                reason: "a random walk learns the noise only if its drift, and its prior unless \
                         flat, are relative_to_noise",
            });
        };
        if likelihood.noise.half().is_some() {
            return Err(Error::Unsupported {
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
        let periods = Periods::unweighted(self.template(), x, y)?;
        let rows = periods.observed() as f64;
        // The grid is in u, the logarithm of what multiplies the drift. At its centre, one step
        // moves a typical row's fit by σ.
        let root = self.drift.step_root(self.fixed.likelihood().noise);
        let movements = widen_array(&periods.x).dot(&root.t());
        let center = 0.5 * rows.ln() - linalg::norm(&movements).ln();
        if !center.is_finite() {
            return Err(Error::Incompatible {
                reason: "the drift moves none of these rows' fits, so it has no size to choose",
            });
        }
        let at = |u: f64| Filter { step_root: &root * u.exp(), ..self.bank.best().clone() };
        let score = |u| {
            let mut model = Self { bank: Bank::single(at(u)), ..self.clone() };
            model.step_through(&periods.x, &periods.y, Some(periods.weights(..)))?;
            Ok(model.bank.best().log_score)
        };
        if score(center)? == self.bank.best().log_score {
            return Err(Error::too_few_rows(rows, "choosing the drift: none could be forecast"));
        }
        let ln_prior = |u: f64| -(std::f64::consts::PI * (u - center).cosh()).ln();
        // A drift that moves the fit by σ over the whole series is still within reach.
        let lowest = center - (y.len() as f64).ln() - DEPTH;
        let grid =
            Grid::cover((lowest, center + REACH_ABOVE), WIDEST_STEP, DEPTH, ln_prior, score)?;
        let mut bank = Bank::over(&grid, ln_prior, at);
        for member in bank.members.iter_mut() {
            member.position -= grid.best;
        }
        let drift = Drift::new(&self.drift.root * grid.best.exp(), self.drift.relative);
        Ok(Self { drift, bank, ..self.clone() })
    }

    /// The posterior of β in the last period, and of σ. Its predictions are for that period, and
    /// its `ols` is least squares on all the rows.
    ///
    /// # Errors
    /// If that is still improper.
    pub fn posterior(&self) -> Result<Snapshot<F>> {
        Ok(Snapshot::new(self.present()?, self.template().clone()))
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
        let x: Array2<f64> = widen_array(x);
        let context = self.context();
        let forecast = |filter: &Filter| filter.predict(&x, horizon, &context);
        Predictive::blend(self.bank.each(&self.weights()?, forecast)?).narrow()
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

    pub(super) fn context(&self) -> FilterContext<'_> {
        context(&self.fixed, self.discount())
    }

    pub(super) fn weights(&self) -> Result<Vec<f64>> {
        self.bank.weights(|filter| Ok(filter.log_score))
    }

    fn discount(&self) -> Option<f64> {
        self.started.then_some(self.noise_discount)
    }

    fn present(&self) -> Result<Present> {
        let weights = self.weights()?;
        let context = self.context();
        let conditional = |filter: &Filter| {
            Ok(Conditional { posterior: filter.belief(&context)?, noise_multiple: 1.0 })
        };
        Ok(Present {
            parts: self.bank.each(&weights, conditional)?,
            hyperparameters: self.bank.hyperparameter("drift", weights, f64::exp),
            statistics: self.template().clone(),
            log_evidence: self.wide_log_evidence(),
        })
    }
}

impl<F: Real> Dynamic<F> for RandomWalk<F> {
    fn template(&self) -> &Statistics {
        self.fixed.statistics()
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        let context = context(&self.fixed, self.discount());
        self.bank.replace(|filter| filter.observed(row, tally, &context))?;
        self.fixed.add_row(row, tally);
        self.started = true;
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
        // A failure part-way spoils only the copy.
        let mut next = self.clone();
        next.step_through(x, y, weights)?;
        *self = next;
        Ok(())
    }
}

fn context<F: Real>(fixed: &Posterior<F>, discount: Option<f64>) -> FilterContext<'_> {
    let statistics = fixed.statistics();
    let identified = statistics.check_identified(&fixed.prior().belief.flat());
    FilterContext { noise: fixed.likelihood().noise, statistics, identified, discount }
}
