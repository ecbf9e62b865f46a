//! Maximising a function of one variable that may have several peaks.

use crate::error::Result;

/// The argument in `low..=high` at which `value` is highest: the best of a grid of about this
/// step, refined by golden section.
pub(crate) fn maximize(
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
