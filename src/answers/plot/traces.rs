//! A sampler's draws, in the order in which they were made.

use super::figure::{Figure, Marks, Point};
use super::levels::{MOST_SERIES, series_ink};
use crate::error::{Error, Result};
use crate::inference::answer::{Answer, SampledPosterior};
use crate::inference::estimate::{Estimate, Summary};

/// The quantities that are drawn, and the draws of each chain.
const MOST_PANELS: usize = 8;
const MOST_DRAWS: usize = 250;

/// The mass is not shown, but a summary takes one.
const ANY_MASS: f64 = 0.5;

/// Each chain's draws of up to eight quantities: those with the fewest effective draws. Chains that have
/// mixed lie on top of each other, with no trend. It takes a run that
/// [has not mixed](crate::Error::unmixed_draws) too.
///
/// # Errors
/// If a draw is too large for its diagnostics.
pub fn traces(sampled: &SampledPosterior) -> Result<Figure> {
    traces_of(&sampled.answer, |mass| sampled.summary(mass))
}

/// `summary` gives the answer's, with the names to show.
pub(crate) fn traces_of(
    answer: &Answer,
    summary: impl FnOnce(f64) -> Result<Summary>,
) -> Result<Figure> {
    let Some(mixture) = answer.mixture().ok().filter(|mixture| mixture.run().is_some()) else {
        let reason = "no chain drew this fit's coefficients or scales, so it has no traces";
        return Err(Error::Unsupported { reason });
    };
    let summary = summary(ANY_MASS)?;
    let draws = mixture.traced();
    let diagnosed = summary.lines().filter(|line| line.diagnostics.is_some());
    let mut quantities: Vec<(usize, &Estimate)> = diagnosed.enumerate().collect();
    let effective =
        |line: &Estimate| line.diagnostics.map_or(0.0, |own| own.bulk_ess.min(own.tail_ess));
    quantities.sort_by(|(_, a), (_, b)| effective(a).total_cmp(&effective(b)));
    let title = match quantities.len() {
        ..=MOST_PANELS => "Each chain's draws, in order".to_owned(),
        count => format!(
            "Each chain's draws of the {MOST_PANELS} quantities among {count} that mix most slowly"
        ),
    };
    quantities.truncate(MOST_PANELS);
    quantities.sort_by_key(|&(column, _)| column);

    let chains = answer.settings.chains;
    let length = draws.nrows() / chains;
    let panel = |(column, line): (usize, &Estimate)| {
        let r_hat = line.diagnostics.map_or(f64::NAN, |own| own.r_hat);
        let mut figure = Figure::new(format!("{}, R-hat {r_hat:.3}", line.name), "Draw", "");
        for chain in 0..chains.min(MOST_SERIES) {
            let point = |draw: usize| Point {
                x: (draw + 1) as f64,
                y: draws[[chain * length + draw, column]],
            };
            let points = (0..length).step_by(length.div_ceil(MOST_DRAWS)).map(point).collect();
            figure = figure.with("", series_ink(chain), Marks::Trace(points));
        }
        figure
    };
    Ok(Figure::of_panels(title, quantities.into_iter().map(panel).collect()))
}
