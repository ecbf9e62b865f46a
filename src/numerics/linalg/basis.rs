//! A change of variables under which rows can safely be squared.

use std::borrow::Cow;

use ndarray::{Array2, Axis, Slice, aview_mut1, s};

use super::chunk::Chunk;
use super::factor::column_norms;
use super::lookahead::Lookahead;
use super::provider::invert_triangular;
use super::simd::Isa;
use super::substitute::{substitute, subtract_fit};
use super::vector::{dot, entries, entries_mut, norm, solve_triangular, sum_of_squares};

/// The variance inflation that a basis aims to stay under. The guard allows some more.
const TARGET_INFLATION: f64 = 128.0;

/// A column is spared if the leading ones explain less than this share of its norm.
const SPARED_SHARE: f64 = 0.2;

/// A pivot this small beside its column is rounding error.
pub(super) const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// Writes rows as `[x y] = [z r]·B`, so that z's columns are far from collinear and r is small.
///
/// B's first `depth` rows are those of a triangle that describes the data, its last column holds
/// the fit of y, and the rest is the identity. Depth 0 costs nothing; depth 2 removes an intercept
/// and one common factor; full depth whitens.
#[derive(Debug)]
pub(super) struct Basis {
    leading: Array2<f64>,
    /// The coefficients of y on z.
    pub fit: Vec<f64>,
    /// Columns that seem to be zero or to depend on earlier ones. Nothing is regressed on them.
    pub idle: Vec<bool>,
}

impl Basis {
    #[cfg(feature = "datafusion")]
    pub fn heap_bytes(&self) -> usize {
        (self.leading.len() + self.fit.capacity()) * size_of::<f64>() + self.idle.capacity()
    }

    /// The shallowest basis that conditions rows like those behind the triangle `r`. If `sparing`, it
    /// leaves alone the columns that it would hardly change, so that their zeros stay.
    pub fn plan(r: &Array2<f64>, sparing: bool) -> Self {
        let columns = r.ncols() - 1;
        let norms = column_norms(r);
        let idle: Vec<bool> = (0..columns).map(|j| r[[j, j]] <= ROUNDING * norms[j]).collect();
        if !idle.contains(&false) {
            let leading = Array2::zeros((0, columns + 1));
            return Self { leading, fit: vec![0.0; columns], idle };
        }
        let mut pivots = Cow::Borrowed(r);
        let mut independent = Cow::Borrowed(r);
        for j in (0..columns).filter(|&j| idle[j]) {
            for triangle in [pivots.to_mut(), independent.to_mut()] {
                triangle.row_mut(j).fill(0.0);
                triangle[[j, j]] = 1.0;
            }
            independent.to_mut().slice_mut(s![..j, j]).fill(0.0);
        }
        let last_dependent = (0..columns).rfind(|&j| idle[j] && norms[j] > 0.0);
        let depth = needed_depth(&independent).max(last_dependent.unwrap_or(0));

        let mut fit: Vec<f64> = pivots.column(columns).iter().take(columns).copied().collect();
        let mut slopes = fit.clone();
        solve_triangular(&independent, &mut slopes);
        fit[depth..].copy_from_slice(&slopes[depth..]);
        let mut leading = pivots.slice_axis(Axis(0), Slice::from(..depth)).to_owned();
        if sparing && depth > 0 {
            for j in depth..columns {
                let mut column = leading.column_mut(j);
                if norm(&column) < SPARED_SHARE * norms[j] {
                    aview_mut1(&mut fit[..depth]).scaled_add(-slopes[j], &column);
                    column.fill(0.0);
                }
            }
        }
        Self { leading, fit, idle }
    }

    pub fn depth(&self) -> usize {
        self.leading.nrows()
    }

    /// `[x y]` → `[z r]`
    pub fn apply(&self, isa: Isa, chunk: &mut Chunk) {
        substitute(isa, chunk, &self.leading, self.depth(), self.fit.len(), Lookahead::default());
        if self.fit.iter().any(|&coefficient| coefficient != 0.0) {
            subtract_fit(isa, chunk, &self.fit);
        }
    }

    /// Turns the triangle of `[z r]` into that of `[x y]`.
    pub fn undo(&self, mut r: Array2<f64>) -> Array2<f64> {
        let depth = self.depth();
        let columns = self.fit.len();
        for (i, row) in entries_mut(&mut r).chunks_exact_mut(columns + 1).enumerate() {
            row[columns] += dot(&row[i..], &self.fit[i..]);
        }
        if depth > 0 {
            let product = r.slice(s![..depth, ..depth]).dot(&self.leading.slice(s![.., ..-1]));
            r.slice_mut(s![..depth, ..depth]).fill(0.0);
            r.slice_mut(s![..depth, ..-1]).scaled_add(1.0, &product);
        }
        r
    }

    /// Whether column j of `[z r]` is no more than the rounding error of making it, given the
    /// norms of all those columns.
    pub fn is_rounding_error(&self, j: usize, norms: &[f64]) -> bool {
        let size = |(multiple, norm): (&f64, &f64)| multiple.abs() * norm;
        let subtracted: f64 = if j == self.fit.len() {
            self.fit.iter().zip(norms).map(size).sum()
        } else {
            self.leading.column(j).iter().zip(&norms[..j]).map(size).sum()
        };
        norms[j] <= ROUNDING * subtracted
    }
}

/// The fewest leading columns to regress out for the others' variance inflation to be on target.
///
/// At depth k it is Σᵢ₌ₖ Rᵢⱼ² · ‖row j of R⁻¹‖² for column j.
fn needed_depth(r: &Array2<f64>) -> usize {
    let columns = r.ncols() - 1;
    let mut variances = inverse_diagonal(r);
    variances[0] /= first_column_allowance(columns);
    let mut squares = vec![0.0; columns];
    for k in (0..columns).rev() {
        let mut on_target = true;
        let row = &entries(r)[k * (columns + 1)..][k..columns];
        for ((sum, entry), variance) in squares[k..].iter_mut().zip(row).zip(&variances[k..]) {
            *sum += entry * entry;
            on_target &= *sum * variance <= TARGET_INFLATION;
        }
        if !on_target {
            return k + 1;
        }
    }
    0
}

/// The inflation of an intercept is at least the number of levels of any factor beside it. That is
/// no near-dependence of a few columns: their rounding errors enter it as an average.
pub(super) fn first_column_allowance(columns: usize) -> f64 {
    // Narrow designs have few levels, and get next to none.
    const COLUMNS_PER_UNIT: f64 = 64.0;
    (columns as f64).sqrt().min(1.0 + columns as f64 / COLUMNS_PER_UNIT)
}

/// The diagonal of (XᵀX)⁻¹, from the triangle of `[X y]`.
pub(super) fn inverse_diagonal(r: &Array2<f64>) -> Vec<f64> {
    let inverse = invert_triangular(&r.slice(s![..-1, ..-1]));
    let rows = entries(&inverse).chunks_exact(inverse.ncols());
    rows.enumerate().map(|(j, row)| sum_of_squares(&row[j..])).collect()
}
