//! The rows behind effect figures: each variable's typical value, and each row's residual.

use ndarray::Array1;

use crate::answers::analysis::Analysis;
use crate::answers::report::text::{USUAL_DIGITS, significant};
use crate::data::{Column, Moment, Source, are_dates, concatenate};
use crate::error::{Result, check};
use crate::formula::{Design, Kept, Observed, Readings};
use crate::inference::answer::Groups;
use crate::model::of_design::fitted_rows;

/// A title names the held variables if they are no more than this.
pub(super) const MOST_HELD: usize = 3;

pub(crate) struct EffectRows {
    /// Each that the terms read.
    pub variables: Vec<Variable>,
    /// They are empty if the source has no outcome. Varying effects are left in them, and absorbed
    /// ones taken out.
    pub residuals: Vec<f64>,
    /// What each row counts for in the fit.
    pub weights: Vec<f64>,
}

pub(crate) struct Variable {
    pub readings: Readings,
    /// Its mean or its commonest level, as a column of one row.
    pub typical: Column,
    /// Unless it is a number with many values.
    pub levels: Option<Column>,
    /// Each row's. It is empty unless the variable is to be drawn.
    pub values: Column,
    /// It is found only for a number that a figure may name.
    pub is_date: bool,
}

impl Variable {
    /// As a title or a legend has it, at one of some values.
    pub fn described(&self, values: &Column, place: usize) -> String {
        let value = match values {
            Column::Numbers(days) if self.is_date => {
                Moment::of_days(days[place]).map(|date| date.to_string())
            }
            Column::Numbers(numbers) if numbers[place].fract() != 0.0 => {
                Some(significant(numbers[place], USUAL_DIGITS))
            }
            _ => None,
        };
        format!("{} = {}", self.readings.name, value.unwrap_or_else(|| values.text(place)))
    }
}

impl EffectRows {
    pub fn read(
        analysis: &Analysis,
        source: &dyn Source,
        is_drawn: impl Fn(&Readings) -> bool,
    ) -> Result<Self> {
        let design = &analysis.design;
        let mut all = design.readings();
        all.retain(|readings| !readings.inputs.is_empty());
        let drawn: Vec<usize> = (0..all.len()).filter(|&k| is_drawn(&all[k])).collect();
        let mut observed: Vec<Observed> = all.iter().map(Observed::of_indicator).collect();
        let mut batches = vec![Vec::new(); all.len()];
        let mut residuals = Vec::new();
        let mut weights = Vec::new();
        let mut memos = Vec::new();
        design.each_averaged(source, &[], &mut |kept: Kept, counts: Array1<f64>| {
            check::allocation(weights.len() + kept.rows(), drawn.len())?;
            for each in &mut observed {
                each.add(&kept, &counts);
            }
            for &k in &drawn {
                batches[k].push(kept.columns[observed[k].input()].clone());
            }
            if !kept.has_every_input() {
                weights.extend(counts);
                return Ok(());
            }
            let mut rows = fitted_rows(design, design.written_whole(kept, &mut memos)?, 0);
            for (columns, _) in rows
                .terms
                .iter_mut()
                .zip(&analysis.answer.model.terms)
                .filter(|(_, term)| term.is_varying())
            {
                columns.groups = None;
            }
            residuals.extend(&rows.y - analysis.answer.means_to_draw(&rows, Groups::Fitted)?);
            weights.extend(rows.weights().totals(rows.len()));
            Ok(())
        })?;

        let variable =
            |((readings, observed), batches): ((Readings, Observed), Vec<Column>)| Variable {
                typical: observed.typical(),
                levels: design.values_of(&readings, &observed),
                values: concatenate(batches),
                is_date: false,
                readings,
            };
        let mut variables: Vec<Variable> =
            all.into_iter().zip(observed).zip(batches).map(variable).collect();
        mark_dates(design, &mut variables, &drawn, source)?;
        Ok(Self { variables, residuals, weights })
    }
}

fn mark_dates(
    design: &Design,
    variables: &mut [Variable],
    drawn: &[usize],
    source: &dyn Source,
) -> Result<()> {
    let are_all_named = variables.len() <= drawn.len() + MOST_HELD;
    let is_named = |&k: &usize| are_all_named || drawn.contains(&k);
    let is_number =
        |&k: &usize| variables[k].readings.is_number() && !design.is_lagged(&variables[k].readings);
    let named: Vec<usize> = (0..variables.len()).filter(is_named).filter(is_number).collect();
    if named.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = named.iter().map(|&k| &variables[k].readings.name[..]).collect();
    for (k, is_date) in named.iter().zip(are_dates(source, &names)?) {
        variables[*k].is_date = is_date;
    }
    Ok(())
}
