//! Independent draws from the averaged posterior: a model, then g, then σ, then β.

use std::collections::BTreeMap;

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::weighted::WeightedIndex;

use super::blocks::{Blocks, Model, positions_of};
use super::space::Space;
use super::visits::Visits;
use crate::numerics::linalg;
use crate::numerics::random::normal;
use crate::posterior::Scale;
use crate::predict::{Drawn, Moments, NoiseLaw};

/// Draws are made model by model, into rows taken in random order.
pub(super) struct Drawing<'a> {
    space: &'a Space,
    rng: Xoshiro256PlusPlus,
    free_rows: Vec<usize>,
    coefficients: Array2<f64>,
    noise_sds: Vec<f64>,
}

impl<'a> Drawing<'a> {
    pub fn new(space: &'a Space, count: usize, seed: u64) -> Self {
        let (mut rng, mut free_rows) =
            (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::from_iter(0..count));
        free_rows.shuffle(&mut rng);
        let coefficients = Array2::zeros((count, space.order.len() + 1));
        Self { space, rng, free_rows, coefficients, noise_sds: vec![0.0; count] }
    }

    pub fn among_all(mut self, blocks: &Blocks, moments: Moments) -> Drawn {
        for (block, count) in self.tally(&blocks.ln_probabilities, self.free_rows.len()) {
            let (models, ln_probabilities): (Vec<Model>, Vec<f64>) =
                blocks.models(self.space, block).into_iter().unzip();
            for (index, count) in self.tally(&ln_probabilities, count) {
                self.within(&positions_of(self.space, models[index]), count);
            }
        }
        let Self { coefficients, noise_sds, .. } = self;
        Drawn { coefficients, noise_sds, moments, law: NoiseLaw::Normal }
    }

    pub fn among_visited(mut self, visits: &Visits) -> Drawn {
        let ln_counts: Vec<f64> = visits.models.iter().map(|model| (model.1 as f64).ln()).collect();
        for (index, count) in self.tally(&ln_counts, self.free_rows.len()) {
            self.within(&self.space.positions_of(visits.models[index].0.iter().copied()), count);
        }
        let frame = self.space.centered.frame.clone();
        Drawn::new(self.coefficients, self.noise_sds, frame, self.space.tails())
    }

    /// How often each index comes up in `count` draws.
    fn tally(&mut self, ln_weights: &[f64], count: usize) -> BTreeMap<usize, usize> {
        let largest = ln_weights.iter().copied().fold(f64::MIN, f64::max);
        let choice = chooser(ln_weights.iter().map(|ln| (ln - largest).exp()));
        let mut counts = BTreeMap::new();
        (0..count).for_each(|_| *counts.entry(self.rng.sample(&choice)).or_default() += 1);
        counts
    }

    fn within(&mut self, positions: &[usize], count: usize) {
        let Self { space, rng, free_rows, coefficients, noise_sds } = self;
        let (r, size, centered) = (space.triangle(positions), positions.len(), &space.centered);
        let (unexplained, mut nodes) = (r[[size, size]].powi(2).min(1.0), Vec::new());
        space
            .quadrature(size)
            .walk(unexplained, |remainder, weight| nodes.push((remainder, weight)));
        let (choice, degrees_of_freedom) =
            (chooser(nodes.iter().map(|node| node.1)), centered.degrees_of_freedom);
        let units: Vec<f64> = positions.iter().map(|&k| space.unit(k)).collect();
        let response_norm = centered.response_norm();
        for row in free_rows.split_off(free_rows.len() - count) {
            let remainder = nodes[rng.sample(&choice)].0;
            let value =
                ((unexplained + (1.0 - unexplained) * remainder) / degrees_of_freedom).sqrt();
            let (sd, shrinkage) = (Scale { value, degrees_of_freedom }.draw(rng), 1.0 - remainder);
            let mut slopes: Vec<f64> = (0..size)
                .map(|k| shrinkage * r[[k, size]] + shrinkage.sqrt() * sd * normal(rng))
                .collect();
            linalg::solve_triangular(&r, &mut slopes);
            for ((&k, unit), slope) in positions.iter().zip(&units).zip(slopes) {
                coefficients[[row, space.order[k] + 1]] = unit * slope;
            }
            noise_sds[row] = response_norm * sd;
            coefficients[[row, 0]] =
                centered.response_mean + noise_sds[row] / centered.root_weight * normal(rng);
        }
    }
}

fn chooser(weights: impl Iterator<Item = f64>) -> WeightedIndex<f64> {
    WeightedIndex::new(weights).expect("the largest weight is 1")
}
