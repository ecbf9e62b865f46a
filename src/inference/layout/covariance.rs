//! A term's covariance as a function of unbounded parameters, and their prior.
//!
//! With its columns standardised, a term's covariance is σ²·DCD. The parameters are the logarithms
//! of D's diagonal, and then those of C. Each sd is half-Cauchy, and C is [LKJ](super::lkj).

use std::f64::consts::PI;
use std::ops::Range;

use super::lkj::{Lkj, correlate};
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(crate) struct Covariance {
    /// Where its parameters are in θ.
    pub range: Range<usize>,
    /// Each sd's name and then each correlation's.
    pub names: Vec<String>,
    /// ln of the half-Cauchy scale of each standardised sd, in y's units.
    pub ln_scales: Vec<f64>,
    correlations: Lkj,
    ln_constant: f64,
}

/// The inverse of DCD, row by row, and ln det of a root of DCD.
#[derive(Clone, Debug)]
pub(crate) struct Precision {
    pub matrix: Vec<f64>,
    pub ln_root: f64,
}

impl Covariance {
    /// It has correlations if it has more names than scales.
    pub(super) fn new(start: usize, names: Vec<String>, scales: &[f64], eta: f64) -> Self {
        let size = scales.len();
        let correlations = if names.len() > size { Lkj::new(size, eta) } else { Lkj::default() };
        Self {
            range: start..start + names.len(),
            ln_scales: scales.iter().map(|scale| scale.ln()).collect(),
            ln_constant: -(size as f64) * PI.ln() - correlations.ln_integral,
            names,
            correlations,
        }
    }

    pub fn size(&self) -> usize {
        self.ln_scales.len()
    }

    /// Where the logarithms of its sds are in θ.
    pub fn sds(&self) -> Range<usize> {
        self.range.start..self.range.start + self.size()
    }

    /// The lower-triangular root of DCD, row by row.
    pub fn root(&self, point: &[f64]) -> Vec<f64> {
        let size = self.size();
        let (ln_sds, angles) = point[self.range.clone()].split_at(size);
        let mut root = vec![0.0; size * size];
        for (i, ln_sd) in ln_sds.iter().enumerate() {
            root[i * size + i] = ln_sd.exp();
        }
        correlate(&mut root, size, angles);
        root
    }

    pub fn precision(&self, point: &[f64]) -> Precision {
        Precision::of_root(self.root(point), self.size())
    }

    /// The log density of its parameters given ln σ.
    pub fn ln_prior(&self, point: &[f64], ln_sd: f64) -> f64 {
        let each = self.range.clone().map(|k| self.ln_kernel(k, point[k], ln_sd));
        self.ln_constant + each.sum::<f64>()
    }

    /// The part of that which depends on one number of θ.
    pub fn ln_kernel(&self, parameter: usize, value: f64, ln_sd: f64) -> f64 {
        let own = parameter - self.range.start;
        match self.ln_scales.get(own) {
            // The logarithm of a half-Cauchy has a hyperbolic secant density.
            Some(ln_scale) => -(value + ln_sd - ln_scale).cosh().ln(),
            None => self.correlations.ln_kernel(own - self.size(), value),
        }
    }
}

impl Precision {
    /// From a lower-triangular root, row by row.
    pub fn of_root(mut root: Vec<f64>, size: usize) -> Self {
        let ln_root = root.iter().step_by(size + 1).map(|pivot| pivot.ln()).sum();
        let mut matrix = vec![0.0; size * size];
        // Each row in turn becomes that of the root's inverse.
        for i in 0..size {
            let (done, rest) = root.split_at_mut(i * size);
            let row = &mut rest[..=i];
            let reciprocal = row[i].recip();
            for j in 0..i {
                row[j] = -reciprocal * (j..i).map(|l| row[l] * done[l * size + j]).sum::<f64>();
            }
            row[i] = reciprocal;
            for (j, target) in matrix.chunks_exact_mut(size).take(i + 1).enumerate() {
                linalg::subtract_multiple(target, -row[j], row);
            }
        }
        Self { matrix, ln_root }
    }
}
