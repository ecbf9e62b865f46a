//! Delimited text, as people save it.

mod cells;
mod layout;
mod totals;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::cells::ColumnReader;
use self::layout::{Layout, Records};
use self::totals::Totals;
use super::{BATCH_ROWS, Batch, Request, Source, find_column};
use crate::error::{Error, Result};

/// How R, pandas, Excel and Stata write a missing value.
const MISSING: [&str; 6] = ["NA", "NaN", "nan", "#N/A", "N/A", "."];

/// A file of delimited text. It is read each time it is needed, in memory free of its length.
///
/// The header is the first line that holds the columns asked for, and the separator is the comma,
/// semicolon, tab or bar under which it does. The encoding and the decimal mark are worked out from
/// the contents. What is ambiguous is an error that names the line, the column and the cure.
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
    /// If it cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let encoding = guess_encoding(&path).map_err(|error| Error::data(path.display(), error))?;
        Ok(Self { path, encoding, missing: MISSING.map(str::to_owned).into(), decimal_mark: None })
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

    fn records(&self, separator: u8) -> Result<Records> {
        let file = File::open(&self.path).map_err(|error| self.error(error))?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding))
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        Ok(Records::new(Box::new(decoded), separator))
    }

    fn error(&self, reason: impl ToString) -> Error {
        Error::data(self.path.display(), reason)
    }

    fn error_at(&self, line: u64, column: Option<&str>, reason: String) -> Error {
        let column = column.map_or_else(String::new, |name| format!(", column {name:?}"));
        Error::data(format!("{}, line {line}{column}", self.path.display()), reason)
    }
}

/// The detector is shown the file up to a little past its first byte that is not ASCII.
fn guess_encoding(path: &Path) -> std::io::Result<&'static Encoding> {
    let (mut file, mut detector) =
        (File::open(path)?, EncodingDetector::new(Iso2022JpDetection::Deny));
    let (mut buffer, mut shown) = (vec![0; 1 << 16], 0);
    while shown < 4 {
        let count = file.read(&mut buffer)?;
        shown += if detector.feed(&buffer[..count], count == 0) { 1 } else { 0 };
        if count == 0 {
            break;
        }
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

impl Source for Csv {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        Ok(Layout::find(self, wanted)?.names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let layout = Layout::find(
            self,
            &columns.iter().map(|request| request.name.clone()).collect::<Vec<_>>(),
        )?;
        let positions: Vec<usize> = columns
            .iter()
            .map(|request| find_column(&layout.names, &request.name))
            .collect::<Result<_>>()?;
        let marks = layout.decimal_marks(self, &positions)?;
        let reader = |(request, mark)| ColumnReader::new(request, mark, &self.missing);
        let mut readers: Vec<ColumnReader<'_>> = columns.iter().zip(marks).map(reader).collect();
        let (mut records, mut lines) = (layout.body(self)?, Vec::new());
        let mut totals = Totals::new(columns.len());
        loop {
            let more = layout.next_row(self, &mut records)?;
            if more {
                let line = records.line();
                for (reader, &position) in readers.iter_mut().zip(&positions) {
                    let located =
                        |(line, reason)| self.error_at(line, Some(&layout.names[position]), reason);
                    reader.push(records.cell(position), line).map_err(located)?;
                }
                lines.push(line);
                totals.see_row(line, records.text());
            }
            if lines.len() == BATCH_ROWS || !more && !lines.is_empty() {
                let columns: Vec<_> = readers.iter_mut().map(ColumnReader::take).collect();
                totals.see_batch(&columns);
                visit(Batch {
                    columns,
                    lines: Some(std::mem::take(&mut lines)),
                    place: "line",
                    single_precision: false,
                })?;
            }
            if !more {
                let reason =
                    "it is the total of the rows above, and not an observation; delete the line";
                return totals.found().map_or(Ok(()), |(line, k)| {
                    Err(self.error_at(line, Some(&columns[k].name), reason.to_owned()))
                });
            }
        }
    }
}
