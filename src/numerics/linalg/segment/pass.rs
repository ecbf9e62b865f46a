//! One pass over a segment, summing its cross-products on as many threads as there are.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ndarray::{Array2, Axis};

use super::{Refusal, Segment};
use crate::numerics::linalg::basis::Basis;
use crate::numerics::linalg::chunk::{CHUNK_ROWS, Chunk};
use crate::numerics::linalg::gram::{add_gram, empty_gram, gram_column};
use crate::numerics::linalg::join;
use crate::numerics::linalg::lookahead::Lookahead;
use crate::numerics::linalg::simd::Isa;
use crate::numerics::linalg::vector::SAFE_SQUARES;

/// Rows are split between threads down to this many, or this many for each column, so that adding
/// the two Gram matrices costs little beside making them.
const TASK_ROWS: usize = 8192;
const TASK_ROWS_PER_COLUMN: usize = 12;

pub(super) struct Pass<'a> {
    segment: &'a Segment<'a>,
    basis: &'a Basis,
    from_column: usize,
    isa: Isa,
    /// Some row has no intercept, so every thread can stop.
    abandoned: AtomicBool,
    /// Some column that is not zero had squares that all rounded to zero.
    underflowed: AtomicBool,
}

impl<'a> Pass<'a> {
    pub fn new(segment: &'a Segment<'a>, basis: &'a Basis, from_column: usize) -> Self {
        Self {
            segment,
            basis,
            from_column,
            isa: Isa::best(),
            abandoned: AtomicBool::new(false),
            underflowed: AtomicBool::new(false),
        }
    }

    /// The cross-products of the segment's rows, which are not checked.
    pub fn rows_alone(&self) -> Result<Array2<f64>, Refusal> {
        let gram = self.sum(self.segment.rows.clone());
        if self.abandoned.load(Relaxed) { Err(Refusal::NoIntercept) } else { Ok(gram) }
    }

    /// Those of the factor's rows too.
    pub fn gram(self) -> Result<Array2<f64>, Refusal> {
        let mut gram = self.rows_alone()?;
        let r = &self.segment.factor.r;
        let width = r.ncols();
        let mut chunk = Chunk::new(r.ncols());
        let zeros = vec![0.0; width];
        for rows in r.axis_chunks_iter(Axis(0), CHUNK_ROWS) {
            if rows.iter().any(|&entry| entry != 0.0) {
                chunk.resize(rows.nrows());
                chunk.pack(self.isa, 0, rows, &zeros);
                self.add(&mut gram, &mut chunk, Lookahead::default());
            }
        }
        // This finds NaN and infinity in the rows at no cost.
        let safe = |j: usize| match gram_column(&gram, j)[j] {
            0.0 => !self.underflowed.load(Relaxed),
            squares => SAFE_SQUARES.contains(&squares),
        };
        if (self.from_column..width).all(safe) { Ok(gram) } else { Err(Refusal::Unsafe) }
    }

    /// Sums by halves. They depend on the sizes alone, so the number of threads cannot change a bit
    /// of the result.
    fn sum(&self, rows: Range<usize>) -> Array2<f64> {
        let Segment { factor, source, expects_intercept, .. } = *self.segment;
        let width = factor.columns() + 1;
        if rows.len() > TASK_ROWS.max(TASK_ROWS_PER_COLUMN * width) {
            let middle = rows.start + (rows.len() / 2).next_multiple_of(CHUNK_ROWS);
            let (left, right) =
                join(|| self.sum(rows.start..middle), || self.sum(middle..rows.end));
            return left + right;
        }
        let mut gram = empty_gram(width, self.from_column);
        let mut chunk = Chunk::new(width);
        let rows_from = |start: usize| start..rows.end.min(start + CHUNK_ROWS);
        for these in rows.clone().step_by(CHUNK_ROWS).map(rows_from) {
            if self.abandoned.load(Relaxed) {
                break;
            }
            let ahead = source.lookahead(these.end..these.end + CHUNK_ROWS);
            if !source.pack(self.isa, these, &factor.frame, expects_intercept, &mut chunk) {
                self.abandoned.store(true, Relaxed);
            }
            self.add(&mut gram, &mut chunk, ahead);
        }
        gram
    }

    fn add(&self, gram: &mut Array2<f64>, chunk: &mut Chunk, ahead: Lookahead) {
        self.basis.apply(self.isa, chunk);
        add_gram(self.isa, gram, chunk, ahead);
        // Shifting out the sign makes the scan an integer one, which vectorises.
        let nonzero = |j: usize| {
            chunk.column(j).iter().fold(0, |bits, entry| bits | entry.to_bits() << 1) != 0
        };
        if (self.from_column..chunk.width()).any(|j| gram_column(gram, j)[j] == 0.0 && nonzero(j)) {
            self.underflowed.store(true, Relaxed);
        }
    }
}
