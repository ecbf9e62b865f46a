//! The combinations of levels that have rows. They are all that the effects' covariance depends on.

#[cfg(feature = "serde")]
use std::sync::Arc;

use foldhash::HashMap;
use ndarray::ArrayView1;

use super::factor::{Factor, starts};
use super::sweep::Sweep;
#[cfg(feature = "serde")]
use crate::data::Levels;
use crate::error::Result;

/// Some combinations of levels, and the total weight of each.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    pub(super) factors: Vec<Factor>,
    /// It is empty if all are 1.
    pub weights: Vec<f64>,
}

impl Cells {
    /// `None` unless each factor has a code for each weight, and uses just its own levels.
    #[cfg(feature = "serde")]
    pub fn new(codes: Vec<Vec<u32>>, levels: &[Arc<Levels>], weights: Vec<f64>) -> Option<Self> {
        if codes.len() != levels.len() || weights.is_empty() {
            return None;
        }
        let mut factors = Vec::new();
        for (codes, levels) in codes.into_iter().zip(levels) {
            let mut is_used = vec![false; levels.names().len()];
            for &code in &codes {
                *is_used.get_mut(code as usize)? = true;
            }
            if codes.len() != weights.len() || is_used.contains(&false) {
                return None;
            }
            factors.push(Factor { codes, levels: is_used.len() });
        }
        Some(Self { factors, weights })
    }

    #[cfg(feature = "serde")]
    pub fn codes(&self) -> Vec<Vec<u32>> {
        self.factors.iter().map(|factor| factor.codes.clone()).collect()
    }

    pub(super) fn sweep(&self) -> Result<Sweep<'_>> {
        Sweep::new(&self.factors.iter().collect::<Vec<_>>(), Some(&self.weights))
    }

    /// Each level's total weight, factor after factor.
    pub(super) fn totals(&self) -> Vec<Vec<f64>> {
        let of_factor = |factor: &Factor| {
            let mut totals = vec![0.0; factor.levels];
            for (&code, weight) in factor.codes.iter().zip(&self.weights) {
                totals[code as usize] += weight;
            }
            totals
        };
        self.factors.iter().map(of_factor).collect()
    }

    /// What some effects add to each cell.
    pub(super) fn sums(&self, effects: ArrayView1<'_, f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.factors[0].codes.len()];
        let factors: Vec<&Factor> = self.factors.iter().collect();
        for (factor, start) in factors.iter().zip(starts(&factors)) {
            for (sum, &code) in sums.iter_mut().zip(&factor.codes) {
                *sum += effects[start + code as usize];
            }
        }
        sums
    }

    /// With equal combinations made one.
    pub(super) fn merged(&self) -> Self {
        let mut numbers = self.factors[0].codes.clone();
        for factor in &self.factors[1..] {
            let mut seen = HashMap::default();
            for (number, &code) in numbers.iter_mut().zip(&factor.codes) {
                let next = seen.len() as u32;
                *number = *seen.entry((*number, code)).or_insert(next);
            }
        }
        let cells = Factor::renumbered(numbers, self.factors[0].codes.len());
        let mut weights = vec![0.0; cells.levels];
        let mut factors: Vec<Factor> = self
            .factors
            .iter()
            .map(|own| Factor { codes: vec![0; cells.levels], levels: own.levels })
            .collect();
        for (row, &cell) in cells.codes.iter().enumerate() {
            weights[cell as usize] += self.weights.get(row).unwrap_or(&1.0);
            for (merged, own) in factors.iter_mut().zip(&self.factors) {
                merged.codes[cell as usize] = own.codes[row];
            }
        }
        Self { factors, weights }
    }
}
