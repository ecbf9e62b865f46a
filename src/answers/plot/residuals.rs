//! What the model leaves unexplained.

use ndarray::ArrayRef1;

use super::MAX_POINTS;
use super::figure::{Figure, Ink};
use crate::answers::evaluate::{Replicates, middle_interval};
use crate::error::{Result, check};
use crate::numerics::marginal::{Marginal, sorted_quantile};

/// This many rows at each end are always shown, since outliers are what a reader looks for.
const EXTREMES: usize = 50;

/// Residuals against fitted values. A curve in them is a missing term, and a fan is unequal noise.
/// Of many rows it shows an even share, and the most extreme.
///
/// # Errors
/// Unless there is one finite residual for each finite fitted value, and at least one.
pub fn residuals(fitted: &ArrayRef1<f64>, residuals: &ArrayRef1<f64>) -> Result<Figure> {
    check::size("residuals, one for each fitted value", fitted.len(), residuals.len())?;
    check::data("fitted", fitted)?;
    let order = order(residuals)?;
    let points = shown(order.len()).map(|rank| (fitted[order[rank]], residuals[order[rank]]));
    Ok(Figure::new("Residuals against fitted values", "Fitted value", "Residual")
        .with_horizontal_zero()
        .with_points(label(order.len()), Ink::Grey, points))
}

/// The Q-Q figure: sorted residuals against a normal sample's, with the line through their
/// quartiles. Ends that bend away from it are heavy tails.
///
/// # Errors
/// Unless the residuals are finite, and there is at least one.
pub fn normal_quantiles(residuals: &ArrayRef1<f64>) -> Result<Figure> {
    let sorted: Vec<f64> = order(residuals)?.into_iter().map(|i| residuals[i]).collect();
    let normal = Marginal::normal(0.0, 1.0)?;
    let score = |rank: usize| normal.quantile((rank as f64 + 0.5) / sorted.len() as f64);
    let points: Vec<_> =
        shown(sorted.len()).map(|rank| Ok((score(rank)?, sorted[rank]))).collect::<Result<_>>()?;
    let low = sorted_quantile(&sorted, 0.25);
    let high = sorted_quantile(&sorted, 0.75);
    let quartile = normal.quantile(0.75)?;
    let line = [score(0)?, -score(0)?]
        .map(|z| (z, (low + high) / 2.0 + (high - low) / 2.0 * z / quartile));
    Ok(Figure::new("Residuals against a normal sample", "Normal quantile", "Residual")
        .with_points(label(sorted.len()), Ink::Grey, points)
        .with_line("Through the quartiles", Ink::Vermilion, line))
}

/// The sorted outcomes against the band that holds 95% of their sorted copies. Where they leave it,
/// the model does not make data like them.
///
/// # Errors
/// If an outcome is not finite.
pub fn replicates(Replicates { observed, replicated }: &Replicates) -> Result<Figure> {
    let sorted = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values
    };
    let order = order(observed)?;
    let normal = Marginal::normal(0.0, 1.0)?;
    let ranks: Vec<usize> = shown(order.len()).collect();
    let pick = |all: Vec<f64>| ranks.iter().map(|&rank| all[rank]).collect::<Vec<_>>();
    let copies: Vec<Vec<f64>> =
        replicated.rows().into_iter().map(|copy| pick(sorted(copy.to_vec()))).collect();
    let at_rank = |k: usize| middle_interval(&sorted(copies.iter().map(|copy| copy[k]).collect()));
    let band: Vec<_> = (0..ranks.len()).map(at_rank).collect();
    let scores: Vec<f64> = ranks
        .iter()
        .map(|&rank| normal.quantile((rank as f64 + 0.5) / order.len() as f64))
        .collect::<Result<_>>()?;
    let points = scores.iter().zip(ranks).map(|(&score, rank)| (score, observed[order[rank]]));
    let title = "The outcomes and the model's copies of them";
    Ok(Figure::new(title, "Rank, as a normal quantile", "Outcome")
        .with_band("95% of copies".to_owned(), Ink::Orange, &scores, &band)
        .with_points("Observed", Ink::Grey, points))
}

fn order(residuals: &ArrayRef1<f64>) -> Result<Vec<usize>> {
    check::at_least_one("residuals", residuals.len())?;
    check::data("residuals", residuals)?;
    let mut order: Vec<usize> = (0..residuals.len()).collect();
    order.sort_by(|&a, &b| residuals[a].total_cmp(&residuals[b]));
    Ok(order)
}

fn shown(rows: usize) -> impl Iterator<Item = usize> {
    (0..rows).filter(move |&rank| {
        rank % rows.div_ceil(MAX_POINTS) == 0 || rank.min(rows - 1 - rank) < EXTREMES
    })
}

fn label(rows: usize) -> String {
    if rows > MAX_POINTS {
        format!("1 row in {}, and the extremes", rows.div_ceil(MAX_POINTS))
    } else {
        String::new()
    }
}
