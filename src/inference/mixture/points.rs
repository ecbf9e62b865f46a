//! Weighted values of θ.

use ndarray::{Array1, Array2, Axis};

use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::optimize::Weighted;
use crate::numerics::sorting::SortKey;

/// A distribution of weighted values is held as so many equally likely quantiles.
const QUANTILES: usize = 1 << 14;

#[derive(Clone, Debug)]
pub(crate) struct Points {
    /// One a row.
    pub values: Array2<f64>,
    /// They sum to 1.
    pub weights: Array1<f64>,
}

impl Points {
    pub fn equally_likely(values: Array2<f64>) -> Self {
        Self { weights: Array1::from_elem(values.nrows(), (values.nrows() as f64).recip()), values }
    }

    pub fn of_weighted(Weighted { points, weights }: Weighted) -> Self {
        Self { values: points, weights: &weights / weights.sum() }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn get(&self, index: usize) -> &[f64] {
        linalg::row(&self.values, index)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        let weights = self.weights.select(Axis(0), indices);
        Self {
            values: linalg::gather(self.values.view(), indices),
            weights: &weights / weights.sum(),
        }
    }

    /// About `count` of the points, weighted to stand for all. They are taken at even steps through
    /// the roots of the weights, which keeps the tails.
    pub fn thinned(&self, count: usize) -> Self {
        if self.len() <= count {
            return self.clone();
        }
        let step = self.weights.sqrt().sum() / count as f64;
        let mut kept = Vec::new();
        let mut weights = Vec::new();
        let mut passed = 0.5f64;
        for (index, weight) in self.weights.iter().enumerate() {
            let before = passed.floor();
            let share = (weight.sqrt() / step).min(1.0);
            passed += share;
            if passed.floor() > before {
                kept.push(index);
                weights.push(weight / share);
            }
        }
        let points = linalg::gather(self.values.view(), &kept);
        Self::of_weighted(Weighted { points, weights: weights.into() })
    }

    /// The distribution of one value for each point.
    pub fn marginal(&self, values: impl IntoIterator<Item = f64>) -> Marginal<f64> {
        if self.weights.iter().all(|&weight| weight == self.weights[0]) {
            return Marginal::of_draws(values.into_iter().collect());
        }
        let keys = values.into_iter().map(SortKey::of);
        let mut weighted: Vec<(SortKey, f64)> = keys.zip(self.weights.to_vec()).collect();
        weighted.sort_unstable_by_key(|&(key, _)| key);
        let mut passed = 0.5;
        let mut quantiles = Vec::new();
        for (key, weight) in weighted {
            passed += QUANTILES as f64 * weight;
            quantiles.resize(passed as usize, key.value());
        }
        Marginal::of_draws(quantiles)
    }
}
