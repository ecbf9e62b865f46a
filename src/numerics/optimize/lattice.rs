//! The trapezoid rule in up to four dimensions, on a lattice that spreads out from a peak for as
//! far as the density matters.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayRef1};

use super::Peak;
use crate::error::Result;
use crate::numerics::marginal::{ln_sum_exp, normalized};

const MAX_NODES: usize = 300_000;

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

/// Nodes matter down to this far below the highest, in logarithms.
fn depth(dimension: usize) -> f64 {
    8.0 + dimension as f64
}

fn moved(mut index: Index, axis: usize, by: i32) -> Index {
    index[axis] += by;
    index
}

impl Lattice {
    pub const MAX_DIMENSION: usize = 4;

    /// Nodes are `step` sds apart, or closer where the density turns out to be narrower than its
    /// peak. `tell` hears how many have been visited. `None` if it would take too many.
    pub fn cover(
        ln_density: impl Fn(&ArrayRef1<f64>) -> f64,
        peak: &Peak,
        step: f64,
        tell: impl Fn(usize) -> Result<()>,
    ) -> Result<Option<Self>> {
        let (size, mut steps, mut visited) = (peak.center.len(), peak.triangle() * step, 0);
        let depth = depth(size);
        while visited < MAX_NODES {
            let mut lattice = Self {
                center: peak.center.clone(),
                steps: steps.clone(),
                values: BTreeMap::new(),
                nodes: Vec::new(),
                weights: Vec::new(),
            };
            let (mut open, mut top) = (vec![Index::default()], f64::NEG_INFINITY);
            while let Some(index) = open.pop().filter(|_| visited < MAX_NODES) {
                if !lattice.values.contains_key(&index) {
                    let value = ln_density(&lattice.point(index, |_| 0.0));
                    (top, visited) = (top.max(value), visited + 1);
                    lattice.values.insert(index, value);
                    // The last axis is walked first, since a caller may find that cheapest.
                    open.extend(
                        (0..size)
                            .filter(|_| value > top - depth)
                            .flat_map(|k| [moved(index, k, -1), moved(index, k, 1)]),
                    );
                    tell(visited)?;
                }
            }
            lattice.weigh();
            let mean_bend = |k: usize| {
                lattice
                    .nodes
                    .iter()
                    .zip(&lattice.weights)
                    .map(|(&index, weight)| weight * lattice.slope_and_bend(index, k).1)
                    .sum::<f64>()
            };
            let coarse: Vec<usize> =
                (0..size).filter(|&k| -mean_bend(k) > (1.6 * step * step).max(0.8)).collect();
            if coarse.is_empty() {
                return Ok((visited < MAX_NODES && !lattice.nodes.is_empty()).then_some(lattice));
            }
            coarse.into_iter().for_each(|k| steps.column_mut(k).mapv_inplace(|entry| 0.6 * entry));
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
            self.values.iter().filter(|node| *node.1 > floor).unzip();
        self.nodes = nodes;
        self.weights = normalized(&values);
    }

    /// ln of the density's integral. The steps are a triangle.
    pub fn ln_integral(&self) -> f64 {
        ln_sum_exp(self.values.values().copied()) + self.steps.diag().abs().ln().sum()
    }

    fn point(&self, index: Index, within: impl Fn(usize) -> f64) -> Array1<f64> {
        self.steps
            .dot(&Array1::from_shape_fn(self.center.len(), |k| f64::from(index[k]) + within(k)))
            + &self.center
    }

    fn slope_and_bend(&self, index: Index, axis: usize) -> (f64, f64) {
        let rise = |by| {
            self.values
                .get(&moved(index, axis, by))
                .map_or(0.0, |value| (value - self.values[&index]).max(-12.0))
        };
        ((rise(1) - rise(-1)) / 2.0, rise(1) + rise(-1))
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
    pub fn cloud(&self, count: usize) -> Vec<(Array1<f64>, f64)> {
        let (mut cloud, mut passed) = (Vec::with_capacity(count), 0.5);
        let total: f64 = self.weights.iter().map(|weight| weight.sqrt()).sum();
        for (&index, weight) in self.nodes.iter().zip(&self.weights) {
            let shapes: Vec<(f64, f64)> =
                (0..self.center.len()).map(|k| self.slope_and_bend(index, k)).collect();
            passed += count as f64 * weight.sqrt() / total;
            for i in cloud.len()..passed as usize {
                let within =
                    |k: usize| (i as f64 * [2.0f64, 3.0, 5.0, 7.0][k].sqrt()).fract() - 0.5;
                let rise: f64 = shapes
                    .iter()
                    .enumerate()
                    .map(|(k, (slope, bend))| within(k) * (slope + 0.5 * bend * within(k)))
                    .sum();
                cloud.push((self.point(index, within), weight.sqrt() * rise.exp()));
            }
        }
        cloud
    }
}
