//! Linear functions of the unknowns, one a row, as the model's columns give them.

use ndarray::{Array2, Axis, s};

use crate::data::{Column, Levels, Memo};
use crate::inference::gaussian::EffectAt;
use crate::inference::layout::{Layout, PlacedTerm};
use crate::inference::trees::TreeQueries;
use crate::model::{Rows, TermColumns};
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(crate) struct Queries {
    pub x: Array2<f64>,
    /// They are standardised, as are all the terms' columns here.
    pub smooths: Array2<f64>,
    /// Each row's weights on the grouped effects. It is empty if no row has any.
    pub effects: Vec<Vec<(EffectAt, f64)>>,
    pub new_groups: Vec<NewGroups>,
    pub trees: Option<TreeQueries>,
    /// Whether new groups are only in a new observation, and the mean is the population's.
    pub is_population: bool,
    /// The columns that the noise follows. Without them it is that at their means.
    pub spread: Option<Array2<f64>>,
}

/// The rows of one varying term whose groups were not fitted.
#[derive(Clone, Debug)]
pub(crate) struct NewGroups {
    pub term: usize,
    /// Without its columns, a new group adds what it does to an average row.
    pub z: Option<Array2<f64>>,
    /// For each row that is in a new group, a number that it shares with the others in that.
    pub numbers: Vec<Option<u32>>,
}

impl Queries {
    /// Functions of the coefficients alone.
    pub fn of_coefficients(layout: &Layout, x: Array2<f64>) -> Self {
        Self {
            smooths: Array2::zeros((x.nrows(), layout.smooth_columns())),
            effects: Vec::new(),
            new_groups: Vec::new(),
            trees: None,
            is_population: false,
            spread: None,
            x,
        }
    }

    /// Rows of the population that have only x.
    pub fn of_matrix(layout: &Layout, x: Array2<f64>) -> Self {
        let new_groups = |(term, placed): (usize, &PlacedTerm)| {
            let numbers = (0..x.nrows() as u32).map(Some).collect();
            placed.term.is_varying().then_some(NewGroups { term, z: None, numbers })
        };
        Self {
            new_groups: layout.grouped.iter().enumerate().filter_map(new_groups).collect(),
            is_population: true,
            spread: layout.spread_columns.as_ref().map(|columns| x.select(Axis(1), columns)),
            ..Self::of_coefficients(layout, x)
        }
    }

    /// With the varying effects of each row's groups, unless the rows stand for the population.
    pub fn of_rows(layout: &Layout, rows: &Rows, is_population: bool) -> Self {
        let mut queries = Self::of_coefficients(layout, rows.x.clone());
        queries.is_population = is_population;
        queries.spread = rows.spread.clone();
        queries.trees = rows.trees.clone().map(TreeQueries::Inputs);
        for placed in &layout.smooths {
            let columns = layout.dense_columns(placed);
            queries
                .smooths
                .slice_mut(s![.., columns])
                .assign(&placed.standardized(&rows.terms[placed.index].z));
        }
        for (term, placed) in layout.grouped.iter().enumerate() {
            if placed.term.is_varying() {
                let TermColumns { z, groups } = &rows.terms[placed.index];
                let groups = if is_population { None } else { groups.as_ref() };
                queries.add_groups(term, placed, placed.standardized(z), groups);
            }
        }
        queries
    }

    fn add_groups(
        &mut self,
        term: usize,
        placed: &PlacedTerm,
        z: Array2<f64>,
        groups: Option<&Column>,
    ) {
        let Some(groups) = groups else {
            let numbers = (0..self.len() as u32).map(Some).collect();
            return self.new_groups.push(NewGroups { term, z: Some(z), numbers });
        };
        let levels = placed.levels.find_each(groups);
        for (row, level) in levels.iter().enumerate() {
            if let Some(level) = level {
                self.add_effects(row, term, *level as usize, linalg::row(&z, row));
            }
        }
        let new: Vec<usize> = (0..levels.len()).filter(|&row| levels[row].is_none()).collect();
        if !new.is_empty() {
            let codes =
                Levels::default().learn(&groups.select(new.iter().copied()), &mut Memo::default());
            let mut numbers = vec![None; levels.len()];
            for (row, code) in new.into_iter().zip(codes) {
                numbers[row] = Some(code);
            }
            self.new_groups.push(NewGroups { term, z: Some(z), numbers });
        }
    }

    /// Adds weights on one level's effects to a row.
    pub fn add_effects(&mut self, row: usize, term: usize, level: usize, weights: &[f64]) {
        for (column, &weight) in weights.iter().enumerate() {
            self.add_effect(row, EffectAt { term, level, column }, weight);
        }
    }

    pub fn add_effect(&mut self, row: usize, effect: EffectAt, weight: f64) {
        self.effects.resize(self.x.nrows(), Vec::new());
        self.effects[row].push((effect, weight));
    }

    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub(super) fn effects_of(&self, row: usize) -> &[(EffectAt, f64)] {
        self.effects.get(row).map_or(&[], Vec::as_slice)
    }
}
