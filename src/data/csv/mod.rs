//! Delimited text, as people save it.

mod body;
mod cells;
mod layout;
mod marks;
mod quotes;
mod records;
mod totals;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::body::{Body, Extra};
use self::cells::ColumnReader;
use self::layout::FileLayout;
use self::records::{RecordFault, Records};
use self::totals::{Found, Totals};
use super::{BATCH_ROWS, Batch, Numbering, Request, Source, check_is_file, names_of, positions_in};
use crate::error::{Error, Result};

/// How R, pandas, Excel and Stata write a missing value.
const MISSING: [&str; 6] = ["NA", "NaN", "nan", "#N/A", "N/A", "."];

/// A file of delimited text. It is read each time it is needed, in memory free of its length.
///
/// The header is the first line that holds the columns asked for, and the separator is the comma,
/// semicolon, tab, bar or space under which it does. The encoding and the decimal mark are worked
/// out from the contents. What is ambiguous is an error that names the line, the column and the cure.
#[derive(Clone, Debug)]
pub struct Csv {
    path: PathBuf,
    encoding: &'static Encoding,
    missing: Vec<String>,
    decimal_mark: Option<char>,
}

impl Csv {
    /// Opens the file, and finds its encoding.
    ///
    /// # Errors
    /// If it cannot be read, or is a pipe, which cannot be read twice.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        check_is_file(&path)?;
        let encoding = guess_encoding(&path).map_err(|error| Error::io(&path, error))?;
        Ok(Self { path, encoding, missing: MISSING.map(str::to_owned).into(), decimal_mark: None })
    }

    /// Names the encoding, such as `windows-1250` or `shift_jis`, for a file with too little text
    /// to show it. The names are those of the WHATWG Encoding Standard.
    ///
    /// # Errors
    /// If there is no such encoding.
    pub fn with_encoding(self, name: &str) -> Result<Self> {
        let encoding = Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
            self.error(format!(
                "there is no encoding {name:?}; the usual ones are utf-8, utf-16le, windows-1250 \
                 to windows-1258, macintosh, shift_jis, gbk, big5 and euc-kr"
            ))
        })?;
        Ok(Self { encoding, ..self })
    }

    /// Replaces the words that mean a missing value: `NA`, `NaN`, `nan`, `#N/A`, `N/A` and `.`. An
    /// empty cell is always missing.
    #[must_use]
    pub fn with_missing(self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { missing: words.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads `1,234` as a little over one, and `1.234` as over a thousand.
    #[must_use]
    pub fn with_decimal_comma(self) -> Self {
        Self { decimal_mark: Some(','), ..self }
    }

    /// Reads `1.234` as a little over one, and `1,234` as over a thousand.
    #[must_use]
    pub fn with_decimal_point(self) -> Self {
        Self { decimal_mark: Some('.'), ..self }
    }

    fn records(&self, separator: u8, quoting: bool) -> Result<Records> {
        let file = File::open(&self.path).map_err(|error| Error::io(&self.path, error))?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding))
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        Ok(Records::new(Box::new(decoded), separator, quoting))
    }

    fn error(&self, reason: impl ToString) -> Error {
        Error::data(self.path.display(), reason)
    }

    fn not_an_observation(&self, found: Found, columns: &[Request]) -> Error {
        let Found { line, column, what } = found;
        let reason =
            format!("it is the {what} of the rows above, and not an observation; delete the line");
        self.located(RecordFault { line, reason }, Some(&columns[column].name))
    }

    fn located(&self, RecordFault { line, reason }: RecordFault, column: Option<&str>) -> Error {
        let column = column.map_or_else(String::new, |name| format!(", column {name:?}"));
        Error::data(format!("{}, line {line}{column}", self.path.display()), reason)
    }
}

/// The detector takes a top-level domain for its hint, and this one stands for Western text. A few
/// bytes fit many encodings, and Windows-1252 is the likeliest.
const WESTERN: &[u8] = b"uk";

/// The bytes read from a file at a time.
const BUFFER_BYTES: usize = 1 << 16;

/// The detector sees this many buffers from the first that is not all ASCII, which is plenty of text.
const BUFFERS_TO_DETECT: usize = 4;

fn guess_encoding(path: &Path) -> std::io::Result<&'static Encoding> {
    let mut file = File::open(path)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut shown = 0;
    while shown < BUFFERS_TO_DETECT {
        let count = file.read(&mut buffer)?;
        let has_ended = count == 0;
        let is_past_ascii = detector.feed(&buffer[..count], has_ended);
        if has_ended {
            break;
        }
        shown += usize::from(is_past_ascii);
    }
    Ok(detector.guess(Some(WESTERN), Utf8Detection::Allow))
}

impl Source for Csv {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        Ok(FileLayout::find(self, wanted)?.names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let layout = FileLayout::find(self, &names_of(columns))?;
        let positions = positions_in(&layout.names, columns)?;
        let extra = Extra::find(self, &layout)?;
        let sample = Body::new(self, &layout, extra)?;
        let marks = marks::find(self, sample, layout.separator, columns, &positions)?;
        let reader = |(request, marks)| ColumnReader::new(request, marks, &self.missing);
        let readers = columns.iter().zip(marks).map(reader).collect();
        let mut batcher = Batcher { file: self, columns, readers, lines: Vec::new(), visit };

        let mut body = Body::new(self, &layout, extra)?;
        let mut totals = Totals::new(columns.len());
        let mut numbers = vec![f64::NAN; columns.len()];
        while body.advance().map_err(|fault| self.located(fault, None))? {
            for line in body.empty_rows.clone() {
                batcher.add_row(line, |_| "", &mut numbers, false)?;
            }
            batcher.add_row(body.line(), |k| body.cell(positions[k]), &mut numbers, false)?;
            let seen = totals.see_row(body.line(), &numbers, || body.cells());
            seen.map_err(|found| self.not_an_observation(found, columns))?;
        }
        totals.finish().map_err(|found| self.not_an_observation(found, columns))?;
        batcher.hand_over(false)?;
        for line in body.empty_rows {
            batcher.add_row(line, |_| "", &mut numbers, true)?;
        }
        batcher.hand_over(true)
    }
}

/// Gathers rows into batches.
struct Batcher<'a> {
    file: &'a Csv,
    columns: &'a [Request],
    readers: Vec<ColumnReader<'a>>,
    lines: Vec<u64>,
    visit: &'a mut dyn FnMut(Batch) -> Result<()>,
}

impl Batcher<'_> {
    /// Reads each column's cell, and writes the numbers among them.
    #[inline]
    fn add_row<'a>(
        &mut self,
        line: u64,
        cell: impl Fn(usize) -> &'a str,
        numbers: &mut [f64],
        is_padding: bool,
    ) -> Result<()> {
        if self.lines.len() == BATCH_ROWS {
            self.hand_over(is_padding)?;
        }
        for (k, (reader, number)) in self.readers.iter_mut().zip(numbers).enumerate() {
            let located = |fault| self.file.located(fault, Some(&self.columns[k].name));
            reader.push(cell(k), line).map_err(located)?;
            *number = reader.last_number();
        }
        self.lines.push(line);
        Ok(())
    }

    fn hand_over(&mut self, is_padding: bool) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let batch = Batch::new(self.readers.iter_mut().map(ColumnReader::take).collect())?;
        let numbering = Numbering::Lines(std::mem::take(&mut self.lines));
        (self.visit)(Batch { numbering, is_padding, ..batch })
    }
}
