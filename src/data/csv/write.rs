//! Writes a table as CSV.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::data::{Column, Kind, Request, Table};
use crate::error::{Error, Result, check};

/// A spreadsheet would run a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

impl Table {
    /// Writes it in UTF-8 with commas, under a line of names. Numbers read back to the bit, and a
    /// missing value is an empty cell. Text that a spreadsheet would run as a formula gets an
    /// apostrophe before it. (Feature `csv`.)
    ///
    /// # Errors
    /// If the table has no columns, or the file cannot be written.
    pub fn write_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        check::at_least_one("columns", self.columns().count())?;
        let spelled = |(name, _)| self.requested(&Request::new(name, Kind::Labels));
        let columns: Vec<&Column> = self.columns().map(spelled).collect::<Result<_>>()?;
        let write = || -> io::Result<()> {
            let mut writer = csv::Writer::from_writer(File::create(path)?);
            let names = self.columns().map(|(name, _)| as_text(name.to_owned()));
            writer.write_record(names).map_err(into_io_error)?;
            for row in 0..self.rows() {
                let cells = columns.iter().map(|column| cell(column, row));
                writer.write_record(cells).map_err(into_io_error)?;
            }
            writer.flush()
        };
        write().map_err(|error| Error::io(path, error))
    }
}

/// The library's own conversion would make every kind of failure `Other`.
fn into_io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn cell(column: &Column, row: usize) -> String {
    match column {
        // Unlike the plain form, this one has an exponent where that is shorter.
        Column::Numbers(values) if values[row].fract().abs() > 0.0 => format!("{:?}", values[row]),
        _ => as_text(column.text(row)),
    }
}

/// With an apostrophe before it, if a spreadsheet would run it.
pub(crate) fn as_text(text: String) -> String {
    let would_run = text.starts_with(FORMULA_STARTS) && text.parse::<f64>().is_err();
    if would_run { format!("'{text}") } else { text }
}
