//! Tail probabilities of the noise, by Gauss-Legendre quadrature between the grid's nodes.

use std::iter::once;

use super::density::NoiseDensity;
use super::grid::{NoiseGrid, running_sums};
use crate::numerics::marginal::{LogLaw, Tail};

/// The positive nodes of the 8-point rule on (−1, 1), and their weights.
const GAUSS_LEGENDRE: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_5),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_3),
];

#[derive(Debug)]
pub(super) struct NoiseTails {
    density: NoiseDensity,
    grid: NoiseGrid,
    /// The mass below each node.
    below: Vec<f64>,
    /// The mass above each node.
    above: Vec<f64>,
}

impl NoiseTails {
    pub fn new(density: NoiseDensity, grid: NoiseGrid) -> Self {
        let mut law = Self { density, grid, below: Vec::new(), above: Vec::new() };
        let nodes = &law.grid.nodes;
        let cells: Vec<f64> =
            nodes.windows(2).map(|ends| law.mass_between(ends[0], ends[1])).collect();
        let first = law.mass_beyond(nodes[0]);
        let last = law.mass_beyond(nodes[nodes.len() - 1]);
        law.below = running_sums(once(first).chain(cells.iter().copied()));
        law.above = running_sums(once(last).chain(cells.into_iter().rev()));
        law.above.reverse();
        law
    }

    /// A gap between modes holds no mass to speak of, so one rule serves for it too.
    fn mass_between(&self, low: f64, high: f64) -> f64 {
        let middle = low.midpoint(high);
        let half = (high - low) / 2.0;
        let pdf = |u: f64| self.ln_pdf(u).exp();
        let pair =
            |(x, weight): (f64, f64)| weight * (pdf(middle - half * x) + pdf(middle + half * x));
        half * GAUSS_LEGENDRE.map(pair).iter().sum::<f64>()
    }

    /// The mass beyond a point outside the nodes, where the density is close to an exponential.
    fn mass_beyond(&self, u: f64) -> f64 {
        (self.ln_pdf(u).exp() / self.density.slope(u).abs().max(f64::MIN_POSITIVE)).min(1.0)
    }
}

impl LogLaw for NoiseTails {
    fn moments(&self, power: f64) -> (f64, f64) {
        self.grid.moments(power)
    }

    fn tail(&self, u: f64, tail: Tail) -> f64 {
        let nodes = &self.grid.nodes;
        let next = nodes.partition_point(|&node| node <= u);
        let mass = match tail {
            _ if next == 0 || next == nodes.len() => {
                let outward = (next == 0) == (tail == Tail::Lower);
                if outward { self.mass_beyond(u) } else { 1.0 - self.mass_beyond(u) }
            }
            Tail::Lower => self.below[next - 1] + self.mass_between(nodes[next - 1], u),
            Tail::Upper => self.above[next] + self.mass_between(u, nodes[next]),
        };
        mass.min(1.0)
    }

    fn ln_pdf(&self, u: f64) -> f64 {
        self.density.ln(u) - self.grid.ln_integral
    }

    fn center_and_width(&self) -> (f64, f64) {
        (self.grid.mode, 2.0 * self.grid.step)
    }
}
