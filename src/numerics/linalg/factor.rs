//! The triangular square root that holds every sum of squares in the crate.

use ndarray::{Array2, ArrayRef2, Axis, aview_mut1, s};

use super::frame::{Constant, Frame};
use super::givens;
use super::householder::{stack, stack_with, triangularize};
use super::provider::invert_triangular;
use super::simd::Isa;
use super::vector::{
    SAFE_SQUARES, dot, entries, entries_mut, norm, solve_transposed, solve_triangular,
};

/// The origin follows a column's mean once that is this many spreads away.
const MAX_OFFSET: f64 = 4.0;

/// Smaller entries are flushed when a factor shrinks, since subnormal arithmetic is slow.
const NEGLIGIBLE: f64 = 1e-290;

/// A scale below this is applied before a row is divided by it.
const SMALL_SCALE: f64 = 1e-8;

/// The triangle R of the shifted rows `[x y]`.
///
/// The last diagonal entry is the norm of the residuals, so no sum of squares is ever subtracted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Factor {
    /// R/scale: (p + 1) × (p + 1), with no negative diagonal entry.
    pub r: Array2<f64>,
    /// At most 1. Forgetting changes only this, and so is O(1).
    pub scale: f64,
    pub frame: Frame,
}

impl Factor {
    pub fn empty(columns: usize) -> Self {
        let r = Array2::zeros((columns + 1, columns + 1));
        Self { r, scale: 1.0, frame: Frame::identity(columns) }
    }

    /// p, the number of columns of x.
    #[inline]
    pub fn columns(&self) -> usize {
        self.frame.columns()
    }

    /// The norm of the first column. For an intercept it is the root of the rows' total weight.
    #[inline]
    pub fn lead_norm(&self) -> f64 {
        self.scale * entries(&self.r)[0]
    }

    pub fn residual_norm(&self) -> f64 {
        self.scale * self.r[[self.columns(), self.columns()]]
    }

    /// ½·ln det XᵀX
    pub fn ln_determinant(&self) -> f64 {
        let pivots = self.r.diag().into_iter().take(self.columns());
        pivots.map(|pivot| (self.scale * pivot).ln()).sum::<f64>() + self.frame.unit.abs().ln()
    }

    /// Moves the origin, which changes R's first row and nothing else. The frame has no pivots.
    pub fn move_origin(&mut self, origin: &[f64]) {
        for (j, &entry) in origin.iter().enumerate() {
            self.move_column(j, entry);
        }
    }

    pub fn clear_origin(&mut self) {
        for j in 0..=self.columns() {
            self.move_column(j, 0.0);
        }
    }

    /// Moves the origin to a row `[x y]` that has the intercept.
    pub fn center_on(&mut self, row: &[f64]) {
        for j in 1..=self.columns() {
            self.move_column(j, row[self.frame.column_at(j)]);
        }
    }

    #[inline]
    pub(super) fn move_column(&mut self, j: usize, origin: f64) {
        let r = entries_mut(&mut self.r);
        r[j] -= r[0] * (origin - self.frame.origin[j]);
        self.frame.origin[j] = origin;
    }

    /// Puts another constant column first, in place of the constant one that is.
    pub fn set_intercept(&mut self, Constant { column: lead, value: unit }: Constant) {
        if self.lead_norm() == 0.0 || self.frame.lead == lead {
            self.frame.lead = lead;
            self.frame.unit = unit;
            return;
        }
        let frame = Frame { lead, unit, ..self.frame.clone() };
        let old = std::mem::replace(&mut self.frame, frame);
        let mut sources: Vec<usize> =
            (0..=self.columns()).map(|k| old.position_of(self.frame.column_at(k))).collect();
        sources[0] = 0;
        let mut columns = self.r.select(Axis(1), &sources);
        let demoted = self.frame.position_of(old.lead);
        columns.column_mut(demoted).fill(0.0);
        self.frame.origin = sources.iter().map(|&k| old.origin[k]).collect();
        self.frame.origin[demoted] = old.unit;
        self.r = triangularize(&columns);
    }

    /// Goes back to the caller's own terms.
    pub fn drop_intercept(&mut self) {
        self.clear_origin();
        let Self { r, frame, .. } = self;
        r.slice_mut(s![0, 1..]).mapv_inplace(|entry| entry * frame.unit.signum());
        r[[0, 0]] *= frame.unit.abs();
        if frame.lead > 0 {
            let sources: Vec<usize> = (0..r.ncols()).map(|j| frame.position_of(j)).collect();
            *r = triangularize(&r.select(Axis(1), &sources));
        }
        frame.lead = 0;
        frame.unit = 1.0;
    }

    /// A square matrix with the cross-products of the rows as they were given.
    pub fn unshifted(&self) -> Array2<f64> {
        let mut rows = &self.r * self.scale;
        let width = rows.ncols();
        for row in entries_mut(&mut rows).chunks_exact_mut(width) {
            self.frame.unshift(row);
        }
        rows
    }

    /// Brings the origin back to the mean in columns that have wandered from it. The first column
    /// must be an intercept. Without this, a mistyped first row would cost digits for ever.
    pub fn recenter(&mut self) {
        let width = self.columns() + 1;
        for j in 1..width {
            let r = entries(&self.r);
            let near = |i: usize| r[j].abs() <= MAX_OFFSET * r[i * width + j].abs();
            if !near(j) && !(1..j).any(near) {
                let spread = norm(self.r.slice(s![1..=j, j])) / r[0];
                let origin = round_to_spread(self.frame.origin[j] + r[j] / r[0], spread);
                if origin.is_finite() {
                    self.move_column(j, origin);
                }
            }
        }
    }

    /// Adds root·`[x y]` in O(p²), using up the slice.
    #[inline]
    pub fn add_row(&mut self, row: &mut [f64], root: f64) {
        if self.scale < SMALL_SCALE {
            self.apply_scale();
        }
        self.frame.shift(row);
        if root != self.scale {
            let multiple = root / self.scale;
            for entry in row.iter_mut() {
                *entry *= multiple;
            }
        }
        givens::add_row(Isa::best(), entries_mut(&mut self.r), row);
    }

    /// Adds `count` rows `[x y]`, which `write_row` writes into zeroed slices.
    pub fn add_rows(&mut self, count: usize, mut write_row: impl FnMut(usize, &mut [f64])) {
        self.apply_scale();
        stack_with(&mut self.r, count, |i, row| {
            write_row(i, row);
            self.frame.shift(row);
        });
    }

    /// Adds the rows behind a factor that leads with the same column, about the heavier's origin.
    pub fn merge(&mut self, mut other: Self) {
        if other.lead_norm() > self.lead_norm() {
            self.move_origin(&other.frame.origin);
        }
        other.move_origin(&self.frame.origin);
        self.apply_scale();
        other.apply_scale();
        stack(&mut self.r, &other.r);
    }

    /// Makes `r` hold R itself.
    pub fn apply_scale(&mut self) {
        let width = self.columns() + 1;
        let scale = std::mem::replace(&mut self.scale, 1.0);
        if scale == 1.0 {
            return;
        }
        for (j, row) in entries_mut(&mut self.r).chunks_exact_mut(width).enumerate() {
            for entry in &mut row[j..] {
                let shrunk = *entry * scale;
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

    /// Returns xᵀβ for these shifted coefficients, and replaces x by R⁻ᵀx.
    #[inline]
    pub fn fit_and_whiten(&self, shifted: &[f64], x: &mut [f64]) -> f64 {
        let multiple = self.frame.shift(x);
        let fitted = dot(x, shifted) + multiple * self.frame.origin[self.columns()];
        solve_transposed(&self.r, x);
        self.divide_by_scale(x);
        fitted
    }

    /// v ← R⁻¹v
    pub fn unwhiten(&self, v: &mut [f64]) {
        solve_triangular(&self.r, v);
        self.divide_by_scale(v);
    }

    #[inline]
    pub(super) fn divide_by_scale(&self, values: &mut [f64]) {
        if self.scale != 1.0 {
            let reciprocal = self.scale.recip();
            for value in values.iter_mut() {
                *value *= reciprocal;
            }
        }
    }

    /// The p × p matrix W with WWᵀ = (XᵀX)⁻¹, for the caller's coefficients.
    pub fn inverse_root(&self) -> Array2<f64> {
        self.unshift_inverse(invert_triangular(&self.design()))
    }

    /// The same, from the inverse of [`design`](Self::design).
    pub fn unshift_inverse(&self, mut root: Array2<f64>) -> Array2<f64> {
        self.divide_by_scale(entries_mut(&mut root));
        let Frame { lead, unit, origin, pivots } = &self.frame;
        let columns = self.columns();
        for (k, &j) in pivots.iter().enumerate().rev() {
            for l in 0..columns {
                root.swap([k, l], [j, l]);
            }
        }
        let mut first = root.row(0).to_vec();
        for (row, &origin) in root.rows().into_iter().zip(origin) {
            aview_mut1(&mut first).scaled_add(-origin, &row);
        }
        root.row_mut(0).assign(&(ndarray::Array1::from(first) / *unit));
        entries_mut(&mut root)[..(lead + 1) * columns].rotate_left(columns);
        root
    }

    /// The p × p block of `r` that belongs to x.
    pub fn design(&self) -> ndarray::ArrayView2<'_, f64> {
        self.r.slice(s![..-1, ..-1])
    }

    /// The norms of the shifted columns, y's last.
    pub fn column_norms(&self) -> Vec<f64> {
        column_norms(&self.r).into_iter().map(|norm| self.scale * norm).collect()
    }

    /// About the norms of the columns before the origin was taken off, given their shifted ones.
    pub fn with_offsets(&self, norms: &[f64]) -> Vec<f64> {
        let offsets = self.frame.origin.iter().map(|origin| origin * self.lead_norm());
        norms.iter().zip(offsets).map(|(&shifted, offset)| norm(&[shifted, offset])).collect()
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
