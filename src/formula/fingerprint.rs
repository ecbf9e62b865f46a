//! Tells whether two readings kept the same rows.

use ndarray::ArrayRef1;

use super::Written;

/// A hash of each kept row's position, outcome and weight. It is saved, so it must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub u64);

impl Fingerprint {
    /// `earlier` rows came before this source's. A row whose outcome is NaN is left out.
    pub fn add(&mut self, rows: &Written, outcomes: &ArrayRef1<f64>, earlier: usize) {
        // The last bits of a logarithm differ between machines.
        let rounded = |value: f64| ((value + 0.0).to_bits() + (1 << 11)) >> 12;
        let mix = |hash: u64, more: u64| {
            let product = u128::from(hash ^ more) * 0x9e37_79b9_7f4a_7c15;
            (product >> 64) as u64 ^ product as u64
        };
        for (i, position) in
            rows.kept.positions.iter().enumerate().filter(|row| !outcomes[row.0].is_nan())
        {
            let weight =
                rows.precisions.iter().chain(&rows.counts).map(|weights| weights[i]).product();
            let hash = [(earlier + position) as u64, rounded(outcomes[i]), rounded(weight)]
                .into_iter()
                .fold(u64::MAX, mix);
            self.0 = self.0.wrapping_add(hash);
        }
    }
}
