//! Leverage, and tests of what the model assumes about its errors.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, aview1, s};

use crate::error::{Error, Result, check};
use crate::inference::fitted::{Fitted, Private};
use crate::numerics::linalg;
use crate::numerics::marginal::chi_squared_above;
use crate::posterior::Uncertainty;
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
    /// [`Errors::serial`](crate::Errors::serial).
    pub serial_correlation: ChiSquaredTest,
    /// Koenker's form of the Breusch-Pagan test: whether the columns explain the squared
    /// residuals. If they do, see [`Errors::robust`](crate::Errors::robust).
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

/// xᵀVx/σ² for each row, averaged over σ² if the prior is independent of it. For a fit that is no
/// [`Posterior`](crate::Posterior), it is the latent variance over the mean of σ².
///
/// For a fitted row this is the weight of its own outcome in its fitted value, from 0 to 1;
/// multiply by its precision weight if it had one.
///
/// # Errors
/// As [`Fitted::predict`], and if those variances do not exist.
pub fn leverage<F: Real>(fit: &dyn Fitted, x: &ArrayRef2<F>) -> Result<Array1<F>> {
    let Some(posterior) = fit.exact_posterior(Private) else {
        let at = fit.predict(&widen_array(x))?;
        let latent = at.latent_variance();
        let observation = at.observation_variance();
        if observation.iter().any(|variance| variance.is_infinite()) {
            return Err(Error::too_few_rows(fit.rows(), "leverage"));
        }
        return Ok(narrow_vector(&latent / (observation - &latent)));
    };
    let solution = posterior.solution()?;
    let mut leverage = posterior.project(x)?.unit_sds;
    match &solution.uncertainty {
        Uncertainty::Spherical(_) => leverage.iter_mut().for_each(|sd| *sd *= *sd),
        Uncertainty::Mixture(mixture) => {
            let weights = (&aview1(mixture.ln_weights()) - &aview1(mixture.nodes())).exp();
            mixture.for_each_row(&solution.stacked.factor, x, |i, _, variances| {
                leverage[i] = variances.dot(&weights)
            });
        }
    }
    check::not_nan("the leverage", &leverage)?;
    Ok(narrow_vector(leverage))
}

/// Checks the residuals of these rows, in time order, for serial correlation up to `lags` apart and
/// for changing variance. Pass rows with precision weights w as √w·x and √w·y.
///
/// Beyond the residuals that it returns, its memory is free of the number of rows.
///
/// # Errors
/// As [`Fitted::predict`]; if `lags` is 0 or leaves no rows to spare; or if every residual is 0.
pub fn check_residuals<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    lags: usize,
) -> Result<ResidualChecks> {
    let (residuals, serial_correlation) = check_serial(fit, x, y, lags)?;
    let (rows, columns) = x.dim();
    let size = linalg::norm(&residuals);
    let unit = |i: usize| residuals[i] / size;
    let input = |i: usize, j: usize| if j == 0 { 1.0 } else { x[[i, j - 1]].widen() };
    let square = |i| unit(i).powi(2);
    let time = |i: usize, j: usize| if j == 0 { 1.0 } else { i as f64 };
    Ok(ResidualChecks {
        autocorrelation: (1..rows).map(|i| unit(i) * unit(i - 1)).sum(),
        durbin_watson: (1..rows).map(|i| (unit(i) - unit(i - 1)).powi(2)).sum(),
        changing_variance: explained_beyond(1, &summarize((rows, columns + 1), input, square)?)?,
        trending_variance: explained_beyond(1, &summarize((rows, 2), time, square)?)?,
        serial_correlation,
        residuals,
    })
}

/// The residuals, and the test of their serial correlation alone.
pub(super) fn check_serial<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    lags: usize,
) -> Result<(Array1<f64>, ChiSquaredTest)> {
    let (rows, columns) = x.dim();
    let statistics = fit.statistics();
    match &statistics {
        Some(own) => own.check_rows(x, y)?,
        None => Statistics::new(fit.coefficient_names().len())?.check_rows(x, y)?,
    }
    check::at_least_one("lags", lags)?;
    if rows <= columns.saturating_add(lags) {
        return Err(Error::too_few_rows(rows as f64, "checks of the residuals"));
    }
    check::coefficient_count(columns + lags)?;
    let mut residuals = widen_array(y);
    let block_rows = block_rows(columns);
    for (x, mut block) in x
        .axis_chunks_iter(Axis(0), block_rows)
        .zip(residuals.axis_chunks_iter_mut(Axis(0), block_rows))
    {
        block -= &fit.predict(&widen_array(&x))?.mean();
    }
    let size = linalg::norm(&residuals);
    let mean = fit.mean()?.to_vec();
    if size <= statistics.map_or(0.0, |statistics| statistics.rounding_in_residuals(&mean)) {
        return Err(Error::Unsupported {
            reason: "the fit is perfect, so there are no residuals to check",
        });
    }

    let unit = |i: usize| residuals[i] / size;
    let lagged = |i: usize, j: usize| match j.checked_sub(columns) {
        None => x[[i, j]].widen(),
        Some(k) if i > k => unit(i - k - 1),
        Some(_) => 0.0,
    };
    let serial = explained_beyond(columns, &summarize((rows, columns + lags), lagged, unit)?)?;
    Ok((residuals, serial))
}

/// Enough rows for the fast path, in a few megabytes where the width allows.
fn block_rows(columns: usize) -> usize {
    const USUAL_ENTRIES: usize = 1 << 19;
    const ROWS_PER_COLUMN: usize = 8;
    const MOST_ENTRIES: usize = 1 << 25;
    (USUAL_ENTRIES / columns).max(ROWS_PER_COLUMN * columns).min(MOST_ENTRIES / columns)
}

/// The summary of rows that are made a block at a time.
pub(super) fn summarize(
    (rows, columns): (usize, usize),
    x: impl Fn(usize, usize) -> f64,
    y: impl Fn(usize) -> f64,
) -> Result<Statistics> {
    let mut statistics = Statistics::new(columns)?;
    for start in (0..rows).step_by(block_rows(columns)) {
        let entry = |(i, j)| if j < columns { x(start + i, j) } else { y(start + i) };
        let block =
            Array2::from_shape_fn((block_rows(columns).min(rows - start), columns + 1), entry);
        statistics.absorb(&block.slice(s![.., ..-1]), &block.slice(s![.., -1]))?;
    }
    Ok(statistics)
}

/// Tests whether the columns after the first `base` explain y.
pub(super) fn explained_beyond(base: usize, full: &Statistics) -> Result<ChiSquaredTest> {
    let rank_and_residual = |statistics: &Statistics| {
        let centered = Centered::new(statistics);
        let spectrum = centered.spectrum(&centered.unit_scales());
        spectrum.map(|spectrum| (centered.first + spectrum.values.len(), spectrum.residual))
    };
    let (base_rank, before) = rank_and_residual(&full.select(&(0..base).collect::<Vec<_>>())?)?;
    let (rank, after) = rank_and_residual(full)?;
    let degrees_of_freedom = rank.saturating_sub(base_rank);
    if degrees_of_freedom == 0 || after >= before {
        return Ok(ChiSquaredTest { statistic: 0.0, degrees_of_freedom, p_value: 1.0 });
    }
    let statistic = full.rows() * (1.0 - (after / before).powi(2));
    let expected = degrees_of_freedom as f64;
    Ok(ChiSquaredTest {
        statistic,
        degrees_of_freedom,
        p_value: chi_squared_above(statistic / expected, expected),
    })
}
