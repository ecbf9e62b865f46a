//! The residuals of many outcomes on one design, and their products with its whitened rows.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, s};

use super::chunk::{CHUNK_ROWS, Chunk};
use super::factor::Factor;
use super::gram::add_products_with_later;
use super::lookahead::Lookahead;
use super::parallel::join;
use super::simd::Isa;
use super::substitute::{substitute, subtract_fits};
use super::vector::{entries_mut, sum_of_squares};
use crate::real::Real;

/// Outcomes that are packed at a time: a whole number of every kernel's tiles.
const STRIP: usize = 24;

/// Rows that one thread takes at a time.
const TASK_ROWS: usize = 32 * CHUNK_ROWS;

/// Rows with many outcomes. NaN is a missing outcome.
#[derive(Clone, Copy)]
pub(crate) struct Outcomes<'a, F> {
    pub x: ArrayView2<'a, F>,
    pub ys: ArrayView2<'a, F>,
    /// The square roots of the rows' weights.
    pub roots: Option<&'a [f64]>,
}

/// For each outcome, with whitened rows U = XR⁻¹ and e = y − origin − U·fit: Uᵀe and ‖e‖².
pub(crate) struct Residuals {
    /// One outcome a row.
    pub products: Array2<f64>,
    pub squares: Array1<f64>,
    /// The rows that are left out of those, in order.
    pub missing: Vec<Vec<usize>>,
}

/// The factor has scale 1 and no pivots, and any intercept of its frame is in every row. `fits` has
/// one outcome a row.
pub(crate) fn residuals<F: Real>(
    factor: &Factor,
    rows: Outcomes<'_, F>,
    origins: &[f64],
    fits: &Array2<f64>,
) -> Residuals {
    residuals_on(Isa::best(), factor, rows, origins, fits)
}

fn residuals_on<F: Real>(
    isa: Isa,
    factor: &Factor,
    rows: Outcomes<'_, F>,
    origins: &[f64],
    fits: &Array2<f64>,
) -> Residuals {
    // The kernel reads each multiple under the chunk's own column.
    let strip = |fits: ArrayView2<'_, f64>| {
        let mut multiples = Array2::zeros((fits.ncols(), fits.ncols() + STRIP));
        multiples.slice_mut(s![.., fits.ncols()..fits.ncols() + fits.nrows()]).assign(&fits.t());
        multiples
    };
    let strips: Vec<_> = fits.axis_chunks_iter(ndarray::Axis(0), STRIP).map(strip).collect();
    by_halves(0..rows.x.nrows(), &|range| of_rows(isa, factor, rows, range, origins, &strips))
}

fn by_halves(rows: Range<usize>, job: &(dyn Fn(Range<usize>) -> Residuals + Sync)) -> Residuals {
    if rows.len() <= TASK_ROWS {
        return job(rows);
    }
    let middle = rows.start + (rows.len() / 2).next_multiple_of(CHUNK_ROWS);
    let (mut first, second) =
        join(|| by_halves(rows.start..middle, job), || by_halves(middle..rows.end, job));
    first.products += &second.products;
    first.squares += &second.squares;
    for (rows, more) in first.missing.iter_mut().zip(second.missing) {
        rows.extend(more);
    }
    first
}

fn of_rows<F: Real>(
    isa: Isa,
    factor: &Factor,
    Outcomes { x, ys, roots }: Outcomes<'_, F>,
    rows: Range<usize>,
    origins: &[f64],
    strips: &[Array2<f64>],
) -> Residuals {
    let columns = x.ncols();
    let outcomes = ys.ncols();
    let mut chunk = Chunk::new(columns + STRIP);
    let mut found = Residuals::zeros(outcomes, columns);
    for top in rows.clone().step_by(CHUNK_ROWS) {
        let here = top..rows.end.min(top + CHUNK_ROWS);
        let next = top + CHUNK_ROWS;
        let inputs = x.slice(s![here.clone(), ..]);
        let roots = roots.map(|all| &all[here.clone()]);
        chunk.resize(here.len());
        if factor.frame.is_identity() {
            chunk.pack(isa, 0, inputs, &factor.frame.origin);
        } else {
            chunk.pack_about(isa, inputs, &factor.frame, |_| true);
        }
        chunk.weigh(0..columns, roots);
        let ahead = Lookahead::over(x, next..next + CHUNK_ROWS);
        substitute(isa, &mut chunk, &factor.r, columns, columns, ahead);
        for (k, multiples) in strips.iter().enumerate() {
            let strip = k * STRIP..outcomes.min((k + 1) * STRIP);
            chunk.pack(
                isa,
                columns,
                ys.slice(s![here.clone(), strip.clone()]),
                &origins[k * STRIP..],
            );
            chunk.weigh(columns..columns + strip.len(), roots);
            // Each strip fetches its share of the next chunk, in the order in which that lies.
            let share = |k: usize| next + k * CHUNK_ROWS / strips.len();
            let ahead = match ys.strides()[1] {
                1 => Lookahead::over(ys, share(k)..share(k + 1)),
                _ => Lookahead::over(ys.slice(s![.., strip.clone()]), next..next + CHUNK_ROWS),
            };
            subtract_fits(isa, &mut chunk, multiples, strip.len());
            found.add(isa, &mut chunk, top, strip, ahead);
        }
    }
    found
}

impl Residuals {
    fn zeros(outcomes: usize, columns: usize) -> Self {
        let products = Array2::zeros((outcomes, columns));
        let squares = Array1::zeros(outcomes);
        Self { products, squares, missing: vec![Vec::new(); outcomes] }
    }

    /// Adds a chunk `[U E]` that starts at row `top` and holds these outcomes.
    fn add(
        &mut self,
        isa: Isa,
        chunk: &mut Chunk,
        top: usize,
        strip: Range<usize>,
        ahead: Lookahead,
    ) {
        let columns = self.products.ncols();
        for (j, k) in (columns..).zip(strip.clone()) {
            let mut squares = chunk.sum_of_squares(isa, j);
            if squares.is_nan() {
                for (i, residual) in (top..).zip(chunk.column_mut(j)) {
                    if residual.is_nan() {
                        *residual = 0.0;
                        self.missing[k].push(i);
                    }
                }
                squares = sum_of_squares(chunk.column(j));
            }
            self.squares[k] += squares;
        }
        let sums = &mut entries_mut(&mut self.products)[strip.start * columns..strip.end * columns];
        add_products_with_later(isa, sums, chunk, columns, ahead);
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};
    use crate::numerics::linalg::{Frame, whiten};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_plain_products(
            rows in 1..600usize, columns in 1..20usize, outcomes in 1..60usize, by_column: bool, seed: u64,
        ) {
            let factor = Factor { r: triangle(columns + 1, seed), scale: 1.0, frame: Frame::identity(columns) };
            let x = normal_matrix(rows, columns, !seed);
            let fits = normal_matrix(outcomes, columns, 1);
            let ys = if by_column { normal_matrix(outcomes, rows, seed).reversed_axes() } else { normal_matrix(rows, outcomes, seed) };
            let ys = ys.mapv_into(|y| if y > 2.5 { f64::NAN } else { y });
            let origins = normal_matrix(1, outcomes, 2);
            let roots = normal_matrix(rows, 1, 3).abs();
            let u = whiten(&factor, x.view()) * &roots;
            let e = ((&ys - &origins) * &roots - u.dot(&fits.t())).mapv(|e| if e.is_nan() { 0.0 } else { e });
            let given = Outcomes { x: x.view(), ys: ys.view(), roots: roots.as_slice() };
            for isa in Isa::all() {
                let found = residuals_on(isa, &factor, given, origins.as_slice().unwrap(), &fits);
                assert_abs_diff_eq!(found.products, e.t().dot(&u), epsilon = 1e-9);
                assert_abs_diff_eq!(found.squares, e.pow2().sum_axis(ndarray::Axis(0)), epsilon = 1e-9);
                for (missing, y) in found.missing.into_iter().zip(ys.columns()) {
                    prop_assert!(missing.into_iter().eq((0..rows).filter(|&i| y[i].is_nan())));
                }
            }
        }
    }
}
