//! Parquet files, one or a folder of them.

mod decoding;
mod file;
mod folder;

use std::path::Path;
use std::sync::Arc;

use self::file::ParquetFile;
use self::folder::{ListedFile, list};
use super::{Batch, FloatType, Request, Source, keep_freed_memory};
use crate::error::{Error, Result};

/// About what a page of each of a few columns takes.
const PAGES_BYTES: usize = 8 << 20;

/// A Parquet file, or all those under a folder in the order of their paths. Only the columns asked
/// for are decoded, each time they are needed.
///
/// A subfolder named `key=value` gives its files a column: of numbers, dates or booleans if every
/// value is one, and else of text. Names that start with `.` or `_` are passed over.
#[derive(Clone, Debug)]
pub struct Parquet {
    parts: Vec<ListedFile>,
}

impl Parquet {
    /// Finds the files, and checks the first.
    ///
    /// # Errors
    /// If there is none, it is not Parquet, or the folder is a Delta Lake or Hudi table, which
    /// keeps the files of rows that have been deleted.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let parts = list(path)?;
        let first = parts.first().ok_or_else(|| Error::data(path.display(), "it has no files"))?;
        ParquetFile::open(&first.path)?;
        Ok(Self { parts })
    }
}

impl Source for Parquet {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        let first = &self.parts[0];
        let mut names = ParquetFile::open(&first.path)?.names();
        for partition in &first.partitions {
            if !names.contains(&partition.key) {
                names.push(partition.key.clone());
            }
        }
        Ok(names)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        keep_freed_memory(PAGES_BYTES);
        self.parts.iter().try_for_each(|part| read_part(part, columns, visit))
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        Some(Arc::new(self.clone()))
    }
}

fn read_part(
    part: &ListedFile,
    columns: &[Request],
    visit: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let file = ParquetFile::open(&part.path)?;
    let stored = file.names();
    // A column that the file holds is taken from there.
    let partition_of = |request: &Request| {
        let mut partitions = part.partitions.iter();
        partitions.find(|each| each.key == request.name && !stored.contains(&each.key))
    };
    let own: Vec<Request> =
        columns.iter().filter(|request| partition_of(request).is_none()).cloned().collect();
    file.read(&own, &mut |batch| {
        batch.read(&own, &mut |mut decoded| {
            for (k, request) in columns.iter().enumerate() {
                if let Some(partition) = partition_of(request) {
                    decoded.columns.insert(k, partition.column(request.kind, batch.num_rows()));
                    decoded.float_types.insert(k, FloatType::Double);
                }
            }
            visit(decoded)
        })
    })
}
