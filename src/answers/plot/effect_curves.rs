//! The effect figure of a number: a curve for each series, in pieces between its jumps.

use std::mem::take;

use super::axis::evenly;
use super::bins::{Residual, binned};
use super::effect_drawing::{Bands, EffectDrawing, Series};
use super::effect_rows::Variable;
use super::figure::{Figure, Point};
use super::levels::series_ink;
use crate::data::Column;
use crate::error::{Error, Result};

/// A curve is found at so many even steps, and at so many quantiles of the rows.
const EVEN_POINTS: usize = 100;
const QUANTILE_POINTS: usize = 20;

const BINS: f64 = 30.0;

/// A piece of a curve that is narrower than this share of the whole is a single value.
const SINGLE_VALUE: f64 = 1e-9;

impl EffectDrawing<'_> {
    /// `x` has each row's value of the variable.
    pub(super) fn along_curves(&self, x: &[f64], all: &[Series]) -> Result<Figure> {
        let design = &self.analysis.design;
        let Variable { readings, typical, is_date, .. } = self.variable();
        let mut figure = Figure::new(self.title(), &readings.name, design.outcome_name());
        figure.is_x_date = *is_date;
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

    /// The bands lie under the rows, and those under the line. A legend names only the first piece.
    fn with_curve(&self, mut figure: Figure, x: &[f64], series: &Series) -> Result<Figure> {
        let readings = &self.variable().readings;
        let rows = self.rows_in_order(x, series);
        if rows.is_empty() {
            return Err(Error::data(&readings.name, "no row has a value of it"));
        }
        let grid = grid_over(&rows);
        let pieces = self.analysis.design.unbroken_pieces(readings, &series.held, &grid);

        let ink = series_ink(series.number);
        let mut labels = self.labels(series);
        let mut curves = Vec::new();
        for piece in &pieces {
            let Bands { means, latent, observation } =
                self.bands(series, &Column::Numbers(piece.clone()))?;
            if width_of(piece) <= SINGLE_VALUE * width_of(&grid) {
                figure = figure.with_intervals("", ink, [(piece[0], means[0], latent[0])]);
                continue;
            }
            if let Some(ends) = observation {
                let label = take(&mut labels.observation);
                figure = figure.with_faint_band(label, labels.observation_ink, piece, &ends);
            }
            figure = figure.with_band(take(&mut labels.mean), ink, piece, &latent);
            curves.push(Vec::from_iter(piece.iter().copied().zip(means)));
        }
        if self.has_outcomes() {
            let shown = if self.shows_each_row() { rows } else { bins_within(&rows, &pieces) };
            let points = self.about_curve(series, &shown)?;
            figure = figure.with(labels.rows, labels.rows_ink, self.dots(points));
        }
        let mut label = series.label.clone();
        for curve in curves {
            figure = figure.with_line(take(&mut label), ink, curve);
        }
        Ok(figure)
    }

    fn rows_in_order(&self, x: &[f64], series: &Series) -> Vec<Residual> {
        let with_values = series.members.iter().filter(|&&row| !x[row].is_nan());
        let mut rows: Vec<Residual> = with_values.map(|&row| self.residual(row, x[row])).collect();
        rows.sort_unstable_by(|a, b| a.x.total_cmp(&b.x));
        rows
    }

    fn about_curve(&self, series: &Series, rows: &[Residual]) -> Result<Vec<Point>> {
        let values = Column::Numbers(rows.iter().map(|row| row.x).collect());
        let on_curve = self.predict(series, &values)?.mean();
        let point = |(row, mean): (&Residual, f64)| Point { x: row.x, y: mean + row.value };
        Ok(rows.iter().zip(on_curve).map(point).collect())
    }
}

fn width_of(sorted: &[f64]) -> f64 {
    sorted[sorted.len() - 1] - sorted[0]
}

/// For some rows in the order of x.
fn grid_over(rows: &[Residual]) -> Vec<f64> {
    let last = rows[rows.len() - 1].x;
    let mut grid: Vec<f64> = evenly(rows[0].x, last, EVEN_POINTS).map(|x| x.min(last)).collect();
    grid.extend((0..QUANTILE_POINTS).map(|k| rows[k * rows.len() / QUANTILE_POINTS].x));
    grid.push(last);
    grid.sort_by(f64::total_cmp);
    grid.dedup();
    grid
}

/// For rows in the order of x. No bin lies across two pieces.
fn bins_within(mut rows: &[Residual], pieces: &[Vec<f64>]) -> Vec<Residual> {
    let weight_of_bin = rows.iter().map(|row| row.weight).sum::<f64>() / BINS;
    let mut bins = Vec::new();
    for piece in pieces {
        let end = rows.partition_point(|row| row.x <= piece[piece.len() - 1]);
        bins.extend(binned(&rows[..end], weight_of_bin));
        rows = &rows[end..];
    }
    bins
}
