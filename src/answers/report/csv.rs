//! A table as CSV.

use super::grid::{Cell, Grid};
use crate::data::as_text;

impl Grid {
    /// The title and the notes follow the rows, each in the first column.
    pub fn to_csv(&self) -> String {
        let headings = self.headings.iter().map(|heading| Cell::text(&heading.text)).collect();
        let warnings = self.warnings.iter().map(|warning| format!("Warning: {warning}"));
        let notes = self.title.iter().chain(&self.notes).cloned().chain(warnings);
        let rows = [headings]
            .into_iter()
            .chain(self.rows().cloned())
            .chain(notes.map(|note| vec![Cell::Text(note)]));

        let mut writer = ::csv::Writer::from_writer(Vec::new());
        for mut cells in rows {
            cells.resize(self.headings.len(), Cell::Empty);
            let write = |cell: &Cell| cell.written(|text| as_text(text.to_owned()), as_number);
            writer.write_record(cells.iter().map(write)).expect("memory takes rows of one length");
        }
        String::from_utf8(writer.into_inner().expect("memory takes any bytes"))
            .expect("the cells are text")
    }
}

/// A spreadsheet would run `-inf` as a formula.
fn as_number(text: &str) -> String {
    if text == "-inf" { "'-inf".to_owned() } else { text.to_owned() }
}
