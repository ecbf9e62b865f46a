//! What one variable does, with the others held.

use super::figure::{Figure, Ink, Marks, across, height_of};
use super::percent;
use crate::answers::report::text::{USUAL_DIGITS, significant};
use crate::data::{Column, Table};
use crate::error::Result;
use crate::predict::Predictive;

/// A new observation's interval lies this share of a category's height below the mean's.
const OBSERVATION_DROP: f64 = 0.2;

struct Intervals {
    label: String,
    ink: Ink,
    drop: f64,
    ends: Vec<(f64, f64)>,
}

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
            format!("{name} = {}", significant(values[0], USUAL_DIGITS))
        }
        _ => format!("{name} = {}", column.text(0)),
    };
    let (name, moving) = columns[0];
    let held = columns[1..].iter().map(held).collect::<Vec<_>>();
    let title = if held.is_empty() {
        format!("The effect of {name}")
    } else {
        format!("At {}", held.join(", "))
    };
    let mut figure = Figure::new(title, name, outcome);
    let mut bands = Vec::new();
    if with_observation {
        bands.push(Intervals {
            label: format!("New observation, {}", percent(mass)),
            ink: Ink::Orange,
            drop: OBSERVATION_DROP,
            ends: at.observation_intervals(mass)?,
        });
    }
    bands.push(Intervals {
        label: format!("Mean response, {}", percent(mass)),
        ink: Ink::Blue,
        drop: 0.0,
        ends: at.latent_intervals(mass)?,
    });
    let means = at.mean();
    if let Column::Numbers(grid) = moving {
        for Intervals { label, ink, ends, .. } in bands {
            figure = figure.with_band(label, ink, grid, &ends);
        }
        return Ok(figure.with_line("Posterior mean", Ink::Blue, grid.iter().copied().zip(means)));
    }
    for Intervals { label, ink, drop, ends } in bands {
        let interval = |i: usize| across(height_of(i) - drop, means[i], ends[i]);
        figure = figure.with(label, ink, Marks::Intervals((0..ends.len()).map(interval).collect()));
    }
    Ok(Figure {
        categories: (0..moving.rows()).map(|i| moving.text(i)).collect(),
        x_label: outcome.to_owned(),
        y_label: name.to_owned(),
        ..figure
    })
}
