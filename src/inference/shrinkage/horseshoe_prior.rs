//! The horseshoe: βⱼ ~ N(0, σ²sⱼ²), sⱼ ~ half-Cauchy(τ), τ ~ half-Cauchy(τ₀).

use ndarray::Array2;
use rand::Rng;

use super::regression::{Regression, Units, bounded, half_cauchy_rate};
use crate::error::{Result, check};
use crate::inference::mcmc::{Chain, Layout, Model, SampledPosterior, Sampler};
use crate::likelihood::Likelihood;
use crate::numerics::linalg;
use crate::numerics::random::{accepts, exponential, normal, scatter};
use crate::posterior::draw_gamma;
use crate::statistics::{Centered, Scaling, Statistics};

/// The sd of a proposed step in ln τ.
const GLOBAL_STEP: f64 = 0.8;

/// The same for one ln sⱼ, which has to cross from noise to signal.
const LOCAL_STEP: f64 = 3.0;

/// Passes over the slopes, one at a time, for each draw of them all together.
const SWEEPS: usize = 4;

/// The scale τ₀ of the horseshoe's global half-Cauchy. A plain number converts to `Fixed`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum GlobalScale {
    /// As `ExpectedEffects`, with one effect for every ten rows, and at most half the slopes.
    #[default]
    Automatic,
    /// About k of the p slopes are far from 0: τ₀ = k/((p − k)·√n) for standardised columns, after
    /// Piironen and Vehtari (2017).
    ExpectedEffects(f64),
    /// τ₀ itself.
    Fixed(f64),
}

impl From<f64> for GlobalScale {
    fn from(scale: f64) -> Self {
        Self::Fixed(scale)
    }
}

/// Samples the posterior under the horseshoe prior on the slopes, in O(p³) a draw.
///
/// βⱼ ~ N(0, σ²τ²λⱼ²), with each λⱼ standard half-Cauchy and τ half-Cauchy with the
/// [`GlobalScale`]. τ is sampled as the hyperparameter `"tau"`.
///
/// When the columns can fit any y and σ is unknown, many small effects are the same as noise, and
/// the rows cannot tell σ from 0. τ is then cut off where the prior would expect one effect for
/// every five rows, or twice the expected number if that is more.
///
/// ```
/// use bayeslm::shrinkage::horseshoe;
/// use bayeslm::{Likelihood, Scaling, Statistics, mcmc::Sampler, ndarray::array};
///
/// let statistics = Statistics::from_rows(&array![[0.0, 1.0], [1.0, 0.0]], &array![10.0, 1.0])?;
/// let noise = Likelihood::known_sd(1.0)?;
/// let mean = horseshoe(&statistics, noise, 1.0, Scaling::AsGiven, &Sampler::seeded(1))?.mean();
///
/// // The weak effect loses two fifths, and the strong one next to nothing.
/// assert!(mean[0] < 0.7 && mean[1] > 9.7);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If a setting is out of range, a column to be standardised does not vary, or the posterior of σ
/// is improper.
pub fn horseshoe(
    statistics: &Statistics,
    likelihood: Likelihood<f64>,
    global_scale: impl Into<GlobalScale>,
    scaling: Scaling,
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    Horseshoe { likelihood, global_scale: global_scale.into(), scaling }.sample(statistics, sampler)
}

#[derive(Clone, Debug)]
pub(crate) struct Horseshoe {
    pub likelihood: Likelihood<f64>,
    pub global_scale: GlobalScale,
    pub scaling: Scaling,
}

impl Horseshoe {
    #[cfg(feature = "serde")]
    pub fn layout(&self, statistics: &Statistics) -> Result<Layout> {
        Ok(self.prepare(statistics)?.0)
    }

    fn prepare(&self, statistics: &Statistics) -> Result<(Layout, HorseshoeChain)> {
        let centered = Centered::new(statistics);
        let (slopes, rows) = (centered.slopes() as f64, centered.degrees_of_freedom);
        let scales = centered.scales_in_noise(self.scaling, statistics)?;
        let regression =
            Regression::new(statistics, centered, scales, self.likelihood.noise, Units::Noise, 0)?;
        let columns =
            regression.data.slice(ndarray::s![..-1, ..-1]).t().as_standard_layout().into_owned();
        // The τ at which the prior expects this many effects.
        let column_norm = linalg::norm(&columns) / slopes.sqrt();
        let scale_for = |effects: f64| match column_norm > 0.0 {
            true => effects / (slopes - effects).max(0.0) / column_norm,
            false => 1.0,
        };
        let (global_scale, effects) = match self.global_scale {
            GlobalScale::Automatic => (scale_for((0.1 * rows).min(0.5 * slopes)), 0.0),
            GlobalScale::ExpectedEffects(effects) => {
                check::PROBABILITY
                    .scalar("the expected effects' share of the slopes", effects / slopes)?;
                (scale_for(effects), effects)
            }
            GlobalScale::Fixed(scale) => (check::POSITIVE.scalar("global_scale", scale)?, 0.0),
        };
        let is_cut = regression.rank as f64 >= rows && rows > 0.0 && !regression.noise_is_known();
        let ceiling =
            if is_cut { scale_for((0.2 * rows).max(2.0 * effects)) } else { f64::INFINITY };
        let tail = if ceiling.is_finite() { f64::INFINITY } else { 1.0 + regression.rank as f64 };
        let mut layout =
            regression.layout(self.clone(), statistics, vec![("tau".to_owned(), tail)]);
        // A slope that no row sees keeps its Cauchy tails.
        let first = regression.centered.first;
        for (j, _) in regression.centered.norms.iter().enumerate().filter(|(_, norm)| **norm == 0.0)
        {
            let unit = (0..statistics.columns()).map(|k| f64::from(k == first + j)).collect();
            layout.tails.directions.push((unit, 1.0));
        }
        let chain = HorseshoeChain {
            proposal: regression.clone(),
            regression,
            columns,
            locals: Vec::new(),
            global: 1.0,
            global_scale,
            ceiling: (ceiling / global_scale).powi(2),
        };
        Ok((layout, chain))
    }
}

impl Model for Horseshoe {
    fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<SampledPosterior> {
        let (layout, chain) = self.prepare(statistics)?;
        layout.sample(sampler, |rng| {
            let local = |sd: &f64| bounded((sd / chain.global_scale).powi(2));
            let locals = chain.regression.starting_sds(rng).iter().map(local).collect();
            HorseshoeChain { locals, global: scatter(rng).min(chain.ceiling), ..chain.clone() }
        })
    }
}

#[derive(Clone)]
struct HorseshoeChain {
    regression: Regression,
    proposal: Regression,
    /// The slopes' columns of the regression's triangle, as rows.
    columns: Array2<f64>,
    /// (sⱼ/τ₀)²
    locals: Vec<f64>,
    /// (τ/τ₀)², and the most that it may be.
    global: f64,
    ceiling: f64,
    global_scale: f64,
}

impl HorseshoeChain {
    /// A Metropolis step that scales τ and every sⱼ together, with β and σ integrated out. Gibbs
    /// steps alone move τ slowly when most coefficients are near 0.
    fn rescale(&mut self, rng: &mut dyn Rng) {
        let ln_factor = GLOBAL_STEP * normal(rng);
        let (factor, sd) = (ln_factor.exp(), |j: usize| self.global_scale * self.locals[j].sqrt());
        self.regression.set_prior_sds(sd);
        let proposed = self.global * factor * factor;
        if proposed > self.ceiling {
            return;
        }
        self.proposal.noise_sd = self.regression.noise_sd;
        self.proposal.set_prior_sds(|j| factor * sd(j));
        let ln_ratio = self.proposal.ln_evidence_kernel() - self.regression.ln_evidence_kernel()
            + (1.0 - self.locals.len() as f64) * ln_factor
            + ((1.0 + self.global) / (1.0 + proposed)).ln();
        if accepts(ln_ratio, rng) {
            std::mem::swap(&mut self.regression.joint, &mut self.proposal.joint);
            self.locals.iter_mut().for_each(|local| *local *= factor * factor);
            self.global = proposed;
        }
    }

    /// Moves each sⱼ with its own βⱼ integrated out, and then draws that. Given βⱼ, a small sⱼ
    /// stays small.
    fn sweep(&mut self, residuals: &mut [f64], rng: &mut dyn Rng) {
        let (noise_sd, unit) = (self.regression.noise_sd, self.global_scale);
        let columns = linalg::entries(&self.columns).chunks_exact(self.locals.len().max(1));
        let each = self.locals.iter_mut().zip(&mut self.regression.coefficients).zip(columns);
        for (j, ((local, coefficient), column)) in each.enumerate() {
            let column = ndarray::aview1(&column[..=j]);
            let squares = column.dot(&column);
            let pull = (column.dot(&ndarray::aview1(&residuals[..=j])) + squares * *coefficient)
                * unit
                / noise_sd;
            let precision = |local: f64| squares * unit * unit + local.recip();
            let ln_density = |local: f64| {
                0.5 * (pull * pull / precision(local) - precision(local).ln())
                    - (self.global + local).ln()
            };
            let proposed = bounded(*local * (2.0 * LOCAL_STEP * normal(rng)).exp());
            if accepts(ln_density(proposed) - ln_density(*local), rng) {
                *local = proposed;
            }
            let sd = precision(*local).sqrt().recip();
            let drawn = noise_sd * unit * sd * (pull * sd + normal(rng));
            ndarray::aview_mut1(&mut residuals[..=j]).scaled_add(*coefficient - drawn, &column);
            *coefficient = drawn;
        }
    }
}

impl Chain for HorseshoeChain {
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]) {
        self.rescale(rng);
        self.regression.draw(rng);
        let mut residuals = self.regression.residuals().to_vec();
        (0..SWEEPS).for_each(|_| self.sweep(&mut residuals, rng));
        let unit = self.regression.unit() * self.global_scale;
        let mut rates = half_cauchy_rate(self.global, 1.0, rng);
        for (local, coefficient) in self.locals.iter_mut().zip(&self.regression.coefficients) {
            let rate = half_cauchy_rate(*local, self.global, rng);
            *local = bounded((rate + 0.5 * (coefficient / unit).powi(2)) / exponential(rng));
            rates += rate;
        }
        let global = bounded(rates / draw_gamma(0.5 * (self.locals.len() + 1) as f64, rng));
        if global <= self.ceiling {
            self.global = global;
        }
        self.regression.record(rng, values).fill(self.global_scale * self.global.sqrt());
    }
}
