//! Independent draws from the averaged posterior: a model, then g, then σ, then β.

use std::collections::BTreeMap;

use ndarray::Array2;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::weighted::WeightedIndex;

use super::blocks::{ModelBits, ModelBlocks, positions_of};
use super::space::Space;
use super::visits::Visits;
use crate::inference::mixture::{Mixture, Moments};
use crate::numerics::linalg;
use crate::numerics::random::{Generator, normal};
use crate::predict::{Draws, NoiseLaw};

/// Draws are made model by model, into rows taken in random order.
pub(super) struct Drawing<'a> {
    space: &'a Space,
    rng: Generator,
    free_rows: Vec<usize>,
    coefficients: Array2<f64>,
    noise_sds: Vec<f64>,
}

impl<'a> Drawing<'a> {
    pub fn new(space: &'a Space, count: usize, seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(seed);
        let mut free_rows = Vec::from_iter(0..count);
        free_rows.shuffle(&mut rng);
        let coefficients = Array2::zeros((count, space.statistics.columns()));
        Self { space, rng, free_rows, coefficients, noise_sds: vec![0.0; count] }
    }

    pub fn among_all(mut self, blocks: &ModelBlocks, moments: Moments) -> Mixture {
        for (block, count) in self.tally(&blocks.ln_probabilities, self.free_rows.len()) {
            let (models, ln_probabilities): (Vec<ModelBits>, Vec<f64>) =
                blocks.models(self.space, block).into_iter().unzip();
            for (index, count) in self.tally(&ln_probabilities, count) {
                self.within(&positions_of(self.space, models[index]), count);
            }
        }
        self.finish().with_moments(moments)
    }

    pub fn among_visited(mut self, visits: &Visits) -> Mixture {
        let ln_counts: Vec<f64> =
            visits.models.iter().map(|model| (model.count as f64).ln()).collect();
        for (index, count) in self.tally(&ln_counts, self.free_rows.len()) {
            self.within(
                &self.space.positions_of(visits.models[index].candidates.iter().copied()),
                count,
            );
        }
        self.finish()
    }

    fn finish(self) -> Mixture {
        let Self { space, coefficients, noise_sds, .. } = self;
        let draws = Draws { coefficients, noise_sds: noise_sds.into(), law: NoiseLaw::NORMAL };
        Mixture::of_draws(draws, space.centered.frame.clone(), space.tails())
    }

    /// How often each index comes up in `count` draws.
    fn tally(&mut self, ln_weights: &[f64], count: usize) -> BTreeMap<usize, usize> {
        let largest = ln_weights.iter().copied().fold(f64::MIN, f64::max);
        let choice = chooser(ln_weights.iter().map(|ln| (ln - largest).exp()));
        let mut counts = BTreeMap::new();
        for _ in 0..count {
            *counts.entry(self.rng.sample(&choice)).or_default() += 1;
        }
        counts
    }

    fn within(&mut self, positions: &[usize], count: usize) {
        let Self { space, rng, free_rows, coefficients, noise_sds } = self;
        let r = space.triangle(positions);
        let size = positions.len();
        let centered = &space.centered;
        let unexplained = r[[size, size]].powi(2).min(1.0);
        let mut nodes = Vec::new();
        space
            .quadrature(size)
            .walk(unexplained, |remainder, weight| nodes.push((remainder, weight)));
        let choice = chooser(nodes.iter().map(|&(_, weight)| weight));
        let units: Vec<f64> = positions.iter().map(|&k| space.unit(k)).collect();
        for row in free_rows.split_off(free_rows.len() - count) {
            let (remainder, _) = nodes[rng.sample(&choice)];
            let sd = space.noise.draw(unexplained + (1.0 - unexplained) * remainder, rng);
            let shrinkage = 1.0 - remainder;
            let mut slopes: Vec<f64> = (0..size)
                .map(|k| shrinkage * r[[k, size]] + shrinkage.sqrt() * sd * normal(rng))
                .collect();
            linalg::solve_triangular(&r, &mut slopes);
            for ((&k, unit), slope) in positions.iter().zip(&units).zip(slopes) {
                coefficients[[row, centered.first + space.order[k]]] = unit * slope;
            }
            noise_sds[row] = space.response_norm * sd;
            if centered.first == 1 {
                coefficients[[row, 0]] =
                    centered.response_mean + noise_sds[row] / centered.root_weight * normal(rng);
            }
        }
    }
}

fn chooser(weights: impl Iterator<Item = f64>) -> WeightedIndex<f64> {
    WeightedIndex::new(weights).expect("the largest weight is 1")
}
