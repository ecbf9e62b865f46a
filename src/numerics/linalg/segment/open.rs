//! A segment that stays open across small batches, so that they share one factorisation.
//!
//! Its rows cannot be read again, so the guard has to be sure beforehand. More rows only lower
//! (G⁻¹)ⱼⱼ and raise the residual sum of squares. So the guard holds for as long as each Gⱼⱼ stays
//! under a limit that is set when the segment opens.

use std::sync::Arc;

use ndarray::Array2;

use super::guard::GramFactor;
use super::pass::Pass;
use super::{MAX_CANCELLATION, Segment};
use crate::numerics::linalg::basis::Basis;
use crate::numerics::linalg::gram::MIN_SPARSE_WIDTH;
use crate::numerics::linalg::{Factor, RowSource, entries, entries_mut, subtract_multiple};

#[derive(Clone, Debug)]
pub(crate) struct OpenSegment {
    basis: Arc<Basis>,
    limits: Arc<[f64]>,
    /// The cross-products of the factor's rows and of all the batches.
    gram: Array2<f64>,
}

impl OpenSegment {
    /// Opens with one batch, if the factor is a sure guide. Its scale must be 1.
    pub fn new(factor: &Factor, expects_intercept: bool, source: &dyn RowSource) -> Option<Self> {
        let basis = Basis::plan(&factor.r, factor.columns() >= MIN_SPARSE_WIDTH);
        if basis.idle.contains(&true) {
            return None;
        }
        let gram =
            Segment { factor, source, rows: 0..0, expects_intercept }.gram(&basis, 0).ok()?;
        let factored =
            GramFactor::new(&gram, &basis).ok().filter(|factored| factored.passes_guard)?;
        let (_, residual_squares) = factored.project(&gram);
        let response_limit = MAX_CANCELLATION * residual_squares;
        let limits = factored.limits.iter().copied().chain([response_limit]).collect();
        Self { basis: Arc::new(basis), limits, gram }.extended(factor, expects_intercept, source)
    }

    #[cfg(feature = "datafusion")]
    pub fn heap_bytes(&self) -> usize {
        let numbers = self.gram.len() + self.limits.len();
        numbers * size_of::<f64>() + size_of::<Basis>() + self.basis.heap_bytes()
    }

    /// With one more batch, unless that lacks the intercept, has a bad entry or passes a limit.
    pub fn extended(
        &self,
        factor: &Factor,
        expects_intercept: bool,
        source: &dyn RowSource,
    ) -> Option<Self> {
        let segment = Segment { factor, source, rows: 0..source.count(), expects_intercept };
        let mut gram = Pass::new(&segment, &self.basis, 0).rows_alone().ok()?;
        subtract_multiple(entries_mut(&mut gram), -1.0, entries(&self.gram));
        let holds =
            gram.diag().iter().zip(self.limits.iter()).all(|(squares, limit)| squares <= limit);
        holds.then(|| Self { basis: self.basis.clone(), limits: self.limits.clone(), gram })
    }

    /// The triangle of the factor's rows and all the batches.
    pub fn close(&self) -> Array2<f64> {
        let factored =
            GramFactor::new(&self.gram, &self.basis).expect("the limits keep it positive definite");
        self.basis.undo(factored.complete(&self.gram))
    }
}
