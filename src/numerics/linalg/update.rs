//! Adds a batch of rows to a factor, each segment by the fastest way that is safe for it.

use std::ops::Range;

use super::factor::{Factor, round_to_spread};
use super::householder::stack_with;
use super::rows::RowSource;
use super::segment::{Refusal, Segment};
use crate::error::check::MAX_MAGNITUDE;

/// Rows that choose an origin.
const PILOT_ROWS: usize = 64;

/// Of those, rows count whose weight has a root of at least this share of the largest.
const HEAVY_SHARE: f64 = 0.125;

/// One in this many is trimmed from each end of their column.
const TRIMMED_ONE_IN: usize = 10;

/// The origin is rounded to about this share of their range.
const ORIGIN_RESOLUTION: f64 = 0.0625;

/// A segment has at least this many rows for each column, so that its O(p³) work is a small share.
const ROWS_PER_COLUMN: usize = 32;

/// A factor that has never been fed is a poor guide to the basis, so its first segment is short.
const FIRST_SEGMENT_IF_EMPTY: usize = 1024;
const FIRST_SEGMENT: usize = 1 << 14;

/// The rows so far are still a fair guide to a segment this many times as long as the last.
const SEGMENT_GROWTH: usize = 16;

/// Below this many rows, or 1.5 for each column, reflections beat the fast path's overhead.
const MIN_FAST_ROWS: usize = 256;

/// Long segments repay their overhead and feed many threads. Short ones are cheap to read again.
fn longest_segment(rows: usize, width: usize) -> usize {
    const ENTRIES: usize = 1 << 21;
    const ROWS_PER_COLUMN: usize = 256;
    const SEGMENTS: usize = 16;
    const MOST_ROWS: usize = 1 << 22;
    (ENTRIES / width).max(ROWS_PER_COLUMN * width).max(rows / SEGMENTS).min(MOST_ROWS)
}

/// Some entry is not finite or is too large. Finding it is left to the caller.
#[derive(Debug)]
pub(crate) struct BadEntry;

/// Adds the rows, and returns whether the factor's first column is still an intercept. After an
/// error the factor is to be thrown away.
pub(crate) fn absorb(
    factor: &mut Factor,
    has_intercept: bool,
    source: &dyn RowSource,
) -> Result<bool, BadEntry> {
    factor.apply_scale();
    Update { factor, has_intercept, source }.run()
}

struct Update<'a> {
    factor: &'a mut Factor,
    has_intercept: bool,
    source: &'a dyn RowSource,
}

impl Update<'_> {
    fn run(mut self) -> Result<bool, BadEntry> {
        let count = self.source.count();
        let width = self.factor.columns() + 1;

        let is_empty = self.factor.r[[0, 0]] == 0.0;
        let mut length = if is_empty { FIRST_SEGMENT_IF_EMPTY } else { FIRST_SEGMENT };
        let longest = longest_segment(count, width);
        let mut start = 0;
        while start < count {
            length = length.max(ROWS_PER_COLUMN * width);
            // A short remainder joins the segment before it.
            let end = if count - start < length + length / 2 { count } else { start + length };
            if self.has_intercept {
                self.choose_origin(start..end);
            }
            self.add_segment(start..end)?;
            if self.has_intercept {
                self.factor.recenter();
            }
            start = end;
            length = (SEGMENT_GROWTH * length).min(longest);
        }
        Ok(self.has_intercept)
    }

    /// Rows that outweigh all the earlier ones choose the origin: a trimmed mean of the first heavy
    /// ones, which neither an outlier nor a far row of little weight moves.
    fn choose_origin(&mut self, rows: Range<usize>) {
        let heaviest = self.source.largest_root(rows.clone());
        if heaviest <= self.factor.lead_norm() {
            return;
        }
        let width = self.factor.columns() + 1;
        let mut pilot = Vec::new();
        let mut row = vec![0.0; width];
        for i in rows {
            if self.source.read(i, &mut row) > HEAVY_SHARE * heaviest {
                pilot.extend_from_slice(&row);
                if pilot.len() == PILOT_ROWS * width {
                    break;
                }
            }
        }
        let mut column = Vec::with_capacity(PILOT_ROWS);
        for j in 1..width {
            column.clear();
            column.extend(pilot.iter().skip(self.factor.frame.column_at(j)).step_by(width));
            column.sort_unstable_by(f64::total_cmp);
            let trimmed = ((column.len() - 1) / 2).min(column.len().div_ceil(TRIMMED_ONE_IN));
            let kept = &column[trimmed..column.len() - trimmed];
            let mean = kept[0] + kept.iter().map(|v| v - kept[0]).sum::<f64>() / kept.len() as f64;
            let spread = ORIGIN_RESOLUTION * (kept[kept.len() - 1] - kept[0]);
            self.factor.move_column(j, round_to_spread(mean, spread));
        }
    }

    fn lose_intercept(&mut self) {
        self.has_intercept = false;
        self.factor.drop_intercept();
    }

    fn add_segment(&mut self, rows: Range<usize>) -> Result<(), BadEntry> {
        if rows.len() < MIN_FAST_ROWS.max(self.factor.columns() * 3 / 2) {
            return self.reflect(rows);
        }
        let factor = &*self.factor;
        let source = self.source;
        let expects_intercept = self.has_intercept;
        let segment = Segment { factor, source, rows: rows.clone(), expects_intercept };
        match segment.absorb() {
            Ok(r) if r.iter().all(|entry| entry.abs() <= MAX_MAGNITUDE) => {
                self.factor.r = r;
                Ok(())
            }
            Err(Refusal::NoIntercept) => {
                self.lose_intercept();
                self.add_segment(rows)
            }
            _ => self.reflect(rows),
        }
    }

    /// The path that is always safe.
    fn reflect(&mut self, rows: Range<usize>) -> Result<(), BadEntry> {
        let mut row = vec![0.0; self.factor.columns() + 1];
        for i in rows.clone() {
            let root = self.source.read(i, &mut row);
            if !row.iter().fold(true, |fine, entry| fine & (entry.abs() * root <= MAX_MAGNITUDE)) {
                return Err(BadEntry);
            }
            let frame = &self.factor.frame;
            if self.has_intercept && root > 0.0 && row[frame.lead] != frame.unit {
                self.lose_intercept();
            }
        }
        let Factor { r, frame, .. } = &mut *self.factor;
        stack_with(r, rows.len(), |i, row| {
            let root = self.source.read(rows.start + i, row);
            if root > 0.0 {
                frame.shift(row);
            }
            for entry in row.iter_mut() {
                *entry *= root;
            }
        });
        Ok(())
    }
}
