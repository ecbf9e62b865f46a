//! Moves the trees given all else, to which their sum is then an offset.

use std::sync::Arc;

use super::state::ChainState;
use super::working_rows::WorkingRows;
use crate::inference::gaussian::{Solver, Working};
use crate::numerics::random::Generator;

impl ChainState {
    /// What the trees take off each row's whitened outcome, as a negative amount.
    pub(super) fn outcome_changes(&self, solver: &Solver) -> Option<Vec<f64>> {
        let per_unit = solver.whitening.unit.recip();
        Some(self.trees.as_ref()?.fit.iter().map(|fit| -fit * per_unit).collect())
    }

    /// Whitened, and of the whole model.
    pub(super) fn residuals(&self, solver: &Solver, rows: &WorkingRows) -> Vec<f64> {
        let mut residuals = rows.residuals(&solver.layout, &self.unknowns);
        for (residual, change) in
            residuals.iter_mut().zip(self.outcome_changes(solver).into_iter().flatten())
        {
            *residual += change;
        }
        residuals
    }

    pub(super) fn move_trees(&mut self, solver: &Solver, working: Working, rng: &mut Generator) {
        let Some(trees) = &mut self.trees else { return };
        let Some(prior) = &solver.trees else { return };
        let Working { mut residuals, weights: mut precisions } = working;
        let per_variance = solver.layout.noise_sd(&self.point).powi(-2);
        for (residual, precision) in residuals.iter_mut().zip(&mut precisions) {
            *residual *= solver.whitening.unit;
            *precision *= per_variance;
        }
        trees.sweep(prior, &residuals, &precisions, rng);
        trees.write_shares(&mut self.point[solver.layout.split_parameters()]);
    }

    /// The same under correlated errors, whose rows are then this chain's own.
    pub(super) fn move_correlated_trees(
        &mut self,
        solver: &Solver,
        rows: &WorkingRows,
        rng: &mut Generator,
    ) {
        let Some(before) = self.outcome_changes(solver) else { return };
        let Some(correlated) = &self.correlated else { return };
        let layout = &solver.layout;
        let noise_sd = layout.noise_sd(&self.point) / solver.whitening.unit;
        let residuals = self.residuals(solver, rows);
        let Some(working) = correlated.independent(layout, &self.point, &residuals, noise_sd, rng)
        else {
            return;
        };
        self.move_trees(solver, working, rng);
        let after = self.outcome_changes(solver).into_iter().flatten();
        let changes: Vec<f64> = after.zip(before).map(|(after, before)| after - before).collect();
        if let Some(correlated) = &mut self.correlated {
            Arc::make_mut(correlated).move_outcome(&changes);
        }
        self.place = None;
    }
}
