//! Ranges and ticks, at any size and offset.

use crate::answers::report::text::significant;
use crate::error::{Error, Result};

/// The margin on each side, as a share of the values' span, or of their size if they are all one.
const MARGIN: f64 = 0.04;
const MARGIN_OF_ONE_VALUE: f64 = 0.1;

/// Two values this close, as a share of their size, differ only by rounding.
const ROUNDING: f64 = 1e-14;

/// A narrower range could not be divided by.
const LEAST_MARGIN: f64 = 1e-300;

/// With this many digits any two floats differ.
const MOST_DIGITS: f64 = 17.0;

/// A place on an axis, and its label.
#[derive(Clone, Debug)]
pub(super) struct Tick {
    pub value: f64,
    pub label: String,
}

#[derive(Clone, Copy)]
pub(super) struct AxisRange {
    pub low: f64,
    pub high: f64,
}

impl AxisRange {
    /// Covers the finite values, with a margin.
    pub fn covering(values: impl Iterator<Item = f64>) -> Result<Self> {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values
            .filter(|value| value.is_finite())
            .fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        let size = low.abs().max(high.abs());
        let margin = match high - low {
            0.0 if size == 0.0 => 1.0,
            0.0 => (MARGIN_OF_ONE_VALUE * size).max(LEAST_MARGIN),
            span => (MARGIN * span).max(ROUNDING * size).max(LEAST_MARGIN),
        };
        if (high - low + 2.0 * margin).is_finite() {
            Ok(Self { low: low - margin, high: high + margin })
        } else {
            Err(Error::Figure { reason: "it has no finite range of values".to_owned() })
        }
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn share(self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Round values, no more than about `most`, with just the digits that tell them apart.
    pub fn ticks(self, most: usize) -> Vec<Tick> {
        let least = (self.high - self.low) / most as f64;
        let decade = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|m| m * decade)
            .find(|&step| step >= least)
            .unwrap_or(10.0 * decade);
        let tick = |k: usize| {
            let value = ((self.low / step).ceil() + k as f64) * step;
            let order = |number: f64| (number.abs() * (1.0 + ROUNDING)).log10().floor();
            let digits = (order(value) - order(step) + 1.0).clamp(1.0, MOST_DIGITS);
            Tick { value, label: significant(value, digits as usize) }
        };
        (0..=most).map(tick).filter(|tick| tick.value <= self.high).collect()
    }
}

/// `count` values from `low` to `high`.
pub(super) fn evenly(low: f64, high: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |i| low + (high - low) * (i as f64 / (count - 1) as f64))
}
