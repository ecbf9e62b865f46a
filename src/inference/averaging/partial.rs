//! The moments of a set of models that agree on their first columns.
//!
//! A set that leaves m columns open needs the moments of only those m coefficients. A column that
//! all its models include is then a linear function of them, by back-substitution. Most sets have
//! few columns open, so the cost for each model does not grow with the number of candidates.
//!
//! The covariance is held as a square root. Summed directly, it would lose twice as many digits to
//! collinear candidates, and a prediction's variance would be left with none.

use ndarray::Array2;

use super::g_prior::{Leaf, NoiseMeans};
use crate::numerics::linalg;

/// A smaller sum of squares adds nothing, and its reciprocal could overflow.
const NEGLIGIBLE_SQUARES: f64 = 1e-290;

/// Entry 0 is the shrinkage s, and entry i is the coefficient of the i-th column from the last.
#[derive(Clone, Debug, Default)]
pub(super) struct PartialAverage {
    /// ln Σ prior × Bayes factor
    pub ln_weight: f64,
    pub noise: NoiseMeans,
    pub mean: Vec<f64>,
    pub inclusion: Vec<f64>,
    /// The lower triangle L of the covariance LLᵀ, row by row.
    root: Vec<f64>,
}

impl PartialAverage {
    /// Row i of L, up to its diagonal.
    pub fn root_row(&self, i: usize) -> &[f64] {
        &self.root[i * (i + 1) / 2..][..=i]
    }

    /// Becomes one model, with no column open.
    pub fn set(&mut self, leaf: &Leaf, ln_prior: f64) {
        self.ln_weight = ln_prior + leaf.ln_bayes_factor;
        self.noise = leaf.noise;
        self.mean.clear();
        self.mean.push(leaf.shrinkage_mean);
        self.inclusion.clear();
        self.inclusion.push(1.0);
        self.root.clear();
        self.root.push(leaf.shrinkage_variance.sqrt());
    }

    /// Opens a column that every model here leaves out.
    pub fn exclude(&mut self) {
        self.mean.push(0.0);
        self.inclusion.push(0.0);
        self.root.resize(self.root.len() + self.mean.len(), 0.0);
    }

    /// Opens a column that every model here includes. Its row of the triangle is `[pivot, later
    /// columns, y]`, so its coefficient is (s·y − later·β + √s·σ·z)/pivot with z standard normal.
    pub fn include(&mut self, row: &[f64]) {
        let open = self.mean.len();
        let reciprocal = row[0].recip();
        let weight =
            |i: usize| if i == 0 { row[open] * reciprocal } else { -row[open - i] * reciprocal };
        let mut mean = 0.0;
        let start = self.root.len();
        self.root.resize(start + open, 0.0);
        let (earlier, new) = self.root.split_at_mut(start);
        for i in 0..open {
            linalg::subtract_multiple(new, -weight(i), &earlier[i * (i + 1) / 2..][..=i]);
            mean += weight(i) * self.mean[i];
        }
        self.root.push(self.noise.shrunk_variance.max(0.0).sqrt() * reciprocal);
        self.mean.push(mean);
        self.inclusion.push(1.0);
    }

    /// Includes the first few columns of a triangle whose others are open.
    pub fn include_rows(&mut self, triangle: &Array2<f64>, count: usize) {
        let rows = linalg::entries(triangle).chunks_exact(triangle.ncols()).take(count);
        for (k, row) in rows.enumerate().rev() {
            self.include(&row[k..]);
        }
    }

    /// Adds another set with the same columns open, and uses up its root.
    pub fn merge(&mut self, other: &mut Self) {
        let ratio = (-(self.ln_weight - other.ln_weight).abs()).exp();
        let heavier = 1.0 / (1.0 + ratio);
        let lighter = ratio / (1.0 + ratio);
        let (ours, theirs) =
            if self.ln_weight >= other.ln_weight { (heavier, lighter) } else { (lighter, heavier) };
        self.ln_weight = self.ln_weight.max(other.ln_weight) + ratio.ln_1p();
        let blend = |a: f64, b: f64| ours * a + theirs * b;
        self.noise = NoiseMeans {
            variance: blend(self.noise.variance, other.noise.variance),
            shrunk_variance: blend(self.noise.shrunk_variance, other.noise.shrunk_variance),
        };
        let our_root = ours.sqrt();
        let their_root = theirs.sqrt();
        for entry in self.root.iter_mut() {
            *entry *= our_root;
        }
        for entry in other.root.iter_mut() {
            *entry *= their_root;
        }
        linalg::with_scratch(self.mean.len(), |apart| {
            for ((apart, ours), theirs) in apart.iter_mut().zip(&self.mean).zip(&other.mean) {
                *apart = our_root * their_root * (ours - theirs);
            }
            add_roots(&mut self.root, &mut other.root, apart);
        });
        for (mean, theirs) in self.mean.iter_mut().zip(&other.mean) {
            *mean = blend(*mean, *theirs);
        }
        for (inclusion, theirs) in self.inclusion.iter_mut().zip(&other.inclusion) {
            *inclusion = blend(*inclusion, *theirs);
        }
    }
}

/// Replaces L by the root of LLᵀ + MMᵀ + ddᵀ, with one reflection for each row.
fn add_roots(l: &mut [f64], m: &mut [f64], d: &mut [f64]) {
    for i in 0..d.len() {
        let start = i * (i + 1) / 2;
        let (own, later) = m[start..].split_at_mut(i + 1);
        let pivot = l[start + i];
        let squares = linalg::dot(own, own) + d[i] * d[i];
        if squares < NEGLIGIBLE_SQUARES {
            continue;
        }
        let length = (pivot * pivot + squares).sqrt().copysign(pivot);
        let head = pivot + length;
        let mut at = 0;
        let reciprocal = (head * length).recip();
        l[start + i] = -length;
        for k in i + 1..d.len() {
            let entry = &mut l[start + i + 1 + at + i];
            let row = &mut later[at..=at + i];
            let along = (head * *entry + linalg::dot(own, row) + d[i] * d[k]) * reciprocal;
            *entry -= along * head;
            linalg::subtract_multiple(row, along, own);
            d[k] -= along * d[i];
            at += k + 1;
        }
    }
}
