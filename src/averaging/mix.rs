//! The moments of a set of models that agree on their first columns.
//!
//! A set that leaves m columns open needs the moments of only those m coefficients. A column that
//! all its models include is then a linear function of them, by back-substitution. Most sets have
//! few columns open, so the cost for each model does not grow with the number of candidates.

use super::g_prior::Leaf;

/// Entry 0 is the shrinkage s, and entry i is the coefficient of the i-th column from the last.
#[derive(Clone, Debug, Default)]
pub(super) struct Mix {
    /// ln Σ prior × Bayes factor
    pub ln_weight: f64,
    /// As [`Leaf::noise`].
    pub noise: (f64, f64),
    pub mean: Vec<f64>,
    pub inclusion: Vec<f64>,
    /// The lower triangle, row by row.
    covariance: Vec<f64>,
}

impl Mix {
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        self.covariance[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
    }

    /// Becomes one model, with no column open.
    pub fn set(&mut self, leaf: &Leaf, ln_prior: f64) {
        (self.ln_weight, self.noise) = (ln_prior + leaf.ln_bayes_factor, leaf.noise);
        let (mean, variance) = leaf.shrinkage;
        for (vector, entry) in
            [(&mut self.mean, mean), (&mut self.inclusion, 1.0), (&mut self.covariance, variance)]
        {
            vector.clear();
            vector.push(entry);
        }
    }

    /// Opens a column that every model here leaves out.
    pub fn exclude(&mut self) {
        self.mean.push(0.0);
        self.inclusion.push(0.0);
        self.covariance.resize(self.covariance.len() + self.mean.len(), 0.0);
    }

    /// Opens a column that every model here includes. Its row of the triangle is `[pivot, later
    /// columns, y]`, so its coefficient is (s·y − later·β + √s·σ·z)/pivot with z standard normal.
    pub fn include(&mut self, row: &[f64], noise_factor: f64) {
        let (open, reciprocal) = (self.mean.len(), row[0].recip());
        let weight =
            |i: usize| if i == 0 { row[open] * reciprocal } else { -row[open - i] * reciprocal };
        let (mut mean, mut variance) = (0.0, self.noise.1 * noise_factor * reciprocal * reciprocal);
        for i in 0..open {
            let covariance: f64 = (0..open).map(|j| self.covariance(i, j) * weight(j)).sum();
            self.covariance.push(covariance);
            mean += weight(i) * self.mean[i];
            variance += weight(i) * covariance;
        }
        self.covariance.push(variance);
        self.mean.push(mean);
        self.inclusion.push(1.0);
    }

    /// Adds another set with the same columns open.
    pub fn merge(&mut self, other: &Self) {
        let ratio = (-(self.ln_weight - other.ln_weight).abs()).exp();
        let (heavier, lighter) = (1.0 / (1.0 + ratio), ratio / (1.0 + ratio));
        let (ours, theirs) =
            if self.ln_weight >= other.ln_weight { (heavier, lighter) } else { (lighter, heavier) };
        self.ln_weight = self.ln_weight.max(other.ln_weight) + ratio.ln_1p();
        let blend = |a: f64, b: f64| ours * a + theirs * b;
        self.noise = (blend(self.noise.0, other.noise.0), blend(self.noise.1, other.noise.1));
        let mut entries = self.covariance.iter_mut().zip(&other.covariance);
        for i in 0..self.mean.len() {
            let apart = ours * theirs * (self.mean[i] - other.mean[i]);
            for (j, (entry, other_entry)) in (0..=i).zip(&mut entries) {
                *entry = blend(*entry, *other_entry) + apart * (self.mean[j] - other.mean[j]);
            }
        }
        for (entries, others) in
            [(&mut self.mean, &other.mean), (&mut self.inclusion, &other.inclusion)]
        {
            entries
                .iter_mut()
                .zip(others)
                .for_each(|(entry, other)| *entry = blend(*entry, *other));
        }
    }
}
