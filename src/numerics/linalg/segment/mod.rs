//! The fast path: a guarded Cholesky factorisation of cross-products taken in a good basis.
//!
//! Squaring loses as many digits as the columns' variance inflation has, so rows are first moved
//! to a [`Basis`] where that is small. The guard measures it afterwards. If it was not small, the
//! failed factor is still a good guide to a better basis, and the segment is read again.
//! The idea is that of CholeskyQR2 (Fukaya, Nakatsukasa, Yanagisawa and Yamamoto 2014).

mod guard;
mod open;
mod pass;

use std::ops::Range;

use ndarray::Array2;

use self::guard::{GramFactor, has_near_copies};
pub(crate) use self::open::OpenSegment;
use self::pass::Pass;
use super::basis::Basis;
use super::factor::Factor;
use super::gram::{MIN_SPARSE_WIDTH, gram_column};
use super::rows::RowSource;
use super::vector::solve_triangular;

/// The residual sum of squares may be this many times smaller than the sum it is taken from.
const MAX_CANCELLATION: f64 = 4.0;

/// Each pass improves the basis by about 7 digits.
const MAX_PASSES: usize = 4;

/// So many rows for each column are enough to plan a basis from. They are looked at apart only in a
/// segment that is so many times as long.
const HEAD_ROWS_PER_COLUMN: usize = 2;
const MIN_HEADS: usize = 6;

/// A deeper basis may only reflect how few those rows are, and would be slow.
const MAX_HEAD_DEPTH: usize = 32;

/// Why a segment was not absorbed.
#[derive(Debug, PartialEq)]
pub(super) enum Refusal {
    /// The rows were shifted as if they had an intercept, and one has none.
    NoIntercept,
    /// An entry is not finite, squares leave the range of `f64`, or no basis passed the guard.
    Unsafe,
}

/// Rows to add to a factor.
pub(super) struct Segment<'a> {
    pub factor: &'a Factor,
    pub source: &'a dyn RowSource,
    pub rows: Range<usize>,
    pub expects_intercept: bool,
}

impl Segment<'_> {
    /// The triangle of the factor's rows and the segment's.
    pub fn absorb(&self) -> Result<Array2<f64>, Refusal> {
        let sparing = self.factor.columns() >= MIN_SPARSE_WIDTH;
        let mut basis = Basis::plan(&self.factor.r, sparing);
        for pass in 0..MAX_PASSES {
            let gram = match self.head() {
                Some(head) if pass == 0 => self.gram_after_a_look(head, &mut basis)?,
                _ => self.gram(&basis, 0)?,
            };
            let factored = GramFactor::new(&gram, &basis)?;
            if factored.passes_guard {
                return self.add_response(factored, gram, basis);
            }
            basis = Basis::plan(&basis.undo(factored.complete(&gram)), sparing && pass == 0);
        }
        Err(Refusal::Unsafe)
    }

    /// The first rows, if a pass would be dear and no earlier rows guide it.
    fn head(&self) -> Option<Range<usize>> {
        let columns = self.factor.columns();
        let length = HEAD_ROWS_PER_COLUMN * columns;
        let is_dear = columns >= MIN_SPARSE_WIDTH && self.rows.len() >= MIN_HEADS * length;
        let is_unguided = || self.factor.r.iter().all(|&entry| entry == 0.0);
        (is_dear && is_unguided()).then_some(self.rows.start..self.rows.start + length)
    }

    /// The cross-products, in a better basis if the first rows show that this one is bound to fail.
    fn gram_after_a_look(
        &self,
        head: Range<usize>,
        basis: &mut Basis,
    ) -> Result<Array2<f64>, Refusal> {
        let rest = Segment { rows: head.end..self.rows.end, ..*self };
        let of_head = Segment { rows: head, ..*self }.gram(basis, 0)?;
        if has_near_copies(&of_head, self.factor.columns()) {
            let triangle = basis.undo(GramFactor::new(&of_head, basis)?.complete(&of_head));
            let better = Basis::plan(&triangle, true);
            if better.depth() <= MAX_HEAD_DEPTH {
                *basis = better;
                return self.gram(basis, 0);
            }
        }
        Ok(rest.gram(basis, 0)? + of_head)
    }

    /// Finishes the triangle. If the basis fitted y badly, refits and reads the y column again.
    fn add_response(
        &self,
        factored: GramFactor,
        mut gram: Array2<f64>,
        mut basis: Basis,
    ) -> Result<Array2<f64>, Refusal> {
        let columns = basis.fit.len();
        let mut norms = factored.norms.clone();
        for _ in 0..MAX_PASSES {
            let (mut projection, residual) = factored.project(&gram);
            let total = gram_column(&gram, columns)[columns];
            norms[columns] = total.sqrt();
            if total <= MAX_CANCELLATION * residual || basis.is_rounding_error(columns, &norms) {
                return Ok(basis.undo(factored.complete(&gram)));
            }
            solve_triangular(&factored.r, &mut projection);
            for (fit, step) in basis.fit.iter_mut().zip(projection) {
                *fit += step;
            }
            gram = self.gram(&basis, columns)?;
        }
        Err(Refusal::Unsafe)
    }

    /// Cross-products, from a column on, of the factor's rows and the segment's in the basis.
    fn gram(&self, basis: &Basis, from_column: usize) -> Result<Array2<f64>, Refusal> {
        Pass::new(self, basis, from_column).gram()
    }
}

#[cfg(test)]
mod tests;
