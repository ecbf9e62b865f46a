//! What the trees add to some functions, in each of a run's forests.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::forests::Forests;
use super::inputs::{Binned, Input};
use super::prior::TreePrior;
use crate::numerics::linalg;

/// Rows go through the forests so many at a time, and blocks are remembered up to so many numbers.
const BLOCK_ROWS: usize = 512;
const REMEMBERED_NUMBERS: usize = 1 << 24;

/// Threads share out so many forests at a time.
const FORESTS_AT_ONCE: usize = 256;

/// The trees' sum at some rows, or its slope there. Either is a weighted sum of its values.
pub(crate) struct TreeRows {
    forests: Arc<Forests>,
    rows: usize,
    parts: Vec<(Binned, Array1<f64>)>,
}

impl TreeRows {
    /// A row of NaN gets nothing from the trees.
    pub fn new(forests: &Arc<Forests>, inputs: &ArrayRef2<f64>) -> Self {
        let weights = inputs.column(0).mapv(|entry| f64::from(!entry.is_nan()));
        Self {
            forests: forests.clone(),
            rows: inputs.nrows(),
            parts: vec![(forests.inputs.binned(inputs), weights)],
        }
    }

    /// For inputs that change at these rates. A sum of trees is all steps, so its slope along an input is
    /// its rise across a stretch of that.
    pub fn slopes(forests: &Arc<Forests>, inputs: &ArrayRef2<f64>, rates: &ArrayRef2<f64>) -> Self {
        let mut parts = Vec::new();
        for (column, input) in forests.inputs.0.iter().enumerate() {
            let &Input::Number { low, high, step, .. } = input else { continue };
            if step == 0.0 || rates.column(column).iter().all(|&rate| rate == 0.0) {
                continue;
            }
            let within = inputs.column(column).mapv(|value| value.clamp(low, high));
            let ends = [-step, step].map(|by| within.mapv(|value| (value + by).clamp(low, high)));
            let weights = &rates.column(column) / (&ends[1] - &ends[0]);
            for (end, sign) in ends.iter().zip([-1.0, 1.0]) {
                let mut moved = inputs.to_owned();
                moved.column_mut(column).assign(end);
                parts.push((forests.inputs.binned(&moved), &weights * sign));
            }
        }
        Self { forests: forests.clone(), rows: inputs.nrows(), parts }
    }

    pub fn in_forest(&self, forest: usize) -> Array1<f64> {
        let mut values = Array1::zeros(self.rows);
        for (rows, weights) in &self.parts {
            values += &(self.forests.sum(forest, rows) * weights);
        }
        values
    }

    /// Hands `visit` the values in each forest in turn.
    pub fn each(&self, mut visit: impl FnMut(usize, Array1<f64>)) {
        let all: Vec<usize> = (0..self.forests.each.len()).collect();
        for some in all.chunks(FORESTS_AT_ONCE) {
            for (&forest, values) in
                some.iter().zip(linalg::map(some, |&forest| self.in_forest(forest)))
            {
                visit(forest, values);
            }
        }
    }

    /// A row for each of its own, and a column for each forest.
    fn in_each(&self) -> Array2<f64> {
        let mut all = Array2::zeros((self.rows, self.forests.each.len()));
        self.each(|forest, values| all.column_mut(forest).assign(&values));
        all
    }

    pub fn means(&self) -> Array1<f64> {
        let mut sums = Array1::zeros(self.rows);
        self.each(|_, values| sums += &values);
        sums / self.forests.each.len() as f64
    }
}

impl TreePrior {
    /// The forests' sums at about `count` of the fitted rows: a row for each, and a column for each forest.
    pub fn sums_at_some_rows(&self, forests: &Forests, count: usize) -> Array2<f64> {
        let rows = self.rows.every(self.rows.rows.div_ceil(count));
        let sums = linalg::map(0..forests.each.len(), |forest| forests.sum(forest, &rows));
        Array2::from_shape_fn((rows.rows, sums.len()), |(row, forest)| sums[forest][row])
    }
}

/// The trees' part in some functions, one a row.
#[derive(Clone, Debug)]
pub(crate) enum TreeQueries {
    Inputs(Array2<f64>),
    /// A column for each forest.
    Values(Array2<f64>),
}

#[derive(Debug)]
pub(crate) struct TreeValues {
    forests: Arc<Forests>,
    queries: TreeQueries,
    /// Over the forests.
    pub means: Vec<f64>,
    blocks: Mutex<HashMap<usize, Arc<Array2<f64>>>>,
}

impl TreeValues {
    pub fn new(forests: Arc<Forests>, queries: TreeQueries) -> Self {
        let (TreeQueries::Inputs(rows) | TreeQueries::Values(rows)) = &queries;
        let blocks = rows.nrows().div_ceil(BLOCK_ROWS);
        let mut values = Self { forests, queries, means: Vec::new(), blocks: Mutex::default() };
        for number in 0..blocks {
            let block = values.block(number);
            values.means.extend(block.sum_axis(Axis(1)) / block.ncols() as f64);
        }
        values
    }

    /// The lock is not held while a block is found, since that is work for all threads.
    fn block(&self, number: usize) -> Arc<Array2<f64>> {
        let known = || self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(block) = known().get(&number) {
            return block.clone();
        }
        let (TreeQueries::Inputs(all) | TreeQueries::Values(all)) = &self.queries;
        let own =
            all.slice(s![number * BLOCK_ROWS..all.nrows().min((number + 1) * BLOCK_ROWS), ..]);
        let block = Arc::new(match self.queries {
            TreeQueries::Inputs(_) => TreeRows::new(&self.forests, &own).in_each(),
            TreeQueries::Values(_) => own.to_owned(),
        });
        let mut known = known();
        if known.len() * BLOCK_ROWS * block.ncols() > REMEMBERED_NUMBERS {
            known.clear();
        }
        known.insert(number, block.clone());
        block
    }

    /// A function's part in some of the forests.
    pub fn of_row(&self, row: usize, forests: &[usize]) -> Array1<f64> {
        self.block(row / BLOCK_ROWS).row(row % BLOCK_ROWS).select(Axis(0), forests)
    }
}
