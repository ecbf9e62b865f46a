//! Contrasts in their order, as an event study has them.

use super::figure::{Figure, Ink, Marks};
use super::levels::{LevelAxis, MOST_SERIES, series_ink};
use crate::answers::margins::Contrasts;
use crate::answers::report::text::percent;
use crate::data::Levels;
use crate::error::Result;

/// Where each line of some contrasts stands.
#[derive(Default)]
struct Arrangement {
    levels: Levels,
    series: Levels,
    /// Each line's level and series.
    places: Vec<(usize, usize)>,
}

impl Arrangement {
    fn new<'a>(references: &[String], lines: impl Iterator<Item = (String, &'a str)>) -> Self {
        let mut all = Self { levels: Levels::new(references.to_vec()), ..Self::default() };
        for (level, series) in lines {
            all.places.push((
                all.levels.insert(level) as usize,
                all.series.insert(series.to_owned()) as usize,
            ));
        }
        all
    }
}

impl Contrasts {
    /// Each one's median and interval of this mass, in order. Levels that are numbers, such as the
    /// periods of an event study, stand at their values, and the reference level is marked at 0. Subgroups
    /// are series of their own. (Feature `plot`.)
    ///
    /// # Errors
    /// As [`estimates`](Self::estimates).
    pub fn figure(&self, mass: f64) -> Result<Figure> {
        let estimates = self.estimates(mass)?;
        let by_level =
            self.lines.iter().filter_map(|line| Some((line.level.clone()?, &*line.series)));
        let mut arrangement = Arrangement::new(&self.order.references, by_level);
        let has_levels = arrangement.places.len() == self.lines.len()
            && arrangement.series.names().len() <= MOST_SERIES;
        if !has_levels {
            arrangement = Arrangement::new(&[], self.lines.iter().map(|line| (line.name(), "")));
        }
        let Arrangement { levels, series, places } = arrangement;
        let variable = if has_levels { &self.order.variable[..] } else { "" };
        let references = if has_levels { self.order.references.len() } else { 0 };

        let axis = LevelAxis::new(levels, series.names().len())?;
        let title = format!("{}, with {} credible intervals", self.title, percent(mass));
        let quantity = if self.are_differences {
            format!("Difference in {}", self.outcome)
        } else {
            self.outcome.clone()
        };
        let mut figure = axis.figure(title, variable, &quantity);
        if self.are_differences {
            figure = axis.with_zero(figure);
        }
        for (own, label) in series.names().iter().enumerate() {
            let lines = places.iter().zip(&estimates).filter(|&(&(_, series), _)| series == own);
            let intervals =
                lines.map(|(&(level, _), estimate)| (level, estimate.median, estimate.interval));
            let label = if series.names().len() > 1 { label } else { "" };
            figure = figure.with(label, series_ink(own), axis.intervals(own, 0.0, intervals));
        }
        if references > 0 {
            // Halfway along the series is the level's own place.
            let middle = (series.names().len() - 1) as f64 / 2.0;
            let points = (0..references).map(|level| axis.point(level, 0, middle, 0.0)).collect();
            figure = figure.with("Reference", Ink::Grey, Marks::Rings(points));
        }
        Ok(figure)
    }
}
