//! A symmetric matrix as the entries of its upper triangle, row after row.

use ndarray::{Array1, ArrayView1};

use crate::numerics::linalg;

pub(super) fn length(size: usize) -> usize {
    size * (size + 1) / 2
}

/// The row and column of each entry.
pub(super) fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |i| (i..size).map(move |j| (i, j)))
}

/// Where an entry is, in either triangle.
pub(super) fn place(size: usize, i: usize, j: usize) -> usize {
    let row = i.min(j);
    length(size) - length(size - row) + i.abs_diff(j)
}

/// packed += multiple·aaᵀ
pub(super) fn add_outer(packed: &mut [f64], multiple: f64, a: &[f64]) {
    let mut start = 0;
    for (i, entry) in a.iter().enumerate() {
        let end = start + a.len() - i;
        linalg::subtract_multiple(&mut packed[start..end], -multiple * entry, &a[i..]);
        start = end;
    }
}

/// The weights that turn a packed matrix M into cᵀMc.
pub(super) fn quadratic_weights(c: ArrayView1<'_, f64>) -> Array1<f64> {
    pairs(c.len()).map(|(i, j)| c[i] * c[j] * if i == j { 1.0 } else { 2.0 }).collect()
}
