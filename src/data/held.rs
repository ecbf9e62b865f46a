//! Some of a source's columns in memory, to be read again in parts.

use super::{BATCH_ROWS, Batch, Column, Kind, Request, Source, concatenate};
use crate::error::Result;

/// Its rows keep their places in the source, for errors.
pub(crate) struct Held<'a> {
    requests: &'a [Request],
    rows: Batch,
}

impl<'a> Held<'a> {
    /// Consecutive batches of these columns, which come after `earlier` rows.
    pub fn new(requests: &'a [Request], batches: Vec<Batch>, earlier: usize) -> Result<Self> {
        let mut rows = join(batches, requests.len())?;
        if rows.lines.is_none() {
            (rows.lines, rows.place) =
                (Some((earlier as u64..).take(rows.rows()).collect()), "row");
        }
        Ok(Self { requests, rows })
    }

    pub fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// These rows, as a source.
    pub fn part<'b>(&'b self, rows: &'b [usize]) -> impl Source {
        Part { held: self, rows }
    }
}

struct Part<'a> {
    held: &'a Held<'a>,
    rows: &'a [usize],
}

impl Source for Part<'_> {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        let mut names: Vec<String> =
            self.held.requests.iter().map(|each| each.name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let Held { requests, rows: all } = self.held;
        // A column that is used in two ways was read in both.
        let find = |wanted: &Request| {
            let named = (0..requests.len()).filter(|&k| requests[k].name == wanted.name);
            let is_other =
                |&k: &usize| (requests[k].kind == Kind::Labels) != (wanted.kind == Kind::Labels);
            &all.columns[named.min_by_key(is_other).expect("it is one of the names")]
        };
        let columns: Vec<&Column> = columns.iter().map(find).collect();
        self.rows.chunks(BATCH_ROWS).try_for_each(|rows| {
            // A reader's work grows with the texts, of which a few rows use few.
            let select = |column: &&Column| match column.select(rows.iter().copied()) {
                Column::Labels(labels) if labels.texts.len() > 16 * rows.len() => {
                    Column::Labels(labels.iter().collect())
                }
                selected => selected,
            };
            let lines = all.lines.as_ref().map(|lines| rows.iter().map(|&i| lines[i]).collect());
            visit(Batch { columns: columns.iter().map(select).collect(), lines, ..*all })
        })
    }
}

/// All the batches of a source.
pub(crate) fn batches(source: &dyn Source, requests: &[Request]) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    source.read(requests, &mut |batch| {
        batches.push(batch);
        Ok(())
    })?;
    Ok(batches)
}

/// All the rows of a source as one batch.
pub(crate) fn collect(source: &dyn Source, requests: &[Request]) -> Result<Batch> {
    join(batches(source, requests)?, requests.len())
}

fn join(batches: Vec<Batch>, columns: usize) -> Result<Batch> {
    let (mut parts, mut lines) = (vec![Vec::new(); columns], Some(Vec::new()));
    let single_precision = batches.iter().any(|batch| batch.single_precision);
    for batch in batches {
        batch.check_width(columns)?;
        parts.iter_mut().zip(batch.columns).for_each(|(parts, column)| parts.push(column));
        lines = lines.zip(batch.lines).map(|(mut all, more)| {
            all.extend(more);
            all
        });
    }
    Ok(Batch {
        lines,
        single_precision,
        ..Batch::new(parts.into_iter().map(concatenate).collect())?
    })
}
