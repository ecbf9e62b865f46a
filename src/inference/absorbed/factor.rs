//! Each row's level of a grouping, and each level's rows.

use std::ops::Range;

/// Levels are numbered from 0, and each has a row.
#[derive(Clone, Debug, Default)]
pub(super) struct Factor {
    pub codes: Vec<u32>,
    pub levels: usize,
}

impl Factor {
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
        Self { codes, levels: levels as usize }
    }

    pub fn level(&self, row: usize) -> usize {
        self.codes[row] as usize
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
pub(super) struct Members {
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
        self.rows.iter().map(|&row| values[row as usize]).collect()
    }

    /// Where each level's are among all the rows.
    pub fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.places().map(|places| &self.rows[places])
    }
}

/// Where each factor's levels start when all are numbered in turn, and last their number.
pub(super) fn starts(factors: &[&Factor]) -> Vec<usize> {
    let mut starts = vec![0];
    for factor in factors {
        starts.push(starts[starts.len() - 1] + factor.levels);
    }
    starts
}
