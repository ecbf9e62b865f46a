//! Which rows a walk knows, and which it forecasts, at each of its steps.

use std::ops::Range;

use crate::data::{Held, Timeline};
use crate::error::{Error, Result};
use crate::formula::{Feedback, Observation, UnlearnedDesign};

/// The rows that a fit keeps, in the order of time. A place is an index into these.
pub(super) struct Schedule<'a> {
    pub timeline: &'a Timeline,
    pub horizon: usize,
    pub observations: Vec<Observation>,
    pub rows: Vec<usize>,
    pub origins: Vec<Origin>,
    /// Each of the table's rows' place, if it has one.
    places: Vec<Option<usize>>,
    /// How many periods back the terms read an outcome that is not yet known.
    distances: Vec<usize>,
}

/// A time at which forecasts are made.
pub(super) struct Origin {
    /// So many places are in its past.
    pub known: usize,
    /// Those of the period that is forecast.
    pub targets: Range<usize>,
}

impl<'a> Schedule<'a> {
    pub fn new(
        unlearned: &UnlearnedDesign,
        held: &Held<'_>,
        timeline: &'a Timeline,
        feedback: &Feedback,
        horizon: usize,
        warm_up: usize,
    ) -> Result<Self> {
        let all_rows: Vec<usize> = (0..held.rows()).collect();
        let table = held.part(&all_rows);
        let mut observations = unlearned.observations(&table)?;
        observations.retain(|own| timeline.period(own.row).is_some());
        observations.sort_by_cached_key(|own| timeline.period(own.row));
        let rows: Vec<usize> = observations.iter().map(|own| own.row).collect();
        let mut places = vec![None; held.rows()];
        for (place, &row) in rows.iter().enumerate() {
            places[row] = Some(place);
        }

        let in_subset = unlearned.rows_in_subset(&table)?.into_iter();
        let start = in_subset.filter_map(|row| timeline.period(row)).min().unwrap_or(0);
        let since_start = |&row: &usize| Some((timeline.period(row)? - start) as usize);
        let periods: Vec<usize> = rows.iter().filter_map(since_start).collect();
        let mut distances: Vec<usize> =
            feedback.distances().iter().map(|&own| own as usize).collect();
        distances.retain(|&distance| distance < horizon);
        let origins = origins(&periods, horizon, warm_up);
        Ok(Self { timeline, horizon, observations, rows, origins, places, distances })
    }

    /// Whether a target may read an outcome that is not yet known.
    pub fn feeds_outcomes(&self) -> bool {
        !self.distances.is_empty()
    }

    /// The steps to a target, of which step k is k periods before it. Each is a place, if anything reads
    /// it. There are none if a step that is read has been left out.
    pub fn steps_to(&self, target: usize) -> Option<Vec<Option<usize>>> {
        let mut steps = vec![Some(target)];
        for step in 0..self.horizon {
            let Some(&place) = steps.get(step) else { break };
            let Some(place) = place else { continue };
            for &distance in self.distances.iter().filter(|&&own| step + own < self.horizon) {
                let Some(earlier) = self.timeline.earlier(self.rows[place], distance as i64) else {
                    continue;
                };
                steps.resize(steps.len().max(step + distance + 1), None);
                steps[step + distance] = Some(self.places[earlier]?);
            }
        }
        Some(steps)
    }

    /// Each of an origin's targets that has all its steps.
    pub fn chains(&self, origin: &Origin) -> Vec<Vec<Option<usize>>> {
        origin.targets.clone().filter_map(|target| self.steps_to(target)).collect()
    }

    pub fn at_origin(&self, error: Error, origin: &Origin) -> Error {
        error.at_row(self.rows[origin.targets.start])
    }
}

/// `periods` do not fall, and count from the start of the walk.
fn origins(periods: &[usize], horizon: usize, warm_up: usize) -> Vec<Origin> {
    let first = warm_up.saturating_add(horizon - 1);
    let mut origins = Vec::new();
    let mut start = 0;
    for same in periods.chunk_by(|a, b| a == b) {
        if same[0] >= first {
            let known = periods.partition_point(|&period| period + horizon <= same[0]);
            origins.push(Origin { known, targets: start..start + same.len() });
        }
        start += same.len();
    }
    origins
}
