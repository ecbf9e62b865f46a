//! Draws σ and β from the cross-products that the terms leave.

use ndarray::Array2;

use super::noise_move::NoiseMove;
use super::state::ChainState;
use crate::inference::gaussian::{Coefficients, NormalRows, Shrunk, Solver, Triangle};
use crate::inference::layout::Layout;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, normal};

/// What a prior that is relative to σ says about it: as residuals of this norm from so many rows.
#[derive(Clone, Copy, Default)]
pub(super) struct PriorResiduals {
    pub norm: f64,
    pub rows: f64,
}

impl ChainState {
    /// For a model with no terms and no working weights, whose chain needs nothing whitened.
    pub(super) fn draw_alone(&mut self, solver: &Solver, rng: &mut Generator) {
        if let Coefficients::Shrunk(prior) = &solver.coefficients {
            self.draw_slopes(solver, prior, &prior.own, solver.statistics.rows(), rng);
        }
    }

    /// Returns the whitened coefficients.
    pub(super) fn draw_coefficients(
        &mut self,
        solver: &Solver,
        left: &Array2<f64>,
        rows: f64,
        rng: &mut Generator,
    ) -> Option<Vec<f64>> {
        match &solver.coefficients {
            Coefficients::Normal(prior) => self.draw_normal(solver, prior, left, rows, rng),
            Coefficients::Shrunk(prior) => {
                let triangle = prior.triangle(left, &solver.whitening)?;
                self.draw_slopes(solver, prior, &triangle, rows, rng);
                let solved = self.slopes.as_ref()?.solved.clone();
                Some(solver.coefficients.whitened(solved, &solver.whitening))
            }
        }
    }

    fn draw_normal(
        &mut self,
        solver: &Solver,
        prior: &NormalRows,
        left: &Array2<f64>,
        rows: f64,
        rng: &mut Generator,
    ) -> Option<Vec<f64>> {
        let unit = solver.whitening.unit;
        let sd = solver.layout.noise_sd(&self.point);
        let mut noise = NoiseMove { solver, point: &self.point, rows, sd };
        let solved = prior.solve(left, sd, unit)?;
        if prior.is_free_of_noise() {
            noise.rows -= solver.coefficients.flat_directions() as f64;
            noise.draw(solved.residual_norm(), rng);
        }
        let coefficients = solved.solve(&mut || noise.sd * normal(rng));
        if !prior.is_free_of_noise() {
            noise.draw(unit * residual_norm(left, &coefficients), rng);
        }
        self.set_noise_sd(&solver.layout, noise.sd);
        Some(coefficients)
    }

    fn draw_slopes(
        &mut self,
        solver: &Solver,
        prior: &Shrunk,
        triangle: &Triangle,
        rows: f64,
        rng: &mut Generator,
    ) {
        let Some(slopes) = &mut self.slopes else { return };
        let sd = solver.layout.noise_sd(&self.point);
        let rows = rows - prior.centered.first as f64;
        let mut noise = NoiseMove { solver, point: &self.point, rows, sd };
        slopes.step(prior, triangle, &mut noise, rng);
        self.set_noise_sd(&solver.layout, noise.sd);
        self.write_global_scale(&solver.layout);
    }

    pub(super) fn set_noise_sd(&mut self, layout: &Layout, sd: f64) {
        if let Some(k) = layout.noise_parameter() {
            self.point[k] = sd.ln();
        }
    }

    pub(super) fn prior_residuals(&self, solver: &Solver) -> PriorResiduals {
        match (&solver.coefficients, &self.slopes) {
            (Coefficients::Normal(prior), _) if prior.is_relative => {
                let squares = prior.squares(&self.unknowns[solver.layout.first_coefficient()..]);
                PriorResiduals {
                    norm: solver.whitening.unit * squares.sqrt(),
                    rows: prior.rows.nrows() as f64,
                }
            }
            (Coefficients::Shrunk(prior), Some(slopes)) if prior.is_relative => {
                let values = slopes.values().iter().zip(&slopes.sds);
                let misses: Vec<f64> = values.map(|(value, sd)| value / sd).collect();
                PriorResiduals { norm: linalg::norm(&misses), rows: misses.len() as f64 }
            }
            _ => PriorResiduals::default(),
        }
    }
}

/// ‖y − Xθ‖, from the upper triangle of the cross-products of [X y].
pub(super) fn residual_norm(products: &Array2<f64>, coefficients: &[f64]) -> f64 {
    let weights = [coefficients, &[-1.0]].concat();
    let of_row = |i: usize| {
        let row = &linalg::row(products, i)[i..];
        weights[i] * (2.0 * linalg::dot(row, &weights[i..]) - row[0] * weights[i])
    };
    (0..weights.len()).map(of_row).sum::<f64>().max(0.0).sqrt()
}
