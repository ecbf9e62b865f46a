//! Remembers what a reading's values have turned out to be, so that each is looked up once.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Column, Labels};

/// Whole numbers below this, as most codes are, index a table of at most 4 MB.
const TABLE_LENGTH: u32 = 1 << 20;

/// What a table has for a value that has not been seen.
const UNSEEN: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Memo {
    of_whole_numbers: Vec<u32>,
    /// By their bits.
    of_other_numbers: HashMap<u64, u32>,
    distinct_numbers: usize,
    of_flags: [Option<u32>; 2],
    texts: Option<Arc<[String]>>,
    of_texts: Vec<u32>,
}

impl Memo {
    /// How many different numbers it has seen.
    pub(super) fn distinct_numbers(&self) -> usize {
        self.distinct_numbers
    }

    /// Each row's index, from a function of the row that is called once for each distinct value.
    /// Stops at the first row for which that gives none.
    pub(super) fn codes(
        &mut self,
        column: &Column,
        mut index: impl FnMut(usize) -> Option<u32>,
    ) -> Result<Vec<u32>, usize> {
        let mut found = vec![0; column.rows()];
        match column {
            Column::Numbers(values) => {
                for (row, (found, &value)) in found.iter_mut().zip(values).enumerate() {
                    let known = self.of_number(value);
                    *found = *known;
                    if *found == UNSEEN {
                        *found = index(row).ok_or(row)?;
                        *known = *found;
                        self.distinct_numbers += 1;
                    }
                }
            }
            Column::Flags(flags) => {
                for (row, (found, &flag)) in found.iter_mut().zip(flags).enumerate() {
                    let known = &mut self.of_flags[usize::from(flag == Some(true))];
                    *known = known.or_else(|| index(row));
                    *found = known.ok_or(row)?;
                }
            }
            Column::Labels(Labels { texts, codes, .. }) => {
                let of_texts = self.of_texts(texts);
                for (row, (found, &code)) in found.iter_mut().zip(codes).enumerate() {
                    let known = &mut of_texts[code as usize];
                    if *known == UNSEEN {
                        *known = index(row).ok_or(row)?;
                    }
                    *found = *known;
                }
            }
        }
        Ok(found)
    }

    /// 0 and −0 are one value.
    #[inline]
    fn of_number(&mut self, value: f64) -> &mut u32 {
        let whole = value as u32;
        if f64::from(whole) != value || whole >= TABLE_LENGTH {
            return self.of_other_numbers.entry(value.to_bits()).or_insert(UNSEEN);
        }
        let place = whole as usize;
        if place >= self.of_whole_numbers.len() {
            self.of_whole_numbers.resize((place + 1).next_power_of_two(), UNSEEN);
        }
        &mut self.of_whole_numbers[place]
    }

    /// What it knows of texts is kept for as long as the batches share them.
    fn of_texts(&mut self, texts: &Arc<[String]>) -> &mut [u32] {
        if !self.texts.as_ref().is_some_and(|known| Arc::ptr_eq(known, texts)) {
            self.texts = Some(texts.clone());
            self.of_texts = vec![UNSEEN; texts.len()];
        }
        &mut self.of_texts
    }
}
