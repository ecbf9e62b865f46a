//! The caller's rows, behind an interface that does not depend on their float type or strides.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, Axis, Slice};

use super::chunk::{CHUNK_ROWS, Chunk};
use super::frame::Frame;
use super::lookahead::{CACHE_LINE, Lookahead, SECOND_LEVEL, prefetch};
use super::simd::Isa;
use crate::real::Real;

/// Rows `[x y]` with shapes that agree, and weights that are finite and not negative.
#[derive(Clone, Copy)]
pub(crate) struct RowViews<'a, F> {
    pub x: ArrayView2<'a, F>,
    pub y: ArrayView1<'a, F>,
    pub weights: Option<ArrayView1<'a, F>>,
}

#[expect(private_interfaces, reason = "only the kernels pack rows")]
pub(crate) trait RowSource: Sync {
    fn count(&self) -> usize;

    /// Writes row i, unweighted, and returns the square root of its weight.
    fn read(&self, i: usize, row: &mut [f64]) -> f64;

    /// The square root of the largest weight among these rows.
    fn largest_root(&self, rows: Range<usize>) -> f64;

    /// Packs the rows times the square roots of their weights, in a frame that has an intercept or
    /// not. Returns false if a row that counts lacks it.
    fn pack(
        &self,
        isa: Isa,
        rows: Range<usize>,
        frame: &Frame,
        has_intercept: bool,
        chunk: &mut Chunk,
    ) -> bool;

    fn lookahead(&self, rows: Range<usize>) -> Lookahead;
}

#[expect(private_interfaces, reason = "only the kernels pack rows")]
impl<F: Real> RowSource for RowViews<'_, F> {
    fn count(&self) -> usize {
        self.y.len()
    }

    fn read(&self, i: usize, row: &mut [f64]) -> f64 {
        for (entry, value) in row.iter_mut().zip(self.x.row(i)) {
            *entry = value.widen();
        }
        row[self.x.ncols()] = self.y[i].widen();
        self.weights.map_or(1.0, |weights| weights[i].widen().sqrt())
    }

    fn largest_root(&self, rows: Range<usize>) -> f64 {
        self.weights.map_or(1.0, |weights| {
            let weights = weights.slice_axis(Axis(0), Slice::from(rows));
            weights.fold(0.0, |largest, weight| weight.widen().max(largest)).sqrt()
        })
    }

    fn pack(
        &self,
        isa: Isa,
        rows: Range<usize>,
        frame: &Frame,
        has_intercept: bool,
        chunk: &mut Chunk,
    ) -> bool {
        let columns = self.x.ncols();
        chunk.resize(rows.len());
        let rows = Slice::from(rows);
        let x = self.x.slice_axis(Axis(0), rows);
        let y = self.y.slice_axis(Axis(0), rows);
        // The kernels fetch only x ahead.
        for line in (0..CHUNK_ROWS * size_of::<F>()).step_by(CACHE_LINE) {
            prefetch::<SECOND_LEVEL>(y.as_ptr().wrapping_add(CHUNK_ROWS).addr().wrapping_add(line));
        }
        let root = |weight: &F| weight.widen().sqrt();
        let roots: Option<Vec<f64>> = self
            .weights
            .map(|weights| weights.slice_axis(Axis(0), rows).iter().map(root).collect());
        chunk.pack_column(isa, columns, y, frame.origin[columns]);
        let fine = if has_intercept {
            chunk.pack_about(isa, x, frame, |i| roots.as_ref().is_none_or(|roots| roots[i] > 0.0))
        } else {
            chunk.pack(isa, 0, x, &frame.origin);
            true
        };
        chunk.weigh(0..chunk.width(), roots.as_deref());
        fine
    }

    fn lookahead(&self, rows: Range<usize>) -> Lookahead {
        Lookahead::over(self.x, rows)
    }
}
