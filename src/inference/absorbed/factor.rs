//! Each row's level of a grouping, and each level's rows.

use std::ops::Range;

use ndarray::ArrayView1;

/// Levels are numbered from 0, and each has a row. A level has an effect for each column: any
/// intercept, and then the slopes.
#[derive(Clone, Debug)]
pub(crate) struct Factor {
    pub codes: Vec<u32>,
    pub levels: usize,
    pub has_intercept: bool,
    /// Each has an entry for each row. Once they are swept they are [orthogonal](super::slopes).
    pub slopes: Vec<Vec<f64>>,
}

impl Factor {
    /// With an intercept alone.
    pub fn new(codes: Vec<u32>, levels: usize) -> Self {
        Self { codes, levels, has_intercept: true, slopes: Vec::new() }
    }

    /// Numbers the codes afresh, in the order in which they come. They are below `limit`.
    pub fn renumbered(mut codes: Vec<u32>, limit: usize) -> Self {
        let mut numbers = vec![None; limit];
        let mut levels = 0;
        for code in &mut codes {
            *code = *numbers[*code as usize].get_or_insert_with(|| {
                levels += 1;
                levels - 1
            });
        }
        Self::new(codes, levels as usize)
    }

    pub fn level(&self, row: usize) -> usize {
        self.codes[row] as usize
    }

    pub fn first_slope(&self) -> usize {
        self.has_intercept.into()
    }

    /// The number of its columns.
    pub fn size(&self) -> usize {
        self.first_slope() + self.slopes.len()
    }

    /// They go level after level.
    pub fn effects(&self) -> usize {
        self.levels * self.size()
    }

    /// `None` for the intercept.
    pub fn column(&self, column: usize) -> Option<&[f64]> {
        Some(&self.slopes[column.checked_sub(self.first_slope())?])
    }

    pub fn entry(&self, row: usize, column: usize) -> f64 {
        self.column(column).map_or(1.0, |slope| slope[row])
    }

    /// Each effect that a row has, and its entry there.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let first = self.level(row) * self.size();
        (0..self.size()).map(move |column| (first + column, self.entry(row, column)))
    }

    /// Each level's total weight.
    pub fn totals(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut totals = vec![0.0; self.levels];
        for (row, &code) in self.codes.iter().enumerate() {
            totals[code as usize] += weights.map_or(1.0, |weights| weights[row]);
        }
        totals
    }

    /// Each level's weighted mean of some values times some others, which are ones if there are none.
    pub fn mean_products(
        &self,
        values: &[f64],
        others: Option<&[f64]>,
        weights: Option<&[f64]>,
        totals: &[f64],
    ) -> Vec<f64> {
        let mut sums = vec![0.0; self.levels];
        for (row, (value, &code)) in values.iter().zip(&self.codes).enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            sums[code as usize] += weight * value * others.map_or(1.0, |others| others[row]);
        }
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum /= total;
        }
        sums
    }

    /// Takes from each row's value its entry in a column, times its level's multiple.
    pub fn subtract(&self, column: usize, multiples: &[f64], values: &mut [f64]) {
        let entries = self.column(column);
        for (row, (value, &code)) in values.iter_mut().zip(&self.codes).enumerate() {
            *value -= multiples[code as usize] * entries.map_or(1.0, |entries| entries[row]);
        }
    }

    /// The same levels and columns in these rows.
    pub fn select(&self, rows: &[u32]) -> Self {
        let slopes = self.slopes.iter().map(|slope| picked(slope, rows)).collect();
        Self { codes: picked(&self.codes, rows), slopes, ..*self }
    }

    /// Whether each of its levels lies within one of another's.
    pub fn is_nested_in(&self, other: &Self) -> bool {
        let mut outer = vec![None; self.levels];
        let mut rows = self.codes.iter().zip(&other.codes);
        rows.all(|(&own, other)| outer[own as usize].get_or_insert(other) == &other)
    }

    pub fn members(&self) -> Members {
        let mut starts = vec![0; self.levels + 1];
        // A panel is often in order, and then counting in memory would wait on itself at every row.
        if self.codes.is_sorted() {
            for (end, &code) in (1..).zip(&self.codes) {
                starts[code as usize + 1] = end;
            }
            return Members { starts, rows: (0..self.codes.len() as u32).collect() };
        }
        for &code in self.codes.iter() {
            starts[code as usize + 1] += 1;
        }
        for level in 0..self.levels {
            starts[level + 1] += starts[level];
        }
        let mut next = starts.clone();
        let mut rows = vec![0; self.codes.len()];
        for (row, &code) in (0..).zip(&self.codes) {
            rows[next[code as usize]] = row;
            next[code as usize] += 1;
        }
        Members { starts, rows }
    }
}

/// The rows, sorted by level.
pub(crate) struct Members {
    starts: Vec<usize>,
    rows: Vec<u32>,
}

impl Members {
    pub fn of(&self, level: usize) -> &[u32] {
        &self.rows[self.starts[level]..self.starts[level + 1]]
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// One value for each row, in their order.
    pub fn in_order<T: Copy>(&self, values: &[T]) -> Vec<T> {
        picked(values, &self.rows)
    }

    /// Where each level's are among all the rows.
    pub fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.places().map(|places| &self.rows[places])
    }
}

fn picked<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// Where each factor's effects start when all are numbered in turn, and last their number.
pub(super) fn starts(factors: &[&Factor]) -> Vec<usize> {
    let mut starts = vec![0];
    for factor in factors {
        starts.push(starts[starts.len() - 1] + factor.effects());
    }
    starts
}

/// What some effects of all the factors add to each row.
pub(super) fn sums(factors: &[&Factor], effects: ArrayView1<'_, f64>) -> Vec<f64> {
    let mut sums = vec![0.0; factors[0].codes.len()];
    for (factor, start) in factors.iter().zip(starts(factors)) {
        for column in 0..factor.size() {
            let negated = |level: usize| -effects[start + level * factor.size() + column];
            factor.subtract(column, &Vec::from_iter((0..factor.levels).map(negated)), &mut sums);
        }
    }
    sums
}

/// For each level of each factor in turn, the lowest level that rows join it to.
pub(super) fn connected_parts(factors: &[&Factor]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut level: usize) -> usize {
        while parents[level] != level {
            parents[level] = parents[parents[level]];
            level = parents[level];
        }
        level
    }
    let first = factors[0];
    let mut parents: Vec<usize> = (0..first.levels).collect();
    for factor in &factors[1..] {
        let start = parents.len();
        parents.extend(start..start + factor.levels);
        for row in 0..first.codes.len() {
            let one = root(&mut parents, first.level(row));
            let other = root(&mut parents, start + factor.level(row));
            parents[one.max(other)] = one.min(other);
        }
    }
    (0..parents.len()).map(|level| root(&mut parents, level)).collect()
}
