//! Rows that are left out together.

use crate::data::{Column, Levels, Memo};
use crate::error::{Error, Result, check};

pub(crate) struct Clusters {
    pub codes: Vec<u32>,
    pub members: Vec<Vec<usize>>,
    levels: Levels,
}

impl Clusters {
    pub fn new(column: &Column, rows: usize) -> Result<Self> {
        check::size("clusters, one for each row", rows, column.rows())?;
        if let Some(row) = column.missing_rows().first() {
            return Err(Error::data(format!("row {row}"), "its cluster is missing"));
        }
        let mut levels = Levels::default();
        let codes = levels.learn(column, &mut Memo::default());
        if levels.names().len() < 2 {
            return Err(Error::Incompatible { reason: "there must be at least two clusters" });
        }
        let mut members = vec![Vec::new(); levels.names().len()];
        for (row, &code) in codes.iter().enumerate() {
            members[code as usize].push(row);
        }
        Ok(Self { codes, members, levels })
    }

    /// An error in the fit without this row's cluster.
    pub fn without(&self, row: usize, error: Error) -> Error {
        let name = &self.levels.names()[self.codes[row] as usize];
        Error::data(format!("without the cluster {name:?}"), error)
    }
}
