//! Exchangeable coefficients, after Lindley and Smith (1972).

mod sample;

use ndarray::{Array1, Array2, Axis, s};

use self::sample::Pool;
use super::regression::{Regression, Units};
use crate::data::names::Names;
use crate::error::{Error, Result, check};
use crate::inference::mcmc::{Layout, Model, SampledPosterior, Sampler};
use crate::likelihood::Likelihood;
use crate::numerics::linalg;
use crate::statistics::{Centered, Flat, Statistics};

/// A named set of coefficients that are N(μ, τ²), with μ and τ unknown.
///
/// By default μ is flat, and τ is half-Cauchy with the scale at which the group's columns would
/// move y by its own standard deviation. Without an intercept, that is taken about the fit of the
/// flat coefficients and means, which stand in for one. Columns are not standardised: a group
/// shares its units.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub(crate) name: String,
    pub(crate) columns: Vec<usize>,
    pub(crate) mean_prior: Option<(f64, f64)>,
    pub(crate) sd_scale: Option<f64>,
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

    /// `root` has the cross-products of the rows, and `variation` is the norm of y about its mean.
    fn default_sd_scale(&self, root: &Array2<f64>, variation: f64) -> Result<f64> {
        match (linalg::norm(&root.select(Axis(1), &self.columns)), variation) {
            (0.0, _) => Err(Error::Constant { label: format!("the group {:?}", self.name) }),
            (_, 0.0) => Err(Error::Constant { label: "y".to_owned() }),
            (size, _) => Ok(variation / size),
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
    Hierarchy { likelihood, groups: groups.to_vec() }.sample(statistics, sampler)
}

#[derive(Clone, Debug)]
pub(crate) struct Hierarchy {
    pub likelihood: Likelihood<f64>,
    pub groups: Vec<Group>,
}

impl Hierarchy {
    #[cfg(feature = "serde")]
    pub fn layout(&self, statistics: &Statistics) -> Result<Layout> {
        Ok(self.prepare(statistics)?.0)
    }

    fn prepare(&self, statistics: &Statistics) -> Result<(Layout, Vec<Pool>)> {
        let (columns, centered, root) =
            (statistics.columns(), Centered::new(statistics), statistics.root());
        let mut flat = ungrouped_directions(statistics, &self.groups)?;
        let mut has_means = Vec::new();
        for group in &self.groups {
            let together =
                Array1::from_shape_fn(columns, |j| f64::from(group.columns.contains(&j)));
            let widened = ndarray::concatenate![Axis(1), flat, together.insert_axis(Axis(1))];
            let is_flat = group.mean_prior.is_none()
                && statistics.check_identified(&Flat::Directions(widened.clone())).is_ok();
            has_means.push(is_flat || group.mean_prior.is_some());
            flat = if is_flat { widened } else { flat };
        }
        let beyond = BeyondFlat::new(&root, &flat);
        let variation =
            if centered.first == 1 { centered.response_norm() } else { beyond.response_norm() };
        let (mut pools, mut hyperparameters, mut heavy) = (Vec::new(), Vec::new(), Vec::new());
        for (group, has_mean) in self.groups.iter().zip(has_means) {
            // Each direction in which the rows see the group's spread takes a power of τ.
            let (seen, unseen) = beyond.split(&group.columns)?;
            let index = 1.0 + seen as f64;
            heavy.extend(unseen.into_iter().map(|direction| (direction, index)));
            let mean_index = if group.mean_prior.is_some() { f64::INFINITY } else { index };
            hyperparameters.extend(has_mean.then(|| (format!("{} mean", group.name), mean_index)));
            hyperparameters.push((format!("{} sd", group.name), index));
            pools.push(Pool {
                has_mean,
                sd_scale: group
                    .sd_scale
                    .map_or_else(|| group.default_sd_scale(&root, variation), Ok)?,
            });
        }
        let (scales, flat_slopes) = (vec![1.0; centered.slopes()], flat.ncols() - centered.first);
        let regression = Regression::new(
            statistics,
            centered,
            scales,
            self.likelihood.noise,
            Units::Own,
            flat_slopes,
        )?;
        let mut layout = regression.layout(self.clone(), statistics, hyperparameters);
        let follow_noise =
            flat.columns().into_iter().map(|direction| (direction.to_vec(), layout.tails.noise));
        for (mut direction, index) in heavy.into_iter().chain(follow_noise.collect::<Vec<_>>()) {
            layout.frame.shift_coefficients(&mut direction);
            layout.tails.directions.push((direction.into(), index));
        }
        Ok((layout, pools))
    }
}

impl Model for Hierarchy {
    fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<SampledPosterior> {
        let (layout, pools) = self.prepare(statistics)?;
        self.sample_pools(&layout, &pools, sampler)
    }
}

/// The columns and y, with the flat directions regressed out.
struct BeyondFlat<'a> {
    flat: &'a Array2<f64>,
    /// The triangle of X·flat, X and y.
    r: Array2<f64>,
}

impl<'a> BeyondFlat<'a> {
    /// A part of a column this small is rounding error.
    const NEGLIGIBLE: f64 = 1e-12;

    fn new(root: &Array2<f64>, flat: &'a Array2<f64>) -> Self {
        let along = root.slice(s![.., ..-1]).dot(flat);
        Self { flat, r: linalg::triangularize(&ndarray::concatenate![Axis(1), along, *root]) }
    }

    fn response_norm(&self) -> f64 {
        let response = self.r.slice(s![.., -1]);
        let norm = linalg::norm(response.slice(s![self.flat.ncols()..]));
        if norm > 1e-15 * linalg::norm(response) { norm } else { 0.0 }
    }

    /// How many directions these columns add, and the changes of β along which they add none.
    fn split(&self, columns: &[usize]) -> Result<(usize, Vec<Vec<f64>>)> {
        let count = self.flat.ncols();
        let block = self.r.slice(s![.., count..]).select(Axis(1), columns);
        let linalg::Svd { values, v, .. } = linalg::svd(&block.slice(s![count.., ..]))?;
        let seen =
            values.iter().filter(|&&value| value > Self::NEGLIGIBLE * linalg::norm(&block)).count();
        let unseen = |within: ndarray::ArrayView1<'_, f64>| {
            let mut multiples = block.slice(s![..count, ..]).dot(&within).to_vec();
            linalg::solve_triangular(&self.r, &mut multiples);
            let mut direction = -self.flat.dot(&ndarray::aview1(&multiples));
            columns.iter().zip(within).for_each(|(&j, entry)| direction[j] += entry);
            // What is left of a change that a flat mean undoes exactly is rounding error.
            direction.iter().map(|&entry| if entry.abs() > 1e-9 { entry } else { 0.0 }).collect()
        };
        Ok((seen, v.slice(s![.., seen..]).columns().into_iter().map(unseen).collect()))
    }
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
    if statistics.intercept().is_some_and(|intercept| grouped.contains(&intercept)) {
        return Err(Error::Incompatible {
            reason: "the intercept stays flat and cannot be in a group",
        });
    }
    let flat = Flat::Columns((0..statistics.columns()).filter(|j| !grouped.contains(j)).collect());
    statistics.check_identified(&flat)?;
    Ok(flat.directions(statistics.columns()))
}
