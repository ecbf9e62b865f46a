//! The fast path: a guarded Cholesky factorisation of cross-products taken in a good basis.
//!
//! Squaring loses as many digits as the columns' variance inflation has, so rows are first moved
//! to a [`Basis`] where that is small. The guard measures it afterwards. If it was not small, the
//! failed factor is still a good guide to a better basis, and the segment is read again.

use std::ops::Range;

use ndarray::{Array2, s};

use super::basis::{Basis, inverse_diagonal};
use super::chunk::{CHUNK_ROWS, Chunk};
use super::factor::Factor;
use super::gram::{add_gram, empty_gram};
use super::join;
use super::lookahead::Lookahead;
use super::provider::cholesky;
use super::rows::Source;
use super::simd::Isa;
use super::vector::{SAFE_SQUARES, dot, solve_transposed, solve_triangular};

/// The guard: maxⱼ Gⱼⱼ·(G⁻¹)ⱼⱼ. Standard errors keep about 16 − log₁₀ of it in digits.
const MAX_INFLATION: f64 = 256.0;

/// The residual sum of squares may be this many times smaller than the sum it is taken from.
const MAX_CANCELLATION: f64 = 4.0;

/// Each reading improves the basis by about 7 digits.
const MAX_READINGS: usize = 4;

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
    pub source: &'a dyn Source,
    pub rows: Range<usize>,
    pub expects_intercept: bool,
}

impl Segment<'_> {
    /// The triangle of the factor's rows and the segment's.
    pub fn absorb(&self) -> Result<Array2<f64>, Refusal> {
        let mut basis = Basis::plan(&self.factor.r);
        for _ in 0..MAX_READINGS {
            let gram = self.gram(&basis, 0)?;
            let design = Design::new(&gram, &basis)?;
            if design.passes_guard {
                return self.add_response(design, gram, basis);
            }
            basis = Basis::plan(&basis.undo(design.complete(&gram)));
        }
        Err(Refusal::Unsafe)
    }

    /// Finishes the triangle. If the basis fitted y badly, refits and reads the y column again.
    fn add_response(
        &self,
        design: Design,
        mut gram: Array2<f64>,
        mut basis: Basis,
    ) -> Result<Array2<f64>, Refusal> {
        let columns = basis.fit.len();
        let mut norms = design.norms.clone();
        for _ in 0..MAX_READINGS {
            let (mut projection, residual) = design.project(&gram);
            let total = gram[[columns, columns]];
            norms[columns] = total.sqrt();
            if total <= MAX_CANCELLATION * residual || basis.is_rounding_error(columns, &norms) {
                return Ok(basis.undo(design.complete(&gram)));
            }
            solve_triangular(&design.r, &mut projection);
            basis.fit.iter_mut().zip(projection).for_each(|(fit, step)| *fit += step);
            gram = self.gram(&basis, columns)?;
        }
        Err(Refusal::Unsafe)
    }

    /// Cross-products, from a column on, of the factor's rows and the segment's in the basis.
    fn gram(&self, basis: &Basis, from_column: usize) -> Result<Array2<f64>, Refusal> {
        let mut sum = self.sum(self.rows.clone(), basis, from_column)?;
        let (r, width) = (&self.factor.r, self.factor.r.ncols());
        let zeros = vec![0.0; width];
        for rows in r.axis_chunks_iter(ndarray::Axis(0), CHUNK_ROWS) {
            if rows.iter().any(|&entry| entry != 0.0) {
                sum.chunk.resize(rows.nrows());
                sum.chunk.pack(sum.isa, 0..width, rows, &zeros);
                sum.add_chunk(basis, from_column, Lookahead::default());
            }
        }
        // This finds NaN and infinity in the rows at no cost.
        let safe = |j: usize| match sum.gram[[j, j]] {
            0.0 => !sum.underflowed,
            squares => SAFE_SQUARES.contains(&squares),
        };
        if (from_column..width).all(safe) { Ok(sum.gram) } else { Err(Refusal::Unsafe) }
    }

    /// Sums by halves. The halves depend on the sizes alone, so the number of threads cannot
    /// change a bit of the result.
    fn sum(&self, rows: Range<usize>, basis: &Basis, from_column: usize) -> Result<Sum, Refusal> {
        let width = self.factor.r.ncols();
        if rows.len() > leaf_rows(width) {
            let middle = rows.start + (rows.len() / 2).next_multiple_of(CHUNK_ROWS);
            let (left, right) = join(
                || self.sum(rows.start..middle, basis, from_column),
                || self.sum(middle..rows.end, basis, from_column),
            );
            let (mut left, right) = (left?, right?);
            left.gram += &right.gram;
            left.underflowed |= right.underflowed;
            return Ok(left);
        }
        let mut sum = Sum::new(width);
        let chunk_from = |start: usize| start..rows.end.min(start + CHUNK_ROWS);
        for chunk in rows.clone().step_by(CHUNK_ROWS).map(chunk_from) {
            let ahead = self.source.lookahead(chunk_from(chunk.end));
            let ones = self.source.pack(sum.isa, chunk, &self.factor.origin, &mut sum.chunk);
            if self.expects_intercept && !ones {
                return Err(Refusal::NoIntercept);
            }
            sum.add_chunk(basis, from_column, ahead);
        }
        Ok(sum)
    }
}

/// The most rows that one thread sums without splitting them.
fn leaf_rows(width: usize) -> usize {
    8192.max(8 * width)
}

struct Sum {
    isa: Isa,
    chunk: Chunk,
    gram: Array2<f64>,
    /// Whether a column that is not zero had squares that all rounded to zero.
    underflowed: bool,
}

impl Sum {
    fn new(width: usize) -> Self {
        let (chunk, gram) = (Chunk::new(width), empty_gram(width));
        Self { isa: Isa::best(), chunk, gram, underflowed: false }
    }

    fn add_chunk(&mut self, basis: &Basis, from_column: usize, ahead: Lookahead) {
        basis.apply(self.isa, &mut self.chunk);
        add_gram(self.isa, &mut self.gram, &self.chunk, from_column, ahead);
        for j in (from_column..self.chunk.width()).filter(|&j| self.gram[[j, j]] == 0.0) {
            self.underflowed |= self.chunk.column(j).iter().fold(false, |any, &v| any | (v != 0.0));
        }
    }
}

/// The Cholesky factor of the z block of a Gram matrix.
struct Design {
    /// (p + 1) × (p + 1). Empty columns and the y column hold the identity for now.
    r: Array2<f64>,
    norms: Vec<f64>,
    /// Columns of z that are zero, or rounding error left by a dependent column.
    empty: Vec<usize>,
    passes_guard: bool,
}

impl Design {
    fn new(gram: &Array2<f64>, basis: &Basis) -> Result<Self, Refusal> {
        let columns = basis.fit.len();
        let norms: Vec<f64> = (0..=columns).map(|j| gram[[j, j]].sqrt()).collect();
        let empty: Vec<usize> = (0..columns)
            .filter(|&j| norms[j] == 0.0 || basis.idle[j] && basis.is_rounding_error(j, &norms))
            .collect();
        let block = |ridge: f64| {
            let mut block = gram.slice(s![..=columns, ..=columns]).to_owned();
            block.diag_mut().mapv_inplace(|squares| squares * (1.0 + ridge));
            for &j in empty.iter().chain([&columns]) {
                block.row_mut(j).fill(0.0);
                block.column_mut(j).fill(0.0);
                block[[j, j]] = 1.0;
            }
            block
        };
        let (r, passes_guard) = match cholesky(block(0.0)) {
            Some(r) => {
                let mut columns = inverse_diagonal(&r).into_iter().zip(&norms).enumerate();
                let passes = columns.all(|(j, (variance, norm))| {
                    variance * norm * norm <= MAX_INFLATION || empty.contains(&j)
                });
                (r, passes)
            }
            // A ridge above the rounding error gives a factor that will do to plan with.
            None => {
                let ridge = 16.0 * f64::EPSILON * (columns + 1) as f64;
                (cholesky(block(ridge)).ok_or(Refusal::Unsafe)?, false)
            }
        };
        Ok(Self { r, norms, empty, passes_guard })
    }

    /// The last column of the whole factor: R⁻ᵀZᵀr, and the residual sum of squares.
    fn project(&self, gram: &Array2<f64>) -> (Vec<f64>, f64) {
        let columns = self.r.ncols() - 1;
        let mut projection = gram.slice(s![..columns, columns]).to_vec();
        self.empty.iter().for_each(|&j| projection[j] = 0.0);
        solve_transposed(&self.r, &mut projection);
        let residual = gram[[columns, columns]] - dot(&projection, &projection);
        (projection, residual.max(0.0))
    }

    fn complete(self, gram: &Array2<f64>) -> Array2<f64> {
        let (mut last, residual) = self.project(gram);
        last.push(residual.sqrt());
        let mut r = self.r;
        r.column_mut(last.len() - 1).assign(&ndarray::aview1(&last));
        self.empty.iter().for_each(|&j| r[[j, j]] = 0.0);
        r
    }
}

#[cfg(test)]
mod tests;
