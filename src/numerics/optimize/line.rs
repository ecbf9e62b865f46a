//! Maximising and integrating over one variable, which may have several peaks.

use crate::error::Result;

/// 2 − φ, the share of the longer side at which golden section looks next.
const GOLDEN: f64 = 0.381_966_011_250_105_1;

/// A peak is found to this share of the grid's step. Near it the value is flat to rounding.
const RESOLUTION: f64 = 1e-7;

/// One step of s sds to each side of a normal's peak falls by s² in all. So this is about half an sd,
/// at which the trapezoid rule is exact to rounding.
const MAX_FALL: f64 = 0.3;

/// A step that is too wide is cut to this share, but not below the least.
const STEP_CUT: f64 = 0.7;
const LEAST_STEP: f64 = 1e-6;

/// The argument in `low..=high` at which `value` is highest: the best of a grid of about this
/// step, refined by golden section.
fn maximize(
    low: f64,
    high: f64,
    step: f64,
    mut value: impl FnMut(f64) -> Result<f64>,
) -> Result<f64> {
    let cells = ((high - low) / step).ceil().max(1.0);
    let step = (high - low) / cells;
    let mut best = low;
    let mut highest = f64::NEG_INFINITY;
    for at in (0..=cells as usize).map(|k| low + k as f64 * step) {
        let found = value(at)?;
        if found > highest {
            best = at;
            highest = found;
        }
    }
    let mut left = (best - step).max(low);
    let mut right = (best + step).min(high);
    while right - left > RESOLUTION * step {
        let far = if right - best > best - left { right } else { left };
        let trial = best + GOLDEN * (far - best);
        let found = value(trial)?;
        let worse = if found > highest { std::mem::replace(&mut best, trial) } else { trial };
        highest = highest.max(found);
        if worse < best {
            left = worse;
        } else {
            right = worse;
        }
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
        // Each point that the search tries, with its log posterior.
        let mut seen = Vec::new();
        let best = maximize(low, high, widest, |u| {
            let found = ln_likelihood(u)?;
            seen.push((u, found + ln_prior(u)));
            Ok(found)
        })?;
        let mut mode = best;
        let mut peak = f64::MIN;
        for &(u, ln_posterior) in &seen {
            if ln_posterior > peak {
                mode = u;
                peak = ln_posterior;
            }
        }

        let mut fall = |u: f64| Ok(peak - ln_likelihood(u)? - ln_prior(u));
        let mut step = widest;
        while step > LEAST_STEP {
            let both_falls = fall((mode - step).max(low))? + fall((mode + step).min(high))?;
            if both_falls <= MAX_FALL || both_falls.is_nan() {
                break;
            }
            step *= STEP_CUT;
        }

        // Another peak keeps the walk going across the valley before it.
        let mut first = mode;
        let mut last = mode;
        for &(u, ln_posterior) in &seen {
            if peak - ln_posterior < depth {
                first = first.min(u);
                last = last.max(u);
            }
        }
        let mut nodes = vec![mode];
        for direction in [-step, step] {
            nodes.reverse();
            for u in (1..).map(|k| mode + f64::from(k) * direction) {
                let is_past_peaks = !(first..=last).contains(&u);
                if !(low..=high).contains(&u) || is_past_peaks && fall(u)? > depth {
                    break;
                }
                nodes.push(u);
            }
        }
        Ok(Self { best, nodes, step })
    }
}
