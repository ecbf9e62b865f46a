//! The correlation of a unit's errors as a function of unbounded parameters, and their prior.
//!
//! An AR(1) has one, atanh ρ, and a uniform ρ is the LKJ(1) of two rows.

use super::lkj::{Lkj, correlate, pairs};
use crate::model::{Correlation, CorrelationKind};
use crate::numerics::linalg;

/// Past this a partial correlation is within 1e-10 of 1, and what it leaves has lost its digits.
const MAX_ANGLE: f64 = 12.0;

/// The prior is LKJ at this η, which is uniform over the matrices.
pub(crate) const ERRORS_LKJ: f64 = 1.0;

#[derive(Clone, Debug)]
pub(crate) struct ErrorCorrelation {
    pub stated: Correlation,
    prior: Lkj,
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
        Self { stated: stated.clone(), prior: Lkj::new(size, ERRORS_LKJ) }
    }

    pub fn parameters(&self) -> usize {
        self.prior.parameters()
    }

    pub fn is_in_range(angles: &[f64]) -> bool {
        angles.iter().all(|angle| angle.abs() < MAX_ANGLE)
    }

    pub fn ln_prior(&self, angles: &[f64]) -> f64 {
        let kernels = angles.iter().enumerate().map(|(k, &angle)| self.prior.ln_kernel(k, angle));
        kernels.sum::<f64>() - self.prior.ln_integral
    }

    pub fn at(&self, angles: &[f64]) -> Correlations {
        let CorrelationKind::Unstructured(times) = &self.stated.kind else {
            return Correlations::Ar1 { rho: angles[0].tanh() };
        };
        let size = times.len();
        let mut root = vec![0.0; size * size];
        for diagonal in root.iter_mut().step_by(size + 1) {
            *diagonal = 1.0;
        }
        correlate(&mut root, size, angles);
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
