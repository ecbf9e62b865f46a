//! Questions about linear functions of the unknowns, as a formula states them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::Answer;
use super::responses::Question;
use crate::data::Levels;
use crate::error::{Result, check};
use crate::formula::{Linear, Unknown};
use crate::inference::absorbed::Combination;
use crate::inference::layout::Layout;
use crate::inference::mixture::Queries;
use crate::inference::trees::{Forests, TreeQueries};
use crate::predict::Predictive;

impl Answer {
    /// The absorbed terms are the last.
    fn first_absorbed(&self) -> usize {
        self.model.terms.iter().take_while(|term| !term.is_absorbed()).count()
    }

    /// The groups of the term with this index.
    pub fn levels_of_term(&self, term: usize) -> Result<Arc<Levels>> {
        if let Some(absorbed) =
            self.data.absorbed.as_ref().filter(|_| term >= self.first_absorbed())
        {
            return Ok(absorbed.effects()?.levels[term - self.first_absorbed()].clone());
        }
        let layout = self.layout()?;
        let placed = layout.grouped.iter().find(|placed| placed.index == term);
        Ok(placed.map(|placed| placed.levels.clone()).unwrap_or_default())
    }

    /// The mean over the fitted rows of the effects of an absorbed term that has no slopes.
    pub fn average_absorbed(&self, term: usize) -> Result<Linear> {
        let mut average = Linear::default();
        let Some(absorbed) = &self.data.absorbed else { return Ok(average) };
        for (effect, share) in absorbed.effects()?.of_average_row() {
            if self.first_absorbed() + effect.term == term {
                let unknown = Unknown::Effect { term, level: effect.level, column: 0 };
                average.add_weight(unknown, share.into());
            }
        }
        Ok(average)
    }

    fn absorbed_part(&self, function: &Linear) -> Result<Combination> {
        let first = self.first_absorbed();
        let mut by_level: BTreeMap<(usize, usize), Vec<f64>> = BTreeMap::new();
        for (unknown, weight) in function.weights() {
            if let Unknown::Effect { term, level, column } = unknown
                && term >= first
            {
                let zeros = || vec![0.0; self.model.terms[term].size()];
                by_level.entry((term - first, level)).or_insert_with(zeros)[column] = weight;
            }
        }
        let mut combination = Combination::new();
        if let Some(absorbed) = &self.data.absorbed {
            for ((term, level), mut weights) in by_level {
                absorbed.effects()?.add_weights(&mut combination, term, level, &mut weights);
            }
        }
        Ok(combination)
    }

    /// Whether the rows leave its sum of absorbed effects open.
    pub fn leaves_open(&self, function: &Linear) -> Result<bool> {
        let combination = self.absorbed_part(function)?;
        match &self.data.absorbed {
            Some(absorbed) if !combination.is_empty() => absorbed.effects()?.is_open(&combination),
            _ => Ok(false),
        }
    }

    pub fn forests(&self) -> Option<&Arc<Forests>> {
        self.mixture().ok()?.forests()
    }

    /// `None` if the trees add nothing to any function.
    fn part_of_trees(&self, functions: &[&Linear]) -> Result<Option<TreeQueries>> {
        let Some(forests) = self.forests() else { return Ok(None) };
        check::allocation(functions.len(), forests.each.len())?;
        let mut values = Array2::zeros((functions.len(), forests.each.len()));
        for (row, function) in functions.iter().enumerate() {
            for (unknown, weight) in function.weights() {
                if let Unknown::Forest(forest) = unknown {
                    values[[row, forest]] = weight;
                }
            }
        }
        Ok(values.iter().any(|&value| value != 0.0).then_some(TreeQueries::Values(values)))
    }

    /// It leaves out the spread's slopes and the smearing's error, whose means are 0.
    pub(super) fn question_of(&self, functions: &[&Linear]) -> Result<Question> {
        let layout = self.layout()?;
        check::allocation(functions.len(), layout.coefficients + layout.smooth_columns())?;
        let x = Array2::zeros((functions.len(), layout.coefficients));
        let mut queries = Queries::of_coefficients(&layout, x);
        for (row, function) in functions.iter().enumerate() {
            for (unknown, weight) in function.weights() {
                match unknown {
                    Unknown::Coefficient(j) => queries.x[[row, j]] = weight,
                    Unknown::Smooth(j) => queries.smooths[[row, j]] = weight,
                    _ => {}
                }
            }
            add_varying(&mut queries, row, function, &layout);
        }
        queries.smooths *= &layout.smooth_scales();
        queries.trees = self.part_of_trees(functions)?;

        let mut absorbed: Vec<Combination> =
            functions.iter().map(|function| self.absorbed_part(function)).collect::<Result<_>>()?;
        if absorbed.iter().all(Vec::is_empty) {
            absorbed.clear();
        }
        let mut question = self.question(queries, absorbed)?;
        question.offsets +=
            &Array1::from_iter(functions.iter().map(|function| function.constant()));
        Ok(question)
    }

    /// Each function as the mean response of a row.
    pub fn predict_functions(&self, functions: &[&Linear]) -> Result<Predictive<f64>> {
        self.predict_question(self.question_of(functions)?)
    }

    pub fn means_of(&self, functions: &[&Linear]) -> Result<Vec<f64>> {
        Ok(self.predict_functions(functions)?.mean().to_vec())
    }
}

/// Adds a function's weights on varying effects, which the solver holds standardised.
fn add_varying(queries: &mut Queries, row: usize, function: &Linear, layout: &Layout) {
    let mut by_group: BTreeMap<(usize, usize), Array1<f64>> = BTreeMap::new();
    for (unknown, weight) in function.weights() {
        let Unknown::Effect { term, level, column } = unknown else { continue };
        let Some(place) = layout.grouped.iter().position(|placed| placed.index == term) else {
            continue;
        };
        let placed = &layout.grouped[place];
        if placed.term.is_varying() {
            let own =
                by_group.entry((place, level)).or_insert_with(|| Array1::zeros(placed.term.size()));
            own.scaled_add(weight, &placed.to_caller.row(column));
        }
    }
    for ((place, level), weights) in by_group {
        queries.add_effects(row, place, level, &weights.to_vec());
    }
}
