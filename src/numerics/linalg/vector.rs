//! Operations on one vector at a time, and matrices as vectors.

use ndarray::{Array2, ShapeBuilder};
use pulp::Simd;

use super::simd::{Isa, kernel};

/// Sums of squares in this range have lost nothing to overflow or underflow.
pub(super) const SAFE_SQUARES: std::ops::Range<f64> = 1e-270..1e300;

/// A row-major matrix as a slice.
#[inline]
pub(crate) fn entries(matrix: &Array2<f64>) -> &[f64] {
    matrix.as_slice().expect("the crate builds its matrices row-major")
}

#[inline]
pub(crate) fn entries_mut(matrix: &mut Array2<f64>) -> &mut [f64] {
    matrix.as_slice_mut().expect("the crate builds its matrices row-major")
}

#[inline]
pub(crate) fn row(matrix: &Array2<f64>, index: usize) -> &[f64] {
    &entries(matrix)[index * matrix.ncols()..][..matrix.ncols()]
}

#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

/// ndarray's own copy of a block goes entry by entry.
pub(crate) fn row_major(matrix: &ndarray::ArrayRef2<f64>) -> Array2<f64> {
    let mut copy = Array2::zeros(matrix.raw_dim());
    copy.assign(matrix);
    copy
}

/// These rows of a matrix, row-major.
pub(crate) fn gather<T: Copy>(matrix: ndarray::ArrayView2<'_, T>, rows: &[usize]) -> Array2<T> {
    let mut entries = Vec::with_capacity(rows.len() * matrix.ncols());
    for row in rows.iter().map(|&i| matrix.row(i)) {
        match row.as_slice() {
            Some(row) => entries.extend_from_slice(row),
            None => entries.extend(row),
        }
    }
    Array2::from_shape_vec((rows.len(), matrix.ncols()), entries).expect("every row is whole")
}

/// For long vectors, which [`dot`]'s single running sum would hold up.
pub(crate) fn sum_of_squares(values: &[f64]) -> f64 {
    ndarray::aview1(values).dot(&ndarray::aview1(values))
}

/// A column-major matrix of these parts, which each have so many rows.
pub(crate) fn side_by_side(rows: usize, parts: &[ndarray::ArrayView2<'_, f64>]) -> Array2<f64> {
    let columns = parts.iter().map(|part| part.ncols()).sum();
    let mut entries = Vec::with_capacity(rows * columns);
    for column in parts.iter().flat_map(|part| part.columns()) {
        match column.as_slice() {
            Some(column) => entries.extend_from_slice(column),
            None => entries.extend(column),
        }
    }
    Array2::from_shape_vec((rows, columns).f(), entries).expect("every column is whole")
}

/// For a search that nearly always finds nothing. With no exit from its loop, it vectorises.
pub(crate) fn any<T>(values: &[T], holds: impl Fn(&T) -> bool) -> bool {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || values.iter().fold(false, |any, value| any | holds(value)),
    )
}

/// As [`norm`], and quicker for many values.
pub(crate) fn long_norm(values: &[f64]) -> f64 {
    let squares = sum_of_squares(values);
    if SAFE_SQUARES.contains(&squares) { squares.sqrt() } else { norm(values) }
}

/// √Σ weight·value², where no weights are all 1.
pub(crate) fn weighted_norm(values: &[f64], weights: Option<&[f64]>) -> f64 {
    match weights {
        None => long_norm(values),
        Some(weights) => norm(&(ndarray::aview1(weights).sqrt() * ndarray::aview1(values))),
    }
}

/// Σ ln(1 + multiple·value) for values that are not negative, with one logarithm for many of them
/// where their product allows.
pub(crate) fn sum_of_ln_1p(values: &[f64], multiple: f64) -> f64 {
    const LANES: usize = 16;
    const PIECE: usize = 16 * LANES;
    let factor = |value: &f64| 1.0 + multiple * value;
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut sum = 0.0;
            for piece in values.chunks(PIECE) {
                let (whole, rest) = piece.as_chunks::<LANES>();
                let mut lanes = [1.0; LANES];
                for values in whole {
                    for (lane, value) in lanes.iter_mut().zip(values) {
                        *lane *= factor(value);
                    }
                }
                let product: f64 = lanes.into_iter().chain(rest.iter().map(factor)).product();
                sum += if product.is_finite() {
                    product.ln()
                } else {
                    piece.iter().map(|value| factor(value).ln()).sum()
                };
            }
            sum
        },
    )
}

/// A product in which 0·∞ is 0: what does not vary has no variance, however wild the noise.
#[inline]
pub(crate) fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// target ← target − multiple·source
#[inline(always)]
pub(crate) fn subtract_multiple(target: &mut [f64], multiple: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target -= multiple * source;
    }
}

/// The Euclidean norm, right even where the squares overflow or underflow.
#[inline]
pub(crate) fn norm<'a>(values: impl IntoIterator<Item = &'a f64> + Clone) -> f64 {
    let squares = values.clone().into_iter().fold(0.0, |sum, v| sum + v * v);
    if SAFE_SQUARES.contains(&squares) || squares.is_nan() {
        return squares.sqrt();
    }
    let largest = values.clone().into_iter().fold(0.0, |largest, v| v.abs().max(largest));
    if largest == 0.0 || largest.is_infinite() {
        return largest;
    }
    largest * values.into_iter().map(|v| (v / largest).powi(2)).sum::<f64>().sqrt()
}

/// v ← R⁻¹v, with R the leading block of `r` that matches `v`.
pub(crate) fn solve_triangular(r: &Array2<f64>, v: &mut [f64]) {
    back_substitute(Isa::best(), entries(r), r.ncols(), v);
}

/// v ← R⁻ᵀv, with R the leading block of `r` that matches `v`.
pub(crate) fn solve_transposed(r: &Array2<f64>, v: &mut [f64]) {
    forward_substitute(Isa::best(), entries(r), r.ncols(), v);
}

kernel! {
    /// vⱼ ← (vⱼ − Σₖ₌ⱼ₊₁ Rⱼₖvₖ) / Rⱼⱼ, last entry first.
    fn back_substitute<'a>(simd: S, r: &'a [f64], width: usize, v: &'a mut [f64]) {
        let len = v.len();
        for j in (0..len).rev() {
            let row = &r[j * width..][..len];
            v[j] = (v[j] - simd_dot(simd, &row[j + 1..], &v[j + 1..])) / row[j];
        }
    }
}

kernel! {
    /// vⱼ ← vⱼ / Rⱼⱼ, then vₖ ← vₖ − vⱼRⱼₖ for k > j, first entry first.
    fn forward_substitute<'a>(_simd: S, r: &'a [f64], width: usize, v: &'a mut [f64]) {
        let len = v.len();
        for j in 0..len {
            let row = &r[j * width..][..len];
            let solved = v[j] / row[j];
            v[j] = solved;
            subtract_multiple(&mut v[j + 1..], solved, &row[j + 1..]);
        }
    }
}

#[inline(always)]
fn simd_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let (a_head, a) = S::as_rsimd_f64s(a);
    let (b_head, b) = S::as_rsimd_f64s(b);
    let mut sum = simd.splat_f64s(0.0);
    for (a, b) in a.iter().zip(b) {
        sum = simd.mul_add_e_f64s(*a, *b, sum);
    }
    simd.reduce_sum_f64s(sum) + dot(a_head, b_head)
}

/// As [`subtract_multiple`], for rows long enough to repay the widest vectors.
pub(crate) fn subtract_long_multiple(target: &mut [f64], multiple: f64, source: &[f64]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || subtract_multiple(target, multiple, source),
    );
}

/// weightsᵀ·rows, for long rows of a row-major matrix.
pub(crate) fn combine_rows(
    weights: &ndarray::ArrayRef1<f64>,
    rows: &Array2<f64>,
) -> ndarray::Array1<f64> {
    const PIECE: usize = 1024;
    let mut sum = vec![0.0; rows.ncols()];
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (k, piece) in sum.chunks_mut(PIECE).enumerate() {
                for (j, weight) in weights.iter().enumerate() {
                    subtract_multiple(
                        piece,
                        -weight,
                        &entries(rows)[j * rows.ncols() + k * PIECE..],
                    );
                }
            }
        },
    );
    sum.into()
}

/// The product of each row with a vector.
pub(crate) fn times_vector(matrix: &Array2<f64>, vector: &[f64]) -> Vec<f64> {
    let mut products = vec![0.0; matrix.nrows()];
    dot_each_row(Isa::best(), entries(matrix), vector, &mut products);
    products
}

kernel! {
    fn dot_each_row<'a>(simd: S, rows: &'a [f64], vector: &'a [f64], products: &'a mut [f64]) {
        for (i, product) in products.iter_mut().enumerate() {
            *product = simd_dot(simd, &rows[i * vector.len()..][..vector.len()], vector);
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::{assert_abs_diff_eq, assert_relative_eq};
    use ndarray::aview1;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};

    #[test]
    fn norm_survives_extreme_scales() {
        for scale in [1e-300, 1e-160, 1.0, 1e160, 1e300] {
            assert_relative_eq!(norm(&[3.0 * scale, -4.0 * scale]) / scale, 5.0, epsilon = 1e-14);
        }
        assert_eq!(norm(&[0.0, 0.0]), 0.0);
        assert!(norm(&[f64::NAN, 0.0]).is_nan());
    }

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn substitution_undoes_multiplication(width in 1..40usize, seed: u64) {
            let r = triangle(width, seed);
            let v = normal_matrix(1, width, !seed).row(0).to_owned();
            for isa in Isa::all() {
                let mut back = r.dot(&v).to_vec();
                let mut forward = r.t().dot(&v).to_vec();
                back_substitute(isa, entries(&r), width, &mut back);
                forward_substitute(isa, entries(&r), width, &mut forward);
                assert_abs_diff_eq!(aview1(&back), v, epsilon = 1e-13);
                assert_abs_diff_eq!(aview1(&forward), v, epsilon = 1e-13);
            }
        }
    }
}
