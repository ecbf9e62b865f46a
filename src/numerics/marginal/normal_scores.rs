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

/// Quantiles that are equal are set this far apart, in interquartile ranges.
const LEAST_RISE: f64 = 1e-9;

/// An sd of more than so many interquartile ranges is owed to a few far draws, and so is the mean.
const MOST_SD: f64 = 10.0;

/// Hundreds of draws or more.
pub(crate) struct ManyDraws {
    sorted: Vec<f64>,
    mean: f64,
    sd: f64,
}

/// Which of its moments a distribution has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KnownMoments {
    MeanAndSd,
    Mean,
    /// Its median then stands for its mean.
    Neither,
}

#[derive(Debug)]
struct NormalScores {
    /// At scores that are a step apart, and centred on 0.
    quantiles: Vec<f64>,
    mean: f64,
    sd: f64,
}

impl ManyDraws {
    pub fn new(draws: Vec<f64>) -> Self {
        let (mean, sd) = mean_and_sd(&draws);
        Self { sorted: sorted(draws), mean, sd }
    }

    /// The interquartile range, or the sd if most draws are equal.
    fn width(&self) -> f64 {
        let range = sorted_quantile(&self.sorted, 0.75) - sorted_quantile(&self.sorted, 0.25);
        if range > 0.0 { range } else { self.sd }
    }

    pub fn has_steady_moments(&self) -> bool {
        self.sd <= MOST_SD * self.width()
    }

    pub fn law(&self, moments: KnownMoments) -> Marginal<f64> {
        let median = sorted_quantile(&self.sorted, 0.5);
        let width = self.width();
        if width == 0.0 {
            return Marginal::point(median);
        }
        let furthest = Normal.quantile(LEAST_BEYOND / self.sorted.len() as f64, Tail::Upper);
        let steps = (furthest / STEP) as i32;
        let quantile = |step: i32| {
            let probability = Normal.tail(f64::from(step) * STEP, Tail::Lower);
            (sorted_quantile(&self.sorted, probability) - median) / width
        };
        let law = NormalScores {
            quantiles: with_tails(&Vec::from_iter((-steps..=steps).map(quantile))),
            mean: if moments == KnownMoments::Neither { 0.0 } else { (self.mean - median) / width },
            sd: if moments == KnownMoments::MeanAndSd { self.sd / width } else { f64::INFINITY },
        };
        Marginal::new(median, width, law)
    }
}

/// With one more quantile at each end, and no two equal.
fn with_tails(inner: &[f64]) -> Vec<f64> {
    let last = inner.len() - 1;
    let beyond =
        |end: usize, within: usize| inner[end] + (inner[end] - inner[within]) / TAIL_STEPS as f64;
    let mut quantiles =
        [&[beyond(0, TAIL_STEPS)], inner, &[beyond(last, last - TAIL_STEPS)]].concat();
    for k in 1..quantiles.len() {
        let earlier = quantiles[k - 1];
        quantiles[k] = quantiles[k].max(earlier + LEAST_RISE * earlier.abs().max(1.0));
    }
    quantiles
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
        (self.mean, self.sd)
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
