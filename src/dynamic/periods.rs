//! How a model takes its periods, and periods that may lack an outcome.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, Slice};

use crate::error::{Result, check};
use crate::inference::fitted::Fitted;
use crate::real::Real;
use crate::statistics::{RowWeight, Statistics, Tally, Weights, with_row};

/// A distribution on a path takes about as much room as this many numbers.
const NUMBERS_IN_MARGINAL: usize = 8;

/// What each model of time does in its own way.
pub(super) trait Dynamic<F: Real>: Clone {
    /// Statistics with the model's columns, to check rows against.
    fn template(&self) -> &Statistics;

    /// One period with the checked row `[x y]`, which is used up.
    fn step(&mut self, row: &mut [f64], tally: Tally) -> Result<()>;

    /// One period with no row.
    fn step_without_row(&mut self) -> Result<()>;

    /// The answers as the model stands.
    fn now(&self) -> Result<impl Fitted>;

    /// The summary of the rows that those rest on.
    fn rows_so_far(&self) -> Option<Statistics> {
        Some(self.template().clone())
    }

    /// A period for each of these checked rows, by any shortcut that the model has.
    fn absorb_checked(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        self.step_through(x, y, weights)
    }

    /// The same, one step at a time.
    fn step_through(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<()> {
        for (i, (row, &y)) in x.rows().into_iter().zip(y).enumerate() {
            let RowWeight { precision, count } = Weights::of_row(weights, i);
            let stepped = if count == 0.0 {
                self.step_without_row()
            } else {
                let tally = Tally::of::<F>(precision, count);
                with_row(&row, y, |row| self.step(row, tally))
            };
            stepped.map_err(|error| error.at_row(i))?;
        }
        Ok(())
    }
}

/// Checked periods. One whose outcome was NaN is all zeros, and has weight 0.
pub(super) struct Periods<F> {
    pub x: Array2<F>,
    pub y: Array1<F>,
    weights: Array1<F>,
    are_counts: bool,
}

impl<F: Real> Periods<F> {
    /// For a path, which keeps something of every period.
    pub fn new(
        template: &Statistics,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<Self> {
        let mut periods = Self::unweighted(template, x, y)?;
        check::allocation(y.len(), NUMBERS_IN_MARGINAL * (x.ncols() + 1))?;
        if let Some(weights) = weights {
            template.check_weighted_rows(&periods.x, &periods.y, weights)?;
            periods.weights.zip_mut_with(&weights.values(), |own, &given| *own = *own * given);
            periods.are_counts = matches!(weights, Weights::Frequency(_));
        }
        Ok(periods)
    }

    pub fn unweighted(template: &Statistics, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        check::outcomes(x.nrows(), y.len())?;
        let if_observed = |i: usize, entry: F| if y[i].is_nan() { F::zero() } else { entry };
        let rows = Array2::from_shape_fn(x.raw_dim(), |(i, j)| if_observed(i, x[[i, j]]));
        let outcomes = Array1::from_shape_fn(y.len(), |i| if_observed(i, y[i]));
        let weights = Array1::from_shape_fn(y.len(), |i| if_observed(i, F::one()));
        template.check_rows(&rows, &outcomes)?;
        Ok(Self { x: rows, y: outcomes, weights, are_counts: false })
    }

    /// The number of periods that have an observation.
    pub fn observed(&self) -> usize {
        self.weights.iter().filter(|weight| !weight.is_zero()).count()
    }

    pub fn weights(&self, periods: impl Into<Slice>) -> Weights<'_, F> {
        let values = self.weights.slice_axis(Axis(0), periods.into());
        if self.are_counts { Weights::Frequency(values) } else { Weights::Precision(values) }
    }
}
