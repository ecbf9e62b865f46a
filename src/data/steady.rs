//! Notices a source that changes between readings.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::{Batch, Column, Request, Source};
use crate::error::{Error, Result};

/// A source whose every whole reading is compared with the earlier ones.
pub(crate) struct Steady<'a> {
    source: &'a dyn Source,
    earlier: RefCell<Earlier>,
}

#[derive(Default)]
struct Earlier {
    rows: Option<usize>,
    hashes: HashMap<Request, u64>,
}

impl<'a> Steady<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        Self { source, earlier: RefCell::default() }
    }
}

fn changed(how: String) -> Error {
    let reason =
        format!("it changed while it was being read: {how}; use a copy that stays as it is");
    Error::data("the source", reason)
}

impl Source for Steady<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.source.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        if !self.source.can_change() {
            return self.source.read(columns, visit);
        }
        let expected = self.earlier.borrow().rows;
        let mut rows = 0;
        let mut hashes = vec![0u64; columns.len()];
        self.source.read(columns, &mut |batch| {
            for (hash, column) in hashes.iter_mut().zip(&batch.columns) {
                *hash = hash.wrapping_add(hash_of(column, rows));
            }
            rows += batch.rows();
            match expected {
                Some(before) if rows > before => {
                    Err(changed(format!("it had {before} rows, and then more")))
                }
                _ => visit(batch),
            }
        })?;
        let mut earlier = self.earlier.borrow_mut();
        let before = *earlier.rows.get_or_insert(rows);
        if rows != before {
            return Err(changed(format!("it had {before} rows, and then {rows}")));
        }
        for (request, hash) in columns.iter().zip(hashes) {
            if *earlier.hashes.entry(request.clone()).or_insert(hash) != hash {
                return Err(changed(format!("the column {:?} has other values", request.name)));
            }
        }
        Ok(())
    }

    fn can_change(&self) -> bool {
        self.source.can_change()
    }
}

/// A sum over the values that are not missing, so that the batches' lengths do not matter.
fn hash_of(column: &Column, first_row: usize) -> u64 {
    match column {
        Column::Numbers(values) => {
            // Round numbers differ only in their high bits, which a product would lose.
            let spread = |bits: u64| bits ^ (bits >> 32);
            let code = |value: &f64| if value.is_nan() { 0 } else { !spread(value.to_bits()) };
            weighted_sum(values.iter().map(code), first_row)
        }
        Column::Labels(labels) => {
            let hash =
                |text: &str| u64::from(!text.is_empty()) * FixedState::default().hash_one(text);
            if labels.texts.len() > labels.codes.len() {
                return weighted_sum(labels.iter().map(hash), first_row);
            }
            let hashes: Vec<u64> = labels.texts.iter().map(|text| hash(text)).collect();
            let code = |&code: &u32| hashes.get(code as usize).copied().unwrap_or(0);
            weighted_sum(labels.codes.iter().map(code), first_row)
        }
        Column::Flags(flags) => {
            let code = |flag: &Option<bool>| flag.map_or(0, |flag| 1 + u64::from(flag));
            weighted_sum(flags.iter().map(code), first_row)
        }
    }
}

/// Each row has an odd multiplier of its own, so that no change in one row leaves the sum as it is.
fn weighted_sum(codes: impl Iterator<Item = u64>, first_row: usize) -> u64 {
    let mut multiplier = 2 * first_row as u64 + 1;
    let mut sum = 0u64;
    for code in codes {
        sum = sum.wrapping_add(code.wrapping_mul(multiplier));
        multiplier += 2;
    }
    sum
}
