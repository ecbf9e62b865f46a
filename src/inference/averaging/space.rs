//! A model space on some rows: its columns, priors and units.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, Axis, s};

use super::g_prior::Quadrature;
use super::noise::NoiseIntegral;
use super::partial::PartialAverage;
use super::{GPrior, MAX_CANDIDATES, ModelSpace};
use crate::error::{Error, Result, check};
use crate::inference::mixture::{Moments, Tails};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::marginal::ln_sum_exp;
use crate::posterior::check_residual_rows;
use crate::statistics::{Centered, Flat, Statistics};

/// The log prior of a subset that is not allowed. It is finite, so that sums of weights stay numbers.
pub(super) const RULED_OUT: f64 = -1e300;

/// A pivot is collinear within this many times the columns' rounding, and within these limits.
const PIVOT_MARGIN: f64 = 16.0;
const MIN_PIVOT: Range<f64> = 1e-10..1e-3;

/// A residual is surely real if it is over this share of y's norm and this many times its rounding.
const SURE_SHARE: f64 = 1e-3;
const SURE_MULTIPLE: f64 = 1e3;

#[derive(Debug)]
pub(super) struct Space {
    pub statistics: Statistics,
    pub settings: ModelSpace,
    pub centered: Centered,
    /// That of y about its mean.
    pub response_norm: f64,
    /// The slopes' indices: those that are always in, then the candidates'. A "position" is in this.
    pub order: Vec<usize>,
    pub always: usize,
    /// The positions of each candidate.
    pub spans: Vec<Range<usize>>,
    /// The triangle of the centred columns in that order and of y, all at unit norm.
    pub r: Array2<f64>,
    /// The same a column to a row, without the rows of zeros that it has when columns outnumber rows.
    columns: OnceLock<Array2<f64>>,
    /// A column this close to the span of a model's earlier ones is collinear with them.
    pub min_pivot: f64,
    /// By the number of slopes in the model.
    quadratures: Vec<OnceLock<Quadrature>>,
    /// By its number of candidates.
    pub ln_priors: Vec<f64>,
    /// A candidate, and one that it needs.
    needs: Vec<(usize, usize)>,
    pub noise: Arc<NoiseIntegral>,
}

impl Space {
    pub fn new(statistics: &Statistics, settings: &ModelSpace) -> Result<Self> {
        let candidates = settings.candidates(statistics)?;
        let is_kept = |j: &usize| Some(*j) == statistics.intercept() || settings.always.contains(j);
        let kept: Vec<usize> = (0..statistics.columns()).filter(is_kept).collect();
        statistics.check_identified(&Flat::Columns(kept.clone()))?;

        let centered = checked_centered(statistics, settings)?;
        let slopes = kept
            .iter()
            .chain(candidates.iter().flatten())
            .filter(|&&j| Some(j) != statistics.intercept());
        let order: Vec<usize> = slopes.map(|&j| centered.slope_of(j)).collect();
        let mut r = linalg::triangularize(
            &centered.r.select(Axis(1), &[&order[..], &[order.len()]].concat()),
        );
        let response_norm = centered.response_norm();
        r.column_mut(order.len()).mapv_inplace(|entry| entry / response_norm);
        let always = kept.len() - centered.first;
        let mut spans = Vec::<Range<usize>>::new();
        for columns in &candidates {
            let start = spans.last().map_or(always, |span| span.end);
            spans.push(start..start + columns.len());
        }
        let rounding = linalg::norm(&centered.rounding[..order.len()]);
        Ok(Self {
            statistics: statistics.clone(),
            settings: settings.clone(),
            min_pivot: (PIVOT_MARGIN * rounding).clamp(MIN_PIVOT.start, MIN_PIVOT.end),
            quadratures: (0..=order.len()).map(|_| OnceLock::new()).collect(),
            ln_priors: settings.model_prior.ln_weights(candidates.len())?,
            needs: needs_of(settings, &candidates, statistics.columns())?,
            noise: Arc::new(NoiseIntegral::new(
                settings.likelihood.noise, centered.degrees_of_freedom, response_norm,
            )?),
            response_norm,
            always,
            spans,
            centered,
            order,
            r,
            columns: OnceLock::new(),
        })
    }

    #[inline]
    pub fn quadrature(&self, slopes: usize) -> &Quadrature {
        let ModelSpace { g_prior, prior_width, absorbed, .. } = self.settings;
        let rows = || self.statistics.rows() + absorbed as f64;
        let make = || {
            g_prior.quadrature(slopes as f64, rows(), prior_width * prior_width, self.noise.clone())
        };
        self.quadratures[slopes].get_or_init(make)
    }

    /// The triangle of one model's columns and y.
    pub fn triangle(&self, positions: &[usize]) -> Array2<f64> {
        let with_y = [positions, &[self.order.len()]].concat();
        linalg::triangularize(&linalg::gather(self.columns().view(), &with_y).t())
    }

    pub fn columns(&self) -> &Array2<f64> {
        self.columns.get_or_init(|| {
            let is_used = |&i: &usize| linalg::row(&self.r, i).iter().any(|&entry| entry != 0.0);
            let used: Vec<usize> = (0..self.r.nrows()).filter(is_used).collect();
            linalg::row_major(&linalg::gather(self.r.view(), &used).t())
        })
    }

    /// The share of y's sum of squares that a model leaves, unless its columns are collinear.
    pub fn unexplained(&self, positions: &[usize]) -> Option<f64> {
        let triangle = self.triangle(positions);
        let size = positions.len();
        (self.always..size)
            .all(|k| triangle[[k, k]] > self.min_pivot)
            .then(|| triangle[[size, size]].powi(2).min(1.0))
    }

    #[inline]
    pub fn allows(&self, has: impl Fn(usize) -> bool) -> bool {
        self.needs.iter().all(|&(candidate, needed)| has(needed) || !has(candidate))
    }

    /// For a subset whose bit k says whether it has candidate k.
    #[inline]
    pub fn ln_prior_of(&self, chosen: u32) -> f64 {
        let is_allowed = self.allows(|k| chosen >> k & 1 == 1);
        if is_allowed { self.ln_priors[chosen.count_ones() as usize] } else { RULED_OUT }
    }

    /// ln of the priors' sum over the subsets, unless those are too many to sift.
    pub fn ln_prior_mass(&self) -> Option<f64> {
        let count = self.spans.len();
        if self.needs.is_empty() {
            let ln_factorial = |k: usize| libm::lgamma(k as f64 + 1.0);
            let of_size = |k: usize| {
                self.ln_priors[k] + ln_factorial(count) - ln_factorial(k) - ln_factorial(count - k)
            };
            return Some(ln_sum_exp((0..=count).map(of_size)));
        }
        (count <= MAX_CANDIDATES)
            .then(|| ln_sum_exp((0..1u32 << count).map(|chosen| self.ln_prior_of(chosen))))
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
            .chain(self.statistics.intercept())
            .collect();
        columns.sort_unstable();
        columns
    }

    /// One value for each slope, from one for each candidate.
    pub fn by_slope(&self, of_kept: f64, values: &Array1<f64>) -> Array1<f64> {
        let mut all = Array1::from_elem(self.order.len(), of_kept);
        for (span, &value) in self.spans.iter().zip(values) {
            for k in span.clone() {
                all[self.order[k]] = value;
            }
        }
        all
    }

    pub fn tails(&self) -> Tails {
        let index = self.noise.tail_index();
        Tails { noise: index, coefficients: index, ..Tails::LIGHT }
    }

    /// What turns the coefficient at a position into the caller's units.
    pub fn unit(&self, position: usize) -> f64 {
        match self.centered.norms[self.order[position]] {
            0.0 => 0.0,
            norm => self.response_norm / norm,
        }
    }

    /// The inclusion probabilities and the moments, from the average of all models.
    pub fn summarize(&self, average: &PartialAverage) -> Result<(Array1<f64>, Moments)> {
        let slopes = self.order.len();
        let entry = |position: usize| slopes - position;
        let noise_sd = self.response_norm * average.noise.variance.sqrt();
        let first = self.centered.first;
        let mut inclusion = Array1::zeros(slopes);
        let mut mean = Array1::zeros(first + slopes);
        let mut root = Array2::zeros((first + slopes, slopes + 2));
        if first == 1 {
            mean[0] = self.centered.response_mean;
            root[[0, 0]] = noise_sd / self.centered.root_weight;
        }
        for (k, &slope) in self.order.iter().enumerate() {
            inclusion[slope] = average.inclusion[entry(k)].min(1.0);
            mean[first + slope] = self.unit(k) * average.mean[entry(k)];
            let row = ndarray::aview1(average.root_row(entry(k)));
            root.slice_mut(s![first + slope, 1..=row.len()]).scaled_add(self.unit(k), &row);
        }
        check::representable("the averaged posterior", mean.iter().chain(&root))?;
        Ok((inclusion, Moments { mean, root, noise_sd, are_exact: true }))
    }
}

/// The settings' requirements among the candidates. A column that is in every model is never lacking.
fn needs_of(
    settings: &ModelSpace,
    candidates: &[Vec<usize>],
    columns: usize,
) -> Result<Vec<(usize, usize)>> {
    let candidate = |column: usize| {
        check::index("column", column, columns)?;
        Ok(candidates.iter().position(|own| own.contains(&column)))
    };
    let mut needs = Vec::new();
    for &(column, needed) in &settings.requirements {
        match (candidate(column)?, candidate(needed)?) {
            (Some(column), Some(needed)) => needs.push((column, needed)),
            (None, Some(_)) => {
                let reason =
                    "a column that is in every model requires a candidate; keep that one too";
                return Err(Error::Incompatible { reason });
            }
            (_, None) => {}
        }
    }
    Ok(needs)
}

/// Such a fit has unbounded evidence as g grows.
fn fits_with_rows_to_spare(centered: &Centered) -> Result<bool> {
    // The corner is at most the residual, and settles most cases without a decomposition.
    let slopes = centered.slopes();
    let norm = centered.response_norm();
    if centered.r[[slopes, slopes]] > SURE_SHARE * norm + SURE_MULTIPLE * centered.rounding[slopes]
    {
        return Ok(false);
    }
    let spectrum = centered.spectrum(&centered.unit_scales())?;
    Ok(spectrum.residual == 0.0 && (spectrum.values.len() as f64) < centered.degrees_of_freedom)
}

/// The centred rows, if every subset of them has an evidence.
fn checked_centered(statistics: &Statistics, settings: &ModelSpace) -> Result<Centered> {
    let g_prior = settings.g_prior;
    if let GPrior::Fixed(g) = g_prior {
        check::POSITIVE.scalar("g", g)?;
    }
    if statistics.tally().discounted {
        return Err(Error::NoEvidence { reason: "rows have been partly forgotten" });
    }
    let centered = Centered::new(statistics);
    centered.check_rows("model averaging")?;
    let mut may_vanish = false;
    if let Noise::Unknown(prior) = settings.likelihood.noise {
        check_residual_rows(prior, statistics, centered.degrees_of_freedom)?;
        may_vanish = prior.scale == 0.0;
    }
    if centered.response_norm() == 0.0
        || may_vanish && g_prior == GPrior::ZellnerSiow && fits_with_rows_to_spare(&centered)?
    {
        return Err(Error::PerfectFit);
    }
    Ok(centered)
}
