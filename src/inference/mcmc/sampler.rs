//! Runs chains side by side.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::diagnostics::{Diagnostics, MIN_DRAWS};
use crate::error::{Error, Payload, Result, check, listed};
use crate::numerics::linalg;

const MAX_CHAINS: usize = 256;

/// The draws of each chain in a default run, which doubles them until they have mixed.
const FIRST_DRAWS: usize = 2500;
const MOST_DRAWS: usize = 32 * FIRST_DRAWS;

/// Iterations of each chain between reports of progress.
const ROUND: usize = 250;

/// The state of one Markov chain.
pub(crate) trait Chain: Send {
    /// Moves the chain, and writes its new values.
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]);
}

/// A chain that keeps what it needs of its own states.
pub(crate) trait Walk: Send {
    fn step(&mut self, rng: &mut dyn Rng, is_kept: bool);
}

/// A chain with its values so far.
struct Recorded<C> {
    chain: C,
    values: Vec<f64>,
    kept: Vec<f64>,
}

impl<C: Chain> Walk for Recorded<C> {
    fn step(&mut self, rng: &mut dyn Rng, is_kept: bool) {
        self.chain.step(rng, &mut self.values);
        self.kept.extend(if is_kept { &self.values[..] } else { &[] });
    }
}

/// How far a run has come, in iterations of each chain, warm-up included. An enumeration counts
/// subsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations made.
    pub done: usize,
    /// Iterations planned. It grows when a default run has to draw on.
    pub total: usize,
}

/// Hears of work done and planned, and fails to stop it.
pub(crate) type Tell<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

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
    settings: Settings,
    progress: Box<dyn Fn(Progress) -> ControlFlow<()> + 'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub seed: u64,
    pub chains: usize,
    pub warm_up: usize,
    /// `None` to draw until the chains have mixed.
    pub draws: Option<usize>,
}

/// What a run kept.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    /// One draw a row, chain after chain.
    pub values: Array2<f64>,
    pub settings: Settings,
    pub stopped_early: bool,
}

impl Settings {
    pub fn check(self) -> Result<()> {
        check::at_least_one("chains", self.chains)?;
        check::at_most("chains", self.chains, MAX_CHAINS)?;
        let draws = self.draws.unwrap_or(FIRST_DRAWS) as f64;
        check::Range::new("at least 4", |draws| draws >= MIN_DRAWS as f64)
            .scalar("draws", draws)
            .map(drop)
    }

    pub fn sampler(self) -> Sampler<'static> {
        Sampler { settings: self, progress: Box::new(|_| ControlFlow::Continue(())) }
    }

    /// The diagnostics of each column of draws that are one a row, chain after chain.
    pub fn diagnose(self, values: &Array2<f64>) -> Result<Vec<Diagnostics>> {
        let length = values.nrows() / self.chains;
        let diagnose = |draws: ndarray::ArrayView1<'_, f64>| {
            let by_chain =
                Array2::from_shape_fn((self.chains, length), |(c, i)| draws[c * length + i]);
            Diagnostics::from_draws(&by_chain)
        };
        linalg::map(values.axis_iter(Axis(1)), diagnose).into_iter().collect()
    }
}

/// What a run is turned into.
pub(crate) trait Mixing: Send + Sync + 'static {
    /// The names of the quantities that have not mixed.
    fn unmixed(&self) -> Result<Vec<String>>;
}

impl<'a> Sampler<'a> {
    /// Four chains, each with 1,000 iterations of warm-up and 2,500 draws. The draws are doubled
    /// until the chains have mixed, and past 80,000 the run ends in [`Error::NotMixed`].
    pub fn seeded(seed: u64) -> Self {
        Settings { seed, chains: 4, warm_up: 1000, draws: None }.sampler()
    }

    /// The number of chains, from 1 to 256.
    pub fn chains(self, chains: usize) -> Self {
        Self { settings: Settings { chains, ..self.settings }, ..self }
    }

    /// The iterations of each chain that are thrown away.
    pub fn warm_up(self, warm_up: usize) -> Self {
        Self { settings: Settings { warm_up, ..self.settings }, ..self }
    }

    /// Exactly this many draws for each chain, at least 4. The run is then returned whether or not
    /// it has mixed, and its summary says which.
    pub fn draws(self, draws: usize) -> Self {
        Self { settings: Settings { draws: Some(draws), ..self.settings }, ..self }
    }

    /// Calls `progress` on the caller's thread every 250 iterations. If it breaks, the run ends
    /// with the draws so far, or with [`Error::Stopped`] during warm-up.
    pub fn on_progress(self, progress: impl Fn(Progress) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Reports work that is not a chain's, and fails if it is told to stop.
    pub(crate) fn tell(&self, done: usize, total: usize) -> Result<()> {
        (self.progress)(Progress { done, total }).continue_value().ok_or(Error::Stopped)
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    /// Runs chains that each write `width` values, and hands `finish` their draws.
    pub(crate) fn run<C: Chain, T: Mixing>(
        &self,
        width: usize,
        start: impl Fn(&mut dyn Rng) -> C,
        finish: impl Fn(Run) -> Result<T>,
    ) -> Result<T> {
        let recorded = |rng: &mut dyn Rng| Recorded {
            chain: start(rng),
            values: vec![0.0; width],
            kept: Vec::new(),
        };
        self.walk(width, recorded, |chains, stopped_early| {
            let kept = chains[0].kept.len() / width;
            let values = Array2::from_shape_fn((chains.len() * kept, width), |(i, j)| {
                chains[i / kept].kept[i % kept * width + j]
            });
            check::representable("a draw", &values)?;
            finish(Run { values, settings: self.settings, stopped_early })
        })
    }

    /// Runs chains that each keep about `width` numbers a step, and hands them to `finish` with
    /// whether they were stopped early.
    pub(crate) fn walk<W: Walk, T: Mixing>(
        &self,
        width: usize,
        start: impl Fn(&mut dyn Rng) -> W,
        finish: impl Fn(&[&W], bool) -> Result<T>,
    ) -> Result<T> {
        let Settings { seed, chains, warm_up, draws: fixed } = self.settings;
        self.settings.check()?;
        let fits = |draws: usize| check::allocation(draws.saturating_mul(chains), width);
        let mut draws = fixed.unwrap_or(FIRST_DRAWS);
        fits(draws)?;
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        let running = |_| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seeds.next_u64());
            (start(&mut rng), rng)
        };
        let (mut running, mut done): (Vec<_>, usize) = ((0..chains).map(running).collect(), 0);
        loop {
            let total = warm_up.saturating_add(draws);
            let stopped = self.advance(&mut running, &mut done, total).is_break();
            if done.saturating_sub(warm_up) < MIN_DRAWS {
                return Err(Error::Stopped);
            }
            let result =
                finish(&running.iter().map(|each| &each.0).collect::<Vec<_>>(), done < total)?;
            let unmixed = if fixed.is_some() || stopped { Vec::new() } else { result.unmixed()? };
            if unmixed.is_empty() {
                return Ok(result);
            } else if draws == MOST_DRAWS || fits(2 * draws).is_err() {
                return Err(Error::NotMixed {
                    names: listed(&unmixed),
                    draws,
                    run: Payload(Arc::new(result)),
                });
            }
            draws *= 2;
        }
    }

    fn advance<W: Walk>(
        &self,
        chains: &mut [(W, Xoshiro256PlusPlus)],
        done: &mut usize,
        total: usize,
    ) -> ControlFlow<()> {
        let warm_up = self.settings.warm_up;
        while *done < total {
            let round = *done..total.min(*done + ROUND);
            linalg::for_each(chains, &|(chain, rng)| {
                round.clone().for_each(|iteration| chain.step(rng, iteration >= warm_up));
            });
            *done = round.end;
            (self.progress)(Progress { done: *done, total })?;
        }
        ControlFlow::Continue(())
    }
}

impl fmt::Debug for Sampler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.settings).finish()
    }
}
