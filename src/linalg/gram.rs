//! Cross-products of a chunk's columns.

use ndarray::{Array2, ArrayView1};
use pulp::Simd;

use super::chunk::{Chunk, STRIDE, TILE};
use super::lookahead::{Lookahead, Piece};
use super::simd::kernel;
use super::vector::entries_mut;

/// Columns of this many tiles stay in the second-level cache while the others stream past.
const PANEL_TILES: usize = 32;

/// Vectors taken in each pass of the inner loop, which keeps it short enough to be predicted.
const UNROLL: usize = 4;

/// Zeroed space for the cross-products of `width` columns with those from `from_column` on, in
/// whole tiles. Its columns are the last ones of the square matrix.
pub(super) fn empty_gram(width: usize, from_column: usize) -> Array2<f64> {
    let padded = width.next_multiple_of(TILE);
    Array2::zeros((padded, padded - from_column / TILE * TILE))
}

/// Column j of the square matrix.
pub(super) fn gram_column(gram: &Array2<f64>, j: usize) -> ArrayView1<'_, f64> {
    gram.column(j + gram.ncols() - gram.nrows())
}

kernel! {
    /// Gᵢⱼ ← Gᵢⱼ + zᵢᵀzⱼ for i ≤ j, in the columns that `gram` holds.
    pub(super) fn add_gram<'a>(
        simd: S,
        gram: &'a mut Array2<f64>,
        chunk: &'a Chunk,
        ahead: Lookahead,
    ) {
        let (width, turns) = (gram.ncols(), chunk.padded_rows() / S::F64_LANES);
        let (tiles, gram) = (gram.nrows() / TILE, entries_mut(gram));
        let first = tiles - width / TILE;
        let mut ahead = ahead.paced_for(turns * (tiles - first) * (tiles + first + 1) / 2);
        for panel in (first..tiles).step_by(PANEL_TILES) {
            let panel = panel..tiles.min(panel + PANEL_TILES);
            for i in 0..panel.end {
                let left = tile_columns::<S>(chunk, i);
                for j in panel.start.max(i)..panel.end {
                    let (target, piece) =
                        (&mut gram[(i * width + j - first) * TILE..], ahead.next(turns));
                    if i == j {
                        add_tile::<S, true>(simd, target, width, left, left, piece);
                    } else {
                        let right = tile_columns::<S>(chunk, j);
                        add_tile::<S, false>(simd, target, width, left, right, piece);
                    }
                }
            }
        }
    }
}

/// Three columns, each as groups of vectors.
type Tile<'a, S> = [&'a [[<S as Simd>::f64s; UNROLL]]; TILE];

#[inline(always)]
fn tile_columns<S: Simd>(chunk: &Chunk, tile: usize) -> Tile<'_, S> {
    let mut columns: Tile<'_, S> = [&[]; TILE];
    for (k, column) in columns.iter_mut().enumerate() {
        let entries = &chunk.data()[(tile * TILE + k) * STRIDE..][..chunk.padded_rows()];
        *column = S::as_simd_f64s(entries).0.as_chunks().0;
    }
    columns
}

/// Nine dot products at once, so that each vector loaded is used three times.
#[inline(always)]
fn add_tile<S: Simd, const ON_DIAGONAL: bool>(
    simd: S,
    target: &mut [f64],
    width: usize,
    [l0, l1, l2]: Tile<'_, S>,
    [r0, r1, r2]: Tile<'_, S>,
    mut ahead: Option<Piece>,
) {
    let mut sums = [[simd.splat_f64s(0.0); TILE]; TILE];
    for (((l0, l1), l2), ((r0, r1), r2)) in l0.iter().zip(l1).zip(l2).zip(r0.iter().zip(r1).zip(r2))
    {
        if let Some(piece) = &mut ahead {
            (0..UNROLL).for_each(|_| piece.fetch());
        }
        for k in 0..UNROLL {
            let (left, right) = ([l0[k], l1[k], l2[k]], [r0[k], r1[k], r2[k]]);
            for a in 0..TILE {
                for b in if ON_DIAGONAL { a } else { 0 }..TILE {
                    sums[a][b] = simd.mul_add_e_f64s(left[a], right[b], sums[a][b]);
                }
            }
        }
    }
    for (a, sums) in sums.into_iter().enumerate() {
        for (target, sum) in target[a * width..][..TILE].iter_mut().zip(sums) {
            *target += simd.reduce_sum_f64s(sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::linalg::chunk::CHUNK_ROWS;
    use crate::linalg::simd::Isa;
    use crate::linalg::testing::{config, normal_matrix};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_plain_dot_products(
            rows in 1..=CHUNK_ROWS, width in 1..110usize, last_only: bool, seed: u64,
        ) {
            let z = normal_matrix(rows, width, seed);
            let from_column = if last_only { width - 1 } else { 0 };
            for isa in Isa::all() {
                let mut gram = empty_gram(width, from_column) + 1.0;
                add_gram(isa, &mut gram, &Chunk::of(&z), Lookahead::over(z.view()));
                for (i, j) in (from_column..width).flat_map(|j| (0..=j).map(move |i| (i, j))) {
                    prop_assert!(
                        (gram_column(&gram, j)[i] - 1.0 - z.column(i).dot(&z.column(j))).abs()
                            < 1e-11
                    );
                }
            }
        }
    }
}
