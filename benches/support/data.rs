//! The rows that the benchmarks run on. `docs/performance.md` describes each kind.

use bayeslm::ndarray::{Array1, Array2, Axis, s};
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The rows and columns of the jobs that are timed beside numpy.
pub const SHAPES: [(usize, usize); 4] =
    [(2_000_000, 8), (1_000_000, 32), (200_000, 128), (20_000, 1024)];

pub struct Data {
    pub x: Array2<f64>,
    pub y: Array1<f64>,
}

/// The same numbers on every call.
pub fn generate(kind: &str, rows: usize, columns: usize) -> Data {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(columns as u64);
    let mut x = match kind {
        "plain" => Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal)),
        "collinear" => realistic(rows, columns, &mut rng, |_| 1.0 - 1e-8),
        "polynomial" | "sorted_polynomial" => {
            let x: Array1<f64> = (0..rows).map(|_| rng.random_range(-8.8..-3.1)).collect();
            bayeslm::features::polynomial(&x, columns - 1).unwrap()
        }
        _ => realistic(rows, columns, &mut rng, |position| 0.95 + 0.04 * position),
    };
    if kind == "late_dummy" {
        x.slice_mut(s![..rows * 3 / 5, -1]).fill(0.0);
    }
    if kind.starts_with("sorted") {
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by(|&a, &b| x[[a, 1]].total_cmp(&x[[b, 1]]));
        x = x.select(Axis(0), &order);
    }
    let coefficients: Array1<f64> = (0..columns).map(|_| rng.random_range(0.5..1.5)).collect();
    let mut y = x.dot(&coefficients);
    // R² is 0.9999.
    let noise_sd = 0.01 * y.std(0.0);
    y.mapv_inplace(|signal| signal + noise_sd * rng.sample::<f64, _>(StandardNormal));
    if kind == "huge_row" {
        x.row_mut(rows / 2).mapv_inplace(|entry| entry * 1e6);
        y[rows / 2] *= 1e6;
    }
    Data { x, y }
}

/// An intercept, columns of mean 2000 and sd 10 that share a factor, and a quarter that are the
/// indicators of one categorical variable.
fn realistic(
    rows: usize,
    columns: usize,
    rng: &mut Xoshiro256PlusPlus,
    correlation: impl Fn(f64) -> f64,
) -> Array2<f64> {
    let first_dummy = columns - columns / 4;
    let mut x = Array2::ones((rows, columns));
    for mut row in x.rows_mut() {
        let factor: f64 = rng.sample(StandardNormal);
        for j in 1..first_dummy {
            let shared = correlation((j - 1) as f64 / (first_dummy - 2) as f64);
            let own: f64 = rng.sample(StandardNormal);
            row[j] = 2000.0 + 10.0 * (shared.sqrt() * factor + (1.0 - shared).sqrt() * own);
        }
        // The last level is the baseline.
        let level = rng.random_range(first_dummy..=columns);
        for j in first_dummy..columns {
            row[j] = f64::from(j == level);
        }
    }
    x
}
