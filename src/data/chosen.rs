//! Some of a source's rows, picked out as they go by.

use super::{Batch, Numbering, Request, Source};
use crate::error::Result;

/// Its rows keep their places in the source, for errors.
pub(crate) struct Chosen<'a> {
    pub source: &'a dyn Source,
    /// In rising order.
    pub rows: &'a [usize],
}

impl Source for Chosen<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.source.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut start = 0;
        let mut left = self.rows;
        self.source.read(columns, &mut |batch| {
            if batch.is_padding {
                return Ok(());
            }
            let end = start + batch.rows();
            let (own, later) = left.split_at(left.partition_point(|&row| row < end));
            let mut chosen = batch.select(&Vec::from_iter(own.iter().map(|row| row - start)));
            if let Numbering::InOrder = chosen.numbering {
                chosen.numbering = Numbering::Rows(own.iter().map(|&row| row as u64).collect());
            }
            left = later;
            start = end;
            visit(chosen)
        })
    }

    fn can_change(&self) -> bool {
        self.source.can_change()
    }
}
