//! Cross-products of a chunk's columns.

use ndarray::{Array2, ArrayView1, Axis, s};
use pulp::Simd;

use super::chunk::{CHUNK_ROWS, Chunk, STRIDE};
use super::lookahead::{FIRST_LEVEL, Lookahead, Piece, prefetch};
use super::simd::{Isa, kernel};
use super::vector::entries_mut;
use crate::error::check::MAX_COEFFICIENTS;

/// Columns whose products with as many others are taken together.
const TILE: usize = 3;

/// Columns of this many tiles stay in the second-level cache while the others stream past.
const PANEL_TILES: usize = 32;

/// In narrower rows, looking for sparse columns costs more than it saves.
pub(super) const MIN_SPARSE_WIDTH: usize = 144;

/// A column with no more entries than this in a chunk is cheaper taken entry by entry.
const MAX_SPARSE_ENTRIES: usize = 5;

/// Vectors taken in each pass of the inner loop, which keeps it short enough to be predicted.
const UNROLL: usize = 4;

/// With 32 registers, tiles are this wide from so many columns on. Narrower rows would be padded too much.
const WIDE_TILE: usize = 4;
const MIN_WIDE_COLUMNS: usize = 96;

/// Entries that are tested for zeros together.
const SCAN_GROUP: usize = 16;

/// The widest design, and the outcomes beside it.
const MOST_COLUMNS: usize = MAX_COEFFICIENTS + 64;

/// An entry of a column that is nearly all zeros.
#[derive(Clone, Copy)]
struct SparseEntry {
    column: usize,
    row: usize,
    value: f64,
}

/// Zeroed space for the cross-products of `width` columns with those from `from_column` on. Its
/// columns are the last ones of a square matrix, whose last row and column are padding.
pub(super) fn empty_gram(width: usize, from_column: usize) -> Array2<f64> {
    Array2::zeros((width + 1, width + 1 - from_column / TILE * TILE))
}

/// Column j of the square matrix.
pub(super) fn gram_column(gram: &Array2<f64>, j: usize) -> ArrayView1<'_, f64> {
    gram.column(j + gram.ncols() - gram.nrows())
}

/// Gᵢⱼ ← Gᵢⱼ + zᵢᵀzⱼ for i ≤ j, in the columns that `gram` holds.
pub(super) fn add_gram(isa: Isa, gram: &mut Array2<f64>, chunk: &Chunk, ahead: Lookahead) {
    let width = chunk.width();
    if width < MIN_SPARSE_WIDTH || !gram.is_square() {
        return add_dense(isa, gram, chunk, &EVERY_COLUMN[..width], ahead);
    }
    // The indicators of a factor with many levels are nearly all zeros.
    let mut dense = Vec::with_capacity(width);
    let mut entries = Vec::new();
    for j in 0..width {
        if !push_if_sparse(isa, chunk.column(j), j, &mut entries) {
            dense.push(j as u16);
        }
    }
    add_dense(isa, gram, chunk, &dense, ahead);
    let gram = entries_mut(gram);
    let mut dense = dense.iter().peekable();
    for k in 0..width {
        // Each pair of sparse columns is taken once.
        let is_dense = dense.next_if(|&&j| usize::from(j) == k).is_some();
        let own = chunk.column(k);
        let (earlier, later) = entries.split_at(entries.partition_point(|entry| entry.column < k));
        let sums = &mut gram[k * (width + 1)..][..width];
        // The sums of two rows on lie a long way off, in a matrix too large for the near caches.
        for entry in later.iter().step_by(4) {
            let ahead = sums.as_ptr().wrapping_add(2 * (width + 1) + entry.column);
            prefetch::<FIRST_LEVEL>(ahead.addr());
        }
        for &SparseEntry { column, row, value } in later {
            sums[column] += value * own[row];
        }
        if is_dense {
            for &SparseEntry { column, row, value } in earlier {
                gram[column * (width + 1) + k] += value * own[row];
            }
        }
    }
}

/// The upper triangle of rowsᵀ·rows.
pub(crate) fn cross_products(rows: &ndarray::ArrayRef2<f64>) -> Array2<f64> {
    let isa = Isa::best();
    let width = rows.ncols();
    let mut gram = empty_gram(width, 0);
    let mut chunk = Chunk::new(width);
    let zeros = vec![0.0; width];
    for rows in rows.axis_chunks_iter(Axis(0), CHUNK_ROWS) {
        chunk.resize(rows.nrows());
        chunk.pack(isa, 0, rows, &zeros);
        add_gram(isa, &mut gram, &chunk, Lookahead::default());
    }
    gram.slice_move(s![..-1, ..-1])
}

/// 0, 1, 2, …
static EVERY_COLUMN: [u16; MOST_COLUMNS] = {
    let mut all = [0; MOST_COLUMNS];
    let mut j = 0;
    while j < all.len() {
        all[j] = j as u16;
        j += 1;
    }
    all
};

kernel! {
    /// Pushes each entry that is not 0, unless there are too many.
    fn push_if_sparse<'a>(
        _simd: S,
        values: &'a [f64],
        column: usize,
        entries: &'a mut Vec<SparseEntry>,
    ) -> bool {
        let start = entries.len();
        for (group, values) in values.chunks(SCAN_GROUP).enumerate() {
            // Shifting out the sign makes the scan an integer one, which vectorises.
            if values.iter().fold(0, |bits, value| bits | value.to_bits() << 1) == 0 {
                continue;
            }
            for (row, &value) in (SCAN_GROUP * group..).zip(values) {
                if value != 0.0 {
                    entries.push(SparseEntry { column, row, value });
                }
            }
            if entries.len() > start + MAX_SPARSE_ENTRIES {
                entries.truncate(start);
                return false;
            }
        }
        true
    }
}

kernel! {
    /// The products among these rising columns.
    fn add_dense<'a>(
        simd: S,
        gram: &'a mut Array2<f64>,
        chunk: &'a Chunk,
        columns: &'a [u16],
        ahead: Lookahead,
    ) {
        if S::REGISTER_COUNT >= 32 && columns.len() >= MIN_WIDE_COLUMNS && gram.is_square() {
            add_tiles::<S, WIDE_TILE>(simd, gram, chunk, columns, ahead);
        } else {
            add_tiles::<S, TILE>(simd, gram, chunk, columns, ahead);
        }
    }
}

#[inline(always)]
fn add_tiles<S: Simd, const T: usize>(
    simd: S,
    gram: &mut Array2<f64>,
    chunk: &Chunk,
    columns: &[u16],
    ahead: Lookahead,
) {
    let stride = gram.ncols();
    let turns = chunk.padded_rows() / S::F64_LANES;
    let skipped = gram.nrows() - stride;
    let tiles = columns.len().div_ceil(T);
    let gram = entries_mut(gram);
    let first = skipped / T;
    let mut ahead = ahead.paced_for(turns * (tiles - first) * (tiles + first + 1) / 2);
    for panel in (first..tiles).step_by(PANEL_TILES) {
        let panel = panel..tiles.min(panel + PANEL_TILES);
        for i in 0..panel.end {
            let (rows, left) = tile::<S, T>(chunk, columns, i);
            for j in panel.start.max(i)..panel.end {
                let (columns, right) = tile::<S, T>(chunk, columns, j);
                let piece = ahead.next(turns);
                let sums = if i == j {
                    products::<S, T, true>(simd, left, left, piece)
                } else {
                    products::<S, T, false>(simd, left, right, piece)
                };
                for a in 0..T {
                    for b in 0..T {
                        gram[rows[a] * stride + columns[b] - skipped] +=
                            simd.reduce_sum_f64s(sums[a][b]);
                    }
                }
            }
        }
    }
}

kernel! {
    /// Adds the products of the first `columns` with each later column to that one's row of `sums`.
    pub(super) fn add_products_with_later<'a>(
        simd: S,
        sums: &'a mut [f64],
        chunk: &'a Chunk,
        columns: usize,
        ahead: Lookahead,
    ) {
        match S::REGISTER_COUNT {
            32.. => add_rectangle::<S, WIDE_TILE>(simd, sums, chunk, columns, ahead),
            _ => add_rectangle::<S, TILE>(simd, sums, chunk, columns, ahead),
        }
    }
}

#[inline(always)]
fn add_rectangle<S: Simd, const T: usize>(
    simd: S,
    sums: &mut [f64],
    chunk: &Chunk,
    columns: usize,
    ahead: Lookahead,
) {
    let (first, later) = EVERY_COLUMN[..columns + sums.len() / columns].split_at(columns);
    let turns = chunk.padded_rows() / S::F64_LANES;
    let tiles = first.len().div_ceil(T);
    let mut ahead = ahead.paced_for(turns * tiles * later.len().div_ceil(T));
    for (i, rows) in sums.chunks_mut(T * columns).enumerate() {
        let (_, left) = tile::<S, T>(chunk, later, i);
        for j in 0..tiles {
            let (_, right) = tile::<S, T>(chunk, first, j);
            let found = products::<S, T, false>(simd, left, right, ahead.next(turns));
            for (row, found) in rows.chunks_exact_mut(columns).zip(found) {
                for (sum, found) in row[j * T..].iter_mut().zip(found) {
                    *sum += simd.reduce_sum_f64s(found);
                }
            }
        }
    }
}

/// Some columns, each as groups of vectors.
type Tile<'a, S, const T: usize> = [&'a [[<S as Simd>::f64s; UNROLL]]; T];

/// The columns of one tile, filled up with the column of zeros.
#[inline(always)]
fn tile<'a, S: Simd, const T: usize>(
    chunk: &'a Chunk,
    columns: &[u16],
    tile: usize,
) -> ([usize; T], Tile<'a, S, T>) {
    let mut indices = [0; T];
    let mut vectors: Tile<'_, S, T> = [&[]; T];
    for k in 0..T {
        indices[k] = columns.get(tile * T + k).map_or(chunk.width(), |&j| j.into());
        let entries = &chunk.data()[indices[k] * STRIDE..][..chunk.padded_rows()];
        vectors[k] = S::as_simd_f64s(entries).0.as_chunks().0;
    }
    (indices, vectors)
}

/// T² dot products at once, so that each vector loaded is used T times.
#[inline(always)]
fn products<S: Simd, const T: usize, const ON_DIAGONAL: bool>(
    simd: S,
    mut left: Tile<'_, S, T>,
    mut right: Tile<'_, S, T>,
    mut ahead: Option<Piece>,
) -> [[S::f64s; T]; T] {
    let mut sums = [[simd.splat_f64s(0.0); T]; T];
    // With the lengths known to be equal, the loop has no bounds to check.
    let groups = left[0].len();
    for a in 0..T {
        left[a] = &left[a][..groups];
        right[a] = &right[a][..groups];
    }
    for group in 0..groups {
        if let Some(piece) = &mut ahead {
            for _ in 0..UNROLL {
                piece.fetch();
            }
        }
        for k in 0..UNROLL {
            for a in 0..T {
                for b in if ON_DIAGONAL { a } else { 0 }..T {
                    sums[a][b] =
                        simd.mul_add_e_f64s(left[a][group][k], right[b][group][k], sums[a][b]);
                }
            }
        }
    }
    sums
}

/// rowsᵀ·rows, with both its triangles.
pub(crate) fn gram(rows: &ndarray::ArrayRef2<f64>) -> Array2<f64> {
    symmetric(cross_products(rows))
}

/// Σ weight·row·rowᵀ with both its triangles, for columns that are each a row of `columns`.
pub(crate) fn weighted_gram(columns: &ndarray::ArrayRef2<f64>, weights: &[f64]) -> Array2<f64> {
    let entries = columns.as_slice().expect("each column is contiguous");
    let isa = Isa::best();
    let mut gram = empty_gram(columns.nrows(), 0);
    let mut chunk = Chunk::new(columns.nrows());
    let mut roots = [0.0; CHUNK_ROWS];
    for (start, weights) in (0..).step_by(CHUNK_ROWS).zip(weights.chunks(CHUNK_ROWS)) {
        chunk.resize(weights.len());
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (root, weight) in roots.iter_mut().zip(weights) {
                    *root = weight.sqrt();
                }
                for j in 0..columns.nrows() {
                    let given = entries[j * columns.ncols() + start..].iter().zip(&roots);
                    for (entry, (value, root)) in chunk.column_mut(j).iter_mut().zip(given) {
                        *entry = value * root;
                    }
                }
            },
        );
        add_gram(isa, &mut gram, &chunk, Lookahead::default());
    }
    symmetric(gram.slice_move(s![..-1, ..-1]))
}

fn symmetric(upper: Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(upper.raw_dim(), |(i, j)| upper[[i.min(j), i.max(j)]])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_plain_dot_products(
            rows in 1..=CHUNK_ROWS, width in 1..220usize, last_only: bool, seed: u64,
        ) {
            let mut z = normal_matrix(rows, width, seed);
            for mut sparse in z.columns_mut().into_iter().step_by(3) {
                sparse.mapv_inplace(|v| if v > 2.0 { v } else { 0.0 });
            }
            let from_column = if last_only { width - 1 } else { 0 };
            for isa in Isa::all() {
                let mut gram = empty_gram(width, from_column) + 1.0;
                add_gram(isa, &mut gram, &Chunk::of(&z), Lookahead::over(z.view(), 0..rows));
                for (i, j) in (from_column..width).flat_map(|j| (0..=j).map(move |i| (i, j))) {
                    prop_assert!(
                        (gram_column(&gram, j)[i] - 1.0 - z.column(i).dot(&z.column(j))).abs()
                            < 1e-11
                    );
                }
            }
        }
    }
}
