//! Leave-one-out cross-validation: in closed form where there is one, else by reweighting, and by
//! fitting the model again where neither can be trusted.

mod arrays;
mod clusters;
mod correlated;
mod exact;
mod pareto;
mod reweight;
mod shortcut;
mod units;

use std::marker::PhantomData;

use ndarray::Array1;

pub use self::arrays::{leave_clusters_out, leave_one_out, leave_one_out_weighted};
pub(crate) use self::clusters::Clusters;
use self::shortcut::HeldOut;
pub(crate) use self::units::leave_out;
use crate::error::{Error, Result, check};
use crate::model::Rows;
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_vector};

/// Each row's outcome, predicted from all the other rows.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let x = array![[1.0], [2.0]];
/// let y = array![1.0f64, 2.0];
/// let posterior = Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_sd(1.0)?)
///     .update(&x, &y)?;
/// let held_out = posterior.leave_one_out(&x, &y)?;
///
/// assert!((held_out.mean()[0] - 0.8).abs() < 1e-14);
/// assert!((held_out.observation_variance()[0] - 1.2).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeaveOneOut<F> {
    rows: Vec<HeldOut>,
    /// How many rows each stands for, if they were weighted.
    counts: Option<Vec<f64>>,
    /// Each row's cluster, if those were left out whole.
    clusters: Option<Vec<u32>>,
    refitted: Vec<usize>,
    float: PhantomData<F>,
}

/// Two models' predictions of the same left-out rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The first's sum of log densities less the second's: positive if the first is better.
    pub difference: f64,
    /// Its standard error. A difference within two of these settles nothing.
    pub standard_error: f64,
}

impl<F: Real> LeaveOneOut<F> {
    fn new(
        rows: Vec<HeldOut>,
        counts: Option<Vec<f64>>,
        clusters: Option<Clusters>,
        mut refitted: Vec<usize>,
    ) -> Self {
        refitted.sort_unstable();
        let clusters = clusters.map(|clusters| clusters.codes);
        Self { rows, counts, clusters, refitted, float: PhantomData }
    }

    /// Adds known amounts to the means.
    fn with_offsets(mut self, offsets: &Array1<f64>) -> Self {
        for (row, offset) in self.rows.iter_mut().zip(offsets) {
            row.mean += offset;
        }
        self
    }

    /// For rows whose precisions are sampling weights. Each has the noise of the population, of this
    /// variance, and counts as its weight says.
    pub(crate) fn of_population(mut self, rows: &Rows, noise_variance: f64) -> Self {
        for (i, row) in self.rows.iter_mut().enumerate() {
            let latent = (row.variance - noise_variance / rows.weights().precision(i)).max(0.0);
            let sd = (latent + noise_variance).sqrt();
            let outcome = Marginal::student(row.mean, sd, f64::INFINITY);
            *row = HeldOut::of(&outcome, rows.y[i] + rows.offsets[i]);
        }
        Self { counts: Some(rows.weights().totals(rows.len()).to_vec()), ..self }
    }

    /// ln p(yᵢ | the other rows) for each row.
    pub fn log_densities(&self) -> Array1<F> {
        narrow_vector(self.rows.iter().map(|row| row.ln_density))
    }

    /// The mean of each yᵢ given the other rows.
    pub fn mean(&self) -> Array1<F> {
        narrow_vector(self.rows.iter().map(|row| row.mean))
    }

    /// The variance of each yᵢ given the other rows.
    pub fn observation_variance(&self) -> Array1<F> {
        narrow_vector(self.rows.iter().map(|row| row.variance))
    }

    /// The rows that were left out by fitting the model again.
    pub fn refitted_rows(&self) -> &[usize] {
        &self.refitted
    }

    /// The sum of the log densities, often called elpd. Higher is better.
    pub fn sum(&self) -> F {
        F::narrow(self.counted().map(|row| row.count * row.ln_density).sum())
    }

    /// The standard error of the sum: √n times the sd of the log densities, or of the clusters' sums
    /// of them about what their sizes predict. Infinite for one row.
    pub fn standard_error(&self) -> F {
        let rows: f64 = self.counted().map(|row| row.count).sum();
        let mean = self.counted().map(|row| row.count * row.ln_density).sum::<f64>() / rows;
        let (units, squares): (f64, f64) = match &self.clusters {
            None => {
                (rows, self.counted().map(|row| row.count * (row.ln_density - mean).powi(2)).sum())
            }
            Some(clusters) => {
                let mut sums = std::collections::BTreeMap::<u32, f64>::new();
                for row in self.counted() {
                    *sums.entry(clusters[row.index]).or_default() +=
                        row.count * (row.ln_density - mean);
                }
                (sums.len() as f64, sums.values().map(|sum| sum * sum).sum())
            }
        };
        if units <= 1.0 || mean.is_infinite() {
            F::infinity()
        } else {
            F::narrow((squares * units / (units - 1.0)).sqrt())
        }
    }

    /// This model's sum less another's on the same rows. The rows pair up, so the difference is
    /// known far better than either sum.
    ///
    /// # Errors
    /// If the two differ in their rows' number, counts or clusters.
    pub fn compare(&self, other: &Self) -> Result<Comparison> {
        check::size("rows, as in the other model", self.rows.len(), other.rows.len())?;
        if self.clusters != other.clusters
            || !self.counted().map(|row| row.count).eq(other.counted().map(|row| row.count))
        {
            return Err(Error::Incompatible {
                reason: "the two models must leave out the same rows, with the same counts",
            });
        }
        let mut paired = self.clone();
        for (row, other) in paired.rows.iter_mut().zip(&other.rows) {
            row.ln_density -= other.ln_density;
        }
        let difference = paired.sum().widen();
        check::not_nan("the difference", &[difference])?;
        Ok(Comparison { difference, standard_error: paired.standard_error().widen() })
    }

    /// The rows that count.
    fn counted(&self) -> impl Iterator<Item = CountedRow> {
        let counted = |(index, row): (usize, &HeldOut)| {
            let count = self.counts.as_ref().map_or(1.0, |counts| counts[index]);
            CountedRow { index, ln_density: row.ln_density, count }
        };
        self.rows.iter().enumerate().map(counted).filter(|row| row.count > 0.0)
    }
}

struct CountedRow {
    index: usize,
    ln_density: f64,
    count: f64,
}
