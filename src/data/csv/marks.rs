//! Decimal marks and grouped thousands.
//!
//! A column's mark is the one that its own numbers show. If they could be read either way, as
//! `1.125` can, a point is decimal unless the separator is a semicolon. Other columns that are read
//! as numbers settle only what would otherwise be an error, and unused ones settle nothing.

use super::Csv;
use super::body::{Body, SAMPLE_ROWS};
use super::records::RecordFault;
use crate::data::{Kind, Request};
use crate::error::Result;

/// What is known about a column's decimal mark.
#[derive(Clone, Copy)]
pub(super) enum Marks {
    Known(char),
    Open { points_are_decimal: bool },
}

/// What may stand between groups of three digits, besides the mark that is not the decimal one.
pub(super) const SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Reads a number in which `mark` is the decimal mark, and digits may be grouped in threes.
pub(super) fn number_with(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.replacen('−', "-", 1);
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let other = if mark == '.' { ',' } else { '.' };
    let groups: Vec<&str> = whole.split(|c| c == other || SPACES.contains(&c)).collect();
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups[0].trim_start_matches(['-', '+']);
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if groups.len() > 1
        && !(leads && groups[1..].iter().all(|group| group.len() == 3 && digits(group)))
    {
        return None;
    }
    let ungrouped = if cell.contains(mark) {
        format!("{}.{fraction}", groups.concat())
    } else {
        groups.concat()
    };
    let has_digit = cell.bytes().any(|byte| byte.is_ascii_digit());
    if has_digit { ungrouped.parse().ok() } else { None }
}

/// The decimal mark, if this cell is a number under one and not under the other.
pub(super) fn decimal_evidence(cell: &str) -> Option<char> {
    match cell.contains(['.', ',']).then(|| (number_with(cell, '.'), number_with(cell, ',')))? {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// A number in one of the first rows.
#[derive(Clone)]
struct Example {
    line: u64,
    text: String,
}

/// What a column's first rows show.
#[derive(Clone, Default)]
struct Evidence {
    /// The first number that only one mark can read, and that mark.
    decisive: Option<(char, Example)>,
    /// The first whose point may be decimal or may group thousands.
    doubtful_point: Option<Example>,
}

impl Evidence {
    fn see(&mut self, cell: &str, line: u64) {
        if self.decisive.is_some() {
            return;
        }
        let example = || Example { line, text: cell.to_owned() };
        if let Some(mark) = decimal_evidence(cell) {
            self.decisive = Some((mark, example()));
        } else if cell.contains('.') && number_with(cell, '.').is_some() {
            self.doubtful_point.get_or_insert_with(example);
        }
    }

    fn mark(&self) -> Option<char> {
        self.decisive.as_ref().map(|&(mark, ..)| mark)
    }

    /// A number that will be read with this mark.
    fn example_of(&self, mark: char, points_are_decimal: bool) -> Option<&Example> {
        match &self.decisive {
            Some((own, example)) => (*own == mark).then_some(example),
            None if mark == '.' && points_are_decimal => self.doubtful_point.as_ref(),
            None => None,
        }
    }
}

/// The marks of the columns that are asked for, which stand at these positions.
pub(super) fn find(
    file: &Csv,
    mut body: Body<'_>,
    separator: u8,
    requests: &[Request],
    positions: &[usize],
) -> Result<Vec<Marks>> {
    if let Some(mark) = file.decimal_mark {
        return Ok(vec![Marks::Known(mark); requests.len()]);
    }
    let mut evidence = vec![Evidence::default(); requests.len()];
    for _ in 0..SAMPLE_ROWS {
        // A faulty row is reported when its turn comes.
        if !body.advance().unwrap_or(false) {
            break;
        }
        for (evidence, &position) in evidence.iter_mut().zip(positions) {
            evidence.see(body.cell(position), body.line());
        }
    }
    let points_are_decimal = separator != b';';
    let numeric =
        || evidence.iter().zip(requests).filter(|(_, request)| request.kind != Kind::Labels);
    let first_with = |mark: char| {
        numeric().find_map(|(own, request)| {
            Some((own.example_of(mark, points_are_decimal)?, &request.name))
        })
    };
    if let (Some((comma, name)), Some((point, other))) = (first_with(','), first_with('.')) {
        let reason = format!(
            "{:?} has a decimal comma, but {:?} in column {other:?} has a point; write one decimal \
             mark throughout, or factor({name}) if the column holds codes, or call \
             Csv::with_decimal_comma if points group thousands",
            comma.text, point.text
        );
        return Err(file.located(RecordFault { line: comma.line, reason }, Some(name)));
    }
    let shared = numeric().find_map(|(own, _)| own.mark());
    let open = Marks::Open { points_are_decimal };
    let marks = |(own, request): (&Evidence, &Request)| match request.kind {
        // Among commas, a code such as `1,3` is a list.
        Kind::Labels if separator == b',' => open,
        Kind::Labels => own.mark().map_or(open, Marks::Known),
        _ => own.mark().or(shared).map_or(open, Marks::Known),
    };
    Ok(evidence.iter().zip(requests).map(marks).collect())
}
