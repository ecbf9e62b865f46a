//! The posterior of whitened coefficients and the errors' own parameters.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayRef1, Axis, concatenate, s};
use rand::{Rng, RngExt};
use rand_distr::Gamma;

use super::Shape;
use crate::error::{Error, Result};
use crate::inference::mcmc::Target;
use crate::inference::noise::Rows;
use crate::inference::noise::whitening::Whitening;
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::linalg::Frame;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::{normal, slice};
use crate::posterior::Posterior;

/// A point is θ, then the rotated slopes of ln σ, then ln(σ/unit) unless σ is known, and then
/// ln(ν − 1) if ν is learned.
pub(super) struct Density {
    /// p × n
    u: Array2<f64>,
    e: Array1<f64>,
    counts: Option<Array1<f64>>,
    rows: f64,
    /// q × n: the columns of ln σ, standardised and then rotated to be orthogonal.
    z: Array2<f64>,
    /// From the rotated slopes to the caller's.
    unrotate: Array2<f64>,
    /// Aθ − d ~ N(0, I), at σ = unit if it is relative.
    prior: (Array2<f64>, Array1<f64>),
    is_relative: bool,
    noise: Noise,
    shape: Shape,
    unit: f64,
    /// Below this σ, the residuals are rounding.
    pub floor: f64,
    /// The coefficients in the draws' frame are `.0 + .1·θ`.
    unwhiten: (Array1<f64>, Array2<f64>),
}

impl Density {
    /// `z` is centred, and has no columns for Student-t errors.
    pub fn new(
        plain: &Posterior<f64>,
        shape: &Shape,
        rows: &Rows<'_>,
        z: Array2<f64>,
        frame: &Frame,
    ) -> Result<Self> {
        let (whitening, total) = (Whitening::new(plain)?, plain.statistics().rows());
        let ((u, e), counts) =
            (whitening.rows(rows), Array1::from_shape_fn(rows.y.len(), |i| rows.weight(i).1));
        let weighted = &z * &(&counts / total).sqrt().insert_axis(Axis(1));
        let sds = weighted.map_axis(Axis(0), linalg::norm);
        if let (Some(j), Shape::LogLinear { names, .. }) =
            (sds.iter().position(|&sd| sd == 0.0), shape)
        {
            return Err(Error::Constant { label: format!("the column {:?} of ln σ", names[j]) });
        }
        let standard = weighted / &sds;
        let rotation = if sds.is_empty() {
            Array2::zeros((0, 0))
        } else {
            linalg::symmetric_eigen(&standard.t().dot(&standard))?.1
        };
        let unrotate = rotation / sds.insert_axis(Axis(1));

        let (center, mut root) = whitening.coefficients();
        let shifted = |mut coefficients: Vec<f64>| {
            frame.shift_coefficients(&mut coefficients);
            Array1::from(coefficients)
        };
        root.columns_mut()
            .into_iter()
            .for_each(|mut column| shifted(column.to_vec()).assign_to(&mut column));
        let mut sizes: Vec<f64> = (0..e.len())
            .map(|i| rows.y[i].abs() * rows.weight(i).0.sqrt())
            .filter(|&size| size > 0.0)
            .collect();
        sizes.sort_by(f64::total_cmp);
        Ok(Self {
            u: linalg::row_major(&u.t()),
            e,
            counts: counts.iter().any(|&count| count != 1.0).then_some(counts),
            rows: total,
            z: linalg::row_major(&z.dot(&unrotate).t()),
            unrotate,
            prior: whitening.prior(plain.prior()),
            is_relative: plain.prior().is_relative_to_noise(),
            noise: plain.likelihood().noise,
            shape: shape.clone(),
            unit: whitening.unit,
            floor: 1e-15 * sizes.get(sizes.len() / 2).unwrap_or(&whitening.unit),
            unwhiten: (shifted(center.to_vec()), root),
        })
    }

    fn slopes(&self) -> Range<usize> {
        self.u.nrows()..self.u.nrows() + self.z.nrows()
    }

    fn ln_sd(&self, point: &ArrayRef1<f64>) -> f64 {
        if matches!(self.noise, Noise::Known { .. }) { 0.0 } else { point[self.slopes().end] }
    }

    fn nu(&self, point: &ArrayRef1<f64>) -> Option<f64> {
        let Shape::Student(fixed) = self.shape else { return None };
        Some(fixed.unwrap_or_else(|| 1.0 + point[point.len() - 1].exp()))
    }

    /// The plain model's answer, with ν = 5.
    pub fn start(&self) -> Array1<f64> {
        let scales = usize::from(!matches!(self.noise, Noise::Known { .. }));
        std::iter::repeat_n(0.0, self.slopes().end + scales)
            .chain((self.shape == Shape::Student(None)).then_some(4f64.ln()))
            .collect()
    }

    pub fn rough_sds(&self, point: &ArrayRef1<f64>) -> Array1<f64> {
        Array1::from_shape_fn(point.len(), |k| {
            if k < self.u.nrows() { self.ln_sd(point).exp() } else { self.rows.sqrt().recip() }
        })
    }

    fn residuals(&self, point: &ArrayRef1<f64>) -> Array1<f64> {
        &self.e - linalg::combine_rows(&point.slice(s![..self.u.nrows()]), &self.u)
    }

    /// Each row's σ²/σᵢ².
    fn precisions(&self, point: &ArrayRef1<f64>) -> Array1<f64> {
        linalg::combine_rows(&point.slice(s![self.slopes()]), &self.z)
            .mapv_into(|ln| (-2.0 * ln).min(600.0).exp())
    }

    fn total(&self, terms: Array1<f64>) -> f64 {
        self.counts.as_ref().map_or_else(|| terms.sum(), |counts| terms.dot(counts))
    }

    /// Σ ln(1 + multiple·r²), with one logarithm for many rows where their product allows.
    fn ln_kernels(&self, residuals: &Array1<f64>, multiple: f64) -> f64 {
        let kernel = |r: &f64| 1.0 + multiple * r * r;
        let (Some(residuals), None) = (residuals.as_slice(), &self.counts) else {
            return self.total(residuals.map(|r| kernel(r).ln()));
        };
        let of_chunk = |chunk: &[f64]| {
            let (mut lanes, (fours, rest)) = ([1.0; 4], chunk.as_chunks::<4>());
            fours
                .iter()
                .for_each(|four| lanes = std::array::from_fn(|k| lanes[k] * kernel(&four[k])));
            let product: f64 = lanes.into_iter().chain(rest.iter().map(kernel)).product();
            if product.is_finite() {
                product.ln()
            } else {
                chunk.iter().map(|r| kernel(r).ln()).sum()
            }
        };
        residuals.chunks(128).map(of_chunk).sum()
    }

    fn given_residuals(&self, point: &ArrayRef1<f64>, residuals: &Array1<f64>) -> f64 {
        let (ln_sd, (a, d)) = (self.ln_sd(point), &self.prior);
        let (precision, ln_prior_sd) =
            ((-2.0 * ln_sd).exp(), if self.is_relative { ln_sd } else { 0.0 });
        let mut ln = -self.rows * ln_sd - d.len() as f64 * ln_prior_sd;
        ln -= 0.5
            * (a.dot(&point.slice(s![..a.ncols()])) - d).pow2().sum()
            * (-2.0 * ln_prior_sd).exp();
        ln -= 0.5 * point.slice(s![self.slopes()]).pow2().sum();
        if let Noise::Unknown(prior) = self.noise {
            ln += if self.unit * ln_sd.exp() < self.floor {
                f64::NEG_INFINITY
            } else {
                prior.ln_density_of_ln_sd(ln_sd + self.unit.ln(), 0.0, 0.0)
            };
        }
        ln += match self.nu(point) {
            Some(nu) => {
                let ln_prior = if self.shape == Shape::Student(None) {
                    nu.ln() - 0.1 * nu + point[point.len() - 1]
                } else {
                    0.0
                };
                let ln_peak = Marginal::<f64>::student(0.0, 1.0, nu).ln_pdf(0.0);
                ln_prior + self.rows * ln_peak
                    - 0.5 * (nu + 1.0) * self.ln_kernels(residuals, precision / nu)
            }
            None => -0.5 * precision * self.total(self.precisions(point) * residuals * residuals),
        };
        if ln.is_nan() { f64::NEG_INFINITY } else { ln }
    }
}

impl Target for Density {
    const LOCAL_SHARE: f64 = 0.01;

    fn ln_density(&self, point: &ArrayRef1<f64>) -> f64 {
        self.given_residuals(point, &self.residuals(point))
    }

    /// Slices the errors' parameters one by one, and then draws θ by weighted least squares. A
    /// Student-t error is normal given a gamma weight.
    fn local_move(&self, point: &mut Array1<f64>, rng: &mut dyn Rng) {
        let (columns, residuals) = (self.u.nrows(), self.residuals(point));
        for k in columns..point.len() {
            point[k] = slice(point[k], 1.0, rng, |value| {
                point[k] = value;
                self.given_residuals(point, &residuals)
            });
        }
        let (precision, count) = ((-2.0 * self.ln_sd(point)).exp(), |i: usize| {
            self.counts.as_ref().map_or(1.0, |counts| counts[i])
        });
        let weights = match self.nu(point) {
            Some(nu) => Array1::from_shape_fn(residuals.len(), |i| {
                Gamma::new(
                    count(i) * (nu + 1.0) / 2.0,
                    2.0 / (nu + precision * residuals[i].powi(2)),
                )
                .map_or(0.0, |law| rng.sample(law))
            }),
            None => self.precisions(point) * Array1::from_shape_fn(residuals.len(), count),
        };
        let ((a, d), roots) = (&self.prior, (weights * precision).sqrt());
        let prior = concatenate![Axis(1), *a, d.view().insert_axis(Axis(1))]
            * if self.is_relative { precision.sqrt() } else { 1.0 };
        let mut r = Array2::zeros((columns + 1, columns + 1));
        linalg::stack(&mut r, &prior);
        linalg::stack(
            &mut r,
            &Array2::from_shape_fn((roots.len(), columns + 1), |(i, j)| {
                roots[i] * if j < columns { self.u[[j, i]] } else { self.e[i] }
            }),
        );
        let mut theta: Vec<f64> = (0..columns).map(|j| r[[j, columns]] + normal(rng)).collect();
        linalg::solve_triangular(&r, &mut theta);
        point.slice_mut(s![..columns]).assign(&ndarray::aview1(&theta));
    }

    fn record(&self, point: &ArrayRef1<f64>, values: &mut [f64]) {
        let coefficients =
            self.unwhiten.1.dot(&point.slice(s![..self.u.nrows()])) + &self.unwhiten.0;
        let (sd, slopes) = (
            self.unit * self.ln_sd(point).exp(),
            self.unrotate.dot(&point.slice(s![self.slopes()])),
        );
        let first = match &self.shape {
            Shape::LogLinear { center, .. } => Some(sd.ln() - slopes.dot(center)),
            Shape::Student(_) => self.nu(point),
        };
        let all = coefficients.into_iter().chain([sd]).chain(first).chain(slopes);
        values.iter_mut().zip(all).for_each(|(value, found)| *value = found);
    }
}
