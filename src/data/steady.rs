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
}

/// A sum over the values that are not missing, so that the batches' lengths do not matter.
fn hash_of(column: &Column, first_row: usize) -> u64 {
    let hasher = FixedState::default();
    let mut sum = 0u64;
    let mut add = |row: usize, value: u64| {
        sum = sum.wrapping_add(hasher.hash_one((first_row + row, value)));
    };
    match column {
        Column::Numbers(values) => {
            for (row, value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                add(row, value.to_bits());
            }
        }
        Column::Labels(labels) => {
            for (row, text) in labels.iter().enumerate().filter(|(_, text)| !text.is_empty()) {
                add(row, hasher.hash_one(text));
            }
        }
        Column::Flags(flags) => {
            for (row, flag) in flags.iter().enumerate() {
                for &flag in flag.iter() {
                    add(row, flag.into());
                }
            }
        }
    }
    sum
}
