//! Columns in memory.

use std::sync::Arc;

use foldhash::HashMap;

use super::held::collect;
use super::{
    BATCH_ROWS, Batch, Column, FloatType, Header, Kind, Request, Source, Steady, keep_freed_memory,
    spelled_by,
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
    positions: HashMap<String, usize>,
    columns: Vec<Arc<Stored>>,
}

/// A column, with what its source knew about it.
#[derive(Debug, PartialEq)]
struct Stored {
    values: Column,
    /// Its values as levels, if the numbers do not spell them: dates, `007`, or codes that are too
    /// long for a float.
    levels: Option<Column>,
    float_type: FloatType,
}

impl Stored {
    fn serving(&self, kind: Kind) -> &Column {
        self.levels.as_ref().filter(|_| kind == Kind::Labels).unwrap_or(&self.values)
    }
}

/// Whether a column of numbers could be one of codes or of dates.
fn is_whole(column: &Column) -> bool {
    let Column::Numbers(values) = column else { return false };
    values.iter().all(|value| value.is_nan() || value.fract() == 0.0)
}

fn spells(numbers: &Column, levels: &Column) -> bool {
    let (Column::Numbers(values), Column::Labels(labels)) = (numbers, levels) else { return true };
    let mut is_checked = vec![false; labels.texts.len()];
    let mut rows = (0..values.len()).filter(|&row| !values[row].is_nan());
    rows.all(|row| match is_checked.get_mut(labels.codes[row] as usize) {
        Some(checked) => std::mem::replace(checked, true) || numbers.text(row) == levels.text(row),
        None => false,
    })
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
        let source = Steady::new(source);
        let wanted: Vec<Request> =
            names.iter().map(|&name| Request::new(name, Kind::Any)).collect();
        let requests = spelled_by(&source, &wanted)?;
        let Batch { columns, float_types, .. } = collect(&source, &requests)?;

        let mut levels = vec![None; columns.len()];
        let whole: Vec<usize> = (0..columns.len()).filter(|&k| is_whole(&columns[k])).collect();
        if !whole.is_empty() {
            // Every name is asked for again, so that a text file finds the same header.
            let mut again = requests.clone();
            for &k in whole.iter() {
                again[k].kind = Kind::Labels;
            }
            for (k, labels) in collect(&source, &again)?.columns.into_iter().enumerate() {
                levels[k] = (!spells(&columns[k], &labels)).then_some(labels);
            }
        }

        let mut table = Self::new();
        for (k, (values, levels)) in columns.into_iter().zip(levels).enumerate() {
            let stored = Stored { values, levels, float_type: float_types[k] };
            table = table.with_stored(names[k].to_owned(), stored)?;
        }
        Ok(table)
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
    pub fn with_column(self, name: impl Into<String>, column: Column) -> Result<Self> {
        let stored = Stored { values: column, levels: None, float_type: FloatType::Double };
        self.with_stored(name.into(), stored)
    }

    fn with_stored(mut self, name: String, stored: Stored) -> Result<Self> {
        if self.positions.contains_key(&name) {
            return Err(Error::Repeated { label: format!("the column {name:?}") });
        } else if !self.columns.is_empty() {
            check::size("rows, as in the other columns", self.rows(), stored.values.rows())?;
        }
        self.positions.insert(name.clone(), self.names.len());
        self.names.push(name);
        self.columns.push(Arc::new(stored));
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |stored| stored.values.rows())
    }

    /// Each column with its name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.names.iter().map(String::as_str).zip(self.columns.iter().map(|stored| &stored.values))
    }

    /// The column with this name.
    ///
    /// # Errors
    /// [`Error::UnknownColumn`].
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.stored(name)?.values)
    }

    /// The column that serves a request.
    pub(crate) fn requested(&self, request: &Request) -> Result<&Column> {
        Ok(self.stored(&request.name)?.serving(request.kind))
    }

    fn stored(&self, name: &str) -> Result<&Stored> {
        let position = match self.positions.get(name) {
            Some(&position) => position,
            None => Header::new(&self.names).find(name)?,
        };
        Ok(&self.columns[position])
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
        let stored: Vec<&Stored> =
            columns.iter().map(|request| self.stored(&request.name)).collect::<Result<_>>()?;
        keep_freed_memory(self.rows().min(BATCH_ROWS) * columns.len() * size_of::<f64>());
        for start in (0..self.rows()).step_by(BATCH_ROWS) {
            let rows = start..self.rows().min(start + BATCH_ROWS);
            let part = |(stored, request): (&&Stored, &Request)| {
                stored.serving(request.kind).slice(rows.clone())
            };
            let mut batch = Batch::new(stored.iter().zip(columns).map(part).collect())?;
            batch.float_types = stored.iter().map(|stored| stored.float_type).collect();
            visit(batch)?;
        }
        Ok(())
    }

    fn can_change(&self) -> bool {
        false
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        Some(Arc::new(self.clone()))
    }
}
