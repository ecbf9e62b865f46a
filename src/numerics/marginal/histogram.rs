//! A distribution known on a grid, taken as even within each cell.

use super::{Law, Tail};

#[derive(Debug)]
pub(crate) struct Histogram {
    /// Rising, and one more than the weights.
    pub edges: Vec<f64>,
    /// They sum to 1.
    pub weights: Vec<f64>,
}

impl Histogram {
    fn cells(&self) -> impl DoubleEndedIterator<Item = (f64, f64, f64)> {
        self.edges.windows(2).zip(&self.weights).map(|(ends, &weight)| (ends[0], ends[1], weight))
    }
}

impl Law for Histogram {
    fn mean_and_sd(&self) -> (f64, f64) {
        let mean: f64 = self.cells().map(|(low, high, weight)| weight * low.midpoint(high)).sum();
        let term =
            |(low, high, weight): (f64, f64, f64)| weight * (low.midpoint(high) - mean).powi(2);
        (mean, self.cells().map(term).sum::<f64>().sqrt())
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let share = |(low, high, weight): (f64, f64, f64)| {
            let beyond = if tail == Tail::Lower { z - low } else { high - z };
            weight * (beyond / (high - low)).clamp(0.0, 1.0)
        };
        self.cells().map(share).sum::<f64>().min(1.0)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let cell = self.cells().find(|&(low, high, _)| (low..high).contains(&z));
        cell.map_or(f64::NEG_INFINITY, |(low, high, weight)| (weight / (high - low)).ln())
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let mut left = if tail == Tail::Lower { probability } else { 1.0 - probability };
        for (low, high, weight) in self.cells() {
            if left < weight {
                return low + (high - low) * left / weight;
            }
            left -= weight;
        }
        self.edges[self.weights.len()]
    }
}
