//! A window of the latest rows.
//!
//! Taking a row out of a sum leaves its rounding error behind, which after one huge row is all
//! there is. So nothing is ever taken out. The window is split into older and newer rows. The newer
//! are summed as they come. The older were summed from the newest backwards, with a checkpoint
//! every p + 1 rows, and checkpoints are dropped as their rows leave. When no older rows are left,
//! the newer become the older.

use std::collections::VecDeque;

use ndarray::{ArrayRef1, ArrayRef2};

use crate::error::{Result, check};
use crate::likelihood::Likelihood;
use crate::linalg::with_scratch;
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Statistics, with_row};

/// The posterior of the last `window` rows, always equal to a fresh fit of them.
///
/// It takes O(window·p) memory. A row costs O(p²) on average, whatever the window; once in each
/// window a single call does O(window·p²) of that work.
///
/// ```
/// use bayeslm::{Likelihood, Prior, dynamic::Rolling, ndarray::array};
///
/// let mut model = Rolling::new(Prior::flat(1)?, Likelihood::known_sd(1.0)?, 2)?;
/// for y in [1e30, 3.0, 5.0f64] {
///     model.observe(&array![1.0], y)?;
/// }
/// assert!((model.posterior()?.mean()?[0] - 4.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rolling<F> {
    /// The model before any row.
    pub(crate) start: Posterior<F>,
    pub(crate) window: usize,
    /// The window's rows `[x y]`, oldest first.
    pub(crate) rows: VecDeque<Box<[f64]>>,
    older_rows: usize,
    /// Checkpoint k sums the newest (k + 1)(p + 1) of the older rows.
    checkpoints: Vec<Statistics>,
    newer: Statistics,
}

impl<F: Real> Rolling<F> {
    /// An empty window. Until it fills, the posterior is of the rows so far.
    ///
    /// # Errors
    /// If `window` is 0.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>, window: usize) -> Result<Self> {
        check::at_least_one("window", window)?;
        let start = Posterior::from_prior(prior, likelihood);
        let newer = start.statistics().clone();
        Ok(Self {
            start,
            window,
            rows: VecDeque::new(),
            older_rows: 0,
            checkpoints: Vec::new(),
            newer,
        })
    }

    /// Adds a row, and lets the oldest go if the window is full.
    ///
    /// # Errors
    /// As [`Posterior::observe`].
    pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.newer.check_row(row, y)?;
        self.push(with_row(row, y, |row| Box::from(&*row)));
        Ok(())
    }

    /// Observes the rows in order.
    ///
    /// # Errors
    /// As [`Posterior::absorb`].
    pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        self.newer.check_rows(x, y)?;
        let mut staying = x.rows().into_iter().zip(y).skip(y.len().saturating_sub(self.window));
        staying.try_for_each(|(row, &y)| self.observe(&row, y))
    }

    /// The posterior of the rows in the window.
    ///
    /// # Errors
    /// Only if their summary overflows. An improper posterior says so when it is asked a question.
    pub fn posterior(&self) -> Result<Posterior<F>> {
        let mut statistics = self.newer.clone();
        if let Some(checkpoint) = self.checkpoints.last() {
            statistics.merge(checkpoint)?;
        }
        let uncovered = self.older_rows % self.spacing();
        self.rows.range(..uncovered).for_each(|row| add(&mut statistics, row));
        Ok(self.start.with_statistics(statistics))
    }

    /// Predicts from the rows in the window.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.posterior()?.predict(x)
    }

    /// The most rows that the window holds.
    pub fn window(&self) -> usize {
        self.window
    }

    /// Adds a checked row.
    pub(crate) fn push(&mut self, row: Box<[f64]>) {
        if self.rows.len() == self.window {
            if self.older_rows == 0 {
                self.make_all_older();
            }
            self.rows.pop_front();
            self.older_rows -= 1;
            self.checkpoints.truncate(self.older_rows / self.spacing());
        }
        add(&mut self.newer, &row);
        self.rows.push_back(row);
    }

    fn make_all_older(&mut self) {
        self.newer = self.start.statistics().clone();
        self.older_rows = self.rows.len();
        let mut sum = self.newer.clone();
        for (count, row) in (1usize..).zip(self.rows.iter().rev()) {
            add(&mut sum, row);
            if count.is_multiple_of(self.spacing()) {
                self.checkpoints.push(sum.clone());
            }
        }
    }

    /// At this spacing the checkpoints take as much memory as the rows do.
    fn spacing(&self) -> usize {
        self.newer.columns() + 1
    }
}

fn add(statistics: &mut Statistics, row: &[f64]) {
    with_scratch(row.len(), |copy| {
        copy.copy_from_slice(row);
        statistics.add_row(copy);
    });
}
