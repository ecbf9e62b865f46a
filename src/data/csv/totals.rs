//! Notices a spreadsheet's row of totals or of averages, which would otherwise be fitted as an
//! observation. A firm may be called Total, so the arithmetic must hold as well as the word.

use ndarray::aview1;

use super::SAMPLE_ROWS;

const TOTALS: [&str; 10] =
    ["total", "totals", "subtotal", "sum", "gesamt", "summe", "somme", "totale", "合計", "合计"];

const AVERAGES: [&str; 7] = ["average", "avg", "mean", "mittelwert", "moyenne", "promedio", "平均"];

/// They may be shown rounded, and an average has fewer digits to spare.
const TOTAL_TOLERANCE: f64 = 1e-3;
const AVERAGE_TOLERANCE: f64 = 1e-2;

/// The total of one number is no evidence.
const MIN_TERMS: usize = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Running {
    sum: f64,
    count: usize,
    nonzero: usize,
}

impl Running {
    /// NaN is missing.
    pub fn of(values: &[f64]) -> Self {
        let present = || values.iter().filter(|value| !value.is_nan());
        // Only whether there are enough of these matters.
        let nonzero = present().filter(|&&value| value != 0.0).take(MIN_TERMS).count();
        match aview1(values).sum() {
            sum if sum.is_nan() => Self { sum: present().sum(), count: present().count(), nonzero },
            sum => Self { sum, count: values.len(), nonzero },
        }
    }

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

/// The first two words of a cell that starts with a letter.
fn leading_words(cell: &str) -> impl Iterator<Item = &str> {
    let count = if cell.starts_with(char::is_alphabetic) { 2 } else { 0 };
    cell.split(|c: char| !c.is_alphabetic()).take(count)
}

fn is_among(own: &str, words: &[&str]) -> bool {
    words.iter().any(|word| own.eq_ignore_ascii_case(word))
}

fn has_word<'a>(cells: impl Iterator<Item = &'a str>, words: &[&str]) -> bool {
    cells.flat_map(leading_words).any(|own| is_among(own, words))
}

/// Whether a cell could mark its row as one of totals or of averages.
pub(super) fn is_summary_label(cell: &str) -> bool {
    let mut leading = leading_words(cell);
    leading.any(|own| is_among(own, &TOTALS) || is_among(own, &AVERAGES))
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

    /// For rows that end on this line, and in which no cell [is a label](is_summary_label) of theirs.
    pub fn see_ordinary_rows(&mut self, count: usize, line: u64, sums: &[Running]) {
        self.rows += count;
        self.average.take_if(|average| line > average.line + FOOTER_ROWS);
        for (running, more) in self.columns.iter_mut().zip(sums) {
            running.sum += more.sum;
            running.count += more.count;
            running.nonzero += more.nonzero;
        }
    }

    /// After the last row.
    pub fn finish(&self) -> Result<(), Found> {
        match self.average {
            Some(found) if !self.is_average_ordinary => Err(found),
            _ => Ok(()),
        }
    }
}
