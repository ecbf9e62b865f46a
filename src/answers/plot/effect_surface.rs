//! The effect figure of two numbers: filled contours of the mean response, and of its sd.

use ndarray::Array1;

use super::axis::{AxisRange, Tick};
use super::effect_drawing::EffectDrawing;
use super::effect_rows::Variable;
use super::figure::{Figure, Ink, Marks, Point};
use crate::data::Column;
use crate::error::{Error, Result};
use crate::formula::as_numbers;

/// The figure has so many cells on each side.
const CELLS: usize = 80;

/// A cell is left blank if no row is within so many cells of it.
const REACH: usize = 8;

const MOST_SHADES: usize = 9;

/// One variable's range, in cells.
struct Side {
    low: f64,
    width: f64,
    /// Each row's, unless it has no value.
    cells: Vec<Option<usize>>,
}

impl Side {
    fn of(variable: &Variable) -> Result<Self> {
        let values = as_numbers(&variable.values);
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if variable.levels.is_some() || low >= high {
            let reason =
                "a surface needs a number with many values; draw its levels with Effect::by";
            return Err(Error::data(&variable.readings.name, reason));
        }
        let width = (high - low) / CELLS as f64;
        let cell = |value: &f64| {
            (!value.is_nan()).then(|| (((value - low) / width) as usize).min(CELLS - 1))
        };
        Ok(Self { low, width, cells: values.iter().map(cell).collect() })
    }

    /// The value so many cells from the low end.
    fn at(&self, cells: f64) -> f64 {
        self.low + cells * self.width
    }
}

/// The cells that are near a row, each as its place along x and along y, line by line.
fn cells_near_rows(x: &Side, y: &Side) -> Vec<[usize; 2]> {
    let mut has_row = [[false; CELLS]; CELLS];
    for (i, j) in x.cells.iter().zip(&y.cells).filter_map(|(i, j)| i.zip(*j)) {
        has_row[i][j] = true;
    }
    let around = |place: usize| place.saturating_sub(REACH)..CELLS.min(place + REACH + 1);
    let is_near = |&[i, j]: &[usize; 2]| {
        let is_within =
            |a: usize, b: usize| a.abs_diff(i).pow(2) + b.abs_diff(j).pow(2) <= REACH * REACH;
        around(i).any(|a| around(j).any(|b| has_row[a][b] && is_within(a, b)))
    };
    (0..CELLS * CELLS).map(|k| [k % CELLS, k / CELLS]).filter(is_near).collect()
}

impl EffectDrawing<'_> {
    /// The second variable runs up the figure.
    pub fn surface(&self) -> Result<Figure> {
        let reason = "a surface needs a second variable; name it with Effect::by";
        let across = self.variable();
        let up = &self.rows.variables[self.by.ok_or(Error::Incompatible { reason })?];
        let x = Side::of(across)?;
        let y = Side::of(up)?;
        let cells = cells_near_rows(&x, &y);
        let mut kept = self.held();
        kept.select(&vec![0; cells.len()]);
        for (axis, (variable, side)) in [(across, &x), (up, &y)].into_iter().enumerate() {
            let middles = cells.iter().map(|cell| side.at(cell[axis] as f64 + 0.5));
            variable.readings.set(&mut kept, &Column::Numbers(middles.collect()));
        }
        let predicted = self.predict_at(&kept)?;

        let outcome = self.analysis.design.outcome_name();
        let panel = |title: String, values: Array1<f64>, ink: Ink| {
            let mut figure = Figure::new(title, &across.readings.name, &up.readings.name);
            figure.is_x_date = across.is_date;
            with_shades(figure, &cells, &values, [&x, &y], ink)
        };
        let mut panels = vec![panel(format!("Mean {outcome}"), predicted.mean(), Ink::Blue)?];
        let sds = predicted.latent_variance().sqrt();
        if sds.iter().all(|sd| sd.is_finite()) {
            panels.push(panel(format!("The sd of mean {outcome}"), sds, Ink::Vermilion)?);
        }
        Ok(Figure::of_panels(self.title(), panels))
    }
}

/// Adds a layer for each interval between round values.
fn with_shades(
    mut figure: Figure,
    cells: &[[usize; 2]],
    values: &Array1<f64>,
    [x, y]: [&Side; 2],
    ink: Ink,
) -> Result<Figure> {
    let ticks: Vec<Tick> = AxisRange::covering(values.iter().copied())?.ticks(MOST_SHADES);
    let shade_of = |value: &f64| ticks.partition_point(|tick| tick.value <= *value);
    let shaded: Vec<([usize; 2], usize)> =
        cells.iter().copied().zip(values.iter().map(shade_of)).collect();

    // Neighbours in a line that have one shade are one rectangle.
    let mut rectangles = vec![Vec::new(); ticks.len() + 1];
    for run in shaded.chunk_by(|&([i, j], shade), &next| next == ([i + 1, j], shade)) {
        let ([i, j], shade) = run[0];
        let corner = |i: usize, j: usize| Point { x: x.at(i as f64), y: y.at(j as f64) };
        rectangles[shade].push([corner(i, j), corner(i + run.len(), j + 1)]);
    }
    for (shade, rectangles) in rectangles.into_iter().enumerate().filter(|(_, own)| !own.is_empty())
    {
        let label = match (shade.checked_sub(1).map(|below| &ticks[below]), ticks.get(shade)) {
            (Some(low), Some(high)) => format!("{} to {}", low.label, high.label),
            (Some(low), None) => format!("over {}", low.label),
            (None, Some(high)) => format!("under {}", high.label),
            (None, None) => String::new(),
        };
        let depth = shade as f64 / ticks.len().max(1) as f64;
        figure = figure.with(label, ink, Marks::Shade { rectangles, depth });
    }
    Ok(figure)
}
