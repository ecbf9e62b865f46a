//! A few hundred rows, widened to `f64` and laid out by column for the SIMD kernels.

use ndarray::{ArrayView1, ArrayView2, Axis};
use pulp::{Simd, WithSimd};

use super::frame::Frame;
use super::lookahead::CACHE_LINE;
use super::scratch::Scratch;
use super::simd::{Isa, kernel};
use super::transpose::transpose;
use crate::real::Real;

/// Enough rows to repay a kernel's start, and few enough for a chunk to stay in the near caches.
pub(super) const CHUNK_ROWS: usize = 256;

/// The distance between columns. The extra cache line keeps them out of each other's cache sets.
pub(super) const STRIDE: usize = CHUNK_ROWS + 8;

/// Columns are zero-padded to a multiple of this many rows: four of the widest vectors.
pub(super) const ROW_MULTIPLE: usize = 32;

pub(super) struct Chunk {
    buffer: Scratch,
    /// Where in the buffer the first cache line starts.
    start: usize,
    width: usize,
    rows: usize,
}

impl Chunk {
    pub fn new(width: usize) -> Self {
        let mut buffer = Scratch::new((width + 1) * STRIDE + 7);
        let start = buffer.0.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        buffer.0[start + width * STRIDE..][..STRIDE].fill(0.0);
        Self { buffer, start, width, rows: 0 }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn padded_rows(&self) -> usize {
        self.rows.next_multiple_of(ROW_MULTIPLE)
    }

    /// Column j is the `padded_rows` entries from `j * STRIDE`. One more column holds zeros.
    #[inline(always)]
    pub fn data(&self) -> &[f64] {
        &self.buffer.0[self.start..][..(self.width + 1) * STRIDE]
    }

    #[inline(always)]
    pub fn data_mut(&mut self) -> &mut [f64] {
        &mut self.buffer.0[self.start..][..(self.width + 1) * STRIDE]
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.data()[j * STRIDE..][..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.buffer.0[self.start + j * STRIDE..][..self.rows]
    }

    /// Packs x in the frame's terms, but for its pivots, taking the frame's first column to be its
    /// constant. Returns whether that is so in every row that `counts`.
    pub fn pack_about<F: Real>(
        &mut self,
        isa: Isa,
        x: ArrayView2<'_, F>,
        frame: &Frame,
        counts: impl Fn(usize) -> bool,
    ) -> bool {
        let lead = frame.lead;
        let origin = &frame.origin[..x.ncols()];
        if lead == 0 {
            self.pack(isa, 0, x, origin);
        } else {
            let (before, after) = x.split_at(Axis(1), lead + 1);
            self.pack_column(isa, 0, x.column(lead), 0.0);
            self.pack(isa, 1, before.split_at(Axis(1), lead).0, &origin[1..=lead]);
            self.pack(isa, lead + 1, after, &origin[lead + 1..]);
        }
        let first = self.column_mut(0);
        let unit = frame.unit;
        let constant = differing_bits(isa, first, unit) == 0;
        if constant && unit == 1.0 {
            return true;
        }
        let fine = constant
            || first.iter().enumerate().all(|(i, &v)| v == unit || v.is_finite() && !counts(i));
        first.fill(1.0);
        fine
    }

    /// Starts a new chunk of `rows` rows, whose columns are then to be packed.
    pub fn resize(&mut self, rows: usize) {
        self.rows = rows;
        let padding = rows..self.padded_rows();
        if !padding.is_empty() {
            for column in self.data_mut().chunks_exact_mut(STRIDE) {
                column[padding.clone()].fill(0.0);
            }
        }
    }

    /// Writes `source − origin` into the columns from `first` on.
    pub fn pack<F: Real>(
        &mut self,
        isa: Isa,
        first: usize,
        source: ArrayView2<'_, F>,
        origin: &[f64],
    ) {
        let target = &mut self.data_mut()[first * STRIDE..];
        let origin = &origin[..source.ncols()];
        let done = if source.strides()[1] == 1 {
            transpose::<F, STRIDE>(isa, target, source, origin)
        } else {
            0
        };
        if done < source.nrows() {
            let (_, rest) = source.split_at(Axis(0), done);
            for (j, &origin) in origin.iter().enumerate() {
                isa.run(PackColumn {
                    target: &mut target[j * STRIDE + done..],
                    source: rest.column(j),
                    origin,
                });
            }
        }
    }

    pub fn pack_column<F: Real>(
        &mut self,
        isa: Isa,
        j: usize,
        source: ArrayView1<'_, F>,
        origin: f64,
    ) {
        isa.run(PackColumn { target: self.column_mut(j), source: source.view(), origin });
    }

    /// Multiplies each row of these columns by the square root of its weight, if it has one.
    pub fn weigh(&mut self, columns: std::ops::Range<usize>, roots: Option<&[f64]>) {
        let Some(roots) = roots else { return };
        for j in columns {
            for (entry, root) in self.column_mut(j).iter_mut().zip(roots) {
                *entry *= root;
            }
        }
    }

    pub fn sum_of_squares(&self, isa: Isa, j: usize) -> f64 {
        padded_squares(isa, &self.data()[j * STRIDE..][..self.padded_rows()])
    }

    /// A chunk that holds exactly these rows.
    #[cfg(test)]
    pub fn of(rows: &ndarray::Array2<f64>) -> Self {
        let mut chunk = Self::new(rows.ncols());
        chunk.resize(rows.nrows());
        chunk.pack(Isa::best(), 0, rows.view(), &vec![0.0; rows.ncols()]);
        chunk
    }

    #[cfg(test)]
    pub fn to_array(&self) -> ndarray::Array2<f64> {
        ndarray::Array2::from_shape_fn((self.rows, self.width), |(i, j)| self.column(j)[i])
    }
}

kernel! {
    /// 0 if every entry is this value. Comparing bits lets the loop vectorise.
    pub(super) fn differing_bits<'a>(_simd: S, entries: &'a [f64], value: f64) -> u64 {
        entries.iter().fold(0, |bits, entry| bits | (entry.to_bits() ^ value.to_bits()))
    }
}

kernel! {
    fn padded_squares<'a>(simd: S, entries: &'a [f64]) -> f64 {
        let mut sums = [simd.splat_f64s(0.0); 4];
        for group in S::as_simd_f64s(entries).0.as_chunks::<4>().0 {
            for k in 0..4 {
                sums[k] = simd.mul_add_e_f64s(group[k], group[k], sums[k]);
            }
        }
        let [a, b, c, d] = sums;
        simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d)))
    }
}

struct PackColumn<'a, F> {
    target: &'a mut [f64],
    source: ArrayView1<'a, F>,
    origin: f64,
}

impl<F: Real> WithSimd for PackColumn<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { target, source, origin } = self;
        match source.as_slice() {
            Some(source) => {
                target.iter_mut().zip(source).for_each(|(to, from)| *to = from.widen() - origin)
            }
            None => (0..source.len()).for_each(|i| target[i] = source[i].widen() - origin),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{aview1, s};
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn packing_subtracts_the_origin_in_any_layout(
            rows in 1..=CHUNK_ROWS, width in 1..20usize, seed: u64,
        ) {
            let wide = normal_matrix(2 * rows, 2 * width, seed).mapv(|v| v as f32);
            let tall = wide.t().as_standard_layout().into_owned();
            let origin: Vec<f64> = (0..width).map(|j| j as f64).collect();
            for source in [
                wide.slice(s![..rows, ..width]),
                wide.slice(s![..;-2, ..width]),
                wide.slice(s![..;2, ..;-2]),
                tall.slice(s![..width, ..rows]).reversed_axes(),
            ] {
                for isa in Isa::all() {
                    let mut chunk = Chunk::of(&normal_matrix(CHUNK_ROWS, width, 0));
                    chunk.resize(rows);
                    chunk.pack(isa, 0, source, &origin);
                    prop_assert_eq!(chunk.to_array(), source.mapv(f64::from) - aview1(&origin));
                    prop_assert!(chunk.data()[rows..chunk.padded_rows()].iter().all(|&v| v == 0.0));
                }
            }
        }
    }
}
