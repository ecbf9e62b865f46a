//! Finds each column's decimal mark.
//!
//! A column's mark is the one that its own numbers show. If they could be read either way, as
//! `1.125` can, a point is decimal unless the separator is a semicolon. Other columns that are read
//! as numbers settle only what would otherwise be an error, and unused ones settle nothing.

use super::body::Body;
use super::fault::RecordFault;
use super::numbers::{Marks, decimal_evidence, number_with};
use super::{Csv, SAMPLE_ROWS};
use crate::data::{Kind, Request};
use crate::error::Result;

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
