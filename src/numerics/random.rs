//! Small random steps that every sampler uses.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

/// The generator of every seeded answer.
pub(crate) type Generator = rand::rngs::Xoshiro256PlusPlus;

/// The generator behind answers that take no seed.
pub(crate) fn fixed_rng() -> Generator {
    Generator::seed_from_u64(0)
}

/// `count` indices below `held`, at random and without repeats as far as they go.
pub(crate) fn choose(rng: &mut dyn Rng, held: usize, count: usize) -> Vec<usize> {
    let mut chosen = Vec::with_capacity(count);
    while chosen.len() < count {
        chosen.extend(rand::seq::index::sample(rng, held, held.min(count - chosen.len())));
    }
    chosen
}

pub(crate) fn normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A draw of Exp(1), which is never 0.
pub(crate) fn exponential(rng: &mut dyn Rng) -> f64 {
    rng.sample::<f64, _>(Exp1).max(1e-100)
}

/// A positive factor that starts chains apart, so that R-hat can see them meet.
pub(crate) fn scatter(rng: &mut dyn Rng) -> f64 {
    normal(rng).exp()
}

/// Whether Metropolis takes a proposal with this log ratio of densities.
pub(crate) fn accepts(ln_ratio: f64, rng: &mut dyn Rng) -> bool {
    ln_ratio > -exponential(rng)
}

/// One step of Neal's slice sampler, which needs no tuning beyond a rough width.
pub(crate) fn slice(
    start: f64,
    width: f64,
    rng: &mut dyn Rng,
    mut ln_density: impl FnMut(f64) -> f64,
) -> f64 {
    const MAX_STEPS: u32 = 64;
    let level = ln_density(start) - exponential(rng);
    let mut low = start - width * rng.random::<f64>();
    let (mut high, downward) = (low + width, rng.random_range(0..MAX_STEPS));
    for (end, step, steps) in
        [(&mut low, -width, downward), (&mut high, width, MAX_STEPS - 1 - downward)]
    {
        for _ in 0..steps {
            if ln_density(*end) > level { *end += step } else { break }
        }
    }
    for _ in 0..2 * MAX_STEPS {
        let trial = low + (high - low) * rng.random::<f64>();
        if ln_density(trial) >= level {
            return trial;
        }
        *if trial < start { &mut low } else { &mut high } = trial;
    }
    start
}
