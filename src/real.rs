//! The float types that callers may use.

use std::fmt::{Debug, Display};

use ndarray::{Array, Array1, ArrayRef, Dimension};

mod sealed {
    pub trait Sealed: Copy {
        fn widen(self) -> f64;
        fn narrow(value: f64) -> Self;
    }

    impl Sealed for f32 {
        #[inline(always)]
        fn widen(self) -> f64 {
            f64::from(self)
        }
        #[inline(always)]
        fn narrow(value: f64) -> Self {
            value as f32
        }
    }

    impl Sealed for f64 {
        #[inline(always)]
        fn widen(self) -> f64 {
            self
        }
        #[inline(always)]
        fn narrow(value: f64) -> Self {
            value
        }
    }
}

/// `f32` or `f64`: the type of the numbers that go in and come out.
///
/// The arithmetic in between is always `f64`. The trait is sealed.
pub trait Real:
    sealed::Sealed + num_traits::Float + Debug + Display + Send + Sync + 'static
{
}

impl Real for f32 {}
impl Real for f64 {}

pub(crate) fn widen_array<F: Real, D: Dimension>(values: &ArrayRef<F, D>) -> Array<f64, D> {
    values.mapv(F::widen)
}

pub(crate) fn narrow_array<F: Real, D: Dimension>(values: &ArrayRef<f64, D>) -> Array<F, D> {
    values.mapv(F::narrow)
}

pub(crate) fn widen_vector<F: Real>(values: &ndarray::ArrayRef1<F>) -> Vec<f64> {
    values.iter().map(|value| value.widen()).collect()
}

pub(crate) fn narrow_vector<F: Real>(values: impl IntoIterator<Item = f64>) -> Array1<F> {
    values.into_iter().map(F::narrow).collect()
}
