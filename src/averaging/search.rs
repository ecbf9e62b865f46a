//! A Markov chain over subsets. Each step makes three kinds of move:
//!
//! - every candidate enters or leaves by its chance given the others, and those chances are what is
//!   averaged;
//! - every candidate flips together with one of its nearest, which swaps the two, or finds a pair
//!   that matters only as a pair;
//! - a chosen candidate's place is drawn afresh among all the others.

use ndarray::{Array1, Array2};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rand_distr::weighted::WeightedIndex;

use super::space::Space;
use super::sweep::Swept;
use super::visits::Record;
use crate::linalg;
use crate::mcmc::Walk;
use crate::mcmc::moves::accepts;

const NEIGHBOURS: usize = 3;

/// Swept products decide a move only if they give its log Bayes factor to this.
const MAX_LN_ERROR: f64 = 0.005;

pub(super) struct Search<'a> {
    space: &'a Space,
    products: Array2<f64>,
    /// For each candidate, those with the columns most correlated with its own.
    neighbours: Vec<Vec<usize>>,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space) -> Self {
        let upper = linalg::cross_products(&space.r);
        let products = Array2::from_shape_fn(upper.raw_dim(), |(i, j)| upper[[i.min(j), i.max(j)]]);
        let nearest = |k: usize| {
            let likeness = |other: usize| {
                let of_column = |i| space.spans[other].clone().map(move |j| [i, j]);
                let pairs = space.spans[k].clone().flat_map(of_column);
                (pairs.fold(0.0, |most, pair| products[pair].abs().max(most)), other)
            };
            let mut others: Vec<_> =
                (0..space.spans.len()).filter(|&other| other != k).map(likeness).collect();
            others.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            others.iter().take(NEIGHBOURS).map(|other| other.1).collect()
        };
        Self { space, neighbours: linalg::map(0..space.spans.len(), nearest), products }
    }

    /// Each chain starts from a few candidates of its own.
    pub fn chain(&self, rng: &mut dyn Rng) -> SubsetChain<'_> {
        let count = self.space.spans.len();
        let mut chain = SubsetChain {
            search: self,
            is_in: vec![false; count],
            size: (0, self.space.always),
            swept: None,
            ln_posterior: 0.0,
            flipped: Vec::new(),
            record: Record::default(),
        };
        chain.ln_posterior = chain.try_flipping(&[]).ln_posterior;
        for k in rand::seq::index::sample(rng, count, count.min(3)) {
            let trial = chain.try_flipping(&[k]);
            if trial.ln_posterior.is_finite() {
                chain.flip(&[k], trial);
            }
        }
        chain
    }
}

pub(super) struct SubsetChain<'a> {
    search: &'a Search<'a>,
    is_in: Vec<bool>,
    /// Its numbers of candidates and of slopes.
    size: (usize, usize),
    /// `None` while the model is too ill-conditioned for cross-products, and QR has to serve.
    swept: Option<Swept<'a>>,
    ln_posterior: f64,
    /// Working space for the positions that a move changes.
    flipped: Vec<usize>,
    pub record: Record,
}

/// A neighbouring model.
#[derive(Clone, Copy)]
struct Trial {
    ln_posterior: f64,
    size: (usize, usize),
    is_swept: bool,
}

impl SubsetChain<'_> {
    fn chosen(&self) -> impl Iterator<Item = usize> {
        (0..self.is_in.len()).filter(|&k| self.is_in[k])
    }

    /// Lists the positions of these candidates, those that would leave first, and gives the new size.
    fn list_positions(&mut self, candidates: &[usize]) -> (usize, usize) {
        let (mut size, mut slopes) = self.size;
        self.flipped.clear();
        for leaves in [true, false] {
            for &k in candidates.iter().filter(|&&k| self.is_in[k] == leaves) {
                let span = self.search.space.spans[k].clone();
                (size, slopes) = if leaves {
                    (size - 1, slopes - span.len())
                } else {
                    (size + 1, slopes + span.len())
                };
                self.flipped.extend(span);
            }
        }
        (size, slopes)
    }

    fn try_flipping(&mut self, candidates: &[usize]) -> Trial {
        let (space, size) = (self.search.space, self.list_positions(candidates));
        let rows = space.centered.degrees_of_freedom;
        if size.1 as f64 > rows.ceil() {
            return Trial { ln_posterior: f64::NEG_INFINITY, size, is_swept: false };
        }
        let quick = self.swept.as_ref().and_then(|swept| swept.unexplained_after(&self.flipped));
        let quick = quick.and_then(|(unexplained, error)| {
            let is_apart = error * space.min_pivot.powi(2) < f64::EPSILON;
            let is_sharp = 0.5 * rows * error < MAX_LN_ERROR * unexplained;
            // With a slope for each row, the fit is perfect.
            if size.1 as f64 == rows && !is_sharp {
                is_apart.then_some(0.0)
            } else {
                (is_apart && is_sharp).then_some(unexplained.min(1.0))
            }
        });
        let unexplained = quick.or_else(|| {
            let stays = (0..self.is_in.len()).filter(|k| self.is_in[*k] != candidates.contains(k));
            space.unexplained(&space.positions_of(stays))
        });
        let ln_posterior = unexplained.map_or(f64::NEG_INFINITY, |unexplained| {
            space.ln_priors[size.0] + space.quadrature(size.1).ln_bayes_factor(unexplained)
        });
        Trial { ln_posterior, size, is_swept: quick.is_some() }
    }

    fn flip(&mut self, candidates: &[usize], trial: Trial) {
        self.list_positions(candidates);
        candidates.iter().for_each(|&k| self.is_in[k] ^= true);
        (self.size, self.ln_posterior) = (trial.size, trial.ln_posterior);
        match &mut self.swept {
            Some(swept) if trial.is_swept => self.flipped.iter().for_each(|&j| swept.flip(j)),
            _ => self.sweep_afresh(),
        }
    }

    /// This clears the rounding that sweeping back and forth leaves.
    fn sweep_afresh(&mut self) {
        self.swept =
            Swept::new(&self.search.products, &self.search.space.positions_of(self.chosen()));
    }

    /// Returns the chance that the candidate had of being in.
    fn draw_inclusion(&mut self, k: usize, rng: &mut dyn Rng) -> f64 {
        let trial = self.try_flipping(&[k]);
        let flips = (1.0 + (self.ln_posterior - trial.ln_posterior).exp()).recip();
        let chance = if self.is_in[k] { 1.0 - flips } else { flips };
        if rng.random::<f64>() < flips {
            self.flip(&[k], trial);
        }
        chance
    }

    fn flip_with_neighbour(&mut self, k: usize, rng: &mut dyn Rng) {
        let Some(&other) = self.search.neighbours[k].choose(rng) else { return };
        let trial = self.try_flipping(&[k, other]);
        if accepts(trial.ln_posterior - self.ln_posterior, rng) {
            self.flip(&[k, other], trial);
        }
    }

    fn replace_one(&mut self, rng: &mut dyn Rng) {
        let Some(&old) = self.chosen().collect::<Vec<_>>().choose(rng) else { return };
        let before = Trial { ln_posterior: self.ln_posterior, size: self.size, is_swept: false };
        let without = self.try_flipping(&[old]);
        self.flip(&[old], without);
        let others: Vec<usize> = (0..self.is_in.len()).filter(|&k| !self.is_in[k]).collect();
        let trials: Vec<Trial> = others.iter().map(|&k| self.try_flipping(&[k])).collect();
        let best = trials.iter().fold(f64::MIN, |best, trial| best.max(trial.ln_posterior));
        match WeightedIndex::new(trials.iter().map(|trial| (trial.ln_posterior - best).exp())) {
            Ok(choice) => {
                let index = rng.sample(choice);
                self.flip(&[others[index]], trials[index]);
            }
            // A model at the very edge of collinearity may be refused from this side.
            Err(_) => self.flip(&[old], before),
        }
    }
}

impl Walk for SubsetChain<'_> {
    fn step(&mut self, rng: &mut dyn Rng, is_kept: bool) {
        self.sweep_afresh();
        let count = self.is_in.len();
        let chances: Array1<f64> = (0..count).map(|k| self.draw_inclusion(k, rng)).collect();
        (0..count).for_each(|k| self.flip_with_neighbour(k, rng));
        self.replace_one(rng);
        if is_kept {
            self.record.add(self.chosen().collect(), &chances);
        }
    }
}
