//! The mean response of each row of a batch, as a linear function of the unknowns.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::sums::{Sum, Sums};
use crate::answers::analysis::Analysis;
use crate::data::{Levels, Memo};
use crate::error::{Error, Result};
use crate::formula::{Design, Kept, Linear, Part, Role, Unknown, Unrestricted};
use crate::inference::answer::Answer;
use crate::inference::trees::{Forests, TreeRows};

/// Which of a grouping's effects a row gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effects {
    /// None, which for varying effects is their mean in the population.
    Zero,
    /// Those of its own group.
    Own,
    /// The mean of the absorbed effects, over the fitted rows or over the levels.
    MeanOverRows,
    MeanOverLevels,
}

/// A term of whose groups each row is in its own.
struct Grouping<'a> {
    term: usize,
    part: &'a Part,
    levels: Arc<Levels>,
}

pub(super) struct Response<'a> {
    design: &'a Design,
    /// Those of the columns that every row has: the model's own, and the smooths'.
    unknowns: Vec<Unknown>,
    blocks: Vec<usize>,
    groupings: Vec<Grouping<'a>>,
    forests: Option<&'a Arc<Forests>>,
    /// What every row has besides.
    shared: Linear,
}

/// A batch in the columns of a [`Response`], or their derivatives.
pub(super) struct Columns {
    written: Unrestricted,
    /// The places of the columns that are not all 0. Once a factor is set, most of its own are.
    used: Vec<usize>,
    /// For each grouping, each row's level.
    levels: Vec<Vec<u32>>,
    trees: Option<TreeRows>,
    is_derivative: bool,
}

/// The posterior means of a [`Response`]'s unknowns.
pub(super) struct Estimates {
    dense: Vec<f64>,
    /// For each grouping, a row for each level.
    effects: Vec<Array2<f64>>,
    shared: f64,
}

impl<'a> Response<'a> {
    /// `effects` has an entry for each of the design's other parts.
    pub fn new(Analysis { design, answer, .. }: &'a Analysis, effects: &[Effects]) -> Result<Self> {
        let mut response = Self {
            design,
            unknowns: design.unknowns_of_columns(),
            blocks: vec![0],
            groupings: Vec::new(),
            forests: answer.forests(),
            shared: Linear::default(),
        };
        let mut smooth_columns = (0..).map(Unknown::Smooth);
        let mut term = 0;
        for (part, effects) in design.other_parts().iter().zip(effects) {
            if let Role::Smooth(_) = part.role {
                response.blocks.push(part.block);
                response
                    .unknowns
                    .extend(smooth_columns.by_ref().take(design.names_of(part.block).len()));
                term += design.smooth_names(part).len();
                continue;
            }
            match effects {
                Effects::Zero => {}
                Effects::Own => {
                    response.groupings.push(Grouping {
                        term,
                        part,
                        levels: answer.levels_of_term(term)?,
                    });
                }
                Effects::MeanOverRows => {
                    response.shared.add_multiple(1.0, &answer.average_absorbed(term)?)
                }
                Effects::MeanOverLevels => {
                    let count = answer.levels_of_term(term)?.names().len();
                    for level in 0..count {
                        let share = (count as f64).recip().into();
                        response
                            .shared
                            .add_weight(Unknown::Effect { term, level, column: 0 }, share);
                    }
                }
            }
            term += 1;
        }
        Ok(response)
    }

    /// The inputs that it reads besides those of the terms.
    pub fn keys(&self) -> Vec<usize> {
        self.groupings.iter().flat_map(|grouping| &grouping.part.keys).copied().collect()
    }

    pub fn has_own_effects(&self, part: &Part) -> bool {
        self.groupings.iter().any(|grouping| grouping.part.name == part.name)
    }

    pub fn columns(
        &self,
        kept: &Kept,
        along: Option<usize>,
        memos: &mut Vec<Memo>,
    ) -> Result<Columns> {
        let levels_in = |Grouping { part, levels, .. }: &Grouping<'_>| {
            let groups = kept.groups_of(part);
            levels.look_up(&groups, &mut Memo::default()).map_err(|row| {
                let reason = format!(
                    "{:?} has no fitted rows, so its effect is not known",
                    groups.text(row)
                );
                Error::data(&part.name, reason)
            })
        };
        let written = self.design.unrestricted(kept, along, memos)?;
        let is_used = |column: ArrayView1<'_, f64>| column.iter().any(|&entry| entry != 0.0);
        let used = self.dense(&written).enumerate().filter(|&(_, column)| is_used(column));
        Ok(Columns {
            used: used.map(|(place, _)| place).collect(),
            levels: self.groupings.iter().map(levels_in).collect::<Result<_>>()?,
            trees: self.trees_at(kept, &written, along.is_some(), memos)?,
            is_derivative: along.is_some(),
            written,
        })
    }

    fn trees_at(
        &self,
        kept: &Kept,
        written: &Unrestricted,
        is_derivative: bool,
        memos: &mut Vec<Memo>,
    ) -> Result<Option<TreeRows>> {
        let Some((part, forests)) = self.design.trees().zip(self.forests) else { return Ok(None) };
        let own = &written.blocks[part.block];
        if !is_derivative {
            return Ok(Some(TreeRows::new(forests, own)));
        }
        let inputs = self.design.unrestricted(kept, None, memos)?;
        Ok(Some(TreeRows::slopes(forests, &inputs.blocks[part.block], own)))
    }

    fn dense<'b>(&self, written: &'b Unrestricted) -> impl Iterator<Item = ArrayView1<'b, f64>> {
        self.blocks.iter().flat_map(|&block| written.blocks[block].columns())
    }

    /// Each column that is used, with its place.
    fn used<'b>(&self, columns: &'b Columns) -> impl Iterator<Item = (usize, ArrayView1<'b, f64>)> {
        let all: Vec<ArrayView1<'b, f64>> = self.dense(&columns.written).collect();
        columns.used.iter().map(move |&place| (place, all[place]))
    }

    /// Calls `visit` with each row, and each of a grouping's columns with the row's entry there.
    fn each_effect(
        &self,
        grouping: &Grouping<'_>,
        columns: &Columns,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        if grouping.part.has_grouped_columns() {
            let z = &columns.written.blocks[grouping.part.block];
            z.indexed_iter().for_each(|((row, column), &entry)| visit(row, column, entry));
        } else if !columns.is_derivative {
            (0..columns.rows()).for_each(|row| visit(row, 0, 1.0));
        }
    }

    /// Adds each row, times its weight, to the sum of its subgroup.
    pub fn add(&self, columns: &Columns, weights: &Array1<f64>, sums: &mut Sums<'_>) {
        for (place, column) in self.used(columns) {
            sums.add_column(Some(self.unknowns[place]), column, weights);
        }
        sums.add_column(None, columns.written.offsets.view(), weights);
        if let Some(trees) = &columns.trees {
            trees.each(|forest, values| {
                sums.add_column(Some(Unknown::Forest(forest)), values.view(), weights)
            });
        }
        for (grouping, levels) in self.groupings.iter().zip(&columns.levels) {
            self.each_effect(grouping, columns, |row, column, entry| {
                let unknown =
                    Unknown::Effect { term: grouping.term, level: levels[row] as usize, column };
                sums.of_row(row).linear.add_weight(unknown, (weights[row] * entry).into());
            });
        }
        if !columns.is_derivative {
            for (row, weight) in weights.iter().enumerate() {
                sums.of_row(row).shared += weight;
            }
        }
    }

    /// The mean of rows whose weights have this total.
    pub fn mean(&self, sum: &Sum, total: f64) -> Linear {
        let mut mean = sum.linear.times(total.recip());
        mean.add_multiple(sum.shared / total, &self.shared);
        mean
    }

    pub fn estimates(&self, answer: &Answer) -> Result<Estimates> {
        let means_of = |unknowns: &mut dyn Iterator<Item = Unknown>| {
            let each: Vec<Linear> = unknowns.map(Linear::of).collect();
            answer.means_of(&Vec::from_iter(&each))
        };
        let mut effects = Vec::new();
        for &Grouping { term, ref levels, .. } in &self.groupings {
            let size = answer.model.terms[term].size();
            let effect = |k: usize| Unknown::Effect { term, level: k / size, column: k % size };
            let means = means_of(&mut (0..levels.names().len() * size).map(effect))?;
            effects.push(Array2::from_shape_fn((levels.names().len(), size), |(level, j)| {
                means[level * size + j]
            }));
        }
        Ok(Estimates {
            dense: means_of(&mut self.unknowns.iter().copied())?,
            shared: answer.means_of(&[&self.shared])?[0],
            effects,
        })
    }

    /// Each row's, at those estimates.
    pub fn values(&self, columns: &Columns, estimates: &Estimates) -> Array1<f64> {
        let mut values = columns.written.offsets.clone();
        if let Some(trees) = &columns.trees {
            values += &trees.means();
        }
        for (place, column) in self.used(columns) {
            values.scaled_add(estimates.dense[place], &column);
        }
        for ((grouping, levels), effects) in
            self.groupings.iter().zip(&columns.levels).zip(&estimates.effects)
        {
            self.each_effect(grouping, columns, |row, column, entry| {
                values[row] += entry * effects[[levels[row] as usize, column]];
            });
        }
        if columns.is_derivative { values } else { values + estimates.shared }
    }
}

impl Columns {
    pub fn rows(&self) -> usize {
        self.written.offsets.len()
    }

    /// For a design with a spread: its columns, less these values. A derivative has none taken away.
    pub fn spread_about(&self, center: &Array1<f64>) -> Array2<f64> {
        // The spread's block is the last, and its first column is its intercept.
        let last = &self.written.blocks[self.written.blocks.len() - 1];
        let z: ArrayView2<'_, f64> = last.slice(s![.., 1..]);
        if self.is_derivative { z.to_owned() } else { &z - center }
    }
}
