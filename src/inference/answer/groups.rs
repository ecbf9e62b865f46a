//! The groups' own effects, and joint draws of every unknown.

use ndarray::Array2;
use rand::Rng;

use super::Answer;
use super::responses::Question;
use crate::data::Table;
use crate::data::names::position_among;
use crate::error::{Error, Result, check};
use crate::formula::ShortNames;
use crate::inference::absorbed::{AbsorbedEffects, Combination};
use crate::inference::estimate::{Estimate, GroupEffect};
use crate::inference::fitted::Fitted;
use crate::inference::gaussian::EffectAt;
use crate::inference::layout::{Layout, PlacedTerm};
use crate::inference::mixture::Queries;
use crate::model::Term;
use crate::numerics::linalg;

/// Named functions of the unknowns, as they are gathered.
#[derive(Default)]
struct Named {
    names: Vec<String>,
    /// Of those that are a group's, in order.
    groups: Vec<GroupEffect>,
    /// Each one's weight on a column of the smooths and then of x, if it is one of their coefficients.
    dense: Vec<Option<(usize, f64)>>,
    effects: Vec<Vec<(EffectAt, f64)>>,
    absorbed: Vec<Combination>,
}

impl Named {
    fn push(
        &mut self,
        name: String,
        dense: Option<(usize, f64)>,
        effects: Vec<(EffectAt, f64)>,
        absorbed: Combination,
    ) {
        self.names.push(name);
        self.dense.push(dense);
        self.effects.push(effects);
        self.absorbed.push(absorbed);
    }

    fn push_effect(
        &mut self,
        of_group: GroupEffect,
        effects: Vec<(EffectAt, f64)>,
        absorbed: Combination,
    ) {
        self.push(of_group.name(), None, effects, absorbed);
        self.groups.push(of_group);
    }

    /// Those of every varying term of one grouping, by level and then by term.
    fn add_varying(&mut self, layout: &Layout, grouping: &str) {
        let is_own = |(_, placed): &(usize, &PlacedTerm)| {
            placed.term.name == grouping && placed.term.is_varying()
        };
        let terms: Vec<_> = layout.grouped.iter().enumerate().filter(is_own).collect();
        let Some((_, first)) = terms.first() else { return };
        for name in first.levels.order().into_iter().map(|k| &first.levels.names()[k]) {
            for &(term, placed) in &terms {
                let Some(level) = placed.levels.index(name).map(|code| code as usize) else {
                    continue;
                };
                for (column, weights) in placed.term.columns.iter().zip(placed.to_caller.rows()) {
                    let effect = |(column, &weight)| (EffectAt { term, level, column }, weight);
                    let effects = weights.iter().enumerate().map(effect).collect();
                    self.push_effect(GroupEffect::new(column, grouping, name), effects, Vec::new());
                }
            }
        }
    }

    /// Returns whether the rows identify them. Of a factor with slopes it adds those that they do.
    fn add_absorbed(
        &mut self,
        effects: &AbsorbedEffects,
        factor: usize,
        term: &Term,
    ) -> Result<bool> {
        let mut by_column: Vec<_> =
            (0..term.size()).map(|j| effects.of_levels(factor, j)).collect();
        let levels = &effects.levels[factor];
        let mut known = Vec::new();
        for level in levels.order() {
            for (column, combinations) in term.columns.iter().zip(&mut by_column) {
                let combination = std::mem::take(&mut combinations[level]);
                if !effects.is_open(&combination)? {
                    let of_group = GroupEffect::new(column, &term.name, &levels.names()[level]);
                    known.push((of_group, combination));
                } else if !term.has_slopes() {
                    return Ok(false);
                }
            }
        }
        let has_some = !known.is_empty();
        for (of_group, combination) in known {
            self.push_effect(of_group, Vec::new(), combination);
        }
        Ok(has_some)
    }

    fn question(self, answer: &Answer) -> Result<(Vec<String>, Question)> {
        let layout = answer.layout()?;
        let smooths = layout.smooth_columns();
        check::allocation(self.names.len(), smooths + layout.coefficients)?;
        let mut queries = Queries::of_coefficients(
            &layout,
            Array2::zeros((self.names.len(), layout.coefficients)),
        );
        for (row, entry) in self.dense.into_iter().enumerate() {
            match entry {
                Some((j, weight)) if j < smooths => queries.smooths[[row, j]] = weight,
                Some((j, weight)) => queries.x[[row, j - smooths]] = weight,
                None => {}
            }
        }
        if self.effects.iter().any(|effects| !effects.is_empty()) {
            queries.effects = self.effects;
        }
        let has_absorbed = self.absorbed.iter().any(|combination| !combination.is_empty());
        let absorbed = if has_absorbed { self.absorbed } else { Vec::new() };
        Ok((self.names, answer.question(queries, absorbed)?))
    }
}

impl Answer {
    /// The names of the groupings, each once.
    pub fn groupings(&self) -> Vec<String> {
        let mut names = Vec::new();
        for term in self.model.terms.iter().filter(|term| !term.is_shared()) {
            if !names.contains(&term.name) {
                names.push(term.name.clone());
            }
        }
        names
    }

    /// Returns whether the rows identify any absorbed effects among them.
    fn add_grouping(&self, named: &mut Named, grouping: &str) -> Result<bool> {
        named.add_varying(&*self.layout()?, grouping);
        let Some(absorbed) = &self.data.absorbed else { return Ok(true) };
        let terms = self.model.terms.iter().filter(|term| term.is_absorbed());
        match terms.enumerate().find(|(_, term)| term.name == grouping) {
            Some((factor, term)) => named.add_absorbed(absorbed.effects()?, factor, term),
            None => Ok(true),
        }
    }

    pub fn group_effects(
        &self,
        short_names: &ShortNames,
        grouping: &str,
        mass: f64,
    ) -> Result<Vec<Estimate>> {
        check::PROBABILITY.scalar("mass", mass)?;
        let groupings = self.groupings();
        if groupings.is_empty() {
            return Err(Error::Unsupported {
                reason: "the formula has no varying or absorbed effect",
            });
        }
        let mut named = Named::default();
        if !self.add_grouping(&mut named, &groupings[position_among(&groupings, grouping)?])? {
            let reason = "the other absorbed factors leave its effects open, one by one; predict \
                          gives their sums, or absorb fewer factors";
            return Err(Error::data(grouping, reason));
        }
        let groups = std::mem::take(&mut named.groups);
        let (_, question) = named.question(self)?;
        let predicted = self.predict_question(question)?;
        let estimate = |(row, written): (usize, GroupEffect)| {
            let of_group = GroupEffect { column: short_names.of(&written.column), ..written };
            let estimate = Estimate::new(of_group.name(), &predicted.latent(row)?, mass)?;
            Ok(Estimate { of_group: Some(of_group), ..estimate })
        };
        linalg::map(groups.into_iter().enumerate(), estimate).into_iter().collect()
    }

    /// `chain` and `draw`, counted from 1, and then each coefficient, effect and scale.
    pub fn draws(
        &self,
        short_names: &ShortNames,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Table> {
        check::at_least_one("count", count)?;
        let layout = self.layout()?;
        let mut named = Named::default();
        for (j, name) in (layout.smooth_columns()..).zip(self.coefficient_names()) {
            named.push(name, Some((j, 1.0)), Vec::new(), Vec::new());
        }
        for placed in &layout.smooths {
            for (k, j) in (1..).zip(layout.dense_columns(placed)) {
                let name = format!("{}[{k}]", placed.term.name);
                named.push(name, Some((j, placed.standardize[[0, 0]])), Vec::new(), Vec::new());
            }
        }
        for grouping in self.groupings() {
            self.add_grouping(&mut named, &grouping)?;
        }
        let (mut names, question) = named.question(self)?;
        let responses = self.responses_to(question, rng, count)?;
        let draws = responses.draw(rng, count)?;

        let layout = responses.functions.layout();
        names.push("sigma".to_owned());
        names.extend(layout.hyperparameter_names());
        let names = short_names.of_each(&names);
        let scales = layout.reported(&draws.points);
        let length = count / draws.chains;
        let mut table = Table::new()
            .with_numbers("chain", (0..count).map(|k| (k / length + 1) as f64).collect())?
            .with_numbers("draw", (0..count).map(|k| (k % length + 1) as f64).collect())?;
        let first_scale = draws.values.ncols();
        let columns = draws.values.columns().into_iter().chain(scales.columns());
        for (k, (name, column)) in names.iter().zip(columns).enumerate() {
            // A variable may have the name of a column that is no coefficient.
            let is_taken = k < layout.coefficients
                && (name == "chain" || name == "draw" || names[first_scale..].contains(name));
            table = table.with_numbers(
                if is_taken { format!("coefficient({name})") } else { name.clone() },
                column.to_vec(),
            )?;
        }
        Ok(table)
    }
}
