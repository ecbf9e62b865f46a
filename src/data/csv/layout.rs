//! Finds a file's header, separator and decimal mark, and walks its rows.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::Csv;
use super::cells::{Marks, decimal_evidence};
use crate::error::Result;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header must be among this many lines that are not empty.
const HEADER_LINES: usize = 100;

/// Rows that are looked at to tell the decimal mark.
const SAMPLE_ROWS: usize = 2000;

/// A reader, and the record that it read last.
pub(super) struct Records {
    reader: csv::Reader<Box<dyn Read>>,
    record: StringRecord,
}

impl Records {
    pub fn new(text: Box<dyn Read>, separator: u8) -> Self {
        // A newline at the end gives the last record one too, so that its line can be counted.
        let text: Box<dyn Read> =
            Box::new(OneKindOfNewline { text, after_return: false }.chain(&b"\n"[..]));
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(1 << 16);
        Self { reader: builder.from_reader(text), record: StringRecord::new() }
    }

    /// Moves to the next record that has anything in it.
    fn advance(&mut self, file: &Csv) -> Result<bool> {
        while self.reader.read_record(&mut self.record).map_err(|error| file.error(error))? {
            if !self.text().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The line on which the record ends, counted from 1.
    pub fn line(&self) -> u64 {
        self.reader.position().line() - 1
    }

    /// The cells run together, from the first that is not empty.
    #[inline]
    pub fn text(&self) -> &str {
        self.record.as_slice().trim_start()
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

    /// The cells, without the empty ones at the end.
    fn cells(&self) -> Vec<String> {
        let used =
            (0..self.record.len()).rfind(|&j| !self.cell(j).is_empty()).map_or(0, |last| last + 1);
        (0..used).map(|j| self.cell(j).to_owned()).collect()
    }
}

/// Turns CRLF and CR into LF, which is all that the reader counts as a line.
struct OneKindOfNewline {
    text: Box<dyn Read>,
    after_return: bool,
}

impl Read for OneKindOfNewline {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let (count, mut kept) = (self.text.read(buffer)?, 0);
        if !self.after_return && !buffer[..count].contains(&b'\r') {
            return Ok(count);
        }
        for i in 0..count {
            let byte = buffer[i];
            buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(byte != b'\n' || !self.after_return);
            self.after_return = byte == b'\r';
        }
        if kept == 0 && count > 0 { self.read(buffer) } else { Ok(kept) }
    }
}

pub(super) struct Layout {
    pub names: Vec<String>,
    separator: u8,
    /// How many records come before the first row.
    skipped: usize,
    /// The fields of the header, empty ones too.
    fields: usize,
}

impl Layout {
    /// The first line that holds all the names. Failing that it is the likeliest header, so that
    /// the error can list what there is.
    pub fn find(file: &Csv, wanted: &[String]) -> Result<Self> {
        let mut best: Option<((usize, usize, usize), Self)> = None;
        for separator in SEPARATORS {
            let mut records = file.records(separator)?;
            for skipped in 1..=HEADER_LINES {
                if !records.advance(file)? {
                    break;
                }
                let names = records.cells();
                let folded: foldhash::HashSet<String> =
                    names.iter().map(|name| name.to_lowercase()).collect();
                let held = wanted
                    .iter()
                    .filter(|name| folded.contains(&name.trim().to_lowercase()))
                    .count();
                // A title may be one word that is also a column's name.
                let is_whole = held == wanted.len() && (held > 1 || names.len() > 1 && held == 1);
                let rank = (
                    held,
                    if is_whole { usize::MAX - skipped } else { names.len() },
                    if is_whole { names.len() } else { usize::MAX - skipped },
                );
                if best.as_ref().is_none_or(|best| rank > best.0) {
                    best = Some((
                        rank,
                        Self { names, separator, skipped, fields: records.record.len() },
                    ));
                }
                if is_whole {
                    break;
                }
            }
        }
        best.map(|best| best.1).ok_or_else(|| file.error("the file is empty"))
    }

    /// The records, just past the header.
    pub fn body(&self, file: &Csv) -> Result<Records> {
        let mut records = file.records(self.separator)?;
        (0..self.skipped).try_for_each(|_| records.advance(file).map(drop))?;
        Ok(records)
    }

    /// Moves to the next row, which must have a cell for each name.
    #[inline]
    pub fn next_row(&self, file: &Csv, records: &mut Records) -> Result<bool> {
        let (more, found) = (records.advance(file)?, records.record.len());
        let fits = found == self.fields
            || (self.names.len()..=self.fields + 1).contains(&found)
                && records.cells().len() <= self.names.len();
        if more && !fits {
            let cure = if found < self.fields {
                "fill it, or delete it if it is a note"
            } else {
                "quote any value that holds the separator, such as a number with a decimal comma"
            };
            let reason =
                format!("it has {found} cells where the header has {}; {cure}", self.names.len());
            return Err(file.error_at(records.line(), None, reason));
        }
        Ok(more)
    }

    /// The decimal mark of each of these columns: as its own first rows show, or else as the other
    /// columns' do. `None` leaves a number like `1,234` ambiguous.
    pub fn decimal_marks(&self, file: &Csv, positions: &[usize]) -> Result<Vec<Marks>> {
        if let Some(mark) = file.decimal_mark {
            return Ok(vec![Marks::Known(mark); positions.len()]);
        }
        let (mut records, mut shown) = (self.body(file)?, vec![None; self.names.len()]);
        for _ in 0..SAMPLE_ROWS {
            if !records.advance(file)? {
                break;
            }
            for (j, mark) in shown.iter_mut().enumerate().filter(|(_, mark)| mark.is_none()) {
                *mark = decimal_evidence(records.cell(j));
            }
        }
        let usual = match (shown.contains(&Some('.')), shown.contains(&Some(','))) {
            (true, false) => Marks::Known('.'),
            (false, true) => Marks::Known(','),
            (both, _) => Marks::Open { points_are_decimal: !both && self.separator != b';' },
        };
        Ok(positions.iter().map(|&j| shown[j].map_or(usual, Marks::Known)).collect())
    }
}
