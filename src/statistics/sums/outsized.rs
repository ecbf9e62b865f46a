//! Rows that lie a million times further out than all the others.
//!
//! Such a row fixes one direction. If a column in which it is ordinary is eliminated first, its
//! rounding error swamps what the other rows say about that column. So it is kept apart, and is
//! added when the factor is read, with a column in which it is large as the pivot.

use std::borrow::Cow;

use ndarray::{Axis, s};

use super::Sums;
use crate::numerics::linalg;
use crate::numerics::linalg::{Factor, RowSource};

/// A row is outsized if an entry is this many times its column's norm. Below that, adding it costs
/// the other rows at most a digit or two.
const RATIO: f64 = 1e6;

/// A batch is searched for rows at this share of that ratio, since its columns' norms are estimates.
const SEARCH_SHARE: f64 = 0.25;

/// More rows than this are no exception: the earlier ones were small.
const MAX_OUTSIZED: usize = 8;

/// `[x y]` as it was given, and the square root of its weight.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HeldRow {
    pub row: Vec<f64>,
    pub root: f64,
}

/// An entry of an outsized row that could be its pivot.
struct LargeEntry {
    /// Its size over its column's norm.
    ratio: f64,
    row: usize,
    position: usize,
}

/// How the outsized rows are added.
struct Pivoting<'a> {
    /// From the largest down.
    rows: Vec<&'a HeldRow>,
    /// The position in which each is large, for as many as have one of their own.
    pivots: Vec<usize>,
}

impl Sums {
    /// Adds a row whose constants have been noted: to the factor, or beside it.
    #[inline]
    pub(super) fn place(&mut self, row: &mut [f64], root: f64) {
        if self.is_outsized(row, root) {
            self.outsized.push(HeldRow { row: row.to_vec(), root });
        } else {
            self.fold(row, root);
        }
        if !self.outsized.is_empty() {
            self.settle();
        }
    }

    /// Adds the rows that the others have caught up with.
    pub(super) fn settle(&mut self) {
        let crowded = self.outsized.len() > MAX_OUTSIZED;
        while let Some(i) =
            self.outsized.iter().position(|held| crowded || !self.is_outsized(&held.row, held.root))
        {
            let HeldRow { mut row, root } = self.outsized.remove(i);
            self.fold(&mut row, root);
        }
    }

    #[inline]
    fn is_outsized(&self, row: &[f64], root: f64) -> bool {
        let Factor { r, scale, frame } = &self.factor;
        let entries = linalg::entries(r);
        let width = row.len();
        // A row that is merely heavy, or fresh among forgotten ones, is not far out.
        let first = usize::from(self.intercept().is_some());
        let multiple = (root / scale).min(if first == 1 { entries[0] } else { 1.0 }) / RATIO;
        let size = |j: usize| multiple * row[frame.column_at(j)].abs();
        // A pivot is no larger than its column's norm, and nearly every row is far below the pivots.
        let pivots = entries.iter().step_by(width + 1);
        let is_below = |(pivot, entry): (&f64, &f64)| multiple * entry.abs() <= *pivot;
        if frame.lead == 0 && pivots.zip(row).fold(true, |all, pair| all & is_below(pair)) {
            return false;
        }
        let is_past_pivot = |&j: &usize| size(j) > entries[j * (width + 1)];
        let is_past_norm = |j: usize| {
            let offset = entries[0] * frame.origin[j].abs();
            let norm = linalg::norm(r.slice(s![..=j, j])).max(offset);
            norm > 0.0 && size(j) > norm
        };
        (first..width).filter(is_past_pivot).any(is_past_norm)
    }

    /// The one row behind the factor, if there is no other.
    pub(super) fn single_row(&self) -> Option<HeldRow> {
        self.has_single_row().then(|| {
            let mut row = vec![0.0; self.factor.columns() + 1];
            row[0] = 1.0;
            self.factor.frame.unshift(&mut row);
            HeldRow { row, root: self.factor.lead_norm() }
        })
    }

    /// The single row, if it is outsized beside this one.
    #[inline]
    pub(super) fn single_row_dwarfing(&self, row: &[f64]) -> Option<HeldRow> {
        let frame = &self.factor.frame;
        let dwarfs = |j: usize| {
            let entry = row[frame.column_at(j)].abs();
            entry > 0.0 && frame.origin[j].abs() > RATIO * entry
        };
        if self.has_single_row() && (1..row.len()).any(dwarfs) { self.single_row() } else { None }
    }

    /// Every column of a single row is constant, so that only the intercept is left in the factor.
    #[inline]
    fn has_single_row(&self) -> bool {
        let r = linalg::entries(&self.factor.r);
        r[r.len() - 1] == 0.0
            && r[0] > 0.0
            && self.intercept().is_some()
            && r[1..].iter().all(|&entry| entry == 0.0)
    }

    /// The factor of all the rows, with the intercept first whatever that costs.
    pub fn folded(&self) -> Cow<'_, Factor> {
        if self.outsized.is_empty() && self.factor.scale == 1.0 {
            return Cow::Borrowed(&self.factor);
        }
        let mut all = self.clone();
        for held in self.outsized.iter() {
            all.fold(&mut held.row.clone(), held.root);
        }
        all.factor.apply_scale();
        Cow::Owned(all.factor)
    }

    /// The factor of all the rows that is best to solve with.
    pub fn pivoted(&self, keep_origin: bool) -> Factor {
        let mut factor = self.factor.clone();
        factor.apply_scale();
        if !keep_origin {
            factor.clear_origin();
        }
        if self.outsized.is_empty() {
            return factor;
        }
        let Pivoting { rows, pivots } = self.choose_pivots(&factor);
        let mut order: Vec<usize> = (0..=factor.columns()).collect();
        for (k, pivot) in pivots.into_iter().enumerate() {
            let at = order.iter().position(|&j| j == pivot).unwrap_or(k);
            order.swap(k, at);
            factor.frame.pivots.push(at);
        }
        factor.r = linalg::triangularize(&factor.r.select(Axis(1), &order));
        for held in rows {
            factor.add_row(&mut held.row.clone(), held.root);
        }
        factor
    }

    /// Whether each outsized row fixes a direction, so that its rounding reaches no residual.
    pub fn outsized_rows_fit_exactly(&self) -> bool {
        self.outsized.is_empty()
            || self.choose_pivots(&self.factor).pivots.len() == self.outsized.len()
    }

    fn choose_pivots(&self, factor: &Factor) -> Pivoting<'_> {
        let norms = factor.column_norms();
        let mut entries = Vec::new();
        for (i, held) in self.outsized.iter().enumerate() {
            let mut row = held.row.clone();
            factor.frame.shift(&mut row);
            for (j, entry) in row[..factor.columns()].iter().enumerate() {
                let ratio = held.root * entry.abs() / norms[j];
                // A column that no other row has will do, if there is no better.
                let ratio = if ratio.is_infinite() { RATIO.sqrt() } else { ratio };
                if ratio >= RATIO.sqrt() {
                    entries.push(LargeEntry { ratio, row: i, position: j });
                }
            }
        }
        entries.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
        let mut rows = Vec::new();
        let mut pivots = Vec::new();
        for LargeEntry { row, position, .. } in entries {
            if !rows.contains(&row) && !pivots.contains(&position) {
                rows.push(row);
                pivots.push(position);
            }
        }
        let others = (0..self.outsized.len()).filter(|i| !rows.contains(i));
        let rows = rows.iter().copied().chain(others).map(|i| &self.outsized[i]).collect();
        Pivoting { rows, pivots }
    }
}

/// The rows of a batch that may be outsized, given the factor before and after it.
pub(super) fn find(before: &Factor, after: &Factor, rows: &dyn RowSource) -> Vec<usize> {
    let norms_of = |factor: &Factor| {
        let norms = factor.with_offsets(&factor.column_norms());
        let mut given: Vec<f64> =
            (0..norms.len()).map(|j| norms[factor.frame.position_of(j)]).collect();
        given[factor.frame.lead] *= factor.frame.unit.abs();
        given
    };
    let mut sizes = norms_of(before);
    if sizes.iter().all(|&size| size == 0.0) {
        let root_count = (rows.count() as f64).sqrt();
        sizes = typical_entries(rows, sizes.len()).iter().map(|size| size * root_count).collect();
    }
    let exceeds = |entries: &[f64], root: f64| {
        entries
            .iter()
            .zip(&sizes)
            .any(|(entry, &size)| size > 0.0 && root * entry.abs() > SEARCH_SHARE * RATIO * size)
    };
    let mut row = norms_of(after);
    if !exceeds(&row, 1.0) {
        return Vec::new();
    }
    let is_large = |&i: &usize| {
        let root = rows.read(i, &mut row);
        exceeds(&row, root)
    };
    let large: Vec<usize> = (0..rows.count()).filter(is_large).take(MAX_OUTSIZED + 1).collect();
    if large.len() <= MAX_OUTSIZED { large } else { Vec::new() }
}

/// For each column, the median size of its weighted entries in the first rows, zeros left out.
fn typical_entries(rows: &dyn RowSource, width: usize) -> Vec<f64> {
    /// Enough that their median is not that of the outsized rows.
    const PILOT_ROWS: usize = 2 * MAX_OUTSIZED + 1;
    let mut pilot = Vec::new();
    let mut row = vec![0.0; width];
    for i in 0..rows.count().min(PILOT_ROWS) {
        let root = rows.read(i, &mut row);
        pilot.extend(row.iter().map(|entry| root * entry.abs()));
    }
    let median = |j: usize| {
        row.clear();
        row.extend(pilot.iter().skip(j).step_by(width).filter(|&&size| size > 0.0));
        row.sort_unstable_by(f64::total_cmp);
        row.get(row.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
    };
    (0..width).map(median).collect()
}
