//! The fan chart of a forecast, after the outcomes that lead up to it.

use super::MAX_POINTS;
use super::figure::{Figure, Ink};
use crate::answers::report::text::percent;
use crate::error::{Result, check};
use crate::formula::{Coming, Design, Series};
use crate::predict::Predictive;

/// One panel each.
const MOST_UNITS: usize = 12;

const INNER_MASS: f64 = 0.5;

/// So many outcomes are shown for each coming row, and at least the second number of them.
const PAST_PER_COMING: usize = 4;
const LEAST_PAST: usize = 40;

pub(crate) struct Fan<'a> {
    pub design: &'a Design,
    pub series: &'a Series<'a>,
    pub coming: &'a Coming,
}

impl Fan<'_> {
    pub fn check(&self, mass: f64) -> Result<()> {
        check::PROBABILITY.scalar("mass", mass)?;
        check::at_most("units in a fan chart", self.coming.units.len(), MOST_UNITS)
    }

    /// `forecast` is that of the coming rows.
    pub fn figure(&self, forecast: &Predictive<f64>, mass: f64) -> Result<Figure> {
        let outcomes = self.design.outcomes_of(self.series)?;
        let title = format!("Forecast of {}", self.design.outcome_name());
        let mut panels = Vec::new();
        for rows in self.series.timeline().units() {
            let ends_it = |places: &&Vec<usize>| rows.contains(&self.coming.positions()[places[0]]);
            let Some(places) = self.coming.units.iter().find(ends_it) else { continue };
            let past = self.past(&rows, &outcomes, places.len());
            panels.push(self.panel(past, places, forecast, mass)?);
        }
        Ok(match <[Figure; 1]>::try_from(panels) {
            Ok([only]) if only.title.is_empty() => only.with_title(title),
            Ok([only]) => only.clone().with_title(format!("{title}: {}", only.title)),
            Err(panels) => {
                Figure::of_panels(format!("{title}, with bands for a new observation"), panels)
            }
        })
    }

    fn time(&self, row: usize) -> f64 {
        self.series.timeline().time(row).unwrap_or(f64::NAN)
    }

    /// The last of a unit's times and outcomes.
    fn past(&self, rows: &[usize], outcomes: &[f64], coming: usize) -> Vec<(f64, f64)> {
        let point = |&row: &usize| {
            let outcome = outcomes.get(row).filter(|outcome| outcome.is_finite())?;
            Some((self.time(row), *outcome))
        };
        let count = (PAST_PER_COMING * coming).clamp(LEAST_PAST, MAX_POINTS);
        let mut past: Vec<(f64, f64)> = rows.iter().rev().filter_map(point).take(count).collect();
        past.reverse();
        past
    }

    fn panel(
        &self,
        past: Vec<(f64, f64)>,
        places: &[usize],
        forecast: &Predictive<f64>,
        mass: f64,
    ) -> Result<Figure> {
        let row_of = |place: usize| self.coming.positions()[place];
        let laws = places.iter().map(|&place| forecast.observation(place));
        let laws = laws.collect::<Result<Vec<_>>>()?;
        // The fan opens from the last outcome.
        let start = past.last().copied();
        let coming_times = places.iter().map(|&place| self.time(row_of(place)));
        let times: Vec<f64> = start.iter().map(|&(time, _)| time).chain(coming_times).collect();
        let last_outcome = || start.iter().map(|&(_, outcome)| outcome);
        let band = |mass: f64| {
            let closed = last_outcome().map(|outcome| Ok((outcome, outcome)));
            closed.chain(laws.iter().map(|law| law.interval(mass))).collect::<Result<Vec<_>>>()
        };
        // Panels have little room, and each has its own legend.
        let kind = if self.coming.units.len() > 1 { "" } else { "New observation, " };
        let label = |mass: f64| format!("{kind}{}", percent(mass));

        let timed = self.series.timed();
        let title = timed.map_or(String::new(), |timed| timed.unit(row_of(places[0])));
        let x_label = timed.map_or("Row", |timed| timed.time_name());
        let mut figure = Figure::new(title, x_label, self.design.outcome_name());
        figure.is_x_date = timed.is_some_and(|timed| timed.has_dates());
        if let [only] = times[..] {
            let interval = (only, laws[0].median(), laws[0].interval(mass)?);
            return Ok(figure.with_intervals(label(mass), Ink::Orange, [interval]));
        }
        figure = figure.with_faint_band(label(mass), Ink::Orange, &times, &band(mass)?);
        if mass > INNER_MASS {
            figure = figure.with_band(label(INNER_MASS), Ink::Orange, &times, &band(INNER_MASS)?);
        }
        let medians = last_outcome().chain(laws.iter().map(|law| law.median()));
        figure = figure.with_line("Median", Ink::Vermilion, times.iter().copied().zip(medians));
        Ok(if past.is_empty() { figure } else { figure.with_line("Outcome", Ink::Blue, past) })
    }
}
