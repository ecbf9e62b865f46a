//! A file's records, each with its line.

use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};

/// The longest record. It bounds the memory that a file of one line, or a stray quote, can take.
const MAX_RECORD_BYTES: usize = 8 << 20;

/// The most cells in a record.
const MAX_CELLS: usize = 1_000_000;

/// A line, and what is wrong there.
pub(super) struct RecordFault {
    pub line: u64,
    pub reason: String,
}

/// A reader, and the record that it read last.
pub(super) struct Records {
    reader: csv::Reader<Text>,
    record: StringRecord,
}

impl Records {
    /// Without `quoting`, quotes are read as text.
    pub fn new(text: Box<dyn Read>, separator: u8, quoting: bool) -> Self {
        // A newline at the end gives the last record one too, so that its line can be counted.
        let decoded = Box::new(OneKindOfNewline { text, after_return: false }.chain(&b"\n"[..]));
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .quoting(quoting)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(Text { decoded, allowance: 0, has_ended: false });
        Self { reader, record: StringRecord::new() }
    }

    /// Moves to the next record, which may be empty. Lines with nothing on them are no records.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, RecordFault> {
        let line = self.reader.position().line();
        self.reader.get_mut().allowance = MAX_RECORD_BYTES;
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

    /// The line on which the record ends, counted from 1.
    pub fn line(&self) -> u64 {
        self.reader.position().line() - 1
    }

    /// The line breaks inside its quotes.
    pub fn inner_newlines(&self) -> u64 {
        self.record.as_slice().bytes().filter(|&byte| byte == b'\n').count() as u64
    }

    /// Whether it ran to the end of the file, as it does only inside a quote.
    pub fn is_unclosed(&self) -> bool {
        self.reader.get_ref().has_ended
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
        let cell = self.record.get(position).unwrap_or_default().trim();
        // After a space, the reader takes quotes for text.
        match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
            Some(quoted) if self.record[position].starts_with(' ') => quoted.trim(),
            _ => cell,
        }
    }

    /// The cells with the spaces and line breaks around them.
    pub fn untrimmed_cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter()
    }
}

/// The decoded file, of which each record may take only so much.
struct Text {
    decoded: Box<dyn Read>,
    allowance: usize,
    has_ended: bool,
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance == 0 {
            return Err(io::Error::other(format!(
                "the row is longer than the limit of {} MB; is a quote never closed, or are the \
                 line breaks missing?",
                MAX_RECORD_BYTES >> 20
            )));
        }
        let count = self.decoded.read(buffer)?;
        self.has_ended = count == 0;
        self.allowance = self.allowance.saturating_sub(count);
        Ok(count)
    }
}

/// Turns CRLF and CR into LF, which is all that the reader counts as a line.
struct OneKindOfNewline {
    text: Box<dyn Read>,
    after_return: bool,
}

impl Read for OneKindOfNewline {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        if !self.after_return && !buffer[..count].contains(&b'\r') {
            return Ok(count);
        }
        let mut kept = 0;
        for i in 0..count {
            let byte = buffer[i];
            buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(byte != b'\n' || !self.after_return);
            self.after_return = byte == b'\r';
        }
        if kept == 0 && count > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
