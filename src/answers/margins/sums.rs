//! Weighted sums of mean responses, one for each subgroup.

use ndarray::{Array1, ArrayView1};

use crate::formula::{Linear, Unknown, Weight};

#[derive(Clone, Default)]
pub(super) struct Sum {
    pub linear: Linear,
    /// The weight of what every row shares, which may be long.
    pub shared: f64,
}

/// Where the rows of a batch are added.
pub(super) struct Sums<'a> {
    /// Each row's.
    subgroups: &'a [u32],
    sums: &'a mut [Sum],
}

impl<'a> Sums<'a> {
    pub fn new(subgroups: &'a [u32], sums: &'a mut [Sum]) -> Self {
        Self { subgroups, sums }
    }

    pub fn of_row(&mut self, row: usize) -> &mut Sum {
        &mut self.sums[self.subgroups[row] as usize]
    }

    /// Adds each entry, times its row's weight.
    pub fn add_column(
        &mut self,
        unknown: Option<Unknown>,
        column: ArrayView1<'_, f64>,
        weights: &Array1<f64>,
    ) {
        self.add_each(unknown, &(&column * weights));
    }

    /// Adds a term for each row to an unknown's weight, or else to the constant.
    pub fn add_each(&mut self, unknown: Option<Unknown>, terms: &Array1<f64>) {
        let mut totals = vec![Weight::default(); self.sums.len()];
        if let [only] = &mut totals[..] {
            *only = Weight { value: terms.sum(), size: terms.abs().sum() };
        } else {
            for (&term, &subgroup) in terms.iter().zip(self.subgroups) {
                totals[subgroup as usize].add(term);
            }
        }
        for (sum, total) in self.sums.iter_mut().zip(totals).filter(|(_, total)| total.size != 0.0)
        {
            match unknown {
                Some(unknown) => sum.linear.add_weight(unknown, total),
                None => sum.linear.add_constant(total),
            }
        }
    }
}
