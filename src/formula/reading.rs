//! One pass over a source: finds the plan's columns, and deals with the rows that lack one.

use super::arithmetic::{Context, Node, Values};
use crate::data::{BATCH_ROWS, Batch, Column, Kind, Request, Source, find_column};
use crate::error::{Error, Result, check};

/// How many rows were left out for a missing value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Missing {
    /// In all.
    pub rows: usize,
    /// Each column that lacked a value, and in how many rows.
    pub by_column: Vec<(String, usize)>,
}

impl Missing {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        other.by_column.iter().for_each(|(name, count)| self.add(name, *count));
    }

    fn add(&mut self, name: &str, count: usize) {
        match self.by_column.iter_mut().find(|column| column.0 == name) {
            Some(column) => column.1 += count,
            None => self.by_column.extend((count > 0).then(|| (name.to_owned(), count))),
        }
    }
}

/// What a pass does about one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Unread,
    /// A row that lacks it is counted, and kept.
    Count,
    /// A row that lacks it is left out.
    Drop,
    /// The same, and so is a row in which it is 0.
    Weight,
    /// A row that lacks it is an error.
    Require,
}

/// The rows of a batch that were kept.
pub(crate) struct Kept {
    /// One for each of the plan's inputs; empty if it was not read.
    pub columns: Vec<Column>,
    /// Each row's number in the source, counted from 0.
    pub positions: Vec<usize>,
    lines: Option<Vec<u64>>,
    place: &'static str,
    pub single_precision: bool,
}

impl Kept {
    pub fn rows(&self) -> usize {
        self.positions.len()
    }

    pub fn error(&self, row: usize, what: &str, reason: impl ToString) -> Error {
        let place = self.lines.as_ref().map_or_else(
            || format!("row {}", self.positions[row]),
            |lines| format!("{} {}", self.place, lines[row]),
        );
        Error::data(format!("{place}, {what}"), reason)
    }

    pub(super) fn context<'a>(
        &'a self,
        scales: &'a [(f64, f64)],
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
    ) -> Result<Values<'a>> {
        self.finite(node.evaluate(context), name, node, inputs)
    }

    pub(super) fn finite<'a>(
        &self,
        found: Values<'a>,
        name: &str,
        node: &Node,
        inputs: &[Request],
    ) -> Result<Values<'a>> {
        let is_fine = |value: &f64| value.abs() <= check::MAX_MAGNITUDE;
        for (values, what) in
            [(&*found.values, "it"), (found.slopes.as_deref().unwrap_or_default(), "its slope")]
        {
            if !values.iter().fold(true, |fine, value| fine & is_fine(value)) {
                let (row, mut given) =
                    (values.iter().take_while(|value| is_fine(value)).count(), Vec::new());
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

    fn select(&mut self, rows: &[usize]) {
        for column in self.columns.iter_mut().filter(|column| column.rows() > 0) {
            *column = column.select(rows.iter().copied());
        }
        self.positions = rows.iter().map(|&i| self.positions[i]).collect();
        self.lines = self.lines.take().map(|lines| rows.iter().map(|&i| lines[i]).collect());
    }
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
    inputs: &[Request],
    needs: &[Need],
    visit: &mut dyn FnMut(Kept) -> Result<()>,
) -> Result<Pass> {
    let used: Vec<usize> = (0..inputs.len()).filter(|&k| needs[k] != Need::Unread).collect();
    let names = source.names(&used.iter().map(|&k| inputs[k].name.clone()).collect::<Vec<_>>())?;
    let own_name = |&k: &usize| {
        Ok(Request::new(&names[find_column(&names, &inputs[k].name)?], inputs[k].kind))
    };
    let mut requests: Vec<Request> = used.iter().map(own_name).collect::<Result<_>>()?;
    // With no column to read, any will do to count the rows.
    if requests.is_empty() {
        requests.extend(
            names.iter().find(|name| !name.is_empty()).map(|name| Request::new(name, Kind::Labels)),
        );
    }
    let mut pass = Pass::default();
    source.read(&requests, &mut |batch| {
        batch.check_width(requests.len())?;
        pieces(batch).try_for_each(|batch| {
            let positions = (pass.rows..pass.rows + batch.rows()).collect();
            pass.rows += batch.rows();
            let Batch { columns, lines, place, single_precision } = batch;
            let mut kept = Kept {
                columns: vec![Column::Numbers(Vec::new()); inputs.len()],
                positions,
                lines,
                place,
                single_precision,
            };
            used.iter().zip(columns).for_each(|(&k, column)| kept.columns[k] = column);
            sift(&mut kept, inputs, needs, &mut pass.missing)?;
            if kept.rows() > 0 { visit(kept) } else { Ok(()) }
        })
    })?;
    Ok(pass)
}

/// A long batch in parts, since a row of the design may be far wider than a row of the table.
fn pieces(batch: Batch) -> impl Iterator<Item = Batch> {
    let (rows, mut whole) = (batch.rows(), Some(batch));
    (0..rows).step_by(BATCH_ROWS).filter_map(move |start| match rows <= BATCH_ROWS {
        true => whole.take(),
        false => whole
            .as_ref()
            .map(|whole| whole.select(&(start..rows.min(start + BATCH_ROWS)).collect::<Vec<_>>())),
    })
}

fn sift(kept: &mut Kept, inputs: &[Request], needs: &[Need], missing: &mut Missing) -> Result<()> {
    let (mut left_out, mut weightless) = (Vec::new(), Vec::new());
    for (k, (Request { name, kind }, need)) in inputs.iter().zip(needs).enumerate() {
        let (column, place) = (&kept.columns[k], || format!("column {name:?}"));
        let absent = column.missing_rows();
        if let (Kind::Numbers, Column::Labels(labels)) = (kind, column)
            && let Some(row) = labels.iter().position(|text| !text.is_empty())
        {
            return Err(kept.error(
                row,
                &place(),
                format!("{:?} is text, where a number is needed", column.text(row)),
            ));
        }
        match (need, absent.first(), column) {
            (Need::Require, Some(&row), _) => {
                return Err(kept.error(
                    row,
                    &place(),
                    "the value is missing; fill it in, or remove the row",
                ));
            }
            (Need::Unread, ..) => continue,
            (Need::Weight, _, Column::Numbers(weights)) => {
                if let Some(row) =
                    weights.iter().position(|weight| *weight < 0.0 || weight.is_infinite())
                {
                    return Err(kept.error(
                        row,
                        &place(),
                        format!(
                            "a weight must be finite and not negative, and this is {}",
                            weights[row]
                        ),
                    ));
                }
                weightless.extend((0..weights.len()).filter(|&i| weights[i] == 0.0));
            }
            (Need::Weight, _, Column::Flags(flags)) => {
                weightless.extend((0..flags.len()).filter(|&i| flags[i] == Some(false)))
            }
            _ => {}
        }
        // A column that is read in two ways is counted once.
        if !absent.is_empty() && !inputs[..k].iter().any(|earlier| earlier.name == *name) {
            missing.add(name, absent.len());
        }
        left_out.extend(absent.into_iter().filter(|_| *need != Need::Count));
    }
    if !left_out.is_empty() || !weightless.is_empty() {
        let mut stays = vec![true; kept.rows()];
        missing.rows += left_out.into_iter().filter(|&i| std::mem::take(&mut stays[i])).count();
        weightless.into_iter().for_each(|i| stays[i] = false);
        kept.select(&(0..stays.len()).filter(|&i| stays[i]).collect::<Vec<_>>());
    }
    Ok(())
}
