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
use super::sweep::SweptProducts;
use super::visits::ChainVisits;
use crate::inference::sampling::Walk;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, accepts};

/// A neighbourhood holds a usual block of correlated candidates, and is still cheap to try in full.
const NEIGHBOURS: usize = 16;

/// Each candidate flips together with this many of its nearest.
const PARTNERS: usize = 2;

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

pub(super) struct SubsetSearch<'a> {
    space: &'a Space,
    products: Array2<f64>,
    /// Each candidate, and then those with the columns most correlated with its own.
    neighbours: Vec<Vec<usize>>,
    pairs: Vec<Pair>,
}

/// A candidate, and one of its nearest.
#[derive(Clone, Copy)]
struct Pair {
    candidates: [usize; 2],
    are_twins: bool,
}

#[derive(Clone, Copy)]
struct ModelSize {
    candidates: usize,
    slopes: usize,
}

impl<'a> SubsetSearch<'a> {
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
            others.sort_unstable_by(|(a, _), (b, _)| b.total_cmp(a));
            let partners = others.iter().filter(|&&(likeness, _)| likeness < TWINS.end);
            let pair = |(likeness, other): &(f64, usize)| Pair {
                candidates: [k, *other],
                are_twins: TWINS.contains(likeness),
            };
            let pairs: Vec<Pair> = partners.take(PARTNERS).map(pair).collect();
            let nearest = others.iter().map(|&(_, other)| other).take(NEIGHBOURS - 1);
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
            size: ModelSize { candidates: 0, slopes: self.space.always },
            swept: None,
            ln_posterior: 0.0,
            flipped: Vec::new(),
            steps: 0,
            record: ChainVisits::default(),
        };
        chain.ln_posterior = chain.try_flipping(&[]).ln_posterior;
        for k in rand::seq::index::sample(rng, count, count.min(columns)) {
            let trial = chain.try_flipping(&[k]);
            if trial.ln_posterior.is_finite() && trial.size.slopes <= self.space.always + columns {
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
    search: &'a SubsetSearch<'a>,
    is_in: Vec<bool>,
    size: ModelSize,
    /// `None` while the model is too ill-conditioned for cross-products, and QR has to serve.
    swept: Option<SweptProducts<'a>>,
    ln_posterior: f64,
    /// Working space for the positions that a move changes.
    flipped: Vec<usize>,
    steps: usize,
    pub record: ChainVisits,
}

/// A neighbouring model.
#[derive(Clone, Copy)]
struct Trial {
    ln_posterior: f64,
    size: ModelSize,
    is_swept: bool,
}

impl SubsetChain<'_> {
    fn chosen(&self) -> impl Iterator<Item = usize> {
        (0..self.is_in.len()).filter(|&k| self.is_in[k])
    }

    /// Lists the positions of these candidates, those that would leave first, and gives the new size.
    fn list_positions(&mut self, candidates: &[usize]) -> ModelSize {
        let mut size = self.size;
        self.flipped.clear();
        for leaves in [true, false] {
            for &k in candidates.iter().filter(|&&k| self.is_in[k] == leaves) {
                let span = self.search.space.spans[k].clone();
                if leaves {
                    size.candidates -= 1;
                    size.slopes -= span.len();
                } else {
                    size.candidates += 1;
                    size.slopes += span.len();
                }
                self.flipped.extend(span);
            }
        }
        size
    }

    fn try_flipping(&mut self, candidates: &[usize]) -> Trial {
        let space = self.search.space;
        let size = self.list_positions(candidates);
        let rows = space.centered.degrees_of_freedom;
        let is_constant = |&j: &usize| space.centered.norms[space.order[j]] == 0.0;
        let is_allowed = space.allows(|k| self.is_in[k] != candidates.contains(&k));
        let is_too_large = size.candidates > 0 && size.slopes as f64 > rows.ceil();
        if is_too_large || !is_allowed || self.flipped.iter().any(is_constant) {
            return Trial { ln_posterior: f64::NEG_INFINITY, size, is_swept: false };
        }
        let quick = self.swept.as_ref().and_then(|swept| swept.unexplained_after(&self.flipped));
        let quick = quick.and_then(|(unexplained, error)| {
            let is_apart = error * space.min_pivot.powi(2) < f64::EPSILON;
            let is_sharp = 0.5 * rows * error < MAX_LN_ERROR * unexplained;
            // With a slope for each row, the fit is perfect.
            if size.slopes as f64 == rows && !is_sharp {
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
            space.ln_priors[size.candidates]
                + space.quadrature(size.slopes).ln_bayes_factor(unexplained)
        });
        Trial { ln_posterior, size, is_swept: quick.is_some() }
    }

    fn flip(&mut self, candidates: &[usize], trial: Trial) {
        self.list_positions(candidates);
        for &k in candidates.iter() {
            self.is_in[k] ^= true;
        }
        self.size = trial.size;
        self.ln_posterior = trial.ln_posterior;
        match &mut self.swept {
            Some(swept) if trial.is_swept => self.flipped.iter().for_each(|&j| swept.flip(j)),
            _ => self.sweep_afresh(),
        }
    }

    /// This clears the rounding that sweeping back and forth leaves.
    fn sweep_afresh(&mut self) {
        self.swept = SweptProducts::new(
            &self.search.products,
            &self.search.space.positions_of(self.chosen()),
        );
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
        let each = trials.iter().map(|(_, trial)| trial.ln_posterior).chain([self.ln_posterior]);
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
        let search = self.search;
        let count = self.is_in.len();
        let chances: Array1<f64> = (0..count).map(|k| self.draw_inclusion(k, rng)).collect();
        for neighbourhood in search.neighbours.iter().skip(self.steps % STRIDE).step_by(STRIDE) {
            self.relocate(neighbourhood, rng);
        }
        for (k, pair) in search.pairs.iter().enumerate() {
            if pair.are_twins || (k + self.steps).is_multiple_of(STRIDE) {
                self.flip_pair(&pair.candidates, rng);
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
