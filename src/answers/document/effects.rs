//! A figure of what each variable does, and of each grouping's effects.

use super::page::Page;
use crate::answers::analysis::Analysis;
use crate::answers::margins::Contrasts;
use crate::answers::plot::{EffectDrawing, EffectRows, Figure, MOST_SERIES, caterpillar};
use crate::answers::report::text::percent;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{Curve, Part, Readings};
use crate::inference::estimate::Summary;

/// More figures than this are never read. Those of the variables with the clearest coefficients are kept.
const MOST_VARIABLES: usize = 40;

/// The figures share so many dots, and each has no more than the second. Past that they show binned means.
const DOTS_IN_ALL: usize = 6000;
const MOST_DOTS: usize = 1000;

/// The effects of more groups than this take seconds to find, and are not drawn.
const MOST_GROUPS: usize = 5000;

impl Page {
    pub fn effects(
        &mut self,
        analysis: &Analysis,
        summary: &Summary,
        source: &dyn Source,
    ) -> Result<()> {
        let mut variables = analysis.design.readings();
        variables.retain(|readings| analysis.design.has_effect(readings));
        variables.retain(|readings| !analysis.design.has_absorbed_slopes(readings));
        let count = variables.len();
        if count == 0 {
            return Ok(());
        }
        self.heading("Effects");
        self.paragraph(&format!(
            "The mean response as each variable moves, with its {} credible band. The others are held at \
             their mean or commonest level, and the rows are adjusted to that along the fit.",
            percent(summary.mass)
        ));
        if count > MOST_VARIABLES {
            let clarity = |readings: &Readings| clarity(analysis, summary, readings);
            variables.sort_by_cached_key(|readings| std::cmp::Reverse(clarity(readings).to_bits()));
            variables.truncate(MOST_VARIABLES);
            self.paragraph(&format!(
                "Of the {count} variables, these {MOST_VARIABLES} have the coefficients \
                 furthest from 0, in sds."
            ));
        }
        let is_shown = |readings: &Readings| variables.iter().any(|own| own.name == readings.name);
        let rows = EffectRows::read(analysis, source, is_shown)?;
        let shown: Vec<usize> =
            (0..rows.variables.len()).filter(|&k| is_shown(&rows.variables[k].readings)).collect();

        let mut figures = surfaces(analysis, summary, &rows, &shown);
        let mut by_term = Vec::new();
        for &moving in &shown {
            let by =
                shown.iter().copied().find(|&other| makes_series(analysis, &rows, moving, other));
            let most_dots = MOST_DOTS.min(DOTS_IN_ALL / shown.len());
            let drawing = EffectDrawing {
                analysis,
                rows: &rows,
                moving,
                by,
                has_observation: false,
                most_dots,
                mass: summary.mass,
            };
            let readings = &rows.variables[moving].readings;
            match drawing.figure() {
                // Beside absorbed effects, an interaction may be all that the rows can tell of a variable.
                Err(_) if analysis.design.is_absorbed() && !summary.omitted.is_empty() => {
                    by_term.extend(analysis.design.columns_reading(readings))
                }
                figure => figures.push((readings.name.clone(), figure)),
            }
        }
        figures.extend(figures_of_terms(analysis, summary, &by_term));
        self.figures(figures);
        Ok(())
    }

    /// `studies` is the forest plot, if the fit is a meta-analysis.
    pub fn groups(
        &mut self,
        analysis: &Analysis,
        summary: &Summary,
        studies: Option<Result<Figure>>,
    ) {
        if let Some(forest) = studies {
            self.heading("Studies");
            return self.wide_figure("the studies", forest);
        }
        let varying = &summary.groups[..summary.varying_groups];
        let drawn: Vec<&String> = varying
            .iter()
            .filter(|&&(_, count)| count <= MOST_GROUPS)
            .map(|(name, _)| name)
            .collect();
        if drawn.is_empty() {
            return;
        }
        self.heading("Groups");
        self.paragraph(&format!(
            "How far each group departs from the population, with its {} credible interval.",
            percent(summary.mass)
        ));
        let short_names = analysis.design.short_names();
        let figure = |name: &String| {
            let effects = analysis.answer.group_effects(&short_names, name, summary.mass);
            (name.clone(), effects.map(|effects| caterpillar(&effects)))
        };
        self.figures(drawn.into_iter().map(figure));
    }
}

/// A figure of each surface whose margins are among the variables that are shown.
fn surfaces(
    analysis: &Analysis,
    summary: &Summary,
    rows: &EffectRows,
    shown: &[usize],
) -> Vec<(String, Result<Figure>)> {
    let place_of = |input: usize| {
        shown.iter().copied().find(|&k| rows.variables[k].readings.inputs.contains(&input))
    };
    let of_part = |part: &Part| {
        let Curve::Surface(_) = part.curve else { return None };
        let [first, second, ..] = analysis.design.inputs_of_block(part.block)[..] else {
            return None;
        };
        let by = Some(place_of(second).filter(|_| second != first)?);
        let moving = place_of(first)?;
        let drawing = EffectDrawing {
            analysis,
            rows,
            moving,
            by,
            has_observation: false,
            most_dots: 0,
            mass: summary.mass,
        };
        Some((part.name.clone(), drawing.surface()))
    };
    analysis.design.other_parts().iter().filter_map(of_part).collect()
}

/// The most sds that one of a variable's coefficients is from 0.
fn clarity(analysis: &Analysis, summary: &Summary, readings: &Readings) -> f64 {
    let lines =
        analysis.design.columns_reading(readings).into_iter().map(|j| &summary.coefficients[j]);
    lines.map(|line| line.mean.abs() / line.sd).fold(0.0, f64::max)
}

/// Whether another variable has few levels, and shares a term with the one that moves.
fn makes_series(analysis: &Analysis, rows: &EffectRows, moving: usize, other: usize) -> bool {
    let has_few_levels =
        rows.variables[other].levels.as_ref().is_some_and(|levels| levels.rows() <= MOST_SERIES);
    if other == moving || !has_few_levels {
        return false;
    }
    let own = analysis.design.columns_reading(&rows.variables[moving].readings);
    analysis
        .design
        .columns_reading(&rows.variables[other].readings)
        .iter()
        .any(|column| own.contains(column))
}

/// Those of the terms that have these coefficients.
fn figures_of_terms(
    analysis: &Analysis,
    summary: &Summary,
    columns: &[usize],
) -> Vec<(String, Result<Figure>)> {
    let mut names: Vec<&String> =
        columns.iter().filter_map(|&j| summary.coefficients[j].term_names.first()).collect();
    names.sort();
    names.dedup();
    let figure = |name: &String| Contrasts::of_term(analysis, name)?.figure(summary.mass);
    names.into_iter().map(|name| (name.clone(), figure(name))).collect()
}
