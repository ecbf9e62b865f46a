//! Leverage, and tests of what the model assumes about its errors.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, aview1, concatenate};

use crate::error::{Error, Result, check};
use crate::features::with_intercept;
use crate::linalg;
use crate::marginal::{InverseGamma, LogLaw, Tail};
use crate::posterior::{Posterior, Uncertainty};
use crate::real::{Real, narrow_vector, widen_array};
use crate::statistics::{Centered, Statistics};

/// Classical tests on the residuals y − X·E(β). A small p-value means that the posterior's
/// intervals rest on an assumption that the rows contradict.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResidualChecks {
    /// The residuals, in the rows' order.
    pub residuals: Array1<f64>,
    /// Σ eₜeₜ₋₁ / Σ eₜ²
    pub autocorrelation: f64,
    /// Σ (eₜ − eₜ₋₁)² / Σ eₜ², which is near 2 for independent errors.
    pub durbin_watson: f64,
    /// The Breusch-Godfrey test: whether earlier residuals explain later ones. If they do, see
    /// [`Ar1`](crate::dynamic::Ar1).
    pub serial_correlation: ChiSquaredTest,
    /// Koenker's form of the Breusch-Pagan test: whether the columns explain the squared
    /// residuals. If they do, see [`Weights::Precision`](crate::Weights::Precision).
    pub changing_variance: ChiSquaredTest,
    /// The same test against the row number: whether the variance trends through the sample.
    pub trending_variance: ChiSquaredTest,
}

/// A Lagrange-multiplier test, with its large-sample p-value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChiSquaredTest {
    /// n times the share of the sum of squares that the extra columns explain.
    pub statistic: f64,
    /// The number of independent extra columns.
    pub degrees_of_freedom: usize,
    /// The chance of so large a statistic if the assumption holds.
    pub p_value: f64,
}

impl<F: Real> Posterior<F> {
    /// xᵀVx/σ² for each row, averaged over σ² if the prior is independent of it.
    ///
    /// For an absorbed row this is the weight of its own outcome in its fitted value, from 0 to 1;
    /// multiply by its precision weight if it had one.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn leverage(&self, x: &ArrayRef2<F>) -> Result<Array1<F>> {
        let (solution, mut leverage) = (self.solution()?, self.project(x)?.spread);
        match &solution.uncertainty {
            Uncertainty::Spherical(_) => leverage.iter_mut().for_each(|spread| *spread *= *spread),
            Uncertainty::Mixture(mixture) => {
                let (_, nodes, ln_weights) = mixture.nodes();
                let weights = (&aview1(ln_weights) - &aview1(nodes)).exp();
                mixture.for_each_row(&solution.factor, x, |i, _, variances| {
                    leverage[i] = variances.dot(&weights)
                });
            }
        }
        check::not_nan("the leverage", &leverage).map(|()| narrow_vector(leverage))
    }

    /// Checks the residuals of these rows, in time order, for serial correlation up to `lags` apart
    /// and for changing variance. Pass rows with precision weights w as √w·x and √w·y.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if `lags` is 0 or leaves no rows to spare; or if every
    /// residual is 0.
    pub fn check_residuals(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        lags: usize,
    ) -> Result<ResidualChecks> {
        self.statistics().check_rows(x, y)?;
        check::at_least_one("lags", lags)?;
        let rows = y.len();
        if rows <= x.ncols().saturating_add(lags) {
            return Err(Error::TooFewRows {
                rows: rows as f64,
                purpose: "checks of the residuals",
            });
        }
        check::coefficient_count(x.ncols() + lags)?;
        let residuals = widen_array(y) - aview1(&self.project(x)?.fitted);
        let size = linalg::norm(&residuals);
        if size <= self.statistics().rounding_in_residuals(&self.solution()?.mean()) {
            return Err(Error::Incompatible {
                reason: "the fit is perfect, so there are no residuals to check",
            });
        }

        let (x, unit) = (widen_array(x), &residuals / size);
        let lagged =
            Array2::from_shape_fn((rows, lags), |(i, k)| if i > k { unit[i - k - 1] } else { 0.0 });
        let time = Array2::from_shape_fn((rows, 1), |(i, _)| i as f64);
        let squares = unit.pow2();
        Ok(ResidualChecks {
            autocorrelation: unit.dot(&lagged.column(0)),
            durbin_watson: unit.diff(1, Axis(0)).pow2().sum(),
            serial_correlation: explained_beyond(
                x.ncols(),
                &concatenate![Axis(1), x, lagged],
                &unit,
            )?,
            changing_variance: explained_beyond(1, &with_intercept(&x), &squares)?,
            trending_variance: explained_beyond(1, &with_intercept(&time), &squares)?,
            residuals,
        })
    }
}

/// Tests whether the columns after the first `base` explain y.
fn explained_beyond(base: usize, x: &Array2<f64>, y: &Array1<f64>) -> Result<ChiSquaredTest> {
    let rank_and_residual = |statistics: &Statistics| {
        let centered = Centered::new(statistics);
        centered
            .spectrum(&centered.unit_scales())
            .map(|spectrum| (spectrum.values.len(), spectrum.residual))
    };
    let full = Statistics::from_rows(x, y)?;
    let (base_rank, before) = rank_and_residual(&full.select(&(0..base).collect::<Vec<_>>())?)?;
    let (rank, after) = rank_and_residual(&full)?;
    let degrees_of_freedom = rank.saturating_sub(base_rank);
    if degrees_of_freedom == 0 || after >= before {
        return Ok(ChiSquaredTest { statistic: 0.0, degrees_of_freedom, p_value: 1.0 });
    }
    let (statistic, expected) =
        (y.len() as f64 * (1.0 - (after / before).powi(2)), degrees_of_freedom as f64);
    let p_value =
        InverseGamma { shape: expected / 2.0 }.tail((expected / statistic).ln(), Tail::Lower);
    Ok(ChiSquaredTest { statistic, degrees_of_freedom, p_value })
}
