//! Reads a smooth function from a table of it at equal steps.

/// The value `at` so many steps from the table's start, by the cubic through the four nearest entries.
#[inline]
pub(super) fn interpolate(entry: impl Fn(usize) -> f64, at: f64) -> f64 {
    let first = (at as usize).saturating_sub(1);
    let at = at - first as f64;
    let [a, b, c, d] = std::array::from_fn(|k| entry(first + k));
    let second = c - 2.0 * b + a;
    let third = d - 3.0 * (c - b) - a;
    a + at * (b - a + (at - 1.0) / 2.0 * (second + (at - 2.0) / 3.0 * third))
}
