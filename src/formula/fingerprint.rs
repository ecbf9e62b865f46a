//! Tells whether two readings kept the same rows.

use ndarray::ArrayRef1;

use super::Written;

/// A hash of each kept row's position, outcome and weight. It is saved, so it must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub u64);

impl Fingerprint {
    /// `earlier` rows came before this source's. A row whose outcome is NaN is left out.
    pub fn add(&mut self, rows: &Written, outcomes: &ArrayRef1<f64>, earlier: usize) {
        for (i, position) in rows.kept.positions.iter().enumerate() {
            if outcomes[i].is_nan() {
                continue;
            }
            let weight =
                rows.precisions.iter().chain(&rows.counts).map(|weights| weights[i]).product();
            let parts = [(earlier + position) as u64, rounded(outcomes[i]), rounded(weight)];
            self.0 = self.0.wrapping_add(parts.into_iter().fold(u64::MAX, mix));
        }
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
