//! Tests of the plain model's errors, which end in the cure.

use std::fmt;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, aview1, s};

use super::leave_one_out::number_clusters;
use super::residuals::{check_residuals, chi_squared_above, explained_beyond, summarize};
use crate::answers::report::text::{printable, significant};
use crate::data::Column;
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::inference::noise::Errors;
use crate::likelihood::Likelihood;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Weights;

/// Each test is judged at this level, so that the five together raise under 5% of false alarms.
const LEVEL: f64 = 0.01;

/// Residuals are near a unit root if each keeps more than this share of the one before, and the
/// series is shorter than so many times 1/(1 − that share). `serial` then covers under 90%.
const PERSISTENT: f64 = 0.85;
const MEMORIES: f64 = 25.0;

/// The p-values of five tests that errors are independent, equal and normal, and what to do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ErrorChecks {
    /// Whether the columns and their squares explain the squared residuals (Koenker).
    pub unequal: f64,
    /// Whether residuals, alone or times a column, add up within clusters.
    pub clustered: Option<f64>,
    /// Whether the residuals of up to four earlier rows explain a row's (Breusch and Godfrey).
    pub serial: f64,
    /// Whether the residuals' mean differs from the centre that Student-t errors would find.
    pub skewed: f64,
    /// Whether the residuals' kurtosis is above the normal's (Anscombe and Glynn).
    pub heavy_tails: f64,
    /// Whether the rows are known to be in the order of time.
    pub is_in_time: bool,
    /// Whether each residual is so like the one before that no errors can allow for it, and the
    /// variables should be differenced.
    pub near_unit_root: bool,
    /// The errors to use, from the first test that is below 0.01: clustered; serial, if the rows are
    /// in time; robust, for unequal or skewed errors; and Student-t. Each of the first three also
    /// allows for what comes after it.
    pub advice: Errors,
}

impl fmt::Display for ErrorChecks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_open = !self.is_in_time && self.serial < LEVEL;
        for (name, p) in [
            ("unequal", Some(self.unequal)),
            ("clustered", self.clustered),
            ("serial", Some(self.serial)),
            ("skewed", Some(self.skewed)),
            ("heavy-tailed", Some(self.heavy_tails)),
        ] {
            let Some(p) = p else { continue };
            let verdict = if p < LEVEL { "yes" } else { "no" };
            writeln!(f, "{name:12}  {verdict:3}  p = {}", significant(p, 2))?;
        }
        let is_clustered = self.clustered.is_some_and(|p| p < LEVEL);
        if is_open && !is_clustered {
            writeln!(
                f,
                "Are the rows in time? If they are, say so with Regression::time and check again. \
                 A table that is only sorted looks serial too."
            )?;
        }
        if self.near_unit_root && !is_clustered {
            let condition = if self.is_in_time { "The" } else { "If they are, the" };
            writeln!(
                f,
                "{condition} residuals are near a unit root, where even serial errors are too \
                 narrow; take differences of the outcome and the regressors."
            )?;
        }
        write!(f, "Use {}", printable(&self.advice.to_string()))
    }
}

/// What is known about the order of the rows.
pub(crate) enum RowOrder {
    Unknown,
    /// The rows in the order of time, and the serial errors that go by it.
    InTime {
        order: Vec<usize>,
        serial: Errors,
    },
}

/// Tests the least-squares residuals of these rows for unequal, serial, skewed and heavy-tailed
/// errors, and for clustered ones given a named column. Time is the order of the rows. A frequency
/// weight counts in the fit, and each row is tested once.
///
/// # Errors
/// If the rows are bad, are collinear, are fitted exactly, or are fewer than 8 beyond the columns.
pub fn check_errors(
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    clusters: Option<(&str, &Column)>,
) -> Result<ErrorChecks> {
    let order = RowOrder::InTime { order: (0..y.len()).collect(), serial: Errors::serial() };
    check_errors_in(&order, x, y, weights, clusters)
}

pub(crate) fn check_errors_in(
    order: &RowOrder,
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    clusters: Option<(&str, &Column)>,
) -> Result<ErrorChecks> {
    // A prior that pulled the fit away from the rows would show as a pattern in the residuals.
    let statistics = crate::statistics::Statistics::new(x.ncols())?.updated(x, y, weights)?;
    let fit = Posterior::from_statistics(
        Prior::<f64>::flat(x.ncols())?,
        Likelihood::unknown_variance(),
        &statistics,
    )?;
    let weight = |i: usize| Weights::of_row(weights, i);
    let mut used = match order {
        RowOrder::Unknown => (0..y.len()).collect(),
        RowOrder::InTime { order, .. } => order.clone(),
    };
    used.retain(|&i| weight(i).1 > 0.0);
    if used.len() < x.ncols() + 8 {
        return Err(Error::TooFewRows { rows: used.len() as f64, purpose: "checks of the errors" });
    }
    let (x, roots) = (
        x.select(Axis(0), &used),
        used.iter().map(|&i| weight(i).0.sqrt()).collect::<Array1<f64>>(),
    );
    let weighted = &x * &roots.view().insert_axis(Axis(1));
    let checks = check_residuals(
        &fit,
        &weighted,
        &(y.select(Axis(0), &used) * &roots),
        (used.len() / 20).clamp(1, 4),
    )?;
    let residuals = &checks.residuals / linalg::norm(&checks.residuals);
    let clustered = match clusters {
        Some((_, column)) => {
            let codes = aview1(&number_clusters(column, y.len())?.0).select(Axis(0), &used);
            Some(clustered(&standardized(&x), &(&residuals * &roots), &codes))
        }
        None => None,
    };
    let unequal = unequal(&fit, &x, &residuals)?;
    let serial = checks.serial_correlation.p_value;
    let skewed = skewed(&residuals);
    let heavy_tails = heavy_tails(&residuals);
    let advice = match (clusters, order) {
        (Some((name, _)), _) if clustered.is_some_and(|p| p < LEVEL) => Errors::clustered([name])?,
        (_, RowOrder::InTime { serial: errors, .. }) if serial < LEVEL => errors.clone(),
        _ if unequal < LEVEL || skewed < LEVEL => Errors::robust(),
        _ if heavy_tails < LEVEL => Errors::student_t(),
        _ => Errors::normal(),
    };
    Ok(ErrorChecks {
        unequal,
        clustered,
        serial,
        skewed,
        heavy_tails,
        is_in_time: matches!(order, RowOrder::InTime { .. }),
        near_unit_root: serial < LEVEL && is_near_unit_root(&residuals),
        advice,
    })
}

fn is_near_unit_root(residuals: &Array1<f64>) -> bool {
    let earlier = residuals.slice(s![..-1]);
    let persistence = earlier.dot(&residuals.slice(s![1..])) / earlier.dot(&earlier);
    persistence > PERSISTENT && residuals.len() as f64 * (1.0 - persistence) < MEMORIES
}

/// Under symmetry a bounded, odd function of the residuals has mean 0. The third moment would not
/// do, since heavy tails alone make it large. Taking off that function's slope times the residual
/// allows for the mean having been fitted.
fn skewed(residuals: &Array1<f64>) -> f64 {
    let rows = residuals.len() as f64;
    let centered = residuals - residuals.sum() / rows;
    let scaled = &centered / (centered.abs().sum() / rows);
    let bounded = scaled.mapv(f64::tanh);
    let slope = 1.0 - bounded.pow2().sum() / rows;
    let influence = bounded - scaled * slope;
    let score = influence.sum() / (influence.std(1.0) * rows.sqrt());
    if score.is_nan() { 1.0 } else { chi_squared_above(score * score, 1.0) }
}

/// The columns that vary, about their means and of norm 1.
fn standardized(x: &ArrayRef2<f64>) -> Array2<f64> {
    let mut centered = &x.view() - &x.row(0);
    centered -= &(centered.sum_axis(Axis(0)) / x.nrows() as f64);
    let norms = centered.map_axis(Axis(0), linalg::norm);
    let varying: Vec<usize> = (0..norms.len()).filter(|&j| norms[j] > 0.0).collect();
    centered.select(Axis(1), &varying) / norms.select(Axis(0), &varying)
}

/// With few rows for each column, the fitted value stands in for the columns.
fn unequal(fit: &dyn Fitted, x: &ArrayRef2<f64>, residuals: &Array1<f64>) -> Result<f64> {
    let is_narrow = 10 * x.ncols() <= x.nrows() && 2 * x.ncols() < check::MAX_COEFFICIENTS;
    let z = if is_narrow {
        standardized(x)
    } else {
        standardized(&fit.predict(x)?.mean().insert_axis(Axis(1)))
    };
    let input =
        |i: usize, j: usize| j.checked_sub(1).map_or(1.0, |k| z[[i, k / 2]].powi(1 + k as i32 % 2));
    Ok(explained_beyond(
        1,
        &summarize((z.nrows(), 1 + 2 * z.ncols()), input, |i| residuals[i].powi(2))?,
    )?
    .p_value)
}

/// If signs are independent, Σ(cluster's sum)² has a known mean and variance whatever the sizes of
/// the scores. It is set against the χ² with those, once for each column, with Bonferroni's factor.
fn clustered(z: &Array2<f64>, residuals: &Array1<f64>, codes: &Array1<u32>) -> f64 {
    let test = |scores: Array1<f64>| {
        let mut sums = vec![[0.0; 3]; codes.fold(0, |most, &code| most.max(code as usize + 1))];
        for (score, &code) in (&scores / linalg::norm(&scores)).iter().zip(codes) {
            sums[code as usize]
                .iter_mut()
                .zip([1, 2, 4])
                .for_each(|(sum, power)| *sum += score.powi(power));
        }
        let variance: f64 =
            sums.iter().map(|[_, squares, fourths]| 2.0 * (squares * squares - fourths)).sum();
        if variance > 1e-14 {
            chi_squared_above(sums.iter().map(|sums| sums[0] * sums[0]).sum(), 2.0 / variance)
        } else {
            1.0
        }
    };
    let least = z
        .columns()
        .into_iter()
        .map(|column| test(&column * residuals))
        .fold(test(residuals.clone()), f64::min);
    (least * (1 + z.ncols()) as f64).min(1.0)
}

fn heavy_tails(residuals: &Array1<f64>) -> f64 {
    let n = residuals.len() as f64;
    let squares = (residuals - residuals.sum() / n).pow2();
    let kurtosis = n * squares.pow2().sum() / squares.sum().powi(2);
    let variance = 24.0 * n * (n - 2.0) * (n - 3.0) / ((n + 1.0).powi(2) * (n + 3.0) * (n + 5.0));
    let skew = 6.0 * (n * n - 5.0 * n + 2.0) / ((n + 7.0) * (n + 9.0))
        * (6.0 * (n + 3.0) * (n + 5.0) / (n * (n - 2.0) * (n - 3.0))).sqrt();
    let shape = 6.0 + 8.0 / skew * (2.0 / skew + (2.0 / skew).hypot(1.0));
    let excess =
        1.0 + (kurtosis - 3.0 * (n - 1.0) / (n + 1.0)) * (2.0 / (variance * (shape - 4.0))).sqrt();
    let score =
        (1.0 - 2.0 / (9.0 * shape) - ((1.0 - 2.0 / shape) / excess).cbrt()) * (4.5 * shape).sqrt();
    if excess > 0.0 {
        Marginal::<f64>::student(0.0, 1.0, f64::INFINITY).probability_above(score)
    } else {
        1.0
    }
}
