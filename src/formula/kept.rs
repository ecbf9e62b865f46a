//! The rows of a batch that a pass keeps, and arithmetic on them whose errors name the row.

use std::borrow::Cow;

use super::arithmetic::{Context, Evaluated, Node};
use super::part::Part;
use super::standardization::Standardization;
use crate::data::{Batch, Column, FloatType, Numbering, Request};
use crate::error::{Error, Result, check};
use crate::numerics::linalg;

/// The rows of a batch that were kept.
#[derive(Clone)]
pub(crate) struct Kept {
    /// One for each of the plan's inputs; empty if it was not read.
    pub columns: Vec<Column>,
    /// Each row's number in the source, counted from 0.
    pub positions: Vec<usize>,
    pub(super) numbering: Numbering,
    /// One for each of the plan's inputs.
    pub(super) float_types: Vec<FloatType>,
}

impl Kept {
    /// Rows of no source, in which none of so many inputs has been set.
    pub(super) fn blank(inputs: usize, rows: usize) -> Self {
        Self {
            columns: vec![Column::Numbers(Vec::new()); inputs],
            positions: (0..rows).collect(),
            numbering: Numbering::None,
            float_types: vec![FloatType::Double; inputs],
        }
    }

    /// The batch has a column for each input.
    pub(super) fn of_batch(batch: Batch, positions: Vec<usize>) -> Self {
        let Batch { columns, numbering, float_types, .. } = batch;
        Self { columns, positions, numbering, float_types }
    }

    pub fn rows(&self) -> usize {
        self.positions.len()
    }

    /// Each row's group. It is empty for a smooth.
    pub fn groups_of(&self, part: &Part) -> Column {
        match part.keys[..] {
            [] => Column::Numbers(Vec::new()),
            [only] => self.columns[only].clone(),
            _ => Column::combined(&Vec::from_iter(part.keys.iter().map(|&k| &self.columns[k]))),
        }
    }

    /// Whether some column was stored in less than `f64`.
    pub fn has_narrow_floats(&self) -> bool {
        self.float_types.iter().any(|&float_type| float_type != FloatType::Double)
    }

    pub fn error(&self, row: usize, what: &str, reason: impl ToString) -> Error {
        match self.numbering.name(row, self.positions[row]) {
            Some(place) => Error::data(format!("{place}, {what}"), reason),
            None => Error::data(what, reason),
        }
    }

    pub(super) fn context<'a>(
        &'a self,
        scales: &'a [Standardization],
        along: Option<usize>,
    ) -> Context<'a> {
        Context { columns: &self.columns, rows: self.rows(), scales, along }
    }

    /// A node's values, which must all be finite.
    pub(super) fn evaluate<'a>(
        &self,
        name: &str,
        node: &Node,
        context: Context<'a>,
        inputs: &[Request],
    ) -> Result<Evaluated<'a>> {
        self.finite(node.evaluate(context), name, node, inputs)
    }

    /// The same, but NaN in a row that lacks an input.
    pub(super) fn evaluate_or_missing<'a>(
        &self,
        name: &str,
        node: &Node,
        context: Context<'a>,
        inputs: &[Request],
    ) -> Result<Cow<'a, [f64]>> {
        let mut found = node.evaluate(context);
        if matches!(node, Node::Input(_)) && are_in_range(&found.values) {
            return Ok(found.values);
        }
        let absent = node.missing_rows(context);
        for &(row, _) in absent.iter() {
            found.values.to_mut()[row] = 0.0;
        }
        let mut values = self.finite(found, name, node, inputs)?.values;
        for &(row, _) in absent.iter() {
            values.to_mut()[row] = f64::NAN;
        }
        Ok(values)
    }

    fn finite<'a>(
        &self,
        found: Evaluated<'a>,
        name: &str,
        node: &Node,
        inputs: &[Request],
    ) -> Result<Evaluated<'a>> {
        for (values, what) in
            [(&*found.values, "it"), (found.slopes.as_deref().unwrap_or_default(), "its slope")]
        {
            if !are_in_range(values) {
                let row = values.iter().take_while(|value| is_in_range(value)).count();
                let mut given = Vec::new();
                node.each_input(|k| {
                    given.push(format!("{} is {}", inputs[k].name, self.columns[k].text(row)))
                });
                let reason = format!(
                    "{what} is {} where {}; mend or remove that row, or change the term",
                    values[row],
                    given.join(" and ")
                );
                return Err(self.error(row, name, reason));
            }
        }
        Ok(found)
    }

    pub fn select(&mut self, rows: &[usize]) {
        *self = self.selected(rows);
    }

    pub(super) fn selected(&self, rows: &[usize]) -> Self {
        let select = |column: &Column| match column.rows() {
            0 => column.clone(),
            _ => column.select(rows.iter().copied()),
        };
        Self {
            columns: self.columns.iter().map(select).collect(),
            positions: rows.iter().map(|&i| self.positions[i]).collect(),
            numbering: self.numbering.select(rows),
            float_types: self.float_types.clone(),
        }
    }
}

#[inline(always)]
fn is_in_range(value: &f64) -> bool {
    value.abs() <= check::MAX_MAGNITUDE
}

fn are_in_range(values: &[f64]) -> bool {
    !linalg::any(
        values,
        #[inline(always)]
        |value| !is_in_range(value),
    )
}
