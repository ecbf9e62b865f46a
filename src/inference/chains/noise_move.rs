//! Draws σ given a sum of squares: in closed form where its prior is conjugate, and else by slices.

use crate::inference::gaussian::Solver;
use crate::likelihood::Noise;
use crate::numerics::random::{Generator, slice};
use crate::posterior::Scale;

/// σ's moves, during which the terms' sds stay the same multiples of it.
pub(super) struct NoiseMove<'a> {
    pub solver: &'a Solver,
    pub point: &'a [f64],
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
