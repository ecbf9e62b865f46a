//! Exact leave-one-out cross-validation.

mod refit;
mod shortcut;

use std::marker::PhantomData;

use ndarray::{Array1, ArrayRef1, ArrayRef2};

use self::shortcut::{HeldOut, Row};
use crate::error::{Error, Result, check};
use crate::linalg::{self, Projection};
use crate::posterior::{Posterior, Uncertainty};
use crate::real::{Real, narrow_vector};
use crate::statistics::Weights;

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
    float: PhantomData<F>,
}

impl<F: Real> LeaveOneOut<F> {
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

    /// The sum of the log densities, often called elpd. Higher is better.
    pub fn sum(&self) -> F {
        F::narrow(self.counted().map(|(ln, count)| count * ln).sum())
    }

    /// The standard error of the sum: √n times the log densities' sd. Infinite for one row.
    pub fn standard_error(&self) -> F {
        let rows: f64 = self.counted().map(|(_, count)| count).sum();
        let mean = self.counted().map(|(ln, count)| count * ln).sum::<f64>() / rows;
        if rows <= 1.0 || mean.is_infinite() {
            return F::infinity();
        }
        let squares: f64 = self.counted().map(|(ln, count)| count * (ln - mean).powi(2)).sum();
        F::narrow((squares * rows / (rows - 1.0)).sqrt())
    }

    fn counted(&self) -> impl Iterator<Item = (f64, f64)> {
        let count = |i: usize| self.counts.as_ref().map_or(1.0, |counts| counts[i]);
        self.rows
            .iter()
            .enumerate()
            .map(move |(i, row)| (row.ln_density, count(i)))
            .filter(|row| row.1 > 0.0)
    }
}

impl<F: Real> Posterior<F> {
    /// Predicts each of the absorbed rows from the others, at about the cost of predicting them.
    ///
    /// It uses closed forms, not refits. A row that carries nearly all of a direction or of the
    /// residuals would cancel their digits away, and such rows alone are refitted.
    ///
    /// # Errors
    /// If `x` and `y` are not the rows that were absorbed, or the posterior without some row is
    /// improper.
    pub fn leave_one_out(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<LeaveOneOut<F>> {
        self.hold_out(x, y, None)
    }

    /// [`leave_one_out`](Self::leave_one_out) for rows that were absorbed with these weights.
    ///
    /// A frequency weight has one of its copies left out, and counts that many times in the sum. A
    /// row of weight 0 is predicted from all the rows, and does not count.
    ///
    /// # Errors
    /// As [`leave_one_out`](Self::leave_one_out), and if a frequency weight is between 0 and 1.
    pub fn leave_one_out_weighted(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<LeaveOneOut<F>> {
        weights.totals(y.len())?;
        if let Weights::Frequency(counts) = weights {
            check::Range::new("0 or at least 1", |count| count == 0.0 || count >= 1.0)
                .each("weights", counts)?;
        }
        self.hold_out(x, y, Some(weights))
    }

    fn hold_out(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<LeaveOneOut<F>> {
        check::outcomes(x.nrows(), y.len())?;
        check::data("y", y)?;
        let Projection { fitted, spread } = self.project(x)?;
        let row = |i: usize| {
            let (precision, count) =
                weights.map_or((1.0, 1.0), |weights| weights.precision_and_count(i));
            Row { y: y[i].widen(), fitted: fitted[i], spread: spread[i], precision, count }
        };
        self.check_absorbed((0..y.len()).map(row))?;

        let solution = self.solution()?;
        let (mut rows, mut hard) = (Vec::with_capacity(y.len()), Vec::new());
        let mut push = |found: Option<HeldOut>| {
            hard.extend(found.is_none().then_some(rows.len()));
            rows.push(found.unwrap_or_default());
        };
        match &solution.uncertainty {
            Uncertainty::Spherical(scale) => {
                (0..y.len()).map(row).map(shortcut::closed_form(*scale)).for_each(push)
            }
            Uncertainty::Mixture(mixture) => {
                mixture.for_each_row(&solution.factor, x, |i, offsets, variances| {
                    push(shortcut::over_noise(mixture, row(i), offsets, variances));
                })
            }
        }
        refit::Refit { posterior: self, x, y, weights }.fill(&hard, &mut rows)?;
        let counts = weights.map(|_| (0..y.len()).map(|i| row(i).count).collect());
        Ok(LeaveOneOut { rows, counts, float: PhantomData })
    }

    /// Checks that the rows have the count and the residual norm of those in the summary.
    fn check_absorbed(&self, rows: impl Iterator<Item = Row>) -> Result<()> {
        let (statistics, solution) = (self.statistics(), self.solution()?);
        let mut data = statistics.factor.clone();
        data.move_origin(&solution.factor.origin);
        let coefficients: Array1<f64> = solution.shifted.iter().copied().chain([-1.0]).collect();
        let expected = linalg::norm(&data.r.dot(&coefficients));
        let tolerance = 1e-6 * expected + 16.0 * statistics.rounding_in_residuals(&solution.mean());
        let unit = (expected + tolerance).max(f64::MIN_POSITIVE);
        let (count, squares) =
            rows.filter(|row| row.count > 0.0).fold((0.0, 0.0), |(count, squares), row| {
                (
                    count + row.count,
                    squares + row.count * row.precision * ((row.y - row.fitted) / unit).powi(2),
                )
            });
        let same_count = (count - statistics.rows).abs() <= 1e-9 * count;
        if same_count
            && (unit * squares.sqrt() - expected).abs() <= tolerance
            && !statistics.discounted
        {
            return Ok(());
        }
        Err(Error::Incompatible {
            reason: "leave-one-out needs exactly the rows and weights that the \
                     posterior absorbed, none forgotten",
        })
    }
}
