//! Fitted values and whitened rows for a whole matrix of inputs.

use ndarray::{Array2, ArrayView2, Axis};

use super::chunk::{CHUNK_ROWS, Chunk, ROW_MULTIPLE, STRIDE};
use super::factor::Factor;
use super::frame::Frame;
use super::lookahead::Lookahead;
use super::parallel::for_each;
use super::simd::{Isa, kernel};
use super::substitute::{substitute, subtract_fit};
use super::vector::{SAFE_SQUARES, entries_mut, norm};
use crate::real::Real;

/// Rows that one thread takes at a time.
const TASK_ROWS: usize = 32 * CHUNK_ROWS;

/// For each row x: xᵀβ, and ‖R⁻ᵀx‖, the square root of xᵀ(XᵀX)⁻¹x.
pub(crate) struct Projection {
    pub fitted: Vec<f64>,
    pub unit_sds: Vec<f64>,
}

/// An entry of x that is not finite makes its row's results so too.
pub(crate) fn project<F: Real>(
    factor: &Factor,
    shifted: &[f64],
    x: ArrayView2<'_, F>,
) -> Projection {
    let mut fitted = vec![0.0; x.nrows()];
    let mut unit_sds = vec![0.0; x.nrows()];
    let outputs = fitted.chunks_mut(TASK_ROWS).zip(unit_sds.chunks_mut(TASK_ROWS));
    let mut tasks: Vec<_> = x.axis_chunks_iter(Axis(0), TASK_ROWS).zip(outputs).collect();
    for_each(&mut tasks, &|(x, (fitted, unit_sds))| {
        let mut outputs = fitted.chunks_mut(CHUNK_ROWS).zip(unit_sds.chunks_mut(CHUNK_ROWS));
        whiten_chunks(factor, shifted, x.view(), |isa, chunk| {
            let (fitted, unit_sds) = outputs.next().expect("there is an output for each chunk");
            for (fit, r) in fitted.iter_mut().zip(chunk.column(shifted.len())) {
                *fit = 0.0 - r;
            }
            row_norms(isa, chunk, unit_sds);
            factor.divide_by_scale(unit_sds);
        });
    });
    Projection { fitted, unit_sds }
}

/// The rows R⁻ᵀx, whose dot products are xᵢᵀ(XᵀX)⁻¹xⱼ.
pub(crate) fn whiten<F: Real>(factor: &Factor, x: ArrayView2<'_, F>) -> Array2<f64> {
    let mut whitened = Array2::zeros(x.raw_dim());
    let mut outputs = whitened.axis_chunks_iter_mut(Axis(0), CHUNK_ROWS);
    whiten_chunks(factor, &[], x, |_, chunk| {
        let mut rows = outputs.next().expect("there is an output for each chunk");
        for (j, mut column) in rows.columns_mut().into_iter().enumerate() {
            column.assign(&ndarray::aview1(chunk.column(j)));
        }
    });
    factor.divide_by_scale(entries_mut(&mut whitened));
    whitened
}

/// Hands `visit` each chunk as `[R⁻ᵀx, −xᵀβ]`.
fn whiten_chunks<F: Real>(
    factor: &Factor,
    shifted: &[f64],
    x: ArrayView2<'_, F>,
    mut visit: impl FnMut(Isa, &Chunk),
) {
    let isa = Isa::best();
    let columns = factor.columns();
    let frame = &factor.frame;
    let mut chunk = Chunk::new(columns + 1);
    for (k, rows) in x.axis_chunks_iter(Axis(0), CHUNK_ROWS).enumerate() {
        chunk.resize(rows.nrows());
        chunk.column_mut(columns).fill(-frame.origin[columns]);
        if frame.is_identity() {
            chunk.pack(isa, 0, rows, &frame.origin);
        } else if !(frame.pivots.is_empty() && chunk.pack_about(isa, rows, frame, |_| true)) {
            shift_each_row(&mut chunk, rows, frame);
        }
        let ahead = Lookahead::over(x, (k + 1) * CHUNK_ROWS..(k + 2) * CHUNK_ROWS);
        subtract_fit(isa, &mut chunk, shifted);
        substitute(isa, &mut chunk, &factor.r, columns, columns, ahead);
        visit(isa, &chunk);
    }
}

/// The slow way, for rows that need not have the frame's intercept.
fn shift_each_row<F: Real>(chunk: &mut Chunk, x: ArrayView2<'_, F>, frame: &Frame) {
    for (i, given) in x.rows().into_iter().enumerate() {
        let mut row: Vec<f64> = given.iter().map(|entry| entry.widen()).chain([0.0]).collect();
        frame.shift(&mut row);
        for (j, &entry) in row.iter().enumerate() {
            chunk.column_mut(j)[i] = entry;
        }
    }
}

kernel! {
    /// The norm of each row, leaving out the last column.
    fn row_norms<'a>(simd: S, chunk: &'a Chunk, norms: &'a mut [f64]) {
        let columns = &chunk.data().as_chunks::<STRIDE>().0[..chunk.width() - 1];
        for (strip, norms) in norms.chunks_mut(ROW_MULTIPLE).enumerate() {
            let mut sums = [0.0; ROW_MULTIPLE];
            for column in columns {
                let entries = S::as_simd_f64s(&column.as_chunks::<ROW_MULTIPLE>().0[strip]).0;
                for (sum, entry) in S::as_mut_simd_f64s(&mut sums).0.iter_mut().zip(entries) {
                    *sum = simd.mul_add_e_f64s(*entry, *entry, *sum);
                }
            }
            for (norm, sum) in norms.iter_mut().zip(sums) {
                *norm = sum.sqrt();
            }
            if sums.iter().fold(true, |all, sum| all & SAFE_SQUARES.contains(sum)) {
                continue;
            }
            for (i, sum) in sums.iter().enumerate().take(norms.len()) {
                if !SAFE_SQUARES.contains(sum) {
                    norms[i] = norm(columns.iter().map(|column| &column[strip * ROW_MULTIPLE + i]));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_one_row_at_a_time(
            rows in 1..600usize, columns in 1..20usize, intercept: bool, seed: u64,
        ) {
            let origin = (0..=columns).map(|j| j as f64).collect();
            let frame = Frame { lead: seed as usize % columns, unit: -2.0, origin, pivots: vec![] };
            let factor = Factor { r: triangle(columns + 1, seed), scale: 0.5, frame };
            let shifted = factor.solve();
            let mut x = normal_matrix(rows, columns, !seed);
            if intercept {
                x.column_mut(factor.frame.lead).fill(-2.0);
            }
            let projection = project(&factor, &shifted, x.view());
            let whitened = whiten(&factor, x.view());
            for (i, row) in x.rows().into_iter().enumerate() {
                let mut row = row.to_vec();
                let fitted = factor.fit_and_whiten(&shifted, &mut row);
                assert_abs_diff_eq!(projection.fitted[i], fitted, epsilon = 1e-12);
                assert_abs_diff_eq!(projection.unit_sds[i], norm(&row), epsilon = 1e-12);
                assert_abs_diff_eq!(whitened.row(i), ndarray::aview1(&row), epsilon = 1e-12);
            }
        }
    }
}
