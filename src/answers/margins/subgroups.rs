//! Rows that agree in some columns.

use foldhash::HashMap;
use ndarray::Array1;

use crate::data::{Column, Levels, Memo};
use crate::error::{Result, check};
use crate::formula::Kept;

/// A column with more values than this is a measurement.
const MOST_SUBGROUPS: usize = 100_000;

/// Numbers the combinations of an earlier number and one more key, as they appear.
#[derive(Default)]
struct Combinations(HashMap<(u32, u64), u32>);

impl Combinations {
    fn refine(&mut self, numbers: &mut [u32], keys: impl Iterator<Item = u64>) {
        for (number, key) in numbers.iter_mut().zip(keys) {
            let next = self.0.len() as u32;
            *number = *self.0.entry((*number, key)).or_insert(next);
        }
    }
}

struct SubgroupColumn {
    input: usize,
    levels: Levels,
    memo: Memo,
    combinations: Combinations,
}

/// The subgroups of a whole reading.
pub(super) struct Subgroups {
    columns: Vec<SubgroupColumn>,
    /// Each one's level of each column.
    members: Vec<Vec<u32>>,
}

/// A subgroup's number, and its value in each column.
pub(super) struct Subgroup {
    pub number: usize,
    pub values: Vec<String>,
}

impl Subgroups {
    pub fn new(inputs: &[usize]) -> Self {
        let column = |&input: &usize| SubgroupColumn {
            input,
            levels: Levels::default(),
            memo: Memo::default(),
            combinations: Combinations::default(),
        };
        Self { columns: inputs.iter().map(column).collect(), members: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// That of each row.
    pub fn numbers(&mut self, kept: &Kept) -> Result<Vec<u32>> {
        let mut numbers = vec![0; kept.rows()];
        let mut codes = Vec::new();
        for SubgroupColumn { input, levels, memo, combinations } in &mut self.columns {
            let own = levels.learn(&kept.columns[*input], memo);
            combinations.refine(&mut numbers, own.iter().copied().map(u64::from));
            codes.push(own);
        }
        for (row, &number) in numbers.iter().enumerate() {
            if number as usize == self.members.len() {
                self.members.push(codes.iter().map(|own| own[row]).collect());
            }
        }
        check::at_most("subgroups", self.len(), MOST_SUBGROUPS)?;
        Ok(numbers)
    }

    /// In the order of the first column's levels, and then of the next's.
    pub fn in_order(&self) -> Vec<Subgroup> {
        let mut numbers: Vec<usize> = (0..self.len()).collect();
        for (k, column) in self.columns.iter().enumerate().rev() {
            let mut ranks = vec![0; column.levels.names().len()];
            for (rank, level) in column.levels.order().into_iter().enumerate() {
                ranks[level] = rank;
            }
            numbers.sort_by_key(|&number| ranks[self.members[number][k] as usize]);
        }
        let name =
            |(column, &code): (&SubgroupColumn, &u32)| column.levels.names()[code as usize].clone();
        let values =
            |number: usize| self.columns.iter().zip(&self.members[number]).map(name).collect();
        numbers.into_iter().map(|number| Subgroup { number, values: values(number) }).collect()
    }
}

/// For each row of a batch, a number that it shares with those of its subgroup that agree with it in
/// these inputs. The numbers count up as they appear.
fn alike(kept: &Kept, subgroups: &[u32], inputs: &[usize]) -> Vec<u32> {
    let mut numbers = vec![0; kept.rows()];
    let mut refine =
        |keys: &mut dyn Iterator<Item = u64>| Combinations::default().refine(&mut numbers, keys);
    refine(&mut subgroups.iter().copied().map(u64::from));
    for &input in inputs {
        match &kept.columns[input] {
            Column::Numbers(values) => refine(&mut values.iter().map(|value| value.to_bits())),
            Column::Labels(labels) => refine(&mut labels.codes.iter().copied().map(u64::from)),
            Column::Flags(flags) => refine(&mut flags.iter().map(|flag| flag.map_or(2, u64::from))),
        }
    }
    numbers
}

/// The rows of a batch that are in one subgroup and agree in some inputs.
pub(super) struct Cells {
    of_row: Vec<u32>,
    /// The first row of each.
    pub firsts: Vec<usize>,
}

impl Cells {
    pub fn new(kept: &Kept, subgroups: &[u32], inputs: &[usize]) -> Self {
        let of_row = alike(kept, subgroups, inputs);
        let mut firsts = Vec::new();
        for (row, &cell) in of_row.iter().enumerate() {
            if cell as usize == firsts.len() {
                firsts.push(row);
            }
        }
        Self { of_row, firsts }
    }

    /// Each cell's total of its rows' values.
    pub fn totals(&self, values: &Array1<f64>) -> Array1<f64> {
        let mut totals = Array1::zeros(self.firsts.len());
        for (&cell, value) in self.of_row.iter().zip(values) {
            totals[cell as usize] += value;
        }
        totals
    }

    /// For each row, the value of its cell.
    pub fn spread_out(&self, values: &Array1<f64>) -> Array1<f64> {
        self.of_row.iter().map(|&cell| values[cell as usize]).collect()
    }
}
