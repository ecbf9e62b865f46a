//! The caller's rows, behind an interface that does not depend on their float type or strides.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, Axis, Slice};

use super::chunk::Chunk;
use super::lookahead::Lookahead;
use super::simd::Isa;
use crate::real::Real;

/// Rows `[x y]` with shapes that agree, and weights that are finite and not negative.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, F> {
    pub x: ArrayView2<'a, F>,
    pub y: ArrayView1<'a, F>,
    pub weights: Option<ArrayView1<'a, F>>,
}

pub(super) trait Source: Sync {
    fn count(&self) -> usize;

    /// Writes row i, unweighted, and returns the square root of its weight.
    fn read(&self, i: usize, row: &mut [f64]) -> f64;

    /// Packs the rows less the origin, times the square roots of their weights. Returns whether
    /// every row that counts starts with 1.
    fn pack(&self, isa: Isa, rows: Range<usize>, origin: &[f64], chunk: &mut Chunk) -> bool;

    fn lookahead(&self, rows: Range<usize>) -> Lookahead;
}

impl<F: Real> Source for Rows<'_, F> {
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

    fn pack(&self, isa: Isa, rows: Range<usize>, origin: &[f64], chunk: &mut Chunk) -> bool {
        let columns = self.x.ncols();
        chunk.resize(rows.len());
        let rows = Slice::from(rows);
        chunk.pack(isa, 0..columns, self.x.slice_axis(Axis(0), rows), origin);
        let y = self.y.slice_axis(Axis(0), rows).insert_axis(Axis(1));
        chunk.pack(isa, columns..columns + 1, y, origin);
        match &self.weights {
            None => chunk.leads_with_ones(),
            Some(weights) => {
                let weights = weights.slice_axis(Axis(0), rows);
                weigh(chunk, &weights.iter().map(|w| w.widen().sqrt()).collect::<Vec<_>>())
            }
        }
    }

    fn lookahead(&self, rows: Range<usize>) -> Lookahead {
        Lookahead::over(self.x.slice_axis(Axis(0), Slice::from(rows)))
    }
}

fn weigh(chunk: &mut Chunk, roots: &[f64]) -> bool {
    let ones = chunk.column(0).iter().zip(roots).all(|(&first, &root)| first == 1.0 || root == 0.0);
    for j in 0..chunk.width() {
        chunk.column_mut(j).iter_mut().zip(roots).for_each(|(entry, root)| *entry *= root);
    }
    ones
}
