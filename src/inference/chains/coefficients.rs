//! Draws σ and β from the cross-products that the terms leave.

use super::state::State;
use ndarray::Array2;

use crate::inference::gaussian::{Coefficients, NormalRows, Shrunk, Solver, Triangle};
use crate::inference::layout::Layout;
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, normal, slice};
use crate::posterior::Scale;

/// σ's moves, during which the terms' sds stay the same multiples of it.
pub(super) struct NoiseMove<'a> {
    solver: &'a Solver,
    point: &'a [f64],
    /// The rows that are left when flat directions have been integrated out.
    pub rows: f64,
    pub sd: f64,
}

impl NoiseMove<'_> {
    pub fn is_known(&self) -> bool {
        self.solver.layout.known_sd.is_some()
    }

    fn is_conjugate(&self) -> bool {
        let has_scales = self.solver.layout.term_parameters() > 0;
        !self.is_known() && self.solver.noise.half().is_none() && !has_scales
    }

    /// The log density of ln σ, up to a constant, given residuals of this norm from so many rows.
    pub fn ln_density(&self, ln_sd: f64, residual: f64, rows: f64) -> f64 {
        let Noise::Unknown(prior) = self.solver.noise else { return 0.0 };
        prior.ln_density_of_ln_sd(ln_sd, residual, rows)
            + self.solver.layout.ln_term_prior(self.point, ln_sd)
    }

    /// The log likelihood of residuals of this norm, up to a constant. σ is integrated out where that
    /// has a closed form, and must then be drawn next.
    pub fn ln_likelihood(&self, residual: f64) -> f64 {
        if !self.is_conjugate() {
            return -0.5 * (residual / self.sd).powi(2);
        }
        let scale = Scale::after(self.solver.noise, residual, self.rows);
        -scale.degrees_of_freedom * scale.value.ln()
    }

    pub fn draw(&mut self, residual: f64, rng: &mut Generator) {
        if self.is_conjugate() {
            self.sd = Scale::after(self.solver.noise, residual, self.rows).draw(rng);
        } else if !self.is_known() {
            let ln_density = |ln_sd| self.ln_density(ln_sd, residual, self.rows);
            self.sd = slice(self.sd.ln(), 1.0, rng, ln_density).exp();
        }
    }
}

impl State {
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
                self.draw_slopes(
                    solver,
                    prior,
                    &prior.triangle(left, &solver.whitening)?,
                    rows,
                    rng,
                );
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

    fn set_noise_sd(&mut self, layout: &Layout, sd: f64) {
        if let Some(k) = layout.noise_parameter() {
            self.point[k] = sd.ln();
        }
    }

    /// What β's prior says about σ, if it is relative to it: as residuals of this norm from so many
    /// rows.
    pub(super) fn prior_residuals(&self, solver: &Solver) -> (f64, f64) {
        match (&solver.coefficients, &self.slopes) {
            (Coefficients::Normal(prior), _) if prior.is_relative => {
                let squares = prior.squares(&self.unknowns[solver.layout.first_coefficient()..]);
                (solver.whitening.unit * squares.sqrt(), prior.rows.nrows() as f64)
            }
            (Coefficients::Shrunk(prior), Some(slopes)) if prior.is_relative => {
                let values = slopes.values().iter().zip(&slopes.sds);
                let misses: Vec<f64> = values.map(|(value, sd)| value / sd).collect();
                (linalg::norm(&misses), misses.len() as f64)
            }
            _ => (0.0, 0.0),
        }
    }
}

/// ‖y − Xθ‖, from the upper triangle of the cross-products of [X y].
fn residual_norm(products: &Array2<f64>, coefficients: &[f64]) -> f64 {
    let weights = [coefficients, &[-1.0]].concat();
    let of_row = |i: usize| {
        let row = &linalg::row(products, i)[i..];
        weights[i] * (2.0 * linalg::dot(row, &weights[i..]) - row[0] * weights[i])
    };
    (0..weights.len()).map(of_row).sum::<f64>().max(0.0).sqrt()
}
