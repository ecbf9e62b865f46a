//! Adds a batch of rows to a factor, each segment by the fastest way that is safe for it.

use std::ops::Range;

use super::factor::{Factor, round_to_spread};
use super::householder::stack_with;
use super::rows::Source;
use super::segment::{Refusal, Segment};
use crate::error::check::MAX_MAGNITUDE;

/// Rows that choose an origin.
const PILOT_ROWS: usize = 64;

/// Some entry is not finite or is too large. Finding it is left to the caller.
#[derive(Debug)]
pub(crate) struct BadEntry;

/// Adds the rows, and returns whether the factor's first column is still an intercept. After an
/// error the factor is to be thrown away.
pub(crate) fn absorb(
    factor: &mut Factor,
    has_intercept: bool,
    source: &dyn Source,
) -> Result<bool, BadEntry> {
    factor.apply_scale();
    Update { factor, has_intercept, source }.run()
}

struct Update<'a> {
    factor: &'a mut Factor,
    has_intercept: bool,
    source: &'a dyn Source,
}

impl Update<'_> {
    fn run(mut self) -> Result<bool, BadEntry> {
        let (count, width) = (self.source.count(), self.factor.columns() + 1);

        // A factor that has never been fed is a poor guide to the basis, so start small.
        let mut length = if self.factor.r[[0, 0]] == 0.0 { 1024.max(32 * width) } else { 1 << 14 };
        // Long segments repay their overhead and feed many threads. Short ones are cheap to read
        // again.
        let longest = ((1 << 21) / width).max(256 * width).max(count / 16).min(1 << 22);
        let mut start = 0;
        while start < count {
            length = length.max(32 * width);
            let end = if count - start < length + length / 2 { count } else { start + length };
            if self.has_intercept {
                self.choose_origin(start..end);
            }
            self.add_segment(start..end)?;
            if self.has_intercept {
                self.factor.recenter();
            }
            start = end;
            length = (16 * length).min(longest);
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
        let (mut pilot, mut row) = (Vec::new(), vec![0.0; width]);
        for i in rows {
            if self.source.read(i, &mut row) > heaviest / 8.0 {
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
            let trimmed = ((column.len() - 1) / 2).min(column.len().div_ceil(10));
            let kept = &column[trimmed..column.len() - trimmed];
            let mean = kept[0] + kept.iter().map(|v| v - kept[0]).sum::<f64>() / kept.len() as f64;
            let spread = (kept[kept.len() - 1] - kept[0]) / 16.0;
            self.factor.move_column(j, round_to_spread(mean, spread));
        }
    }

    fn lose_intercept(&mut self) {
        self.has_intercept = false;
        self.factor.drop_intercept();
    }

    fn add_segment(&mut self, rows: Range<usize>) -> Result<(), BadEntry> {
        // The fast path has an O(p³) overhead that only enough rows repay.
        if rows.len() < 256.max(self.factor.columns() * 3 / 2) {
            return self.reflect(rows);
        }
        let (factor, source, expects_intercept) = (&*self.factor, self.source, self.has_intercept);
        match (Segment { factor, source, rows: rows.clone(), expects_intercept }).absorb() {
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
            row.iter_mut().for_each(|entry| *entry *= root);
        });
        Ok(())
    }
}
