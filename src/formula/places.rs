//! Where rows to predict at are in time, for a model whose errors are correlated within a unit.

use ndarray::Array1;

use super::Design;
use super::arithmetic::as_numbers;
use super::kept::Kept;
use super::reading::{Need, read};
use crate::data::{Column, Header, Source, concatenate};
use crate::error::Result;

/// Some rows' keys, and the precisions that scale what their neighbours' errors say about their own.
#[derive(Clone, Default)]
pub(crate) struct Places {
    pub keys: Vec<Column>,
    pub precisions: Option<Array1<f64>>,
}

impl Places {
    /// These rows, and after them so many that are nowhere.
    pub fn select(&self, rows: &[usize], nowhere: usize) -> Self {
        let padded = || rows.iter().copied().map(Some).chain(std::iter::repeat_n(None, nowhere));
        let weights =
            |all: &Array1<f64>| padded().map(|row| row.map_or(1.0, |row| all[row])).collect();
        Self {
            keys: self.keys.iter().map(|key| key.select_or_missing(padded())).collect(),
            precisions: self.precisions.as_ref().map(weights),
        }
    }
}

impl Design {
    /// A source with no column of units has none, nor has one with no times if there are no units.
    pub(crate) fn places(&self, source: &dyn Source) -> Result<Places> {
        let Some(&last) = self.0.keys.last() else { return Ok(Places::default()) };
        let name = &self.0.plan.inputs[last].name;
        if !Header::new(&source.names(std::slice::from_ref(name))?).contains(name) {
            return Ok(Places::default());
        }
        let mut needs = self.0.no_needs();
        for input in self.0.keys.iter().copied().chain(self.0.precisions) {
            needs.columns[input] = Need::Require;
        }
        let mut batches = Vec::new();
        read(source, &needs, &mut |kept| {
            batches.push(self.places_in(&kept)?);
            Ok(())
        })?;
        let key = |k: usize| concatenate(batches.iter().map(|own| own.keys[k].clone()).collect());
        let precisions = batches.iter().flat_map(|own| own.precisions.iter().flatten().copied());
        Ok(Places {
            keys: (0..self.0.keys.len()).map(key).collect(),
            precisions: self.0.precisions.map(|_| precisions.collect()),
        })
    }

    pub(super) fn places_in(&self, kept: &Kept) -> Result<Places> {
        let keys = self.0.keys.iter().map(|&input| kept.columns[input].clone()).collect();
        let Some(input) = self.0.precisions else { return Ok(Places { keys, precisions: None }) };
        let precisions = as_numbers(&kept.columns[input]).into_owned();
        if let Some(row) =
            precisions.iter().position(|weight| !(weight.is_finite() && *weight > 0.0))
        {
            let reason =
                "under correlated errors a row to predict needs a positive precision weight";
            return Err(kept.error(row, &self.0.plan.inputs[input].name, reason));
        }
        Ok(Places { keys, precisions: Some(precisions.into()) })
    }
}
