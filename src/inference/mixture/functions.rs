//! Linear functions of a mixture's unknowns, and their Gaussians at each θ.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1, concatenate};

use super::{Components, Mixture, Queries};
use crate::inference::gaussian::{EffectAt, Loadings, Root, WhitenedInputs};
use crate::inference::layout::Layout;
use crate::inference::trees::TreeValues;
use crate::numerics::linalg;

#[derive(Debug)]
pub(crate) struct Functions {
    pub(super) mixture: Arc<Mixture>,
    pub(super) queries: Queries,
    /// A function is its constant, plus its weights times the unknowns, times the mixture's unit.
    pub(super) constants: Array1<f64>,
    pub(super) dense: Array2<f64>,
    /// Their means are among the constants.
    trees: Option<TreeValues>,
}

/// One function at each of some values of θ.
pub(crate) struct ConditionalLaws {
    pub means: Array1<f64>,
    /// Over σ. Draws have none.
    pub loadings: Vec<Loadings>,
}

impl Mixture {
    pub fn functions(self: &Arc<Self>, mut queries: Queries) -> Functions {
        let WhitenedInputs { fitted: mut constants, u: x } = self.in_own_terms(&queries.x);
        let mut dense = linalg::row_major(&concatenate![Axis(1), queries.smooths, x]);
        if let Some(solver) = self.gaussian_solver() {
            let rows =
                linalg::entries_mut(&mut dense).chunks_exact_mut(solver.products.width() - 1);
            for ((row, effects), constant) in rows.zip(&queries.effects).zip(&mut constants) {
                *constant += solver.whitening.unit * solver.unshift(effects, row);
            }
        }
        let trees = self.forests().zip(queries.trees.take());
        let trees = trees.map(|(forests, own)| TreeValues::new(forests.clone(), own));
        if let Some(trees) = &trees {
            constants += &aview1(&trees.means);
        }
        Functions { mixture: self.clone(), queries, constants, dense, trees }
    }

    /// Weights on the caller's coefficients, as weights on those that the mixture holds.
    fn in_own_terms(&self, x: &Array2<f64>) -> WhitenedInputs {
        if let Some(solver) = self.gaussian_solver() {
            return solver.whitening.inputs(x);
        }
        let mut u = linalg::row_major(x);
        if let Some(frame) = &self.frame {
            for row in linalg::entries_mut(&mut u).chunks_exact_mut(self.layout.coefficients) {
                frame.shift(row);
            }
        }
        WhitenedInputs { fitted: Array1::zeros(u.nrows()), u }
    }
}

impl Functions {
    pub fn len(&self) -> usize {
        self.queries.len()
    }

    pub fn layout(&self) -> &Layout {
        &self.mixture.layout
    }

    /// Adds a known amount to each.
    pub fn with_offsets(mut self, offsets: &Array1<f64>) -> Self {
        self.constants += offsets;
        self
    }

    /// Whether they are all functions of the dense unknowns alone.
    pub(super) fn are_dense(&self) -> bool {
        self.queries.effects.is_empty() && self.trees.is_none()
    }

    pub(super) fn is_dense(&self, row: usize) -> bool {
        self.queries.effects_of(row).is_empty() && self.trees.is_none()
    }

    /// What the trees add to a row in some of the forests, less its mean.
    pub(super) fn tree_deviations(&self, row: usize, forests: &[usize]) -> Option<Array1<f64>> {
        self.trees.as_ref().map(|trees| trees.of_row(row, forests) - trees.means[row])
    }

    /// Those that serve every row.
    pub fn components(&self) -> &Components {
        if self.are_dense() { &self.mixture.dense } else { self.mixture.with_effects() }
    }

    /// The finest that serve one row.
    pub(super) fn components_of(&self, row: usize) -> &Components {
        if self.is_dense(row) { &self.mixture.dense } else { self.mixture.with_effects() }
    }

    /// A row's weights that are not 0, each with its place among the last `count` unknowns.
    pub(super) fn weights(&self, row: usize, count: usize) -> impl Iterator<Item = (usize, f64)> {
        let grouped = &self.mixture.layout.grouped;
        let place = move |&(EffectAt { term, level, column }, weight): &(EffectAt, f64)| {
            (grouped[term].unknowns.start + level * grouped[term].term.size() + column, weight)
        };
        let dense =
            (count - self.dense.ncols()..).zip(linalg::row(&self.dense, row).iter().copied());
        self.queries
            .effects_of(row)
            .iter()
            .map(place)
            .chain(dense.filter(|&(_, weight)| weight != 0.0))
    }

    /// The posterior mean of each, less its constant.
    fn change(&self, row: usize) -> f64 {
        let average = &self.components_of(row).average;
        let terms = self.weights(row, average.len()).map(|(j, weight)| weight * average[j]);
        self.mixture.unit() * terms.sum::<f64>()
    }

    pub fn means(&self) -> Array1<f64> {
        Array1::from_shape_fn(self.len(), |row| self.constants[row] + self.change(row))
    }

    /// A row's mean at each point, less its posterior mean.
    pub(super) fn deviations(&self, components: &Components, row: usize) -> Array1<f64> {
        let unit = self.mixture.unit();
        let mut sums = vec![-self.change(row); components.len()];
        for (j, weight) in self.weights(row, components.means.nrows()) {
            let at_points = linalg::row(&components.means, j);
            linalg::subtract_long_multiple(&mut sums, -unit * weight, at_points);
        }
        match self.tree_deviations(row, &components.places) {
            Some(of_trees) => of_trees + aview1(&sums),
            None => sums.into(),
        }
    }

    /// A row's loadings at one of the points.
    fn loadings(&self, components: &Components, root: &Root, row: usize) -> Loadings {
        let dense = linalg::row(&self.dense, row);
        let has_effects = components.means.nrows() > dense.len();
        match self.mixture.solver.as_ref().and_then(|solver| solver.joint.as_ref()) {
            Some(joint) if has_effects => {
                joint.system.loadings(root, self.queries.effects_of(row), dense)
            }
            _ => Loadings { sparse: Vec::new(), dense: root.dense_loadings(dense) },
        }
    }

    /// A row's sd at each point.
    pub(super) fn sds_at(&self, components: &Components, row: usize) -> Array1<f64> {
        let mut sds = Vec::with_capacity(components.len());
        for run in components.roots.chunk_by(Arc::ptr_eq) {
            sds.resize(sds.len() + run.len(), self.loadings(components, &run[0], row).norm());
        }
        sds.resize(components.len(), 0.0);
        Array1::from(sds) * &components.noise_sds
    }

    /// At each of its [`components`](Self::components).
    pub fn given(&self, row: usize) -> ConditionalLaws {
        let components = self.components();
        let means = self.deviations(components, row) + (self.constants[row] + self.change(row));
        let loadings = components.roots.iter().map(|root| self.loadings(components, root, row));
        ConditionalLaws { means, loadings: loadings.collect() }
    }

    /// The columns that a row's noise follows.
    pub fn spread(&self, row: usize) -> Option<ArrayView1<'_, f64>> {
        self.queries.spread.as_ref().map(|z| z.row(row))
    }

    /// For functions of the dense unknowns.
    pub fn covariance(&self) -> Array2<f64> {
        let root = self.dense.dot(&self.mixture.moments().root);
        let mut covariance = linalg::gram_times(&linalg::row_major(&root), self.mixture.unit());
        let heavy: Vec<bool> = (0..self.len()).map(|row| self.is_heavy(row)).collect();
        for ((i, j), entry) in covariance.indexed_iter_mut() {
            if heavy[i] && heavy[j] {
                *entry = linalg::times(*entry, f64::INFINITY);
            }
        }
        covariance
    }
}
