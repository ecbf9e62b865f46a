//! What a Rust program would do without this crate: ndarray with ndarray-linalg.

mod support;

use std::cell::LazyCell;

use ndarray_linalg::{LeastSquaresSvd, SolveC};
use support::clock::bench;
use support::data::{Data, SHAPES, generate};

fn main() {
    for (rows, columns) in SHAPES {
        let data = LazyCell::new(|| generate("realistic", rows, columns));
        bench(&format!("realistic-{columns}/normal_equations"), || {
            let Data { x, y } = &*data;
            x.t().dot(x).solvec(&x.t().dot(y)).unwrap()
        });
        bench(&format!("realistic-{columns}/least_squares"), || {
            data.x.least_squares(&data.y).unwrap().solution
        });
    }
}
