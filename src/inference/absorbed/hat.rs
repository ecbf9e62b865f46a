//! The projection on the absorbed effects, as far as a sandwich needs it: within one unit.
//!
//! Take one factor first. The projection is then that on its levels, plus Z·S⁺·Zᵀ. A row of Z is
//! √w·(d − Σqμ), where d has the row's entries for the other factors and q those for the first. An
//! effect of the first has a μ, the mean of q·d in its level, and S = ZᵀZ. If the other factors have
//! few levels, S is inverted. If not, it is taken as diagonal, which keeps the average leverage and is
//! close where levels are well linked.

use ndarray::{Array1, Array2, Axis, s};

use super::factor::{Factor, Members, starts};
use super::panel::PanelWeights;
use crate::error::Result;
use crate::numerics::linalg;

/// S is inverted if it has at most so many rows, and using it takes at most so many operations.
const MAX_INVERTED: usize = 1024;
const MAX_WORK: f64 = 2e9;

/// A level with less than this share of its weight in S lies within levels of the first factor.
const NESTED_SHARE: f64 = 1e-11;

pub(super) struct EffectsHat<'a> {
    pub first: &'a Factor,
    pub others: Vec<&'a Factor>,
    /// Where each other factor's effects start, and last their number.
    pub starts: Vec<usize>,
    pub weights: &'a PanelWeights,
    /// The weight of each level of the first factor.
    pub totals: Vec<f64>,
    means: Means,
    pub inverse: Inverse,
}

/// Each row's cluster, and each cluster's rows.
#[derive(Clone, Copy)]
pub(super) struct Clustering<'a> {
    pub factor: &'a Factor,
    pub members: &'a Members,
}

/// μ for each effect of the first factor, as its entries that are not 0.
struct Means {
    starts: Vec<usize>,
    effects: Vec<u32>,
    shares: Vec<f64>,
}

pub(super) enum Inverse {
    /// S⁺ = root·rootᵀ
    Exact {
        matrix: Array2<f64>,
        root: Array2<f64>,
    },
    Diagonal(Vec<f64>),
}

impl<'a> EffectsHat<'a> {
    /// `factors` have the largest first, and `rank` is theirs together. The units are the clusters,
    /// if there are any.
    pub fn new(
        factors: &'a [Factor],
        weights: &'a PanelWeights,
        rank: usize,
        clusters: Option<Clustering<'_>>,
    ) -> Result<Self> {
        let mut hat = Self::with_first(factors, 0, weights);
        if hat.other_effects() <= MAX_INVERTED && hat.work(clusters) <= MAX_WORK {
            hat.inverse = hat.inverted(rank - hat.first.own_rank())?;
            return Ok(hat);
        }
        // A factor that is nested in the clusters links none of them, so it costs no work and no error.
        let is_nested =
            |factor: &Factor| clusters.is_some_and(|each| factor.is_nested_in(each.factor));
        if let Some(first @ 1..) = factors.iter().position(is_nested) {
            hat = Self::with_first(factors, first, weights);
        }
        hat.inverse = hat.diagonal();
        Ok(hat)
    }

    /// All but the inverse.
    fn with_first(factors: &'a [Factor], first: usize, weights: &'a PanelWeights) -> Self {
        let mut others: Vec<&Factor> = factors.iter().collect();
        let first = others.remove(first);
        let starts = starts(&others);
        let totals = first.totals(weights.all());
        let mut means = Means { starts: vec![0], effects: Vec::new(), shares: Vec::new() };
        let mut sums = vec![0.0; starts[others.len()]];
        for (rows, total) in first.members().iter().zip(&totals) {
            for column in 0..first.size() {
                for row in rows.iter().map(|&row| row as usize) {
                    let weight = weights.of(row) * first.entry(row, column);
                    for (effect, entry) in entries_among(&others, &starts, row) {
                        means.effects.extend((sums[effect] == 0.0).then_some(effect as u32));
                        sums[effect] += weight * entry;
                    }
                }
                for &effect in &means.effects[means.shares.len()..] {
                    means.shares.push(std::mem::take(&mut sums[effect as usize]) / total);
                }
                means.starts.push(means.effects.len());
            }
        }
        Self {
            first,
            others,
            starts,
            weights,
            totals,
            means,
            inverse: Inverse::Diagonal(Vec::new()),
        }
    }

    pub fn other_effects(&self) -> usize {
        self.starts[self.others.len()]
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.inverse, Inverse::Exact { .. })
    }

    /// Each effect of the other factors that a row has, and its entry there.
    pub fn other_entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        entries_among(&self.others, &self.starts, row)
    }

    /// The weight of the level that an effect of the first factor is of.
    pub fn total(&self, first: usize) -> f64 {
        self.totals[first / self.first.size()]
    }

    /// The μ of an effect of the first factor, as other effects and their shares.
    pub fn mean(&self, first: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let own = self.means.starts[first]..self.means.starts[first + 1];
        let effects = self.means.effects[own.clone()].iter().map(|&effect| effect as usize);
        effects.zip(self.means.shares[own].iter().copied())
    }

    /// The operations that it takes to form S, and to apply it once within every cluster.
    fn work(&self, clusters: Option<Clustering<'_>>) -> f64 {
        let size = self.first.size();
        let length = |level: usize| (size * self.mean(level * size).len()) as f64;
        let mut work: f64 = (0..self.first.levels).map(|level| length(level).powi(2)).sum();
        let mut last_cluster = vec![usize::MAX; self.first.levels];
        for (cluster, rows) in clusters.iter().flat_map(|each| each.members.iter().enumerate()) {
            let mut links = 0.0;
            for &row in rows {
                let level = self.first.level(row as usize);
                if last_cluster[level] != cluster {
                    last_cluster[level] = cluster;
                    links += length(level);
                }
            }
            work += links + links.min(self.other_effects() as f64).powi(2);
        }
        work
    }

    /// One over each entry of S's diagonal, or 0 where that is 0.
    fn reciprocals(&self) -> Array1<f64> {
        let mut weights = Array1::<f64>::zeros(self.other_effects());
        for row in 0..self.first.codes.len() {
            for (effect, entry) in self.other_entries(row) {
                weights[effect] += self.weights.of(row) * entry * entry;
            }
        }
        let mut diagonal = weights.clone();
        for first in 0..self.first.effects() {
            for (effect, share) in self.mean(first) {
                diagonal[effect] -= self.total(first) * share * share;
            }
        }
        diagonal.zip_mut_with(&weights, |entry, weight| {
            *entry = if *entry > NESTED_SHARE * weight { entry.recip() } else { 0.0 };
        });
        diagonal
    }

    fn diagonal(&self) -> Inverse {
        Inverse::Diagonal(self.reciprocals().to_vec())
    }

    /// For an S of this rank.
    fn inverted(&self, rank: usize) -> Result<Inverse> {
        let size = self.other_effects();
        if rank == 0 {
            return Ok(Inverse::Exact {
                matrix: Array2::zeros((size, size)),
                root: Array2::zeros((size, 0)),
            });
        }
        let mut products = Array2::<f64>::zeros((size, size));
        let entries = linalg::entries_mut(&mut products);
        for row in 0..self.first.codes.len() {
            for (i, one) in self.other_entries(row) {
                for (j, other) in self.other_entries(row) {
                    entries[i * size + j] += self.weights.of(row) * one * other;
                }
            }
        }
        for first in 0..self.first.effects() {
            for (i, one) in self.mean(first) {
                let row = &mut entries[i * size..][..size];
                let multiple = self.total(first) * one;
                for (j, other) in self.mean(first) {
                    row[j] -= multiple * other;
                }
            }
        }
        // Scaling to a unit diagonal keeps small levels from being lost in the large ones' rounding.
        let scales = self.reciprocals().sqrt();
        let down = scales.view().insert_axis(Axis(1));
        let (values, vectors) = linalg::symmetric_eigen(&(products * &scales * down))?;
        let kept = values.slice(s![size - rank..]).mapv(|value| value.max(f64::EPSILON));
        let root =
            linalg::row_major(&(&vectors.slice(s![.., size - rank..]) / &kept.sqrt() * down));
        Ok(Inverse::Exact { matrix: linalg::row_major(&root.dot(&root.t())), root })
    }
}

fn entries_among<'a>(
    factors: &'a [&Factor],
    starts: &'a [usize],
    row: usize,
) -> impl Iterator<Item = (usize, f64)> + Clone {
    factors.iter().zip(starts).flat_map(move |(factor, start)| {
        factor.entries(row).map(move |(effect, entry)| (start + effect, entry))
    })
}
