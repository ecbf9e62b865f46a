//! The entries of Σ⁻¹. There is one only for two rows that share a window, which are called a link.

use ndarray::Array2;

use super::windows::{Innovations, Windows};
use crate::numerics::linalg;

/// Links are numbered row by row, each row's with those of its window in order.
#[derive(Clone, Debug)]
pub(super) struct Links {
    /// Where each row's start, and last their number.
    firsts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub number: usize,
    pub row: usize,
    /// An earlier row, or the same.
    pub other: usize,
}

impl Links {
    pub fn new(windows: &Windows) -> Self {
        let mut firsts = vec![0];
        for row in 0..windows.rows() {
            firsts.push(firsts[row] + row + 1 - windows.start_of(row));
        }
        Self { firsts }
    }

    #[inline]
    pub fn each(&self, mut visit: impl FnMut(Link)) {
        for (row, ends) in self.firsts.windows(2).enumerate() {
            for number in ends[0]..ends[1] {
                visit(Link { number, row, other: row + 1 + number - ends[1] });
            }
        }
    }

    /// One for each.
    pub fn precisions(&self, windows: &Windows, innovations: &Innovations) -> Vec<f64> {
        let mut precisions = vec![0.0; self.firsts[windows.rows()]];
        for end in 0..windows.rows() {
            let weights = windows.weights_of(end, innovations);
            for (place, weight) in weights.iter().enumerate() {
                let row = end + 1 + place - weights.len();
                let own = self.firsts[row + 1] - (place + 1)..self.firsts[row + 1];
                linalg::subtract_multiple(&mut precisions[own], -weight, weights);
            }
        }
        precisions
    }

    /// Σ⁻¹ times a row-major matrix.
    pub fn times(&self, precisions: &[f64], matrix: &Array2<f64>) -> Array2<f64> {
        let width = matrix.ncols();
        let mut product = Array2::zeros(matrix.raw_dim());
        let entries = linalg::entries_mut(&mut product);
        let mut add = |row: usize, precision: f64, other: usize| {
            let target = &mut entries[row * width..][..width];
            linalg::subtract_multiple(target, -precision, linalg::row(matrix, other));
        };
        self.each(|Link { number, row, other }| {
            add(row, precisions[number], other);
            if other < row {
                add(other, precisions[number], row);
            }
        });
        product
    }
}
