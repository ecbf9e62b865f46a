//! From a chain's whitened coefficients to those that it keeps.

use ndarray::Array2;

use crate::inference::gaussian::Solver;
use crate::numerics::linalg;

/// From whitened coefficients to those of the centred frame.
pub(super) struct Unwhitening {
    center: Vec<f64>,
    /// What 1 in each whitened coefficient adds, one a row.
    changes: Array2<f64>,
}

impl Unwhitening {
    pub fn new(solver: &Solver) -> Self {
        let frame = &solver.centered_frame;
        let center = solver.whitening.center();
        let root = solver.whitening.root();
        let mut center = center.to_vec();
        frame.shift_coefficients(&mut center);
        let mut changes = linalg::row_major(&root.t());
        for change in linalg::entries_mut(&mut changes).chunks_exact_mut(center.len()) {
            frame.shift_coefficients(change);
        }
        Self { center, changes }
    }

    pub fn write(&self, whitened: &[f64], target: &mut [f64]) {
        target.copy_from_slice(&self.center);
        for (k, weight) in whitened.iter().enumerate() {
            linalg::subtract_multiple(target, -weight, linalg::row(&self.changes, k));
        }
    }
}
