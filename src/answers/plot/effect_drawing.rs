//! Draws an effect figure from its rows.

use ndarray::Array1;

use super::axis::evenly;
use super::bins::{Residual, binned};
use super::effect_rows::{EffectRows, Variable};
use super::figure::{Figure, Ink, Marks, Point};
use super::levels::{LevelAxis, MOST_SERIES, series_ink};
use crate::answers::analysis::Analysis;
use crate::answers::report::text::{USUAL_DIGITS, percent, significant};
use crate::data::{Column, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::formula::{Kept, Sample, as_numbers};
use crate::inference::answer::Groups;
use crate::model::of_design::rows_at;
use crate::numerics::linalg;
use crate::predict::Predictive;

/// A curve is found at so many even steps, and at so many quantiles of the rows.
const EVEN_POINTS: usize = 100;
const QUANTILE_POINTS: usize = 20;

const BINS: f64 = 30.0;

/// Where a second variable is taken, if it is a number with many values.
const PERCENTILES: [f64; 3] = [0.1, 0.5, 0.9];

/// A title names the held variables if they are no more than this.
const MOST_HELD: usize = 3;

/// A piece of a curve that is narrower than this share of the whole is a single value.
const SINGLE_VALUE: f64 = 1e-9;

/// Within a level's room, the rows are scattered to one side of its interval, and a new observation's
/// interval is on the other.
const ROWS_ASIDE: f64 = 0.45;
const ROWS_SCATTER: f64 = 0.4;
const OBSERVATION_ASIDE: f64 = -0.3;

/// Its multiples fill the unit interval evenly.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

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
struct Series {
    number: usize,
    /// It is empty if there is no other.
    label: String,
    /// One row, with every variable as it is held.
    held: Kept,
    members: Vec<usize>,
}

/// Some predictions, with their intervals.
struct Bands {
    means: Array1<f64>,
    latent: Vec<(f64, f64)>,
    observation: Option<Vec<(f64, f64)>>,
}

fn described(name: &str, values: &Column, place: usize) -> String {
    match values {
        Column::Numbers(numbers) if numbers[place].fract() != 0.0 => {
            format!("{name} = {}", significant(numbers[place], USUAL_DIGITS))
        }
        _ => format!("{name} = {}", values.text(place)),
    }
}

impl EffectDrawing<'_> {
    fn variable(&self) -> &Variable {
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

    fn along_curves(&self, x: &[f64], all: &[Series]) -> Result<Figure> {
        let design = &self.analysis.design;
        let Variable { readings, typical, .. } = self.variable();
        let mut figure = Figure::new(self.title(), &readings.name, design.outcome_name());
        for series in all {
            // A series in a cell that no row was fitted in has no curve.
            let is_empty = series.members.is_empty()
                || design.estimable_rows(&self.swept(series, typical))?.is_empty();
            if !is_empty || all.len() == 1 {
                figure = self.with_curve(figure, x, series)?;
            }
        }
        Ok(figure)
    }

    fn title(&self) -> String {
        let name = |place: usize| &self.rows.variables[place].readings.name;
        let mut title =
            format!("Mean {} by {}", self.analysis.design.outcome_name(), name(self.moving));
        if let Some(by) = self.by {
            title += &format!(" and {}", name(by));
        }
        let is_held = |&place: &usize| place != self.moving && Some(place) != self.by;
        let held: Vec<usize> = (0..self.rows.variables.len()).filter(is_held).collect();
        let stated =
            |&place: &usize| described(name(place), &self.rows.variables[place].typical, 0);
        match held.len() {
            0 => title,
            1..=MOST_HELD => {
                format!("{title}, at {}", Vec::from_iter(held.iter().map(stated)).join(", "))
            }
            count => format!("{title}, with the {count} other variables held"),
        }
    }

    fn series(&self) -> Result<Vec<Series>> {
        let mut held = self.analysis.design.blank_rows(1);
        for Variable { readings, typical, .. } in &self.rows.variables {
            readings.set(&mut held, typical);
        }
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
            Series { number, label: described(&by.readings.name, &values, number), held, members }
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
    fn swept(&self, series: &Series, values: &Column) -> Kept {
        let mut kept = series.held.clone();
        kept.select(&vec![0; values.rows()]);
        self.variable().readings.set(&mut kept, values);
        kept
    }

    fn predict(&self, series: &Series, values: &Column) -> Result<Predictive<f64>> {
        let Analysis { design, answer, .. } = self.analysis;
        let (blocks, offsets) = design.comparable_inputs(&self.swept(series, values))?;
        let rows = rows_at(design, blocks, Vec::new());
        Ok(answer.predict_rows(&rows, Groups::Population)?.with_offsets(&offsets.to_vec()))
    }

    fn bands(&self, series: &Series, values: &Column) -> Result<Bands> {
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

    fn shows_each_row(&self) -> bool {
        self.rows.residuals.len() <= self.most_dots
    }

    /// A legend names the kinds of marks once, and then each series by its line.
    fn labels(&self, series: &Series) -> Labels {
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

    fn dots(&self, points: Vec<Point>) -> Marks {
        if self.shows_each_row() { Marks::Points(points) } else { Marks::Rings(points) }
    }

    fn with_curve(&self, mut figure: Figure, x: &[f64], series: &Series) -> Result<Figure> {
        let residual = |&row: &usize| Residual {
            x: x[row],
            value: self.rows.residuals.get(row).copied().unwrap_or(0.0),
            weight: self.rows.weights[row],
        };
        let mut rows: Vec<Residual> =
            series.members.iter().map(residual).filter(|row| !row.x.is_nan()).collect();
        rows.sort_unstable_by(|a, b| a.x.total_cmp(&b.x));
        let Some(&last) = rows.last() else {
            return Err(Error::data(&self.variable().readings.name, "no row has a value of it"));
        };
        let first = rows[0];
        let mut grid: Vec<f64> =
            evenly(first.x, last.x, EVEN_POINTS).map(|x| x.min(last.x)).collect();
        grid.extend(
            (0..QUANTILE_POINTS).map(|k| rows[k * rows.len() / QUANTILE_POINTS].x).chain([last.x]),
        );
        grid.sort_by(f64::total_cmp);
        grid.dedup();
        let pieces =
            self.analysis.design.unbroken_pieces(&self.variable().readings, &series.held, &grid);

        let ink = series_ink(series.number);
        let Labels { mut mean, mut observation, rows: rows_label, observation_ink, rows_ink } =
            self.labels(series);
        let mut curves = Vec::new();
        for piece in &pieces {
            let Bands { means, latent, observation: wide } =
                self.bands(series, &Column::Numbers(piece.clone()))?;
            if piece[piece.len() - 1] - piece[0] <= SINGLE_VALUE * (last.x - first.x) {
                figure = figure.with_intervals("", ink, [(piece[0], means[0], latent[0])]);
                continue;
            }
            if let Some(wide) = wide {
                figure = figure.with_faint_band(
                    std::mem::take(&mut observation),
                    observation_ink,
                    piece,
                    &wide,
                );
            }
            figure = figure.with_band(std::mem::take(&mut mean), ink, piece, &latent);
            curves.push(Vec::from_iter(piece.iter().copied().zip(means)));
        }
        if !self.rows.residuals.is_empty() {
            let shown = if self.shows_each_row() { rows } else { bins_within(&rows, &pieces) };
            let on_curve = self
                .predict(series, &Column::Numbers(shown.iter().map(|row| row.x).collect()))?
                .mean();
            let points = shown
                .iter()
                .zip(on_curve)
                .map(|(row, mean)| Point { x: row.x, y: mean + row.value });
            figure = figure.with(rows_label, rows_ink, self.dots(points.collect()));
        }
        let mut label = series.label.clone();
        for curve in curves {
            figure = figure.with_line(std::mem::take(&mut label), ink, curve);
        }
        Ok(figure)
    }

    fn at_levels(&self, levels: &Column, all: &[Series]) -> Result<Figure> {
        let design = &self.analysis.design;
        let names = as_levels(levels);
        let level_of_row = names.find_each(&self.variable().values);
        let axis = LevelAxis::new(names, all.len())?;
        let mut figure =
            axis.figure(self.title(), &self.variable().readings.name, design.outcome_name());
        for series in all {
            let known = design.estimable_rows(&self.swept(series, levels))?;
            if known.is_empty() {
                continue;
            }
            let Bands { means, latent, observation } =
                self.bands(series, &levels.select(known.iter().copied()))?;
            let labels = self.labels(series);

            let mut members = vec![Vec::new(); levels.rows()];
            for &row in series.members.iter().filter(|_| !self.rows.residuals.is_empty()) {
                let residual = Residual {
                    x: 0.0,
                    value: self.rows.residuals[row],
                    weight: self.rows.weights[row],
                };
                if let Some(level) = level_of_row[row] {
                    members[level as usize].push(residual);
                }
            }
            let mut points = Vec::new();
            for (&level, mean) in
                known.iter().zip(&means).filter(|&(&level, _)| !members[level].is_empty())
            {
                let binned = [Residual::mean(&members[level])];
                let shown = if self.shows_each_row() { &members[level][..] } else { &binned };
                for (k, row) in shown.iter().enumerate() {
                    let scatter = ROWS_SCATTER * ((0.5 + GOLDEN * k as f64).fract() - 0.5);
                    points.push(axis.point(
                        level,
                        series.number,
                        ROWS_ASIDE + scatter,
                        mean + row.value,
                    ));
                }
            }
            if !points.is_empty() {
                figure = figure.with(labels.rows, labels.rows_ink, self.dots(points));
            }

            let intervals = |aside: f64, ends: Vec<(f64, f64)>| {
                let each = known
                    .iter()
                    .zip(&means)
                    .zip(ends)
                    .map(|((&level, &mean), ends)| (level, mean, ends));
                axis.intervals(series.number, aside, each)
            };
            if let Some(ends) = observation {
                figure = figure.with(
                    labels.observation,
                    labels.observation_ink,
                    intervals(OBSERVATION_ASIDE, ends),
                );
            }
            let label = if self.by.is_some() {
                format!("{}, {}", series.label, percent(self.mass))
            } else {
                labels.mean
            };
            figure = figure.with(label, series_ink(series.number), intervals(0.0, latent));
        }
        Ok(figure)
    }
}

struct Labels {
    mean: String,
    observation: String,
    rows: String,
    observation_ink: Ink,
    rows_ink: Ink,
}

fn as_levels(values: &Column) -> Levels {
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

/// For rows in the order of x. No bin lies across two pieces.
fn bins_within(mut rows: &[Residual], pieces: &[Vec<f64>]) -> Vec<Residual> {
    let weight_of_bin = rows.iter().map(|row| row.weight).sum::<f64>() / BINS;
    let mut bins = Vec::new();
    for piece in pieces {
        let (own, rest) =
            rows.split_at(rows.partition_point(|row| row.x <= piece[piece.len() - 1]));
        bins.extend(binned(own, weight_of_bin));
        rows = rest;
    }
    bins
}
