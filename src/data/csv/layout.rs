//! Finds a file's header and its separator.

use std::cmp::Reverse;

use super::Csv;
use super::records::Records;
use crate::data::Header;
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header must be among this many lines that are not empty, and start within so many bytes.
const HEADER_LINES: usize = 100;
const HEADER_BYTES: u64 = 1 << 20;

pub(super) struct FileLayout {
    pub names: Vec<String>,
    pub separator: u8,
    /// The cells of the header, empty ones too.
    pub width: usize,
    /// How many records come before the first row.
    skipped: usize,
    /// How many of the wanted names it has.
    held: usize,
    /// Whether it has them all, and is more than a title that happens to be a column's name.
    is_whole: bool,
}

impl FileLayout {
    /// The first line that holds all the names. Failing that it is the likeliest header, so that
    /// the error can list what there is.
    pub fn find(file: &Csv, wanted: &[String]) -> Result<Self> {
        let mut search = LayoutSearch { wanted, best: None, failure: None };
        for separator in SEPARATORS {
            search.try_separator(file, separator, 0)?;
        }
        // Spaces stand in titles and names too, so they must do better than any other separator.
        let held = search.best.as_ref().map_or(0, |best| best.held);
        if held < wanted.len() {
            search.try_separator(file, b' ', held + 1)?;
        }
        match search {
            LayoutSearch { best: Some(best), failure: None, .. } => Ok(best),
            LayoutSearch { best: Some(best), .. } if best.held > 0 => Ok(best),
            LayoutSearch { failure, .. } => {
                Err(failure.unwrap_or_else(|| file.error("the file is empty")))
            }
        }
    }

    fn of(records: &Records, separator: u8, skipped: usize, wanted: &[String]) -> Self {
        let names: Vec<String> =
            (0..records.filled_width()).map(|j| records.cell(j).to_owned()).collect();
        let header = Header::new(&names);
        let held = wanted.iter().filter(|name| header.contains(name)).count();
        let is_whole = held > 0 && held == wanted.len() && names.len() > 1;
        Self { names, separator, width: records.width(), skipped, held, is_whole }
    }

    /// Of whole headers the earliest is best, and of others the one with the most names.
    fn beats(&self, other: &Self) -> bool {
        let earliness = |layout: &Self| Reverse(layout.skipped);
        let by_names = self.names.len().cmp(&other.names.len());
        let by_line = earliness(self).cmp(&earliness(other));
        let by_kind = (self.held, self.is_whole).cmp(&(other.held, other.is_whole));
        let within_kind =
            if self.is_whole { by_line.then(by_names) } else { by_names.then(by_line) };
        by_kind.then(within_kind).is_gt()
    }

    /// The records, just past the header.
    pub fn body(&self, file: &Csv, quoting: bool) -> Result<Records> {
        let mut records = file.records(self.separator, quoting)?;
        for _ in 0..self.skipped {
            records.advance_to_filled().map_err(|fault| file.located(fault, None))?;
        }
        Ok(records)
    }
}

struct LayoutSearch<'a> {
    wanted: &'a [String],
    best: Option<FileLayout>,
    /// A record that could not be read may only mean that the separator was the wrong one.
    failure: Option<Error>,
}

impl LayoutSearch<'_> {
    /// Looks at the lines that hold at least so many of the names.
    fn try_separator(&mut self, file: &Csv, separator: u8, least: usize) -> Result<()> {
        let mut records = file.records(separator, true)?;
        for skipped in 1..=HEADER_LINES {
            let is_beaten = self.best.as_ref().is_some_and(|b| b.is_whole && b.skipped < skipped);
            if is_beaten || records.bytes_read() > HEADER_BYTES {
                break;
            }
            match records.advance_to_filled() {
                Ok(true) => {}
                Ok(false) => break,
                Err(fault) => {
                    self.failure.get_or_insert(file.located(fault, None));
                    break;
                }
            }
            let layout = FileLayout::of(&records, separator, skipped, self.wanted);
            if layout.held >= least && self.best.as_ref().is_none_or(|best| layout.beats(best)) {
                self.best = Some(layout);
            }
        }
        Ok(())
    }
}
