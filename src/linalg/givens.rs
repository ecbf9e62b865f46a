//! Adds one row to a triangle in O(p²).

use pulp::Simd;

use super::simd::kernel;

/// Past this, a row outweighs the triangle so far that carrying it unscaled could overflow.
const MAX_GROWTH: f64 = 1e16;

kernel! {
    /// Replaces R by the triangle of `[R; row]`, and uses up `row`.
    ///
    /// These are Givens rotations that leave the row unscaled. With aⱼ = xⱼ/Rⱼⱼ and
    /// tⱼ = 1 + a₀² + … + aⱼ², rotation j is
    ///
    /// ```text
    /// Rⱼ ← (tⱼ₋₁·Rⱼ + aⱼ·x) / √(tⱼ₋₁·tⱼ)        x ← x − aⱼ·Rⱼ
    /// ```
    ///
    /// so the next rotation need not wait for the square root, and only ratios are squared.
    pub(super) fn add_row<'a>(simd: S, r: &'a mut [f64], row: &'a mut [f64]) {
        let width = row.len();
        let mut growth = 1.0;
        for (j, r_row) in r.chunks_exact_mut(width).enumerate() {
            if row[j] == 0.0 {
                continue;
            }
            let (r_row, row) = (&mut r_row[j..], &mut row[j..]);
            let ratio = row[0] / r_row[0];
            let grown = growth + ratio * ratio;
            if grown < MAX_GROWTH {
                let scale = 1.0 / (growth * grown).sqrt();
                r_row[0] *= grown * scale;
                let rotation = [growth * scale, ratio * scale, ratio];
                rotate(simd, rotation, &mut r_row[1..], &mut row[1..]);
                growth = grown;
            } else {
                rotate_plainly(growth.sqrt().recip(), r_row, row);
                growth = 1.0;
            }
        }
    }
}

/// (r, x) ← (keep·r + take·x, x − ratio·r)
#[inline(always)]
fn rotate<S: Simd>(simd: S, [keep, take, ratio]: [f64; 3], r: &mut [f64], x: &mut [f64]) {
    // Vectors are counted from the end, so each load of x meets a whole earlier store.
    let ((r_head, r), (x_head, x)) = (S::as_mut_rsimd_f64s(r), S::as_mut_rsimd_f64s(x));
    for (r, x) in r_head.iter_mut().zip(x_head) {
        (*r, *x) = (keep * *r + take * *x, *x - ratio * *r);
    }
    let (keep, take) = (simd.splat_f64s(keep), simd.splat_f64s(take));
    let minus_ratio = simd.splat_f64s(-ratio);
    for (r, x) in r.iter_mut().zip(x) {
        (*r, *x) = (
            simd.mul_add_e_f64s(keep, *r, simd.mul_f64s(take, *x)),
            simd.mul_add_e_f64s(minus_ratio, *r, *x),
        );
    }
}

/// The textbook rotation of `r` and `scale·x`, for an empty or far lighter row of the triangle.
#[cold]
fn rotate_plainly(scale: f64, r: &mut [f64], x: &mut [f64]) {
    x.iter_mut().for_each(|x| *x *= scale);
    let length = r[0].hypot(x[0]);
    if length > 0.0 {
        let (cos, sin) = (r[0] / length, x[0] / length);
        for (r, x) in r.iter_mut().zip(x) {
            (*r, *x) = (cos * *r + sin * *x, cos * *x - sin * *r);
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;
    use crate::linalg::entries_mut;
    use crate::linalg::simd::Isa;
    use crate::linalg::testing::{config, normal_matrix, plain_qr};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_textbook_rotations(
            width in 1..30usize,
            scale in prop::sample::select(vec![1e-200, 1.0, 1e200]),
            outlier in prop::sample::select(vec![1.0, 1e6, 1e12]),
            seed: u64,
        ) {
            let mut rows = normal_matrix(3 * width + 4, width, seed);
            rows.row_mut(2 * width).mapv_inplace(|v| v * outlier);
            let expected = plain_qr(&Array2::zeros((width, width)), &rows);
            for isa in Isa::all() {
                let mut r = Array2::zeros((width, width));
                for row in rows.rows() {
                    add_row(isa, entries_mut(&mut r), &mut (&row * scale).to_vec());
                }
                for (found, expected) in (r / scale).rows().into_iter().zip(expected.rows()) {
                    let size = expected.dot(&expected).sqrt();
                    assert_abs_diff_eq!(found, expected, epsilon = 1e-12 * size);
                }
            }
        }
    }
}
