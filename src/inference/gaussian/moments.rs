//! A first guess at the terms' sds by the method of moments, which needs no factor.
//!
//! Take one column z of a term, and the iid model's residuals e, of variance T. In a group with
//! n = zᵀz and s = zᵀe, E(s²/n) is about T + τ²(n − w), where w is a row's mean weight and τ the
//! column's sd. The other terms count as noise, so the guess is good where groups are many and crossed.

use super::Solver;
use crate::numerics::linalg;

/// No variance is guessed to be a smaller share of T than this.
const LEAST_SHARE: f64 = 0.01;

impl Solver {
    /// For a model with no smooths.
    pub fn start_by_moments(&self) -> Vec<f64> {
        let layout = &self.layout;
        let rows = self.statistics.rows() + self.rank as f64;
        let outcome = self.products.width() - 1;
        let total = self.products.dense[[outcome, outcome]] / self.residual_rows();
        let mut point = vec![0.0; layout.parameters()];
        let mut noise = total;
        for (placed, products) in layout.grouped.iter().zip(&self.products.grouped) {
            let Some(covariance) = &placed.covariance else { continue };
            for (column, parameter) in covariance.sds().enumerate() {
                let mut excess = 0.0;
                let mut weight = 0.0;
                for effect in (column..products.nrows()).step_by(covariance.size()) {
                    let sums = linalg::row(products, effect);
                    let squares = sums[column];
                    if squares > 0.0 {
                        excess += sums[sums.len() - 1].powi(2) / squares - total;
                        weight += squares;
                    }
                }
                let spare_weight = weight * (1.0 - placed.repeats() as f64 / rows);
                let variance = (excess / spare_weight).max(LEAST_SHARE * total * rows / weight);
                point[parameter] = 0.5 * variance.ln();
                noise -= variance * weight / rows;
            }
        }
        let ln_noise = match layout.noise_parameter() {
            Some(_) => 0.5 * noise.max(LEAST_SHARE * total).ln(),
            None => (layout.noise_sd(&point) / self.whitening.unit).ln(),
        };
        for parameter in layout.covariances().flat_map(|covariance| covariance.sds()) {
            point[parameter] -= ln_noise;
        }
        if let Some(parameter) = layout.noise_parameter() {
            point[parameter] = ln_noise + self.whitening.unit.ln();
        }
        point
    }
}
