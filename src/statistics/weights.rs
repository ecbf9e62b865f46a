//! The two meanings of a row's weight.

use ndarray::ArrayView1;

use super::Tally;
use crate::error::{Result, check};
use crate::numerics::real::Real;

/// One weight for each row, finite and not negative. A row of weight 0 is left out.
///
/// Both kinds give the same coefficients under known noise. They differ in how many rows there
/// are, and so in the degrees of freedom and the evidence.
#[derive(Clone, Copy, Debug)]
pub enum Weights<'a, F> {
    /// The row's noise variance is σ²/w, and it counts as one row.
    Precision(ArrayView1<'a, F>),
    /// The row stands for w identical rows.
    Frequency(ArrayView1<'a, F>),
}

impl<F: Real> Weights<'_, F> {
    /// Row i's precision and count, which are 1 if there are no weights.
    pub(crate) fn of_row(weights: Option<Self>, i: usize) -> (f64, f64) {
        weights.map_or((1.0, 1.0), |weights| weights.precision_and_count(i))
    }

    pub(crate) fn values(&self) -> ArrayView1<'_, F> {
        let (Self::Precision(values) | Self::Frequency(values)) = self;
        values.view()
    }

    /// The precision of row i's noise as a multiple of 1/σ², and the number of rows it counts as.
    pub(crate) fn precision_and_count(&self, i: usize) -> (f64, f64) {
        match self {
            Self::Precision(values) if values[i] > F::zero() => (values[i].widen(), 1.0),
            Self::Precision(_) => (1.0, 0.0),
            Self::Frequency(values) => (1.0, values[i].widen()),
        }
    }

    /// Checks the weights, and counts the rows.
    pub(crate) fn tally(&self, rows: usize) -> Result<Tally> {
        check::size("weights, one for each row of x", rows, self.values().len())?;
        check::NON_NEGATIVE.each("weights", self.values())?;
        let tally = self.tally_of(0..rows);
        check::representable("the total weight", [&tally.weight]).map(|()| tally)
    }

    /// Counts these rows, whose weights have been checked.
    pub(super) fn tally_of(&self, rows: impl Iterator<Item = usize>) -> Tally {
        let mut tally = Tally::default();
        for (precision, count) in rows.map(|i| self.precision_and_count(i)) {
            tally.add(Tally::of::<F>(precision, count));
        }
        tally
    }

    /// Weights of the same kind, with other values.
    pub(crate) fn like<'b, G>(&self, values: ArrayView1<'b, G>) -> Weights<'b, G> {
        match self {
            Self::Precision(_) => Weights::Precision(values),
            Self::Frequency(_) => Weights::Frequency(values),
        }
    }
}
