//! Adds one row to a triangle in O(p²).

use pulp::Simd;

use super::simd::kernel;

/// Past this, a row outweighs the triangle so far that carrying it unscaled could overflow.
const MAX_GROWTH: f64 = 1e16;

/// Rotations made in one sweep along the row, so that their square roots overlap.
const GROUP: usize = 4;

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
        let (width, mut growth, mut j) = (row.len(), 1.0, 0);
        while j < width {
            let (r, row) = (&mut r[j * width + j..], &mut row[j..]);
            if row.len() >= GROUP && rotate::<S, GROUP>(simd, r, width, row, &mut growth) {
                j += GROUP;
                continue;
            }
            if !rotate::<S, 1>(simd, r, width, row, &mut growth) {
                rotate_plainly(growth.sqrt().recip(), &mut r[..row.len()], row);
                growth = 1.0;
            }
            j += 1;
        }
    }
}

/// (r, x) ← (keep·r + take·x, x − ratio·r)
#[derive(Clone, Copy)]
struct Rotation<T> {
    keep: T,
    take: T,
    ratio: T,
}

impl Rotation<f64> {
    #[inline(always)]
    fn apply(self, r: &mut f64, x: &mut f64) {
        (*r, *x) = (self.keep * *r + self.take * *x, *x - self.ratio * *r);
    }
}

/// Makes the next N rotations, or none if the row would grow too far. `r` starts on the diagonal.
#[inline(always)]
fn rotate<S: Simd, const N: usize>(
    simd: S,
    r: &mut [f64],
    width: usize,
    x: &mut [f64],
    growth: &mut f64,
) -> bool {
    let (len, mut rest) = (x.len(), r);
    let mut rows: [&mut [f64]; N] = std::array::from_fn(|_| {
        let (at, all) = (rest.len().min(width), std::mem::take(&mut rest));
        let row;
        (row, rest) = all.split_at_mut(at);
        &mut row[..len]
    });
    let mut rotations = [Rotation { keep: 1.0, take: 0.0, ratio: 0.0 }; N];
    let (mut grown, mut leading) = (*growth, [0.0; N]);
    leading.copy_from_slice(&x[..N]);
    for k in 0..N {
        if leading[k] != 0.0 {
            let (earlier, ratio) = (grown, leading[k] / rows[k][k]);
            grown += ratio * ratio;
            let scale = (earlier * grown).sqrt().recip();
            rotations[k] = Rotation { keep: earlier * scale, take: ratio * scale, ratio };
            (k + 1..N).for_each(|l| leading[l] -= ratio * rows[k][l]);
        }
    }
    if grown.is_nan() || grown >= MAX_GROWTH {
        return false;
    }
    *growth = grown;

    for l in 0..N {
        let mut entry = x[l];
        (0..=l).for_each(|k| rotations[k].apply(&mut rows[k][l], &mut entry));
    }
    // Vectors are counted from the end, so each load of x meets a whole earlier store.
    let (x_head, x) = S::as_mut_rsimd_f64s(&mut x[N..]);
    for (l, entry) in (N..).zip(x_head) {
        (0..N).for_each(|k| rotations[k].apply(&mut rows[k][l], entry));
    }
    let rows = rows.map(|row| &mut S::as_mut_rsimd_f64s(&mut row[N..]).1[..x.len()]);
    let zero = simd.splat_f64s(0.0);
    let mut wide = [Rotation { keep: zero, take: zero, ratio: zero }; N];
    for (wide, Rotation { keep, take, ratio }) in wide.iter_mut().zip(rotations) {
        *wide = Rotation {
            keep: simd.splat_f64s(keep),
            take: simd.splat_f64s(take),
            ratio: simd.splat_f64s(ratio),
        };
    }
    for l in 0..x.len() {
        let mut entry = x[l];
        for k in 0..N {
            let (Rotation { keep, take, ratio }, r) = (wide[k], rows[k][l]);
            rows[k][l] = simd.mul_add_e_f64s(keep, r, simd.mul_f64s(take, entry));
            entry = simd.negate_mul_add_e_f64s(ratio, r, entry);
        }
        x[l] = entry;
    }
    true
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
