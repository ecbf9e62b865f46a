//! Turns rows into columns, a square of vectors at a time.

use ndarray::ArrayView2;

use super::chunk::STRIDE;
use super::lookahead::{FIRST_LEVEL, prefetch};
use super::simd::Isa;
use crate::numerics::real::Real;

/// Writes `source − origin` into columns `STRIDE` apart, for as many leading rows as fill whole
/// squares, and returns their number. Each row of the source must be contiguous.
pub(super) fn transpose<F: Real>(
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
                        squares(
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
        if let Some(simd) = avx2.filter(|_| origin.len() >= 4) {
            return simd.vectorize(
                #[inline(always)]
                || {
                    squares(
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
    squares(target, source, origin, |[[a, b], [c, d]]| [[a, c], [b, d]])
}

#[inline(always)]
fn squares<F: Real, const N: usize>(
    target: &mut [f64],
    source: ArrayView2<'_, F>,
    origin: &[f64],
    flip: impl Fn([[f64; N]; N]) -> [[f64; N]; N],
) -> usize {
    let (width, all, whole) = (origin.len(), source.to_slice(), source.nrows() / N * N);
    if width < N {
        return 0;
    }
    // Whole squares ahead, and about two kilobytes.
    let ahead = (source.strides()[0] as usize)
        .wrapping_mul(size_of::<F>() * N * (256 / (width * N)).max(1));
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
            let (left, mut square) = (left.min(width - N), [[0.0; N]; N]);
            for i in 0..N {
                let (row, origin) = (&rows[i][left..left + N], &origin[left..left + N]);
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
        let (ab, cd) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpacklo_pd(c, d));
        let (ba, dc) = (avx._mm256_unpackhi_pd(a, b), avx._mm256_unpackhi_pd(c, d));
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
            (v[i], v[i + 1]) = (
                avx512f._mm512_unpacklo_pd(v[i], v[i + 1]),
                avx512f._mm512_unpackhi_pd(v[i], v[i + 1]),
            );
        }
        for (i, j) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
            (v[i], v[j]) = (
                avx512f._mm512_shuffle_f64x2::<0x88>(v[i], v[j]),
                avx512f._mm512_shuffle_f64x2::<0xdd>(v[i], v[j]),
            );
        }
        cast(v)
    }
}
