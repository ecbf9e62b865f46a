//! The Gibbs step that every sampler shares: β and σ, given a normal prior on the slopes.

use ndarray::{Array1, Array2, aview1, s};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

use crate::error::{Error, Result};
use crate::likelihood::{IMPROPER_NOISE, Noise};
use crate::linalg::{self, Factor};
use crate::posterior::Scale;
use crate::statistics::Centered;

/// Whether the slopes' prior is in their own units or a multiple of σ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Units {
    Own,
    Noise,
}

#[derive(Clone)]
pub(super) struct Regression<'a> {
    centered: &'a Centered,
    scales: Vec<f64>,
    noise: Noise,
    units: Units,
    /// The triangle of the scaled slopes, of any extra parameters (zero columns), and of y.
    pub data: Array2<f64>,
    /// The same with the prior's rows stacked on.
    pub joint: Factor,
    /// The scaled slopes, then the extra parameters.
    pub coefficients: Vec<f64>,
    pub noise_sd: f64,
}

impl<'a> Regression<'a> {
    /// Refuses rows that would leave the posterior of σ improper. `flat` counts the flat
    /// directions among the slopes, and `extra` the parameters that only the prior involves.
    pub fn new(
        centered: &'a Centered,
        scales: Vec<f64>,
        noise: Noise,
        units: Units,
        flat: usize,
        extra: usize,
    ) -> Result<Self> {
        let (slopes, rows) = (centered.slopes(), centered.degrees_of_freedom);
        let response_sd = centered.response_norm() / rows.max(1.0).sqrt();
        let noise_sd = match noise {
            Noise::Known { sd } => sd,
            Noise::Unknown(prior) => {
                if 2.0 * prior.shape + rows <= flat as f64 {
                    return Err(centered.too_few_rows(IMPROPER_NOISE));
                }
                if prior.scale == 0.0 {
                    // As many columns as rows always fit; a prior that scales with σ is proper
                    // even so.
                    let spectrum = centered.spectrum(&centered.unit_scales())?;
                    let saturated = units == Units::Noise
                        && spectrum.values.len() as f64 >= rows
                        && response_sd > 0.0;
                    if spectrum.residual == 0.0 && !saturated {
                        return Err(Error::PerfectFit);
                    }
                }
                prior.add_residual(response_sd)
            }
        };
        let (scaled, joint) = (centered.scaled(&scales), Factor::empty(slopes + extra));
        let mut data = joint.r.clone();
        data.slice_mut(s![..slopes, ..slopes]).assign(&scaled.slice(s![..-1, ..-1]));
        data.slice_mut(s![..slopes, -1]).assign(&scaled.slice(s![..-1, -1]));
        data[[slopes + extra, slopes + extra]] = scaled[[slopes, slopes]];
        Ok(Self {
            centered,
            scales,
            noise,
            units,
            data,
            joint,
            coefficients: vec![0.0; slopes + extra],
            noise_sd,
        })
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
    /// a constant.
    pub fn ln_evidence_kernel(&self) -> f64 {
        let (residual, scale) =
            (self.joint.residual_norm(), self.scale(self.joint.residual_norm()));
        let fit = match scale.is_known() {
            true => -0.5 * (residual / scale.value).powi(2),
            false => -scale.degrees_of_freedom * scale.value.ln(),
        };
        fit - self.joint.ln_determinant()
    }

    /// Draws β and σ under the prior last set. If that scales with σ, they are drawn jointly.
    pub fn draw(&mut self, rng: &mut dyn Rng) {
        if self.units == Units::Noise {
            self.noise_sd = self.scale(self.joint.residual_norm()).draw(rng);
        }
        let projections = self.joint.r.column(self.joint.columns());
        for (coefficient, projection) in self.coefficients.iter_mut().zip(projections) {
            *coefficient = projection + self.noise_sd * normal(rng);
        }
        linalg::solve_triangular(&self.joint.r, &mut self.coefficients);
        if self.units == Units::Own && matches!(self.noise, Noise::Unknown(_)) {
            self.noise_sd = self.scale(linalg::norm(&self.residuals())).draw(rng);
        }
    }

    /// y − Xβ, rotated into the triangle's rows.
    pub fn residuals(&self) -> Array1<f64> {
        &self.data.slice(s![.., -1])
            - &self.data.slice(s![.., ..-1]).dot(&aview1(&self.coefficients))
    }

    fn scale(&self, residual: f64) -> Scale {
        Scale::after(self.noise, residual, self.centered.degrees_of_freedom)
    }

    /// Draws the intercept, writes the coefficients and σ, and returns the rest of `values`.
    pub fn record<'v>(&self, rng: &mut dyn Rng, values: &'v mut [f64]) -> &'v mut [f64] {
        let Centered { first, means, root_weight, .. } = self.centered;
        let slopes = self.scales.len();
        if *first == 1 {
            values[0] = means[slopes] + self.noise_sd / root_weight * normal(rng);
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

pub(super) fn normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A draw of Exp(1), which is never 0.
pub(super) fn exponential(rng: &mut dyn Rng) -> f64 {
    rng.sample::<f64, _>(Exp1).max(1e-100)
}

/// A positive factor that starts chains apart, so that R-hat can see them meet.
pub(super) fn scatter(rng: &mut dyn Rng) -> f64 {
    normal(rng).exp()
}

/// A half-Cauchy s with scale A is s² | ν ~ InvGamma(½, 1/ν), ν ~ InvGamma(½, 1/A²). This draws 1/ν
/// given s² and A².
pub(super) fn half_cauchy_rate(square: f64, scale_squared: f64, rng: &mut dyn Rng) -> f64 {
    exponential(rng) / (square.recip() + scale_squared.recip())
}

/// Keeps a dimensionless variance where it can be inverted and multiplied.
pub(super) fn tame(variance: f64) -> f64 {
    variance.clamp(1e-150, 1e150)
}
