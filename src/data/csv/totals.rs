//! Notices a spreadsheet's row of totals or of averages, which would otherwise be fitted as an
//! observation. A firm may be called Total, so the arithmetic must hold as well as the word.

use super::body::SAMPLE_ROWS;

const TOTALS: [&str; 10] =
    ["total", "totals", "subtotal", "sum", "gesamt", "summe", "somme", "totale", "合計", "合计"];

const AVERAGES: [&str; 7] = ["average", "avg", "mean", "mittelwert", "moyenne", "promedio", "平均"];

/// They may be shown rounded, and an average has fewer digits to spare.
const TOTAL_TOLERANCE: f64 = 1e-3;
const AVERAGE_TOLERANCE: f64 = 1e-2;

/// The total of one number is no evidence.
const MIN_TERMS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Running {
    sum: f64,
    count: usize,
    nonzero: usize,
}

impl Running {
    #[inline]
    fn is_total(&self, value: f64) -> bool {
        (self.sum - value).abs() < TOTAL_TOLERANCE * value.abs() && self.nonzero >= MIN_TERMS
    }

    #[inline]
    fn is_average(&self, value: f64) -> bool {
        let total = value * self.count as f64;
        (self.sum - total).abs() < AVERAGE_TOLERANCE * total.abs() && self.nonzero >= MIN_TERMS
    }
}

/// A row that sums up those above it, and a column that shows it.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub line: u64,
    pub column: usize,
    pub what: &'static str,
}

pub(super) struct Totals {
    columns: Vec<Running>,
    /// Ordinary rows are often near the average, so one counts only among the last few rows, and
    /// only if its word is not an ordinary value in the first ones.
    average: Option<Found>,
    is_average_ordinary: bool,
    rows: usize,
}

/// So many rows may follow one of averages: the least, the greatest, an sd and the like.
const FOOTER_ROWS: u64 = 4;

/// Whether the first or second word of a cell is one of these.
fn has_word<'a>(cells: impl Iterator<Item = &'a str>, words: &[&str]) -> bool {
    let labels = cells.filter(|cell| cell.starts_with(char::is_alphabetic));
    let mut leading = labels.flat_map(|cell| cell.split(|c: char| !c.is_alphabetic()).take(2));
    leading.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

impl Totals {
    pub fn new(columns: usize) -> Self {
        Self {
            columns: vec![Running::default(); columns],
            average: None,
            is_average_ordinary: false,
            rows: 0,
        }
    }

    /// `values` are NaN where a column has no number.
    #[inline]
    pub fn see_row<'a, I: Iterator<Item = &'a str>>(
        &mut self,
        line: u64,
        values: &[f64],
        cells: impl Fn() -> I,
    ) -> Result<(), Found> {
        let column_where = |holds: fn(&Running, f64) -> bool| {
            self.columns.iter().zip(values).position(|(running, &value)| holds(running, value))
        };
        if let Some(column) = column_where(Running::is_total)
            && has_word(cells(), &TOTALS)
        {
            return Err(Found { line, column, what: "total" });
        }
        let averaged = column_where(Running::is_average);
        self.rows += 1;
        if (averaged.is_some() || self.rows <= SAMPLE_ROWS) && has_word(cells(), &AVERAGES) {
            match (averaged, self.average) {
                (Some(column), None) if !self.is_average_ordinary => {
                    self.average = Some(Found { line, column, what: "average" });
                    return Ok(());
                }
                _ => self.is_average_ordinary = true,
            }
        }
        self.average.take_if(|average| line > average.line + FOOTER_ROWS);
        for (running, value) in
            self.columns.iter_mut().zip(values).filter(|(_, value)| !value.is_nan())
        {
            running.sum += value;
            running.count += 1;
            running.nonzero += usize::from(*value != 0.0);
        }
        Ok(())
    }

    /// After the last row.
    pub fn finish(&self) -> Result<(), Found> {
        match self.average {
            Some(found) if !self.is_average_ordinary => Err(found),
            _ => Ok(()),
        }
    }
}
