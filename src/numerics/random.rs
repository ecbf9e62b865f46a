//! Small random steps that every sampler uses.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

/// A draw of at least this can be divided by, and a smaller one is never seen.
const LEAST_EXPONENTIAL: f64 = 1e-100;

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
    rng.sample::<f64, _>(Exp1).max(LEAST_EXPONENTIAL)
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
    /// It bounds the work where the slice has no end.
    const MAX_STEPS: u32 = 64;
    let level = ln_density(start) - exponential(rng);
    let mut low = start - width * rng.random::<f64>();
    let mut high = low + width;
    let downward = rng.random_range(0..MAX_STEPS);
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
        if trial < start {
            low = trial;
        } else {
            high = trial;
        }
    }
    start
}

/// One overrelaxed step of that sampler (Neal 2003, section 6): to the far side of the slice. Where
/// other moves drag a quantity back towards its last value, this undoes the drag.
pub(crate) fn reflect(
    start: f64,
    width: f64,
    rng: &mut dyn Rng,
    mut ln_density: impl FnMut(f64) -> f64,
) -> f64 {
    /// It bounds the work where the slice has no end.
    const MAX_STEPS: usize = 64;
    /// These find each end to a sixteenth of the bracket, so that few reflections fall outside.
    const BISECTIONS: usize = 4;
    let level = ln_density(start) - exponential(rng);
    let mut is_inside = |x: f64| ln_density(x) > level;

    // The bracket is the same from any point of the slice within it, so the move is its own inverse.
    let mut low = start - width * rng.random::<f64>();
    let mut high = low + width;
    let mut steps = 0;
    for (end, step) in [(&mut low, -width), (&mut high, width)] {
        while is_inside(*end) {
            *end += step;
            steps += 1;
            if steps > MAX_STEPS {
                return start;
            }
        }
    }
    let mut step = 0.5 * width;
    if steps == 0 {
        for _ in 0..MAX_STEPS {
            let middle = low + step;
            if is_inside(middle) {
                break;
            }
            if start < middle {
                high = middle;
            } else {
                low = middle;
            }
            step *= 0.5;
        }
    }

    let mut first = low;
    let mut last = high;
    for _ in 0..BISECTIONS {
        if !is_inside(first + step) {
            first += step;
        }
        if !is_inside(last - step) {
            last -= step;
        }
        step *= 0.5;
    }
    let reflected = first + last - start;
    if (low..high).contains(&reflected) && is_inside(reflected) { reflected } else { start }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reflection_keeps_a_skewed_law_and_crosses_it() {
        const DRAWS: usize = 40_000;
        // Gamma(2) has mean 2, and 2/e of it lies above 1.
        let law = rand_distr::Gamma::new(2.0, 1.0).unwrap();
        let ln_density = |x: f64| if x > 0.0 { x.ln() - x } else { f64::NEG_INFINITY };
        let mut rng = fixed_rng();
        // An exact reflection has a covariance of −0.78, by quadrature over the slices. The wider the
        // first bracket, the less exactly the slice's ends are found.
        for (width, highest_covariance) in [(0.3, -0.7), (3.0, -0.6), (30.0, -0.1)] {
            let mut mean = 0.0;
            let mut above_one = 0.0;
            let mut covariance = 0.0;
            for _ in 0..DRAWS {
                let start = rng.sample(law);
                let end = reflect(start, width, &mut rng, ln_density);
                mean += end / DRAWS as f64;
                above_one += f64::from(end > 1.0) / DRAWS as f64;
                covariance += (start - 2.0) * (end - 2.0) / DRAWS as f64;
            }
            assert!((mean - 2.0).abs() < 0.03, "{mean}");
            assert!((above_one - 2.0 / std::f64::consts::E).abs() < 0.01, "{above_one}");
            assert!(covariance < highest_covariance, "{covariance}");
        }
    }
}
