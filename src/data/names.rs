//! The names of a model's columns, if it has any.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::{Error, Result, check};

/// Either no names, or a different one for each column.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Names(Option<Arc<[String]>>);

impl Names {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> =
            names.into_iter().take(check::MAX_COEFFICIENTS + 1).map(Into::into).collect();
        check::coefficient_count(names.len())?;
        let mut seen = HashSet::new();
        match names.iter().find(|&name| !seen.insert(name)) {
            Some(name) => Err(Error::Repeated { label: format!("{name:?}") }),
            None => Ok(Self(Some(names.into()))),
        }
    }

    /// As [`new`](Self::new), for a model whose size is settled.
    pub fn for_columns(
        columns: usize,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let names = Self::new(names)?;
        check::size("names, one for each coefficient", columns, names.all().map_or(0, <[_]>::len))?;
        Ok(names)
    }

    pub fn all(&self) -> Option<&[String]> {
        self.0.as_deref()
    }

    /// The memory that they hold, unless they share it.
    #[cfg(feature = "datafusion")]
    pub fn heap_bytes(&self) -> usize {
        let own = self.0.iter().filter(|names| Arc::strong_count(names) == 1);
        own.flat_map(|names| names.iter()).map(|name| size_of::<String>() + name.capacity()).sum()
    }

    pub fn get(&self, column: usize) -> Option<String> {
        self.all()?.get(column).cloned()
    }

    /// What an error calls the column.
    pub fn label(&self, column: usize) -> String {
        self.get(column).map_or_else(|| format!("column {column}"), |name| format!("{name:?}"))
    }

    /// What a table or figure calls the column.
    pub fn heading(&self, column: usize) -> String {
        self.get(column).unwrap_or_else(|| format!("x{column}"))
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        position_among(self.all().unwrap_or_default(), name)
    }

    /// The names that two descriptions of the same columns agree on.
    pub fn agree(&self, other: &Self) -> Result<Self> {
        let (Some(ours), Some(theirs)) = (self.all(), other.all()) else {
            return Ok(Self(self.0.clone().or_else(|| other.0.clone())));
        };
        match ours.iter().zip(theirs).position(|(ours, theirs)| ours != theirs) {
            None => Ok(self.clone()),
            Some(column) => {
                let ours = ours[column].clone();
                let theirs = theirs[column].clone();
                Err(Error::NamesDiffer { column, ours, theirs })
            }
        }
    }

    pub fn select(&self, columns: &[usize]) -> Self {
        Self(self.all().map(|names| columns.iter().map(|&j| names[j].clone()).collect()))
    }

    /// Checks that these are columns of a model of `count` columns, each given once.
    pub fn check_columns<'a>(
        &self,
        count: usize,
        columns: impl IntoIterator<Item = &'a usize>,
    ) -> Result<()> {
        let mut seen = vec![false; count];
        for &column in columns {
            check::index("column", column, count)?;
            if std::mem::replace(&mut seen[column], true) {
                return Err(Error::Repeated { label: self.label(column) });
            }
        }
        Ok(())
    }

    /// Adds the column's name to an error about an entry of a row or of a matrix of rows.
    pub fn locate(&self, mut error: Error) -> Error {
        if let Error::NotFinite { place, .. } | Error::OutOfRange { place, .. } = &mut error
            && matches!(place.argument, "x" | "row")
        {
            place.name = place.index.last().and_then(|&column| self.get(column));
        }
        error
    }
}

pub(crate) fn position_among(known: &[String], name: &str) -> Result<usize> {
    let unknown = || Error::UnknownName { name: name.to_owned(), known: known.to_vec() };
    known.iter().position(|known| known == name).ok_or_else(unknown)
}
