//! Cross-products of a chunk's columns.

use ndarray::Array2;
use pulp::Simd;

use super::chunk::{Chunk, STRIDE, TILE};
use super::lookahead::Lookahead;
use super::simd::kernel;
use super::vector::entries_mut;

/// Columns of this many tiles stay in the second-level cache while the others stream past.
const PANEL_TILES: usize = 32;

/// Zeroed space for the cross-products of `width` columns, padded to whole tiles.
pub(super) fn empty_gram(width: usize) -> Array2<f64> {
    Array2::zeros((width.next_multiple_of(TILE), width.next_multiple_of(TILE)))
}

kernel! {
    /// Gᵢⱼ ← Gᵢⱼ + zᵢᵀzⱼ for i ≤ j, over the tiles that hold columns j ≥ `from_column`.
    pub(super) fn add_gram<'a>(
        simd: S,
        gram: &'a mut Array2<f64>,
        chunk: &'a Chunk,
        from_column: usize,
        ahead: Lookahead,
    ) {
        let (width, mut ahead) = (gram.ncols(), ahead);
        let (gram, first, tiles) = (entries_mut(gram), from_column / TILE, width / TILE);
        let lines_per_tile = ahead.lines().div_ceil((tiles - first) * (tiles + first + 1) / 2);
        for panel in (first..tiles).step_by(PANEL_TILES) {
            let panel = panel..tiles.min(panel + PANEL_TILES);
            for i in 0..panel.end {
                let left = tile_columns::<S>(chunk, i);
                for j in panel.start.max(i)..panel.end {
                    ahead.fetch(lines_per_tile);
                    let target = &mut gram[(i * width + j) * TILE..];
                    if i == j {
                        add_tile::<S, true>(simd, target, width, left, left);
                    } else {
                        add_tile::<S, false>(simd, target, width, left, tile_columns::<S>(chunk, j));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn tile_columns<S: Simd>(chunk: &Chunk, tile: usize) -> [&[S::f64s]; TILE] {
    let mut columns: [&[S::f64s]; TILE] = [&[]; TILE];
    for (k, column) in columns.iter_mut().enumerate() {
        *column =
            S::as_simd_f64s(&chunk.data()[(tile * TILE + k) * STRIDE..][..chunk.padded_rows()]).0;
    }
    columns
}

/// Nine dot products at once, so that each vector loaded is used three times.
#[inline(always)]
fn add_tile<S: Simd, const ON_DIAGONAL: bool>(
    simd: S,
    target: &mut [f64],
    width: usize,
    left: [&[S::f64s]; TILE],
    right: [&[S::f64s]; TILE],
) {
    let len = left[0].len();
    let (left, right) = (left.map(|column| &column[..len]), right.map(|column| &column[..len]));
    let mut sums = [[simd.splat_f64s(0.0); TILE]; TILE];
    for k in 0..len {
        for a in 0..TILE {
            for b in if ON_DIAGONAL { a } else { 0 }..TILE {
                sums[a][b] = simd.mul_add_e_f64s(left[a][k], right[b][k], sums[a][b]);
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
                let mut gram = empty_gram(width) + 1.0;
                add_gram(isa, &mut gram, &Chunk::of(&z), from_column, Lookahead::over(z.view()));
                for (i, j) in (from_column..width).flat_map(|j| (0..=j).map(move |i| (i, j))) {
                    prop_assert!((gram[[i, j]] - 1.0 - z.column(i).dot(&z.column(j))).abs() < 1e-11);
                }
            }
        }
    }
}
