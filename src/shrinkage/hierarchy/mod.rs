//! Exchangeable coefficients, after Lindley and Smith (1972).

mod chain;

use ndarray::{Array1, Axis};

use self::chain::{HierarchyChain, Pool};
use super::regression::{Regression, Units};
use crate::error::{Error, Result, check};
use crate::likelihood::Likelihood;
use crate::linalg;
use crate::mcmc::{Layout, SampledPosterior, Sampler};
use crate::names::Names;
use crate::statistics::{Centered, Flat, Statistics};

/// A named set of coefficients that are N(μ, τ²), with μ and τ unknown.
///
/// By default μ is flat, and τ is half-Cauchy with the scale at which the group's columns would
/// move y by its own standard deviation. Columns are not standardised: a group shares its units.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    name: String,
    columns: Vec<usize>,
    mean_prior: Option<(f64, f64)>,
    sd_scale: Option<f64>,
}

impl Group {
    /// The group of these columns, such as the indicators of a set of firms.
    pub fn new(name: impl Into<String>, columns: impl IntoIterator<Item = usize>) -> Self {
        let columns = columns.into_iter().take(check::MAX_COEFFICIENTS + 1).collect();
        Self { name: name.into(), columns, mean_prior: None, sd_scale: None }
    }

    /// μ ~ N(mean, sd²).
    ///
    /// # Errors
    /// Unless the mean is finite, and the sd positive and finite.
    pub fn with_mean_prior(self, mean: f64, sd: f64) -> Result<Self> {
        let prior = (check::FINITE.scalar("mean", mean)?, check::POSITIVE.scalar("sd", sd)?);
        Ok(Self { mean_prior: Some(prior), ..self })
    }

    /// τ is half-Cauchy with this scale, which is its prior median.
    ///
    /// # Errors
    /// Unless the scale is positive and finite.
    pub fn with_sd_scale(self, scale: f64) -> Result<Self> {
        Ok(Self { sd_scale: Some(check::POSITIVE.scalar("scale", scale)?), ..self })
    }

    fn default_sd_scale(&self, statistics: &Statistics, centered: &Centered) -> Result<f64> {
        let size = linalg::norm(&statistics.factor.unshifted().select(Axis(1), &self.columns))
            / centered.root_weight;
        if size > 0.0 {
            Ok(centered.response_sd()? / size)
        } else {
            Err(Error::Constant { label: format!("the group {:?}", self.name) })
        }
    }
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
    let (columns, centered) = (statistics.columns(), Centered::new(statistics));
    let mut flat = ungrouped_directions(statistics, groups)?;
    let (mut pools, mut hyperparameter_names, mut means) = (Vec::new(), Vec::new(), 0);
    for group in groups {
        let mut has_mean = true;
        if group.mean_prior.is_none() {
            let together =
                Array1::from_shape_fn(columns, |j| f64::from(group.columns.contains(&j)));
            let widened = ndarray::concatenate![Axis(1), flat, together.insert_axis(Axis(1))];
            has_mean = statistics.check_identified(&Flat::Directions(widened.clone())).is_ok();
            flat = if has_mean { widened } else { flat };
        }
        hyperparameter_names.extend(has_mean.then(|| format!("{} mean", group.name)));
        hyperparameter_names.push(format!("{} sd", group.name));
        pools.push(Pool {
            members: group.columns.iter().map(|column| column - centered.first).collect(),
            mean: has_mean.then_some(centered.slopes() + means),
            mean_prior: group.mean_prior,
            sd_scale: group
                .sd_scale
                .map_or_else(|| group.default_sd_scale(statistics, &centered), Ok)?,
        });
        means += usize::from(has_mean);
    }
    let (scales, flat_slopes) = (vec![1.0; centered.slopes()], flat.ncols() - centered.first);
    let regression =
        Regression::new(&centered, scales, likelihood.noise, Units::Own, flat_slopes, means)?;
    Layout { statistics, centered: &centered, hyperparameter_names }
        .sample(sampler, |rng| HierarchyChain::new(regression.clone(), &pools, rng))
}

/// Checks the groups, and that the rows identify the coefficients outside them.
fn ungrouped_directions(statistics: &Statistics, groups: &[Group]) -> Result<ndarray::Array2<f64>> {
    if groups.is_empty() || groups.iter().any(|group| group.columns.is_empty()) {
        return Err(Error::Incompatible {
            reason: "a hierarchical prior needs a group, and each group a column",
        });
    }
    Names::new(groups.iter().map(|group| group.name.as_str()))?;
    let grouped: Vec<usize> =
        groups.iter().flat_map(|group| group.columns.iter().copied()).collect();
    statistics.names.check_columns(statistics.columns(), &grouped)?;
    if statistics.has_intercept() && grouped.contains(&0) {
        return Err(Error::Incompatible {
            reason: "the intercept, column 0, stays flat and cannot be in a group",
        });
    }
    let flat = Flat::Columns((0..statistics.columns()).filter(|j| !grouped.contains(j)).collect());
    statistics.check_identified(&flat)?;
    Ok(flat.directions(statistics.columns()))
}
