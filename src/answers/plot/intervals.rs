//! Intervals across coefficients, and through time.

use ndarray::ArrayRef1;

use super::figure::{Figure, Ink, Marks};
use super::percent;
use crate::answers::report::layout::{interval, within};
use crate::answers::report::{Estimate, Summary};
use crate::dynamic::Path;
use crate::error::{Result, check};
use crate::numerics::marginal::Marginal;
use crate::numerics::real::{Real, widen_vector};

/// Each coefficient's credible interval, with its confidence interval beside it.
///
/// All share one axis. Where their units differ, use [`coefficients`].
pub fn forest(summary: &Summary) -> Figure {
    let lines = || summary.coefficients.iter().enumerate().map(|(i, line)| (-(i as f64), line));
    let across = |y: f64, value: f64, (low, high): (f64, f64)| [(low, y), (value, y), (high, y)];
    let confidence: Vec<_> = lines()
        .filter_map(|(y, line)| line.ols.map(|ols| across(y - 0.17, ols.value, ols.interval)))
        .collect();
    let offset = if confidence.is_empty() { 0.0 } else { 0.17 };
    let credible = lines().map(|(y, line)| across(y + offset, line.mean, line.interval)).collect();
    let mut figure = Figure::new("Coefficients", "Value", "Coefficient")
        .with_line("", Ink::Grey, [(0.0, f64::NEG_INFINITY), (0.0, f64::INFINITY)])
        .with(
            format!("Posterior mean, {} credible", percent(summary.mass)),
            Ink::Blue,
            Marks::Intervals(credible),
        );
    if !confidence.is_empty() {
        figure = figure.with(
            format!("OLS, {} confidence", percent(summary.mass)),
            Ink::Vermilion,
            Marks::Intervals(confidence),
        );
    }
    Figure {
        categories: summary.coefficients.iter().map(|line| line.name.clone()).collect(),
        ..figure
    }
}

/// Each coefficient's credible interval on a scale of its own, with its numbers beside its name.
/// Only 0 is shared, so the figure is the same in any units.
pub fn coefficients(summary: &Summary) -> Figure {
    let across = |(i, line): (usize, &Estimate)| {
        let values = [line.interval.0, line.median, line.interval.1];
        let unit = values
            .iter()
            .filter(|value| value.is_finite())
            .fold(f64::MIN_POSITIVE, |unit, value| unit.max(value.abs()));
        values.map(|value| (value / unit, -(i as f64)))
    };
    let label = |line: &Estimate| {
        format!("{}  {} {}", line.name, within(line.median, line.interval), interval(line.interval))
    };
    let figure = Figure::new("Coefficients", "Share of the interval's far end", "")
        .with_line("", Ink::Grey, [(0.0, f64::NEG_INFINITY), (0.0, f64::INFINITY)])
        .with(
            format!("Posterior median, {} credible", percent(summary.mass)),
            Ink::Blue,
            Marks::Intervals(summary.coefficients.iter().enumerate().map(across).collect()),
        );
    Figure { categories: summary.coefficients.iter().map(label).collect(), ..figure }
}

/// Estimates on one scale, such as the effects of groups, in the order of their means. Past 40 they
/// are numbered and not named, and of thousands an even share is shown.
pub fn caterpillar(estimates: &[Estimate]) -> Figure {
    let mut sorted: Vec<&Estimate> = estimates.iter().collect();
    sorted.sort_by(|a, b| b.mean.total_cmp(&a.mean));
    if sorted.len() > 40 {
        let shown =
            sorted.iter().rev().zip(1..).step_by(sorted.len().div_ceil(super::MAX_POINTS / 4));
        return Figure::new("Effects, in order", "Rank", "Effect")
            .with_line("", Ink::Grey, [(f64::NEG_INFINITY, 0.0), (f64::INFINITY, 0.0)])
            .with_intervals(
                "",
                Ink::Blue,
                shown.map(|(line, rank)| (f64::from(rank), line.mean, line.interval)),
            );
    }
    let across = |(i, line): (usize, &&Estimate)| {
        [line.interval.0, line.mean, line.interval.1].map(|x| (x, -(i as f64)))
    };
    let figure = Figure::new("Effects, in order", "Effect", "")
        .with_line("", Ink::Grey, [(0.0, f64::NEG_INFINITY), (0.0, f64::INFINITY)])
        .with("", Ink::Blue, Marks::Intervals(sorted.iter().enumerate().map(across).collect()));
    Figure { categories: sorted.iter().map(|line| line.name.clone()).collect(), ..figure }
}

/// A coefficient through time: its mean, and a band of this mass. `path` holds its distribution at
/// each of the `times`.
///
/// # Errors
/// Unless there is one finite time for each distribution, and 0 < `mass` < 1.
pub fn coefficient_path<F: Real>(
    times: &ArrayRef1<F>,
    path: &[Marginal<F>],
    mass: f64,
) -> Result<Figure> {
    check::size("times, one for each distribution", path.len(), times.len())?;
    check::data("times", times)?;
    let style = (format!("{} credible", percent(mass)), "Posterior mean", Ink::Blue);
    let figure = Figure::new("A coefficient through time", "Time", "Coefficient");
    with_path(figure, style, &widen_vector(times), path, mass)
}

/// One coefficient along up to three labelled paths through the same periods, such as a filter's
/// and a smoother's: each mean, and a band of this mass.
///
/// # Errors
/// Unless there is one finite time for each period, each path has that name, and 0 < `mass` < 1.
pub fn paths<F: Real>(
    times: &ArrayRef1<F>,
    paths: &[(&str, &Path<F>)],
    name: &str,
    mass: f64,
) -> Result<Figure> {
    check::at_most("paths in a figure", paths.len(), 3)?;
    check::data("times", times)?;
    let title = format!("Posterior means, with {} credible bands", percent(mass));
    let mut figure = Figure::new(title, "Time", name);
    for ((label, path), ink) in paths.iter().zip([Ink::Blue, Ink::Vermilion, Ink::Green]) {
        check::size("times, one for each period", path.length(), times.len())?;
        let (mut marginals, mut label) = (&path.coefficient_named(name)?[..], *label);
        // No band is drawn across periods that have no answer.
        for run in path.periods().chunk_by(|a, b| a + 1 == *b) {
            let known: Vec<f64> = run.iter().map(|&t| times[t].widen()).collect();
            let style = (String::new(), std::mem::take(&mut label), ink);
            figure = with_path(figure, style, &known, &marginals[..run.len()], mass)?;
            marginals = &marginals[run.len()..];
        }
    }
    Ok(figure)
}

fn with_path<F: Real>(
    figure: Figure,
    (band_label, line_label, ink): (String, &str, Ink),
    times: &[f64],
    path: &[Marginal<F>],
    mass: f64,
) -> Result<Figure> {
    let path = path.iter().map(|marginal| marginal.clone().cast::<f64>());
    let intervals: Vec<(f64, f64)> =
        path.clone().map(|marginal| marginal.interval(mass)).collect::<Result<_>>()?;
    let means = times.iter().copied().zip(path.map(|marginal| marginal.mean()));
    Ok(figure.with_band(band_label, ink, times, &intervals).with_line(line_label, ink, means))
}
