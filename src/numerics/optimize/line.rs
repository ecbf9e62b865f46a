//! Maximising and integrating over one variable, which may have several peaks.

use crate::error::Result;

/// The argument in `low..=high` at which `value` is highest: the best of a grid of about this
/// step, refined by golden section.
fn maximize(
    low: f64,
    high: f64,
    step: f64,
    mut value: impl FnMut(f64) -> Result<f64>,
) -> Result<f64> {
    const GOLDEN: f64 = 0.381_966_011_250_105_1;
    let cells = ((high - low) / step).ceil().max(1.0);
    let step = (high - low) / cells;
    let (mut best, mut highest) = (low, f64::NEG_INFINITY);
    for at in (0..=cells as usize).map(|k| low + k as f64 * step) {
        let found = value(at)?;
        if found > highest {
            (best, highest) = (at, found);
        }
    }
    let (mut left, mut right) = ((best - step).max(low), (best + step).min(high));
    while right - left > 1e-7 * step {
        let far = if right - best > best - left { right } else { left };
        let trial = best + GOLDEN * (far - best);
        let found = value(trial)?;
        let worse = if found > highest { std::mem::replace(&mut best, trial) } else { trial };
        highest = highest.max(found);
        *if worse < best { &mut left } else { &mut right } = worse;
    }
    Ok(best)
}

/// Equally spaced nodes for the trapezoid rule, wherever a posterior is not negligible.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    /// Where the likelihood is highest.
    pub best: f64,
    pub nodes: Vec<f64>,
    pub step: f64,
}

impl Grid {
    /// Covers `low..=high` down to `depth` below the log posterior's peak, in steps of at most
    /// `widest` and at most about half its sd.
    pub fn cover(
        (low, high): (f64, f64),
        widest: f64,
        depth: f64,
        ln_prior: impl Fn(f64) -> f64,
        mut ln_likelihood: impl FnMut(f64) -> Result<f64>,
    ) -> Result<Self> {
        let mut seen = Vec::new();
        let best = maximize(low, high, widest, |u| {
            ln_likelihood(u).inspect(|ln| seen.push((u, ln + ln_prior(u))))
        })?;
        let (mode, peak) =
            seen.iter().copied().fold((best, f64::MIN), |a, b| if b.1 > a.1 { b } else { a });
        let mut fall = |u: f64| Ok(peak - ln_likelihood(u)? - ln_prior(u));
        let mut step = widest;
        while step > 1e-6 && fall((mode - step).max(low))? + fall((mode + step).min(high))? > 0.3 {
            step *= 0.7;
        }
        // Another peak keeps the walk going across the valley before it.
        let matters = seen.iter().filter(|point| peak - point.1 < depth).map(|point| point.0);
        let (first, last) =
            matters.fold((mode, mode), |(first, last), u| (first.min(u), last.max(u)));
        let mut nodes = vec![mode];
        for direction in [-step, step] {
            nodes.reverse();
            for u in (1..).map(|k| mode + f64::from(k) * direction) {
                if !(low..=high).contains(&u) || !(first..=last).contains(&u) && fall(u)? > depth {
                    break;
                }
                nodes.push(u);
            }
        }
        Ok(Self { best, nodes, step })
    }
}
