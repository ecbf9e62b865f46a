//! The columns of a few thousand rows.

use std::sync::Arc;

use foldhash::HashMap;

use crate::error::{Result, check};

/// The values of one column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Text, which a formula takes as a factor.
    Labels(Labels),
    /// True or false: a factor by itself, and 1 or 0 in arithmetic.
    Flags(Vec<Option<bool>>),
}

/// Text in which each distinct value is held once. Collect it from strings; `""` is missing.
#[derive(Clone, Debug)]
pub struct Labels {
    pub(crate) texts: Arc<[String]>,
    /// Indices into the texts, or [`MISSING`](Self::MISSING).
    pub(crate) codes: Vec<u32>,
}

impl Labels {
    pub(crate) const MISSING: u32 = u32::MAX;

    /// Each row's text, which is empty where it is missing.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.codes.iter().map(|&code| self.text(code))
    }

    pub(crate) fn text(&self, code: u32) -> &str {
        self.texts.get(code as usize).map_or("", String::as_str)
    }
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(values: I) -> Self {
        let mut builder = LabelsBuilder::default();
        values.into_iter().for_each(|value| builder.push(value.as_ref()));
        builder.finish()
    }
}

#[derive(Default)]
pub(super) struct LabelsBuilder {
    known: HashMap<String, u32>,
    codes: Vec<u32>,
}

impl LabelsBuilder {
    #[inline]
    pub fn push(&mut self, text: &str) {
        if !self.push_known(text) {
            self.codes.push(self.known.len() as u32);
            self.known.insert(text.to_owned(), self.known.len() as u32);
        }
    }

    /// Pushes the text only if it is missing or has been seen.
    #[inline]
    pub fn push_known(&mut self, text: &str) -> bool {
        let code =
            if text.is_empty() { Some(Labels::MISSING) } else { self.known.get(text).copied() };
        self.codes.extend(code);
        code.is_some()
    }

    pub fn finish(self) -> Labels {
        let mut texts = vec![String::new(); self.known.len()];
        self.known.into_iter().for_each(|(text, code)| texts[code as usize] = text);
        Labels { texts: texts.into(), codes: self.codes }
    }
}

impl Column {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Labels(labels) => labels.codes.len(),
            Self::Flags(flags) => flags.len(),
        }
    }

    /// The rows that are missing, in order.
    pub(crate) fn missing_rows(&self) -> Vec<usize> {
        fn find<T>(values: &[T], is_missing: impl Fn(&T) -> bool) -> Vec<usize> {
            // Nearly always there is none, and a search with no exit vectorises.
            let any = values.iter().fold(false, |any, value| any | is_missing(value));
            (0..if any { values.len() } else { 0 }).filter(|&i| is_missing(&values[i])).collect()
        }
        match self {
            Self::Numbers(values) => find(values, |value| value.is_nan()),
            Self::Labels(labels) => find(&labels.codes, |&code| code == Labels::MISSING),
            Self::Flags(flags) => find(flags, Option::is_none),
        }
    }

    /// One row's value as a level's name.
    pub(crate) fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(values) if values[row].is_nan() => String::new(),
            // Adding 0 turns −0 into 0.
            Self::Numbers(values) => (values[row] + 0.0).to_string(),
            Self::Labels(labels) => labels.text(labels.codes[row]).to_owned(),
            Self::Flags(flags) => flags[row].map_or_else(String::new, |flag| flag.to_string()),
        }
    }

    pub(crate) fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(rows.map(|i| values[i]).collect()),
            Self::Flags(flags) => Self::Flags(rows.map(|i| flags[i]).collect()),
            Self::Labels(Labels { texts, codes }) => Self::Labels(Labels {
                texts: texts.clone(),
                codes: rows.map(|i| codes[i]).collect(),
            }),
        }
    }
}

/// Some consecutive rows of a source, in the columns that were asked for.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) columns: Vec<Column>,
    /// Each row's line in a text file.
    pub(crate) lines: Option<Vec<u64>>,
    /// What those are called.
    pub(crate) place: &'static str,
    /// Some column was stored as `f32`, which is then the precision at which rank is judged.
    pub(crate) single_precision: bool,
}

impl Batch {
    /// A batch of these columns.
    ///
    /// # Errors
    /// If they differ in length.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        for column in &columns {
            check::size("rows in each column of a batch", columns[0].rows(), column.rows())?;
        }
        Ok(Self { columns, lines: None, place: "line", single_precision: false })
    }

    /// Its columns, in the order in which they were asked for.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::rows)
    }

    /// Refuses a source that gives other columns than it was asked for.
    pub(crate) fn check_width(&self, requests: usize) -> Result<()> {
        check::size("columns in the batch, one for each request", requests, self.columns.len())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            columns: self
                .columns
                .iter()
                .map(|column| column.select(rows.iter().copied()))
                .collect(),
            lines: self.lines.as_ref().map(|lines| rows.iter().map(|&i| lines[i]).collect()),
            ..*self
        }
    }
}
