//! The trapezoid rule in up to four dimensions, on a lattice that spreads out from a peak for as
//! far as the density matters.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayRef1};

use super::Peak;
use crate::error::Result;
use crate::numerics::marginal::{ln_sum_exp, normalized};

/// Past this many evaluations, chains are quicker.
const MAX_NODES: usize = 300_000;

/// Nodes matter down to this far below the highest, in logarithms, and one further for each
/// dimension. That leaves out about 1e-4 of a normal's mass.
const BASE_DEPTH: f64 = 8.0;

/// An axis is too coarse if its mean curvature, for each step, is this many times what the peak
/// promised, and also above the least at which the trapezoid rule begins to err.
const COARSE_MULTIPLE: f64 = 1.6;
const COARSE_CURVATURE: f64 = 0.8;

/// Its step is then cut to this share.
const STEP_CUT: f64 = 0.6;

/// A neighbour with next to no density counts as this far below, so that a parabola through it stays tame.
const DEEPEST_FALL: f64 = -12.0;

/// Multiples of these primes' roots fill a cell evenly (Richtmyer 1951).
const PRIMES: [f64; Lattice::MAX_DIMENSION] = [2.0, 3.0, 5.0, 7.0];

type Index = [i32; Lattice::MAX_DIMENSION];

#[derive(Clone, Debug)]
pub(crate) struct Lattice {
    pub center: Array1<f64>,
    /// One step along each axis.
    pub steps: Array2<f64>,
    /// The log density at the nodes, and at their neighbours.
    pub values: BTreeMap<Index, f64>,
    /// The nodes that matter, in order, and their weights.
    nodes: Vec<Index>,
    weights: Vec<f64>,
}

/// The log density along one axis of a cell, in steps.
struct Parabola {
    slope: f64,
    second_derivative: f64,
}

impl Parabola {
    fn rise(&self, step: f64) -> f64 {
        step * (self.slope + 0.5 * self.second_derivative * step)
    }
}

fn depth(dimension: usize) -> f64 {
    BASE_DEPTH + dimension as f64
}

fn moved(mut index: Index, axis: usize, by: i32) -> Index {
    index[axis] += by;
    index
}

impl Lattice {
    /// The nodes multiply with each dimension, and past this chains are quicker.
    pub const MAX_DIMENSION: usize = 4;

    /// Nodes are `step` sds apart, or closer where the density turns out to be narrower than its
    /// peak. `report` hears how many have been visited. `None` if it would take too many.
    pub fn cover(
        ln_density: impl Fn(&ArrayRef1<f64>) -> f64,
        peak: &Peak,
        step: f64,
        report: impl Fn(usize) -> Result<()>,
    ) -> Result<Option<Self>> {
        let size = peak.center.len();
        let mut steps = peak.triangle() * step;
        let mut visited = 0;
        let depth = depth(size);
        while visited < MAX_NODES {
            let mut lattice = Self {
                center: peak.center.clone(),
                steps: steps.clone(),
                values: BTreeMap::new(),
                nodes: Vec::new(),
                weights: Vec::new(),
            };
            let mut open = vec![Index::default()];
            let mut top = f64::NEG_INFINITY;
            while visited < MAX_NODES
                && let Some(index) = open.pop()
            {
                if lattice.values.contains_key(&index) {
                    continue;
                }
                let value = ln_density(&lattice.point(index, |_| 0.0));
                lattice.values.insert(index, value);
                top = top.max(value);
                if value > top - depth {
                    // The last axis is walked first, since a caller may find that cheapest.
                    open.extend((0..size).flat_map(|k| [moved(index, k, -1), moved(index, k, 1)]));
                }
                visited += 1;
                report(visited)?;
            }
            lattice.weigh();
            let limit = (COARSE_MULTIPLE * step * step).max(COARSE_CURVATURE);
            let coarse: Vec<usize> =
                (0..size).filter(|&axis| lattice.mean_curvature(axis) > limit).collect();
            if coarse.is_empty() {
                return Ok((visited < MAX_NODES && !lattice.nodes.is_empty()).then_some(lattice));
            }
            for axis in coarse {
                steps.column_mut(axis).mapv_inplace(|entry| STEP_CUT * entry);
            }
        }
        Ok(None)
    }

    /// From the fields of one that was made before. `None` if no node has a density.
    #[cfg(feature = "serde")]
    pub fn restore(
        center: Array1<f64>,
        steps: Array2<f64>,
        values: BTreeMap<Index, f64>,
    ) -> Option<Self> {
        let mut lattice = Self { center, steps, values, nodes: Vec::new(), weights: Vec::new() };
        lattice.weigh();
        (!lattice.nodes.is_empty()).then_some(lattice)
    }

    fn weigh(&mut self) {
        let top = self.values.values().copied().fold(f64::NEG_INFINITY, f64::max);
        let floor = top - depth(self.center.len());
        let (nodes, values): (Vec<Index>, Vec<f64>) =
            self.values.iter().filter(|&(_, &value)| value > floor).unzip();
        self.nodes = nodes;
        self.weights = normalized(&values);
    }

    /// ln of the density's integral. The steps are a triangle.
    pub fn ln_integral(&self) -> f64 {
        ln_sum_exp(self.values.values().copied()) + self.steps.diag().abs().ln().sum()
    }

    fn point(&self, index: Index, within: impl Fn(usize) -> f64) -> Array1<f64> {
        let steps = Array1::from_shape_fn(self.center.len(), |k| f64::from(index[k]) + within(k));
        self.steps.dot(&steps) + &self.center
    }

    fn parabola(&self, index: Index, axis: usize) -> Parabola {
        let rise = |by| match self.values.get(&moved(index, axis, by)) {
            Some(value) => (value - self.values[&index]).max(DEEPEST_FALL),
            None => 0.0,
        };
        Parabola { slope: (rise(1) - rise(-1)) / 2.0, second_derivative: rise(1) + rise(-1) }
    }

    fn mean_curvature(&self, axis: usize) -> f64 {
        let term = |(&index, weight): (&Index, &f64)| {
            weight * self.parabola(index, axis).second_derivative
        };
        -self.nodes.iter().zip(&self.weights).map(term).sum::<f64>()
    }

    /// Each node with its weight, for integrals of smooth functions.
    pub fn nodes(&self) -> Vec<(Array1<f64>, f64)> {
        self.nodes
            .iter()
            .zip(&self.weights)
            .map(|(&index, &weight)| (self.point(index, |_| 0.0), weight))
            .collect()
    }

    /// Weighted points that fill the cells between the nodes evenly, for quantiles. Within a cell
    /// the log density is taken to be quadratic along each axis.
    pub fn fill_cells(&self, count: usize) -> Vec<(Array1<f64>, f64)> {
        let mut points = Vec::with_capacity(count);
        // A cell's share of the points goes by the root of its weight, so that the tails get some.
        let total: f64 = self.weights.iter().map(|weight| weight.sqrt()).sum();
        let mut due = 0.5;
        for (&index, weight) in self.nodes.iter().zip(&self.weights) {
            let parabolas: Vec<Parabola> =
                (0..self.center.len()).map(|axis| self.parabola(index, axis)).collect();
            due += count as f64 * weight.sqrt() / total;
            for i in points.len()..due as usize {
                let within = |axis: usize| (i as f64 * PRIMES[axis].sqrt()).fract() - 0.5;
                let rises =
                    parabolas.iter().enumerate().map(|(axis, each)| each.rise(within(axis)));
                let rise: f64 = rises.sum();
                points.push((self.point(index, within), weight.sqrt() * rise.exp()));
            }
        }
        points
    }
}
