//! The combinations of several columns' values, as the labels of one.

use foldhash::HashMap;

use super::{Column, spelling};

impl Column {
    /// There is at least one column. A combination is spelled once, however many rows have it.
    pub(crate) fn combined(columns: &[&Self]) -> Self {
        let mut numbers = vec![0; columns[0].rows()];
        for column in columns {
            match column {
                Self::Numbers(values) => {
                    refine(&mut numbers, values.iter().map(|own| own.to_bits()))
                }
                Self::Labels(labels) => refine(&mut numbers, labels.codes.iter()),
                Self::Flags(flags) => refine(&mut numbers, flags.iter()),
            }
        }
        let mut names = Vec::new();
        for (row, &number) in numbers.iter().enumerate() {
            if number as usize == names.len() {
                names.push(spelling::joined(columns.iter().map(|column| column.text(row))));
            }
        }
        Self::Labels(names.iter().collect())
            .select(numbers.into_iter().map(|number| number as usize))
    }
}

/// Gives rows one number only if they had one, and have one key. Numbers go in the order in which they come.
pub(crate) fn refine<K: std::hash::Hash + Eq>(numbers: &mut [u32], keys: impl Iterator<Item = K>) {
    let mut seen = HashMap::default();
    for (number, key) in numbers.iter_mut().zip(keys) {
        let next = seen.len() as u32;
        *number = *seen.entry((*number, key)).or_insert(next);
    }
}
