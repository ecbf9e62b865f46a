//! A model space on some rows: its columns, priors and units.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis, s};

use super::g_prior::Quadrature;
use super::partial::PartialAverage;
use super::{GPrior, ModelSpace};
use crate::error::{Error, Result, check};
use crate::numerics::linalg;
use crate::predict::{Moments, Tails};
use crate::statistics::{Centered, Flat, Statistics};

#[derive(Debug)]
pub(super) struct Space {
    pub statistics: Statistics,
    pub settings: ModelSpace,
    pub centered: Centered,
    /// The slopes' indices: those that are always in, then the candidates'. A "position" is in this.
    pub order: Vec<usize>,
    pub always: usize,
    /// The positions of each candidate.
    pub spans: Vec<Range<usize>>,
    /// The triangle of the centred columns in that order and of y, all at unit norm.
    pub r: Array2<f64>,
    /// A column this close to the span of a model's earlier ones is collinear with them.
    pub min_pivot: f64,
    /// By the number of slopes in the model.
    quadratures: Vec<OnceLock<Quadrature>>,
    /// By its number of candidates.
    pub ln_priors: Vec<f64>,
}

impl Space {
    pub fn new(statistics: &Statistics, settings: &ModelSpace) -> Result<Self> {
        let candidates = settings.candidates(statistics)?;
        let is_kept = |j: &usize| Some(*j) == statistics.intercept() || settings.always.contains(j);
        let kept: Vec<usize> = (0..statistics.columns()).filter(is_kept).collect();
        statistics.check_identified(&Flat::Columns(kept.clone()))?;

        let centered = checked_centered(statistics, settings.g_prior)?;
        let slopes =
            kept.iter().chain(candidates.iter().flatten()).filter(|&&j| j != centered.frame.lead);
        let order: Vec<usize> = slopes.map(|&j| centered.slope_of(j)).collect();
        let mut r = linalg::triangularize(
            &centered.r.select(Axis(1), &[&order[..], &[order.len()]].concat()),
        );
        r.column_mut(order.len()).mapv_inplace(|entry| entry / centered.response_norm());
        let (always, mut spans) = (kept.len() - 1, Vec::<Range<usize>>::new());
        for columns in &candidates {
            let start = spans.last().map_or(always, |span| span.end);
            spans.push(start..start + columns.len());
        }
        Ok(Self {
            statistics: statistics.clone(),
            settings: settings.clone(),
            min_pivot: (16.0 * linalg::norm(&centered.rounding[..order.len()])).clamp(1e-10, 1e-3),
            quadratures: (0..=order.len()).map(|_| OnceLock::new()).collect(),
            ln_priors: settings.model_prior.ln_weights(candidates.len())?,
            always,
            spans,
            centered,
            order,
            r,
        })
    }

    #[inline]
    pub fn quadrature(&self, slopes: usize) -> &Quadrature {
        let make = || self.settings.g_prior.quadrature(slopes as f64, self.statistics.rows());
        self.quadratures[slopes].get_or_init(make)
    }

    /// The triangle of one model's columns and y.
    pub fn triangle(&self, positions: &[usize]) -> Array2<f64> {
        linalg::triangularize(&self.r.select(Axis(1), &[positions, &[self.order.len()]].concat()))
    }

    /// The share of y's sum of squares that a model leaves, unless its columns are collinear.
    pub fn unexplained(&self, positions: &[usize]) -> Option<f64> {
        let (triangle, size) = (self.triangle(positions), positions.len());
        (self.always..size)
            .all(|k| triangle[[k, k]] > self.min_pivot)
            .then(|| triangle[[size, size]].powi(2).min(1.0))
    }

    /// What turns the means in [`PartialAverage::noise`] into variances. With n ≤ 3 there are none,
    /// and any positive number keeps the pattern of zeros.
    pub fn noise_factor(&self) -> f64 {
        let rows = self.centered.degrees_of_freedom;
        if rows > 2.0 { (rows - 2.0).recip() } else { 1.0 }
    }

    /// The positions of the model with these candidates, which rise.
    pub fn positions_of(&self, candidates: impl IntoIterator<Item = usize>) -> Vec<usize> {
        (0..self.always).chain(candidates.into_iter().flat_map(|k| self.spans[k].clone())).collect()
    }

    /// The caller's columns in a model, the intercept among them.
    pub fn columns_of(&self, positions: &[usize]) -> Vec<usize> {
        let mut columns: Vec<usize> = positions
            .iter()
            .map(|&k| self.centered.column_of(self.order[k]))
            .chain([self.centered.frame.lead])
            .collect();
        columns.sort_unstable();
        columns
    }

    /// One value for each slope, from one for each candidate.
    pub fn by_slope(&self, of_kept: f64, values: &Array1<f64>) -> Array1<f64> {
        let mut all = Array1::from_elem(self.order.len(), of_kept);
        for (span, &value) in self.spans.iter().zip(values) {
            span.clone().for_each(|k| all[self.order[k]] = value);
        }
        all
    }

    pub fn tails(&self) -> Tails {
        let index = self.centered.degrees_of_freedom;
        Tails { noise: index, coefficients: index, ..Tails::LIGHT }
    }

    /// What turns the coefficient at a position into the caller's units.
    pub fn unit(&self, position: usize) -> f64 {
        match self.centered.norms[self.order[position]] {
            0.0 => 0.0,
            norm => self.centered.response_norm() / norm,
        }
    }

    /// The inclusion probabilities and the moments, from the average of all models.
    pub fn summarize(&self, average: &PartialAverage) -> Result<(Array1<f64>, Moments)> {
        let slopes = self.order.len();
        let entry = |position: usize| slopes - position;
        let noise_sd =
            self.centered.response_norm() * (average.noise.0 * self.noise_factor()).sqrt();
        let (mut inclusion, mut mean) = (Array1::zeros(slopes), Array1::zeros(slopes + 1));
        let mut root = Array2::zeros((slopes + 1, slopes + 2));
        (mean[0], root[[0, 0]]) =
            (self.centered.response_mean, noise_sd / self.centered.root_weight);
        for (k, &slope) in self.order.iter().enumerate() {
            inclusion[slope] = average.inclusion[entry(k)].min(1.0);
            mean[slope + 1] = self.unit(k) * average.mean[entry(k)];
            let row = ndarray::aview1(average.root_row(entry(k)));
            root.slice_mut(s![slope + 1, 1..=row.len()]).scaled_add(self.unit(k), &row);
        }
        check::representable("the averaged posterior", mean.iter().chain(&root))?;
        let tails = self.tails();
        Ok((inclusion, Moments { frame: self.centered.frame.clone(), mean, root, noise_sd, tails }))
    }
}

/// Such a fit has unbounded evidence as g grows.
fn fits_with_rows_to_spare(centered: &Centered) -> Result<bool> {
    // The corner is at most the residual, and settles most cases without a decomposition.
    let (slopes, norm) = (centered.slopes(), centered.response_norm());
    if centered.r[[slopes, slopes]] > 1e-3 * norm + 1e3 * centered.rounding[slopes] {
        return Ok(false);
    }
    let spectrum = centered.spectrum(&centered.unit_scales())?;
    Ok(spectrum.residual == 0.0 && (spectrum.values.len() as f64) < centered.degrees_of_freedom)
}

/// The centred rows, if every subset of them has an evidence.
fn checked_centered(statistics: &Statistics, g_prior: GPrior) -> Result<Centered> {
    if let GPrior::Fixed(g) = g_prior {
        check::POSITIVE.scalar("g", g)?;
    }
    if statistics.tally().discounted {
        return Err(Error::NoEvidence { reason: "rows have been partly forgotten" });
    }
    let centered = Centered::new(statistics);
    centered.check_rows("model averaging")?;
    if centered.response_norm() == 0.0
        || g_prior == GPrior::ZellnerSiow && fits_with_rows_to_spare(&centered)?
    {
        return Err(Error::PerfectFit);
    }
    Ok(centered)
}
