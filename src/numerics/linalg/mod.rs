//! Row kernels and p×p factorisations. Every speed trick in the crate lives here.
//!
//! Matrices are `Array2<f64>` in row-major order, and triangular means upper triangular.

mod basis;
mod blocks;
mod chunk;
mod earlier;
mod echelon;
mod factor;
mod frame;
mod givens;
mod gram;
mod householder;
mod labelled;
mod lookahead;
mod parallel;
mod provider;
mod residuals;
mod rows;
mod scatter;
mod scratch;
mod segment;
mod simd;
mod span;
mod substitute;
mod symmetric;
#[cfg(test)]
mod testing;
mod transpose;
mod update;
mod vector;
mod whiten;

pub(crate) use blocks::{Blocks, LnProduct};
pub(crate) use earlier::{Earlier, Shifted};
pub(crate) use echelon::{Echelon, Implied};
pub(crate) use factor::Factor;
pub(crate) use frame::{Constant, Frame};
pub(crate) use gram::{cross_products, gram, weighted_gram};
pub(crate) use householder::{stack, triangularize};
pub(crate) use labelled::{LABEL_LANES, WeightedSums, add_where, relabel, sums_where};
pub(crate) use parallel::{for_each, join, map};
pub(crate) use provider::{Svd, Tridiagonal, cholesky, invert_triangular, svd, symmetric_eigen};
pub(crate) use residuals::{Outcomes, Residuals, residuals};
pub(crate) use rows::{RowSource, RowViews};
pub(crate) use scatter::{add_outer_products, subtract_gathered};
pub(crate) use scratch::with_scratch;
pub(crate) use segment::OpenSegment;
pub(crate) use span::{Combination, Geometry, Span};
pub(crate) use symmetric::{SemidefiniteRoot, definite_root, gram_times};
pub(crate) use update::{BadEntry, absorb};
pub(crate) use vector::{
    any, combine_rows, dot, entries, entries_mut, gather, long_norm, norm, row, row_major,
    side_by_side, solve_transposed, solve_triangular, subtract_long_multiple, subtract_multiple,
    sum_of_ln_1p, sum_of_squares, times, times_vector, weighted_norm,
};
pub(crate) use whiten::{Projection, project, whiten};
