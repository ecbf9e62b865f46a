//! The Gibbs step that every sampler shares: β and σ, given a normal prior on the slopes.

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1, s};
use rand::Rng;

use crate::error::{Error, Result};
use crate::inference::mcmc::{Layout, Model};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::random::{exponential, normal, scatter, slice};
use crate::posterior::{Scale, check_residual_rows};
use crate::predict::Tails;
use crate::statistics::{Centered, Statistics};

/// Whether the slopes' prior is in their own units or a multiple of σ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Units {
    Own,
    Noise,
}

#[derive(Clone)]
pub(super) struct Regression {
    pub centered: Arc<Centered>,
    scales: Vec<f64>,
    noise: Noise,
    units: Units,
    /// The number of directions that the slopes' columns span.
    pub rank: usize,
    /// Those fit y exactly, so that only the prior tells σ from 0.
    pub saturated: bool,
    /// The order from which σ's moments are infinite.
    noise_tail: f64,
    /// The triangle of the scaled slopes, of any extra parameters (zero columns), and of y.
    pub data: Array2<f64>,
    /// The same with the prior's rows stacked on.
    pub joint: Factor,
    /// The scaled slopes.
    pub coefficients: Vec<f64>,
    pub noise_sd: f64,
}

impl Regression {
    /// Refuses rows that would leave the posterior of σ improper. `flat` counts the flat
    /// directions among the slopes.
    pub fn new(
        statistics: &Statistics,
        centered: Centered,
        scales: Vec<f64>,
        noise: Noise,
        units: Units,
        flat: usize,
    ) -> Result<Self> {
        let (slopes, rows) = (centered.slopes(), centered.degrees_of_freedom);
        let response_sd = centered.response_norm() / rows.max(1.0).sqrt();
        let spectrum = centered.spectrum(&centered.unit_scales())?;
        let (rank, saturated) = (spectrum.values.len(), spectrum.residual == 0.0);
        let (noise_sd, noise_tail) = match noise {
            Noise::Known { sd } => (sd, f64::INFINITY),
            Noise::Unknown(prior) => {
                let residual_rows = statistics.residual_rows(centered.first + flat);
                check_residual_rows(prior, statistics, residual_rows)?;
                // Near σ = 0 the density of ln σ goes as σ to minus this power. At a power of 0,
                // the prior of slopes that scale with σ still makes it fall.
                let power = 2.0 * prior.shape + rows - rank as f64;
                let falls =
                    power < 0.0 || power == 0.0 && units == Units::Noise && response_sd > 0.0;
                if prior.scale == 0.0 && saturated && !falls {
                    return Err(Error::PerfectFit);
                }
                let start = prior.add_residual(response_sd);
                (if start > 0.0 { start } else { 1.0 }, prior.tail_index(residual_rows))
            }
        };
        let (data, joint) = (linalg::row_major(&centered.scaled(&scales)), Factor::empty(slopes));
        Ok(Self {
            centered: Arc::new(centered),
            scales,
            noise,
            units,
            rank,
            saturated,
            noise_tail,
            data,
            joint,
            coefficients: vec![0.0; slopes],
            noise_sd,
        })
    }

    /// What this regression's chains write, given each hyperparameter's name and tail index.
    pub fn layout(
        &self,
        model: impl Model,
        statistics: &Statistics,
        hyperparameters: Vec<(String, f64)>,
    ) -> Layout {
        let mut tails = Tails { noise: self.noise_tail, ..Tails::LIGHT };
        if self.units == Units::Noise {
            tails.coefficients = self.noise_tail;
        } else if self.centered.first == 1 {
            let level = Array1::from_shape_fn(statistics.columns(), |k| f64::from(k == 0));
            tails.directions.push((level, self.noise_tail));
        }
        let (hyperparameter_names, hyperparameter_tails) = hyperparameters.into_iter().unzip();
        Layout {
            model: Arc::new(model),
            statistics: statistics.clone(),
            frame: self.centered.frame.clone(),
            tails,
            noise_is_known: self.noise_is_known(),
            hyperparameter_names,
            hyperparameter_tails,
        }
    }

    pub fn noise_is_known(&self) -> bool {
        matches!(self.noise, Noise::Known { .. })
    }

    /// What the prior's sds are multiples of.
    pub fn unit(&self) -> f64 {
        if self.units == Units::Noise { self.noise_sd } else { 1.0 }
    }

    /// Scattered prior sds, each wide enough for its column to explain y.
    pub fn starting_sds(&self, rng: &mut dyn Rng) -> Vec<f64> {
        let response = self.centered.response_norm().max(self.noise_sd) / self.unit();
        let sd = |(&norm, scale): (&f64, &f64)| {
            scatter(rng) * if norm > 0.0 { response * scale / norm } else { 1.0 }
        };
        self.centered.norms.iter().zip(&self.scales).map(sd).collect()
    }

    /// Stacks `count` prior rows on the data. `write_row` gets a row's index, what to multiply the
    /// row by, and a zeroed slice.
    pub fn set_prior(&mut self, count: usize, write_row: impl Fn(usize, f64, &mut [f64])) {
        let multiple = if self.units == Units::Noise { 1.0 } else { self.noise_sd };
        self.joint.r.assign(&self.data);
        self.joint.add_rows(count, |i, row| write_row(i, multiple, row));
    }

    /// Independent N(0, sd²) priors.
    pub fn set_prior_sds(&mut self, sd: impl Fn(usize) -> f64) {
        self.set_prior(self.coefficients.len(), |j, multiple, row| row[j] = multiple / sd(j));
    }

    /// The log evidence of a proper prior relative to the noise, less its own log determinant and
    /// a constant. σ is integrated out where that has a closed form.
    pub fn ln_evidence_kernel(&self) -> f64 {
        let residual = self.joint.residual_norm();
        let fit = if self.noise_is_known() || self.noise.half().is_some() {
            -0.5 * (residual / self.noise_sd).powi(2)
        } else {
            let scale = Scale::after(self.noise, residual, self.centered.degrees_of_freedom);
            -scale.degrees_of_freedom * scale.value.ln()
        };
        fit - self.joint.ln_determinant()
    }

    /// The log density of ln σ, up to a constant, given residuals of this norm from so many rows.
    pub fn ln_noise_density(&self, ln_sd: f64, residual: f64, rows: f64) -> f64 {
        let Noise::Unknown(prior) = self.noise else { return 0.0 };
        prior.ln_density_of_ln_sd(ln_sd, residual, rows)
    }

    /// Draws σ with β integrated out, under a prior in its own units that `set_prior` stacks with
    /// this many rows. Given β, a saturated fit's σ could hardly move.
    pub fn draw_noise_alone(
        &mut self,
        count: usize,
        set_prior: impl Fn(&mut Self),
        rng: &mut dyn Rng,
    ) {
        if self.saturated && self.units == Units::Own && !self.noise_is_known() {
            let rows =
                self.centered.degrees_of_freedom + count as f64 - self.coefficients.len() as f64;
            let ln_sd = slice(self.noise_sd.ln(), 1.0, rng, |ln_sd| {
                self.noise_sd = ln_sd.exp();
                set_prior(self);
                self.ln_noise_density(ln_sd, self.joint.residual_norm(), rows)
                    + count as f64 * ln_sd
                    - self.joint.ln_determinant()
            });
            self.noise_sd = ln_sd.exp();
        }
    }

    /// Draws β and σ under the prior last set. If that scales with σ, they are drawn jointly.
    pub fn draw(&mut self, rng: &mut dyn Rng) {
        if self.units == Units::Noise {
            self.draw_noise(self.joint.residual_norm(), rng);
        }
        let projections = self.joint.r.column(self.joint.columns());
        for (coefficient, projection) in self.coefficients.iter_mut().zip(projections) {
            *coefficient = projection + self.noise_sd * normal(rng);
        }
        linalg::solve_triangular(&self.joint.r, &mut self.coefficients);
        if self.units == Units::Own && matches!(self.noise, Noise::Unknown(_)) {
            self.draw_noise(linalg::norm(&self.residuals()), rng);
        }
    }

    /// y − Xβ, rotated into the triangle's rows.
    pub fn residuals(&self) -> Array1<f64> {
        &self.data.slice(s![.., -1])
            - &self.data.slice(s![.., ..-1]).dot(&aview1(&self.coefficients))
    }

    fn draw_noise(&mut self, residual: f64, rng: &mut dyn Rng) {
        let rows = self.centered.degrees_of_freedom;
        self.noise_sd = match self.noise.half() {
            None => Scale::after(self.noise, residual, rows).draw(rng),
            Some(_) => {
                let ln_density = |ln_sd| self.ln_noise_density(ln_sd, residual, rows);
                slice(self.noise_sd.ln(), 1.0, rng, ln_density).exp()
            }
        };
    }

    /// Draws the intercept, writes the coefficients and σ, and returns the rest of `values`.
    pub fn record<'v>(&self, rng: &mut dyn Rng, values: &'v mut [f64]) -> &'v mut [f64] {
        let Centered { first, response_mean, root_weight, .. } = &*self.centered;
        let slopes = self.scales.len();
        if *first == 1 {
            values[0] = response_mean + self.noise_sd / root_weight * normal(rng);
        }
        for ((value, coefficient), scale) in
            values[*first..].iter_mut().zip(&self.coefficients).zip(&self.scales)
        {
            *value = coefficient / scale;
        }
        values[first + slopes] = self.noise_sd;
        &mut values[first + slopes + 1..]
    }
}

/// A half-Cauchy s with scale A is s² | ν ~ InvGamma(½, 1/ν), ν ~ InvGamma(½, 1/A²). This draws 1/ν
/// given s² and A².
pub(super) fn half_cauchy_rate(square: f64, scale_squared: f64, rng: &mut dyn Rng) -> f64 {
    exponential(rng) / (square.recip() + scale_squared.recip())
}

/// Keeps a dimensionless variance where it can be inverted and multiplied.
pub(super) fn bounded(variance: f64) -> f64 {
    variance.clamp(1e-150, 1e150)
}
