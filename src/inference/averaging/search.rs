//! A Markov chain over subsets, with four kinds of move.
//!
//! - Every candidate enters or leaves by its chance given the others. Those chances are averaged.
//! - A chosen candidate's place is drawn afresh within a neighbourhood of correlated ones.
//! - The same among all the candidates.
//! - Two correlated candidates flip together, which finds a pair that matters only as a pair.
//!
//! No neighbourhood, and no choice of move, depends on the chain's state.

use std::ops::Range;

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_distr::weighted::WeightedIndex;

use super::space::Space;
use super::sweep::Swept;
use super::visits::Record;
use crate::inference::chains::Walk;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, accepts};

const NEIGHBOURS: usize = 16;

/// A step visits one neighbourhood and one pair in this many, and one step in this many draws a place
/// among all the candidates.
const STRIDE: usize = 8;

/// Pairs this correlated are visited in every step, since neither can lead the other in. Past the
/// end they are copies, which are never in together.
const TWINS: Range<f64> = 0.99..1.0 - 1e-12;

/// Swept products decide a move only if they give its log Bayes factor to this.
const MAX_LN_ERROR: f64 = 0.005;

/// A small start has so many columns. A large one has this share of the rows' number, which leaves
/// enough to judge each by, and at most so many.
const SMALL_START: usize = 3;
const LARGE_SHARE: f64 = 0.75;
const MAX_LARGE_START: usize = 1000;

/// A start has settled when so many steps find no better model. Each visits every candidate.
const SETTLING_STEPS: usize = 8;

/// A lead in the log posterior that wandering within one mode does not give.
const DECISIVE_LEAD: f64 = 20.0;

pub(super) struct Search<'a> {
    space: &'a Space,
    products: Array2<f64>,
    /// Each candidate, and then those with the columns most correlated with its own.
    neighbours: Vec<Vec<usize>>,
    /// Each candidate with its nearest two, and whether they are twins.
    pairs: Vec<([usize; 2], bool)>,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space) -> Self {
        let products = linalg::gram(&space.r);
        let nearest = |k: usize| {
            let likeness = |other: usize| {
                let of_column = |i| space.spans[other].clone().map(move |j| [i, j]);
                let pairs = space.spans[k].clone().flat_map(of_column);
                (pairs.fold(0.0, |most, pair| products[pair].abs().max(most)), other)
            };
            let mut others: Vec<_> =
                (0..space.spans.len()).filter(|&other| other != k).map(likeness).collect();
            others.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let partners = others.iter().filter(|other| other.0 < TWINS.end).take(2);
            let pairs: Vec<_> =
                partners.map(|other| ([k, other.1], TWINS.contains(&other.0))).collect();
            let nearest = others.iter().map(|other| other.1).take(NEIGHBOURS - 1);
            ([k].into_iter().chain(nearest).collect(), pairs)
        };
        let (neighbours, pairs): (_, Vec<_>) =
            linalg::map(0..space.spans.len(), nearest).into_iter().unzip();
        Self { space, neighbours, pairs: pairs.concat(), products }
    }

    /// Candidates that matter only all together are never found by adding one or two at a time, but
    /// are never dropped from a model that has them. So each chain first comes down from a large
    /// model, and up from a small one. Unless one of those ends far better, it takes either, and
    /// chains that then disagree show in the Monte Carlo errors.
    pub fn chain(&self, rng: &mut Generator) -> SubsetChain<'_> {
        let room = (LARGE_SHARE * self.space.centered.degrees_of_freedom) as usize;
        let small = self.explored(SMALL_START, rng);
        let large = self.explored(room.min(MAX_LARGE_START), rng);
        let lead = large.ln_posterior - small.ln_posterior;
        let takes_large = if lead.abs() > DECISIVE_LEAD { lead > 0.0 } else { rng.random() };
        if takes_large { large } else { small }
    }

    /// A chain that has settled, from random candidates with about so many columns.
    fn explored(&self, columns: usize, rng: &mut Generator) -> SubsetChain<'_> {
        let count = self.space.spans.len();
        let mut chain = SubsetChain {
            search: self,
            is_in: vec![false; count],
            size: (0, self.space.always),
            swept: None,
            ln_posterior: 0.0,
            flipped: Vec::new(),
            steps: 0,
            record: Record::default(),
        };
        chain.ln_posterior = chain.try_flipping(&[]).ln_posterior;
        for k in rand::seq::index::sample(rng, count, count.min(columns)) {
            let trial = chain.try_flipping(&[k]);
            if trial.ln_posterior.is_finite() && trial.size.1 <= self.space.always + columns {
                chain.flip(&[k], trial);
            }
        }
        let mut best = chain.ln_posterior;
        let mut steps_since_best = 0;
        while steps_since_best < SETTLING_STEPS {
            chain.step(rng, false);
            steps_since_best = if chain.ln_posterior > best { 0 } else { steps_since_best + 1 };
            best = best.max(chain.ln_posterior);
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
    steps: usize,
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
        let is_constant = |&j: &usize| space.centered.norms[space.order[j]] == 0.0;
        let is_allowed = space.allows(|k| self.is_in[k] != candidates.contains(&k));
        let is_too_large = size.0 > 0 && size.1 as f64 > rows.ceil();
        if is_too_large || !is_allowed || self.flipped.iter().any(is_constant) {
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
    fn draw_inclusion(&mut self, k: usize, rng: &mut Generator) -> f64 {
        let trial = self.try_flipping(&[k]);
        let flips = (1.0 + (self.ln_posterior - trial.ln_posterior).exp()).recip();
        let chance = if self.is_in[k] { 1.0 - flips } else { flips };
        if rng.random::<f64>() < flips {
            self.flip(&[k], trial);
        }
        chance
    }

    fn flip_pair(&mut self, pair: &[usize; 2], rng: &mut Generator) {
        let trial = self.try_flipping(pair);
        if accepts(trial.ln_posterior - self.ln_posterior, rng) {
            self.flip(pair, trial);
        }
    }

    /// Draws the place of one of these candidates that is chosen among those that are not.
    fn relocate(&mut self, among: &[usize], rng: &mut Generator) {
        let chosen = among.iter().filter(|&&k| self.is_in[k]);
        let Some(&old) = chosen.choose(rng) else { return };
        let mut trials = Vec::new();
        for &k in among {
            if !self.is_in[k] {
                trials.push((k, self.try_flipping(&[old, k])));
            }
        }
        let each = trials.iter().map(|trial| trial.1.ln_posterior).chain([self.ln_posterior]);
        let best = each.clone().fold(f64::MIN, f64::max);
        let choice = WeightedIndex::new(each.map(|ln| (ln - best).exp()));
        if let Some(&(new, trial)) =
            trials.get(rng.sample(choice.expect("the largest weight is 1")))
        {
            self.flip(&[old, new], trial);
        }
    }
}

impl Walk for SubsetChain<'_> {
    fn step(&mut self, rng: &mut Generator, is_kept: bool) {
        let (search, count) = (self.search, self.is_in.len());
        let chances: Array1<f64> = (0..count).map(|k| self.draw_inclusion(k, rng)).collect();
        for neighbourhood in search.neighbours.iter().skip(self.steps % STRIDE).step_by(STRIDE) {
            self.relocate(neighbourhood, rng);
        }
        for (k, (pair, are_twins)) in search.pairs.iter().enumerate() {
            if *are_twins || (k + self.steps).is_multiple_of(STRIDE) {
                self.flip_pair(pair, rng);
            }
        }
        if self.steps.is_multiple_of(STRIDE) {
            self.relocate(&Vec::from_iter(0..count), rng);
            self.sweep_afresh();
        }
        self.steps += 1;
        if is_kept {
            self.record.add(self.chosen().collect(), &chances);
        }
    }
}
