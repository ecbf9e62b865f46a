//! Numbers the distinct values of a column, across all its batches.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::column::extend_order;
use super::spelling::{self, EXACT_INTEGERS};
use super::{Column, Labels, Memo, Moment};

/// Levels are told apart by their text, so no two codes merge through a float.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    names: Vec<String>,
    /// It is made when a name is first looked up.
    indices: OnceLock<HashMap<String, u32>>,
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

impl Levels {
    pub fn new(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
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
        let indices = self.indices.get_or_init(|| self.names.iter().cloned().zip(0..).collect());
        indices.get(name).copied()
    }

    pub fn insert(&mut self, name: String) -> u32 {
        self.index(&name).unwrap_or_else(|| self.push_new(name))
    }

    fn push_new(&mut self, name: String) -> u32 {
        let index = self.names.len() as u32;
        if let Some(indices) = self.indices.get_mut() {
            indices.insert(name.clone(), index);
        }
        self.meanings.take();
        self.names.push(name);
        index
    }

    /// Each row's level, with new ones added. No row is missing, and `memo` has served no others.
    pub fn learn(&mut self, column: &Column, memo: &mut Memo) -> Vec<u32> {
        if let Column::Labels(labels) = column {
            extend_order(&mut self.declared, labels);
        }
        // If these numbers are all the levels that there are, another number is a new one.
        if matches!(column, Column::Numbers(_)) && memo.distinct_numbers() == self.names.len() {
            let push = |row| Some(self.push_new(column.text(row)));
            return memo.codes(column, push).unwrap_or_default();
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
        let exact = self.index(&spelling::of_number(value));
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
