//! Adds a few rows at a time to a triangle. It needs no guard: it is stable for any finite input.
//!
//! These are Householder reflections, with the row pivoting of Powell and Reid (1969).

use ndarray::{Array2, ArrayRef2, aview_mut1};
use pulp::Simd;

use super::simd::{Isa, kernel};
use super::vector::{entries_mut, norm};

/// Rows reflected together: as many as fit in registers beside their multipliers.
pub(super) const BLOCK_ROWS: usize = 6;

/// Replaces `r` by the triangle of `[r; rows]`. Leading zeros in the rows cost nothing.
pub(crate) fn stack(r: &mut Array2<f64>, rows: &ArrayRef2<f64>) {
    stack_with(r, rows.nrows(), |i, row| aview_mut1(row).assign(&rows.row(i)));
}

/// As [`stack`], for `count` rows that `write_row` writes into zeroed slices.
pub(super) fn stack_with(
    r: &mut Array2<f64>,
    count: usize,
    mut write_row: impl FnMut(usize, &mut [f64]),
) {
    let isa = Isa::best();
    let width = r.ncols();
    if width == 0 {
        return;
    }
    let stride = block_stride(width);
    let mut block = vec![0.0; BLOCK_ROWS * stride];
    for start in (0..count).step_by(BLOCK_ROWS) {
        block.fill(0.0);
        for (i, row) in (start..count).zip(block.chunks_exact_mut(stride)) {
            write_row(i, &mut row[..width]);
        }
        add_block(isa, entries_mut(r), width, &mut block);
    }
}

/// Rows a whole number of pages apart would have their loads wait on each other's stores, so long
/// ones are set nine cache lines off that.
fn block_stride(width: usize) -> usize {
    const PAGE: usize = 512;
    const OFFSET: usize = 72;
    if width < PAGE / 2 { width } else { width.next_multiple_of(PAGE) + OFFSET }
}

/// The R of a QR factorisation, square and with no negative diagonal entry.
pub(crate) fn triangularize(rows: &ArrayRef2<f64>) -> Array2<f64> {
    let mut r = Array2::zeros((rows.ncols(), rows.ncols()));
    stack(&mut r, rows);
    r
}

kernel! {
    /// Replaces R by the triangle of `[R; block]`, one reflection a column, and uses up `block`.
    fn add_block<'a>(simd: S, r: &'a mut [f64], width: usize, block: &'a mut [f64]) {
        let stride = block.len() / BLOCK_ROWS;
        for (j, r_row) in r.chunks_exact_mut(width).enumerate() {
            let mut rows = block.chunks_exact_mut(stride);
            let mut rows: [&mut [f64]; BLOCK_ROWS] =
                std::array::from_fn(|_| &mut rows.next().expect("the block is whole")[j..width]);
            let r_row = &mut r_row[j..];
            if pivot(r_row, &mut rows) {
                reflect(simd, r_row, rows);
            }
        }
    }
}

/// Moves the row that leads with the largest entry into R, and says if there is work to do.
///
/// Without this, a reflection smears the rounding error of one huge row over all of R's row.
#[inline(always)]
fn pivot(r: &mut [f64], rows: &mut [&mut [f64]; BLOCK_ROWS]) -> bool {
    let largest = rows.iter().fold(0.0, |largest, row| row[0].abs().max(largest));
    if largest > r[0]
        && let Some(row) = rows.iter_mut().find(|row| row[0].abs() == largest)
    {
        r.swap_with_slice(row);
        if r[0] < 0.0 {
            for entry in r.iter_mut() {
                *entry = -*entry;
            }
        }
    }
    largest > 0.0
}

/// Zeroes the rows' leading column c against r₀.
///
/// With ℓ = ‖(r₀, c)‖, v = c/(r₀ + ℓ) and τ = 1 + r₀/ℓ, each later column (rₖ, cₖ) gets
/// s = τ(rₖ + vᵀcₖ), rₖ ← s − rₖ and cₖ ← cₖ − s·v.
#[inline(always)]
fn reflect<S: Simd>(simd: S, r: &mut [f64], rows: [&mut [f64]; BLOCK_ROWS]) {
    let mut v = [r[0]; BLOCK_ROWS + 1];
    for (v, row) in v.iter_mut().zip(&rows) {
        *v = row[0];
    }
    let length = norm(&v);
    let tau = 1.0 + r[0] / length;
    let divisor = r[0] + length;
    let v: [f64; BLOCK_ROWS] = std::array::from_fn(|i| v[i] / divisor);
    r[0] = length;

    let (r_head, r) = S::as_mut_rsimd_f64s(&mut r[1..]);
    let head = r_head.len();
    let body = r.len();
    let mut rows = rows.map(|row| {
        let (row_head, row) = S::as_mut_rsimd_f64s(&mut row[1..]);
        (&mut row_head[..head], &mut row[..body])
    });
    for (k, r) in r_head.iter_mut().enumerate() {
        let along: f64 = rows.iter().zip(v).map(|((head, _), v)| v * head[k]).sum();
        let s = tau * (*r + along);
        *r = s - *r;
        for ((head, _), v) in rows.iter_mut().zip(v) {
            head[k] -= s * v;
        }
    }

    let tau = simd.splat_f64s(tau);
    let mut wide = [tau; BLOCK_ROWS];
    for (wide, v) in wide.iter_mut().zip(v) {
        *wide = simd.splat_f64s(v);
    }
    for (k, r) in r.iter_mut().enumerate() {
        // Two sums halve the wait for s.
        let mut sums = [simd.splat_f64s(0.0); 2];
        for (i, ((_, body), v)) in rows.iter().zip(wide).enumerate() {
            sums[i % 2] = simd.mul_add_e_f64s(v, body[k], sums[i % 2]);
        }
        let s = simd.mul_f64s(tau, simd.add_f64s(*r, simd.add_f64s(sums[0], sums[1])));
        *r = simd.sub_f64s(s, *r);
        for ((_, body), v) in rows.iter_mut().zip(wide) {
            body[k] = simd.negate_mul_add_e_f64s(s, v, body[k]);
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, textbook_qr, triangle};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_textbook_rotations_row_by_row(
            width in 1..30usize,
            scale in prop::sample::select(vec![1e-200, 1.0, 1e200]),
            outlier in prop::sample::select(vec![1.0, 1e12]),
            seed: u64,
        ) {
            let start = triangle(width, seed);
            let mut rows = normal_matrix(BLOCK_ROWS, width, !seed);
            rows.row_mut(3).mapv_inplace(|v| v * outlier);
            let expected = textbook_qr(&start, &rows);
            for isa in Isa::all() {
                let mut r = &start * scale;
                add_block(isa, entries_mut(&mut r), width, entries_mut(&mut (&rows * scale)));
                for (found, expected) in (r / scale).rows().into_iter().zip(expected.rows()) {
                    let size = expected.dot(&expected).sqrt();
                    assert_abs_diff_eq!(found, expected, epsilon = 1e-12 * size);
                }
            }
        }
    }

    #[test]
    fn fewer_rows_than_columns_leave_exact_zeros() {
        let r = triangularize(&normal_matrix(3, 7, 1));
        assert!(r.rows().into_iter().skip(3).flatten().all(|&entry| entry == 0.0));
    }
}
