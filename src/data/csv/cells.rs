//! Turns the text of cells into numbers, flags or labels, and never guesses.

use std::ops::Range;
use std::sync::Arc;

use super::fault::RecordFault;
use super::numbers::{Marks, SPACES, decimal_evidence, leading_short_decimal, number_with};
use crate::data::column::LabelsBuilder;
use crate::data::spelling::{flag, standard_value};
use crate::data::{Column, Kind, Moment, Request};

/// A cell without the spaces around it.
#[inline]
pub(super) fn unpadded(given: &str) -> &str {
    if let [first, .., last] = given.as_bytes()
        && first.is_ascii_graphic()
        && last.is_ascii_graphic()
    {
        return given;
    }
    let cell = given.trim();
    // After a space, quotes were taken for text.
    if given.starts_with(' ')
        && let Some(quoted) = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'))
    {
        return quoted.trim();
    }
    cell
}

/// Whether a word is a decorated number or a local date, and so no name of a level.
fn looks_numeric(cell: &str) -> bool {
    let body = cell.trim_start_matches(['-', '+', '−', '=', '"']).trim_end_matches(['-', '"']);
    if body.contains(':') {
        let clock = [" AM", " PM", " am", " pm"].iter().find_map(|half| body.strip_suffix(half));
        if clock.is_some_and(looks_numeric) {
            return true;
        }
    } else if has_doubtful_century(body) {
        return true;
    }
    let decoration =
        |c: char| c.is_ascii_digit() || ".,$€£¥₹%()/:-".contains(c) || SPACES.contains(&c);
    // A range such as 18-24 is a name.
    let is_range = body.split_once('-').is_some_and(|(low, high)| {
        low.ends_with(|c: char| c.is_ascii_digit() || c == ' ') && !high.contains('-')
    });
    body.chars().all(decoration) && body.contains(|c: char| c.is_ascii_digit()) && !is_range
}

/// A date such as `1-Jan-55`, which [`Moment`] leaves unread.
fn has_doubtful_century(cell: &str) -> bool {
    let Some((day_and_month, year)) = cell.rsplit_once('-') else { return false };
    year.len() == 2 && Moment::parse(&format!("{day_and_month}-20{year}")).is_some()
}

/// What a cell holds. All of a column's must be of one type.
#[derive(Clone, Copy, PartialEq)]
enum CellType {
    Number,
    Date,
    Flag,
    Word,
}

#[derive(Clone)]
struct FirstCell {
    cell_type: CellType,
    line: u64,
    text: String,
}

pub(super) struct ColumnReader {
    request: Arc<Request>,
    marks: Marks,
    missing: Arc<[String]>,
    /// No word for a missing value could be taken for a number.
    missing_are_words: bool,
    /// A number has been too long for the quick parser, which is then not tried.
    has_long_numbers: bool,
    /// The first cell that was not missing, which sets the column's type.
    first: Option<FirstCell>,
    numbers: Vec<f64>,
    labels: LabelsBuilder,
}

impl ColumnReader {
    pub fn new(request: &Request, marks: Marks, missing: Arc<[String]>) -> Self {
        let missing_are_words = !missing.iter().any(|word| word.parse().is_ok_and(f64::is_finite));
        let as_words = FirstCell { cell_type: CellType::Word, line: 0, text: String::new() };
        let first = (request.kind == Kind::Labels).then_some(as_words);
        Self {
            request: Arc::new(request.clone()),
            marks,
            missing,
            missing_are_words,
            has_long_numbers: false,
            first,
            numbers: Vec::new(),
            labels: LabelsBuilder::default(),
        }
    }

    /// The type of the cells so far, unless all were missing.
    #[inline]
    fn cell_type(&self) -> Option<CellType> {
        self.first.as_ref().map(|first| first.cell_type)
    }

    /// A reader that goes on from here, with room for so many cells and none of these.
    pub fn with_room(&self, cells: usize) -> Self {
        let is_text = self.cell_type() == Some(CellType::Word);
        Self {
            request: self.request.clone(),
            missing: self.missing.clone(),
            first: self.first.clone(),
            numbers: Vec::with_capacity(if is_text { 0 } else { cells }),
            labels: LabelsBuilder::default(),
            ..*self
        }
    }

    /// Whether the two would read every cell alike.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.cell_type() == other.cell_type() && self.marks == other.marks
    }

    /// Whether its cells are numbers that need no more than a parser, unless they have other marks.
    pub fn takes_bare_numbers(&self) -> bool {
        let has_points =
            matches!(self.marks, Marks::Known('.') | Marks::Open { points_are_decimal: true });
        self.cell_type() == Some(CellType::Number) && self.missing_are_words && has_points
    }

    /// For a reader that [takes them](Self::takes_bare_numbers): reads the first cell of some text
    /// if it is just a number, and gives its length. The text ends in a line break.
    #[inline]
    pub fn push_leading_number(&mut self, text: &[u8], ending: u8) -> Option<usize> {
        let is_whole_cell = |&(_, length): &(f64, usize)| text[length] == ending;
        let short = if self.has_long_numbers { None } else { leading_short_decimal(text) };
        let (value, length) = match short.filter(is_whole_cell) {
            Some(found) => found,
            None => {
                let found =
                    fast_float2::parse_partial::<f64, _>(text).ok().filter(is_whole_cell)?;
                self.has_long_numbers = true;
                Some(found).filter(|(value, _)| value.is_finite())?
            }
        };
        self.numbers.push(value);
        Some(length)
    }

    #[inline]
    pub fn push(&mut self, cell: &str, line: u64) -> Result<(), RecordFault> {
        match self.cell_type() {
            Some(CellType::Word) if self.labels.push_known(cell) => return Ok(()),
            Some(CellType::Number) if self.missing_are_words => {
                if let Ok(value) = fast_float2::parse::<f64, _>(cell)
                    && value.is_finite()
                    && (self.takes_bare_numbers() || !cell.contains('.'))
                {
                    self.numbers.push(value);
                    return Ok(());
                }
            }
            _ => {}
        }
        self.push_with_care(cell, line)
    }

    /// Adds some of the cells of a reader that reads like this one.
    pub fn append(&mut self, other: &Self, cells: Range<usize>) {
        if self.cell_type() == Some(CellType::Word) {
            self.labels.extend(other.labels.texts(), &other.labels.codes()[cells]);
        } else {
            self.numbers.extend_from_slice(&other.numbers[cells]);
        }
    }

    fn push_with_care(&mut self, cell: &str, line: u64) -> Result<(), RecordFault> {
        let is_text = self.cell_type() == Some(CellType::Word);
        if cell.is_empty() || self.missing.iter().any(|word| word == cell) {
            if is_text {
                self.labels.push("")
            } else {
                self.numbers.push(f64::NAN)
            }
            return Ok(());
        } else if cell.contains(['\u{fffd}', '\0']) {
            let reason = "it is not text in the encoding of the rest; name the right one in \
                          Csv::with_encoding, or save the file as UTF-8";
            return Err(RecordFault { line, reason: reason.to_owned() });
        } else if self.request.kind == Kind::Labels {
            // Other sources spell these levels so.
            match self.marks {
                Marks::Known(',') if number_with(cell, ',').is_some() => {
                    self.labels.push(&standard_value(&cell.replace(',', ".")))
                }
                _ => self.labels.push_as(cell, &standard_value(cell)),
            }
            return Ok(());
        }
        let (found, value) = self.classify(cell).map_err(|reason| RecordFault { line, reason })?;
        let first = self.first.get_or_insert_with(|| FirstCell {
            cell_type: found,
            line,
            text: cell.to_owned(),
        });
        if found != first.cell_type {
            return Err(mixed_types(first, cell, line, &self.request.name));
        } else if found == CellType::Word {
            for _ in self.numbers.drain(..) {
                self.labels.push("");
            }
            self.labels.push(cell);
        } else {
            self.numbers.push(value);
        }
        Ok(())
    }

    fn classify(&mut self, cell: &str) -> Result<(CellType, f64), String> {
        if let (Marks::Open { .. }, Some(mark)) = (self.marks, decimal_evidence(cell)) {
            let contradicts = mark == ','
                && self.first.is_some()
                && matches!(self.marks, Marks::Open { points_are_decimal: true });
            self.marks = Marks::Known(if contradicts { '.' } else { mark });
        }
        let number = match self.marks {
            Marks::Known(mark) => number_with(cell, mark),
            Marks::Open { points_are_decimal: true } if !cell.contains(',') => {
                number_with(cell, '.')
            }
            Marks::Open { .. } if number_with(cell, '.') != number_with(cell, ',') => {
                return Err(format!(
                    "{cell:?} has either a decimal mark or grouped thousands; call \
                        Csv::with_decimal_point or with_decimal_comma"
                ));
            }
            Marks::Open { .. } => number_with(cell, '.'),
        };
        // Among words, `Inf` is one more.
        let is_text = self.cell_type() == Some(CellType::Word);
        let infinity = || cell.parse().ok().filter(|value: &f64| value.is_infinite() && !is_text);
        if let Some(value) = number.or_else(infinity) {
            Ok((CellType::Number, value))
        } else if let Some(moment) = Moment::parse(cell) {
            Ok((CellType::Date, moment.days()))
        } else if let Some(flag) = flag(cell) {
            Ok((CellType::Flag, f64::from(flag)))
        } else if looks_numeric(cell) {
            Err(format!(
                "{cell:?} cannot be read as a number; write numbers plainly, \
                    with one decimal mark throughout, and dates as 2024-01-31, or \
                    write factor({}) if the column holds codes",
                self.request.name
            ))
        } else if self.request.kind == Kind::Numbers {
            Err(format!("{cell:?} is not a number; mend it, or list it in Csv::with_missing"))
        } else {
            Ok((CellType::Word, f64::NAN))
        }
    }

    /// Its cells, if they are numbers. NaN is missing.
    #[inline]
    pub fn numbers(&self) -> &[f64] {
        if self.cell_type() == Some(CellType::Number) { &self.numbers } else { &[] }
    }

    /// Its distinct cells, if they are words.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.labels.texts().iter().map(String::as_str)
    }

    /// The cells since the last call.
    pub fn take(&mut self) -> Column {
        // The next batch is likely to be as long.
        let room = Vec::with_capacity(self.numbers.len());
        let numbers = std::mem::replace(&mut self.numbers, room);
        match self.cell_type() {
            Some(CellType::Word) => Column::Labels(std::mem::take(&mut self.labels).finish()),
            Some(CellType::Flag) => {
                Column::Flags(numbers.iter().map(|&v| (!v.is_nan()).then_some(v == 1.0)).collect())
            }
            _ => Column::Numbers(numbers),
        }
    }
}

/// The fault of a cell that is not of its column's type.
fn mixed_types(first: &FirstCell, cell: &str, line: u64, column: &str) -> RecordFault {
    let fault = |odd: &str, odd_line: u64, usual: &str, usual_line: u64| RecordFault {
        line: odd_line,
        reason: format!(
            "{odd:?} is not of one kind with {usual:?} on line {usual_line}; mend it, list it in \
             Csv::with_missing, or write factor({column}) if the column holds codes"
        ),
    };
    // The word is the likelier fault, even if it came first.
    if first.cell_type == CellType::Word {
        fault(&first.text, first.line, cell, line)
    } else {
        fault(cell, line, &first.text, first.line)
    }
}
