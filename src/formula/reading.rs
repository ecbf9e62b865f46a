//! One pass over a source: finds the plan's columns, and deals with the rows that lack one.

use std::borrow::Cow;

use foldhash::HashSet;

use super::arithmetic::{Context, Evaluated, Node, as_numbers};
use super::design_data::DesignData;
use super::part::Part;
use super::standardization::Standardization;
use super::timed::or_timed;
use crate::data::{
    BATCH_ROWS, Batch, Column, FloatType, Kind, Labels, Moment, Numbering, Request, Source,
    spelled_by,
};
use crate::error::{Error, Result, check};
use crate::numerics::linalg;

/// How many rows were left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Missing {
    /// For a missing value, in all.
    pub rows: usize,
    /// Each column or lag that lacked a value, and in how many rows.
    pub by_column: Vec<(String, usize)>,
    /// The rows that are not in the subset, which count in neither of those.
    pub outside_subset: usize,
}

impl Missing {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.outside_subset += other.outside_subset;
        for (name, count) in other.by_column.iter() {
            self.add(name, *count);
        }
    }

    fn add(&mut self, name: &str, count: usize) {
        match self.by_column.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total += count,
            None if count > 0 => self.by_column.push((name.to_owned(), count)),
            None => {}
        }
    }
}

/// What a pass does about one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Unread,
    /// It only chooses the rows.
    Subset,
    /// A row that lacks it is counted, and kept.
    Count,
    /// A row that lacks it is left out.
    Drop,
    /// The same, and so is a row in which it is 0.
    Weight,
    /// A row that lacks it is an error.
    Require,
}

/// What a pass does about each of a plan's inputs.
pub(super) struct Needs<'a> {
    pub design: &'a DesignData,
    pub columns: Vec<Need>,
    /// Whether the rows outside the plan's subsets are left out.
    pub has_subset: bool,
}

/// The rows of a batch that were kept.
#[derive(Clone)]
pub(crate) struct Kept {
    /// One for each of the plan's inputs; empty if it was not read.
    pub columns: Vec<Column>,
    /// Each row's number in the source, counted from 0.
    pub positions: Vec<usize>,
    numbering: Numbering,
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

/// What a whole pass saw.
#[derive(Default)]
pub(crate) struct Pass {
    pub rows: usize,
    pub missing: Missing,
}

impl Pass {
    pub fn check_some_kept(&self, kept: usize) -> Result<()> {
        let counts: Vec<String> = self
            .missing
            .by_column
            .iter()
            .map(|(name, count)| format!("{name:?} in {count}"))
            .collect();
        let reason = match (kept, self.rows) {
            (1.., _) => return Ok(()),
            (_, 0) => "it has no rows".to_owned(),
            (_, rows) if rows == self.missing.outside_subset => {
                format!("none of its {rows} rows is in the subset")
            }
            _ if counts.is_empty() => "every row has weight 0".to_owned(),
            (_, rows) => format!(
                "none of its {rows} rows is whole; missing are {}",
                crate::error::listed(&counts)
            ),
        };
        Err(Error::data("the table", reason))
    }
}

/// Hands `visit` each batch's kept rows, if it has any.
pub(super) fn read(
    source: &dyn Source,
    needs: &Needs<'_>,
    visit: &mut dyn FnMut(Kept) -> Result<()>,
) -> Result<Pass> {
    let plan = &needs.design.plan;
    let inputs = &plan.inputs;
    let used: Vec<usize> =
        (0..inputs.len()).filter(|&k| needs.columns[k] != Need::Unread).collect();
    let reads_lags = plan.lags.inputs.iter().any(|lagged| used.contains(&lagged.input));
    let timed = if reads_lags { needs.design.with_lags(source)? } else { None };
    let source = or_timed(source, &timed);
    let requests = match used[..] {
        [] => any_column(source)?,
        _ => spelled_by(source, &used.iter().map(|&k| inputs[k].clone()).collect::<Vec<_>>())?,
    };
    let answers_every_row = needs.columns.contains(&Need::Require);
    let mut rows = 0;
    let mut sieve =
        Sieve { needs, rows_left_out: 0, outside_subset: 0, absences: vec![0; inputs.len()] };
    source.read(&requests, &mut |batch| {
        batch.check_width(requests.len())?;
        if batch.is_padding && !answers_every_row {
            return Ok(());
        }
        for piece in pieces(batch) {
            let mut kept = Kept {
                positions: (rows..rows + piece.rows()).collect(),
                numbering: piece.numbering,
                ..Kept::blank(inputs.len(), 0)
            };
            rows += kept.rows();
            for ((&k, column), float_type) in used.iter().zip(piece.columns).zip(piece.float_types)
            {
                kept.columns[k] = column;
                kept.float_types[k] = float_type;
            }
            sieve.sift(&mut kept)?;
            if kept.rows() > 0 {
                visit(kept)?;
            }
        }
        Ok(())
    })?;
    Ok(Pass { rows, missing: sieve.missing() })
}

/// With no column to read, any will do to count the rows.
pub(super) fn any_column(source: &dyn Source) -> Result<Vec<Request>> {
    let first = source.names(&[])?.into_iter().find(|name| !name.is_empty());
    Ok(first.map(|name| Request::new(name, Kind::Labels)).into_iter().collect())
}

/// A long batch in parts, since a row of the design may be far wider than a row of the table.
fn pieces(batch: Batch) -> impl Iterator<Item = Batch> {
    let rows = batch.rows();
    let mut whole = Some(batch);
    (0..rows).step_by(BATCH_ROWS).filter_map(move |start| {
        if rows <= BATCH_ROWS {
            whole.take()
        } else {
            whole.as_ref().map(|whole| {
                whole.select(&(start..rows.min(start + BATCH_ROWS)).collect::<Vec<_>>())
            })
        }
    })
}

/// Leaves out the rows that lack a value or have no weight, and counts the first kind.
struct Sieve<'a> {
    needs: &'a Needs<'a>,
    rows_left_out: usize,
    outside_subset: usize,
    /// For each input, the rows that have lacked it.
    absences: Vec<usize>,
}

impl Sieve<'_> {
    fn sift(&mut self, kept: &mut Kept) -> Result<()> {
        let plan = &self.needs.design.plan;
        let inputs = &plan.inputs;
        let place = |k: usize| format!("column {:?}", inputs[k].name);
        for (k, input) in inputs.iter().enumerate() {
            if input.kind == Kind::Numbers
                && let Column::Labels(labels) = &kept.columns[k]
            {
                let days =
                    as_days(labels).map_err(|(row, reason)| kept.error(row, &place(k), reason))?;
                kept.columns[k] = Column::Numbers(days);
            }
        }
        if self.needs.has_subset {
            let rows = plan.rows_in_subset(kept)?;
            if rows.len() < kept.rows() {
                self.outside_subset += kept.rows() - rows.len();
                kept.select(&rows);
            }
        }
        let mut left_out = Vec::new();
        let mut weightless = Vec::new();
        for (k, absent) in self.absent_rows(kept).into_iter().enumerate() {
            if self.needs.columns[k] == Need::Subset {
                continue;
            }
            self.absences[k] += absent.len();
            match (self.needs.columns[k], absent.first()) {
                (Need::Require, Some(&row)) if plan.lags.of_input(k).is_some() => {
                    let reason = "the table has no value at that time; add one, or remove this \
                                  row. For outcomes that are yet to come, use forecast";
                    return Err(kept.error(row, &inputs[k].name, reason));
                }
                (Need::Require, Some(&row)) => {
                    let reason = "the value is missing; fill it in, or remove the row";
                    return Err(kept.error(row, &place(k), reason));
                }
                (Need::Count, _) => continue,
                (Need::Weight, _) => weightless.extend(weightless_rows(kept, k, &place(k))?),
                _ => {}
            }
            left_out.extend(absent);
        }
        if !left_out.is_empty() || !weightless.is_empty() {
            let mut stays = vec![true; kept.rows()];
            let newly = left_out.into_iter().filter(|&i| std::mem::take(&mut stays[i]));
            self.rows_left_out += newly.count();
            for i in weightless {
                stays[i] = false;
            }
            kept.select(&(0..stays.len()).filter(|&i| stays[i]).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// For each input, the rows that need it and lack it.
    fn absent_rows(&self, kept: &Kept) -> Vec<Vec<usize>> {
        let Needs { design, columns, .. } = self.needs;
        let DesignData { plan, is_optional, .. } = design;
        let own = |(column, &is_optional): (&Column, &bool)| {
            if is_optional { Vec::new() } else { column.missing_rows() }
        };
        let mut absent: Vec<Vec<usize>> = kept.columns.iter().zip(is_optional).map(own).collect();
        if !is_optional.contains(&true) {
            return absent;
        }
        // Scales are learned from the rows that are kept, so they cannot choose those rows.
        let unscaled = vec![Standardization { center: 0.0, spread: 1.0 }; plan.scaled.len()];
        for node in plan.fitted_nodes() {
            let mut is_read = true;
            node.each_input(|k| is_read &= columns[k] != Need::Unread);
            if is_read {
                let missing = node.missing_rows(kept.context(&unscaled, None));
                for (row, k) in missing {
                    absent[k].push(row);
                }
            }
        }
        for rows in &mut absent {
            rows.sort_unstable();
            rows.dedup();
        }
        absent
    }

    /// A column that is read in two ways is counted once.
    fn missing(&self) -> Missing {
        let mut seen = HashSet::default();
        let counted = self.needs.design.plan.inputs.iter().zip(&self.absences);
        let lacking = counted.filter(|(input, count)| **count > 0 && seen.insert(&input.name));
        let by_column = lacking.map(|(input, &count)| (input.name.clone(), count)).collect();
        Missing { rows: self.rows_left_out, by_column, outside_subset: self.outside_subset }
    }
}

/// Dates that a table holds as text; or the first row that is other text, and what to say of it.
pub(super) fn as_days(labels: &Labels) -> Result<Vec<f64>, (usize, String)> {
    let days = |(row, text): (usize, &str)| match Moment::parse(text) {
        Some(moment) => Ok(moment.days()),
        None if text.is_empty() => Ok(f64::NAN),
        None => Err((row, format!("{text:?} is text, where a number is needed"))),
    };
    labels.iter().enumerate().map(days).collect()
}

fn weightless_rows(kept: &Kept, input: usize, place: &str) -> Result<Vec<usize>> {
    let weights = as_numbers(&kept.columns[input]);
    if let Some(row) = weights.iter().position(|weight| *weight < 0.0 || weight.is_infinite()) {
        let reason =
            format!("a weight must be finite and not negative, and this is {}", weights[row]);
        return Err(kept.error(row, place, reason));
    }
    Ok((0..weights.len()).filter(|&i| weights[i] == 0.0).collect())
}
