//! Tells whether two readings kept the same rows.

use ndarray::ArrayRef1;

use super::Written;

/// A hash of each kept row's position, outcome and weight. It is saved, so it must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub u64);

/// What some rows add to a fingerprint, whichever outcome it is of.
pub(crate) struct RowMarks {
    /// For each row, the hash of its position and the bits of its weight.
    positions: Vec<u64>,
    weights: Vec<u64>,
}

impl RowMarks {
    /// `earlier` rows came before this source's.
    pub fn new(rows: &Written, earlier: usize) -> Self {
        let hash = |position: &usize| mix(u64::MAX, (earlier + position) as u64);
        let weights = match (&rows.precisions, &rows.counts) {
            (None, None) => vec![rounded(1.0); rows.kept.rows()],
            (Some(only), None) | (None, Some(only)) => only.iter().copied().map(rounded).collect(),
            (Some(precisions), Some(counts)) => {
                (precisions * counts).into_iter().map(rounded).collect()
            }
        };
        Self { positions: rows.kept.positions.iter().map(hash).collect(), weights }
    }
}

impl Fingerprint {
    /// A row whose outcome is NaN is left out. Returns the number of those.
    pub fn add(&mut self, marks: &RowMarks, outcomes: &ArrayRef1<f64>) -> usize {
        let outcomes = outcomes.as_slice().expect("a column of outcomes is contiguous");
        let mut sum = self.0;
        let mut left_out = 0;
        for ((&outcome, &position), &weight) in
            outcomes.iter().zip(&marks.positions).zip(&marks.weights)
        {
            if outcome.is_nan() {
                left_out += 1;
            } else {
                sum = sum.wrapping_add(mix(mix(position, rounded(outcome)), weight));
            }
        }
        self.0 = sum;
        left_out
    }
}

/// The bits of a value without its last few, in which a logarithm differs between machines.
fn rounded(value: f64) -> u64 {
    const DROPPED_BITS: u32 = 12;
    // Adding 0 turns −0 into 0.
    ((value + 0.0).to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS
}

/// Multiplies by 2⁶⁴ over the golden ratio, and folds the two halves together.
fn mix(hash: u64, more: u64) -> u64 {
    const GOLDEN: u128 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(hash ^ more) * GOLDEN;
    (product >> u64::BITS) as u64 ^ product as u64
}
