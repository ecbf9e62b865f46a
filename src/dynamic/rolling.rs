//! A window of the latest rows.
//!
//! Taking a row out of a sum leaves its rounding error behind, which after one huge row is all
//! there is. So nothing is ever taken out. The window is split into older and newer rows. The newer
//! are summed as they come. The older were summed from the newest backwards, with a checkpoint
//! every p + 1 rows, and checkpoints are dropped as their rows leave. When no older rows are left,
//! the newer become the older.

use std::collections::VecDeque;

use ndarray::{ArrayRef1, ArrayRef2, s};

use super::periods::Dynamic;
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::likelihood::Likelihood;
use crate::numerics::linalg::with_scratch;
use crate::posterior::Posterior;
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Statistics, Tally, Weights};

/// The posterior of the rows in the last `window` periods, always equal to a fresh fit of them.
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
    /// Oldest first.
    pub(crate) rows: VecDeque<Period>,
    older_rows: usize,
    /// Checkpoint k sums the newest (k + 1)(p + 1) of the older rows.
    checkpoints: Vec<Statistics>,
    newer: Statistics,
}

/// A row `[x y]` and its weight, or nothing for a period that was skipped.
#[derive(Clone, Debug, Default)]
pub(crate) struct Period {
    pub row: Box<[f64]>,
    pub tally: Tally,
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

    /// A period passes with no observation, and the oldest leaves if the window is full.
    ///
    /// # Errors
    /// None; it returns a `Result` as every model here does.
    pub fn skip(&mut self) -> Result<()> {
        self.push(Period::default());
        Ok(())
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
        for row in self.rows.range(..uncovered) {
            add(&mut statistics, row);
        }
        let posterior = self.start.with_statistics(statistics);
        // More rows cannot cure a window that is full.
        let is_short = self.rows.len() == self.window
            && posterior.statistics().rows() <= self.newer.columns() as f64;
        if is_short && let Err(&Error::TooFewRows { rows, .. }) = posterior.solution().as_ref() {
            return Ok(posterior.failing_with(Error::TooFewRows {
                rows,
                purpose: "the noise variance in a full window",
                cure: "use a longer window, or give the noise a proper prior, such as \
                       Likelihood::inverse_gamma with a positive shape and scale",
            }));
        }
        Ok(posterior)
    }

    /// Predicts from the rows in the window.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.posterior()?.predict(x)
    }

    /// The number of periods that the window holds.
    pub fn window(&self) -> usize {
        self.window
    }

    pub(crate) fn push(&mut self, row: Period) {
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

impl<F: Real> Dynamic<F> for Rolling<F> {
    fn template(&self) -> &Statistics {
        self.start.statistics()
    }

    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()> {
        self.push(Period { row: Box::from(&*row), tally });
        Ok(())
    }

    fn step_without_row(&mut self) -> Result<()> {
        self.skip()
    }

    fn now(&self) -> Result<impl Fitted> {
        self.posterior()
    }

    fn rows_so_far(&self) -> Option<Statistics> {
        Some(self.posterior().ok()?.statistics().clone())
    }

    /// Only the last `window` rows can matter.
    fn absorb_checked(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        let first = y.len().saturating_sub(self.window);
        let weights = weights.as_ref().map(|all| all.like(all.values().slice_move(s![first..])));
        self.step_through(&x.slice(s![first.., ..]), &y.slice(s![first..]), weights)
    }
}

fn add(statistics: &mut Statistics, Period { row, tally }: &Period) {
    with_scratch(row.len(), |copy| {
        copy.copy_from_slice(row);
        statistics.add_row(copy, *tally);
    });
}
