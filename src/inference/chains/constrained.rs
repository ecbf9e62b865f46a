//! Draws σ and β under sums and bounds.
//!
//! The bounded coefficients move first, with all the others integrated out. Given them the rest is
//! Gaussian again, so every other move of the chain holds as it is.

use std::f64::consts::FRAC_PI_2;

use ndarray::Array2;
use rand::RngExt;

use super::coefficients::residual_norm;
use super::noise_move::NoiseMove;
use super::slopes::GLOBAL_STEP;
use super::state::ChainState;
use crate::inference::gaussian::{Affine, Coefficients, ScaleLaw, Solved, Solver};
use crate::model::Limits;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, accepts, normal};
use crate::numerics::truncated::TruncatedNormal;

/// A journey is shortened until it has about this many bounces for each bounded coefficient. One with so
/// many times that is given up.
const USUAL_BOUNCES: usize = 400;
const MOST_OVER_USUAL: usize = 10;

/// Each lasts from this share of the travel time to all of it, so that none comes back to its start by
/// resonance.
const SHORTEST_SHARE: f64 = 0.7;

/// While it is being tuned, the travel time changes by this factor at each journey.
const TUNING_STEP: f64 = 1.5;

impl ChainState {
    /// Returns the whitened coefficients. `rows` are those that the eliminated effects leave.
    pub(super) fn draw_constrained(
        &mut self,
        solver: &Solver,
        left: &Array2<f64>,
        rows: f64,
        rng: &mut Generator,
    ) -> Option<Vec<f64>> {
        let Solver { layout, coefficients, conditions, whitening, .. } = solver;
        let mut solved =
            solver.solve_within_sums(left, &self.point, &self.ln_local_scales(solver))?;
        if let Some(region) = layout.region.as_ref().filter(|_| layout.has_bounds()) {
            self.move_bounded(solver, &region.limits, &solved, rng);
        }
        conditions.impose_held(&mut solved, &self.point[layout.bounded_parameters()]);
        let solved = self.rescale_constrained(solver, left, solved, rng);

        let mut noise =
            NoiseMove { solver, point: &self.point, rows, sd: layout.noise_sd(&self.point) };
        let is_free_of_noise = match coefficients {
            Coefficients::Normal(prior) => prior.is_free_of_noise(),
            Coefficients::Shrunk(prior) => prior.is_relative,
        };
        if is_free_of_noise {
            noise.rows += conditions.len() as f64 - coefficients.flat_directions() as f64;
            noise.draw(solved.residual_norm(), rng);
        }
        let drawn = solved.solve(&mut || noise.sd * normal(rng));
        let whitened = coefficients.whitened(drawn.clone(), whitening);
        if !is_free_of_noise {
            noise.draw(whitening.unit * residual_norm(left, &whitened), rng);
        }
        let noise_sd = noise.sd;
        self.set_noise_sd(layout, noise_sd);
        if let Coefficients::Shrunk(prior) = coefficients
            && let Some(slopes) = &mut self.slopes
        {
            slopes.solved = drawn;
            slopes.move_scales(prior, noise_sd, rng);
            self.write_global_scale(layout);
        }
        Some(whitened)
    }

    fn move_bounded(
        &mut self,
        solver: &Solver,
        limits: &[Limits],
        solved: &Solved,
        rng: &mut Generator,
    ) {
        let Solver { layout, conditions, .. } = solver;
        let mut given = solved.clone();
        conditions.impose_held(&mut given, &self.point[layout.bounded_parameters()]);
        let present = given.solve(&mut || 0.0);

        let noise_sd = layout.noise_sd(&self.point) / solved.unit;
        let mut law = TruncatedNormal {
            root: Array2::zeros((0, present.len())),
            lows: Vec::new(),
            highs: Vec::new(),
        };
        let mut means = Vec::new();
        let mut position = Vec::new();
        for (Affine { constant, weights }, Limits { low, high, .. }) in
            conditions.bounded.iter().zip(limits)
        {
            let (about_constant, loadings) = solved.law_of(weights);
            let mean = constant + about_constant;
            law.root.push_row(ndarray::aview1(&loadings)).expect("the widths agree");
            law.lows.push(low - mean);
            law.highs.push(high - mean);
            position.push((constant + linalg::dot(weights, &present)).clamp(*low, *high) - mean);
            means.push(mean);
        }
        law.root *= noise_sd;

        let usual = USUAL_BOUNCES * limits.len();
        let time = self.travel_time * rng.random_range(SHORTEST_SHARE..1.0);
        let bounces = law.travel(&mut position, time, MOST_OVER_USUAL * usual, rng);
        for (parameter, &k) in layout.bounded_parameters().zip(&conditions.held) {
            self.point[parameter] = means[k] + position[k];
        }
        if self.is_tuning {
            self.travel_time = match bounces {
                None => self.travel_time / MOST_OVER_USUAL as f64,
                Some(bounces) if bounces > usual => self.travel_time / TUNING_STEP,
                Some(_) => FRAC_PI_2.min(self.travel_time * TUNING_STEP),
            };
        }
    }

    /// A Metropolis step that scales τ and every sd together, with the free coefficients integrated out.
    fn rescale_constrained(
        &mut self,
        solver: &Solver,
        left: &Array2<f64>,
        solved: Solved,
        rng: &mut Generator,
    ) -> Solved {
        let Coefficients::Shrunk(prior) = &solver.coefficients else { return solved };
        if let ScaleLaw::Lasso { .. } = prior.law {
            return solved;
        }
        let noise_sd = solver.layout.noise_sd(&self.point);
        let scalars = solver.layout.scalar_parameters();
        let ln_density = |solved: &Solved, point: &[f64], ln_sds: &[f64]| {
            let ln_prior = prior.ln_prior(&point[scalars.clone()], ln_sds);
            ln_prior - solved.ln_determinant - 0.5 * (solved.residual_norm() / noise_sd).powi(2)
        };
        let ln_sds = self.ln_local_scales(solver);
        let ln_factor = GLOBAL_STEP * normal(rng);
        let mut point = self.point.clone();
        point[scalars.start] += ln_factor;
        let moved: Vec<f64> = ln_sds.iter().map(|ln| ln + ln_factor).collect();
        let Some(tried) = solver.solve(left, &point, &moved) else { return solved };
        let ln_ratio =
            ln_density(&tried, &point, &moved) - ln_density(&solved, &self.point, &ln_sds);
        let Some(slopes) = self.slopes.as_mut().filter(|_| accepts(ln_ratio, rng)) else {
            return solved;
        };
        slopes.scale_by(ln_factor.exp());
        self.point = point;
        tried
    }
}
