//! The LAPACK provider. Matrices go in column-major, LAPACK's own order, and come out row-major.

use ndarray::{Array1, Array2, ArrayRef2, ShapeBuilder, aview_mut1, aview1};
use ndarray_linalg::{CholeskyInto, Diag, EighInto, JobSvd, SVDDCInto, SolveTriangularInto, UPLO};

use super::Svd;
use crate::numerics::linalg::row_major;

pub(crate) fn cholesky(a: Array2<f64>) -> Option<Array2<f64>> {
    let r = row_major(&column_major(&a).cholesky_into(UPLO::Upper).ok()?);
    r.diag().iter().all(|pivot| pivot.is_finite()).then_some(r)
}

pub(crate) fn invert_triangular(r: &ArrayRef2<f64>) -> Array2<f64> {
    let identity = Array2::eye(r.nrows()).reversed_axes();
    match column_major(r).solve_triangular_into(UPLO::Upper, Diag::NonUnit, identity) {
        Ok(inverse) => row_major(&inverse),
        Err(_) => Array2::from_elem(r.raw_dim(), f64::INFINITY),
    }
}

pub(super) fn svd(a: &ArrayRef2<f64>) -> Option<Svd> {
    let (u, values, v_transposed) = column_major(a).svddc_into(JobSvd::Some).ok()?;
    Some(Svd { u: row_major(&u?), values, v: row_major(&v_transposed?.t()) })
}

pub(super) fn symmetric_eigen(a: &ArrayRef2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    let (values, vectors) = column_major(a).eigh_into(UPLO::Upper).ok()?;
    Some((values, row_major(&vectors)))
}

#[derive(Debug)]
pub(crate) struct Tridiagonal {
    pub diagonal: Vec<f64>,
    pub off_diagonal: Vec<f64>,
    vectors: Array2<f64>,
}

impl Tridiagonal {
    pub fn new(a: Array2<f64>) -> Option<Self> {
        let (values, vectors) = symmetric_eigen(&a)?;
        Some(Self { diagonal: values.to_vec(), off_diagonal: vec![0.0; values.len()], vectors })
    }

    /// v ← Qᵀv
    pub fn rotate(&self, v: &mut [f64]) {
        let rotated = aview1(v).dot(&self.vectors);
        aview_mut1(v).assign(&rotated);
    }

    /// v ← Qv
    pub fn rotate_back(&self, v: &mut [f64]) {
        let rotated = self.vectors.dot(&aview1(v));
        aview_mut1(v).assign(&rotated);
    }
}

fn column_major(a: &ArrayRef2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.raw_dim().f(), |index| a[index])
}
