//! What the moves of ridge, the lasso and the horseshoe share: β and σ given the slopes' sds, in
//! O(p³) a draw.

use ndarray::{Array1, Array2, ArrayView1, aview1, s};

use super::noise_move::NoiseMove;
use crate::inference::gaussian::{ScaleLaw, Shrunk, Triangle};
use crate::numerics::linalg::{self, Factor};
use crate::numerics::random::{Generator, accepts, normal, scatter, slice};

/// The product of any two variances within these is a normal float.
const LEAST_VARIANCE: f64 = 1e-150;
const MOST_VARIANCE: f64 = 1e150;

/// The sd of a proposed step in ln τ.
pub(super) const GLOBAL_STEP: f64 = 0.8;

#[derive(Clone)]
pub(super) struct Slopes {
    /// The intercept's coefficient, if there is one, and then the shrunk ones.
    pub solved: Vec<f64>,
    pub sds: Vec<f64>,
    /// τ or λ.
    pub global: f64,
    /// The rows' triangle with the prior stacked on, and room for another.
    joint: Factor,
    spare: Factor,
}

impl Slopes {
    /// With scattered sds, each wide enough for its column to explain y.
    pub fn new(prior: &Shrunk, noise_sd: f64, rng: &mut Generator) -> Self {
        let count = prior.standardized.len();
        let unit = if prior.is_relative { noise_sd } else { 1.0 };
        let response = prior.centered.response_norm().max(noise_sd) / unit;
        let sd = |column: ArrayView1<'_, f64>| match linalg::norm(column) {
            0.0 => scatter(rng),
            norm => scatter(rng) * response / norm,
        };
        let mut sds: Vec<f64> =
            prior.own.slopes.columns().into_iter().take(count).map(sd).collect();
        let global = match prior.law {
            ScaleLaw::Lasso { lambda, .. } => lambda,
            ScaleLaw::Horseshoe { scale, ceiling } => (scale * scatter(rng).sqrt()).min(ceiling),
            ScaleLaw::Ridge { scale } => scale * scatter(rng),
        };
        if let ScaleLaw::Ridge { .. } = prior.law {
            sds.fill(global);
        }
        let solved = vec![0.0; prior.centered.first + count];
        Self { solved, sds, global, joint: Factor::empty(count), spare: Factor::empty(count) }
    }

    /// The shrunk coefficients.
    pub fn values(&self) -> &[f64] {
        &self.solved[self.solved.len() - self.sds.len()..]
    }

    pub fn values_and_sds(&mut self) -> (&mut [f64], &mut [f64]) {
        let first = self.solved.len() - self.sds.len();
        (&mut self.solved[first..], &mut self.sds)
    }

    pub fn step(
        &mut self,
        prior: &Shrunk,
        triangle: &Triangle,
        noise: &mut NoiseMove<'_>,
        rng: &mut Generator,
    ) {
        let data = &triangle.slopes;
        match prior.law {
            ScaleLaw::Ridge { scale } => {
                self.rescale(data, scale, f64::INFINITY, noise, rng);
                self.draw_relative(noise, rng);
                self.draw_ridge_scale(scale, noise.sd, rng);
            }
            ScaleLaw::Horseshoe { scale, ceiling } => {
                self.rescale(data, scale, ceiling, noise, rng);
                self.draw_relative(noise, rng);
                let locals = self.sweep_locals(data, scale, noise.sd, rng);
                self.draw_horseshoe_scales(locals, scale, ceiling, noise.sd, rng);
            }
            ScaleLaw::Lasso { gamma, .. } if prior.is_relative => {
                stack(&mut self.joint, data, &self.sds, 1.0);
                self.draw_relative(noise, rng);
                self.move_lasso(gamma, noise.sd, rng);
            }
            ScaleLaw::Lasso { gamma, .. } => {
                self.draw_in_own_units(data, prior.is_saturated, noise, rng);
                self.move_lasso(gamma, 1.0, rng);
            }
        }
        if let [pivot, beside @ .., projection] = &triangle.level[..] {
            let explained = linalg::dot(beside, self.values());
            self.solved[0] = (projection - explained + noise.sd * normal(rng)) / pivot;
        }
    }

    /// A Metropolis step that scales τ and every sd together, with β integrated out. Gibbs steps
    /// alone move τ slowly when most coefficients are near 0. It leaves the prior stacked.
    fn rescale(
        &mut self,
        data: &Array2<f64>,
        scale: f64,
        ceiling: f64,
        noise: &NoiseMove<'_>,
        rng: &mut Generator,
    ) {
        let ln_factor = GLOBAL_STEP * normal(rng);
        let factor = ln_factor.exp();
        stack(&mut self.joint, data, &self.sds, 1.0);
        if self.global * factor > ceiling {
            return;
        }
        stack(&mut self.spare, data, &self.sds, factor.recip());
        let ln_evidence =
            |joint: &Factor| noise.ln_likelihood(joint.residual_norm()) - joint.ln_determinant();
        let square = (self.global / scale).powi(2);
        let ln_ratio = ln_evidence(&self.spare) - ln_evidence(&self.joint)
            + (1.0 - self.sds.len() as f64) * ln_factor
            + ((1.0 + square) / (1.0 + square * factor * factor)).ln();
        if accepts(ln_ratio, rng) {
            std::mem::swap(&mut self.joint, &mut self.spare);
            self.scale_by(factor);
        }
    }

    pub fn scale_by(&mut self, factor: f64) {
        for sd in self.sds.iter_mut() {
            *sd *= factor;
        }
        self.global *= factor;
    }

    /// Draws the sds and τ or λ, and leaves the coefficients as they are.
    pub fn move_scales(&mut self, prior: &Shrunk, noise_sd: f64, rng: &mut Generator) {
        match prior.law {
            ScaleLaw::Ridge { scale } => self.draw_ridge_scale(scale, noise_sd, rng),
            ScaleLaw::Horseshoe { scale, ceiling } => {
                self.draw_horseshoe_scales(self.locals(scale), scale, ceiling, noise_sd, rng);
            }
            ScaleLaw::Lasso { gamma, .. } if prior.is_relative => {
                self.move_lasso(gamma, noise_sd, rng)
            }
            ScaleLaw::Lasso { gamma, .. } => self.move_lasso(gamma, 1.0, rng),
        }
    }

    /// σ and β together, under the stacked prior.
    fn draw_relative(&mut self, noise: &mut NoiseMove<'_>, rng: &mut Generator) {
        noise.draw(self.joint.residual_norm(), rng);
        self.draw_values(noise.sd, rng);
    }

    fn draw_values(&mut self, noise_sd: f64, rng: &mut Generator) {
        let first = self.solved.len() - self.sds.len();
        let values = &mut self.solved[first..];
        let projections = self.joint.r.column(values.len());
        for (value, projection) in values.iter_mut().zip(projections) {
            *value = projection + noise_sd * normal(rng);
        }
        linalg::solve_triangular(&self.joint.r, values);
    }

    /// Given β, a saturated fit's σ could hardly move, so there it first moves with β integrated out.
    fn draw_in_own_units(
        &mut self,
        data: &Array2<f64>,
        is_saturated: bool,
        noise: &mut NoiseMove<'_>,
        rng: &mut Generator,
    ) {
        if is_saturated && !noise.is_known() {
            let ln_density = |ln_sd: f64| {
                stack(&mut self.joint, data, &self.sds, ln_sd.exp());
                noise.ln_density(ln_sd, self.joint.residual_norm(), noise.rows)
                    + self.sds.len() as f64 * ln_sd
                    - self.joint.ln_determinant()
            };
            noise.sd = slice(noise.sd.ln(), 1.0, rng, ln_density).exp();
        }
        stack(&mut self.joint, data, &self.sds, noise.sd);
        self.draw_values(noise.sd, rng);
        noise.draw(linalg::norm(&self.residuals(data)), rng);
    }

    /// y − Xβ, rotated into the triangle's rows.
    pub fn residuals(&self, data: &Array2<f64>) -> Array1<f64> {
        &data.slice(s![.., -1]) - &data.slice(s![.., ..-1]).dot(&aview1(self.values()))
    }

    fn draw_ridge_scale(&mut self, scale: f64, noise_sd: f64, rng: &mut Generator) {
        let size = linalg::norm(self.values()) / noise_sd;
        let count = self.sds.len() as f64;
        let ln_density =
            |ln: f64| -count * ln - 0.5 * (size / ln.exp()).powi(2) - (ln - scale.ln()).cosh().ln();
        self.global = slice(self.global.ln(), 1.0, rng, ln_density).exp();
        self.sds.fill(self.global);
    }
}

/// Makes `joint` the data's triangle with a row of multiple/sd for each slope stacked on.
fn stack(joint: &mut Factor, data: &Array2<f64>, sds: &[f64], multiple: f64) {
    joint.r.assign(data);
    joint.add_rows(sds.len(), |j, row| row[j] = multiple / sds[j]);
}

/// Keeps a dimensionless variance where it can be inverted and multiplied.
pub(super) fn bounded(variance: f64) -> f64 {
    variance.clamp(LEAST_VARIANCE, MOST_VARIANCE)
}
