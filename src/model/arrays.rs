//! Rows that the caller holds as arrays.

use std::ops::Range;

use ndarray::{ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Axis};

use super::rows::Rows;
use crate::data::{BATCH_ROWS, Column, Request, Table};
use crate::error::{Error, Result, check};
use crate::numerics::linalg;
use crate::prior::Prior;
use crate::statistics::{Statistics, Weights};

/// Rows as arrays, with their weights and any columns that their [`Errors`](crate::Errors) name.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Arrays<'a> {
    x: ArrayView2<'a, f64>,
    y: ArrayView1<'a, f64>,
    weights: Option<Weights<'a, f64>>,
    table: Option<&'a Table>,
}

impl<'a> Arrays<'a> {
    /// Rows of equal weight.
    pub fn new(x: &'a ArrayRef2<f64>, y: &'a ArrayRef1<f64>) -> Self {
        Self { x: x.view(), y: y.view(), weights: None, table: None }
    }

    /// Gives each row a weight.
    pub fn with_weights(self, weights: impl Into<Option<Weights<'a, f64>>>) -> Self {
        Self { weights: weights.into(), ..self }
    }

    /// Gives each row its cluster or its time, as a row of this table.
    pub fn with_table(self, table: &'a Table) -> Self {
        Self { table: Some(table), ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.x.nrows()
    }

    /// It checks the rows, and takes the prior's names.
    pub(crate) fn summarize(&self, prior: &Prior<f64>) -> Result<Statistics> {
        let empty = Statistics::empty(prior.coefficients(), prior.belief.names.clone());
        empty.updated(&self.x, &self.y, self.weights)
    }

    pub(crate) fn keys(&self, requests: &[Request]) -> Result<Vec<&'a Column>> {
        let column = |request: &Request| {
            let name = &request.name;
            let table =
                self.table.ok_or(Error::UnknownColumn { name: name.clone(), near: Vec::new() })?;
            let column = table.requested(request)?;
            check::size("rows in the table, one for each row of x", self.len(), column.rows())?;
            match column.missing_rows().first() {
                Some(row) => {
                    Err(Error::data(format!("row {row}, column {name:?}"), "the value is missing"))
                }
                None => Ok(column),
            }
        };
        requests.iter().map(column).collect()
    }

    /// Hands `visit` the rows of positive weight, a batch at a time.
    pub(crate) fn each_batch(
        &self,
        keys: &[&Column],
        visit: &mut dyn FnMut(Rows) -> Result<()>,
    ) -> Result<()> {
        for start in (0..self.len()).step_by(BATCH_ROWS) {
            let rows = self.part(start..self.len().min(start + BATCH_ROWS), keys);
            if rows.len() > 0 {
                visit(rows)?;
            }
        }
        Ok(())
    }

    /// The rows of positive weight, all at once.
    pub(crate) fn collect(&self, keys: &[&Column]) -> Result<Rows> {
        let rows = self.part(0..self.len(), keys);
        check::at_least_one("rows", rows.len())?;
        Ok(rows)
    }

    fn part(&self, range: Range<usize>, keys: &[&Column]) -> Rows {
        let positions: Vec<usize> =
            range.filter(|&i| Weights::of_row(self.weights, i).count > 0.0).collect();
        let mut rows = Rows::at(linalg::gather(self.x, &positions));
        rows.y = self.y.select(Axis(0), &positions);
        match self.weights {
            Some(Weights::Precision(values)) => {
                rows.precisions = Some(values.select(Axis(0), &positions))
            }
            Some(Weights::Frequency(values)) => {
                rows.counts = Some(values.select(Axis(0), &positions))
            }
            None => {}
        }
        rows.keys = keys.iter().map(|key| key.select(positions.iter().copied())).collect();
        Rows { positions, ..rows }
    }
}
