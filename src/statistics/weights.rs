//! The two meanings of a row's weight.

use ndarray::{Array1, ArrayRef1, ArrayRef2, ArrayView1};

use super::{Statistics, Tally};
use crate::error::{Result, check};
use crate::numerics::linalg::RowViews;
use crate::real::Real;

/// One weight for each row, finite and not negative. A row of weight 0 is left out.
///
/// Both kinds give the same coefficients under known noise. They differ in how many rows there
/// are, and so in the degrees of freedom and the evidence.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Weights<'a, F> {
    /// The row's noise variance is σ²/w, and it counts as one row.
    Precision(ArrayView1<'a, F>),
    /// The row stands for w identical rows.
    Frequency(ArrayView1<'a, F>),
}

/// What a weight of either kind says about one row.
#[derive(Clone, Copy)]
pub(crate) struct RowWeight {
    /// The precision of its noise, as a multiple of 1/σ².
    pub precision: f64,
    /// The number of rows that it counts as.
    pub count: f64,
}

impl RowWeight {
    const ONE: Self = Self { precision: 1.0, count: 1.0 };
}

impl<'a, F: Real> Weights<'a, F> {
    /// Row i's weight, which is 1 if there are no weights.
    pub(crate) fn of_row(weights: Option<Self>, i: usize) -> RowWeight {
        weights.map_or(RowWeight::ONE, |weights| weights.at(i))
    }

    pub(crate) fn values(&self) -> ArrayView1<'_, F> {
        let (Self::Precision(values) | Self::Frequency(values)) = self;
        values.view()
    }

    pub(crate) fn at(&self, i: usize) -> RowWeight {
        match self {
            Self::Precision(values) if values[i] > F::zero() => {
                RowWeight { precision: values[i].widen(), count: 1.0 }
            }
            Self::Precision(_) => RowWeight { precision: 1.0, count: 0.0 },
            Self::Frequency(values) => RowWeight { precision: 1.0, count: values[i].widen() },
        }
    }

    /// Checks the weights, and counts the rows.
    pub(crate) fn tally(&self, rows: usize) -> Result<Tally> {
        check::size("weights, one for each row of x", rows, self.values().len())?;
        check::NON_NEGATIVE.each("weights", self.values())?;
        let tally = self.tally_of(0..rows);
        check::representable("the total weight", [&tally.weight])?;
        Ok(tally)
    }

    /// Counts these rows, whose weights have been checked.
    pub(super) fn tally_of(&self, rows: impl Iterator<Item = usize>) -> Tally {
        let mut tally = Tally::default();
        for RowWeight { precision, count } in rows.map(|i| self.at(i)) {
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
pub(crate) struct BothWeights<'a> {
    pub precisions: Option<ArrayView1<'a, f64>>,
    pub counts: Option<ArrayView1<'a, f64>>,
}

impl<'a> BothWeights<'a> {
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
        for row in 0..rows {
            tally.add(Tally::of::<f64>(self.precision(row), self.count(row)));
        }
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
        weights: BothWeights<'_>,
    ) -> Result<Self> {
        if weights.precisions.is_none() || weights.counts.is_none() {
            return self.updated(x, y, weights.of_one_kind());
        }
        let tally = weights.tally(y.len());
        let totals = weights.totals(y.len());
        self.with_rows(RowViews { x: x.view(), y: y.view(), weights: Some(totals.view()) }, tally)
    }
}
