//! A correlation matrix as a function of unbounded parameters, and their prior.
//!
//! The parameters are the inverse hyperbolic tangents of its partial correlations. Under LKJ(η) those
//! are independent (Lewandowski, Kurowicka and Joe 2009).

use std::f64::consts::PI;

#[derive(Clone, Debug, Default)]
pub(super) struct Lkj {
    /// Each parameter has a density in proportion to cosh to minus this power.
    powers: Vec<f64>,
    /// ln of the integral of all those.
    pub ln_integral: f64,
}

/// Each entry below the diagonal, row by row.
pub(super) fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..i).map(move |j| (i, j)))
}

/// Turns a diagonal matrix of sds into the lower-triangular root of a covariance, row by row.
pub(super) fn correlate(root: &mut [f64], size: usize, angles: &[f64]) {
    for ((i, j), angle) in pairs(size).zip(angles) {
        let growth = angle.exp();
        let double_cosh = growth + growth.recip();
        root[i * size + j] = root[i * size + i] * (growth - growth.recip()) / double_cosh;
        root[i * size + i] *= 2.0 / double_cosh;
    }
}

impl Lkj {
    pub fn new(size: usize, eta: f64) -> Self {
        let power = |(_, j): (usize, usize)| 2.0 * eta + (size - 2 - j) as f64;
        let powers: Vec<f64> = pairs(size).map(power).collect();
        let ln_integral = |power: &f64| {
            0.5 * PI.ln() + libm::lgamma(0.5 * power) - libm::lgamma(0.5 * (power + 1.0))
        };
        Self { ln_integral: powers.iter().map(ln_integral).sum(), powers }
    }

    pub fn parameters(&self) -> usize {
        self.powers.len()
    }

    pub fn ln_kernel(&self, parameter: usize, angle: f64) -> f64 {
        -self.powers[parameter] * angle.cosh().ln()
    }
}
