//! One reading of a file, from its first row to its last batch.

use std::sync::Arc;

use super::body::{Body, Extra};
use super::cells::ColumnReader;
use super::fault::RecordFault;
use super::layout::FileLayout;
use super::plain::{PlainRows, RowPattern};
use super::totals::{Found, Totals};
use super::{Csv, marks};
use crate::data::{BATCH_ROWS, Batch, Numbering, Request, names_of, positions_in};
use crate::error::{Error, Result};

pub(super) struct Reading<'a> {
    file: &'a Csv,
    columns: &'a [Request],
    totals: Totals,
    /// They hold the rows of the next batch, which are on these lines.
    readers: Vec<ColumnReader>,
    lines: Vec<u64>,
    visit: &'a mut dyn FnMut(Batch) -> Result<()>,
}

impl<'a> Reading<'a> {
    pub fn run(
        file: &'a Csv,
        columns: &'a [Request],
        visit: &'a mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let layout = FileLayout::find(file, &names_of(columns))?;
        let positions = positions_in(&layout.names, columns)?;
        let extra = Extra::find(file, &layout)?;
        let sample = Body::new(file, &layout, extra)?;
        let marks = marks::find(file, sample, layout.separator, columns, &positions)?;
        let reader = |(request, marks)| ColumnReader::new(request, marks, file.missing.clone());
        let readers = columns.iter().zip(marks).map(reader).collect();
        let totals = Totals::new(columns.len());
        let reading = Self { file, columns, totals, readers, lines: Vec::new(), visit };
        reading.read(Body::new(file, &layout, extra)?, layout.separator, &positions)
    }

    /// The columns are at these positions among the header's names.
    fn read(mut self, mut body: Body<'_>, separator: u8, positions: &[usize]) -> Result<()> {
        let file = self.file;
        let located = |fault| file.located(fault, None);
        let roles = body.roles(positions);
        let pattern_of = |readers: &[_]| Arc::new(RowPattern::new(separator, &roles, readers));
        let mut pattern = pattern_of(&self.readers);
        let mut numbers = Vec::new();
        loop {
            if body.records.is_between_blocks() {
                if !pattern.is_up_to(&self.readers) {
                    pattern = pattern_of(&self.readers);
                }
                if let Some(rows) = body.records.take_plain(&pattern).map_err(located)? {
                    self.add_plain(&rows, body.line())?;
                    continue;
                }
            }
            if !body.advance().map_err(located)? {
                return self.finish(&body);
            }
            for line in body.empty_rows.clone() {
                self.add_row(line, |_| "", false)?;
            }
            self.add_row(body.line(), |k| body.cell(positions[k]), false)?;
            let last_of = |reader: &ColumnReader| *reader.numbers().last().unwrap_or(&f64::NAN);
            numbers.clear();
            numbers.extend(self.readers.iter().map(last_of));
            let seen = self.totals.see_row(body.line(), &numbers, || body.cells());
            seen.map_err(|found| self.not_an_observation(found))?;
        }
    }

    fn finish(mut self, body: &Body<'_>) -> Result<()> {
        self.totals.finish().map_err(|found| self.not_an_observation(found))?;
        self.hand_over(false)?;
        for line in body.empty_rows.clone() {
            self.add_row(line, |_| "", true)?;
        }
        self.hand_over(true)
    }

    /// `cell` gives each column's.
    #[inline]
    fn add_row<'b>(
        &mut self,
        line: u64,
        cell: impl Fn(usize) -> &'b str,
        is_padding: bool,
    ) -> Result<()> {
        if self.lines.len() == BATCH_ROWS {
            self.hand_over(is_padding)?;
        }
        for (k, reader) in self.readers.iter_mut().enumerate() {
            let located = |fault| self.file.located(fault, Some(&self.columns[k].name));
            reader.push(cell(k), line).map_err(located)?;
        }
        self.lines.push(line);
        Ok(())
    }

    /// The batches come out the same as if the rows were added one by one.
    fn add_plain(&mut self, rows: &PlainRows, last_line: u64) -> Result<()> {
        self.totals.see_ordinary_rows(rows.count, last_line, &rows.sums);
        let first_line = last_line + 1 - rows.count as u64;
        let mut start = 0;
        while start < rows.count {
            if self.lines.len() == BATCH_ROWS {
                self.hand_over(false)?;
            }
            let end = rows.count.min(start + BATCH_ROWS - self.lines.len());
            for (reader, more) in self.readers.iter_mut().zip(&rows.readers) {
                reader.append(more, start..end);
            }
            self.lines.extend(first_line + start as u64..first_line + end as u64);
            start = end;
        }
        Ok(())
    }

    fn hand_over(&mut self, is_padding: bool) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let batch = Batch::new(self.readers.iter_mut().map(ColumnReader::take).collect())?;
        let numbering = Numbering::Lines(std::mem::take(&mut self.lines));
        (self.visit)(Batch { numbering, is_padding, ..batch })
    }

    fn not_an_observation(&self, Found { line, column, what }: Found) -> Error {
        let reason =
            format!("it is the {what} of the rows above, and not an observation; delete the line");
        self.file.located(RecordFault { line, reason }, Some(&self.columns[column].name))
    }
}
