//! Sorts floats by their bits, as integers, which is quicker than comparing them.

/// A float in the order of [`f64::total_cmp`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey(i64);

/// This puts negative numbers in order, and is its own inverse.
fn flip(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl SortKey {
    pub fn of(value: f64) -> Self {
        Self(flip(value.to_bits().cast_signed()))
    }

    pub fn value(self) -> f64 {
        f64::from_bits(flip(self.0).cast_unsigned())
    }
}

pub(crate) fn sorted(values: Vec<f64>) -> Vec<f64> {
    let mut keys: Vec<SortKey> = values.into_iter().map(SortKey::of).collect();
    keys.sort_unstable();
    keys.into_iter().map(SortKey::value).collect()
}
