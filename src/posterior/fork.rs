//! A worker's copy of a shared posterior.

use ndarray::{ArrayRef1, ArrayRef2};

use super::Posterior;
use crate::error::Result;
use crate::real::Real;
use crate::statistics::{Statistics, Weights};

/// A posterior that keeps the rows since its checkpoint apart, to hand over only those.
///
/// Merging whole posteriors that began at one checkpoint would count its rows once for each.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let mut shared = Posterior::from_prior(Prior::flat(1)?, Likelihood::known_sd(1.0)?)
///     .update(&array![[1.0], [1.0]], &array![1.0, 2.0])?;
/// let mut first = shared.fork();
/// let mut second = shared.fork();
/// first.observe(&array![1.0], 3.0)?;
/// second.observe(&array![1.0], 6.0)?;
///
/// shared.merge(&first.hand_over())?;
/// shared.merge(&second.hand_over())?;
/// first.rebase(&shared)?;
/// assert_eq!(first.posterior().statistics().rows(), 4.0);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Rows are added and forgotten as by the methods of [`Posterior`] with the same names.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fork<F> {
    pub(crate) posterior: Posterior<F>,
    /// They are summed a second time, since subtracting the checkpoint would lose their digits.
    pub(crate) new_rows: Statistics,
}

impl<F: Real> Posterior<F> {
    /// A copy for a worker, with this posterior as its checkpoint.
    pub fn fork(&self) -> Fork<F> {
        Fork { posterior: self.clone(), new_rows: self.statistics.emptied() }
    }
}

impl<F: Real> Fork<F> {
    /// The posterior of the checkpoint and of every row since.
    pub fn posterior(&self) -> &Posterior<F> {
        &self.posterior
    }

    /// The rows that have not been handed over.
    pub fn new_rows(&self) -> &Statistics {
        &self.new_rows
    }

    /// Gives up those rows, for the shared posterior to merge. They stay in this one's answers.
    #[must_use = "these rows are not handed over again"]
    pub fn hand_over(&mut self) -> Statistics {
        let empty = self.new_rows.emptied();
        std::mem::replace(&mut self.new_rows, empty)
    }

    /// Starts again from a later checkpoint, and keeps the rows that have not been handed over.
    pub fn rebase(&mut self, checkpoint: &Posterior<F>) -> Result<()> {
        let mut posterior = checkpoint.clone();
        posterior.merge(&self.new_rows)?;
        self.posterior = posterior;
        Ok(())
    }

    /// Adds one row in O(p²), without allocating.
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.posterior.observe(row, y)?;
        self.new_rows.observe(row, y)
    }

    /// Adds a batch of rows.
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.merge(&self.new_rows.emptied().updated(x, y, None)?)
    }

    /// Adds a batch of weighted rows.
    pub fn absorb_weighted(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<()> {
        self.merge(&self.new_rows.of_other_rows(x, y, weights)?)
    }

    /// Adds the rows behind `statistics`, as new ones.
    pub fn merge(&mut self, statistics: &Statistics) -> Result<()> {
        let mut new_rows = self.new_rows.clone();
        new_rows.merge(statistics)?;
        self.posterior.merge(statistics)?;
        self.new_rows = new_rows;
        Ok(())
    }

    /// Down-weights the checkpoint's rows and the new ones alike.
    pub fn forget(&mut self, factor: F) -> Result<()> {
        self.posterior.forget(factor)?;
        self.new_rows.forget(factor.widen())
    }
}
