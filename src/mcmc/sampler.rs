//! Runs chains side by side.

use std::fmt;
use std::ops::ControlFlow;

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::diagnostics::MIN_DRAWS;
use crate::error::{Error, Result, check};
use crate::linalg;

const MAX_CHAINS: usize = 256;

/// Iterations of each chain between reports of progress.
const ROUND: usize = 250;

/// The state of one Markov chain.
pub(crate) trait Chain: Send {
    /// Moves the chain, and writes its new values.
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]);
}

/// How far a run has come, in iterations of each chain, warm-up included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations made.
    pub done: usize,
    /// Iterations planned.
    pub total: usize,
}

/// The settings of a run. The draws depend on these and not on the number of threads.
///
/// ```
/// use std::ops::ControlFlow;
/// use bayeslm::mcmc::Sampler;
///
/// let sampler = Sampler::seeded(1).draws(5_000).on_progress(|progress| {
///     eprintln!("{} of {}", progress.done, progress.total);
///     ControlFlow::Continue(())
/// });
/// ```
#[must_use]
pub struct Sampler<'a> {
    seed: u64,
    chains: usize,
    warm_up: usize,
    draws: usize,
    progress: Box<dyn Fn(Progress) -> ControlFlow<()> + 'a>,
}

/// What a run kept.
pub(crate) struct Run {
    /// One draw a row, chain after chain.
    pub values: Array2<f64>,
    pub chains: usize,
    pub stopped_early: bool,
}

struct Running<C> {
    chain: C,
    rng: Xoshiro256PlusPlus,
    kept: Vec<f64>,
}

impl<'a> Sampler<'a> {
    /// Four chains, each with 1,000 iterations of warm-up and 2,500 draws.
    pub fn seeded(seed: u64) -> Self {
        Self {
            seed,
            chains: 4,
            warm_up: 1000,
            draws: 2500,
            progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// The number of chains, from 1 to 256.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// The iterations of each chain that are thrown away.
    pub fn warm_up(self, warm_up: usize) -> Self {
        Self { warm_up, ..self }
    }

    /// The draws that each chain keeps, at least 4.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// Calls `progress` on the caller's thread every 250 iterations. If it breaks, the run ends
    /// with the draws so far, or with [`Error::Stopped`] during warm-up.
    pub fn on_progress(self, progress: impl Fn(Progress) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Runs chains that each write `width` values.
    pub(crate) fn run<C: Chain>(
        &self,
        width: usize,
        start: impl Fn(&mut dyn Rng) -> C,
    ) -> Result<Run> {
        check::at_least_one("chains", self.chains)?;
        check::at_most("chains", self.chains, MAX_CHAINS)?;
        check::Range::new("at least 4", |draws| draws >= MIN_DRAWS as f64)
            .scalar("draws", self.draws as f64)?;
        check::allocation(self.draws.saturating_mul(self.chains), width)?;

        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let running = |_| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seeds.next_u64());
            Running { chain: start(&mut rng), rng, kept: Vec::new() }
        };
        let mut chains: Vec<Running<C>> = (0..self.chains).map(running).collect();
        let (warm_up, total, mut done) = (self.warm_up, self.warm_up.saturating_add(self.draws), 0);
        while done < total {
            let round = done..total.min(done + ROUND);
            linalg::for_each(&mut chains, &|Running { chain, rng, kept }| {
                let mut values = vec![0.0; width];
                for iteration in round.clone() {
                    chain.step(rng, &mut values);
                    kept.extend(if iteration < warm_up { &[] } else { &values[..] });
                }
            });
            done = round.end;
            if (self.progress)(Progress { done, total }).is_break() {
                break;
            }
        }
        let draws =
            done.checked_sub(warm_up).filter(|&draws| draws >= MIN_DRAWS).ok_or(Error::Stopped)?;
        let values = Array2::from_shape_fn((self.chains * draws, width), |(i, j)| {
            chains[i / draws].kept[i % draws * width + j]
        });
        check::representable("a draw", &values)?;
        Ok(Run { values, chains: self.chains, stopped_early: done < total })
    }
}

impl fmt::Debug for Sampler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, chains, warm_up, draws, .. } = self;
        write!(
            f,
            "Sampler {{ seed: {seed}, chains: {chains}, warm_up: {warm_up}, draws: {draws} }}"
        )
    }
}
