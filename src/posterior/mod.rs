//! The posterior: a prior, a likelihood and the summary of the rows.

mod answers;
mod evidence;
mod fork;
mod least_squares;
mod mixture;
mod sample;
mod scale;
mod solution;
mod stacked;

use std::sync::OnceLock;

pub use fork::Fork;
pub(crate) use mixture::{AtNode, NoiseMixture};
use ndarray::{ArrayRef1, ArrayRef2};
pub(crate) use scale::{Scale, draw_gamma};
pub(crate) use solution::{Solved, Uncertainty, check_residual_rows};
pub(crate) use stacked::Stacked;

use crate::error::{Error, Result, check};
use crate::likelihood::Likelihood;
use crate::numerics::linalg::with_scratch;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Statistics, Tally, Weights, with_row};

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
/// | any | half-Cauchy, half-normal or half-t | the same |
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
    solution: OnceLock<Result<Solved>>,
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
        let statistics = statistics.clone().named(names);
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
        self.statistics.check_row(row, y)?;
        with_row(row, y, |row| self.add_row(row, Tally::of::<F>(1.0, 1.0)));
        Ok(())
    }

    /// Adds a checked row `[x y]` of the weight that `tally` has, using up the slice.
    #[inline]
    pub(crate) fn add_row(&mut self, row: &mut [f64], tally: Tally) {
        let Self { prior, likelihood, statistics, solution } = self;
        let solved = match solution.get_mut() {
            Some(Ok(solved)) if matches!(solved.uncertainty, Uncertainty::Spherical(_)) => solved,
            _ => {
                solution.take();
                statistics.add_row(row, tally);
                return;
            }
        };
        let outsized = statistics.outsized_rows();
        with_scratch(row.len(), |copy| {
            copy.copy_from_slice(row);
            statistics.add_row(copy, tally);
        });
        let still_solved = statistics.outsized_rows() == outsized
            && solved.stacked.add_row(row, tally.weight.sqrt(), &prior.belief, statistics)
            && solved.relearn_noise(&prior.belief, likelihood.noise, statistics);
        if !still_solved {
            solution.take();
        }
    }

    /// Adds the rows behind `statistics`, such as another shard's. The prior is counted once.
    /// Workers that start from the same rows should each take a [`fork`](Self::fork).
    ///
    /// # Errors
    /// If the two differ in their number of columns, or name them differently.
    pub fn merge(&mut self, statistics: &Statistics) -> Result<()> {
        self.change(|own| own.merge(statistics))
    }

    /// Multiplies the precision and the count of the rows so far by `factor`. The prior stays
    /// whole, so a direction that gets no new data falls back to the prior and no further.
    ///
    /// It is O(1), and under a wholly flat prior a solved posterior stays solved.
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1.
    pub fn forget(&mut self, factor: F) -> Result<()> {
        self.fade(check::DISCOUNT.scalar("factor", factor)?);
        Ok(())
    }

    /// Forgets by a checked factor.
    pub(crate) fn fade(&mut self, factor: f64) {
        let Self { prior, likelihood, statistics, solution } = self;
        let multiple = statistics.fade(factor);
        let still_solved = match solution.get_mut() {
            Some(Ok(solved)) if prior.belief.is_wholly_flat() => {
                solved.stacked.factor.scale *= multiple;
                solved.relearn_noise(&prior.belief, likelihood.noise, statistics)
            }
            _ => multiple == 1.0,
        };
        if !still_solved {
            solution.take();
        }
    }

    /// Forgets as much as `elapsed` time does when a row's weight halves every `half_life`.
    ///
    /// # Errors
    /// Unless the half-life is positive, and the elapsed time finite and not negative.
    pub fn forget_by_half_life(&mut self, half_life: F, elapsed: F) -> Result<()> {
        self.fade(half_life_factor(half_life, elapsed)?);
        Ok(())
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

    /// The same posterior in any float type. It is solved first, so that the work stays here too.
    pub(crate) fn solved_copy<G: Real>(&self) -> Posterior<G> {
        let _ = self.solution();
        let prior = self.prior.cast();
        let likelihood = Likelihood::new(self.likelihood.noise);
        Posterior {
            prior,
            likelihood,
            statistics: self.statistics.clone(),
            solution: self.solution.clone(),
        }
    }

    /// This improper posterior, with a better account of why it has no answer.
    pub(crate) fn failing_with(self, error: Error) -> Self {
        Self { solution: OnceLock::from(Err(error)), ..self }
    }

    /// This model on other statistics of the same columns.
    pub(crate) fn with_statistics(&self, statistics: Statistics) -> Self {
        let prior = self.prior.clone();
        let likelihood = self.likelihood;
        Self { prior, likelihood, statistics, solution: OnceLock::new() }
    }

    /// Changes the statistics, which makes the solution stale.
    fn change(&mut self, job: impl FnOnce(&mut Statistics) -> Result<()>) -> Result<()> {
        job(&mut self.statistics)?;
        self.solution.take();
        Ok(())
    }

    pub(crate) fn solution(&self) -> Result<&Solved> {
        let solve = || Solved::new(&self.prior.belief, self.likelihood.noise, &self.statistics);
        self.solution.get_or_init(solve).as_ref().map_err(Clone::clone)
    }
}

pub(crate) fn half_life_factor<F: Real>(half_life: F, elapsed: F) -> Result<f64> {
    let half_life = check::POSITIVE_OR_INFINITE.scalar("half_life", half_life)?;
    let elapsed = check::NON_NEGATIVE.scalar("elapsed", elapsed)?;
    Ok((-elapsed / half_life).exp2().max(f64::MIN_POSITIVE))
}
