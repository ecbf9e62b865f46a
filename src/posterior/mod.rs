//! The posterior: a prior, a likelihood and the summary of the rows.

mod answers;
mod empirical_bayes;
mod evidence;
mod least_squares;
mod mixture;
mod sample;
mod scale;
mod solution;

use std::sync::OnceLock;

use ndarray::{ArrayRef1, ArrayRef2};

pub use empirical_bayes::EmpiricalBayes;
pub(crate) use mixture::Mixture;
pub(crate) use scale::{Scale, draw_gamma, times};
pub(crate) use solution::{Solution, Uncertainty, check_spare_rows, gram_times};

use crate::error::{Result, check};
use crate::likelihood::Likelihood;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Statistics, Weights, with_row};

/// What is believed about β and σ after the rows so far, in the model y = Xβ + ε, ε ~ N(0, σ²I).
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let posterior =
///     Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_variance(1.0)?)
///         .update(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
///
/// let slope = posterior.coefficient(0)?;
/// assert!((slope.mean() - 5.0 / 6.0f64).abs() < 1e-15);
/// assert!((slope.variance() - 1.0 / 6.0).abs() < 1e-15);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// | Prior | Noise | Posterior of β |
/// |---|---|---|
/// | any | known | normal |
/// | relative to the noise, or wholly flat | unknown | Student-t |
/// | in the coefficients' own units | unknown | a mixture of normals over σ², by quadrature |
///
/// # When there is no answer yet
///
/// Adding rows fails only on bad input. A posterior may still be improper, and then each method
/// that asks it a question gives one of these errors:
///
/// - [`Unidentified`](crate::Error::Unidentified): the rows do not pin down a flat direction.
/// - [`TooFewRows`](crate::Error::TooFewRows): no rows are left over to estimate σ from.
/// - [`PerfectFit`](crate::Error::PerfectFit): the residuals are zero, and the prior lets σ be.
#[derive(Clone, Debug)]
#[must_use]
pub struct Posterior<F> {
    prior: Prior<F>,
    likelihood: Likelihood<F>,
    statistics: Statistics,
    /// Made in O(p³) when an answer is first asked for.
    solution: OnceLock<Result<Solution>>,
}

impl<F: Real> Posterior<F> {
    /// The posterior after no rows.
    pub fn from_prior(prior: Prior<F>, likelihood: Likelihood<F>) -> Self {
        let statistics = Statistics::empty(prior.coefficients(), prior.belief.names.clone());
        Self { prior, likelihood, statistics, solution: OnceLock::new() }
    }

    /// The posterior after the rows that `statistics` summarises.
    ///
    /// # Errors
    /// If the prior and the statistics differ in their number of columns, or name them differently.
    pub fn from_statistics(
        prior: Prior<F>,
        likelihood: Likelihood<F>,
        statistics: &Statistics,
    ) -> Result<Self> {
        let what = "coefficients in the prior, one for each column";
        check::size(what, statistics.columns(), prior.coefficients())?;
        let names = statistics.names.agree(&prior.belief.names)?;
        let statistics = Statistics { names, ..statistics.clone() };
        Ok(Self { prior, likelihood, statistics, solution: OnceLock::new() })
    }

    /// A new posterior that has also seen `x` (n × p) and `y` (n). This one stays as it is, so
    /// yesterday's belief can be kept beside today's; [`absorb`](Self::absorb) works in place.
    ///
    /// # Errors
    /// If the shapes disagree, or an entry is NaN, infinite or above 1e280 in size.
    pub fn update(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        Ok(self.with_statistics(self.statistics.updated(x, y, None)?))
    }

    /// Adds a batch of rows.
    ///
    /// # Errors
    /// As [`update`](Self::update).
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.change(|statistics| statistics.absorb(x, y))
    }

    /// Adds a batch of weighted rows.
    ///
    /// # Errors
    /// As [`update`](Self::update), and if a weight is negative or not finite.
    pub fn absorb_weighted(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<()> {
        self.change(|statistics| statistics.absorb_weighted(x, y, weights))
    }

    /// Adds one row in O(p²), without allocating.
    ///
    /// A normal or Student-t posterior that has been solved stays solved, so a loop that predicts
    /// and observes is O(p²) a step.
    ///
    /// # Errors
    /// As [`update`](Self::update).
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.statistics.observe(row, y)?;
        let still_solved = match self.solution.get_mut() {
            None => true,
            Some(Err(_)) => false,
            Some(Ok(solution)) => with_row(row, y, |row| {
                solution.add_row(row, &self.prior.belief, self.likelihood.noise, &self.statistics)
            }),
        };
        if !still_solved {
            self.solution.take();
        }
        Ok(())
    }

    /// Adds the rows behind `statistics`, such as another shard's. The prior is counted once.
    ///
    /// # Errors
    /// If the two differ in their number of columns, or name them differently.
    pub fn merge(&mut self, statistics: &Statistics) -> Result<()> {
        self.change(|own| own.merge(statistics))
    }

    /// Multiplies the precision and the count of the rows so far by `factor`. The prior stays
    /// whole, so a direction that gets no new data falls back to the prior and no further.
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1.
    pub fn forget(&mut self, factor: F) -> Result<()> {
        self.change(|statistics| statistics.forget(factor.widen()))
    }

    /// Forgets as much as `elapsed` time does when a row's weight halves every `half_life`.
    ///
    /// # Errors
    /// Unless the half-life is positive, and the elapsed time finite and not negative.
    pub fn forget_by_half_life(&mut self, half_life: F, elapsed: F) -> Result<()> {
        let factor = half_life_factor(half_life, elapsed)?;
        self.change(|statistics| statistics.forget(factor))
    }

    /// The same rows and likelihood under another prior.
    ///
    /// # Errors
    /// As [`from_statistics`](Self::from_statistics).
    pub fn with_prior(&self, prior: Prior<F>) -> Result<Self> {
        Self::from_statistics(prior, self.likelihood, &self.statistics)
    }

    /// The prior.
    pub fn prior(&self) -> &Prior<F> {
        &self.prior
    }

    /// The noise model.
    pub fn likelihood(&self) -> Likelihood<F> {
        self.likelihood
    }

    /// The summary of the rows so far, which holds nothing of the prior but its names.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// This model on other statistics of the same columns.
    pub(crate) fn with_statistics(&self, statistics: Statistics) -> Self {
        let (prior, likelihood) = (self.prior.clone(), self.likelihood);
        Self { prior, likelihood, statistics, solution: OnceLock::new() }
    }

    /// Changes the statistics, which makes the solution stale.
    pub(crate) fn change(&mut self, job: impl FnOnce(&mut Statistics) -> Result<()>) -> Result<()> {
        job(&mut self.statistics)?;
        self.solution.take();
        Ok(())
    }

    pub(crate) fn solution(&self) -> Result<&Solution> {
        let solve = || Solution::new(&self.prior.belief, self.likelihood.noise, &self.statistics);
        self.solution.get_or_init(solve).as_ref().map_err(Clone::clone)
    }
}

pub(crate) fn half_life_factor<F: Real>(half_life: F, elapsed: F) -> Result<f64> {
    let half_life = check::POSITIVE_OR_INFINITE.scalar("half_life", half_life)?;
    let elapsed = check::NON_NEGATIVE.scalar("elapsed", elapsed)?;
    Ok((-elapsed / half_life).exp2().max(f64::MIN_POSITIVE))
}
