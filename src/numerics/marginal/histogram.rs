//! A distribution known on a grid, taken as even within each cell.

use super::{Law, Tail};

#[derive(Debug)]
pub(crate) struct Histogram {
    /// Rising, and one more than the weights.
    pub edges: Vec<f64>,
    /// They sum to 1.
    pub weights: Vec<f64>,
}

struct Cell {
    low: f64,
    high: f64,
    weight: f64,
}

impl Histogram {
    fn cells(&self) -> impl Iterator<Item = Cell> {
        self.edges.windows(2).zip(&self.weights).map(|(ends, &weight)| Cell {
            low: ends[0],
            high: ends[1],
            weight,
        })
    }
}

impl Law for Histogram {
    fn mean_and_sd(&self) -> (f64, f64) {
        let mean: f64 =
            self.cells().map(|Cell { low, high, weight }| weight * low.midpoint(high)).sum();
        let term = |Cell { low, high, weight }| weight * (low.midpoint(high) - mean).powi(2);
        (mean, self.cells().map(term).sum::<f64>().sqrt())
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let share = |Cell { low, high, weight }| {
            let beyond = if tail == Tail::Lower { z - low } else { high - z };
            weight * (beyond / (high - low)).clamp(0.0, 1.0)
        };
        self.cells().map(share).sum::<f64>().min(1.0)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let cell = self.cells().find(|&Cell { low, high, .. }| (low..high).contains(&z));
        cell.map_or(f64::NEG_INFINITY, |Cell { low, high, weight }| (weight / (high - low)).ln())
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let mut left = if tail == Tail::Lower { probability } else { 1.0 - probability };
        for Cell { low, high, weight } in self.cells() {
            if left < weight {
                return low + (high - low) * left / weight;
            }
            left -= weight;
        }
        self.edges[self.weights.len()]
    }
}
