//! Triangular substitution on all the rows of a chunk at once.

use ndarray::Array2;
use pulp::Simd;

use super::chunk::{Chunk, STRIDE, TILE};
use super::simd::kernel;
use super::vector::entries;

/// Vectors of rows held in registers for each column.
const VECTORS: usize = 4;

type Strip<S> = [<S as Simd>::f64s; VECTORS];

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
    ) {
        if depth == 0 {
            return;
        }
        let tiled = columns / TILE * TILE;
        for first in (0..tiled).step_by(TILE) {
            solve_columns::<S, TILE>(simd, chunk, b, depth, first);
        }
        for column in tiled..columns {
            solve_columns::<S, 1>(simd, chunk, b, depth, column);
        }
    }
}

kernel! {
    /// The last column ← itself − Σ zⱼ·coefficientsⱼ.
    pub(super) fn subtract_fit<'a>(simd: S, chunk: &'a mut Chunk, coefficients: &'a [f64]) {
        let (rows, last) = (chunk.padded_rows(), chunk.width() - 1);
        let (design, response) = chunk.data_mut().split_at_mut(last * STRIDE);
        let response = S::as_mut_simd_f64s(&mut response[..rows]).0;
        // Eight sums in flight hide the latency of a multiply-add.
        let (wide, narrow) = response.as_chunks_mut::<{ 2 * VECTORS }>();
        let done = subtract_strips(simd, wide, design, coefficients, 0);
        subtract_strips(simd, narrow.as_chunks_mut::<VECTORS>().0, design, coefficients, done);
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
fn solve_columns<S: Simd, const N: usize>(
    simd: S,
    chunk: &mut Chunk,
    b: &Array2<f64>,
    depth: usize,
    first: usize,
) {
    let (vectors, width, b) = (chunk.padded_rows() / S::F64_LANES, b.ncols(), entries(b));
    let (solved, open) = chunk.data_mut().split_at_mut(first * STRIDE);
    let (solved, open) = (&solved[..first.min(depth) * STRIDE], &mut open[..N * STRIDE]);
    let mut reciprocals = [1.0; N];
    for (j, reciprocal) in (first..depth).zip(&mut reciprocals) {
        *reciprocal /= b[j * width + j];
    }
    for at in (0..vectors).step_by(VECTORS) {
        let mut strips = [[simd.splat_f64s(0.0); VECTORS]; N];
        for (strip, column) in strips.iter_mut().zip(open.chunks_exact(STRIDE)) {
            *strip = load::<S>(column, at);
        }
        for (column, b_row) in solved.chunks_exact(STRIDE).zip(b.chunks_exact(width)) {
            let (z, multiples) = (load::<S>(column, at), &b_row[first..first + N]);
            for (strip, multiple) in strips.iter_mut().zip(multiples) {
                subtract(simd, strip, *multiple, z);
            }
        }
        for k in 0..N {
            if first + k < depth {
                for z in &mut strips[k] {
                    *z = simd.mul_f64s(*z, simd.splat_f64s(reciprocals[k]));
                }
                for later in k + 1..N {
                    let z = strips[k];
                    subtract(simd, &mut strips[later], b[(first + k) * width + first + later], z);
                }
            }
        }
        for (strip, column) in strips.iter().zip(open.chunks_exact_mut(STRIDE)) {
            S::as_mut_simd_f64s(column).0[at..at + VECTORS].copy_from_slice(strip);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(column: &[f64], at: usize) -> Strip<S> {
    *S::as_simd_f64s(column).0[at..].first_chunk().expect("columns are padded to whole strips")
}

#[inline(always)]
fn subtract<S: Simd>(simd: S, strip: &mut Strip<S>, multiple: f64, z: Strip<S>) {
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
    use crate::linalg::chunk::CHUNK_ROWS;
    use crate::linalg::simd::Isa;
    use crate::linalg::testing::{config, normal_matrix, triangle};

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
                substitute(isa, &mut chunk, &b, depth, columns);
                subtract_fit(isa, &mut chunk, &b.slice(s![..-1, -1]).to_vec());
                assert_abs_diff_eq!(chunk.to_array(), z, epsilon = 1e-12);
            }
        }
    }
}
