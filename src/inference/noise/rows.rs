//! The rows that a model of the errors reads.

use ndarray::{ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Axis, s};

use crate::data::{BATCH_ROWS, Column, Request, Table};
use crate::error::{Error, Result, check};
use crate::prior::Prior;
use crate::statistics::{Statistics, Weights};

/// Rows as arrays, with their weights and any columns that their [`Errors`](super::Errors) name.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Rows<'a> {
    pub(crate) x: ArrayView2<'a, f64>,
    pub(crate) y: ArrayView1<'a, f64>,
    pub(crate) weights: Option<Weights<'a, f64>>,
    table: Option<&'a Table>,
}

/// Some rows, each of a positive weight.
pub(crate) struct Block<'a> {
    pub rows: Rows<'a>,
    /// The columns of clusters, or that of time.
    pub keys: &'a [Column],
    /// Each row's number among all.
    pub positions: &'a [usize],
}

impl<'a> Rows<'a> {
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

    /// The rows and weights for a shorter time, since array views do not shorten by themselves.
    pub(crate) fn view(&self) -> Rows<'_> {
        Rows::new(&self.x, &self.y)
            .with_weights(self.weights.as_ref().map(|weights| weights.like(weights.values())))
    }

    pub(crate) fn summarize(&self, prior: &Prior<f64>) -> Result<Statistics> {
        let statistics = Statistics::new(prior.coefficients())?;
        let named =
            prior.names().map_or(Ok(statistics.clone()), |names| statistics.with_names(names))?;
        named.updated(&self.x, &self.y, self.weights)
    }

    /// A row's precision, and the number of rows it counts as.
    pub(crate) fn weight(&self, row: usize) -> (f64, f64) {
        Weights::of_row(self.weights, row)
    }

    pub(crate) fn keys(&self, requests: &[Request]) -> Result<Vec<&'a Column>> {
        let column = |request: &Request| {
            let name = &request.name;
            let column = self
                .table
                .ok_or(Error::UnknownColumn { name: name.clone(), near: Vec::new() })?
                .requested(request)?;
            check::size("rows in the table, one for each row of x", self.y.len(), column.rows())?;
            match column.missing_rows().first() {
                Some(row) => {
                    Err(Error::data(format!("row {row}, column {name:?}"), "the value is missing"))
                }
                None => Ok(column),
            }
        };
        requests.iter().map(column).collect()
    }

    pub(crate) fn each_block(
        &self,
        keys: &[&Column],
        visit: &mut dyn FnMut(Block<'_>) -> Result<()>,
    ) -> Result<()> {
        (0..self.y.len()).step_by(BATCH_ROWS).try_for_each(|start| {
            let range = start..self.y.len().min(start + BATCH_ROWS);
            let positions: Vec<usize> = range.clone().filter(|&i| self.weight(i).1 > 0.0).collect();
            let keys: Vec<Column> =
                keys.iter().map(|key| key.select(positions.iter().copied())).collect();
            let mut hand_over = |rows: Rows<'_>| {
                visit(Block { rows: rows.view(), keys: &keys, positions: &positions })
            };
            let Some(weights) = self.weights else {
                return hand_over(Rows::new(
                    &self.x.slice(s![range.clone(), ..]),
                    &self.y.slice(s![range]),
                ));
            };
            let (x, y, values) = (
                self.x.select(Axis(0), &positions),
                self.y.select(Axis(0), &positions),
                weights.values().select(Axis(0), &positions),
            );
            if positions.is_empty() {
                Ok(())
            } else {
                hand_over(Rows::new(&x, &y).with_weights(weights.like(values.view())))
            }
        })
    }
}
