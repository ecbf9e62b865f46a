//! The size of a random walk's steps.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use crate::error::{Result, check};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::linalg::SemidefiniteRoot;
use crate::real::{Real, narrow_vector};

/// The covariance Q of one step of the coefficients, βₜ − βₜ₋₁ ~ N(0, Q).
///
/// Like a prior, it is in the coefficients' own units unless it is made
/// [`relative_to_noise`](Self::relative_to_noise).
#[derive(Clone, Debug, PartialEq)]
pub struct Drift<F> {
    /// L, with LᵀL = Q and one row for each direction that moves.
    pub(crate) root: Array2<f64>,
    pub(crate) relative: bool,
    float: PhantomData<F>,
}

impl<F: Real> Drift<F> {
    pub(crate) fn new(root: Array2<f64>, relative: bool) -> Self {
        Self { root, relative, float: PhantomData }
    }

    /// L in units of σ.
    pub(crate) fn step_root(&self, noise: Noise) -> Array2<f64> {
        match noise {
            Noise::Known { sd } if !self.relative => &self.root / sd,
            _ => self.root.clone(),
        }
    }

    /// Independent steps with these standard deviations. A coefficient with sd 0 stays fixed.
    ///
    /// # Errors
    /// If an sd is negative or not finite.
    pub fn from_sd(sd: &ArrayRef1<F>) -> Result<Self> {
        check::coefficient_count(sd.len())?;
        check::NON_NEGATIVE.each("sd", sd)?;
        let moving: Vec<usize> = (0..sd.len()).filter(|&j| sd[j] > F::zero()).collect();
        let entry = |(k, j): (usize, usize)| if moving[k] == j { sd[j].widen() } else { 0.0 };
        Ok(Self::new(Array2::from_shape_fn((moving.len(), sd.len()), entry), false))
    }

    /// Steps with this covariance.
    ///
    /// # Errors
    /// Unless it is square, symmetric up to rounding, and positive semidefinite.
    pub fn from_covariance(covariance: &ArrayRef2<F>) -> Result<Self> {
        check::coefficient_count(covariance.nrows())?;
        let root = SemidefiniteRoot::new("covariance", covariance, covariance.nrows())?;
        Ok(Self::new(root.rows, false))
    }

    /// Makes the covariance σ²·Q, as it must be when the noise is learned.
    #[must_use]
    pub fn relative_to_noise(self) -> Self {
        Self { relative: true, ..self }
    }

    /// The standard deviation of each coefficient's step, as a multiple of σ if it is relative.
    pub fn sd(&self) -> Array1<F> {
        narrow_vector(self.root.columns().into_iter().map(linalg::norm))
    }
}
