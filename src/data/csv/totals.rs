//! Notices a spreadsheet's last row of totals, which would otherwise be fitted as an observation.

use crate::data::Column;

/// How such a row begins. A firm may have one of these names, so the sums must hold too.
const LABELS: [&str; 7] = ["total", "grand total", "sum", "gesamt", "somme", "合計", "合计"];

/// The totals may be shown rounded.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, Copy, Default)]
struct Running {
    sum: f64,
    nonzero: usize,
    last: f64,
}

pub(super) struct Totals {
    columns: Vec<Running>,
    /// The line of the last row so far, if it begins as a row of totals does.
    labelled: Option<u64>,
}

impl Totals {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![Running::default(); columns], labelled: None }
    }

    #[inline]
    pub fn see_row(&mut self, line: u64, text: &str) {
        let begins = |label: &&str| {
            text.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label))
        };
        self.labelled =
            (text.starts_with(char::is_alphabetic) && LABELS.iter().any(begins)).then_some(line);
    }

    pub fn see_batch(&mut self, columns: &[Column]) {
        for (running, column) in self.columns.iter_mut().zip(columns) {
            let Column::Numbers(values) = column else { continue };
            for value in values.iter().filter(|value| value.abs() > 0.0) {
                (running.sum, running.nonzero) = (running.sum + value, running.nonzero + 1);
            }
            running.last = values[values.len() - 1];
        }
    }

    /// After the last batch: the line of the totals, and a column that shows them to be so.
    pub fn found(&self) -> Option<(u64, usize)> {
        let is_total = |&Running { sum, nonzero, last }: &Running| {
            nonzero > 2 && (sum - 2.0 * last).abs() < TOLERANCE * last.abs()
        };
        self.labelled.zip(self.columns.iter().position(is_total))
    }
}
