//! A distribution known through many draws, and kept as a few dozen of their quantiles.
//!
//! It is a rising function of a standard normal, which is straight between evenly spaced scores and
//! beyond the last. So it has a density, and tails that go on.

use super::{Law, Marginal, Normal, Tail, mean_and_sd, sorted_quantile};
use crate::numerics::sorting::sorted;

const STEP: f64 = 0.25;

/// At least this many draws lie beyond the last quantile that is taken from them.
const LEAST_BEYOND: f64 = 8.0;

/// A tail goes on at the mean slope of so many steps.
const TAIL_STEPS: usize = 4;

/// Quantiles that are equal are set this far apart, in sds.
const LEAST_RISE: f64 = 1e-9;

#[derive(Debug)]
struct NormalScores {
    /// At scores that are a step apart, and centred on 0.
    quantiles: Vec<f64>,
    sd: f64,
}

impl Marginal<f64> {
    /// From hundreds of draws or more. `is_heavy` if its variance is infinite.
    pub(crate) fn of_many_draws(draws: Vec<f64>, is_heavy: bool) -> Self {
        let (mean, sd) = mean_and_sd(&draws);
        if sd == 0.0 {
            return Self::point(mean);
        }
        let furthest = Normal.quantile(LEAST_BEYOND / draws.len() as f64, Tail::Upper);
        let steps = (furthest / STEP) as i32;
        let draws = sorted(draws);
        let quantile = |step: i32| {
            let probability = Normal.tail(f64::from(step) * STEP, Tail::Lower);
            (sorted_quantile(&draws, probability) - mean) / sd
        };
        let inner: Vec<f64> = (-steps..=steps).map(quantile).collect();
        let last = inner.len() - 1;
        let beyond = |end: usize, within: usize| {
            inner[end] + (inner[end] - inner[within]) / TAIL_STEPS as f64
        };
        let mut quantiles =
            [&[beyond(0, TAIL_STEPS)], &inner[..], &[beyond(last, last - TAIL_STEPS)]].concat();
        for k in 1..quantiles.len() {
            if quantiles[k] <= quantiles[k - 1] {
                quantiles[k] = quantiles[k - 1] + LEAST_RISE;
            }
        }
        Self::new(
            mean,
            sd,
            NormalScores { quantiles, sd: if is_heavy { f64::INFINITY } else { 1.0 } },
        )
    }
}

impl NormalScores {
    fn first_score(&self) -> f64 {
        -STEP * (self.quantiles.len() / 2) as f64
    }

    fn rise(&self, step: usize) -> f64 {
        self.quantiles[step + 1] - self.quantiles[step]
    }

    /// A value's normal score, and its slope in that score.
    fn score_and_slope(&self, value: f64) -> (f64, f64) {
        let inner = &self.quantiles[1..self.quantiles.len() - 1];
        let step = inner.partition_point(|&quantile| quantile <= value);
        let steps = step as f64 + (value - self.quantiles[step]) / self.rise(step);
        (self.first_score() + STEP * steps, self.rise(step) / STEP)
    }
}

impl Law for NormalScores {
    fn mean_and_sd(&self) -> (f64, f64) {
        (0.0, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let (score, _) = self.score_and_slope(z);
        Normal.tail(score, tail)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let (score, slope) = self.score_and_slope(z);
        Normal.ln_pdf(score) - slope.ln()
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let steps = (Normal.quantile(probability, tail) - self.first_score()) / STEP;
        let step = (steps as usize).min(self.quantiles.len() - 2);
        self.quantiles[step] + (steps - step as f64) * self.rise(step)
    }
}
