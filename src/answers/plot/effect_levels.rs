//! The effect figure of a factor: an interval at each level, with its rows beside it.

use super::bins::Residual;
use super::effect_drawing::{Bands, EffectDrawing, Series, as_levels};
use super::figure::{Figure, Point};
use super::levels::{LevelAxis, series_ink};
use crate::answers::report::text::percent;
use crate::data::Column;
use crate::error::Result;

/// Within a level's room, the rows are scattered to one side of its interval, and a new observation's
/// interval is on the other.
const ROWS_ASIDE: f64 = 0.45;
const ROWS_SCATTER: f64 = 0.4;
const OBSERVATION_ASIDE: f64 = -0.3;

/// Its multiples fill the unit interval evenly.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// The levels that are drawn, and each row's place among them.
struct DrawnLevels<'a> {
    values: &'a Column,
    of_row: Vec<Option<u32>>,
    axis: LevelAxis,
}

impl EffectDrawing<'_> {
    pub(super) fn at_levels(&self, values: &Column, all: &[Series]) -> Result<Figure> {
        let names = as_levels(values);
        let of_row = names.find_each(&self.variable().values);
        let levels = DrawnLevels { values, of_row, axis: LevelAxis::new(names, all.len())? };
        let outcome = self.analysis.design.outcome_name();
        let mut figure = levels.axis.figure(self.title(), &self.variable().readings.name, outcome);
        for series in all {
            figure = self.with_levels(figure, &levels, series)?;
        }
        Ok(figure)
    }

    fn with_levels(
        &self,
        mut figure: Figure,
        levels: &DrawnLevels<'_>,
        series: &Series,
    ) -> Result<Figure> {
        let known = self.analysis.design.estimable_rows(&self.swept(series, levels.values))?;
        if known.is_empty() {
            return Ok(figure);
        }
        let Bands { means, latent, observation } =
            self.bands(series, &levels.values.select(known.iter().copied()))?;
        let centers: Vec<(usize, f64)> = known.into_iter().zip(means).collect();
        let labels = self.labels(series);

        let points = self.about_levels(levels, series, &centers);
        if !points.is_empty() {
            figure = figure.with(labels.rows, labels.rows_ink, self.dots(points));
        }
        let intervals = |aside: f64, ends: Vec<(f64, f64)>| {
            let each = centers.iter().zip(ends).map(|(&(level, mean), ends)| (level, mean, ends));
            levels.axis.intervals(series.number, aside, each)
        };
        if let Some(ends) = observation {
            let marks = intervals(OBSERVATION_ASIDE, ends);
            figure = figure.with(labels.observation, labels.observation_ink, marks);
        }
        let label = match self.by {
            Some(_) => format!("{}, {}", series.label, percent(self.mass)),
            None => labels.mean,
        };
        Ok(figure.with(label, series_ink(series.number), intervals(0.0, latent)))
    }

    /// A series' rows, or their means, about these levels' mean responses.
    fn about_levels(
        &self,
        levels: &DrawnLevels<'_>,
        series: &Series,
        centers: &[(usize, f64)],
    ) -> Vec<Point> {
        let mut members = vec![Vec::new(); levels.values.rows()];
        for &row in series.members.iter().filter(|_| self.has_outcomes()) {
            if let Some(level) = levels.of_row[row] {
                members[level as usize].push(self.residual(row, 0.0));
            }
        }
        let mut points = Vec::new();
        for &(level, mean) in centers.iter().filter(|&&(level, _)| !members[level].is_empty()) {
            let binned = [Residual::mean(&members[level])];
            let shown = if self.shows_each_row() { &members[level][..] } else { &binned };
            for (k, row) in shown.iter().enumerate() {
                let aside = ROWS_ASIDE + ROWS_SCATTER * ((0.5 + GOLDEN * k as f64).fract() - 0.5);
                points.push(levels.axis.point(level, series.number, aside, mean + row.value));
            }
        }
        points
    }
}
