//! A Markov chain over subsets, with four kinds of move.
//!
//! - Every candidate enters or leaves by its chance given the others. Those chances are averaged.
//! - A chosen candidate's place is drawn afresh within a neighbourhood of correlated ones.
//! - The same among all the candidates.
//! - Two correlated candidates flip together, which finds a pair that matters only as a pair.
//!
//! No neighbourhood, and no choice of move, depends on the chain's state. Each step's moves are among
//! the candidates that [`Attention`] draws for it.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_distr::weighted::WeightedIndex;

use super::attention::{Attention, FEW_CANDIDATES};
use super::basis::ModelBasis;
use super::neighbours::Neighbourhood;
use super::space::Space;
use super::visits::ChainVisits;
use crate::inference::sampling::Walk;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, accepts};

/// A step visits one neighbourhood and one pair in this many, and one step in this many draws a place
/// among all the candidates.
const STRIDE: usize = 8;

/// Cross-products decide a move only if they give its log Bayes factor to this.
const MAX_LN_ERROR: f64 = 0.005;

/// A small start has so many columns. A large one has this share of the rows' number, which leaves
/// enough to judge each by, and at most so many.
const SMALL_START: usize = 3;
const LARGE_SHARE: f64 = 0.75;
const MAX_LARGE_START: usize = 1000;

/// A start has settled when so many steps find no better model.
const SETTLING_STEPS: usize = 8;

/// A lead in the log posterior that wandering within one mode does not give.
const DECISIVE_LEAD: f64 = 20.0;

pub(super) struct SubsetSearch<'a> {
    space: &'a Space,
    products: Array2<f64>,
    squares: Vec<f64>,
    /// One for each candidate.
    neighbourhoods: Vec<Neighbourhood>,
    /// With up to this many candidates, every step looks at them all.
    few: usize,
}

#[derive(Clone, Copy)]
struct ModelSize {
    candidates: usize,
    slopes: usize,
}

impl<'a> SubsetSearch<'a> {
    pub fn new(space: &'a Space) -> Self {
        let products = linalg::gram(&space.columns().t());
        let of_candidate = |k| Neighbourhood::of(k, &space.spans, &products);
        let neighbourhoods = linalg::map(0..space.spans.len(), of_candidate);
        Self {
            space,
            squares: products.diag().to_vec(),
            products,
            neighbourhoods,
            few: FEW_CANDIDATES,
        }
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
        let chain = if takes_large { large } else { small };
        SubsetChain { attention: Attention::new(self.space.spans.len(), self.few), ..chain }
    }

    /// A chain that has settled, from random candidates with about so many columns.
    fn explored(&self, columns: usize, rng: &mut Generator) -> SubsetChain<'_> {
        let count = self.space.spans.len();
        let mut chain = SubsetChain {
            search: self,
            is_in: vec![false; count],
            size: ModelSize { candidates: 0, slopes: self.space.always },
            basis: None,
            attention: Attention::new(count, self.few),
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
        // The work of a trial grows with the model, so a large start makes fewer in each step.
        if chain.size.candidates > self.few {
            chain.attention.narrow();
        }
        let mut best = chain.ln_posterior;
        let mut steps_since_best = 0;
        while steps_since_best < SETTLING_STEPS {
            chain.make_moves(rng);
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
    basis: Option<ModelBasis<'a>>,
    attention: Attention,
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
    /// Whether cross-products gave it.
    is_quick: bool,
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
            return Trial { ln_posterior: f64::NEG_INFINITY, size, is_quick: false };
        }
        let quick = self.basis.as_mut().and_then(|basis| basis.unexplained_after(&self.flipped));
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
        Trial { ln_posterior, size, is_quick: quick.is_some() }
    }

    fn flip(&mut self, candidates: &[usize], trial: Trial) {
        self.list_positions(candidates);
        for &k in candidates.iter() {
            self.is_in[k] ^= true;
        }
        self.size = trial.size;
        self.ln_posterior = trial.ln_posterior;
        match &mut self.basis {
            Some(basis) if trial.is_quick => self.flipped.iter().for_each(|&j| basis.flip(j)),
            _ => self.renew_basis(),
        }
    }

    /// This clears the rounding that adding and dropping leave.
    fn renew_basis(&mut self) {
        let SubsetSearch { space, products, squares, .. } = self.search;
        self.basis = ModelBasis::new(products, squares, &space.positions_of(self.chosen()));
    }

    /// The log odds of the model with these candidates flipped, given those that the step looks at.
    fn ln_odds(&self, candidates: &[usize], trial: Trial) -> f64 {
        let boost = |&k: &usize| {
            if self.is_in[k] { -self.attention.boost(k) } else { self.attention.boost(k) }
        };
        trial.ln_posterior - self.ln_posterior + candidates.iter().map(boost).sum::<f64>()
    }

    /// Returns the chance that the candidate had of being in.
    fn draw_inclusion(&mut self, k: usize, rng: &mut Generator) -> f64 {
        let trial = self.try_flipping(&[k]);
        let flips = (1.0 + (-self.ln_odds(&[k], trial)).exp()).recip();
        let chance = if self.is_in[k] { 1.0 - flips } else { flips };
        if rng.random::<f64>() < flips {
            self.flip(&[k], trial);
        }
        chance
    }

    fn flip_pair(&mut self, pair: &[usize; 2], rng: &mut Generator) {
        let trial = self.try_flipping(pair);
        if accepts(self.ln_odds(pair, trial), rng) {
            self.flip(pair, trial);
        }
    }

    /// Draws the place of one of these candidates that is chosen among those that are not.
    fn relocate(&mut self, among: &[usize], rng: &mut Generator) {
        if !among.iter().any(|&k| self.is_in[k]) {
            return;
        }
        let chosen = among.iter().filter(|&&k| self.is_in[k]);
        let Some(&old) = chosen.choose(rng) else { return };
        let mut trials = Vec::with_capacity(among.len());
        for &k in among {
            if !self.is_in[k] && self.attention.is_open(k) {
                trials.push((k, self.try_flipping(&[old, k])));
            }
        }
        let of_staying = 0.0;
        let each =
            trials.iter().map(|&(k, trial)| self.ln_odds(&[old, k], trial)).chain([of_staying]);
        let best = each.clone().fold(f64::MIN, f64::max);
        let choice = WeightedIndex::new(each.map(|ln| (ln - best).exp()));
        if let Some(&(new, trial)) =
            trials.get(rng.sample(choice.expect("the largest weight is 1")))
        {
            self.flip(&[old, new], trial);
        }
    }

    /// One step. Returns the chance that each candidate had of being in.
    fn make_moves(&mut self, rng: &mut Generator) -> Array1<f64> {
        let neighbourhoods = &self.search.neighbourhoods;
        self.attention.draw(&self.is_in, rng);
        let open = self.attention.open.clone();
        let mut chances = Array1::zeros(self.is_in.len());
        for &k in &open {
            chances[k] = self.draw_inclusion(k, rng);
        }
        for neighbourhood in neighbourhoods.iter().skip(self.steps % STRIDE).step_by(STRIDE) {
            self.relocate(&neighbourhood.members, rng);
        }
        for &k in &open {
            for (rank, partner) in neighbourhoods[k].partners.iter().enumerate() {
                let is_due = partner.is_twin || (k + rank + self.steps).is_multiple_of(STRIDE);
                if is_due && self.attention.is_open(partner.candidate) {
                    self.flip_pair(&[k, partner.candidate], rng);
                }
            }
        }
        if self.steps.is_multiple_of(STRIDE) {
            self.relocate(&open, rng);
            self.renew_basis();
        }
        self.steps += 1;
        chances
    }
}

impl Walk for SubsetChain<'_> {
    fn step(&mut self, rng: &mut Generator, is_kept: bool) {
        let chances = self.make_moves(rng);
        if is_kept {
            self.record.add(self.chosen().collect(), &chances);
        } else {
            self.attention.learn(&chances);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::inference::averaging::{GPrior, ModelPrior, ModelSpace};
    use crate::numerics::random::normal;
    use crate::statistics::Statistics;

    #[test]
    fn steps_that_look_at_some_candidates_agree_with_enumeration() {
        let mut rng = Generator::seed_from_u64(1);
        let mut x = Array2::from_shape_simple_fn((60, 17), || normal(&mut rng));
        x.column_mut(0).fill(1.0);
        let shared = 2.0 * &x.column(1);
        for j in 2..5 {
            x.column_mut(j).scaled_add(1.0, &shared);
        }
        let y = x.rows().into_iter().map(|row| 0.3 * row[2] + 0.4 * row[9] + normal(&mut rng));
        let statistics = Statistics::from_rows(&x, &Array1::from_iter(y)).unwrap();
        let settings = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Binomial(0.05));
        let exact = settings.enumerate(&statistics).unwrap().inclusion_probabilities();

        let space = Space::new(&statistics, &settings).unwrap();
        let search = SubsetSearch { few: 4, ..SubsetSearch::new(&space) };
        let mut chain = search.chain(&mut rng);
        for _ in 0..300 {
            chain.step(&mut rng, false);
        }
        const STEPS: usize = 40_000;
        let mut sums = Array1::zeros(16);
        let mut looks = 0;
        for _ in 0..STEPS {
            sums += &chain.make_moves(&mut rng);
            looks += chain.attention.open.len();
        }
        assert!(looks < 8 * STEPS, "most candidates were looked at");
        let found = space.by_slope(1.0, &(sums / STEPS as f64));
        for (found, exact) in found.iter().zip(&exact) {
            assert!((found - exact).abs() < (0.1 * exact).min(0.01), "{found} for {exact}");
        }
    }
}
