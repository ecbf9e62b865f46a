//! A file's records, each with its line.

use std::io::Read;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};

use super::cells::unpadded;
use super::fault::RecordFault;
use super::plain::{PlainRows, RowPattern};
use super::text::Text;

/// The most cells in a record.
const MAX_CELLS: usize = 1_000_000;

/// A reader, and the record that it read last.
pub(super) struct Records {
    reader: csv::Reader<Text>,
    record: StringRecord,
    /// The lines that went by as plain rows, which the reader never saw.
    plain_lines: u64,
}

impl Records {
    /// Without `quoting`, quotes are read as text.
    pub fn new(text: Box<dyn Read>, separator: u8, quoting: bool) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .quoting(quoting)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(Text::new(text));
        Self { reader, record: StringRecord::new(), plain_lines: 0 }
    }

    /// Moves to the next record, which may be empty. Lines with nothing on them are no records.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, RecordFault> {
        let line = self.line() + 1;
        self.reader.get_mut().start_record();
        let read = self.reader.read_record(&mut self.record);
        let has_record = read.map_err(|error| RecordFault { line, reason: error.to_string() })?;
        if self.width() > MAX_CELLS {
            let reason = format!("it has more cells than the limit of {MAX_CELLS}");
            return Err(RecordFault { line, reason });
        }
        Ok(has_record)
    }

    /// Moves to the next record that has anything in it.
    pub fn advance_to_filled(&mut self) -> Result<bool, RecordFault> {
        while self.advance()? {
            if !self.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the next record starts a block.
    #[inline]
    pub fn is_between_blocks(&self) -> bool {
        self.reader.get_ref().is_between_blocks(self.bytes_read())
    }

    /// Between blocks, moves past the next one if its rows are plain.
    pub fn take_plain(
        &mut self,
        pattern: &Arc<RowPattern>,
    ) -> Result<Option<PlainRows>, RecordFault> {
        let line = self.line() + 1;
        let taken = self.reader.get_mut().take_plain(pattern);
        let rows = taken.map_err(|error| RecordFault { line, reason: error.to_string() })?;
        self.plain_lines += rows.as_ref().map_or(0, |rows| rows.count as u64);
        Ok(rows)
    }

    /// The line on which the record ends, counted from 1.
    pub fn line(&self) -> u64 {
        self.plain_lines + self.reader.position().line() - 1
    }

    /// The line breaks inside its quotes.
    pub fn inner_newlines(&self) -> u64 {
        self.record.as_slice().bytes().filter(|&byte| byte == b'\n').count() as u64
    }

    /// Whether it ran to the end of the file, as it does only inside a quote.
    pub fn is_unclosed(&self) -> bool {
        self.reader.get_ref().has_ended()
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.record.as_slice().trim_start().is_empty()
    }

    /// The number of cells, empty ones too.
    #[inline]
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// The number of cells up to the last that is not empty.
    pub fn filled_width(&self) -> usize {
        (0..self.width()).rfind(|&j| !self.cell(j).is_empty()).map_or(0, |last| last + 1)
    }

    #[inline]
    pub fn cell(&self, position: usize) -> &str {
        unpadded(self.record.get(position).unwrap_or_default())
    }

    /// The cells with the spaces and line breaks around them.
    pub fn untrimmed_cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter()
    }
}
