//! Hands rows and answers to the peers' scripts, as little-endian `f64`.

use std::path::Path;

use bayeslm::Statistics;
use bayeslm::ndarray::{ArrayRef1, ArrayRef2};

pub fn write<'a>(folder: &Path, name: &str, values: impl IntoIterator<Item = &'a f64>) {
    let bytes: Vec<u8> = values.into_iter().flat_map(|value| value.to_le_bytes()).collect();
    std::fs::write(folder.join(name), bytes).unwrap();
}

/// What `accuracy.py` reads.
pub fn write_fit(folder: &Path, x: &ArrayRef2<f64>, y: &ArrayRef1<f64>, statistics: &Statistics) {
    let ols = statistics.ols().unwrap();
    write(folder, "x", x);
    write(folder, "y", y);
    write(folder, "coefficients", &ols.coefficients());
    write(folder, "errors", &ols.standard_errors());
    write(folder, "rss", &[ols.residual_sum_of_squares()]);
}
