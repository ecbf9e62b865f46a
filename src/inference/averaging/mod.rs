//! Bayesian model averaging over the subsets of the columns: all of them, or those that chains visit.
//!
//! Each model has a flat intercept and a g-prior on its centred columns, so no answer depends on a
//! column's units or origin.

mod attention;
mod basis;
mod blocks;
mod draws;
mod fitted;
mod g_prior;
mod interpolate;
mod model_prior;
mod model_space;
mod neighbours;
mod noise;
mod partial;
mod search;
mod space;
mod visits;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use self::blocks::ModelBlocks;
use self::draws::Drawing;
use self::partial::PartialAverage;
use self::space::Space;
pub(crate) use self::visits::{Visited, Visits};
use crate::error::{Error, Result, check};
use crate::inference::estimate::Summary;
use crate::inference::fitted::{Fitted, unit_vector};
use crate::inference::mixture::{Mixture, Moments};
use crate::inference::sampling::Sampler;
pub use crate::model::{GPrior, ModelPrior, ModelSpace};
use crate::numerics::marginal::Marginal;
use crate::predict::Predictive;
use crate::real::Real;
use crate::statistics::Statistics;

/// The most candidates that can be enumerated.
pub const MAX_CANDIDATES: usize = 25;

/// This many draws put a 95% interval's ends within about 1% of its width.
const DEFAULT_DRAWS: usize = 10_000;

/// With this many visits to the best model, its share of them is known to about 5%.
const MIN_VISITS: usize = 400;

/// The posterior averaged over the 2ᵏ subsets of k candidates. [`ModelSpace`] has every setting.
///
/// If the subsets were enumerated, probabilities, means, variances and covariances are exact.
/// Quantiles, intervals and densities come from independent draws, 10,000 by default, made when they
/// are first needed. If they were sampled, those draws are among the subsets that were visited, and
/// give the moments too.
///
/// ```
/// use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
/// use bayeslm::{Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let average = ModelAverage::enumerate(&statistics, GPrior::Fixed(5.0), ModelPrior::Uniform)?;
///
/// assert!((average.inclusion_probabilities()[0] - 0.6521).abs() < 1e-4);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModelAverage {
    space: Arc<Space>,
    method: Arc<Averaging>,
    pub(crate) draw_count: usize,
    pub(crate) seed: u64,
    draws: OnceLock<Arc<Mixture>>,
}

#[derive(Debug)]
enum Averaging {
    Listed { blocks: ModelBlocks, inclusion: Array1<f64>, moments: Moments },
    Sampled(Visits),
}

/// One subset of the columns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subset {
    /// Its columns in rising order, the intercept among them.
    pub columns: Vec<usize>,
    /// Its posterior probability; from a sampler, its share of the visits.
    pub probability: f64,
}

impl ModelAverage {
    /// Averages over every subset of the columns other than the intercept, in a few megabytes at most.
    /// A subset with collinear columns has probability 0.
    ///
    /// # Errors
    /// If there is no intercept, there are more than 25 other columns, a prior's parameter is out
    /// of range, rows have been forgotten, or the posterior is improper.
    pub fn enumerate(
        statistics: &Statistics,
        g_prior: GPrior,
        model_prior: ModelPrior,
    ) -> Result<Self> {
        ModelSpace::new(g_prior, model_prior).enumerate(statistics)
    }

    /// The same average as [`enumerate`](Self::enumerate), for any number of columns, also more than
    /// there are rows; see [`ModelSpace::sample`].
    ///
    /// # Errors
    /// As [`enumerate`](Self::enumerate), without its limit, and if a default run does not mix.
    pub fn sample(
        statistics: &Statistics,
        g_prior: GPrior,
        model_prior: ModelPrior,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        ModelSpace::new(g_prior, model_prior).sample(statistics, sampler)
    }

    fn new(space: Arc<Space>, method: Averaging, seed: u64) -> Self {
        Self {
            space,
            method: Arc::new(method),
            draw_count: DEFAULT_DRAWS,
            seed,
            draws: OnceLock::new(),
        }
    }

    fn listed(space: Space, average: &PartialAverage, blocks: ModelBlocks) -> Result<Self> {
        let (inclusion, moments) = space.summarize(average)?;
        Ok(Self::new(Arc::new(space), Averaging::Listed { blocks, inclusion, moments }, 0))
    }

    fn sampled(space: Arc<Space>, visits: Visits) -> Self {
        let seed = visits.settings.seed;
        Self::new(space, Averaging::Sampled(visits), !seed)
    }

    /// A sampled average from what it saved.
    #[cfg(feature = "serde")]
    pub(crate) fn restore(
        statistics: &Statistics,
        settings: &ModelSpace,
        visits: Visits,
    ) -> Result<Self> {
        let space = Space::new(statistics, settings)?;
        let count = space.spans.len();
        check::size("probabilities, one for each candidate", count, visits.inclusion.len())?;
        let is_model = |Visited { candidates, count: visits }: &Visited| {
            let is_rising = candidates.is_sorted_by(|a, b| a < b);
            if *visits == 0 || !is_rising || candidates.iter().any(|&k| k >= count) {
                return false;
            }
            let triangle = space.triangle(&space.positions_of(candidates.iter().copied()));
            triangle.diag().iter().rev().skip(1).all(|&pivot| pivot > 0.0)
        };
        if visits.models.is_empty() || !visits.models.iter().all(is_model) {
            return Err(Error::Incompatible { reason: "the subsets are not models of these rows" });
        }
        Ok(Self::sampled(Arc::new(space), visits))
    }

    pub(crate) fn visits(&self) -> Option<&Visits> {
        if let Averaging::Sampled(visits) = &*self.method { Some(visits) } else { None }
    }

    /// The models that it is over.
    pub fn model_space(&self) -> &ModelSpace {
        &self.space.settings
    }

    /// Sets the number of draws behind quantiles and intervals, and their seed.
    ///
    /// # Errors
    /// If `count` is 0, or 1 for a sampled average, or the draws would hold more than 2²⁸ numbers.
    pub fn with_draws(self, count: usize, seed: u64) -> Result<Self> {
        check::at_least_one("count", count)?;
        if self.visits().is_some() {
            check::Range::new("at least 2", |count| count >= 2.0).scalar("count", count as f64)?;
        }
        check::allocation(count, self.statistics().columns())?;
        Ok(Self { draw_count: count, seed, draws: OnceLock::new(), ..self })
    }

    /// The probability that each column but the intercept is in the model: p − 1 entries. Their
    /// sum is the expected number of slopes.
    ///
    /// From a sampler it is the mean of the column's chance given the others, which is far steadier
    /// than the share of the subsets that hold it.
    pub fn inclusion_probabilities(&self) -> Array1<f64> {
        match &*self.method {
            Averaging::Listed { inclusion, .. } => inclusion.clone(),
            Averaging::Sampled(visits) => self.space.by_slope(1.0, &visits.inclusion),
        }
    }

    /// The Monte Carlo standard error of each of those. They are 0 if the subsets were enumerated.
    pub fn inclusion_errors(&self) -> Array1<f64> {
        let errors = self.visits().map(|visits| self.space.by_slope(0.0, &visits.errors));
        errors.unwrap_or_else(|| Array1::zeros(self.space.order.len()))
    }

    /// The `count` most probable models, best first. Those of probability 0 are left out.
    pub fn best_models(&self, count: usize) -> Vec<Subset> {
        let space = &self.space;
        let subset = |positions: Vec<usize>, probability| Subset {
            columns: space.columns_of(&positions),
            probability,
        };
        match &*self.method {
            Averaging::Listed { blocks, .. } => {
                let best = blocks.best(space, count).into_iter();
                best.map(|(model, share)| subset(blocks::positions_of(space, model), share))
                    .collect()
            }
            Averaging::Sampled(visits) => {
                let total = visits.total();
                let visited = |model: &Visited| {
                    let positions = space.positions_of(model.candidates.iter().copied());
                    subset(positions, model.count as f64 / total)
                };
                visits.models.iter().take(count).map(visited).collect()
            }
        }
    }

    /// The averaged coefficients.
    pub fn mean(&self) -> Array1<f64> {
        let Averaging::Listed { moments, .. } = &*self.method else {
            return self.drawn().coefficient_means();
        };
        let mut mean = moments.mean.to_vec();
        self.space.centered.frame.unshift_coefficients(&mut mean);
        mean.into()
    }

    /// Their covariance, which includes the disagreement between models.
    pub fn covariance(&self) -> Array2<f64> {
        self.for_moments().coefficients().covariance()
    }

    /// The distribution of one coefficient. It has an atom at 0, from the models that leave it out.
    ///
    /// # Errors
    /// If there is no such coefficient.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        self.contrast(&unit_vector(index, self.statistics().columns())?)
    }

    /// The distribution of the coefficient with this name.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.coefficient(self.statistics().position(name)?)
    }

    /// The distribution of cᵀβ.
    ///
    /// # Errors
    /// Unless `weights` has p finite entries.
    pub fn contrast<F: Real>(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        self.drawn().contrast(weights)
    }

    /// The distribution of σ, wholly from the draws.
    pub fn noise_sd(&self) -> Marginal<f64> {
        self.drawn().noise(1)
    }

    /// The draws of β, one a row.
    pub fn draws(&self) -> Array2<f64> {
        self.drawn().coefficient_draws()
    }

    /// The averaged predictive distributions at each row of `x`.
    ///
    /// # Errors
    /// If `x` has the wrong number of columns or an entry that is not finite.
    pub fn predict<F: Real>(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.statistics().check_inputs(x)?;
        self.drawn().predict(x)
    }

    /// The summary of the rows.
    pub fn statistics(&self) -> &Statistics {
        &self.space.statistics
    }

    /// The table of averaged coefficients and σ, with inclusion probabilities.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Fitted::summary(self, mass)
    }

    /// Exact moments need no more than one draw to stand in a mixture.
    fn for_moments(&self) -> Arc<Mixture> {
        match &*self.method {
            Averaging::Listed { blocks, moments, .. } => {
                Arc::new(Drawing::new(&self.space, 1, self.seed).among_all(blocks, moments.clone()))
            }
            Averaging::Sampled(_) => self.drawn().clone(),
        }
    }

    /// With density 1 along the intercept, and an improper prior of σ as it stands. A sampled average
    /// has it from its best model's share of the visits.
    pub(crate) fn unnormalized_evidence(&self) -> Result<f64> {
        let space = &self.space;
        let ln_total = match &*self.method {
            Averaging::Listed { blocks, .. } => Some(blocks.ln_total),
            Averaging::Sampled(visits) => self.ln_total_from_best(visits),
        };
        let (ln_total, ln_mass) = ln_total.zip(space.ln_prior_mass()).ok_or(Error::NoEvidence {
            reason: "the subsets are too many to sum over; compare by leave-one-out",
        })?;
        Ok(space.centered.ln_flat_constant() + space.noise.ln_constant() + ln_total - ln_mass)
    }

    /// ln Σ prior × Bayes factor, unless the best model's share is too uncertain to give it.
    fn ln_total_from_best(&self, visits: &Visits) -> Option<f64> {
        let space = &self.space;
        let best = &visits.models[0];
        if best.count < MIN_VISITS {
            return None;
        }
        let positions = space.positions_of(best.candidates.iter().copied());
        let leaf = space.quadrature(positions.len()).leaf(space.unexplained(&positions)?);
        let share = best.count as f64 / visits.total();
        Some(space.ln_priors[best.candidates.len()] + leaf.ln_bayes_factor - share.ln())
    }

    pub(crate) fn drawn(&self) -> &Arc<Mixture> {
        let draw = || {
            let drawing = Drawing::new(&self.space, self.draw_count, self.seed);
            Arc::new(match &*self.method {
                Averaging::Listed { blocks, moments, .. } => {
                    drawing.among_all(blocks, moments.clone())
                }
                Averaging::Sampled(visits) => drawing.among_visited(visits),
            })
        };
        self.draws.get_or_init(draw)
    }
}
