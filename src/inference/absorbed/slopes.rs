//! Makes a factor's columns orthogonal within each level, so that each can be swept out by itself.
//!
//! In each level the columns as they were given are Z = Q·R, where R is upper triangular and each
//! column of Q has a mean square of 1. A slope that a level's rows cannot show, as a single row cannot,
//! has a column of zeros in Q.

use ndarray::{Array3, ArrayView2, Axis, aview1, s};

use super::factor::Factor;
use crate::numerics::linalg;

/// If less than this share of a column is outside the earlier ones, it is rounding.
const NO_SLOPE: f64 = 1e-12;

/// Each level's R. There are none for a factor with no slopes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Triangles(pub Array3<f64>);

impl Triangles {
    fn of(&self, level: usize) -> ArrayView2<'_, f64> {
        self.0.index_axis(Axis(0), level)
    }

    /// Turns a row of Z into a row of Q. A row that needs a slope which is not known gets an entry
    /// in that slope's column.
    pub fn orthogonalize(&self, level: usize, row: &mut [f64]) {
        if self.0.is_empty() {
            return;
        }
        let r = self.of(level);
        for j in 0..row.len() {
            let earlier: f64 = (0..j).map(|i| row[i] * r[[i, j]]).sum();
            let rest = row[j] - earlier;
            row[j] = if rest.abs() > NO_SLOPE * earlier.abs() { rest / r[[j, j]] } else { 0.0 };
        }
    }

    /// Gives a factor its columns as they were.
    pub(super) fn restore(&self, factor: &mut Factor) {
        let first = factor.first_slope();
        for j in (first..factor.size()).rev() {
            let entry = |row: usize| {
                let r = self.of(factor.level(row));
                (0..=j).map(|i| factor.entry(row, i) * r[[i, j]]).sum()
            };
            factor.slopes[j - first] = (0..factor.codes.len()).map(entry).collect();
        }
    }
}

impl Factor {
    /// Gram and Schmidt's method, in every level at once.
    pub fn orthogonalize(&mut self, weights: Option<&[f64]>) -> Triangles {
        if self.slopes.is_empty() {
            return Triangles::default();
        }
        let totals = self.totals(weights);
        let first = self.first_slope();
        let mut r = Array3::zeros((self.levels, self.size(), self.size()));
        if self.has_intercept {
            r.slice_mut(s![.., 0, 0]).fill(1.0);
        }
        for j in first..self.size() {
            let mut column = std::mem::take(&mut self.slopes[j - first]);
            // In this unit no square overflows.
            let unit = linalg::long_norm(&column).max(f64::MIN_POSITIVE);
            column.iter_mut().for_each(|entry| *entry /= unit);
            let before = self.mean_products(&column, Some(&column), weights, &totals);
            // The second round removes the rounding of the first.
            for i in (0..j).chain(0..j) {
                let along = self.mean_products(&column, self.column(i), weights, &totals);
                self.subtract(i, &along, &mut column);
                r.slice_mut(s![.., i, j]).scaled_add(unit, &aview1(&along));
            }
            let left = self.mean_products(&column, Some(&column), weights, &totals);

            let typical = linalg::long_norm(&column) / (column.len() as f64).sqrt();
            let mut multiples = vec![0.0; self.levels];
            for level in 0..self.levels {
                let size = left[level].sqrt();
                let is_known = size > NO_SLOPE * before[level].sqrt();
                r[[level, j, j]] = unit * if is_known { size } else { typical.max(NO_SLOPE) };
                multiples[level] = if is_known { size.recip() } else { 0.0 };
            }
            for (entry, &code) in column.iter_mut().zip(&self.codes) {
                *entry *= multiples[code as usize];
            }
            self.slopes[j - first] = column;
        }
        Triangles(r)
    }

    /// For each of its effects, whether its column is other than 0.
    pub fn has_columns(&self) -> Vec<bool> {
        let mut has_column = vec![false; self.effects()];
        for of_level in has_column.chunks_exact_mut(self.size()) {
            of_level[0] = self.has_intercept;
        }
        for (column, slope) in (self.first_slope()..).zip(&self.slopes) {
            for (&entry, &code) in slope.iter().zip(&self.codes) {
                has_column[code as usize * self.size() + column] |= entry != 0.0;
            }
        }
        has_column
    }

    /// The number of those.
    pub fn own_rank(&self) -> usize {
        self.has_columns().into_iter().filter(|&has_column| has_column).count()
    }
}
