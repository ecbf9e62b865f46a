//! The correlation of a unit's errors as a function of unbounded parameters, and their prior.
//!
//! The parameters are those of [`lkj`](super::lkj); an AR(1) has one, atanh ρ. Under the prior each
//! correlation is uniform (Barnard, McCulloch and Meng 2000). It is that of an inverse Wishart's matrix R
//! of size d, on d + 1 degrees of freedom:
//!
//! ```text
//! p(R) ∝ det(R)^−(d + 1) · Πᵢ (R⁻¹)ᵢᵢ^−(d + 1)/2
//! ```
//!
//! LKJ(1) would pull many correlations towards 0, and so narrow the intervals of contrasts between units.

use std::f64::consts::PI;

use super::covariance::Precision;
use super::lkj::{Lkj, correlate, pairs};
use crate::model::{Correlation, CorrelationKind};
use crate::numerics::linalg;

/// Past this a partial correlation is within 1e-10 of 1, and what it leaves has lost its digits.
const MAX_ANGLE: f64 = 12.0;

#[derive(Clone, Debug)]
pub(crate) struct ErrorCorrelation {
    pub stated: Correlation,
    size: usize,
    /// The uniform law over the matrices, whose density is the parameters' Jacobian.
    uniform: Lkj,
}

/// The correlations at one θ.
#[derive(Clone, Debug)]
pub(crate) enum Correlations {
    Ar1 { rho: f64 },
    Matrix { entries: Vec<f64>, size: usize },
}

impl ErrorCorrelation {
    pub(super) fn new(stated: &Correlation) -> Self {
        let size = match &stated.kind {
            CorrelationKind::Ar1 => 2,
            CorrelationKind::Unstructured(times) => times.len(),
        };
        Self { stated: stated.clone(), size, uniform: Lkj::new(size, 1.0) }
    }

    pub fn parameters(&self) -> usize {
        self.uniform.parameters()
    }

    pub fn is_in_range(angles: &[f64]) -> bool {
        angles.iter().all(|angle| angle.abs() < MAX_ANGLE)
    }

    pub fn ln_prior(&self, angles: &[f64]) -> f64 {
        let size = self.size as f64;
        let half_degrees = 0.5 * (size + 1.0);
        let ln_gamma_ratio =
            |k: usize| libm::lgamma(half_degrees) - libm::lgamma(half_degrees - 0.5 * k as f64);
        let ln_constant =
            (0..self.size).map(ln_gamma_ratio).sum::<f64>() - 0.25 * size * (size - 1.0) * PI.ln();

        let Precision { matrix, ln_root } = Precision::of_root(self.root(angles), self.size);
        let ln_diagonal: f64 = matrix.iter().step_by(self.size + 1).map(|entry| entry.ln()).sum();
        let jacobian =
            angles.iter().enumerate().map(|(k, &angle)| self.uniform.ln_kernel(k, angle));
        ln_constant - half_degrees * (4.0 * ln_root + ln_diagonal) + jacobian.sum::<f64>()
    }

    /// The matrix's lower-triangular root, row by row.
    fn root(&self, angles: &[f64]) -> Vec<f64> {
        let mut root = vec![0.0; self.size * self.size];
        for diagonal in root.iter_mut().step_by(self.size + 1) {
            *diagonal = 1.0;
        }
        correlate(&mut root, self.size, angles);
        root
    }

    pub fn at(&self, angles: &[f64]) -> Correlations {
        if self.stated.kind == CorrelationKind::Ar1 {
            return Correlations::Ar1 { rho: angles[0].tanh() };
        }
        let size = self.size;
        let root = self.root(angles);
        let row = |i: usize| &root[i * size..][..size];
        let entries = (0..size * size).map(|k| linalg::dot(row(k / size), row(k % size))).collect();
        Correlations::Matrix { entries, size }
    }

    pub(super) fn names(&self) -> Vec<String> {
        let Correlation { time, kind: CorrelationKind::Unstructured(times) } = &self.stated else {
            return vec!["rho".to_owned()];
        };
        let name =
            |(i, j): (usize, usize)| format!("cor({time}[{}], {time}[{}])", times[j], times[i]);
        pairs(times.len()).map(name).collect()
    }

    /// Pushes a value for each of those.
    pub(super) fn report(&self, angles: &[f64], values: &mut Vec<f64>) {
        match self.at(angles) {
            Correlations::Ar1 { rho } => values.push(rho),
            Correlations::Matrix { entries, size } => {
                values.extend(pairs(size).map(|(i, j)| entries[i * size + j].clamp(-1.0, 1.0)));
            }
        }
    }
}

impl Correlations {
    fn between(&self, first: i64, second: i64) -> f64 {
        match self {
            Self::Ar1 { rho } => {
                rho.powi(i32::try_from((first - second).abs()).unwrap_or(i32::MAX))
            }
            Self::Matrix { entries, size } => entries[first as usize * size + second as usize],
        }
    }

    /// The regression of the error in the last of some periods on those in the others, all of sd 1. It
    /// writes a weight for each of the others, and returns the sd that is left.
    ///
    /// The matrices are so small and so many that a library's call would cost more than their sums.
    pub fn regress(&self, periods: &[i64], weights: &mut [f64], scratch: &mut Vec<f64>) -> f64 {
        let size = periods.len();
        scratch.resize(size * size, 0.0);
        // The lower-triangular root, whose last row is then solved against the others.
        let root = scratch;
        for i in 0..size {
            for j in 0..=i {
                let shared = linalg::dot(&root[i * size..][..j], &root[j * size..][..j]);
                root[i * size + j] = if j < i {
                    (self.between(periods[i], periods[j]) - shared) / root[j * size + j]
                } else {
                    (1.0 - shared).max(0.0).sqrt()
                };
            }
        }
        let last = size - 1;
        weights.copy_from_slice(&root[last * size..][..last]);
        for i in (0..last).rev() {
            weights[i] /= root[i * size + i];
            let (earlier, rest) = weights.split_at_mut(i);
            linalg::subtract_multiple(earlier, rest[0], &root[i * size..]);
        }
        root[last * size + last]
    }
}
