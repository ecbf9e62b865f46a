//! What one variable does, with the others held.

use super::figure::{Figure, Ink, Marks};
use super::percent;
use crate::answers::report::text::significant;
use crate::data::{Column, Table};
use crate::error::Result;
use crate::predict::Predictive;

/// The predictions at rows in which only the first column moves.
pub(crate) fn effect(
    rows: &Table,
    outcome: &str,
    at: &Predictive<f64>,
    with_observation: bool,
    mass: f64,
) -> Result<Figure> {
    let columns: Vec<(&str, &Column)> = rows.columns().collect();
    let held = |(name, column): &(&str, &Column)| match column {
        Column::Numbers(values) if values[0].fract() != 0.0 => {
            format!("{name} = {}", significant(values[0], 4))
        }
        _ => format!("{name} = {}", column.text(0)),
    };
    let ((name, moving), held) = (columns[0], columns[1..].iter().map(held).collect::<Vec<_>>());
    let title = if held.is_empty() {
        format!("The effect of {name}")
    } else {
        format!("At {}", held.join(", "))
    };
    let (mut figure, mut bands) = (Figure::new(title, name, outcome), Vec::new());
    if with_observation {
        bands.push((
            format!("New observation, {}", percent(mass)),
            Ink::Orange,
            at.observation_intervals(mass)?,
        ));
    }
    bands.push((
        format!("Mean response, {}", percent(mass)),
        Ink::Blue,
        at.latent_intervals(mass)?,
    ));
    if let Column::Numbers(grid) = moving {
        let figure = bands
            .into_iter()
            .fold(figure, |figure, (label, ink, ends)| figure.with_band(label, ink, grid, &ends));
        return Ok(figure.with_line(
            "Posterior mean",
            Ink::Blue,
            grid.iter().copied().zip(at.mean()),
        ));
    }
    for (label, ink, ends) in bands {
        let shift = if ink == Ink::Orange { -0.2 } else { 0.0 };
        let across = |(i, (mean, (low, high)))| [low, mean, high].map(|x| (x, shift - i as f64));
        figure = figure.with(
            label,
            ink,
            Marks::Intervals(at.mean().into_iter().zip(ends).enumerate().map(across).collect()),
        );
    }
    Ok(Figure {
        categories: (0..moving.rows()).map(|i| moving.text(i)).collect(),
        x_label: outcome.to_owned(),
        y_label: name.to_owned(),
        ..figure
    })
}
