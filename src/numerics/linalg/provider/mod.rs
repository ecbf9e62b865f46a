//! Factorisations of small dense matrices, from LAPACK if that is on and from faer otherwise.
//!
//! Each provider has the same functions:
//!
//! - `cholesky(a)`: the triangle R with RᵀR = A, reading A's upper triangle; `None` if A is not
//!   positive definite.
//! - `invert_triangular(r)`: R⁻¹, with entries that are not finite if R is singular.
//! - `svd(a)`: the thin singular value decomposition.
//! - `symmetric_eigen(a)`: eigenvalues in rising order, and their vectors as columns.
//! - `Tridiagonal`: A = Q·T·Qᵀ for a symmetric A, from its upper triangle. LAPACK's T is diagonal.

use ndarray::{Array1, Array2, ArrayRef2};

use crate::error::{Error, Result, check};

#[cfg(all(feature = "faer", not(feature = "lapack")))]
#[path = "faer.rs"]
mod chosen;
#[cfg(feature = "lapack")]
#[path = "lapack.rs"]
mod chosen;

pub(crate) use chosen::{Tridiagonal, cholesky, invert_triangular};

/// A = U·diag(values)·Vᵀ, with the values in falling order.
pub(crate) struct Svd {
    pub u: Array2<f64>,
    pub values: Array1<f64>,
    pub v: Array2<f64>,
}

pub(crate) fn svd(a: &ArrayRef2<f64>) -> Result<Svd> {
    check::representable("a scaled matrix", a)?;
    if a.is_empty() {
        let u = Array2::zeros((a.nrows(), 0));
        let v = Array2::zeros((a.ncols(), 0));
        return Ok(Svd { u, values: Array1::zeros(0), v });
    }
    // faer's iteration fails on entries whose squares leave the range of f64.
    const NEGLIGIBLE: f64 = 1e-60;
    let largest = a.fold(f64::MIN_POSITIVE, |largest, entry| entry.abs().max(largest));
    let unit =
        a.mapv(|entry| if (entry / largest).abs() > NEGLIGIBLE { entry / largest } else { 0.0 });
    let svd = chosen::svd(&unit)
        .ok_or(Error::NotConverged { method: "the singular value decomposition" })?;
    Ok(Svd { values: svd.values * largest, ..svd })
}

pub(crate) fn symmetric_eigen(a: &ArrayRef2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    chosen::symmetric_eigen(a).ok_or(Error::NotConverged { method: "the eigendecomposition" })
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn factorisations_multiply_back(size in 1..40usize, extra in 0..5usize, seed: u64) {
            let r = triangle(size, seed);
            let square = r.t().dot(&r).as_standard_layout().into_owned();
            assert_abs_diff_eq!(cholesky(square.clone()).unwrap(), r, epsilon = 1e-12);
            prop_assert!(cholesky(-&square).is_none());
            assert_abs_diff_eq!(invert_triangular(&r).dot(&r), Array2::eye(size), epsilon = 1e-13);

            let (values, vectors) = symmetric_eigen(&square).unwrap();
            prop_assert!(values.iter().is_sorted());
            assert_abs_diff_eq!((&vectors * &values).dot(&vectors.t()), square, epsilon = 1e-10);

            let reduced = Tridiagonal::new(square.clone()).unwrap();
            let mut v = normal_matrix(1, size, seed).row(0).to_vec();
            let expected = square.dot(&ndarray::aview1(&v));
            reduced.rotate(&mut v);
            let beside = |k: usize, j: usize| if j < size { v[j] * reduced.off_diagonal[k.max(j)] } else { 0.0 };
            let mut product: Vec<f64> = (0..size).map(|k| reduced.diagonal[k] * v[k] + beside(k, k + 1) + beside(k, k.wrapping_sub(1))).collect();
            reduced.rotate_back(&mut product);
            assert_abs_diff_eq!(ndarray::aview1(&product), expected, epsilon = 1e-10);

            let tall = normal_matrix(size + extra, size, seed);
            let Svd { u, values, v } = svd(&tall).unwrap();
            prop_assert!(values.iter().rev().is_sorted());
            assert_abs_diff_eq!((u * &values).dot(&v.t()), tall, epsilon = 1e-12);
        }
    }

    #[test]
    fn singular_values_follow_the_scale() {
        let a = normal_matrix(5, 4, 1);
        for scale in [1e-250, 1e250] {
            assert_abs_diff_eq!(
                svd(&(&a * scale)).unwrap().values / scale,
                svd(&a).unwrap().values,
                epsilon = 1e-13
            );
        }
    }

    #[test]
    fn a_singular_triangle_has_no_finite_inverse() {
        assert!(!invert_triangular(&ndarray::array![[1.0, 2.0], [0.0, 0.0]])[[1, 1]].is_finite());
    }
}
