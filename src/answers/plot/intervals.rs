//! Intervals across coefficients, and through time.

use ndarray::ArrayRef1;

use super::figure::{Figure, Ink, Marks, across, height_of};
use super::levels::MOST_NAMED;
use crate::answers::report::digits::with_interval;
use crate::answers::report::text::percent;
use crate::answers::report::{Estimate, Summary};
use crate::data::Levels;
use crate::dynamic::Path;
use crate::error::{Result, check};
use crate::numerics::marginal::Marginal;
use crate::real::{Real, widen_vector};

/// Two intervals of one category lie this share of its height above and below it.
const PAIR_OFFSET: f64 = 0.17;

/// More intervals than this run together.
const MOST_INTERVALS: usize = 500;

/// The inks that stay apart where their bands overlap.
const PATH_INKS: [Ink; 3] = [Ink::Blue, Ink::Vermilion, Ink::Green];

/// Each coefficient's credible interval, with its confidence interval beside it.
///
/// All share one axis. Where their units differ, use [`coefficients`].
pub fn forest(summary: &Summary) -> Figure {
    let mut confidence = Vec::new();
    for (i, line) in summary.coefficients.iter().enumerate() {
        if let Some(ols) = line.ols {
            confidence.push(across(height_of(i) - PAIR_OFFSET, ols.value, ols.interval));
        }
    }
    let offset = if confidence.is_empty() { 0.0 } else { PAIR_OFFSET };
    let credible =
        |(i, line): (usize, &Estimate)| across(height_of(i) + offset, line.mean, line.interval);
    let credible = summary.coefficients.iter().enumerate().map(credible).collect();

    let mass = percent(summary.mass);
    let mut figure =
        Figure::new("Each coefficient's interval, on one scale", "Value", "Coefficient")
            .with_vertical_zero()
            .with(
                format!("Posterior mean, {mass} credible"),
                Ink::Blue,
                Marks::Intervals(credible),
            );
    if !confidence.is_empty() {
        let label = format!("OLS, {mass} confidence");
        figure = figure.with(label, Ink::Vermilion, Marks::Intervals(confidence));
    }
    let categories = summary.coefficients.iter().map(|line| line.name.clone()).collect();
    Figure { categories, ..figure }
}

/// Each coefficient's credible interval on a scale of its own, with its numbers beside its name.
/// Only 0 is shared, so the figure is the same in any units.
pub fn coefficients(summary: &Summary) -> Figure {
    let scaled = |(i, line): (usize, &Estimate)| {
        let (low, high) = line.interval;
        let finite = [low, line.median, high].into_iter().filter(|value| value.is_finite());
        let unit = finite.fold(f64::MIN_POSITIVE, |unit, value| unit.max(value.abs()));
        across(height_of(i), line.median / unit, (low / unit, high / unit))
    };
    let label =
        |line: &Estimate| format!("{}  {}", line.name, with_interval(line.median, line.interval));
    let figure = Figure::new(
        "Each coefficient's interval, on a scale of its own",
        "Share of the interval's far end",
        "",
    )
    .with_vertical_zero()
    .with(
        format!("Posterior median, {} credible", percent(summary.mass)),
        Ink::Blue,
        Marks::Intervals(summary.coefficients.iter().enumerate().map(scaled).collect()),
    );
    Figure { categories: summary.coefficients.iter().map(label).collect(), ..figure }
}

/// Estimates in the order of their means. Groups' effects get a panel for each term, since those differ
/// in their units. Past 40 they are numbered and not named, and of thousands an even share is shown.
pub fn caterpillar(estimates: &[Estimate]) -> Figure {
    let mut terms = Levels::default();
    let mut members: Vec<Vec<&Estimate>> = Vec::new();
    for line in estimates {
        let term = line.of_group.as_ref().map(|own| format!("{} by {}", own.column, own.grouping));
        let place = terms.insert(term.unwrap_or_else(|| "Estimates".to_owned())) as usize;
        members.resize(terms.names().len(), Vec::new());
        members[place].push(line);
    }
    let mut panels: Vec<Figure> =
        terms.names().iter().zip(members).map(|(term, own)| in_order(term, own)).collect();
    match panels.len() {
        1 => panels.swap_remove(0),
        _ => Figure::of_panels("Each group's departure, with its interval".to_owned(), panels),
    }
}

fn in_order(term: &str, mut lines: Vec<&Estimate>) -> Figure {
    lines.sort_by(|a, b| b.mean.total_cmp(&a.mean));
    let title = format!("{term}, in order");
    if lines.len() > MOST_NAMED {
        let shown = lines.iter().rev().zip(1..).step_by(lines.len().div_ceil(MOST_INTERVALS));
        let intervals = shown.map(|(line, rank)| (f64::from(rank), line.mean, line.interval));
        return Figure::new(title, "Rank", "Effect").with_horizontal_zero().with_intervals(
            "",
            Ink::Blue,
            intervals,
        );
    }
    let interval = |(i, line): (usize, &&Estimate)| across(height_of(i), line.mean, line.interval);
    let intervals = Marks::Intervals(lines.iter().enumerate().map(interval).collect());
    let name =
        |line: &&Estimate| line.of_group.as_ref().map_or(line.name.clone(), |own| own.group());
    let figure =
        Figure::new(title, "Effect", "").with_vertical_zero().with("", Ink::Blue, intervals);
    Figure { categories: lines.iter().map(name).collect(), ..figure }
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
    let style = PathStyle {
        band_label: format!("{} credible", percent(mass)),
        line_label: "Posterior mean",
        ink: Ink::Blue,
    };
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
    check::at_most("paths in a figure", paths.len(), PATH_INKS.len())?;
    check::data("times", times)?;
    let title = format!("Posterior means, with {} credible bands", percent(mass));
    let mut figure = Figure::new(title, "Time", name);
    for ((label, path), ink) in paths.iter().zip(PATH_INKS) {
        check::size("times, one for each period", path.length(), times.len())?;
        let mut marginals = &path.coefficient_named(name)?[..];
        let mut label = *label;
        // No band is drawn across periods that have no answer.
        for run in path.periods().chunk_by(|a, b| a + 1 == *b) {
            let known: Vec<f64> = run.iter().map(|&t| times[t].widen()).collect();
            let style = PathStyle {
                band_label: String::new(),
                line_label: std::mem::take(&mut label),
                ink,
            };
            figure = with_path(figure, style, &known, &marginals[..run.len()], mass)?;
            marginals = &marginals[run.len()..];
        }
    }
    Ok(figure)
}

struct PathStyle<'a> {
    band_label: String,
    line_label: &'a str,
    ink: Ink,
}

fn with_path<F: Real>(
    figure: Figure,
    PathStyle { band_label, line_label, ink }: PathStyle<'_>,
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
