//! The lasso, which is the posterior mode under a Laplace prior (Tibshirani 1996).

mod solver;

use ndarray::{Array1, Array2, ArrayRef1, aview1};

use self::solver::Descent;
use crate::error::{Result, check};
use crate::statistics::{Centered, Flat, Scaling, Statistics};

/// The default path ends at this share of the penalty at which it starts.
const PATH_END: f64 = 1e-4;

/// Minimises ½·RSS + Σ penaltyⱼ·|βⱼ|, with exact zeros.
///
/// Each penalty is taken as given, in its column's units, so give an intercept 0; or let
/// [`lasso_penalties`] do so. scikit-learn's `alpha` is the penalty divided by n.
///
/// ```
/// use bayeslm::{Statistics, features, ndarray::array, shrinkage::lasso_map};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?;
///
/// assert!((lasso_map(&statistics, &array![0.0, 3.0])?[1] - 0.5).abs() < 1e-14);
/// assert_eq!(lasso_map(&statistics, &array![0.0, 9.0])?[1], 0.0);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Unless there is one finite penalty of at least 0 for each column; if the rows do not identify
/// the unpenalised columns; or [`NotConverged`](crate::Error::NotConverged) if the optimality
/// conditions are not met to rounding.
pub fn lasso_map(statistics: &Statistics, penalties: &ArrayRef1<f64>) -> Result<Array1<f64>> {
    check::size("penalties, one for each column", statistics.columns(), penalties.len())?;
    check::NON_NEGATIVE.each("penalties", penalties)?;
    statistics.check_identified(&Flat::Columns(
        (0..penalties.len()).filter(|&j| penalties[j] == 0.0).collect(),
    ))?;
    let free_intercept = statistics.intercept().is_some_and(|column| penalties[column] == 0.0);
    let centered = Centered::from_column(statistics, usize::from(free_intercept));
    let of_slopes: Vec<f64> =
        (0..centered.slopes()).map(|j| penalties[centered.column_of(j)]).collect();
    Descent::new(&centered).solve(&of_slopes)
}

/// One penalty as [`lasso_map`] takes it: 0 for an intercept, and scaled for the other columns.
///
/// # Errors
/// If the penalty is negative or not finite, or a column to be standardised does not vary.
pub fn lasso_penalties(
    statistics: &Statistics,
    penalty: f64,
    scaling: Scaling,
) -> Result<Array1<f64>> {
    check::NON_NEGATIVE.scalar("penalty", penalty)?;
    let centered = Centered::new(statistics);
    let slopes = centered.scales(scaling, statistics)?.into_iter().map(|scale| penalty * scale);
    Ok(centered.by_column(0.0, slopes).into())
}

/// The posterior mode under Laplace(0, `scale`) slopes and known noise: the lasso with penalty
/// `noise_sd`²/`scale`.
///
/// # Errors
/// Unless both are positive and finite; otherwise as [`lasso_penalties`] and [`lasso_map`].
pub fn lasso_map_from_scale(
    statistics: &Statistics,
    noise_sd: f64,
    scale: f64,
    scaling: Scaling,
) -> Result<Array1<f64>> {
    let ratio =
        check::POSITIVE.scalar("noise_sd", noise_sd)? / check::POSITIVE.scalar("scale", scale)?;
    lasso_map(statistics, &lasso_penalties(statistics, noise_sd * ratio, scaling)?)
}

/// The lasso at a sequence of penalties.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LassoPath {
    /// The penalties, as [`lasso_penalties`] takes them.
    pub penalties: Array1<f64>,
    /// One row of p coefficients for each penalty.
    pub coefficients: Array2<f64>,
}

/// The lasso at `steps` penalties, evenly spaced in their logarithm, from the smallest that zeroes
/// every slope down to 10⁻⁴ of it.
///
/// # Errors
/// If `steps` is 0; otherwise as [`lasso_path_at`].
pub fn lasso_path(statistics: &Statistics, steps: usize, scaling: Scaling) -> Result<LassoPath> {
    check::at_least_one("steps", steps)?;
    check::allocation(steps, statistics.columns())?;
    let centered = Centered::new(statistics);
    let scaled = centered.scaled(&centered.scales(scaling, statistics)?);
    let gradients = scaled.column(centered.slopes()).dot(&scaled);
    let largest =
        gradients.iter().take(centered.slopes()).fold(0.0, |largest, g| g.abs().max(largest));
    let penalty = |step: usize| largest * PATH_END.powf(step as f64 / (steps - 1).max(1) as f64);
    lasso_path_at(statistics, &(0..steps).map(penalty).collect::<Array1<f64>>(), scaling)
}

/// The lasso at each of these penalties, each solution starting from the last. Falling order is
/// fastest.
///
/// # Errors
/// As [`lasso_penalties`] and [`lasso_map`].
pub fn lasso_path_at(
    statistics: &Statistics,
    penalties: &ArrayRef1<f64>,
    scaling: Scaling,
) -> Result<LassoPath> {
    check::NON_NEGATIVE.each("penalties", penalties)?;
    check::allocation(penalties.len(), statistics.columns())?;
    if penalties.iter().any(|&penalty| penalty == 0.0) {
        statistics.check_full_rank()?;
    }
    let centered = Centered::new(statistics);
    let scales = centered.scales(scaling, statistics)?;
    let mut solver = Descent::new(&centered);
    let mut coefficients = Array2::zeros((penalties.len(), statistics.columns()));
    for (mut row, &penalty) in coefficients.rows_mut().into_iter().zip(penalties) {
        row.assign(&solver.solve(&(&aview1(&scales) * penalty).to_vec())?);
    }
    Ok(LassoPath { penalties: penalties.to_owned(), coefficients })
}
