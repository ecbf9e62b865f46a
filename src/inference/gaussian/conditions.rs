//! A model's sums and bounds, in the terms that a [`Solved`] is in.
//!
//! The Gaussian at one θ is conditioned on the sums, and on the bounded coefficients that θ holds.

use ndarray::{Array1, Array2, Axis};

use super::{Coefficients, Solved, Whitening};
use crate::model::Region;
use crate::numerics::linalg;

#[derive(Debug, Default)]
pub(crate) struct Conditions {
    /// Each is 0.
    sums: Vec<Affine>,
    /// The coefficient of each of the region's limits.
    pub bounded: Vec<Affine>,
    /// Those of them that θ holds, and where it starts them.
    pub held: Vec<usize>,
    pub start: Vec<f64>,
}

/// constant + weightsᵀ·solved
#[derive(Debug)]
pub(crate) struct Affine {
    pub constant: f64,
    pub weights: Vec<f64>,
}

impl Conditions {
    pub(super) fn new(region: &Region, coefficients: &Coefficients, whitening: &Whitening) -> Self {
        let (origin, map) = to_caller(coefficients, whitening);
        let sums = region.sums.equations.iter().map(|equation| Affine {
            constant: equation.weights.dot(&origin) - equation.value,
            weights: equation.weights.dot(&map).to_vec(),
        });
        let coefficient = |j: usize| Affine { constant: origin[j], weights: map.row(j).to_vec() };
        let sds = whitening.root().map_axis(Axis(1), linalg::norm);
        let inside = region.inside_near(&whitening.center(), &sds);
        let held = region.independent_limits();
        Self {
            sums: sums.collect(),
            bounded: region.limits.iter().map(|limits| coefficient(limits.column)).collect(),
            start: held.iter().map(|&k| inside[region.limits[k].column]).collect(),
            held,
        }
    }

    pub fn len(&self) -> usize {
        self.sums.len() + self.held.len()
    }

    pub fn impose_sums(&self, solved: &mut Solved) {
        for Affine { constant, weights } in &self.sums {
            solved.condition(weights, -constant);
        }
    }

    pub fn impose_held(&self, solved: &mut Solved, values: &[f64]) {
        for (&k, value) in self.held.iter().zip(values) {
            solved.condition(&self.bounded[k].weights, value - self.bounded[k].constant);
        }
    }
}

/// The caller's coefficients are the first plus the second times those of a [`Solved`].
fn to_caller(coefficients: &Coefficients, whitening: &Whitening) -> (Array1<f64>, Array2<f64>) {
    let Coefficients::Shrunk(prior) = coefficients else {
        return (whitening.center(), whitening.root());
    };
    let frame = &prior.centered.frame;
    let mut origin = vec![0.0; whitening.columns()];
    origin[0] = prior.centered.response_mean;
    frame.unshift_coefficients(&mut origin);
    let units = Array2::eye(prior.centered.first + prior.standardized.len());
    let mut changes = Array2::zeros((units.nrows(), origin.len()));
    for (k, change) in linalg::entries_mut(&mut changes).chunks_exact_mut(origin.len()).enumerate()
    {
        prior.write_centered(linalg::row(&units, k), change);
        frame.unshift_coefficients(change);
    }
    (origin.into(), changes.reversed_axes())
}
