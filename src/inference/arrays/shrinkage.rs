//! Priors that shrink, select or pool the coefficients.
//!
//! Each method reads a [`Statistics`](crate::Statistics), so its cost is free of the number of
//! rows. An intercept is left flat.
//!
//! | Method | Gives | The columns' units |
//! |---|---|---|
//! | [`lasso_map`], [`lasso_path`] | the mode under a Laplace prior, with exact zeros | by [`Scaling`](crate::Scaling) |
//! | [`laplace`] | the whole posterior under that prior | by `Scaling` |
//! | [`horseshoe`] | a posterior that shrinks noise hard and leaves signals alone | by `Scaling` |
//! | [`hierarchical`] | partial pooling within named groups | as given: a group shares its units |
//! | [`Relevance`] | the columns and the one estimate that maximise the evidence | do not matter |

use crate::error::Result;
use crate::inference::answer::{Answer, SampledPosterior};
pub use crate::inference::modes::lasso::{
    LassoPath, lasso_map, lasso_map_from_scale, lasso_path, lasso_path_at, lasso_penalties,
};
pub use crate::inference::modes::relevance::Relevance;
use crate::inference::sampling::Sampler;
use crate::likelihood::Likelihood;
use crate::model::{CoefficientPrior, Model, Shrinkage, ShrinkagePrior};
pub use crate::model::{GlobalScale, Group, LaplacePrior};
use crate::statistics::{Scaling, Statistics};

/// Samples the posterior under a Laplace prior on each slope, by Gibbs, in O(p³) a draw.
///
/// Park and Casella scale their columns to unit norm. To match them, do so and pass
/// [`Scaling::AsGiven`]; with [`Scaling::Standardized`], λ is √n times theirs.
///
/// ```
/// use bayeslm::shrinkage::{LaplacePrior, laplace};
/// use bayeslm::{Likelihood, Scaling, Statistics, mcmc::Sampler, ndarray::array};
///
/// let statistics = Statistics::from_rows(&array![[2.0]], &array![0.4])?;
/// let noise = Likelihood::known_sd(1.0)?;
/// let prior = LaplacePrior::Scale(1.0);
/// let posterior = laplace(&statistics, noise, prior, Scaling::AsGiven, &Sampler::seeded(1))?;
///
/// // The mode is exactly 0 here, and the mean is not.
/// assert!(posterior.has_mixed() && posterior.mean()[0] > 0.1);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If a setting is out of range, a column to be standardised does not vary, or the posterior of σ
/// is improper.
pub fn laplace(
    statistics: &Statistics,
    likelihood: Likelihood<f64>,
    prior: LaplacePrior,
    scaling: Scaling,
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    shrunk(statistics, likelihood, ShrinkagePrior::Lasso(Some(prior)), scaling, sampler)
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
    shrunk(statistics, likelihood, ShrinkagePrior::Horseshoe(global_scale.into()), scaling, sampler)
}

/// Samples the posterior in which each group's coefficients share an unknown mean and sd, so that
/// those with few rows borrow from the rest. Coefficients in no group are flat.
///
/// A group named `firm` has the hyperparameters `"firm mean"` and `"firm sd"`. If a flat column
/// already stands for the group's mean, as an intercept does for a full set of indicators, the
/// group is centred on 0 and has no mean of its own.
///
/// ```
/// use bayeslm::shrinkage::{Group, hierarchical};
/// use bayeslm::{Likelihood, Statistics, mcmc::Sampler, ndarray::{Array2, array}};
///
/// let statistics = Statistics::from_rows(&Array2::eye(4), &array![9.0, 10.0, 10.0, 11.0])?;
/// let groups = [Group::new("school", 0..4)];
/// let posterior =
///     hierarchical(&statistics, Likelihood::known_sd(2.0)?, &groups, &Sampler::seeded(1))?;
///
/// assert!(posterior.mean()[0] > 9.2 && posterior.mean()[3] < 10.8);
/// assert!((posterior.hyperparameter("school mean")?.median() - 10.0).abs() < 0.2);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If there is no group; a group is empty or holds the intercept; a name or column is repeated; the
/// rows do not identify the flat coefficients; or the posterior of σ is improper.
pub fn hierarchical(
    statistics: &Statistics,
    likelihood: Likelihood<f64>,
    groups: &[Group],
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    let model = Model::new(CoefficientPrior::Pooled(groups.to_vec()), likelihood);
    SampledPosterior::new(Answer::of_statistics(model, statistics, sampler)?)
}

fn shrunk(
    statistics: &Statistics,
    likelihood: Likelihood<f64>,
    prior: ShrinkagePrior,
    scaling: Scaling,
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    let shrinkage = Shrinkage { prior, scaling, baselines: Vec::new() };
    let model = Model::new(CoefficientPrior::Shrinkage(shrinkage), likelihood);
    SampledPosterior::new(Answer::of_statistics(model, statistics, sampler)?)
}
