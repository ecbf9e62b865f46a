//! The columns of a few thousand rows.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::spelling;
use crate::error::{Result, check};
use crate::numerics::linalg;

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
    /// The order of the levels, if the source declares one.
    pub(crate) order: Option<Arc<[String]>>,
}

impl Labels {
    pub(crate) const MISSING: u32 = u32::MAX;

    /// Each row's text, which is empty where it is missing.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.codes.iter().map(|&code| self.text(code))
    }

    /// The same rows, with only the texts that they use.
    pub(crate) fn compacted(&self) -> Self {
        Self { order: self.order.clone(), ..self.iter().collect() }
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
        for value in values {
            builder.push(value.as_ref());
        }
        builder.finish()
    }
}

#[derive(Default)]
pub(super) struct LabelsBuilder {
    /// Each text's code, and that of each other spelling that has been seen.
    known: HashMap<String, u32>,
    texts: Vec<String>,
    codes: Vec<u32>,
}

impl LabelsBuilder {
    #[inline]
    pub fn push(&mut self, text: &str) {
        let code = self.code_of(text);
        self.codes.push(code);
    }

    fn add_text(&mut self, text: &str) -> u32 {
        let code = self.texts.len() as u32;
        self.known.insert(text.to_owned(), code);
        self.texts.push(text.to_owned());
        code
    }

    /// Pushes rows that are coded by other texts, each of which is looked up once.
    pub fn extend(&mut self, texts: &[String], codes: &[u32]) {
        let mut own_codes = vec![None; texts.len()];
        self.codes.reserve(codes.len());
        for &code in codes {
            let own = match own_codes.get_mut(code as usize) {
                Some(own) => *own.get_or_insert_with(|| self.code_of(&texts[code as usize])),
                None => Labels::MISSING,
            };
            self.codes.push(own);
        }
    }

    fn code_of(&mut self, text: &str) -> u32 {
        self.known_code(text).unwrap_or_else(|| self.add_text(text))
    }

    #[inline]
    fn known_code(&self, text: &str) -> Option<u32> {
        if text.is_empty() { Some(Labels::MISSING) } else { self.known.get(text).copied() }
    }

    #[cfg(feature = "csv")]
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    #[cfg(feature = "csv")]
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// Pushes a text, which from now on is also known by the spelling that a file gave it.
    #[cfg(feature = "csv")]
    pub fn push_as(&mut self, spelling: &str, text: &str) {
        self.push(text);
        if spelling != text {
            self.known.insert(spelling.to_owned(), self.codes[self.codes.len() - 1]);
        }
    }

    /// Pushes the text only if it is missing or has been seen.
    #[cfg(feature = "csv")]
    #[inline]
    pub fn push_known(&mut self, text: &str) -> bool {
        let code = self.known_code(text);
        self.codes.extend(code);
        code.is_some()
    }

    pub fn finish(self) -> Labels {
        Labels { texts: self.texts.into(), codes: self.codes, order: None }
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
            let any = linalg::any(values, &is_missing);
            (0..if any { values.len() } else { 0 }).filter(|&i| is_missing(&values[i])).collect()
        }
        match self {
            Self::Numbers(values) => find(values, |value| value.is_nan()),
            Self::Labels(labels) => find(&labels.codes, |&code| code == Labels::MISSING),
            Self::Flags(flags) => find(flags, Option::is_none),
        }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Labels(labels) => labels.codes[row] == Labels::MISSING,
            Self::Flags(flags) => flags[row].is_none(),
        }
    }

    pub(crate) fn without_missing(&self) -> Self {
        let absent = self.missing_rows();
        self.select((0..self.rows()).filter(|row| absent.binary_search(row).is_err()))
    }

    /// One row's value as a level's name.
    pub(crate) fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(values) if values[row].is_nan() => String::new(),
            Self::Numbers(values) => spelling::of_number(values[row]),
            Self::Labels(labels) => labels.text(labels.codes[row]).to_owned(),
            Self::Flags(flags) => flags[row].map_or_else(String::new, |flag| flag.to_string()),
        }
    }

    /// As [`select`](Self::select), and quicker.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(values[rows].to_vec()),
            _ => self.select(rows),
        }
    }

    pub(crate) fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        self.select_or_missing(rows.map(Some))
    }

    /// The value is missing where there is no row.
    pub(crate) fn select_or_missing(&self, rows: impl Iterator<Item = Option<usize>>) -> Self {
        match self {
            Self::Numbers(values) => {
                Self::Numbers(rows.map(|row| row.map_or(f64::NAN, |i| values[i])).collect())
            }
            Self::Flags(flags) => Self::Flags(rows.map(|row| flags[row?]).collect()),
            Self::Labels(Labels { texts, codes, order }) => Self::Labels(Labels {
                texts: texts.clone(),
                codes: rows.map(|row| row.map_or(Labels::MISSING, |i| codes[i])).collect(),
                order: order.clone(),
            }),
        }
    }
}

/// Parts of several kinds are text, apart from those that are wholly missing.
pub(crate) fn concatenate(parts: Vec<Column>) -> Column {
    let filled = || parts.iter().filter(|part| part.missing_rows().len() < part.rows());
    if filled().all(|part| matches!(part, Column::Numbers(_))) {
        let numbers = |part: Column| {
            if let Column::Numbers(values) = part { values } else { vec![f64::NAN; part.rows()] }
        };
        return Column::Numbers(Vec::from_iter(parts.into_iter().map(numbers)).concat());
    }
    if filled().all(|part| matches!(part, Column::Flags(_))) {
        let flags = |part: Column| {
            if let Column::Flags(flags) = part { flags } else { vec![None; part.rows()] }
        };
        return Column::Flags(parts.into_iter().flat_map(flags).collect());
    }
    let mut builder = LabelsBuilder::default();
    let mut order = None;
    for part in &parts {
        if let Column::Labels(labels) = part {
            if labels.texts.len() <= labels.codes.len() {
                builder.extend(&labels.texts, &labels.codes);
            } else {
                labels.iter().for_each(|text| builder.push(text));
            }
            extend_order(&mut order, labels);
        } else {
            for row in 0..part.rows() {
                builder.push(&part.text(row));
            }
        }
    }
    Column::Labels(Labels { order, ..builder.finish() })
}

/// Adds a batch's declared order to that of the earlier ones, which may have lacked some levels.
/// A new level goes just before the next one that is known.
pub(super) fn extend_order(order: &mut Option<Arc<[String]>>, labels: &Labels) {
    let Some(more) = &labels.order else { return };
    let known = order.get_or_insert_with(|| more.clone());
    if known == more {
        return;
    }
    let places: HashMap<&String, usize> = known.iter().zip(0..).collect();
    let mut before: Vec<Vec<&String>> = vec![Vec::new(); known.len()];
    let mut waiting = Vec::new();
    for level in more.iter() {
        match places.get(level) {
            Some(&place) => before[place].append(&mut waiting),
            None => waiting.push(level),
        }
    }
    let merged = known.iter().zip(before).flat_map(|(level, new)| new.into_iter().chain([level]));
    *known = merged.chain(waiting).cloned().collect();
}

/// The float type in which a column was stored, which is then the precision at which its rank is
/// judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FloatType {
    Half,
    #[cfg_attr(not(any(feature = "arrow", feature = "polars")), expect(dead_code))]
    Single,
    Double,
}

/// What an error calls each row of a batch.
#[derive(Clone, Debug)]
pub(crate) enum Numbering {
    /// Its place among all the rows of the reading, counted from 0.
    InOrder,
    /// Its line in a text file.
    Lines(Vec<u64>),
    /// Its place in the source that it was picked from.
    Rows(Vec<u64>),
    /// Nothing, since the caller never sees the batch.
    None,
}

impl Numbering {
    /// The name of a batch's row that has this `position` in the reading.
    pub fn name(&self, row: usize, position: usize) -> Option<String> {
        match self {
            Self::InOrder => Some(format!("row {position}")),
            Self::Lines(lines) => Some(format!("line {}", lines[row])),
            Self::Rows(rows) => Some(format!("row {}", rows[row])),
            Self::None => None,
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |numbers: &[u64]| rows.iter().map(|&i| numbers[i]).collect();
        match self {
            Self::Lines(lines) => Self::Lines(pick(lines)),
            Self::Rows(rows) => Self::Rows(pick(rows)),
            other => other.clone(),
        }
    }
}

/// Some consecutive rows of a source, in the columns that were asked for.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) columns: Vec<Column>,
    pub(crate) numbering: Numbering,
    /// One for each column.
    pub(crate) float_types: Vec<FloatType>,
    /// These are the empty rows with which a spreadsheet ends a file. They are no observations,
    /// but a caller who needs an answer for every row has to hear of them.
    pub(crate) is_padding: bool,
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
        let float_types = vec![FloatType::Double; columns.len()];
        Ok(Self { columns, numbering: Numbering::InOrder, float_types, is_padding: false })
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
            numbering: self.numbering.select(rows),
            float_types: self.float_types.clone(),
            ..*self
        }
    }
}
