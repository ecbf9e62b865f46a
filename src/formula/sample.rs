//! What is gathered about a number on the way to its knots, its polynomials or its scale. A row
//! counts as often as its frequency weight says.

use ndarray::Array2;

use super::standardization::Standardization;
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::marginal::sorted_quantile;
use crate::numerics::sorting::sorted;

fn count(counts: Option<&[f64]>, row: usize) -> f64 {
    counts.map_or(1.0, |counts| counts[row])
}

pub(super) fn one_value(name: &str) -> Error {
    Error::data(name, "the variable has only one value")
}

/// The triangle of the powers of a standardised number.
pub(super) struct Powers {
    pub r: Array2<f64>,
    /// The first value and 1, unless it is given.
    pub about: Option<Standardization>,
    rows: f64,
}

impl Powers {
    pub fn new(degree: usize, about: Option<Standardization>) -> Self {
        Self { r: Array2::zeros((degree + 1, degree + 1)), about, rows: 0.0 }
    }

    /// Rows that are NaN are passed over.
    pub fn add(&mut self, x: &[f64], counts: Option<&[f64]>) {
        let rows: Vec<usize> = (0..x.len()).filter(|&i| !x[i].is_nan()).collect();
        let Some(&first) = rows.first() else { return };
        let about = *self.about.get_or_insert(Standardization { center: x[first], spread: 1.0 });
        let powers = Array2::from_shape_fn((rows.len(), self.r.ncols()), |(k, power)| {
            let standardized = (x[rows[k]] - about.center) / about.spread;
            count(counts, rows[k]).sqrt() * standardized.powi(power as i32)
        });
        linalg::stack(&mut self.r, &powers);
        self.rows += rows.iter().map(|&i| count(counts, i)).sum::<f64>();
    }

    pub fn mean_and_sd(&self, name: &str) -> Result<Standardization> {
        let about = match self.about {
            Some(about) if self.r[[1, 1]] > 0.0 => about,
            _ => return Err(one_value(name)),
        };
        if self.rows <= 1.0 {
            return Err(Error::too_few_rows(self.rows, "a variable's sd"));
        }
        Ok(Standardization {
            center: about.center + self.r[[0, 1]] / self.r[[0, 0]],
            spread: self.r[[1, 1]] / (self.rows - 1.0).sqrt(),
        })
    }
}

/// Every value, for its quantiles.
#[derive(Default)]
pub(crate) struct Sample {
    values: Vec<f64>,
    /// It is empty without frequency weights.
    counts: Vec<f64>,
}

impl Sample {
    pub fn add(&mut self, values: &[f64], counts: Option<&[f64]>) {
        self.values.extend_from_slice(values);
        self.counts.extend_from_slice(counts.unwrap_or_default());
    }

    pub fn count(&self) -> f64 {
        if self.counts.is_empty() { self.values.len() as f64 } else { self.counts.iter().sum() }
    }

    /// R's default quantiles, of the values as often as each is counted.
    pub fn quantiles(mut self, probabilities: impl Iterator<Item = f64>) -> Vec<f64> {
        if self.counts.is_empty() {
            self.values = sorted(self.values);
            return probabilities.map(|share| sorted_quantile(&self.values, share)).collect();
        }
        let mut counted: Vec<(f64, f64)> = self.values.into_iter().zip(self.counts).collect();
        counted.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
        let mut total = 0.0;
        for (_, count) in &mut counted {
            total += *count;
            *count = total;
        }
        let last = counted.len() - 1;
        let at = |rank: f64| {
            let passed = counted.partition_point(|&(_, total)| total <= rank);
            let (value, _) = counted[passed.min(last)];
            value
        };
        let quantile = |share: f64| {
            // Counts that are not whole must not cut off the largest value.
            let rank = if share == 1.0 { total } else { share * (total - 1.0).max(0.0) };
            let below = at(rank.floor());
            below + rank.fract() * (at(rank.floor() + 1.0) - below)
        };
        probabilities.map(quantile).collect()
    }

    /// The quantiles of the distinct values, each counted once.
    pub fn distinct_quantiles(mut self, probabilities: impl Iterator<Item = f64>) -> Vec<f64> {
        self.values = sorted(self.values);
        self.values.dedup();
        probabilities.map(|share| sorted_quantile(&self.values, share)).collect()
    }
}
