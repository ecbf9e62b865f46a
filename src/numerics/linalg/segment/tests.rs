//! Each branch of the guard against textbook rotations.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ndarray::s;
use proptest::prelude::*;

use super::*;
use crate::numerics::linalg::chunk::Chunk;
use crate::numerics::linalg::factor::column_norms;
use crate::numerics::linalg::lookahead::Lookahead;
use crate::numerics::linalg::simd::Isa;
use crate::numerics::linalg::testing::{config, normal_matrix, textbook_qr};
use crate::numerics::linalg::{Frame, RowViews};

const SEEN: usize = 300;
const NEW: usize = 700;

/// Counts the rows that are packed, which tells which branch was taken.
struct Counted<'a>(RowViews<'a, f64>, AtomicUsize);

impl RowSource for Counted<'_> {
    fn count(&self) -> usize {
        self.0.count()
    }
    fn read(&self, i: usize, row: &mut [f64]) -> f64 {
        self.0.read(i, row)
    }
    fn largest_root(&self, rows: Range<usize>) -> f64 {
        self.0.largest_root(rows)
    }
    fn pack(
        &self,
        isa: Isa,
        rows: Range<usize>,
        frame: &Frame,
        has_intercept: bool,
        chunk: &mut Chunk,
    ) -> bool {
        self.1.fetch_add(rows.len(), Relaxed);
        self.0.pack(isa, rows, frame, has_intercept, chunk)
    }
    fn lookahead(&self, rows: Range<usize>) -> Lookahead {
        self.0.lookahead(rows)
    }
}

/// Absorbs the last rows after the first `SEEN`. Returns the triangle and the number of passes.
fn absorb(data: &Array2<f64>, expects_intercept: bool) -> Result<(Array2<f64>, usize), Refusal> {
    let mut factor = Factor::empty(data.ncols() - 1);
    factor.r = textbook_qr(&factor.r, &data.slice(s![..SEEN, ..]).to_owned());
    let rows = RowViews { x: data.slice(s![.., ..-1]), y: data.slice(s![.., -1]), weights: None };
    let source = Counted(rows, AtomicUsize::new(0));
    let rows = SEEN..SEEN + NEW;
    let r = Segment { factor: &factor, source: &source, rows, expects_intercept }.absorb()?;
    Ok((r, source.1.into_inner() / NEW))
}

fn oracle(data: &Array2<f64>) -> Array2<f64> {
    textbook_qr(&Array2::zeros((data.ncols(), data.ncols())), data)
}

/// Agreement column by column to rounding, which squaring without a guard would miss by far.
fn passes_to_match_oracle(data: &Array2<f64>) -> usize {
    let (r, passes) = absorb(data, false).unwrap();
    let expected = oracle(data);
    let norms = column_norms(data);
    for j in 0..data.ncols() {
        assert!((r[[j, j]] - expected[[j, j]]).abs() <= 1e-13 * norms[j], "pivot {j}");
    }
    assert_same_cross_products(&r, data);
    passes
}

fn assert_same_cross_products(r: &Array2<f64>, data: &Array2<f64>) {
    let norms = column_norms(data);
    for ((i, j), error) in (r.t().dot(r) - data.t().dot(data)).indexed_iter() {
        assert!(error.abs() <= 1e-13 * norms[i] * norms[j], "entry {i}, {j}");
    }
}

fn add_column(
    data: &mut Array2<f64>,
    from_row: usize,
    target: usize,
    multiple: f64,
    source: usize,
) {
    let source = data.slice(s![from_row.., source]).to_owned();
    data.slice_mut(s![from_row.., target]).scaled_add(multiple, &source);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn rows_like_the_earlier_ones_are_read_once(width in 4..14usize, seed: u64) {
        let mut data = normal_matrix(SEEN + NEW, width, seed);
        prop_assert_eq!(Basis::plan(&oracle(&data), false).depth(), 0);
        prop_assert_eq!(passes_to_match_oracle(&data), 1);

        for j in 1..width {
            add_column(&mut data, 0, j, 1e6, 0);
        }
        prop_assert_eq!(Basis::plan(&oracle(&data), false).depth(), 1);
        prop_assert_eq!(passes_to_match_oracle(&data), 1);

        add_column(&mut data, 0, width - 2, 1e4, width - 3);
        prop_assert_eq!(Basis::plan(&oracle(&data), false).depth(), width - 2);
        prop_assert_eq!(passes_to_match_oracle(&data), 1);
    }

    #[test]
    fn a_new_relation_to_y_is_read_again(width in 2..14usize, seed: u64) {
        let mut data = normal_matrix(SEEN + NEW, width, seed);
        data.slice_mut(s![..SEEN, 0]).mapv_inplace(|v| v * 1e-6);
        add_column(&mut data, SEEN, width - 1, 1e6, 0);
        prop_assert_eq!(passes_to_match_oracle(&data), 2);
    }

    #[test]
    fn a_tripped_guard_finds_a_better_basis(
        width in 4..14usize, size in prop::sample::select(vec![1e4, 1e6, 1e11]), seed: u64,
    ) {
        let mut data = normal_matrix(SEEN + NEW, width, seed);
        data.row_mut(SEEN + 5).mapv_inplace(|v| size * (1.0 + v.abs()));
        prop_assert!(passes_to_match_oracle(&data) > 1);
    }

    #[test]
    fn zero_late_and_dependent_columns_stay_on_the_fast_path(width in 6..14usize, seed: u64) {
        let mut data = normal_matrix(SEEN + NEW, width, seed);
        data.column_mut(1).fill(0.0);
        data.slice_mut(s![..SEEN + 100, 2]).fill(0.0);
        prop_assert_eq!(passes_to_match_oracle(&data), 1);

        data.column_mut(4).fill(0.0);
        add_column(&mut data, 0, 4, 0.3, 0);
        add_column(&mut data, 0, 4, 0.7, 3);
        let (r, _) = absorb(&data, false).unwrap();
        prop_assert!(r[[4, 4]] < 1e-12);
        assert_same_cross_products(&r, &data);
    }

    #[test]
    fn a_perfect_fit_leaves_only_rounding_error(width in 2..14usize, seed: u64) {
        let mut data = normal_matrix(SEEN + NEW, width, seed);
        data.column_mut(width - 1).fill(0.0);
        add_column(&mut data, 0, width - 1, 0.3, 0);
        prop_assert_eq!(passes_to_match_oracle(&data), 1);
    }
}

#[test]
fn what_cannot_be_squared_is_refused() {
    for size in [f64::NAN, f64::INFINITY, 1e170, 1e-150, 1e-170] {
        let mut data = normal_matrix(SEEN + NEW, 4, 1);
        data.slice_mut(s![..SEEN, 2]).fill(0.0);
        data.slice_mut(s![SEEN.., 2]).mapv_inplace(|v| v * size);
        assert_eq!(absorb(&data, false), Err(Refusal::Unsafe), "{size:e}");
    }
}

#[test]
fn a_missing_intercept_is_reported() {
    let mut data = normal_matrix(SEEN + NEW, 4, 1);
    data.column_mut(0).fill(1.0);
    assert!(absorb(&data, true).is_ok());
    data[[SEEN + NEW - 1, 0]] = 0.0;
    assert_eq!(absorb(&data, true), Err(Refusal::NoIntercept));
}

#[test]
fn a_wide_first_segment_takes_its_basis_from_its_first_rows() {
    let columns = MIN_SPARSE_WIDTH;
    let head = HEAD_ROWS_PER_COLUMN * columns;
    let count = MIN_HEADS * head;
    for (shared, packed) in [(0.0, count), (1e4, head + count)] {
        let mut data = normal_matrix(count, columns + 1, 1);
        for j in 1..columns {
            add_column(&mut data, 0, j, shared, 0);
        }
        let rows = RowViews { x: data.slice(s![.., ..-1]), y: data.column(columns), weights: None };
        let source = Counted(rows, AtomicUsize::new(0));
        let factor = &Factor::empty(columns);
        let segment = Segment { factor, source: &source, rows: 0..count, expects_intercept: false };
        let r = segment.absorb().unwrap();

        assert_eq!(source.1.into_inner(), packed);
        let expected = oracle(&data);
        assert!((0..=columns).all(|j| (r[[j, j]] / expected[[j, j]] - 1.0).abs() < 1e-10));
        assert_same_cross_products(&r, &data);
    }
}
