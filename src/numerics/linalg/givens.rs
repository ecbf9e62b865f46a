//! Adds one row to a triangle in O(p²), by rotations like those of Gentleman (1973).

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
        match S::F64_LANES {
            8 => add_in_groups::<S, 8>(simd, r, row),
            4 => add_in_groups::<S, 4>(simd, r, row),
            2 => add_in_groups::<S, 2>(simd, r, row),
            _ => add_in_groups::<S, 1>(simd, r, row),
        }
    }
}

/// Rotations are made a vector's worth at a time, so that they share one square root and one sweep
/// along the row. The groups are counted from the end, so that the sweeps are whole vectors.
#[inline(always)]
fn add_in_groups<S: Simd, const N: usize>(simd: S, r: &mut [f64], row: &mut [f64]) {
    let width = row.len();
    let mut growth = 1.0;
    let mut j = 0;
    while j < width {
        let r = &mut r[j * width + j..];
        let row = &mut row[j..];
        if row.len().is_multiple_of(N) && rotate_group::<S, N>(simd, r, width, row, &mut growth) {
            j += N;
            continue;
        }
        let r = &mut r[..row.len()];
        let earlier = growth;
        let ratio = if row[0] == 0.0 { 0.0 } else { row[0] / r[0] };
        growth += ratio * ratio;
        if growth < MAX_GROWTH {
            let scale = (earlier * growth).sqrt().recip();
            let keep = earlier * scale;
            let take = ratio * scale;
            let (r_head, r) = S::as_mut_rsimd_f64s(r);
            let (x_head, x) = S::as_mut_rsimd_f64s(row);
            for (r, x) in r_head.iter_mut().zip(x_head) {
                let rotated = keep * *r + take * *x;
                *x -= ratio * *r;
                *r = rotated;
            }
            for (r, x) in r.iter_mut().zip(x) {
                rotate(simd, keep, take, ratio, r, x);
            }
        } else {
            rotate_by_textbook(earlier.sqrt().recip(), r, row);
            growth = 1.0;
        }
        j += 1;
    }
}

/// (r, x) ← (keep·r + take·x, x − ratio·r)
#[inline(always)]
fn rotate<S: Simd>(simd: S, keep: f64, take: f64, ratio: f64, r: &mut S::f64s, x: &mut S::f64s) {
    let taken = simd.mul_f64s(simd.splat_f64s(take), *x);
    *x = simd.negate_mul_add_e_f64s(simd.splat_f64s(ratio), *r, *x);
    *r = simd.mul_add_e_f64s(simd.splat_f64s(keep), *r, taken);
}

/// Makes the next N rotations, or none if the row would grow too far. `r` starts on the diagonal.
#[inline(always)]
fn rotate_group<S: Simd, const N: usize>(
    simd: S,
    r: &mut [f64],
    width: usize,
    x: &mut [f64],
    growth: &mut f64,
) -> bool {
    /// From entry 7 − k on: zeros for the entries up to k, and then ones.
    const LATER: [f64; 16] =
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
    let len = x.len();
    let mut rest = r;
    let mut rows: [&mut [f64]; N] = std::array::from_fn(|_| &mut [][..]);
    for row in &mut rows {
        let at = rest.len().min(width);
        let all = std::mem::take(&mut rest);
        let whole;
        (whole, rest) = all.split_at_mut(at);
        *row = &mut whole[..len];
    }
    let mut ratios = [0.0; N];
    let mut earlier = [0.0; N];
    let mut scales = [0.0; N];
    let mut grown = *growth;
    ratios.copy_from_slice(&x[..N]);
    for k in 0..N {
        // The reciprocal does not wait for the earlier rotations.
        ratios[k] *= rows[k][k].recip();
        earlier[k] = grown;
        grown += ratios[k] * ratios[k];
        scales[k] = earlier[k] * grown;
        for l in k + 1..N {
            ratios[l] -= ratios[k] * rows[k][l];
        }
    }
    if grown.is_nan() || grown >= MAX_GROWTH {
        return false;
    }
    *growth = grown;
    let mut keeps = earlier;
    let mut takes = ratios;
    for k in 0..N {
        let scale = scales[k].sqrt().recip();
        keeps[k] *= scale;
        takes[k] *= scale;
    }

    let x = S::as_mut_simd_f64s(x).0;
    let mut vectors: [&mut [S::f64s]; N] = std::array::from_fn(|_| &mut [][..]);
    for (vectors, row) in vectors.iter_mut().zip(rows) {
        *vectors = &mut S::as_mut_simd_f64s(row).0[..x.len()];
    }
    for l in 1..x.len() {
        let mut entry = x[l];
        for k in 0..N {
            rotate(simd, keeps[k], takes[k], ratios[k], &mut vectors[k][l], &mut entry);
        }
        x[l] = entry;
    }
    let mut entry = x[0];
    for k in 0..N {
        rotate(simd, keeps[k], takes[k], ratios[k], &mut vectors[k][0], &mut entry);
        // What is left of an eliminated entry must not reach below the diagonal.
        entry = simd.mul_f64s(entry, S::as_simd_f64s(&LATER[7 - k..][..N]).0[0]);
    }
    true
}

/// The textbook rotation of `r` and `scale·x`, for an empty or far lighter row of the triangle.
#[cold]
fn rotate_by_textbook(scale: f64, r: &mut [f64], x: &mut [f64]) {
    for x in x.iter_mut() {
        *x *= scale;
    }
    let length = r[0].hypot(x[0]);
    if length > 0.0 {
        let cos = r[0] / length;
        let sin = x[0] / length;
        for (r, x) in r.iter_mut().zip(x) {
            let rotated = cos * *r + sin * *x;
            *x = cos * *x - sin * *r;
            *r = rotated;
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::entries_mut;
    use crate::numerics::linalg::simd::Isa;
    use crate::numerics::linalg::testing::{config, normal_matrix, textbook_qr};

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
            let expected = textbook_qr(&Array2::zeros((width, width)), &rows);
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
