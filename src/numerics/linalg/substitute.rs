//! Triangular substitution on all the rows of a chunk at once.

use ndarray::Array2;
use pulp::Simd;

use super::chunk::{Chunk, STRIDE};
use super::lookahead::Lookahead;
use super::simd::kernel;
use super::vector::entries;

/// Columns solved together.
const COLUMNS: usize = 6;

/// V vectors of rows.
type Strip<S, const V: usize> = [<S as Simd>::f64s; V];

kernel! {
    /// Solves for the first `columns` columns, using the first `depth` rows of B:
    /// zⱼ ← zⱼ − Σ zᵢBᵢⱼ over i < min(j, depth), and then zⱼ ← zⱼ/Bⱼⱼ if j < depth.
    ///
    /// At full depth this is Z ← ZB⁻¹.
    pub(super) fn substitute<'a>(
        simd: S,
        chunk: &'a mut Chunk,
        b: &'a Array2<f64>,
        depth: usize,
        columns: usize,
        ahead: Lookahead,
    ) {
        if depth == 0 {
            return;
        }
        // As many sums in flight as the registers hold.
        match S::REGISTER_COUNT {
            32.. => solve_all::<S, 4>(simd, chunk, b, depth, columns, ahead),
            _ => solve_all::<S, 2>(simd, chunk, b, depth, columns, ahead),
        }
    }
}

#[inline(always)]
fn solve_all<S: Simd, const V: usize>(
    simd: S,
    chunk: &mut Chunk,
    b: &Array2<f64>,
    depth: usize,
    columns: usize,
    ahead: Lookahead,
) {
    // The narrow blocks go first, where there is least to subtract from them.
    let single = columns % 2;
    let paired = columns % COLUMNS;
    let strips = chunk.padded_rows() / (V * S::F64_LANES);
    let mut ahead = ahead.paced_for(strips * columns * depth * V / (4 * COLUMNS));
    if single == 1 {
        solve_columns::<S, V, 1>(simd, chunk, b, depth, 0, &mut ahead);
    }
    for first in (single..paired).step_by(2) {
        solve_columns::<S, V, 2>(simd, chunk, b, depth, first, &mut ahead);
    }
    for first in (paired..columns).step_by(COLUMNS) {
        solve_columns::<S, V, COLUMNS>(simd, chunk, b, depth, first, &mut ahead);
    }
}

kernel! {
    /// zⱼ ← zⱼ − Σ zᵢBᵢⱼ over the rows of B, for at least `count` columns after those.
    pub(super) fn subtract_fits<'a>(simd: S, chunk: &'a mut Chunk, b: &'a Array2<f64>, count: usize) {
        let depth = b.nrows();
        let idle = &mut Lookahead::default();
        for first in (depth..depth + count).step_by(COLUMNS) {
            match S::REGISTER_COUNT {
                32.. => solve_columns::<S, 4, COLUMNS>(simd, chunk, b, depth, first, idle),
                _ => solve_columns::<S, 2, COLUMNS>(simd, chunk, b, depth, first, idle),
            }
        }
    }
}

kernel! {
    /// The last column ← itself − Σ zⱼ·coefficientsⱼ.
    pub(super) fn subtract_fit<'a>(simd: S, chunk: &'a mut Chunk, coefficients: &'a [f64]) {
        let rows = chunk.padded_rows();
        let last = chunk.width() - 1;
        let (design, response) = chunk.data_mut().split_at_mut(last * STRIDE);
        let response = S::as_mut_simd_f64s(&mut response[..rows]).0;
        // Eight sums in flight hide the latency of a multiply-add.
        let (wide, narrow) = response.as_chunks_mut::<8>();
        let done = subtract_strips(simd, wide, design, coefficients, 0);
        subtract_strips(simd, narrow.as_chunks_mut::<4>().0, design, coefficients, done);
    }
}

/// Works on strips that start `at` vectors down the columns, and returns where they end.
#[inline(always)]
fn subtract_strips<S: Simd, const N: usize>(
    simd: S,
    strips: &mut [[S::f64s; N]],
    design: &[f64],
    coefficients: &[f64],
    mut at: usize,
) -> usize {
    for strip in strips {
        let mut sums = *strip;
        for (column, coefficient) in design.chunks_exact(STRIDE).zip(coefficients) {
            let coefficient = simd.splat_f64s(-coefficient);
            for (sum, z) in sums.iter_mut().zip(&S::as_simd_f64s(column).0[at..at + N]) {
                *sum = simd.mul_add_e_f64s(coefficient, *z, *sum);
            }
        }
        *strip = sums;
        at += N;
    }
    at
}

/// Solves for the N columns from `first`, given those before them.
#[inline(always)]
fn solve_columns<S: Simd, const V: usize, const N: usize>(
    simd: S,
    chunk: &mut Chunk,
    b: &Array2<f64>,
    depth: usize,
    first: usize,
    ahead: &mut Lookahead,
) {
    let strips = chunk.padded_rows() / (V * S::F64_LANES);
    let width = b.ncols();
    let b = entries(b);
    let (solved, open) = chunk.data_mut().as_chunks_mut::<STRIDE>().0.split_at_mut(first);
    let solved = &solved[..first.min(depth)];
    let open = &mut open[..N];
    // The block of B on the diagonal, with its pivots inverted.
    let pivots = depth.saturating_sub(first);
    let mut block = [[0.0; N]; N];
    for (k, row) in block.iter_mut().enumerate().take(pivots) {
        row.copy_from_slice(&b[(first + k) * width + first..][..N]);
        row[k] = row[k].recip();
    }
    let b_rows = b.chunks_exact(width);
    for at in 0..strips {
        let mut sums = [[simd.splat_f64s(0.0); V]; N];
        for k in 0..N {
            sums[k] = strips_of::<S, V>(&open[k])[at];
        }
        let mut piece = ahead.next(solved.len() * V / 2);
        for (column, b_row) in solved.iter().zip(b_rows.clone()) {
            if let Some(piece) = &mut piece {
                for _ in 0..V / 2 {
                    piece.fetch();
                }
            }
            let z = strips_of::<S, V>(column)[at];
            let multiples = &b_row[first..first + N];
            for k in 0..N {
                subtract(simd, &mut sums[k], multiples[k], z);
            }
        }
        // As a loop this is too long to be unrolled, and the sums above would then be kept in memory.
        const { assert!(N <= 6) };
        finish_column::<S, V, N, 0>(simd, &mut sums, &block, pivots);
        finish_column::<S, V, N, 1>(simd, &mut sums, &block, pivots);
        finish_column::<S, V, N, 2>(simd, &mut sums, &block, pivots);
        finish_column::<S, V, N, 3>(simd, &mut sums, &block, pivots);
        finish_column::<S, V, N, 4>(simd, &mut sums, &block, pivots);
        finish_column::<S, V, N, 5>(simd, &mut sums, &block, pivots);
        for k in 0..N {
            S::as_mut_simd_f64s(&mut open[k]).0.as_chunks_mut().0[at] = sums[k];
        }
    }
}

/// If column K of a block has a pivot, divides by that and takes it from the later columns.
#[inline(always)]
fn finish_column<S: Simd, const V: usize, const N: usize, const K: usize>(
    simd: S,
    sums: &mut [Strip<S, V>; N],
    block: &[[f64; N]; N],
    pivots: usize,
) {
    if K >= N.min(pivots) {
        return;
    }
    for z in &mut sums[K] {
        *z = simd.mul_f64s(*z, simd.splat_f64s(block[K][K]));
    }
    let z = sums[K];
    for later in K + 1..N {
        subtract(simd, &mut sums[later], block[K][later], z);
    }
}

#[inline(always)]
fn strips_of<S: Simd, const V: usize>(column: &[f64; STRIDE]) -> &[Strip<S, V>] {
    S::as_simd_f64s(column).0.as_chunks().0
}

#[inline(always)]
fn subtract<S: Simd, const V: usize>(
    simd: S,
    strip: &mut Strip<S, V>,
    multiple: f64,
    z: Strip<S, V>,
) {
    let multiple = simd.splat_f64s(multiple);
    for (entry, z) in strip.iter_mut().zip(z) {
        *entry = simd.negate_mul_add_e_f64s(multiple, z, *entry);
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::s;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::chunk::CHUNK_ROWS;
    use crate::numerics::linalg::simd::Isa;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn undoes_a_product_with_the_basis(
            rows in 1..=CHUNK_ROWS, columns in 1..30usize, depth in 0..30usize, seed: u64,
        ) {
            let depth = depth.min(columns);
            let source = triangle(columns + 1, seed);
            let mut b = Array2::eye(columns + 1);
            b.slice_mut(s![..depth, ..]).assign(&source.slice(s![..depth, ..]));
            b.slice_mut(s![..-1, -1]).assign(&source.slice(s![..-1, -1]));
            let z = normal_matrix(rows, columns + 1, !seed);
            for isa in Isa::all() {
                let mut chunk = Chunk::of(&z.dot(&b));
                substitute(isa, &mut chunk, &b, depth, columns, Lookahead::default());
                subtract_fit(isa, &mut chunk, &b.slice(s![..-1, -1]).to_vec());
                assert_abs_diff_eq!(chunk.to_array(), z, epsilon = 1e-12);
            }
        }
    }
}
