//! A summary for each group, as the engine fills, ships and merges them.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, LargeBinaryArray};
use datafusion_common::arrow::compute::filter;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{Accumulator, EmitTo, GroupsAccumulator};

use super::recipe::RowRecipe;
use super::statistics_in;
use crate::formula::Written;
use crate::statistics::{RowWeight, Statistics, Tally, Weights, with_row};

/// Fewer rows of one group in a batch are quicker added one at a time.
const MIN_BATCH: usize = 32;

/// What an aggregate's arguments are.
#[derive(Clone, Debug)]
pub(super) enum Input {
    Rows(Arc<RowRecipe>),
    RecipeAndRows(Arc<RowRecipe>),
    Summaries,
}

#[derive(Debug)]
pub(super) struct Summaries {
    input: Input,
    /// `None` until the group has a whole row.
    groups: Vec<Option<Statistics>>,
    /// What they hold besides their own size.
    heap_bytes: usize,
}

impl Summaries {
    pub fn new(input: Input) -> Self {
        Self { input, groups: Vec::new(), heap_bytes: 0 }
    }

    fn add(&mut self, arguments: &[ArrayRef], groups: &[usize]) -> crate::error::Result<()> {
        let (recipe, arguments) = match self.input.clone() {
            Input::Summaries => return self.merge(arguments, groups),
            Input::Rows(recipe) => (recipe, arguments),
            Input::RecipeAndRows(recipe) => (recipe, &arguments[1..]),
        };
        recipe.each_batch(arguments, &mut |rows| {
            let kept = Vec::from_iter(rows.kept.positions.iter().map(|&i| groups[i]));
            let y = rows.y();
            let order = in_order_of(&kept, self.groups.len());
            order.chunk_by(|&a, &b| kept[a] == kept[b]).try_for_each(|members| {
                self.change(kept[members[0]], |summary| {
                    let statistics = summary.get_or_insert_with(|| recipe.empty.clone());
                    add_rows(statistics, &rows, &y, recipe.weights(&rows), members)
                })
            })
        })
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[usize]) -> crate::error::Result<()> {
        for (theirs, &group) in statistics_in(&states[0])?.into_iter().zip(groups) {
            self.change(group, |summary| match (summary, theirs) {
                (Some(ours), Some(theirs)) => ours.merge(&theirs),
                (ours @ None, theirs) => {
                    *ours = theirs;
                    Ok(())
                }
                (_, None) => Ok(()),
            })?;
        }
        Ok(())
    }

    /// Changes one group's summary, and keeps count of its memory.
    fn change(
        &mut self,
        group: usize,
        change: impl FnOnce(&mut Option<Statistics>) -> crate::error::Result<()>,
    ) -> crate::error::Result<()> {
        let summary = &mut self.groups[group];
        self.heap_bytes -= heap_bytes(summary);
        let result = change(summary);
        self.heap_bytes += heap_bytes(summary);
        result
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.groups.capacity() * size_of::<Option<Statistics>>()
            + self.heap_bytes
    }
}

fn heap_bytes(summary: &Option<Statistics>) -> usize {
    summary.as_ref().map_or(0, Statistics::heap_bytes)
}

/// The rows by group. A counting sort is far quicker, unless there are more groups than rows.
fn in_order_of(groups: &[usize], group_count: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..groups.len());
    if group_count > groups.len() {
        order.sort_by_key(|&i| groups[i]);
    } else if group_count > 1 {
        let mut starts = vec![0; group_count + 1];
        for &group in groups.iter() {
            starts[group + 1] += 1;
        }
        for group in 0..group_count {
            starts[group + 1] += starts[group];
        }
        for (i, &group) in groups.iter().enumerate() {
            order[starts[group]] = i;
            starts[group] += 1;
        }
    }
    order
}

fn add_rows(
    statistics: &mut Statistics,
    rows: &Written,
    y: &ndarray::Array1<f64>,
    weights: Option<Weights<'_, f64>>,
    members: &[usize],
) -> crate::error::Result<()> {
    let x = &rows.blocks[0];
    if members.len() < MIN_BATCH {
        for &i in members {
            let RowWeight { precision, count } = Weights::of_row(weights, i);
            statistics.check_weighted_row(&x.row(i), y[i], precision * count)?;
            with_row(&x.row(i), y[i], |row| {
                statistics.add_row(row, Tally::of::<f64>(precision, count))
            });
        }
    } else {
        *statistics = statistics.updated_at(x, y, weights, members)?;
    }
    if rows.kept.has_narrow_floats() {
        statistics.mark_single_precision();
    }
    Ok(())
}

fn encode(summary: Option<&Statistics>) -> Option<Vec<u8>> {
    summary.map(|summary| postcard::to_stdvec(summary).expect("every record has a known length"))
}

impl GroupsAccumulator for Summaries {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        wanted: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.groups.resize(group_count, None);
        let Some(wanted) = wanted else { return Ok(self.add(arguments, groups)?) };
        let arguments: Vec<ArrayRef> =
            arguments.iter().map(|column| filter(column, wanted)).collect::<Result<_, _>>()?;
        let groups = groups.iter().zip(wanted).filter(|&(_, is_wanted)| is_wanted == Some(true));
        Ok(self.add(&arguments, &groups.map(|(&group, _)| group).collect::<Vec<_>>())?)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.groups.resize(group_count, None);
        Ok(self.merge(states, groups)?)
    }

    fn evaluate(&mut self, emitted: EmitTo) -> Result<ArrayRef> {
        let summaries = emitted.take_needed(&mut self.groups);
        self.heap_bytes -= summaries.iter().map(heap_bytes).sum::<usize>();
        let encoded = summaries.into_iter().map(|summary| encode(summary.as_ref()));
        Ok(Arc::new(encoded.collect::<LargeBinaryArray>()))
    }

    fn state(&mut self, emitted: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![GroupsAccumulator::evaluate(self, emitted)?])
    }

    fn convert_to_state(
        &self,
        arguments: &[ArrayRef],
        wanted: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let mut each_alone = Self::new(self.input.clone());
        let rows = arguments[0].len();
        GroupsAccumulator::update_batch(
            &mut each_alone,
            arguments,
            &Vec::from_iter(0..rows),
            wanted,
            rows,
        )?;
        GroupsAccumulator::state(&mut each_alone, EmitTo::All)
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}

/// Without `GROUP BY` there is one group.
impl Accumulator for Summaries {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::update_batch(self, arguments, &vec![0; arguments[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        GroupsAccumulator::merge_batch(self, states, &vec![0; states[0].len()], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::LargeBinary(encode(self.groups.first().and_then(Option::as_ref))))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![Accumulator::evaluate(self)?])
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}
