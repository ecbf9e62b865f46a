//! Satterthwaite's (1946) degrees of freedom for a quadratic form in normal errors.
//!
//! The scaled χ² with the form's mean and variance has ν = (tr Q)²/‖Q‖², where Q is its matrix.

use std::ops::Range;

/// What ν needs of Q.
#[derive(Clone, Copy)]
pub(super) struct FormMoments {
    pub trace: f64,
    pub squared_norm: f64,
}

impl FormMoments {
    /// A contrast that lies wholly in one unit has 0/0, and gets 1.
    pub fn degrees_of_freedom(self) -> f64 {
        (self.trace * self.trace / self.squared_norm).max(1.0)
    }
}

/// A row or a cluster, which has one row and column of Q.
pub(super) struct Unit {
    /// Which of all the loadings are its own.
    pub loadings: Range<usize>,
    /// How many equal units it stands for.
    pub count: f64,
}
