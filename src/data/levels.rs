//! Numbers the distinct values of a column, across all its batches.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::column::extend_order;
use super::spelling::{self, EXACT_INTEGERS};
use super::{Column, Labels, Moment};

/// Levels are told apart by their text, so no two codes merge through a float.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    names: Vec<String>,
    indices: HashMap<String, u32>,
    /// The order that the source declares, if any.
    declared: Option<Arc<[String]>>,
    /// The level that each value means, or `None` if it could mean several.
    meanings: OnceLock<HashMap<Meaning, Option<u32>>>,
}

/// What a name stands for, however it is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Meaning {
    /// The bits of a number, or of a date's days.
    Number(u64),
    Text(String),
}

impl Meaning {
    fn number(value: f64) -> Self {
        // Adding 0 turns −0 into 0.
        Self::Number((value + 0.0).to_bits())
    }
}

/// Remembers what a reading's values have turned out to be, so that each is looked up once.
#[derive(Default)]
pub(crate) struct Memo {
    numbers: HashMap<u64, u32>,
    texts: Option<Arc<[String]>>,
    of_texts: Vec<u32>,
}

impl Memo {
    /// Each row's index, from a function of the row that is called once for each distinct value.
    /// Stops at the first row for which that gives none.
    fn codes(
        &mut self,
        column: &Column,
        mut index: impl FnMut(usize) -> Option<u32>,
    ) -> Result<Vec<u32>, usize> {
        let mut by_key = |(row, key): (usize, u64)| match self.numbers.get(&key) {
            Some(&known) => Ok(known),
            None => {
                let found = index(row).ok_or(row)?;
                self.numbers.insert(key, found);
                Ok(found)
            }
        };
        match column {
            Column::Numbers(values) => {
                values.iter().map(|value| value.to_bits()).enumerate().map(by_key).collect()
            }
            // These keys are NaNs, which are missing and never looked up.
            Column::Flags(flags) => (0..flags.len())
                .map(|i| by_key((i, u64::MAX - u64::from(flags[i] == Some(true)))))
                .collect(),
            Column::Labels(Labels { texts, codes, .. }) => {
                if !self.texts.as_ref().is_some_and(|known| Arc::ptr_eq(known, texts)) {
                    self.texts = Some(texts.clone());
                    self.of_texts = vec![Labels::MISSING; texts.len()];
                }
                let code = |(row, &code): (usize, &u32)| {
                    let known = &mut self.of_texts[code as usize];
                    if *known == Labels::MISSING {
                        *known = index(row).ok_or(row)?;
                    }
                    Ok(*known)
                };
                codes.iter().enumerate().map(code).collect()
            }
        }
    }
}

impl Levels {
    pub fn new(names: Vec<String>) -> Self {
        Self { indices: names.iter().cloned().zip(0..).collect(), names, ..Self::default() }
    }

    /// Puts the levels in this order, and any that it lacks after them.
    #[cfg(feature = "serde")]
    pub fn declare_order(&mut self, order: Vec<String>) {
        self.declared = Some(order.into());
    }

    #[cfg(feature = "serde")]
    pub fn declared_order(&self) -> Option<&[String]> {
        self.declared.as_deref()
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn index(&self, name: &str) -> Option<u32> {
        self.indices.get(name).copied()
    }

    pub fn insert(&mut self, name: String) -> u32 {
        *self.indices.entry(name).or_insert_with_key(|name| {
            self.meanings.take();
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        })
    }

    /// Each row's level, with new ones added. No row is missing.
    pub fn learn(&mut self, column: &Column, memo: &mut Memo) -> Vec<u32> {
        if let Column::Labels(labels) = column {
            extend_order(&mut self.declared, labels);
        }
        let insert = |row| Some(self.insert(spelling::composed(&column.text(row)).into_owned()));
        memo.codes(column, insert).unwrap_or_default()
    }

    /// Each row's level, or the first row that has a new one. No row is missing.
    pub fn look_up(&self, column: &Column, memo: &mut Memo) -> Result<Vec<u32>, usize> {
        memo.codes(column, |row| self.find(column, row))
    }

    /// Each row's level, if it is a known one. No row is missing.
    pub fn find_each(&self, column: &Column) -> Vec<Option<u32>> {
        const NEW: u32 = Labels::MISSING - 1;
        let find = |row| Some(self.find(column, row).unwrap_or(NEW));
        let codes = Memo::default().codes(column, find).unwrap_or_default();
        codes.into_iter().map(|code| (code != NEW).then_some(code)).collect()
    }

    /// One row's level: that of its own text, or else the only one that means the same.
    pub fn find(&self, column: &Column, row: usize) -> Option<u32> {
        match column {
            Column::Numbers(values) => self.find_number(values[row]),
            _ => self.find_text(&column.text(row)),
        }
    }

    /// A number finds a date, or a code such as `1.0` or `01`.
    fn find_number(&self, value: f64) -> Option<u32> {
        let exact = self.index(&(value + 0.0).to_string());
        if exact.is_some() || value.abs() >= EXACT_INTEGERS {
            return exact;
        }
        self.meaning(&Meaning::number(value))
    }

    pub fn find_text(&self, text: &str) -> Option<u32> {
        self.index(text)
            .or_else(|| self.meaning(&Meaning::Text(spelling::standard_level(text))))
            .or_else(|| self.meaning(&Meaning::number(Moment::parse(text)?.days())))
    }

    fn meaning(&self, meaning: &Meaning) -> Option<u32> {
        let meanings = self.meanings.get_or_init(|| {
            let mut meanings = HashMap::default();
            for (level, name) in (0..).zip(&self.names) {
                let text = Meaning::Text(spelling::standard_level(name));
                let number = spelling::number(name).map(Meaning::number);
                for meaning in number.into_iter().chain([text]) {
                    meanings.entry(meaning).and_modify(|only| *only = None).or_insert(Some(level));
                }
            }
            meanings
        });
        *meanings.get(meaning)?
    }

    /// The levels' indices in order: as declared, or by value if all are numbers, or else by code
    /// point.
    pub fn order(&self) -> Vec<usize> {
        let names = &self.names;
        let values: Option<Vec<f64>> = names.iter().map(|name| name.parse().ok()).collect();
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by(|&a, &b| match &values {
            Some(values) => values[a].total_cmp(&values[b]).then(names[a].cmp(&names[b])),
            None => names[a].cmp(&names[b]),
        });
        if let Some(declared) = &self.declared {
            let places: HashMap<_, usize> =
                declared.iter().map(|name| spelling::composed(name)).zip(0..).collect();
            order.sort_by_key(|&k| places.get(&*names[k]).copied().unwrap_or(usize::MAX));
        }
        order
    }

    pub fn sorted(&self) -> Self {
        Self::new(self.order().into_iter().map(|k| self.names[k].clone()).collect())
    }
}
