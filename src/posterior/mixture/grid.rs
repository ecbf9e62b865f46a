//! The trapezoid rule over u = ln t: equally spaced nodes wherever the density is not negligible.

use rand::{Rng, RngExt};

use super::density::{DEPTH, NoiseDensity};
use crate::error::{Error, Result};

/// Past this u the density is an exponential, and the rest of the sum is a geometric series.
const FURTHEST: f64 = 500.0;

/// Far more than any density needs that the step suits, so reaching it is an error.
const MAX_NODES: usize = 1 << 17;

#[derive(Clone, Debug)]
pub(super) struct NoiseGrid {
    pub step: f64,
    /// In rising order. There is a gap between modes that are far apart.
    pub nodes: Vec<f64>,
    /// t at each node.
    pub ratios: Vec<f64>,
    /// The density times the step.
    pub ln_weights: Vec<f64>,
    /// The same, with any mass past the last node added to it, so that they sum to 1.
    pub weights: Vec<f64>,
    cumulative: Vec<f64>,
    /// The logarithm of the integral of exp([`NoiseDensity::ln`]).
    pub ln_integral: f64,
    pub mode: f64,
    tail_rate: f64,
}

impl NoiseGrid {
    pub fn new(density: &NoiseDensity, modes: &[f64]) -> Result<Self> {
        let mode = modes[0];
        let step = density.step(modes[0]);
        let tail_rate = density.setting.tail_rate();
        let peak = density.ln((mode / step).round() * step);
        // The nodes must also cover t² times the density, or the highest power that has an
        // integral.
        let power = [2.0, 1.0, 0.5].into_iter().find(|&power| power < tail_rate).unwrap_or(0.0);
        let mut found: Vec<(i64, f64)> = Vec::new();
        for start in modes.iter().map(|mode| (mode / step).round() as i64) {
            let earlier = found.len();
            for (first, direction) in [(start, 1), (start - 1, -1)] {
                for index in (0..).map(|k| first + k * direction) {
                    let u = index as f64 * step;
                    let ln = density.ln(u) - peak;
                    let matters = ln + power * (u - mode).max(0.0) > -DEPTH && u.abs() <= FURTHEST;
                    let among_earlier = found[..earlier].binary_search_by_key(&index, |&(k, _)| k);
                    if !matters || among_earlier.is_ok() {
                        break;
                    }
                    found.push((index, ln));
                    if found.len() > MAX_NODES {
                        return Err(Error::NotConverged {
                            method: "the quadrature over the noise",
                        });
                    }
                }
            }
            found.sort_by_key(|&(index, _)| index);
        }
        let (nodes, ln_weights): (Vec<f64>, _) =
            found.into_iter().map(|(index, ln)| (index as f64 * step, ln)).unzip();
        let ratios = nodes.iter().map(|u| u.exp()).collect();
        let weights = Vec::new();
        let cumulative = Vec::new();
        let ln_integral = peak + step.ln();
        Self { step, nodes, ratios, ln_weights, weights, cumulative, ln_integral, mode, tail_rate }
            .normalized()
    }

    fn normalized(mut self) -> Result<Self> {
        self.weights = self.ln_weights.iter().map(|ln| ln.exp()).collect();
        let remainder = self.remainder(0.0);
        let total = self.weights.iter().sum::<f64>() + remainder;
        match self.weights.last_mut() {
            Some(last) if total.is_finite() => *last += remainder,
            _ => return Err(Error::Overflow { what: "the posterior of the noise" }),
        }
        for weight in self.weights.iter_mut() {
            *weight /= total;
        }
        let ln_total = total.ln();
        for ln in self.ln_weights.iter_mut() {
            *ln -= ln_total;
        }
        self.ln_integral += ln_total;
        self.cumulative = running_sums(self.weights.iter().copied());
        Ok(self)
    }

    /// The sum of weight·t^power over the nodes past the last.
    fn remainder(&self, power: f64) -> f64 {
        match self.nodes.last().zip(self.ln_weights.last()) {
            Some((u, ln_weight)) if u + self.step > FURTHEST => {
                (ln_weight + power * u).exp() / ((self.tail_rate - power) * self.step).exp_m1()
            }
            _ => 0.0,
        }
    }

    /// The mean of t to this power.
    pub fn mean(&self, power: f64) -> f64 {
        let terms = self.nodes.iter().zip(&self.ln_weights).map(|(u, ln)| (ln + power * u).exp());
        if power < self.tail_rate {
            terms.sum::<f64>() + self.remainder(power)
        } else {
            f64::INFINITY
        }
    }

    /// That mean, and the standard deviation.
    pub fn moments(&self, power: f64) -> (f64, f64) {
        let nodes = || self.nodes.iter().zip(&self.ln_weights);
        let mean = self.mean(power);
        if 2.0 * power >= self.tail_rate {
            return (mean, f64::INFINITY);
        }
        let squares =
            nodes().map(|(u, ln)| (ln + 2.0 * ((power * u).exp() - mean).abs().ln()).exp());
        (mean, (squares.sum::<f64>() + self.remainder(2.0 * power)).sqrt())
    }

    /// Draws the index of a node.
    pub fn draw(&self, rng: &mut dyn Rng) -> usize {
        let target: f64 = rng.random();
        self.cumulative.partition_point(|&sum| sum <= target).min(self.nodes.len() - 1)
    }
}

pub(super) fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, value| {
        *sum += value;
        Some(*sum)
    };
    values.scan(0.0, add).collect()
}
