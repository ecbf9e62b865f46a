//! The horseshoe: βⱼ ~ N(0, σ²sⱼ²), sⱼ ~ half-Cauchy(τ), τ ~ half-Cauchy(τ₀).

use rand::Rng;

use super::regression::{Regression, Units, exponential, half_cauchy_rate, normal, scatter, tame};
use crate::error::{Result, check};
use crate::likelihood::Likelihood;
use crate::mcmc::{Chain, Layout, SampledPosterior, Sampler};
use crate::posterior::draw_gamma;
use crate::statistics::{Centered, Scaling, Statistics};

/// The sd of a proposed step in ln τ.
const STEP: f64 = 0.8;

/// Samples the posterior under the horseshoe prior on the slopes, in O(p³) a draw.
///
/// βⱼ ~ N(0, σ²τ²λⱼ²), with each λⱼ standard half-Cauchy and τ half-Cauchy with scale
/// `global_scale`. τ is sampled as the hyperparameter `"tau"`. A scale of 1 is the usual default;
/// if about k of p standardised columns should matter, k/((p − k)·√n) says so.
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
    global_scale: f64,
    scaling: Scaling,
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    check::POSITIVE.scalar("global_scale", global_scale)?;
    let centered = Centered::new(statistics);
    let scales = centered.scales(scaling, statistics)?;
    let regression = Regression::new(&centered, scales, likelihood.noise, Units::Noise, 0, 0)?;
    let hyperparameter_names = vec!["tau".to_owned()];
    Layout { statistics, centered: &centered, hyperparameter_names }.sample(sampler, |rng| {
        HorseshoeChain {
            locals: regression
                .starting_sds(rng)
                .iter()
                .map(|sd| tame((sd / global_scale).powi(2)))
                .collect(),
            global: scatter(rng),
            global_scale,
            proposal: regression.clone(),
            regression: regression.clone(),
        }
    })
}

struct HorseshoeChain<'a> {
    regression: Regression<'a>,
    proposal: Regression<'a>,
    /// (sⱼ/τ₀)²
    locals: Vec<f64>,
    /// (τ/τ₀)²
    global: f64,
    global_scale: f64,
}

impl HorseshoeChain<'_> {
    /// A Metropolis step that scales τ and every sⱼ together, with β and σ integrated out. Gibbs
    /// steps alone move τ slowly when most coefficients are near 0.
    fn rescale(&mut self, rng: &mut dyn Rng) {
        let ln_factor = STEP * normal(rng);
        let factor = ln_factor.exp();
        let sd = |j: usize| self.global_scale * self.locals[j].sqrt();
        self.regression.set_prior_sds(sd);
        self.proposal.set_prior_sds(|j| factor * sd(j));
        let proposed = self.global * factor * factor;
        let ln_ratio = self.proposal.ln_evidence_kernel() - self.regression.ln_evidence_kernel()
            + (1.0 - self.locals.len() as f64) * ln_factor
            + ((1.0 + self.global) / (1.0 + proposed)).ln();
        if ln_ratio > -exponential(rng) {
            std::mem::swap(&mut self.regression.joint, &mut self.proposal.joint);
            self.locals.iter_mut().for_each(|local| *local *= factor * factor);
            self.global = proposed;
        }
    }
}

impl Chain for HorseshoeChain<'_> {
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]) {
        self.rescale(rng);
        self.regression.draw(rng);
        let unit = self.regression.unit() * self.global_scale;
        let mut rates = half_cauchy_rate(self.global, 1.0, rng);
        for (local, coefficient) in self.locals.iter_mut().zip(&self.regression.coefficients) {
            let rate = half_cauchy_rate(*local, self.global, rng);
            *local = tame((rate + 0.5 * (coefficient / unit).powi(2)) / exponential(rng));
            rates += rate;
        }
        self.global = tame(rates / draw_gamma(0.5 * (self.locals.len() + 1) as f64, rng));
        self.regression.record(rng, values).fill(self.global_scale * self.global.sqrt());
    }
}
