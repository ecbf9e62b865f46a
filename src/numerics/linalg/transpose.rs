//! Turns rows into columns, a square of vectors at a time.

use ndarray::ArrayView2;

use super::lookahead::{FIRST_LEVEL, prefetch};
use super::simd::Isa;
use crate::real::Real;

/// About two kilobytes, which arrive from memory in the time that it takes to get to them.
const ENTRIES_AHEAD: usize = 256;

/// Writes `source − origin` into columns `STRIDE` apart, for as many leading rows as fill whole
/// squares, and returns their number. Each row of the source must be contiguous.
pub(super) fn transpose<F: Real, const STRIDE: usize>(
    isa: Isa,
    target: &mut [f64],
    source: ArrayView2<'_, F>,
    origin: &[f64],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        use pulp::Arch;
        let avx2 = match isa {
            Isa::Native(Arch::V4(simd)) if origin.len() >= 8 => {
                return simd.vectorize(
                    #[inline(always)]
                    || {
                        squares::<F, STRIDE, _>(
                            target,
                            source,
                            origin,
                            #[inline(always)]
                            |rows| x86::eight(simd, rows),
                        )
                    },
                );
            }
            Isa::Native(Arch::V4(simd)) => Some(*simd),
            Isa::Native(Arch::V3(simd)) => Some(simd),
            _ => None,
        };
        if let Some(simd) = avx2
            && origin.len() >= 4
        {
            return simd.vectorize(
                #[inline(always)]
                || {
                    squares::<F, STRIDE, _>(
                        target,
                        source,
                        origin,
                        #[inline(always)]
                        |rows| x86::four(simd, rows),
                    )
                },
            );
        }
    }
    let _ = isa;
    squares::<F, STRIDE, _>(target, source, origin, |[[a, b], [c, d]]| [[a, c], [b, d]])
}

#[inline(always)]
fn squares<F: Real, const STRIDE: usize, const N: usize>(
    target: &mut [f64],
    source: ArrayView2<'_, F>,
    origin: &[f64],
    flip: impl Fn([[f64; N]; N]) -> [[f64; N]; N],
) -> usize {
    let width = origin.len();
    let all = source.to_slice();
    let whole = source.nrows() / N * N;
    if width < N {
        return 0;
    }
    let squares_ahead = (ENTRIES_AHEAD / (width * N)).max(1);
    let ahead = (source.strides()[0] as usize).wrapping_mul(size_of::<F>() * N * squares_ahead);
    let columns = &mut target.as_chunks_mut::<STRIDE>().0[..width];
    for top in (0..whole.min(STRIDE - N)).step_by(N) {
        let mut rows: [&[F]; N] = [&[]; N];
        for (i, row) in (top..).zip(&mut rows) {
            *row = match all {
                Some(all) => &all[i * width..][..width],
                None => &source.row(i).to_slice().expect("the column stride is 1")[..width],
            };
        }
        for left in (0..width).step_by(N) {
            // The last square overlaps the one before it.
            let left = left.min(width - N);
            let mut square = [[0.0; N]; N];
            for i in 0..N {
                let row = &rows[i][left..left + N];
                let origin = &origin[left..left + N];
                prefetch::<FIRST_LEVEL>(row.as_ptr().addr().wrapping_add(ahead));
                for j in 0..N {
                    square[i][j] = row[j].widen() - origin[j];
                }
            }
            for (column, entries) in columns[left..left + N].iter_mut().zip(flip(square)) {
                column[top..top + N].copy_from_slice(&entries);
            }
        }
    }
    whole
}

/// The compiler turns a plain transposition into one move for each entry.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, __m512d};

    use pulp::cast;
    use pulp::x86::{V3, V4};

    #[inline(always)]
    pub fn four(V3 { avx, .. }: V3, rows: [[f64; 4]; 4]) -> [[f64; 4]; 4] {
        let [a, b, c, d]: [__m256d; 4] = cast(rows);
        let ab = avx._mm256_unpacklo_pd(a, b);
        let cd = avx._mm256_unpacklo_pd(c, d);
        let ba = avx._mm256_unpackhi_pd(a, b);
        let dc = avx._mm256_unpackhi_pd(c, d);
        cast([
            avx._mm256_permute2f128_pd::<0x20>(ab, cd),
            avx._mm256_permute2f128_pd::<0x20>(ba, dc),
            avx._mm256_permute2f128_pd::<0x31>(ab, cd),
            avx._mm256_permute2f128_pd::<0x31>(ba, dc),
        ])
    }

    #[inline(always)]
    pub fn eight(V4 { avx512f, .. }: V4, rows: [[f64; 8]; 8]) -> [[f64; 8]; 8] {
        let mut v: [__m512d; 8] = cast(rows);
        for i in [0, 2, 4, 6] {
            let low = avx512f._mm512_unpacklo_pd(v[i], v[i + 1]);
            let high = avx512f._mm512_unpackhi_pd(v[i], v[i + 1]);
            v[i] = low;
            v[i + 1] = high;
        }
        for (i, j) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
            let low = avx512f._mm512_shuffle_f64x2::<0x88>(v[i], v[j]);
            let high = avx512f._mm512_shuffle_f64x2::<0xdd>(v[i], v[j]);
            v[i] = low;
            v[j] = high;
        }
        cast(v)
    }
}
