//! The size of the structural errors, which depends on the endogenous slopes.
//!
//! Those regressors are related to the errors, so σ moves with their slopes to first order. That is
//! often most of its uncertainty.

use ndarray::{Array2, Axis, aview1, s};

use super::Structural;
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::posterior::Scale;

#[derive(Clone, Debug)]
pub(super) struct StructuralNoise {
    /// Of what the exogenous columns leave of the endogenous ones and of y.
    triangle: Array2<f64>,
    noise: Noise,
    residual_rows: f64,
}

impl StructuralNoise {
    pub fn new(Structural { likelihood, statistics, endogenous, .. }: &Structural) -> Self {
        let count = statistics.columns();
        let mut order: Vec<usize> = (0..count).filter(|j| !endogenous.contains(j)).collect();
        let exogenous = order.len();
        order.extend(endogenous.iter().chain([&count]));
        let triangle = linalg::triangularize(&statistics.root().select(Axis(1), &order));
        Self {
            triangle: triangle.slice(s![exogenous.., exogenous..]).to_owned(),
            noise: likelihood.noise,
            residual_rows: statistics.residual_rows(count),
        }
    }

    /// σ, given the endogenous slopes.
    pub fn scale(&self, slopes: &[f64]) -> Scale {
        let fitted = self.triangle.slice(s![.., ..-1]).dot(&aview1(slopes));
        let left = linalg::norm(&(fitted - self.triangle.slice(s![.., -1])));
        Scale::after(self.noise, left, self.residual_rows)
    }
}
