//! The pure-Rust provider. It runs on one thread, so results do not depend on the thread count.
//!
//! A row-major upper triangle is a column-major lower one, which is what faer works on.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors, tridiag};
use faer::linalg::svd::ComputeSvdVectors::Thin;
use faer::linalg::svd::{self as singular};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{ColMut, Mat, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayRef2, aview1};

use super::Svd;
use crate::numerics::linalg::{entries, entries_mut, row_major, subtract_multiple};

pub(crate) fn cholesky(mut a: Array2<f64>) -> Option<Array2<f64>> {
    let size = a.nrows();
    let scratch = llt::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    llt::cholesky_in_place(
        transposed_mut(&mut a),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .ok()?;
    for (i, row) in entries_mut(&mut a).chunks_exact_mut(size).enumerate() {
        row[..i].fill(0.0);
    }
    Some(a)
}

pub(crate) fn invert_triangular(r: &ArrayRef2<f64>) -> Array2<f64> {
    let size = r.nrows();
    let r = row_major(r);
    let mut inverse = Array2::zeros((size, size));
    let lower = MatRef::from_column_major_slice(entries(&r), size, size);
    invert_lower_triangular(transposed_mut(&mut inverse), lower, Par::Seq);
    inverse
}

pub(super) fn svd(a: &ArrayRef2<f64>) -> Option<Svd> {
    let (rows, columns) = a.dim();
    let mut values = vec![0.0; rows.min(columns)];
    let mut u = Mat::zeros(rows, values.len());
    let mut v = Mat::zeros(columns, values.len());
    let scratch =
        singular::svd_scratch::<f64>(rows, columns, Thin, Thin, Par::Seq, Default::default());
    singular::svd(
        to_faer(a).as_ref(),
        diagonal(&mut values),
        Some(u.as_mut()),
        Some(v.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .ok()?;
    Some(Svd { u: to_ndarray(&u), values: values.into(), v: to_ndarray(&v) })
}

pub(super) fn symmetric_eigen(a: &ArrayRef2<f64>) -> Option<(ndarray::Array1<f64>, Array2<f64>)> {
    let size = a.nrows();
    let mut values = vec![0.0; size];
    let mut vectors = Mat::zeros(size, size);
    let wanted = ComputeEigenvectors::Yes;
    let scratch = evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    evd::self_adjoint_evd(
        to_faer(a).as_ref(),
        diagonal(&mut values),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .ok()?;
    Some((values.into(), to_ndarray(&vectors)))
}

#[derive(Debug)]
pub(crate) struct Tridiagonal {
    pub diagonal: Vec<f64>,
    /// Entry k joins k − 1 and k, so the first is 0.
    pub off_diagonal: Vec<f64>,
    /// Reflection k is I − vvᵀ/τₖ, where v is 1 at k + 1 and column k of this below that.
    reflections: Mat<f64>,
    taus: Mat<f64>,
}

impl Tridiagonal {
    pub fn new(a: Array2<f64>) -> Option<Self> {
        let size = a.nrows();
        let mut reflections = to_faer(&a.t());
        let mut taus = Mat::zeros(1, size - 1);
        let scratch = tridiag::tridiag_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        tridiag::tridiag_in_place(
            reflections.as_mut(),
            taus.as_mut(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        );
        let diagonal = (0..size).map(|k| reflections[(k, k)]).collect();
        let off_diagonal =
            (0..size).map(|k| if k > 0 { reflections[(k, k - 1)] } else { 0.0 }).collect();
        Some(Self { diagonal, off_diagonal, reflections, taus })
    }

    /// v ← Qᵀv
    pub fn rotate(&self, v: &mut [f64]) {
        for k in 0..v.len() - 1 {
            self.reflect(k, v);
        }
    }

    /// v ← Qv
    pub fn rotate_back(&self, v: &mut [f64]) {
        for k in (0..v.len() - 1).rev() {
            self.reflect(k, v);
        }
    }

    fn reflect(&self, k: usize, v: &mut [f64]) {
        let normal = &self.reflections.col_as_slice(k)[k + 2..];
        let (head, tail) = v[k + 1..].split_at_mut(1);
        let along = (head[0] + aview1(normal).dot(&aview1(tail))) / self.taus[(0, k)];
        head[0] -= along;
        subtract_multiple(tail, along, normal);
    }
}

fn transposed_mut(square: &mut Array2<f64>) -> MatMut<'_, f64> {
    let size = square.nrows();
    MatMut::from_column_major_slice_mut(entries_mut(square), size, size)
}

fn diagonal(values: &mut [f64]) -> DiagMut<'_, f64> {
    ColMut::from_slice_mut(values).as_diagonal_mut()
}

fn to_faer(a: &ArrayRef2<f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[[i, j]])
}

fn to_ndarray(a: &Mat<f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.shape(), |(i, j)| a[(i, j)])
}
