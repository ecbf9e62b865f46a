//! Runs chains side by side.

use std::fmt;
use std::ops::ControlFlow;

use ndarray::{Array2, Axis};
use rand::{Rng, SeedableRng};

use super::diagnostics::{Diagnostics, MIN_DRAWS};
use super::progress::Progress;
use crate::error::{Error, Payload, Result, check, listed};
use crate::numerics::linalg;
use crate::numerics::random::Generator;

/// More chains than any machine has use for, so a larger number is a slip.
const MAX_CHAINS: usize = 256;

/// A default run ends in an error if chains of so many draws have not mixed.
const MOST_DRAWS: usize = 80_000;

/// Iterations of each chain between reports of progress.
const ROUND: usize = 250;

/// A chain that keeps what it needs of its own states.
pub(crate) trait Walk: Send {
    fn step(&mut self, rng: &mut Generator, is_kept: bool);
}

/// The iterations of each chain that a default run starts with.
#[derive(Clone, Copy)]
pub(crate) struct Length {
    pub warm_up: usize,
    pub draws: usize,
}

impl Length {
    /// For chains whose steps are cheap. Four of them give 10,000 draws, which put a 95% interval's
    /// ends within about 1% of its width.
    pub const LONG: Self = Self { warm_up: 1000, draws: 2500 };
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
    settings: Settings,
    progress: Box<dyn Fn(Progress) -> ControlFlow<()> + 'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub seed: u64,
    pub chains: usize,
    /// `None` for the model's own.
    pub warm_up: Option<usize>,
    /// `None` to draw until the chains have mixed.
    pub draws: Option<usize>,
}

impl Settings {
    pub fn check(self) -> Result<()> {
        check::at_least_one("chains", self.chains)?;
        check::at_most("chains", self.chains, MAX_CHAINS)?;
        let draws = self.draws.unwrap_or(MIN_DRAWS) as f64;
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

    /// What the draws are then multiplied by.
    fn growth(&self) -> f64 {
        2.0
    }
}

impl<'a> Sampler<'a> {
    /// Four chains, which draw on until every R-hat is at most 1.01, every scale has 1,000 effective
    /// draws in its bulk and its tails, and every coefficient 400. Past 80,000 draws a chain, the run
    /// ends in [`Error::NotMixed`].
    ///
    /// Trees mix too slowly for that. With them a run goes on until the halves of its chains agree: their
    /// means account for at most 20% of the variance of each coefficient and scale, and 80% of that of
    /// the trees' sum. σ also passes if they differ by under 5% of it.
    pub fn seeded(seed: u64) -> Self {
        Settings { seed, chains: 4, warm_up: None, draws: None }.sampler()
    }

    /// The number of chains, from 1 to 256.
    pub fn chains(self, chains: usize) -> Self {
        Self { settings: Settings { chains, ..self.settings }, ..self }
    }

    /// The iterations of each chain that are thrown away. Unless said they are 1,000, or 40 for a
    /// model with terms, whose chains start from the end of a short one. Trees take 500, and bounds alone 100.
    pub fn warm_up(self, warm_up: usize) -> Self {
        Self { settings: Settings { warm_up: Some(warm_up), ..self.settings }, ..self }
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
    pub(crate) fn report(&self, done: usize, total: usize) -> Result<()> {
        (self.progress)(Progress::solving(done, total)).continue_value().ok_or(Error::Stopped)
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    /// Runs chains that each keep about `width` numbers a step, and hands them to `finish` with
    /// whether they were stopped early.
    pub(crate) fn walk<W: Walk, T: Mixing>(
        &self,
        width: usize,
        length: Length,
        start: impl Fn(&mut Generator) -> W,
        finish: impl Fn(&[&W], bool) -> Result<T>,
    ) -> Result<T> {
        let Settings { seed, chains, warm_up, draws: fixed } = self.settings;
        self.settings.check()?;
        let warm_up = warm_up.unwrap_or(length.warm_up);
        let fits = |draws: usize| check::allocation(draws.saturating_mul(chains), width);
        let mut draws = fixed.unwrap_or(length.draws);
        fits(draws)?;
        let mut seeds = Generator::seed_from_u64(seed);
        let seeded_chain = |_| {
            let mut rng = Generator::seed_from_u64(seeds.next_u64());
            (start(&mut rng), rng)
        };
        let mut running: Vec<_> = (0..chains).map(seeded_chain).collect();
        let mut done = 0usize;
        loop {
            let total = warm_up.saturating_add(draws);
            let stopped = self.advance(&mut running, &mut done, warm_up, total).is_break();
            if done.saturating_sub(warm_up) < MIN_DRAWS {
                return Err(Error::Stopped);
            }
            let walks: Vec<&W> = running.iter().map(|(walk, _)| walk).collect();
            let result = finish(&walks, done < total)?;
            let unmixed = if fixed.is_some() || stopped { Vec::new() } else { result.unmixed()? };
            if unmixed.is_empty() {
                return Ok(result);
            }
            let more = MOST_DRAWS.min((result.growth() * draws as f64) as usize);
            if draws == MOST_DRAWS || fits(more).is_err() {
                return Err(Error::NotMixed {
                    names: listed(&unmixed),
                    draws,
                    run: Payload::new(result),
                });
            }
            draws = more;
        }
    }

    fn advance<W: Walk>(
        &self,
        chains: &mut [(W, Generator)],
        done: &mut usize,
        warm_up: usize,
        total: usize,
    ) -> ControlFlow<()> {
        while *done < total {
            let round = *done..total.min(*done + ROUND);
            linalg::for_each(chains, &|(chain, rng)| {
                for iteration in round.clone() {
                    chain.step(rng, iteration >= warm_up);
                }
            });
            *done = round.end;
            (self.progress)(Progress::solving(*done, total))?;
        }
        ControlFlow::Continue(())
    }
}

impl fmt::Debug for Sampler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.settings).finish()
    }
}
