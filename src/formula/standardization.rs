//! Where a variable lies and how widely, as `scale`, `cut` and `poly` learn it.

/// A mean and an sd, or a least value and a range. The spread is 0 until it has been learned.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standardization {
    pub center: f64,
    pub spread: f64,
}
