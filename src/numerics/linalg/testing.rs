//! Inputs and slow, plain oracles for the kernels' tests.

use ndarray::Array2;
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub fn config() -> Config {
    Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn normal_matrix(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

/// A well-conditioned triangle.
pub fn triangle(width: usize, seed: u64) -> Array2<f64> {
    textbook_qr(&Array2::zeros((width, width)), &normal_matrix(4 * width + 8, width, seed))
}

/// The triangle of `[r; rows]`, by textbook Givens rotations.
pub fn textbook_qr(r: &Array2<f64>, rows: &Array2<f64>) -> Array2<f64> {
    let mut r = r.clone();
    for row in rows.rows() {
        let mut row = row.to_vec();
        for j in 0..row.len() {
            let length = r[[j, j]].hypot(row[j]);
            if length > 0.0 {
                let cos = r[[j, j]] / length;
                let sin = row[j] / length;
                for k in j..row.len() {
                    let rotated = cos * r[[j, k]] + sin * row[k];
                    row[k] = cos * row[k] - sin * r[[j, k]];
                    r[[j, k]] = rotated;
                }
            }
        }
    }
    r
}
