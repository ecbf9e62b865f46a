//! Walks a file's rows, and sees that each is one row with one cell for each name.

use std::ops::Range;

use foldhash::HashSet;

use super::fault::RecordFault;
use super::layout::FileLayout;
use super::plain::CellRole;
use super::quotes::check_quotes;
use super::records::Records;
use super::{Csv, SAMPLE_ROWS};
use crate::error::Result;

/// A cell that every row has and the header has not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extra {
    None,
    /// Each row ends in a separator.
    Trailing,
    /// Each row begins with its name, as R's `write.table` has it.
    RowNames,
}

impl Extra {
    /// What most of the first rows have.
    pub fn find(file: &Csv, layout: &FileLayout) -> Result<Self> {
        let mut records = layout.body(file, true)?;
        let mut rows = 0;
        let mut longer = 0;
        let mut trailing = 0;
        let mut first_cells = HashSet::default();
        // A record that cannot be read is reported when its turn comes.
        while rows < SAMPLE_ROWS && records.advance_to_filled().unwrap_or(false) {
            rows += 1;
            if records.width() == layout.width + 1 {
                longer += 1;
                trailing += usize::from(records.filled_width() <= layout.names.len());
                first_cells.insert(records.cell(0).to_owned());
            }
        }
        Ok(if 2 * longer <= rows {
            Self::None
        } else if 2 * trailing > longer {
            Self::Trailing
        } else if first_cells.len() == longer && may_have_row_names(file, layout)? {
            Self::RowNames
        } else {
            Self::None
        })
    }
}

/// Among commas, an extra cell may be half a number with a decimal comma. R quotes its row names.
fn may_have_row_names(file: &Csv, layout: &FileLayout) -> Result<bool> {
    let mut records = layout.body(file, false)?;
    let has_row = records.advance_to_filled().unwrap_or(false);
    Ok(layout.separator != b',' || has_row && records.cell(0).starts_with('"'))
}

pub(super) struct Body<'a> {
    layout: &'a FileLayout,
    extra: Extra,
    pub records: Records,
    /// The lines just before the current row that have cells, but nothing in them.
    pub empty_rows: Range<u64>,
}

impl<'a> Body<'a> {
    pub fn new(file: &Csv, layout: &'a FileLayout, extra: Extra) -> Result<Self> {
        Ok(Self { layout, extra, records: layout.body(file, true)?, empty_rows: 0..0 })
    }

    /// Moves to the next row that has anything in it.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, RecordFault> {
        let first_line = self.records.line() + 1;
        let mut empty = 0;
        let mut has_row = self.records.advance()?;
        while has_row && self.records.is_empty() {
            empty += u64::from(self.records.width() > 1 || self.layout.width == 1);
            has_row = self.records.advance()?;
        }
        self.empty_rows = 0..0;
        if !has_row {
            // The reader has counted the newline that was added to the file, too.
            if self.records.line() <= first_line + empty {
                self.empty_rows = first_line..first_line + empty;
            }
            return Ok(false);
        }
        if self.records.line() > first_line {
            self.look_at_earlier_lines(first_line, empty)?;
        }
        self.check_width()?;
        Ok(true)
    }

    /// For a row that does not end on the line after the last one.
    fn look_at_earlier_lines(&mut self, first_line: u64, empty: u64) -> Result<(), RecordFault> {
        let inner = self.records.inner_newlines();
        let own_line = self.records.line() - inner + u64::from(self.records.is_unclosed());
        if inner > 0 {
            check_quotes(&self.records, self.layout.separator, own_line)?;
        }
        // Beside a blank line, empty rows are only spacing. With one column they are the same.
        if own_line - first_line == empty || self.layout.width == 1 {
            self.empty_rows = first_line..own_line;
        }
        Ok(())
    }

    #[inline]
    fn check_width(&self) -> Result<(), RecordFault> {
        let found = self.records.width();
        let names = self.layout.names.len();
        let expected = self.layout.width + usize::from(self.extra != Extra::None);
        let fits = match self.extra {
            Extra::None if found == expected => true,
            Extra::None => {
                (names..expected).contains(&found) && self.records.filled_width() <= names
            }
            Extra::Trailing => found == expected && self.records.filled_width() <= names,
            Extra::RowNames => found == expected,
        };
        if fits { Ok(()) } else { Err(self.wrong_width(expected)) }
    }

    fn wrong_width(&self, expected: usize) -> RecordFault {
        let found = self.records.width();
        let (standard, count) = match self.extra {
            Extra::Trailing | Extra::RowNames if found != expected => ("other rows have", expected),
            _ => ("header has", self.layout.names.len()),
        };
        let cure = if found < expected {
            "fill it, or delete it if it is a note"
        } else {
            "quote any value that holds the separator, such as a number with a decimal comma; \
             or, if every row begins with its name, give that column a name in the header"
        };
        let reason = format!("it has {found} cells where the {standard} {count}; {cure}");
        RecordFault { line: self.line(), reason }
    }

    /// The line on which the row ends.
    pub fn line(&self) -> u64 {
        self.records.line()
    }

    /// The cell under one of the header's names.
    #[inline]
    pub fn cell(&self, position: usize) -> &str {
        self.records.cell(position + usize::from(self.extra == Extra::RowNames))
    }

    /// What becomes of each cell of a row, when the columns at these positions are read.
    pub fn roles(&self, positions: &[usize]) -> Vec<CellRole> {
        let width = self.layout.width + usize::from(self.extra != Extra::None);
        let mut readers = vec![Vec::new(); width];
        for (k, position) in positions.iter().enumerate() {
            readers[position + usize::from(self.extra == Extra::RowNames)].push(k);
        }
        let mut roles: Vec<CellRole> = readers.into_iter().map(CellRole::Read).collect();
        if self.extra == Extra::Trailing {
            roles[self.layout.names.len()..].fill(CellRole::Spare);
        }
        roles
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.records.width()).map(|position| self.records.cell(position))
    }
}
