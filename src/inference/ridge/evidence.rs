//! The posterior of λ = τ²/σ², and of everything else given it.
//!
//! Along a direction with singular value d, in which y has the component z, the slope given λ and σ
//! is N(λdz/(1 + λd²), σ²λ/(1 + λd²)). σ² given λ is S(λ)/χ², with S(λ) = RSS + Σ z²/(1 + λd²), so
//! each node of the quadrature over ln λ is a Student-t.

use std::f64::consts::{LN_2, TAU};

use ndarray::{Array1, aview1};

use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::marginal::{ln_sum_exp, normalized};
use crate::numerics::optimize::Grid;
use crate::posterior::Scale;
use crate::statistics::Spectrum;

/// How far past the spectrum, in ln λ, the evidence has stopped changing.
const MARGIN: f64 = 30.0;

/// Nodes end this far below the peak of the log density.
const DEPTH: f64 = 16.0;

/// The widest step in ln λ, whose prior has a scale of about 2.
const WIDEST_STEP: f64 = 0.5;

/// A singular value counts as at least this share of the largest, so that the range stays finite.
const LEAST_SHARE: f64 = 1e-100;

#[derive(Debug)]
pub(super) struct RidgeNode {
    pub weight: f64,
    /// √λ
    pub ratio: f64,
    pub noise: Scale,
    pub means: Array1<f64>,
    /// As multiples of σ.
    pub sds: Array1<f64>,
}

/// The rows as they bear on u = ln λ.
#[derive(Debug)]
pub(super) struct RidgeEvidence {
    pub spectrum: Spectrum,
    rows: f64,
    /// The u at which the columns would explain as much as the noise does.
    pub balance: f64,
    /// S is taken relative to this, so that a billion rows do not drown the differences.
    floor: f64,
}

impl RidgeEvidence {
    pub fn new(spectrum: Spectrum, rows: f64, prior_width: f64) -> Self {
        let size = linalg::norm(&spectrum.values);
        let at_unit_width = if size > 0.0 { rows.ln() - 2.0 * size.ln() } else { 0.0 };
        let balance = at_unit_width + 2.0 * prior_width.ln();
        let floor = if spectrum.residual > 0.0 {
            spectrum.residual
        } else {
            linalg::norm(&spectrum.projections)
        };
        Self { spectrum, rows, balance, floor }
    }

    /// √(1 + λd²) for each singular value d.
    fn inflations(&self, u: f64) -> impl Iterator<Item = f64> {
        self.spectrum.values.iter().map(move |value| (0.5 * u + value.ln()).exp().hypot(1.0))
    }

    /// ln(S(λ)/floor²)
    fn ln_squares(&self, u: f64) -> f64 {
        let shrunk = self.spectrum.projections.iter().zip(self.inflations(u));
        let squares: f64 = shrunk.map(|(z, by)| (z / self.floor / by).powi(2)).sum();
        if self.spectrum.residual > 0.0 { squares.ln_1p() } else { squares.ln() }
    }

    pub fn noise(&self, u: f64) -> Scale {
        let value = self.floor * (0.5 * self.ln_squares(u)).exp() / self.rows.sqrt();
        Scale { value, degrees_of_freedom: self.rows }
    }

    /// σ integrated out or at its maximum: the two differ by a constant.
    fn ln_likelihood(&self, u: f64) -> f64 {
        -0.5 * self.rows * self.ln_squares(u) - self.inflations(u).map(f64::ln).sum::<f64>()
    }

    fn ln_prior(&self, u: f64) -> f64 {
        -(0.5 * (u - self.balance)).cosh().ln()
    }

    /// Up to a constant.
    pub fn ln_density(&self, u: f64) -> f64 {
        self.ln_likelihood(u) + self.ln_prior(u)
    }

    /// ln ∫∫ σ^(−rows)·exp(−S/2σ²)/Π√(1 + λd²) over the priors of λ and σ.
    pub fn ln_integral(&self, grid: &Grid) -> f64 {
        let shape = 0.5 * self.rows;
        let of_noise = libm::lgamma(shape) - shape * (2.0 * self.floor.ln() - LN_2);
        let sum = ln_sum_exp(grid.nodes.iter().map(|&u| self.ln_density(u)));
        of_noise + sum + (grid.step / TAU).ln()
    }

    pub fn grid(&self) -> Result<Grid> {
        let values = &self.spectrum.values;
        let largest = values.first().unwrap_or(&1.0);
        let smallest = values.last().unwrap_or(&1.0);
        let signal = (linalg::norm(&self.spectrum.projections) / self.floor).max(1.0).powi(2)
            * self.rows.max(1.0);
        let low = -2.0 * largest.ln() - MARGIN;
        let high = -2.0 * smallest.max(largest * LEAST_SHARE).ln() + signal.ln() + MARGIN;
        Grid::cover(
            (low, high),
            WIDEST_STEP,
            DEPTH,
            |u| self.ln_prior(u),
            |u| Ok(self.ln_likelihood(u)),
        )
    }

    pub fn weights(&self, nodes: &[f64]) -> Vec<f64> {
        normalized(&nodes.iter().map(|&u| self.ln_density(u)).collect::<Vec<_>>())
    }

    /// The order from which τ's moments are infinite.
    pub fn tail_index(&self) -> f64 {
        1.0 + self.spectrum.values.len() as f64
    }

    pub fn node(&self, u: f64, weight: f64) -> RidgeNode {
        let ratio = (0.5 * u).exp();
        let sds: Array1<f64> = self.inflations(u).map(|by| ratio / by).collect();
        let means =
            &sds * &aview1(&self.spectrum.values) * &sds * aview1(&self.spectrum.projections);
        RidgeNode { weight, ratio, noise: self.noise(u), means, sds }
    }
}
