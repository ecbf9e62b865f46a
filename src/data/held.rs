//! Some of a source's columns in memory, to be read again in parts.

use foldhash::HashMap;

use super::{BATCH_ROWS, Batch, Column, FloatType, Kind, Numbering, Request, Source, concatenate};
use crate::error::Result;

/// A reader's work grows with a column's texts, of which a few rows use few. Past this many for each
/// row, it pays to drop the others first.
const TEXTS_PER_ROW: usize = 16;

/// Its rows keep their places in the source, for errors.
pub(crate) struct Held<'a> {
    /// The columns under each name. One that is used in two ways was read in both.
    positions: HashMap<&'a str, Vec<usize>>,
    requests: &'a [Request],
    rows: Batch,
}

impl<'a> Held<'a> {
    /// Consecutive batches of these columns, which come after `earlier` rows.
    pub fn new(requests: &'a [Request], batches: Vec<Batch>, earlier: usize) -> Result<Self> {
        let mut rows = join(batches, requests.len())?;
        if let Numbering::InOrder = rows.numbering {
            rows.numbering = Numbering::Rows((earlier as u64..).take(rows.rows()).collect());
        }
        let mut positions: HashMap<&str, Vec<usize>> = HashMap::default();
        for (k, request) in requests.iter().enumerate() {
            positions.entry(&request.name).or_default().push(k);
        }
        Ok(Self { positions, requests, rows })
    }

    pub fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// These rows, as a source.
    pub fn part<'b>(&'b self, rows: &'b [usize]) -> impl Source {
        HeldRows { held: self, rows }
    }
}

struct HeldRows<'a> {
    held: &'a Held<'a>,
    rows: &'a [usize],
}

impl Source for HeldRows<'_> {
    /// Only the names that are wanted, since there may be thousands of others and a fit for each.
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        let positions = &self.held.positions;
        let is_exact =
            !wanted.is_empty() && wanted.iter().all(|name| positions.contains_key(&**name));
        let mut names =
            if is_exact { wanted.to_vec() } else { super::names_of(self.held.requests) };
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let Held { positions, requests, rows: all } = self.held;
        let find = |wanted: &Request| {
            let is_other =
                |&&k: &&usize| (requests[k].kind == Kind::Labels) != (wanted.kind == Kind::Labels);
            *positions[&*wanted.name].iter().min_by_key(is_other).expect("each name has a column")
        };
        let chosen: Vec<usize> = columns.iter().map(find).collect();
        self.rows.chunks(BATCH_ROWS).try_for_each(|rows| {
            let select = |&k: &usize| match all.columns[k].select(rows.iter().copied()) {
                Column::Labels(labels) if labels.texts.len() > TEXTS_PER_ROW * rows.len() => {
                    Column::Labels(labels.compacted())
                }
                selected => selected,
            };
            visit(Batch {
                columns: chosen.iter().map(select).collect(),
                numbering: all.numbering.select(rows),
                float_types: chosen.iter().map(|&k| all.float_types[k]).collect(),
                ..*all
            })
        })
    }

    fn can_change(&self) -> bool {
        false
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
    let mut parts = vec![Vec::new(); columns];
    let mut float_types = vec![FloatType::Double; columns];
    let mut numbering = None;
    for batch in batches.into_iter().filter(|batch| !batch.is_padding) {
        batch.check_width(columns)?;
        for (k, column) in batch.columns.into_iter().enumerate() {
            parts[k].push(column);
            float_types[k] = float_types[k].min(batch.float_types[k]);
        }
        match (&mut numbering, batch.numbering) {
            (None, first @ (Numbering::Lines(_) | Numbering::Rows(_))) => numbering = Some(first),
            (Some(Numbering::Lines(all)), Numbering::Lines(more))
            | (Some(Numbering::Rows(all)), Numbering::Rows(more)) => all.extend(more),
            _ => numbering = Some(Numbering::InOrder),
        }
    }
    let numbering = numbering.unwrap_or(Numbering::InOrder);
    let joined = Batch::new(parts.into_iter().map(concatenate).collect())?;
    Ok(Batch { numbering, float_types, ..joined })
}
