//! A [`Band`] solved at every node of the grid.

use ndarray::{Array2, aview1};

use super::banded::{Band, BandRow};
use super::grid::NoiseGrid;
use crate::numerics::linalg::{entries_mut, row};

/// M = LDLᵀ and the mean at every node. Each table is p × nodes, so that nodes go side by side.
#[derive(Debug)]
pub(super) struct BandTables {
    /// L's entries below its diagonal.
    multipliers: Array2<f64>,
    /// D⁻¹
    variances: Array2<f64>,
    /// They average to 0.
    means: Array2<f64>,
}

impl BandTables {
    /// Also returns the average that is taken out of the means.
    pub fn new(band: &Band, grid: &NoiseGrid) -> (Self, Vec<f64>) {
        let size = band.share.diagonal.len();
        let nodes = grid.ratios.len();
        let w: Vec<f64> = grid.ratios.iter().map(|t| t.recip()).collect();
        let mut multipliers = Array2::zeros((size, nodes));
        let mut variances = Array2::zeros((size, nodes));
        let mut means = Array2::zeros((size, nodes));

        // Forwards: factor M, and solve Lz = g.
        let mut reciprocals = vec![0.0; nodes];
        let mut z = vec![0.0; nodes];
        for (k, BandRow { diagonal, off, gradient }) in band.rows().enumerate() {
            let multiplier = &mut entries_mut(&mut multipliers)[k * nodes..][..nodes];
            let mean = &mut entries_mut(&mut means)[k * nodes..][..nodes];
            for i in 0..nodes {
                multiplier[i] = (1.0 - w[i]) * off * reciprocals[i];
                reciprocals[i] = (w[i] + (1.0 - w[i]) * (diagonal - multiplier[i] * off)).recip();
                z[i] = gradient - multiplier[i] * z[i];
                mean[i] = (w[i] - 1.0) * z[i] * reciprocals[i];
            }
            entries_mut(&mut variances)[k * nodes..][..nodes].copy_from_slice(&reciprocals);
        }

        // Backwards: solve with Lᵀ.
        for k in (1..size).rev() {
            let (earlier, later) = entries_mut(&mut means)[(k - 1) * nodes..].split_at_mut(nodes);
            for ((mean, later), multiplier) in
                earlier.iter_mut().zip(later).zip(row(&multipliers, k))
            {
                *mean -= multiplier * *later;
            }
        }

        let average = means.dot(&aview1(&grid.weights)).to_vec();
        for (mut row, &average) in means.rows_mut().into_iter().zip(&average) {
            row -= average;
        }
        (Self { multipliers, variances, means }, average)
    }

    /// The mean and variance at each node of a function with these loadings.
    pub fn conditionals(&self, loadings: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let nodes = self.means.ncols();
        let mut offsets = vec![0.0; nodes];
        let mut variances = vec![0.0; nodes];
        let mut z = vec![0.0; nodes];
        for (k, loading) in loadings.iter().enumerate() {
            let multiplier = &row(&self.multipliers, k)[..nodes];
            let variance = &row(&self.variances, k)[..nodes];
            let mean = &row(&self.means, k)[..nodes];
            for i in 0..nodes {
                z[i] = loading - multiplier[i] * z[i];
                variances[i] += z[i] * z[i] * variance[i];
                offsets[i] += loading * mean[i];
            }
        }
        (offsets, variances)
    }

    /// Turns standard normals into a draw at one node.
    pub fn draw(&self, node: usize, normals: &mut [f64]) {
        let mut carried = 0.0;
        for (k, entry) in normals.iter_mut().enumerate().rev() {
            let deviation = *entry * self.variances[[k, node]].sqrt() - carried;
            *entry = self.means[[k, node]] + deviation;
            carried = self.multipliers[[k, node]] * deviation;
        }
    }
}
