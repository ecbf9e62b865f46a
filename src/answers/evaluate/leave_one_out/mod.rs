//! Leave-one-out cross-validation: in closed form where there is one, and else from draws.

mod clusters;
mod importance;
mod pareto;
mod refit;
mod shortcut;

use std::marker::PhantomData;

use ndarray::{Array1, ArrayRef1, ArrayRef2};

pub use self::clusters::leave_clusters_out;
pub(crate) use self::clusters::number_clusters;
use self::shortcut::{HeldOut, Row};
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::numerics::linalg::Projection;
use crate::numerics::real::{Real, narrow_vector};
use crate::posterior::{Posterior, Uncertainty};
use crate::statistics::{Statistics, Weights};

/// Each row's outcome, predicted from all the other rows.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let (x, y) = (array![[1.0], [2.0]], array![1.0f64, 2.0]);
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
    /// From each row's mean, variance and log density, for a model that finds them itself.
    pub(crate) fn of(
        rows: Vec<[f64; 3]>,
        counts: Option<Vec<f64>>,
        clusters: Option<Vec<u32>>,
    ) -> Self {
        let rows = rows
            .into_iter()
            .map(|[mean, variance, ln_density]| HeldOut { mean, variance, ln_density })
            .collect();
        Self { rows, counts, clusters, refitted: Vec::new(), float: PhantomData }
    }

    /// Adds known amounts to the means.
    pub(crate) fn with_offsets(mut self, offsets: &Array1<f64>) -> Self {
        self.rows.iter_mut().zip(offsets).for_each(|(row, offset)| row.mean += offset);
        self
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
        F::narrow(self.counted().map(|(_, ln, count)| count * ln).sum())
    }

    /// The standard error of the sum: √n times the sd of the log densities, or of the clusters' sums
    /// of them about what their sizes predict. Infinite for one row.
    pub fn standard_error(&self) -> F {
        let rows: f64 = self.counted().map(|(_, _, count)| count).sum();
        let mean = self.counted().map(|(_, ln, count)| count * ln).sum::<f64>() / rows;
        let (units, squares): (f64, f64) = match &self.clusters {
            None => (rows, self.counted().map(|(_, ln, count)| count * (ln - mean).powi(2)).sum()),
            Some(clusters) => {
                let mut sums = std::collections::BTreeMap::<u32, f64>::new();
                self.counted().for_each(|(i, ln, count)| {
                    *sums.entry(clusters[i]).or_default() += count * (ln - mean)
                });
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
            || !self.counted().map(|row| row.2).eq(other.counted().map(|row| row.2))
        {
            return Err(Error::Incompatible {
                reason: "the two models must leave out the same rows, with the same counts",
            });
        }
        let mut paired = self.clone();
        paired
            .rows
            .iter_mut()
            .zip(&other.rows)
            .for_each(|(row, other)| row.ln_density -= other.ln_density);
        let (difference, standard_error) = (paired.sum().widen(), paired.standard_error().widen());
        check::not_nan("the difference", &[difference])
            .map(|()| Comparison { difference, standard_error })
    }

    fn counted(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let count = |i: usize| self.counts.as_ref().map_or(1.0, |counts| counts[i]);
        self.rows
            .iter()
            .enumerate()
            .map(move |(i, row)| (i, row.ln_density, count(i)))
            .filter(|row| row.2 > 0.0)
    }
}

/// Predicts each of the fitted rows from the others.
///
/// A [`Posterior`] has closed forms, at about the cost of predicting the rows. Any other fit is
/// reweighted by Pareto-smoothed importance sampling on 4,000 draws, which leaves the row out of
/// all that the model learned, hyperparameters too. A row for which either way cannot be trusted is
/// left out by fitting the model again.
///
/// # Errors
/// If `x` and `y` are not the rows that were fitted, the model is of a time series, or the
/// posterior without some row is improper.
pub fn leave_one_out<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
) -> Result<LeaveOneOut<F>> {
    Observed { x, y, weights: None }.hold_out(fit)
}

/// [`leave_one_out`] for rows that were fitted with these weights.
///
/// A frequency weight has one of its copies left out, and counts that many times in the sum. A row
/// of weight 0 is predicted from all the rows, and does not count.
///
/// # Errors
/// As [`leave_one_out`], and if a frequency weight is between 0 and 1.
pub fn leave_one_out_weighted<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    weights: Weights<'_, F>,
) -> Result<LeaveOneOut<F>> {
    weights.tally(y.len())?;
    if let Weights::Frequency(counts) = weights {
        check::Range::new("0 or at least 1", |count| count == 0.0 || count >= 1.0)
            .each("weights", counts)?;
    }
    Observed { x, y, weights: Some(weights) }.hold_out(fit)
}

/// The rows that a model was fitted to.
struct Observed<'a, 'w, F> {
    x: &'a ArrayRef2<F>,
    y: &'a ArrayRef1<F>,
    weights: Option<Weights<'w, F>>,
}

impl<F: Real> Observed<'_, '_, F> {
    /// A row's precision, and the number of rows it counts as.
    fn weight(&self, row: usize) -> (f64, f64) {
        Weights::of_row(self.weights, row)
    }

    fn hold_out(&self, fit: &dyn Fitted) -> Result<LeaveOneOut<F>> {
        fit.check_leaving_out()?;
        check::outcomes(self.x.nrows(), self.y.len())?;
        check::data("y", self.y)?;
        let posterior = fit.to_posterior();
        let found = match &posterior {
            Some(posterior) => self.in_closed_form(posterior)?,
            None => self.by_importance(fit, None)?,
        };
        let refitted: Vec<usize> = (0..found.len()).filter(|&i| found[i].is_none()).collect();
        let mut rows: Vec<HeldOut> = found.into_iter().map(Option::unwrap_or_default).collect();
        match &posterior {
            Some(posterior) => self.refit_posterior(posterior, &refitted, &mut rows)?,
            None => self.refit(fit, &refitted, &mut rows)?,
        }
        let counts = self.weights.map(|_| (0..rows.len()).map(|i| self.weight(i).1).collect());
        Ok(LeaveOneOut { rows, counts, clusters: None, refitted, float: PhantomData })
    }

    fn in_closed_form(&self, posterior: &Posterior<f64>) -> Result<Vec<Option<HeldOut>>> {
        let (Projection { fitted, unit_sds }, solution) =
            (posterior.project(self.x)?, posterior.solution()?);
        self.check_fitted(posterior.statistics(), &solution.stacked.mean(), &fitted)?;
        let row = |i: usize| {
            let (precision, count) = self.weight(i);
            Row { y: self.y[i].widen(), fitted: fitted[i], unit_sd: unit_sds[i], precision, count }
        };
        Ok(match &solution.uncertainty {
            Uncertainty::Spherical(scale) => {
                (0..fitted.len()).map(row).map(shortcut::closed_form(*scale)).collect()
            }
            Uncertainty::Mixture(mixture) => {
                let mut rows = Vec::with_capacity(fitted.len());
                mixture.for_each_row(&solution.stacked.factor, self.x, |i, offsets, variances| {
                    rows.push(shortcut::over_noise(mixture, row(i), offsets, variances));
                });
                rows
            }
        })
    }

    /// Checks that the rows have the count and the residual norm of those in the summary.
    fn check_fitted(&self, statistics: &Statistics, mean: &[f64], fitted: &[f64]) -> Result<()> {
        let expected = statistics.residual_norm_at(mean);
        let tolerance = 1e-6 * expected + 16.0 * statistics.rounding_in_residuals(mean);
        let (unit, mut rows, mut squares) =
            ((expected + tolerance).max(f64::MIN_POSITIVE), 0.0, 0.0);
        for (i, (y, fitted)) in self.y.iter().zip(fitted).enumerate() {
            let (precision, count) = self.weight(i);
            if count > 0.0 {
                rows += count;
                squares += count * precision * ((y.widen() - fitted) / unit).powi(2);
            }
        }
        let same_count = (rows - statistics.rows()).abs() <= 1e-9 * rows;
        if same_count
            && (unit * squares.sqrt() - expected).abs() <= tolerance
            && !statistics.tally().discounted
        {
            return Ok(());
        }
        Err(Error::Incompatible {
            reason: "leave-one-out needs exactly the rows and weights that the \
                     posterior absorbed, none forgotten",
        })
    }
}
