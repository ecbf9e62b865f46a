//! The cross-products of the unit columns and y, swept on a model's columns (Goodnight 1979).
//!
//! Only the rows of the model's k columns and of y are held, and the diagonal. Trying one column
//! costs O(1), trying two O(k), and making the change O(kp).

use ndarray::Array2;

use crate::numerics::linalg::{subtract_long_multiple, subtract_multiple, with_scratch};

/// Cross-products square the condition number, so they are not trusted past this variance inflation.
const MAX_INFLATION: f64 = 1e8;

/// Past the reciprocal of this in earlier inflation, a pivot has to be larger in proportion, so that it
/// keeps four digits above the rounding that the sweeps have left.
const PIVOT_MARGIN: f64 = 1e-4;

/// The rounding error of a share, for each unit of inflation.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

pub(super) struct SweptProducts<'a> {
    products: &'a Array2<f64>,
    chosen: Vec<usize>,
    /// The row of each chosen column.
    rows: Vec<Option<Vec<f64>>>,
    /// A chosen column's entry is minus its variance inflation.
    diagonal: Vec<f64>,
    outcome: Vec<f64>,
    /// The largest inflation since the start, to which the rounding error is proportional.
    inflation: f64,
}

impl<'a> SweptProducts<'a> {
    /// `None` if the columns are too close to collinear.
    pub fn new(products: &'a Array2<f64>, columns: &[usize]) -> Option<Self> {
        let mut swept = Self {
            products,
            chosen: Vec::new(),
            rows: vec![None; products.nrows()],
            diagonal: products.diag().to_vec(),
            outcome: products.row(products.nrows() - 1).to_vec(),
            inflation: 1.0,
        };
        for &j in columns {
            if !swept.is_clear(swept.diagonal[j]) {
                return None;
            }
            swept.flip(j);
        }
        Some(swept)
    }

    /// Whether a column with this share of its square left is surely not collinear.
    fn is_clear(&self, pivot: f64) -> bool {
        self.inflation < MAX_INFLATION
            && pivot * MAX_INFLATION > 1f64.max(PIVOT_MARGIN * self.inflation)
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        match (&self.rows[i], &self.rows[j]) {
            _ if i == j => self.diagonal[i],
            (Some(row), _) => row[j],
            (_, Some(row)) => row[i],
            _ => {
                let part = |&k: &usize| {
                    self.rows[k].as_ref().map_or(0.0, |row| self.products[[k, i]] * row[j])
                };
                self.products[[i, j]] - self.chosen.iter().map(part).sum::<f64>()
            }
        }
    }

    /// The share of y that would be left with these columns flipped, those that leave first; and the
    /// size of its rounding error. `None` if that may be too large to estimate.
    pub fn unexplained_after(&self, columns: &[usize]) -> Option<(f64, f64)> {
        let count = columns.len();
        let mut inflation = self.inflation;
        let mut unexplained = self.outcome[self.outcome.len() - 1];
        // Gaussian elimination in the block of these columns, with y's entries beside it.
        with_scratch(count * (count + 1), |block| {
            for (a, &i) in columns.iter().enumerate() {
                let (done, rest) = block.split_at_mut(a * (count + 1));
                let row = &mut rest[..=count];
                for b in a..count {
                    row[b] = self.entry(i, columns[b]);
                }
                row[count] = self.outcome[i];
                for (b, earlier) in done.chunks_exact(count + 1).enumerate() {
                    subtract_multiple(&mut row[a..], earlier[a] / earlier[b], &earlier[a..]);
                }
                let pivot = row[a];
                if !self.is_clear(if self.rows[i].is_some() { -pivot } else { pivot }) {
                    return None;
                }
                unexplained -= row[count] * row[count] / pivot;
                inflation = inflation.max(pivot.recip());
            }
            Some((unexplained, ROUNDING * inflation))
        })
    }

    /// Adds or drops a column: the symmetric sweep, or its reverse.
    pub fn flip(&mut self, j: usize) {
        let pivot = self.diagonal[j];
        let held = self.rows[j].take();
        let sign = if held.is_some() { -1.0 } else { 1.0 };
        self.chosen.retain(|&k| k != j);
        let mut row = held.unwrap_or_else(|| self.row_of_other(j));
        let update = |other: &mut Vec<f64>| {
            let multiple = other[j] / pivot;
            subtract_long_multiple(other, multiple, &row);
            other[j] = sign * multiple;
        };
        for &k in self.chosen.iter() {
            self.rows[k].iter_mut().for_each(update);
        }
        update(&mut self.outcome);
        let reciprocal = pivot.recip();
        for (entry, other) in self.diagonal.iter_mut().zip(&row) {
            *entry -= other * other * reciprocal;
        }
        self.diagonal[j] = -reciprocal;
        if sign > 0.0 {
            for entry in row.iter_mut() {
                *entry *= reciprocal;
            }
            row[j] = -reciprocal;
            self.rows[j] = Some(row);
            self.chosen.push(j);
        }
        self.inflation =
            self.chosen.iter().fold(self.inflation, |most, &k| most.max(-self.diagonal[k]));
    }

    fn row_of_other(&self, j: usize) -> Vec<f64> {
        let mut row = self.products.row(j).to_vec();
        let chosen = || self.chosen.iter().filter_map(|&k| Some((k, self.rows[k].as_ref()?)));
        for (k, swept) in chosen() {
            subtract_long_multiple(&mut row, self.products[[j, k]], swept);
        }
        for (k, swept) in chosen() {
            row[k] = swept[j];
        }
        row
    }
}
