//! The combinations of levels and slopes' entries that have rows. They are all that the effects'
//! covariance depends on.

use ndarray::ArrayView1;

use super::factor::{Factor, sums};
use super::sweep::Sweep;
use crate::data::refine;
use crate::error::Result;

/// Some combinations of levels, and the total weight of each.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    pub factors: Vec<Factor>,
    /// It is empty if all are 1.
    pub weights: Vec<f64>,
}

impl Cells {
    /// `None` unless each factor has a code and entries for each weight, and uses just its own levels.
    #[cfg(feature = "serde")]
    pub fn new(factors: Vec<Factor>, weights: Vec<f64>) -> Option<Self> {
        for Factor { codes, levels, slopes, .. } in &factors {
            let mut is_used = vec![false; *levels];
            for &code in codes {
                *is_used.get_mut(code as usize)? = true;
            }
            let mut lengths = slopes.iter().map(Vec::len).chain([codes.len()]);
            if lengths.any(|length| length != weights.len()) || is_used.contains(&false) {
                return None;
            }
        }
        (!weights.is_empty()).then_some(Self { factors, weights })
    }

    pub(super) fn sweep(&self) -> Result<Sweep<'_>> {
        Sweep::new(&self.factors.iter().collect::<Vec<_>>(), Some(&self.weights))
    }

    /// Each level's total weight, factor after factor.
    pub(super) fn totals(&self) -> Vec<Vec<f64>> {
        self.factors.iter().map(|factor| factor.totals(Some(&self.weights))).collect()
    }

    /// What some effects add to each cell.
    pub(super) fn sums(&self, effects: ArrayView1<'_, f64>) -> Vec<f64> {
        sums(&Vec::from_iter(&self.factors), effects)
    }

    /// With equal combinations made one.
    pub(super) fn merged(&self) -> Self {
        let mut numbers = self.factors[0].codes.clone();
        for factor in &self.factors[1..] {
            refine(&mut numbers, factor.codes.iter());
        }
        for slope in self.factors.iter().flat_map(|factor| &factor.slopes) {
            refine(&mut numbers, slope.iter().map(|entry| entry.to_bits()));
        }
        let cells = Factor::renumbered(numbers, self.factors[0].codes.len());
        let mut one_row_each = vec![0; cells.levels];
        for (row, &cell) in (0..).zip(&cells.codes) {
            one_row_each[cell as usize] = row;
        }
        Self {
            factors: self.factors.iter().map(|factor| factor.select(&one_row_each)).collect(),
            weights: cells.totals(Some(&self.weights[..]).filter(|weights| !weights.is_empty())),
        }
    }
}
