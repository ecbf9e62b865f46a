//! Delimited text, as people save it.

mod blocks;
mod body;
mod cells;
mod encoding;
mod fault;
mod layout;
mod marks;
mod numbers;
mod plain;
mod quotes;
mod reading;
mod records;
mod text;
mod totals;
mod write;

pub(crate) use self::write::as_text;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;

use self::encoding::FileEncoding;
use self::fault::RecordFault;
use self::layout::FileLayout;
use self::reading::Reading;
use self::records::Records;
use super::{Batch, Request, Source, check_is_file};
use crate::error::{Error, Result};

/// How R, pandas, Excel and Stata write a missing value.
const MISSING: [&str; 6] = ["NA", "NaN", "nan", "#N/A", "N/A", "."];

/// The rows that are looked at beforehand, for an extra cell, the decimal mark and ordinary words.
const SAMPLE_ROWS: usize = 2000;

/// A file of delimited text. It is read each time it is needed, in memory free of its length.
///
/// The header is the first line that holds the columns asked for, and the separator is the comma,
/// semicolon, tab, bar or space under which it does. The encoding and the decimal mark are worked
/// out from the contents. What is ambiguous is an error that names the line, the column and the cure.
#[derive(Clone, Debug)]
pub struct Csv {
    path: PathBuf,
    encoding: FileEncoding,
    missing: Arc<[String]>,
    decimal_mark: Option<char>,
}

impl Csv {
    /// Checks that the file can be opened.
    ///
    /// # Errors
    /// If it cannot be read, or is a pipe, which cannot be read twice.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        check_is_file(&path)?;
        File::open(&path).map_err(|error| Error::io(&path, error))?;
        let encoding = FileEncoding::Guessed(Arc::default());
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
        Ok(Self { encoding: FileEncoding::Named(encoding), ..self })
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
        let text = self.encoding.open(&self.path).map_err(|error| Error::io(&self.path, error))?;
        Ok(Records::new(text, separator, quoting))
    }

    fn error(&self, reason: impl ToString) -> Error {
        Error::data(self.path.display(), reason)
    }

    fn located(&self, RecordFault { line, reason }: RecordFault, column: Option<&str>) -> Error {
        let column = column.map_or_else(String::new, |name| format!(", column {name:?}"));
        Error::data(format!("{}, line {line}{column}", self.path.display()), reason)
    }
}

impl Source for Csv {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        Ok(FileLayout::find(self, wanted)?.names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        Reading::run(self, columns, visit)
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        Some(Arc::new(self.clone()))
    }
}
