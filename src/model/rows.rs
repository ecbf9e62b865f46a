//! The one container of rows.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Term;
use crate::data::Column;
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::statistics::{BothWeights, Statistics};

/// Some rows, each of a positive weight, in all the columns that a model reads.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    pub x: Array2<f64>,
    /// The outcome less its offset. It is empty in rows to predict at.
    pub y: Array1<f64>,
    pub offsets: Array1<f64>,
    pub precisions: Option<Array1<f64>>,
    pub counts: Option<Array1<f64>>,
    /// One for each of the model's terms.
    pub terms: Vec<TermColumns>,
    /// The trees' inputs. A row of NaN has no trees.
    pub trees: Option<Array2<f64>>,
    /// The columns of ln σ, without their intercept.
    pub spread: Option<Array2<f64>>,
    /// Only rows that are fitted have them.
    pub instruments: Option<Array2<f64>>,
    /// The columns of clusters, or those of time and unit.
    pub keys: Vec<Column>,
    /// Each row's number in its source.
    pub positions: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct TermColumns {
    pub z: Array2<f64>,
    /// Each row's group. A smooth has none, nor have rows that stand for the population.
    pub groups: Option<Column>,
}

/// A reading of all the rows, a batch at a time, which can be repeated.
pub(crate) type Passes<'a> = &'a dyn Fn(&mut dyn FnMut(&Rows) -> Result<()>) -> Result<()>;

impl Rows {
    /// Rows to predict at, for a model with no terms.
    pub fn at(x: Array2<f64>) -> Self {
        Self {
            y: Array1::zeros(0),
            offsets: Array1::zeros(x.nrows()),
            precisions: None,
            counts: None,
            terms: Vec::new(),
            trees: None,
            spread: None,
            instruments: None,
            keys: Vec::new(),
            positions: (0..x.nrows()).collect(),
            x,
        }
    }

    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    pub fn weights(&self) -> BothWeights<'_> {
        BothWeights {
            precisions: self.precisions.as_ref().map(|weights| weights.view()),
            counts: self.counts.as_ref().map(|weights| weights.view()),
        }
    }

    /// The spread's columns about their means, weighted so that each one's norm is its sd.
    pub fn weighted_spread(&self, means: &Array1<f64>) -> Array2<f64> {
        let Some(z) = &self.spread else { return Array2::zeros((self.len(), 0)) };
        let counts = Array1::from_shape_fn(self.len(), |i| self.weights().count(i));
        (z - means) * (&counts / counts.sum()).sqrt().insert_axis(Axis(1))
    }

    /// The summary of some rows and of these.
    pub fn added_to(&self, statistics: &Statistics) -> Result<Statistics> {
        statistics.with_weighted(&self.x, &self.y, self.weights())
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let of_vector = |values: &Array1<f64>| values.select(Axis(0), rows);
        let of_matrix = |matrix: &Array2<f64>| linalg::gather(matrix.view(), rows);
        let of_column = |column: &Column| column.select(rows.iter().copied());
        let of_term = |term: &TermColumns| TermColumns {
            z: of_matrix(&term.z),
            groups: term.groups.as_ref().map(of_column),
        };
        Self {
            x: of_matrix(&self.x),
            y: if self.y.is_empty() { self.y.clone() } else { of_vector(&self.y) },
            offsets: of_vector(&self.offsets),
            precisions: self.precisions.as_ref().map(of_vector),
            counts: self.counts.as_ref().map(of_vector),
            terms: self.terms.iter().map(of_term).collect(),
            trees: self.trees.as_ref().map(of_matrix),
            spread: self.spread.as_ref().map(of_matrix),
            instruments: self.instruments.as_ref().map(of_matrix),
            keys: self.keys.iter().map(of_column).collect(),
            positions: rows.iter().map(|&i| self.positions[i]).collect(),
        }
    }

    /// Just what a prediction reads.
    pub fn inputs(&self) -> Self {
        let Self { terms, trees, spread, positions, .. } = self;
        Self {
            terms: terms.clone(),
            trees: trees.clone(),
            spread: spread.clone(),
            positions: positions.clone(),
            ..Self::at(self.x.clone())
        }
    }

    /// All the rows of a reading, in memory.
    pub fn collect(passes: Passes<'_>) -> Result<Self> {
        let mut batches = Vec::new();
        let mut count = 0;
        passes(&mut |rows| {
            count += rows.len();
            let term_columns: usize = rows.terms.iter().map(|term| term.z.ncols()).sum();
            check::allocation(count, rows.x.ncols() + term_columns)?;
            batches.push(rows.clone());
            Ok(())
        })?;
        Self::joined(&batches)
    }

    /// Batches of the same columns, one after another.
    pub fn joined(batches: &[Self]) -> Result<Self> {
        check::at_least_one("rows", batches.len())?;
        let first = &batches[0];
        let vector = |part: fn(&Self) -> Option<&Array1<f64>>| {
            part(first)?;
            Some(batches.iter().filter_map(part).flatten().copied().collect::<Array1<f64>>())
        };
        let matrix = |part: &dyn Fn(&Self) -> Option<&Array2<f64>>| {
            let views: Vec<_> =
                batches.iter().filter_map(part).map(|matrix| matrix.view()).collect();
            ndarray::concatenate(Axis(0), &views).ok()
        };
        let column = |part: &dyn Fn(&Self) -> Option<&Column>| {
            part(first)?;
            Some(crate::data::concatenate(batches.iter().filter_map(part).cloned().collect()))
        };
        let term = |t: usize| TermColumns {
            z: matrix(&|rows| Some(&rows.terms[t].z)).unwrap_or_default(),
            groups: column(&|rows| rows.terms[t].groups.as_ref()),
        };
        Ok(Self {
            x: matrix(&|rows| Some(&rows.x)).unwrap_or_default(),
            y: vector(|rows| Some(&rows.y)).unwrap_or_default(),
            offsets: vector(|rows| Some(&rows.offsets)).unwrap_or_default(),
            precisions: vector(|rows| rows.precisions.as_ref()),
            counts: vector(|rows| rows.counts.as_ref()),
            terms: (0..first.terms.len()).map(term).collect(),
            trees: matrix(&|rows| rows.trees.as_ref()),
            spread: matrix(&|rows| rows.spread.as_ref()),
            instruments: matrix(&|rows| rows.instruments.as_ref()),
            keys: (0..first.keys.len()).filter_map(|k| column(&|rows| rows.keys.get(k))).collect(),
            positions: batches.iter().flat_map(|rows| &rows.positions).copied().collect(),
        })
    }

    /// The columns of each term that all rows share.
    pub fn smooth_views(&self, terms: &[Term]) -> Vec<ArrayView2<'_, f64>> {
        let shared = self.terms.iter().zip(terms).filter(|(_, term)| term.is_shared());
        shared.map(|(columns, _)| columns.z.view()).collect()
    }

    /// The same, side by side.
    pub fn smooth_columns(&self, terms: &[Term]) -> Array2<f64> {
        linalg::side_by_side(self.len(), &self.smooth_views(terms))
    }
}

impl TermColumns {
    /// An absorbed term with no slopes has one column, of ones.
    pub fn of_levels(rows: usize, groups: Option<Column>) -> Self {
        Self { z: Array2::ones((rows, 1)), groups }
    }
}
