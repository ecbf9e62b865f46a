//! The triangular square root that holds every sum of squares in the crate.

use ndarray::{Array2, ArrayRef2, s};

use super::givens;
use super::householder::stack_with;
use super::simd::Isa;
use super::vector::{
    SAFE_SQUARES, dot, entries, entries_mut, norm, solve_transposed, solve_triangular,
    subtract_multiple,
};

/// The origin follows a column's mean once that is this many spreads away.
const MAX_OFFSET: f64 = 4.0;

/// Smaller entries are flushed when a factor shrinks, since subnormal arithmetic is slow.
const NEGLIGIBLE: f64 = 1e-290;

/// The triangle R of the rows `[x y] − x₀·origin`, where x₀ is a row's first entry.
///
/// The last diagonal entry is the norm of the residuals, so no sum of squares is ever subtracted.
/// The origin changes only the meaning of coefficient 0; it keeps large offsets, such as
/// timestamps', out of the rounding errors. Coefficients and rows in those terms are "shifted".
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Factor {
    /// (p + 1) × (p + 1), with no negative diagonal entry.
    pub r: Array2<f64>,
    /// p + 1 entries, of which the first is 0.
    pub origin: Vec<f64>,
}

impl Factor {
    pub fn empty(columns: usize) -> Self {
        Self { r: Array2::zeros((columns + 1, columns + 1)), origin: vec![0.0; columns + 1] }
    }

    /// p, the number of columns of x.
    #[inline]
    pub fn columns(&self) -> usize {
        self.origin.len() - 1
    }

    pub fn residual_norm(&self) -> f64 {
        self.r[[self.columns(), self.columns()]]
    }

    /// ½·ln det XᵀX
    pub fn ln_determinant(&self) -> f64 {
        self.r.diag().iter().take(self.columns()).map(|pivot| pivot.ln()).sum()
    }

    /// Rewrites `[x]` or `[x y]` about the origin.
    #[inline]
    pub fn shift(&self, row: &mut [f64]) {
        subtract_multiple(row, row[0], &self.origin);
    }

    /// Moves the origin, which changes R's first row and nothing else.
    pub fn move_origin(&mut self, origin: &[f64]) {
        for (j, &entry) in origin.iter().enumerate() {
            self.move_column(j, entry);
        }
    }

    pub fn clear_origin(&mut self) {
        for j in 0..self.origin.len() {
            self.move_column(j, 0.0);
        }
    }

    fn move_column(&mut self, j: usize, origin: f64) {
        self.r[[0, j]] -= self.r[[0, 0]] * (origin - self.origin[j]);
        self.origin[j] = origin;
    }

    /// R for the rows as they were given.
    pub fn unshifted(&self) -> Array2<f64> {
        let mut factor = self.clone();
        factor.clear_origin();
        factor.r
    }

    /// Brings the origin back to the mean in columns that have wandered from it. Column 0 must be
    /// an intercept. Without this, a mistyped first row would cost digits for ever.
    pub fn recenter(&mut self) {
        let width = self.origin.len();
        for j in 1..width {
            let r = entries(&self.r);
            let near = |i: usize| r[j].abs() <= MAX_OFFSET * r[i * width + j].abs();
            if !near(j) && !(1..j).any(near) {
                let spread = norm(self.r.slice(s![1..=j, j])) / r[0];
                let origin = round_to_spread(self.origin[j] + r[j] / r[0], spread);
                if origin.is_finite() {
                    self.move_column(j, origin);
                }
            }
        }
    }

    /// Adds the row `[x y]` in O(p²), using up the slice.
    #[inline]
    pub fn add_row(&mut self, row: &mut [f64]) {
        self.shift(row);
        givens::add_row(Isa::best(), entries_mut(&mut self.r), row);
    }

    /// Adds `count` rows `[x y]`, which `write_row` writes into zeroed slices.
    pub fn add_rows(&mut self, count: usize, mut write_row: impl FnMut(usize, &mut [f64])) {
        let origin = &self.origin;
        stack_with(&mut self.r, count, |i, row| {
            write_row(i, row);
            subtract_multiple(row, row[0], origin);
        });
    }

    /// Adds the rows behind another factor, about the origin of the heavier of the two.
    pub fn merge(&mut self, other: &Self) {
        if other.r[[0, 0]] > self.r[[0, 0]] {
            self.move_origin(&other.origin);
        }
        let mut other = other.clone();
        other.move_origin(&self.origin);
        super::stack(&mut self.r, &other.r);
    }

    /// R ← multiple·R, for a multiple of at most 1.
    pub fn shrink(&mut self, multiple: f64) {
        let width = self.origin.len();
        for (j, row) in entries_mut(&mut self.r).chunks_exact_mut(width).enumerate() {
            for entry in &mut row[j..] {
                let shrunk = *entry * multiple;
                *entry = if shrunk.abs() < NEGLIGIBLE { 0.0 } else { shrunk };
            }
        }
    }

    /// Writes the shifted least-squares coefficients.
    pub fn solve_into(&self, shifted: &mut [f64]) {
        for (entry, projection) in shifted.iter_mut().zip(self.r.column(self.columns())) {
            *entry = *projection;
        }
        solve_triangular(&self.r, shifted);
    }

    pub fn solve(&self) -> Vec<f64> {
        let mut shifted = vec![0.0; self.columns()];
        self.solve_into(&mut shifted);
        shifted
    }

    /// Turns shifted coefficients into the caller's.
    pub fn unshift_coefficients(&self, coefficients: &mut [f64]) {
        coefficients[0] += self.origin[self.columns()] - dot(&self.origin, coefficients);
    }

    /// Returns xᵀβ for these shifted coefficients, and replaces x by R⁻ᵀx.
    #[inline]
    pub fn fit_and_whiten(&self, shifted: &[f64], x: &mut [f64]) -> f64 {
        self.shift(x);
        let fitted = dot(x, shifted) + x[0] * self.origin[self.columns()];
        solve_transposed(&self.r, x);
        fitted
    }

    /// The p × p matrix W with WWᵀ = (XᵀX)⁻¹, for the caller's coefficients.
    pub fn inverse_root(&self) -> Array2<f64> {
        let mut root = super::invert_triangular(&self.design());
        self.unshift_directions(&mut root);
        root
    }

    /// Turns columns that are differences of shifted coefficients into the caller's terms.
    pub fn unshift_directions(&self, directions: &mut Array2<f64>) {
        let correction = ndarray::aview1(&self.origin[..self.columns()]).dot(directions);
        directions.row_mut(0).scaled_add(-1.0, &correction);
    }

    /// The p × p block of R that belongs to x.
    pub fn design(&self) -> ndarray::ArrayView2<'_, f64> {
        self.r.slice(s![..-1, ..-1])
    }

    /// The norms of the shifted columns, y's last.
    pub fn column_norms(&self) -> Vec<f64> {
        column_norms(&self.r)
    }
}

/// Walks along rows, which is far kinder to the cache than a norm for each column.
pub(super) fn column_norms(matrix: &ArrayRef2<f64>) -> Vec<f64> {
    let mut squares = ndarray::Array1::<f64>::zeros(matrix.ncols());
    for row in matrix.rows() {
        squares.zip_mut_with(&row, |sum, entry| *sum += entry * entry);
    }
    let finish = |(j, sum): (usize, &f64)| {
        if SAFE_SQUARES.contains(sum) { sum.sqrt() } else { norm(matrix.column(j)) }
    };
    squares.iter().enumerate().map(finish).collect()
}

/// A number within `spread`/2 of `center` with few significant bits, so that subtracting it from
/// nearby data is exact.
pub(super) fn round_to_spread(center: f64, spread: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let step = f64::from_bits(spread.to_bits() & EXPONENT);
    let rounded = (center / step).round() * step;
    if rounded.is_finite() { rounded } else { center }
}
