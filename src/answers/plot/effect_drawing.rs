//! What every effect figure has: its series, their predictions, and its labels.

use ndarray::Array1;

use super::bins::Residual;
use super::effect_rows::{EffectRows, MOST_HELD, Variable};
use super::figure::{Figure, Ink, Marks, Point};
use super::levels::{MOST_SERIES, series_ink};
use crate::answers::analysis::Analysis;
use crate::answers::report::text::percent;
use crate::data::{Column, Levels, Memo};
use crate::error::{Result, check};
use crate::formula::{Kept, Sample, as_numbers};
use crate::inference::answer::Groups;
use crate::model::of_design::rows_at;
use crate::numerics::linalg;
use crate::predict::Predictive;

/// Where a second variable is taken, if it is a number with many values.
const PERCENTILES: [f64; 3] = [0.1, 0.5, 0.9];

pub(crate) struct EffectDrawing<'a> {
    pub analysis: &'a Analysis,
    pub rows: &'a EffectRows,
    /// Places among the rows' variables.
    pub moving: usize,
    pub by: Option<usize>,
    pub has_observation: bool,
    pub most_dots: usize,
    pub mass: f64,
}

/// The rows at one level of the second variable.
pub(super) struct Series {
    pub number: usize,
    /// It is empty if there is no other.
    pub label: String,
    /// One row, with every variable as it is held.
    pub held: Kept,
    pub members: Vec<usize>,
}

/// Some predictions, with their intervals.
pub(super) struct Bands {
    pub means: Array1<f64>,
    pub latent: Vec<(f64, f64)>,
    pub observation: Option<Vec<(f64, f64)>>,
}

impl EffectDrawing<'_> {
    pub(super) fn variable(&self) -> &Variable {
        &self.rows.variables[self.moving]
    }

    pub fn figure(&self) -> Result<Figure> {
        check::PROBABILITY.scalar("mass", self.mass)?;
        let series = self.series()?;
        match (&self.variable().levels, &self.variable().values) {
            (Some(levels), _) => self.at_levels(levels, &series),
            (None, values) => self.along_curves(&as_numbers(values), &series),
        }
    }

    pub(super) fn title(&self) -> String {
        let name = |place: usize| &self.rows.variables[place].readings.name;
        let mut title =
            format!("Mean {} by {}", self.analysis.design.outcome_name(), name(self.moving));
        if let Some(by) = self.by {
            title += &format!(" and {}", name(by));
        }
        let is_held = |&place: &usize| place != self.moving && Some(place) != self.by;
        let held: Vec<usize> = (0..self.rows.variables.len()).filter(is_held).collect();
        let stated = |&place: &usize| {
            let variable = &self.rows.variables[place];
            variable.described(&variable.typical, 0)
        };
        match held.len() {
            0 => title,
            1..=MOST_HELD => {
                format!("{title}, at {}", Vec::from_iter(held.iter().map(stated)).join(", "))
            }
            count => format!("{title}, with the {count} other variables held"),
        }
    }

    /// One row, with every variable at its typical value.
    pub(super) fn held(&self) -> Kept {
        let mut held = self.analysis.design.blank_rows(1);
        for Variable { readings, typical, .. } in &self.rows.variables {
            readings.set(&mut held, typical);
        }
        held
    }

    fn series(&self) -> Result<Vec<Series>> {
        let held = self.held();
        let Some(by) = self.by.map(|place| &self.rows.variables[place]) else {
            let members = (0..self.rows.weights.len()).collect();
            return Ok(vec![Series { number: 0, label: String::new(), held, members }]);
        };
        let (values, places) = self.values_of_series(by);
        check::at_most("levels of the second variable", values.rows(), MOST_SERIES)?;
        let series = |number: usize| {
            let mut held = held.clone();
            by.readings.set_all(&mut held, &values, number);
            let members =
                (0..places.len()).filter(|&row| places[row] == Some(number as u32)).collect();
            Series { number, label: by.described(&values, number), held, members }
        };
        Ok((0..values.rows()).map(series).collect())
    }

    /// The second variable's value in each series, and the series that each row is nearest.
    fn values_of_series(&self, by: &Variable) -> (Column, Vec<Option<u32>>) {
        if let Some(levels) = &by.levels {
            return (levels.clone(), as_levels(levels).find_each(&by.values));
        }
        let numbers = as_numbers(&by.values);
        let mut values = quantiles(numbers.iter().copied(), PERCENTILES.into_iter());
        values.dedup();
        let nearest = |number: &f64| {
            let passed =
                values.windows(2).filter(|pair| pair[0].midpoint(pair[1]) < *number).count();
            (!number.is_nan()).then_some(passed as u32)
        };
        let places = numbers.iter().map(nearest).collect();
        (Column::Numbers(values), places)
    }

    /// A series' row, once for each of these values of the variable.
    pub(super) fn swept(&self, series: &Series, values: &Column) -> Kept {
        let mut kept = series.held.clone();
        kept.select(&vec![0; values.rows()]);
        self.variable().readings.set(&mut kept, values);
        kept
    }

    pub(super) fn predict(&self, series: &Series, values: &Column) -> Result<Predictive<f64>> {
        self.predict_at(&self.swept(series, values))
    }

    pub(super) fn predict_at(&self, kept: &Kept) -> Result<Predictive<f64>> {
        let Analysis { design, answer, .. } = self.analysis;
        let (blocks, offsets) = design.comparable_inputs(kept)?;
        let rows = rows_at(design, blocks, Vec::new());
        Ok(answer.predict_rows(&rows, Groups::Population)?.with_offsets(&offsets.to_vec()))
    }

    pub(super) fn bands(&self, series: &Series, values: &Column) -> Result<Bands> {
        let predicted = self.predict(series, values)?;
        let rows = || 0..predicted.rows();
        let latent = linalg::map(rows(), |row| predicted.latent(row)?.interval(self.mass));
        let observation =
            || linalg::map(rows(), |row| predicted.observation(row)?.interval(self.mass));
        Ok(Bands {
            means: predicted.mean(),
            latent: latent.into_iter().collect::<Result<_>>()?,
            observation: self
                .has_observation
                .then(|| observation().into_iter().collect())
                .transpose()?,
        })
    }

    pub(super) fn shows_each_row(&self) -> bool {
        self.rows.residuals.len() <= self.most_dots
    }

    /// A legend names the kinds of marks once, and then each series by its line.
    pub(super) fn labels(&self, series: &Series) -> Labels {
        let once = |label: String| if series.number == 0 { label } else { String::new() };
        let is_moved = self.rows.variables.len() > 1 + usize::from(self.by.is_some())
            || self.analysis.design.is_absorbed();
        let rows = if self.shows_each_row() { "Rows" } else { "Binned means" };
        let own_ink = self.by.map(|_| series_ink(series.number));
        Labels {
            mean: once(format!("Mean response, {}", percent(self.mass))),
            observation: once(format!("New observation, {}", percent(self.mass))),
            rows: once(if is_moved { format!("{rows}, adjusted") } else { rows.to_owned() }),
            observation_ink: own_ink.unwrap_or(Ink::Orange),
            rows_ink: own_ink.unwrap_or(Ink::Grey),
        }
    }

    pub(super) fn dots(&self, points: Vec<Point>) -> Marks {
        if self.shows_each_row() { Marks::Points(points) } else { Marks::Rings(points) }
    }

    /// Whether the rows had the outcome, and so can be drawn.
    pub(super) fn has_outcomes(&self) -> bool {
        !self.rows.residuals.is_empty()
    }

    pub(super) fn residual(&self, row: usize, x: f64) -> Residual {
        let value = self.rows.residuals.get(row).copied().unwrap_or(0.0);
        Residual { x, value, weight: self.rows.weights[row] }
    }
}

pub(super) struct Labels {
    pub mean: String,
    pub observation: String,
    pub rows: String,
    pub observation_ink: Ink,
    pub rows_ink: Ink,
}

pub(super) fn as_levels(values: &Column) -> Levels {
    let mut levels = Levels::default();
    levels.learn(values, &mut Memo::default());
    levels
}

fn quantiles(
    values: impl Iterator<Item = f64>,
    probabilities: impl Iterator<Item = f64>,
) -> Vec<f64> {
    let mut sample = Sample::default();
    sample.add(&Vec::from_iter(values.filter(|value| !value.is_nan())), None);
    sample.quantiles(probabilities)
}
