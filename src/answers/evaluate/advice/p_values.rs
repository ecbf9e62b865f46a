//! The tests of residuals that should be independent, equal and normal.

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, Axis, s};

use crate::answers::evaluate::residuals::{explained_beyond, summarize};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::marginal::chi_squared_above;

/// Residuals are near a unit root if each keeps more than this share of the one before, and the
/// series is shorter than so many times 1/(1 − that share). `serial` then covers under 90%.
const PERSISTENT: f64 = 0.85;
const MEMORIES: f64 = 25.0;

/// With fewer rows for each column, the χ² of the test for unequal noise is poor.
const ROWS_FOR_A_COLUMN: usize = 10;

/// A variance below this is rounding, as it is when every cluster has one row.
const NO_VARIANCE: f64 = 1e-14;

pub(super) fn is_near_unit_root(residuals: &Array1<f64>) -> bool {
    let earlier = residuals.slice(s![..-1]);
    let persistence = earlier.dot(&residuals.slice(s![1..])) / earlier.dot(&earlier);
    persistence > PERSISTENT && residuals.len() as f64 * (1.0 - persistence) < MEMORIES
}

/// Under symmetry a bounded, odd function of the residuals has mean 0. The third moment would not
/// do, since heavy tails alone make it large. Taking off that function's slope times the residual
/// allows for the mean having been fitted.
pub(super) fn skewed(residuals: &Array1<f64>) -> f64 {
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
pub(super) fn standardized(x: &ArrayRef2<f64>) -> Array2<f64> {
    let mut centered = &x.view() - &x.row(0);
    centered -= &(centered.sum_axis(Axis(0)) / x.nrows() as f64);
    let norms = centered.map_axis(Axis(0), linalg::norm);
    let not_constant: Vec<usize> = (0..norms.len()).filter(|&j| norms[j] > 0.0).collect();
    centered.select(Axis(1), &not_constant) / norms.select(Axis(0), &not_constant)
}

/// Whether there are rows enough to test so many columns and their squares.
pub(super) fn is_narrow(rows: usize, columns: usize) -> bool {
    ROWS_FOR_A_COLUMN * columns <= rows && 2 * columns < check::MAX_COEFFICIENTS
}

/// Whether standardised columns and their squares explain the squared residuals.
pub(super) fn unequal(z: &Array2<f64>, residuals: &Array1<f64>) -> Result<f64> {
    // An indicator's square says nothing more.
    let columns = z.ncols();
    let squared: Vec<usize> = (0..columns).filter(|&j| has_three_values(z.column(j))).collect();
    let input = |i: usize, j: usize| match j {
        0 => 1.0,
        _ if j <= columns => z[[i, j - 1]],
        _ => z[[i, squared[j - 1 - columns]]].powi(2),
    };
    let shape = (z.nrows(), 1 + columns + squared.len());
    let summary = summarize(shape, input, |i| residuals[i].powi(2))?;
    Ok(explained_beyond(1, &summary)?.p_value)
}

fn has_three_values(column: ArrayView1<'_, f64>) -> bool {
    let mut others = column.iter().filter(|&&value| value != column[0]);
    others.next().is_some_and(|second| others.any(|value| value != second))
}

/// Whether groups differ in the sizes of their residuals. The root of a normal's size is itself
/// nearly normal, so the χ² holds in groups of two or three too.
pub(super) fn unequal_between(members: &[Vec<usize>], residuals: &Array1<f64>) -> f64 {
    let mut sizes = residuals.abs().sqrt();
    sizes -= sizes.sum() / sizes.len() as f64;
    let of_group =
        |rows: &Vec<usize>| rows.iter().map(|&i| sizes[i]).sum::<f64>().powi(2) / rows.len() as f64;
    let explained = members.iter().map(of_group).sum::<f64>() / sizes.dot(&sizes);
    let others = members.len() as f64 - 1.0;
    chi_squared_above(explained * (sizes.len() as f64 - 1.0) / others, others)
}

/// Whether a residual is like the one before it in its series. Each series is some rows in order.
pub(super) fn serial_within(series: &[Vec<usize>], residuals: &Array1<f64>) -> f64 {
    let pairs = series.iter().flat_map(|rows| rows.windows(2));
    let products: Array1<f64> = pairs.map(|pair| residuals[pair[0]] * residuals[pair[1]]).collect();
    chi_squared_above(products.sum().powi(2) / products.dot(&products), 1.0)
}

/// If signs are independent, Σ(cluster's sum)² has a known mean and variance whatever the sizes of
/// the scores. It is set against the χ² with those, once for each column, with Bonferroni's factor.
pub(super) fn clustered(z: &Array2<f64>, residuals: &Array1<f64>, codes: &[u32]) -> f64 {
    let mut least = adds_up_within(residuals, codes);
    for column in z.columns() {
        least = least.min(adds_up_within(&(&column * residuals), codes));
    }
    (least * (1 + z.ncols()) as f64).min(1.0)
}

/// One cluster's sums of its scores' powers.
#[derive(Clone, Default)]
struct PowerSums {
    first: f64,
    second: f64,
    fourth: f64,
}

fn adds_up_within(scores: &Array1<f64>, codes: &[u32]) -> f64 {
    let clusters = codes.iter().max().map_or(0, |&last| last as usize + 1);
    let mut sums = vec![PowerSums::default(); clusters];
    let scaled = scores / linalg::norm(scores);
    for (score, &code) in scaled.iter().zip(codes) {
        let own = &mut sums[code as usize];
        own.first += score;
        own.second += score.powi(2);
        own.fourth += score.powi(4);
    }
    let variance: f64 = sums.iter().map(|own| 2.0 * (own.second * own.second - own.fourth)).sum();
    let statistic: f64 = sums.iter().map(|own| own.first * own.first).sum();
    if variance > NO_VARIANCE { chi_squared_above(statistic, 2.0 / variance) } else { 1.0 }
}

/// Anscombe and Glynn's (1983) test: the sample kurtosis, made normal by Wilson and Hilferty's cube
/// root. The constants are those of its first three moments under normal errors.
pub(super) fn heavy_tails(residuals: &Array1<f64>) -> f64 {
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
