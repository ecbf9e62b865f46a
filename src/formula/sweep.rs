//! Rows in which one variable runs over its range, for an effect figure.

use ndarray::{Array1, Array2, Axis, s};

use super::arithmetic::Node;
use super::averaged::Readings;
use super::kept::Kept;
use super::omitted::not_estimable;
use super::{Design, Wanted, Written};
use crate::data::{Column, Memo};
use crate::error::{Error, Result};

/// A jump is placed to this share of the variable's range.
const PRECISION: f64 = 1e-12;

/// A curve with more jumps than this is drawn through the rest.
const MOST_JUMPS: usize = 200;

impl Kept {
    /// Whether the rows have all that a fit reads.
    pub(crate) fn has_every_input(&self) -> bool {
        self.columns.iter().all(|column| column.rows() > 0)
    }
}

impl Design {
    /// The coefficients of the terms that read a variable.
    pub(crate) fn columns_reading(&self, readings: &Readings) -> Vec<usize> {
        let plan = &self.0.plan;
        let reads = |&variable: &usize| plan.variables[variable].node.reads_any(&readings.inputs);
        let terms = plan.blocks[0].terms.iter().zip(self.0.blocks[0].ranges());
        let columns =
            terms.filter(|(term, _)| term.iter().any(reads)).flat_map(|(_, columns)| columns);
        let omitted = &self.omitted().columns;
        // Where a kept column would be among the omitted is how many of those come before it.
        columns
            .filter_map(|column| omitted.binary_search(&column).err().map(|before| column - before))
            .collect()
    }

    /// For rows that have every input.
    pub(crate) fn written_whole(&self, kept: Kept, memos: &mut Vec<Memo>) -> Result<Written> {
        self.written(kept, Wanted::All, memos)
    }

    /// Those of some rows whose mean responses the fit can give. Absorbed effects leave only their
    /// differences to be judged, and it is an error if the fit cannot give those.
    pub(crate) fn estimable_rows(&self, kept: &Kept) -> Result<Vec<usize>> {
        let omitted = self.omitted();
        if omitted.columns.is_empty() {
            return Ok((0..kept.rows()).collect());
        }
        let x = self.unrestricted(kept, None, &mut Vec::new())?.blocks.swap_remove(0);
        let sizes = x.abs();
        if !self.is_absorbed() {
            let is_estimable = |&row: &usize| {
                omitted
                    .restrict(&x.slice(s![row..=row, ..]), &sizes.slice(s![row..=row, ..]))
                    .is_ok()
            };
            return Ok((0..kept.rows()).filter(is_estimable).collect());
        }
        let first = x.row(0).insert_axis(Axis(0));
        match omitted.restrict(&(&x - &first), &(sizes + first.abs())) {
            Ok(_) => Ok((0..kept.rows()).collect()),
            Err((_, column)) => Err(Error::data(
                "the effect",
                not_estimable(&self.short_names().of(&self.all_names()[column])),
            )),
        }
    }

    /// The matrices and the offsets of some rows, if the fit can compare them all.
    pub(crate) fn comparable_inputs(&self, kept: &Kept) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        if self.is_absorbed() {
            self.estimable_rows(kept)?;
        }
        self.0.write(kept, Wanted::All, &mut Vec::new())
    }

    /// Cuts a rising grid of a number's values wherever a condition on it changes, with the other
    /// variables as in one row. Each piece reaches to its side of the change.
    pub(crate) fn unbroken_pieces(
        &self,
        readings: &Readings,
        row: &Kept,
        grid: &[f64],
    ) -> Vec<Vec<f64>> {
        let mut conditions = Vec::new();
        for node in self.0.plan.term_nodes() {
            node.walk(&mut |part| {
                if (part.is_condition() || matches!(part, Node::Cut(..)))
                    && part.reads_any(&readings.inputs)
                {
                    conditions.push(part);
                }
            });
        }
        let mut row = row.clone();
        let mut state_at = |x: f64| -> Vec<u64> {
            readings.set(&mut row, &Column::Numbers(vec![x]));
            let context = row.context(&self.0.learned.scales, None);
            conditions
                .iter()
                .map(|condition| condition.evaluate(context).values[0].to_bits())
                .collect()
        };

        let resolution = PRECISION * (grid[grid.len() - 1] - grid[0]);
        let mut pieces = Vec::new();
        let mut piece = vec![grid[0]];
        let mut state = state_at(grid[0]);
        for &next in &grid[1..] {
            while state_at(next) != state && pieces.len() < MOST_JUMPS {
                let mut before = piece[piece.len() - 1];
                let mut after = next;
                while after - before > resolution
                    && before < before.midpoint(after)
                    && before.midpoint(after) < after
                {
                    let middle = before.midpoint(after);
                    if state_at(middle) == state { before = middle } else { after = middle }
                }
                piece.push(before);
                pieces.push(std::mem::replace(&mut piece, vec![after]));
                state = state_at(after);
            }
            piece.push(next);
        }
        pieces.push(piece);
        pieces
    }
}
