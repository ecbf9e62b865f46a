//! The trapezoid rule in up to four dimensions, on a lattice that spreads out from a peak for as
//! far as the density matters.

use foldhash::HashMap;
use ndarray::{Array1, Array2};

use super::Peak;
use crate::error::Result;
use crate::numerics::linalg;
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
    /// The log density at the nodes and at their neighbours, in order.
    pub values: Vec<(Index, f64)>,
    /// Those that matter.
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    index: Index,
    weight: f64,
    /// One for each axis.
    parabolas: [Parabola; Lattice::MAX_DIMENSION],
}

/// Points, one a row, with weights in proportion to their probabilities.
pub(crate) struct Weighted {
    pub points: Array2<f64>,
    pub weights: Array1<f64>,
}

/// The log density along one axis of a cell, in steps.
#[derive(Clone, Copy, Debug, Default)]
struct Parabola {
    slope: f64,
    second_derivative: f64,
}

impl Parabola {
    /// Through a node with this value, and its two neighbours.
    fn new(values: &HashMap<Index, f64>, index: Index, own: f64, axis: usize) -> Self {
        let rise = |by| match values.get(&moved(index, axis, by)) {
            Some(value) => (value - own).max(DEEPEST_FALL),
            None => 0.0,
        };
        let up = rise(1);
        let down = rise(-1);
        Self { slope: (up - down) / 2.0, second_derivative: up + down }
    }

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

/// Adds to `entries` the point that is so many steps from the center.
fn push_point(center: &Array1<f64>, steps: &Array2<f64>, counts: &[f64], entries: &mut Vec<f64>) {
    for (k, middle) in center.iter().enumerate() {
        entries.push(linalg::dot(linalg::row(steps, k), counts) + middle);
    }
}

impl Lattice {
    /// The nodes multiply with each dimension, and past this chains are quicker.
    pub const MAX_DIMENSION: usize = 4;

    /// Nodes are `step` sds apart, or closer where the density turns out to be narrower than its
    /// peak. `report` hears how many have been visited. `None` if it would take too many.
    pub fn cover(
        ln_density: impl Fn(&[f64]) -> f64,
        peak: &Peak,
        step: f64,
        report: impl Fn(usize) -> Result<()>,
    ) -> Result<Option<Self>> {
        let size = peak.center.len();
        let mut steps = linalg::row_major(&peak.triangle()) * step;
        let mut visited = 0;
        let depth = depth(size);
        while visited < MAX_NODES {
            let mut values = HashMap::default();
            let mut point = Vec::new();
            let mut open = vec![Index::default()];
            let mut top = f64::NEG_INFINITY;
            while visited < MAX_NODES
                && let Some(index) = open.pop()
            {
                if values.contains_key(&index) {
                    continue;
                }
                point.clear();
                push_point(&peak.center, &steps, &index.map(f64::from), &mut point);
                let value = ln_density(&point);
                values.insert(index, value);
                top = top.max(value);
                if value > top - depth {
                    // The last axis is walked first, since a caller may find that cheapest.
                    open.extend((0..size).flat_map(|k| [moved(index, k, -1), moved(index, k, 1)]));
                }
                visited += 1;
                report(visited)?;
            }
            let lattice = Self::of_values(peak.center.clone(), steps.clone(), &values);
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
        values: &HashMap<Index, f64>,
    ) -> Option<Self> {
        let lattice = Self::of_values(center, steps, values);
        (!lattice.nodes.is_empty()).then_some(lattice)
    }

    fn of_values(center: Array1<f64>, steps: Array2<f64>, by_index: &HashMap<Index, f64>) -> Self {
        let mut values: Vec<(Index, f64)> =
            by_index.iter().map(|(&index, &ln)| (index, ln)).collect();
        values.sort_unstable_by_key(|&(index, _)| index);
        let top = by_index.values().copied().fold(f64::NEG_INFINITY, f64::max);
        let floor = top - depth(center.len());
        let (indices, ln_weights): (Vec<Index>, Vec<f64>) =
            values.iter().copied().filter(|&(_, value)| value > floor).unzip();
        let mut nodes = Vec::with_capacity(indices.len());
        for (k, weight) in normalized(&ln_weights).into_iter().enumerate() {
            let parabola = |axis| Parabola::new(by_index, indices[k], ln_weights[k], axis);
            nodes.push(Node {
                index: indices[k],
                weight,
                parabolas: std::array::from_fn(parabola),
            });
        }
        Self { center, steps, values, nodes }
    }

    /// ln of the density's integral. The steps are a triangle.
    pub fn ln_integral(&self) -> f64 {
        ln_sum_exp(self.values.iter().map(|&(_, ln)| ln)) + self.steps.diag().abs().ln().sum()
    }

    fn mean_curvature(&self, axis: usize) -> f64 {
        let term = |node: &Node| node.weight * node.parabolas[axis].second_derivative;
        -self.nodes.iter().map(term).sum::<f64>()
    }

    fn weighted(&self, entries: Vec<f64>, weights: Vec<f64>) -> Weighted {
        let points = Array2::from_shape_vec((weights.len(), self.center.len()), entries);
        Weighted { points: points.expect("each weight has a point"), weights: weights.into() }
    }

    /// The nodes, for integrals of smooth functions.
    pub fn nodes(&self) -> Weighted {
        let mut entries = Vec::new();
        for node in &self.nodes {
            push_point(&self.center, &self.steps, &node.index.map(f64::from), &mut entries);
        }
        self.weighted(entries, self.nodes.iter().map(|node| node.weight).collect())
    }

    /// Points that fill the cells between the nodes evenly, for quantiles. Within a cell the log
    /// density is taken to be quadratic along each axis.
    pub fn fill_cells(&self, count: usize) -> Weighted {
        let mut entries = Vec::with_capacity(count * self.center.len());
        let mut weights = Vec::with_capacity(count);
        let strides = PRIMES.map(f64::sqrt);
        // A cell's share of the points goes by the root of its weight, so that the tails get some.
        let total: f64 = self.nodes.iter().map(|node| node.weight.sqrt()).sum();
        let mut due = 0.5;
        for Node { index, weight, parabolas } in &self.nodes {
            due += count as f64 * weight.sqrt() / total;
            for i in weights.len()..due as usize {
                let mut counts = index.map(f64::from);
                let mut rise = 0.0;
                for axis in 0..self.center.len() {
                    let within = (i as f64 * strides[axis]).fract() - 0.5;
                    counts[axis] += within;
                    rise += parabolas[axis].rise(within);
                }
                push_point(&self.center, &self.steps, &counts, &mut entries);
                weights.push(weight.sqrt() * rise.exp());
            }
        }
        self.weighted(entries, weights)
    }
}
