//! Tables of named columns, in memory or in files.
//!
//! | Source | Feature | Holds |
//! |---|---|---|
//! | [`Table`] | | columns in memory |
//! | `Csv` | `csv`, on by default | a path; the file is read when it is needed |
//! | `RecordBatch`, `Vec<RecordBatch>`, `Arrow` | `arrow` | Arrow batches, or a way to open a reader |
//! | `Parquet` | `parquet` | the path of a file or of a folder of them |
//! | `DataFrame` | `polars` | a Polars frame |
//!
//! Dates, times and durations are numbers of days, counted from 1970-01-01 in UTC. Under `factor`
//! they are labels.

#[cfg(feature = "arrow")]
mod arrow;
mod column;
#[cfg(feature = "csv")]
mod csv;
mod held;
mod levels;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "polars")]
mod polars;
mod table;

#[cfg(feature = "polars")]
pub use polars_core;
#[cfg(feature = "arrow")]
pub use {self::arrow::Arrow, arrow_array, arrow_schema};

pub use self::column::{Batch, Column, Labels};
#[cfg(feature = "csv")]
pub use self::csv::Csv;
pub(crate) use self::held::{Held, batches, collect};
pub(crate) use self::levels::{Levels, Memo};
#[cfg(feature = "parquet")]
pub use self::parquet::Parquet;
pub use self::table::Table;
pub(crate) use self::table::concatenate;
use crate::error::{Error, Result};

/// The rows that the built-in sources hand over at a time.
pub(crate) const BATCH_ROWS: usize = 8192;

/// Named columns, in batches, as often as asked. Every reading must give the same rows.
///
/// ```
/// use bayeslm::data::{Batch, Column, Request, Source};
/// use bayeslm::{Regression, Result};
///
/// /// Rows that are made as they are read.
/// struct Wave;
///
/// impl Source for Wave {
///     fn names(&self, _: &[String]) -> Result<Vec<String>> {
///         Ok(vec!["x".to_owned(), "y".to_owned()])
///     }
///     fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
///         (0..10).try_for_each(|batch| {
///             let x = || (0..100).map(|i| f64::from(100 * batch + i));
///             let column = |request: &Request| match &*request.name {
///                 "x" => Column::Numbers(x().collect()),
///                 _ => Column::Numbers(x().map(|x| 2.0 * x + x.sin()).collect()),
///             };
///             visit(Batch::new(columns.iter().map(column).collect())?)
///         })
///     }
/// }
///
/// let slope = Regression::new("y ~ x")?.fit(&Wave)?.summary(0.95)?.coefficients[1].mean;
/// assert!((slope - 2.0).abs() < 1e-4);
/// # Ok::<(), bayeslm::Error>(())
/// ```
pub trait Source {
    /// The names of all the columns. `wanted` are those that the caller is looking for, which is
    /// how a text file finds its header.
    ///
    /// # Errors
    /// If the source cannot be read.
    fn names(&self, wanted: &[String]) -> Result<Vec<String>>;

    /// Hands `visit` the rows in order, with one column for each request. An error from `visit`
    /// ends the reading, and is returned.
    ///
    /// # Errors
    /// If the source cannot be read, or a value is not of its column's kind.
    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()>;
}

/// One column to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// One of the source's own names.
    pub name: String,
    /// How it will be used.
    pub kind: Kind,
}

/// How a column will be used. A source that has types of its own may give them as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// In arithmetic.
    Numbers,
    /// As levels, so that a code such as `007` should stay text.
    Labels,
    /// As whatever it holds.
    Any,
}

impl Request {
    /// A request for the column of this name.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

impl<S: Source + ?Sized> Source for &S {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        S::names(self, wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        S::read(self, columns, visit)
    }
}

/// The requests, under the source's own spelling of each name.
pub(crate) fn spelled_by(source: &dyn Source, wanted: &[Request]) -> Result<Vec<Request>> {
    let names =
        source.names(&wanted.iter().map(|request| request.name.clone()).collect::<Vec<_>>())?;
    wanted
        .iter()
        .map(|request| Ok(Request::new(&names[find_column(&names, &request.name)?], request.kind)))
        .collect()
}

/// The one column with this name, or else the one that has it apart from spaces and letter case.
pub(crate) fn find_column(names: &[impl AsRef<str>], name: &str) -> Result<usize> {
    let folded = |name: &str| name.trim().to_lowercase();
    let matching = |same: &dyn Fn(&str) -> bool| {
        (0..names.len()).filter(|&j| same(names[j].as_ref())).collect::<Vec<_>>()
    };
    let (mut found, target) = (matching(&|other| other == name), folded(name));
    if found.is_empty() {
        found = matching(&|other| folded(other) == target);
    }
    match found[..] {
        [only] => Ok(only),
        [first, second, ..] => {
            let (first_name, second_name) = (names[first].as_ref(), names[second].as_ref());
            let reason = format!(
                "it could be {first_name:?} or {second_name:?}, which are \
                    columns {} and {}; rename one",
                first + 1,
                second + 1
            );
            Err(Error::data(format!("column {name:?}"), reason))
        }
        [] => {
            let short = |name: &str| name.chars().take(80).collect::<String>();
            let likeness =
                |other: &str| strsim::jaro_winkler(&short(&target), &short(&folded(other)));
            let mut near: Vec<(f64, &str)> =
                names.iter().map(|other| (likeness(other.as_ref()), other.as_ref())).collect();
            near.sort_by(|a, b| b.0.total_cmp(&a.0));
            let close = near.iter().take_while(|each| each.0 > 0.8).count();
            let near = near
                .into_iter()
                .take(if close > 0 { close.min(5) } else { 5 })
                .map(|each| short(each.1))
                .collect();
            Err(Error::UnknownColumn { name: name.to_owned(), near })
        }
    }
}
