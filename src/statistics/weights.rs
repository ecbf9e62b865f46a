//! The two meanings of a row's weight.

use ndarray::{Array1, ArrayRef1, ArrayRef2, ArrayView1};

use super::{Statistics, Tally};
use crate::error::{Result, check};
use crate::numerics::linalg::Rows;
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

impl<'a, F: Real> Weights<'a, F> {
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

    /// The same weights, for no longer than they are borrowed.
    pub(crate) fn reborrowed<'b>(self) -> Weights<'b, F>
    where
        'a: 'b,
    {
        match self {
            Self::Precision(values) => Weights::Precision(values.reborrow()),
            Self::Frequency(values) => Weights::Frequency(values.reborrow()),
        }
    }

    /// Weights of the same kind, with other values.
    pub(crate) fn like<'b, G>(&self, values: ArrayView1<'b, G>) -> Weights<'b, G> {
        match self {
            Self::Precision(_) => Weights::Precision(values),
            Self::Frequency(_) => Weights::Frequency(values),
        }
    }
}

/// Weights of either kind, or of both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowWeights<'a> {
    pub precisions: Option<ArrayView1<'a, f64>>,
    pub counts: Option<ArrayView1<'a, f64>>,
}

impl<'a> RowWeights<'a> {
    pub fn precision(&self, row: usize) -> f64 {
        self.precisions.map_or(1.0, |precisions| precisions[row])
    }

    pub fn count(&self, row: usize) -> f64 {
        self.counts.map_or(1.0, |counts| counts[row])
    }

    /// What a row's squares are multiplied by.
    pub fn total(&self, row: usize) -> f64 {
        self.precision(row) * self.count(row)
    }

    pub fn totals(&self, rows: usize) -> Array1<f64> {
        Array1::from_shape_fn(rows, |row| self.total(row))
    }

    pub fn tally(&self, rows: usize) -> Tally {
        if self.of_one_kind().is_none() {
            return Tally::of::<f64>(1.0, rows as f64);
        }
        let mut tally = Tally::default();
        (0..rows).for_each(|row| tally.add(Tally::of::<f64>(self.precision(row), self.count(row))));
        tally
    }

    /// The one kind that there is, if any. Of both, it is the counts.
    pub fn of_one_kind(&self) -> Option<Weights<'a, f64>> {
        self.counts.map(Weights::Frequency).or(self.precisions.map(Weights::Precision))
    }
}

impl Statistics {
    /// These rows and some more. Weights that are of both kinds have been checked.
    pub(crate) fn with_weighted(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: RowWeights<'_>,
    ) -> Result<Self> {
        if weights.precisions.is_none() || weights.counts.is_none() {
            return self.updated(x, y, weights.of_one_kind());
        }
        let tally = weights.tally(y.len());
        let totals = weights.totals(y.len());
        self.with_rows(Rows { x: x.view(), y: y.view(), weights: Some(totals.view()) }, tally)
    }
}
