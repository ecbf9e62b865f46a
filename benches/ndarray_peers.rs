//! What a Rust program would do without this crate: ndarray with ndarray-linalg.

mod support;

use std::cell::LazyCell;

use bayeslm::ndarray::{Array1, Array2};
use criterion::SamplingMode;
use ndarray_linalg::{LeastSquaresSvd, SolveC};

type Fit = fn(&Array2<f64>, &Array1<f64>) -> Array1<f64>;

const FITS: [(&str, Fit); 2] = [
    ("normal_equations", |x, y| x.t().dot(x).solvec(&x.t().dot(y)).unwrap()),
    ("least_squares", |x, y| x.least_squares(y).unwrap().solution),
];

fn main() {
    let mut criterion = support::criterion();
    for (rows, columns) in [(2_000_000, 8), (1_000_000, 32), (200_000, 128), (20_000, 1024)] {
        let data = LazyCell::new(|| support::generate("realistic", rows, columns));
        let mut group = criterion.benchmark_group(format!("realistic-{columns}"));
        for (name, fit) in FITS {
            group.sampling_mode(SamplingMode::Flat).bench_function(name, |b| {
                let (x, y) = &*data;
                b.iter(|| fit(x, y));
            });
        }
    }
}
