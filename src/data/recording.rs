//! Keeps a reading of a file for the next, where the rows will be held in memory anyway.

use std::cell::Cell;

use super::{Batch, Column, Kind, Request, Source};
use crate::error::Result;

/// A source that keeps its last whole reading, unless its rows are in memory already.
pub(crate) struct Recording<'a> {
    source: &'a dyn Source,
    last: Cell<Option<Recorded>>,
}

struct Recorded {
    columns: Vec<Request>,
    batches: Vec<Batch>,
}

impl Recorded {
    /// A column that was read as whatever it holds answers a request for just that.
    fn answers(&self, wanted: &[Request]) -> bool {
        let holds = |k: usize, kind: Kind| {
            let mut columns = self.batches.iter().map(|batch| &batch.columns[k]);
            columns.all(|column| matches!(column, Column::Numbers(_)) == (kind == Kind::Numbers))
        };
        let is_answered = |(k, (own, wanted)): (usize, (&Request, &Request))| {
            let is_narrowed = own.name == wanted.name && own.kind == Kind::Any;
            own == wanted || is_narrowed && holds(k, wanted.kind)
        };
        self.columns.len() == wanted.len()
            && self.columns.iter().zip(wanted).enumerate().all(is_answered)
    }
}

impl<'a> Recording<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        Self { source, last: Cell::new(None) }
    }

    /// The source, whose next reading uses up the kept one if it is of the same columns.
    pub fn replay(self) -> impl Source {
        Replay(self)
    }
}

impl Source for Recording<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.source.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        if !self.source.can_change() {
            return self.source.read(columns, visit);
        }
        self.last.set(None);
        let mut batches = Vec::new();
        self.source.read(columns, &mut |batch| {
            batches.push(batch.clone());
            visit(batch)
        })?;
        self.last.set(Some(Recorded { columns: columns.to_vec(), batches }));
        Ok(())
    }
}

struct Replay<'a>(Recording<'a>);

impl Source for Replay<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.0.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        match self.0.last.take().filter(|last| last.answers(columns)) {
            Some(last) => last.batches.into_iter().try_for_each(visit),
            None => self.0.source.read(columns, visit),
        }
    }
}
