//! Columns in memory.

use std::sync::Arc;

use super::{
    BATCH_ROWS, Batch, Column, Kind, Labels, Request, Source, collect, find_column, spelled_by,
};
use crate::error::{Error, Result, check};

/// Named columns of one length, held in memory. NaN and `""` are missing.
///
/// ```
/// use bayeslm::data::Table;
///
/// let table = Table::new()
///     .with_numbers("wage", vec![3.1, 5.3, f64::NAN])?
///     .with_labels("sector", vec!["retail".to_owned(), "mining".to_owned(), String::new()])?;
/// assert_eq!(table.numbers("wage")?[1], 5.3);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Arc<Column>>,
}

impl Table {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// These columns of any source, read into memory.
    ///
    /// # Errors
    /// If a name is unknown or repeated, or the source cannot be read.
    pub fn read(source: &impl Source, names: &[&str]) -> Result<Self> {
        let wanted: Vec<Request> =
            names.iter().map(|&name| Request::new(name, Kind::Any)).collect();
        let batch = collect(source, &spelled_by(source, &wanted)?)?;
        names
            .iter()
            .zip(batch.columns)
            .try_fold(Self::new(), |table, (&name, column)| table.with_column(name, column))
    }

    /// Adds a column of numbers.
    ///
    /// # Errors
    /// If the name is taken or the length differs from the other columns', here and below.
    pub fn with_numbers(self, name: impl Into<String>, values: Vec<f64>) -> Result<Self> {
        self.with_column(name, Column::Numbers(values))
    }

    /// Adds a column of text.
    pub fn with_labels(self, name: impl Into<String>, values: Vec<String>) -> Result<Self> {
        self.with_column(name, Column::Labels(values.into_iter().collect()))
    }

    /// Adds a column of any kind.
    pub fn with_column(mut self, name: impl Into<String>, column: Column) -> Result<Self> {
        let name = name.into();
        if self.names.contains(&name) {
            return Err(Error::Repeated { label: format!("the column {name:?}") });
        } else if !self.columns.is_empty() {
            check::size("rows, as in the other columns", self.rows(), column.rows())?;
        }
        self.names.push(name);
        self.columns.push(Arc::new(column));
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.rows())
    }

    /// Each column with its name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.names.iter().map(String::as_str).zip(self.columns.iter().map(|column| &**column))
    }

    /// The column with this name.
    ///
    /// # Errors
    /// [`Error::UnknownColumn`].
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[find_column(&self.names, name)?])
    }

    /// The values of a column of numbers.
    ///
    /// # Errors
    /// If there is no such column, or it holds something else.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        match self.column(name)? {
            Column::Numbers(values) => Ok(values),
            _ => Err(Error::data(format!("column {name:?}"), "it does not hold numbers")),
        }
    }
}

impl Source for Table {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(self.names.clone())
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let columns: Vec<&Column> =
            columns.iter().map(|request| self.column(&request.name)).collect::<Result<_>>()?;
        (0..self.rows()).step_by(BATCH_ROWS).try_for_each(|start| {
            let rows = start..self.rows().min(start + BATCH_ROWS);
            visit(Batch::new(columns.iter().map(|column| column.select(rows.clone())).collect())?)
        })
    }
}

/// Parts of several kinds are text, apart from those that are wholly missing.
pub(crate) fn concatenate(parts: Vec<Column>) -> Column {
    let filled = || parts.iter().filter(|part| part.missing_rows().len() < part.rows());
    if filled().all(|part| matches!(part, Column::Numbers(_))) {
        let numbers = |part: Column| {
            if let Column::Numbers(values) = part { values } else { vec![f64::NAN; part.rows()] }
        };
        Column::Numbers(parts.into_iter().flat_map(numbers).collect())
    } else if filled().all(|part| matches!(part, Column::Flags(_))) {
        let flags = |part: Column| {
            if let Column::Flags(flags) = part { flags } else { vec![None; part.rows()] }
        };
        Column::Flags(parts.into_iter().flat_map(flags).collect())
    } else if parts.iter().all(|part| matches!(part, Column::Labels(_))) {
        Column::Labels(
            parts
                .iter()
                .flat_map(|part| {
                    if let Column::Labels(labels) = part { Some(labels.iter()) } else { None }
                })
                .flatten()
                .collect(),
        )
    } else {
        Column::Labels(
            parts
                .iter()
                .flat_map(|part| (0..part.rows()).map(|i| part.text(i)))
                .collect::<Labels>(),
        )
    }
}
