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
//! they are labels, which every source spells alike: `2024-01-31` or `2024-01-31 09:30`, in UTC.

#[cfg(any(feature = "csv", feature = "parquet"))]
mod ahead;
#[cfg(feature = "arrow")]
mod arrow;
mod chosen;
mod column;
mod combined;
#[cfg(feature = "csv")]
mod csv;
mod dates;
mod header;
mod held;
mod levels;
mod memo;
mod moment;
pub(crate) mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod periods;
#[cfg(feature = "polars")]
mod polars;
mod recording;
pub(crate) mod spelling;
mod steady;
mod table;
mod timeline;
#[cfg(any(feature = "arrow", feature = "polars"))]
mod typed;

use std::sync::Arc;

#[cfg(feature = "polars")]
pub use polars_core;
#[cfg(feature = "arrow")]
pub use {self::arrow::Arrow, arrow_array, arrow_schema};

pub(crate) use self::chosen::Chosen;
pub use self::column::{Batch, Column, Labels};
pub(crate) use self::column::{FloatType, Numbering, concatenate};
pub(crate) use self::combined::refine;
#[cfg(feature = "csv")]
pub use self::csv::Csv;
#[cfg(feature = "csv")]
pub(crate) use self::csv::as_text;
pub(crate) use self::dates::are_dates;
pub(crate) use self::header::Header;
pub(crate) use self::held::{Held, batches, collect};
pub(crate) use self::levels::Levels;
pub(crate) use self::memo::Memo;
pub(crate) use self::moment::Moment;
#[cfg(feature = "parquet")]
pub use self::parquet::Parquet;
pub(crate) use self::periods::Period;
pub(crate) use self::recording::Recording;
pub(crate) use self::steady::Steady;
pub use self::table::Table;
pub(crate) use self::timeline::{Timeline, Timing};
use crate::error::Result;

/// The rows that the built-in sources hand over at a time.
pub(crate) const BATCH_ROWS: usize = 8192;

/// Named columns, in batches, as often as asked. Every reading must give the same rows, and a
/// fit refuses a source whose readings differ.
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

    /// Whether two readings could differ, so that they have to be compared. A source that holds its
    /// rows in memory can say no, which saves that time.
    fn can_change(&self) -> bool {
        true
    }

    /// The same rows in a source that a fit can keep, if that copies none of them. A fit of a logarithm
    /// or a root keeps it, to read its residuals when it is asked on the outcome's scale.
    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        None
    }
}

/// One column to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Request {
    /// One of the source's own names.
    pub name: String,
    /// How it will be used.
    pub kind: Kind,
}

/// How a column will be used. A source that has types of its own may give them as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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

    fn can_change(&self) -> bool {
        (**self).can_change()
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        (**self).share()
    }
}

/// The requests, under the source's own spelling of each name.
pub(crate) fn spelled_by(source: &dyn Source, wanted: &[Request]) -> Result<Vec<Request>> {
    let names = source.names(&names_of(wanted))?;
    let positions = positions_in(&names, wanted)?;
    let respelled = |(request, j): (&Request, usize)| Request::new(&names[j], request.kind);
    Ok(wanted.iter().zip(positions).map(respelled).collect())
}

/// With no column to read, any will do to count the rows.
pub(crate) fn any_column(source: &dyn Source) -> Result<Vec<Request>> {
    let first = source.names(&[])?.into_iter().find(|name| !name.is_empty());
    Ok(first.map(|name| Request::new(name, Kind::Labels)).into_iter().collect())
}

pub(crate) fn names_of(requests: &[Request]) -> Vec<String> {
    requests.iter().map(|request| request.name.clone()).collect()
}

/// Where each request's column is.
fn positions_in(names: &[String], requests: &[Request]) -> Result<Vec<usize>> {
    let header = Header::new(names);
    requests.iter().map(|request| header.find(&request.name)).collect()
}

/// For a reading that takes and frees so many bytes again and again, in small blocks.
///
/// glibc hands freed memory back to the system once that is twice the largest block yet freed (see
/// mallopt(3)). Faulting it in again can take a third of a fit's time. Freeing one untouched block of
/// the whole size costs nothing, and ends that.
fn keep_freed_memory(bytes: usize) {
    /// It takes no notice of a larger block.
    const MOST_BYTES: usize = 31 << 20;
    drop(std::hint::black_box(Vec::<u8>::with_capacity(bytes.min(MOST_BYTES))));
}

/// Refuses a pipe or a device before it is opened, since opening one may wait for ever.
#[cfg(any(feature = "csv", feature = "parquet"))]
fn check_is_file(path: &std::path::Path) -> Result<()> {
    use crate::error::Error;

    let metadata = path.metadata().map_err(|error| Error::io(path, error))?;
    if metadata.is_file() {
        return Ok(());
    }
    let reason = if metadata.is_dir() {
        "it is a folder, where a file is needed"
    } else {
        "it is a pipe or a device, which cannot be read twice; save it to a file"
    };
    Err(Error::data(path.display(), reason))
}
