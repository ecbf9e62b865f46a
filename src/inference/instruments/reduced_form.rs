//! The regression of y − βx on W and the instruments, for every β at once.
//!
//! Put β = center + scale·tan θ, so that the residuals of (y − βx)·cos θ/scale have one size at every
//! angle θ. That outcome is linear in cos θ and sin θ, and x itself at −π/2. So its coefficients are
//! linear in them too, and their covariance is quadratic. Three angles give both at any other.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_6};

use ndarray::{Array1, Array2, array};

use super::stages::Stages;
use crate::error::{Error, Result};
use crate::inference::sandwich::{Sampled, Sandwich};

/// They are evenly spaced about the half circle.
const ANGLES: [f64; 3] = [-FRAC_PI_2, -FRAC_PI_6, FRAC_PI_6];

#[derive(Clone, Debug)]
pub(crate) struct ReducedForm {
    /// One for each of the angles.
    pub fits: [Sandwich; 3],
    pub center: f64,
    pub scale: f64,
    /// The weight of two-stage least squares' own law.
    pub trust: f64,
}

/// Some contrasts of the coefficients, at each of the three angles.
#[derive(Debug)]
pub(super) struct Contrasts([Sampled; 3]);

/// The covariances of some contrasts with some others, likewise.
#[derive(Debug)]
pub(super) struct Covariances([Array2<f64>; 3]);

/// What each of the three covariances counts for at an angle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shares([f64; 3]);

impl ReducedForm {
    pub(super) fn new(stages: &Stages<'_>, first_stage: Sandwich, trust: f64) -> Result<Self> {
        let left = stages.unexplained();
        let center = left[[0, 1]] / left[[0, 0]];
        let scale = left[[1, 1]] / left[[0, 0]];
        if scale == 0.0 {
            return Err(Error::PerfectFit);
        }
        let at = |angle: f64| {
            let of_outcome = angle.cos() / scale;
            stages.reduced(array![-center * of_outcome - angle.sin(), of_outcome].view())
        };
        Ok(Self { fits: [first_stage, at(ANGLES[1])?, at(ANGLES[2])?], center, scale, trust })
    }

    pub(super) fn first_stage(&self) -> &Sandwich {
        &self.fits[0]
    }

    pub(super) fn angle(&self, slope: f64) -> f64 {
        ((slope - self.center) / self.scale).atan()
    }

    pub(super) fn slope(&self, angle: f64) -> f64 {
        self.center + self.scale * angle.tan()
    }

    /// y − βx is this many times the outcome at its angle.
    pub(super) fn multiple(&self, slope: f64) -> f64 {
        self.scale.hypot(slope - self.center)
    }

    /// One contrast a row.
    pub(super) fn contrasts(&self, weights: &Array2<f64>) -> Contrasts {
        Contrasts(self.fits.each_ref().map(|fit| fit.sampled(weights.clone())))
    }
}

impl Contrasts {
    pub fn estimates(&self, angle: f64) -> Array1<f64> {
        let mut estimates = Array1::zeros(self.0[0].estimates.len());
        for (own, own_angle) in self.0.iter().zip(ANGLES) {
            estimates.scaled_add(2.0 / 3.0 * (angle - own_angle).cos(), &own.estimates);
        }
        estimates
    }

    pub fn covariances(&self, other: &Self) -> Covariances {
        Covariances(std::array::from_fn(|k| self.0[k].loadings.dot(&other.0[k].loadings.t())))
    }
}

impl Shares {
    /// The mean over all angles.
    pub const EVEN: Self = Self([1.0 / 3.0; 3]);

    pub fn at(angle: f64) -> Self {
        Self(ANGLES.map(|own| (1.0 + 2.0 * (2.0 * (angle - own)).cos()) / 3.0))
    }

    /// With so much of the mean added. With all of it no share is negative.
    pub fn padded(self, padding: f64) -> Self {
        Self(self.0.map(|share| share + padding / 3.0))
    }
}

impl Covariances {
    pub fn at(&self, Shares(shares): Shares) -> Array2<f64> {
        let mut sum = &self.0[0] * shares[0];
        sum.scaled_add(shares[1], &self.0[1]);
        sum.scaled_add(shares[2], &self.0[2]);
        sum
    }
}
