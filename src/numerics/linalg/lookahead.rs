//! Fetches the next chunk from memory while the arithmetic on this one goes on.
//!
//! The requests are spread through a kernel's inner loop, since a burst of them stalls it.

use std::ops::Range;

use ndarray::ArrayView2;

pub(super) const CACHE_LINE: usize = 64;

/// A slower pace would ask for one line too many times.
const MIN_BYTES_PER_TURN: usize = 16;

/// The addresses of a chunk of the caller's array: equal runs of bytes, a fixed step apart.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookahead {
    run_start: usize,
    run_bytes: usize,
    step: isize,
    runs_left: usize,
    offset: usize,
    bytes_per_turn: usize,
}

/// Addresses to fetch, one for each turn of a loop.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    address: usize,
    step: usize,
}

impl Lookahead {
    /// Covers these rows if the columns are contiguous or the rows lie close, and nothing otherwise.
    /// They may lie past the end, where the next batch often is.
    pub fn over<F>(array: ArrayView2<'_, F>, rows: Range<usize>) -> Self {
        let skipped = rows.start as isize * array.strides()[0];
        let rows = rows.len();
        let columns = array.ncols();
        let (run, runs_left, step) = match *array.strides() {
            [step, 1] if (0..=2 * columns as isize).contains(&step) => (rows * step as usize, 1, 0),
            [1, step] => (rows, columns, step),
            _ => (0, 0, 0),
        };
        let run_start = array.as_ptr().wrapping_offset(skipped).addr();
        let size = size_of::<F>();
        Self {
            run_start,
            run_bytes: run * size,
            step: step * size as isize,
            runs_left,
            ..Self::default()
        }
    }

    /// Sets the pace so that about this many turns cover the chunk, or fewer for a long job.
    #[inline(always)]
    pub fn paced_for(self, turns: usize) -> Self {
        let pace = (self.run_bytes * self.runs_left).div_ceil(turns.max(1));
        Self {
            bytes_per_turn: pace.next_power_of_two().clamp(MIN_BYTES_PER_TURN, CACHE_LINE),
            ..self
        }
    }

    /// The next piece, for a loop of this many turns.
    #[inline(always)]
    pub fn next(&mut self, turns: usize) -> Option<Piece> {
        if self.runs_left == 0 {
            return None;
        }
        let piece = Piece { address: self.run_start + self.offset, step: self.bytes_per_turn };
        self.offset += turns * self.bytes_per_turn;
        if self.offset >= self.run_bytes {
            self.run_start = self.run_start.wrapping_add_signed(self.step);
            self.offset = 0;
            self.runs_left -= 1;
        }
        Some(piece)
    }
}

impl Piece {
    #[inline(always)]
    pub fn fetch(&mut self) {
        prefetch::<SECOND_LEVEL>(self.address);
        self.address = self.address.wrapping_add(self.step);
    }
}

/// x86's hints for the cache to fetch into.
pub(super) const FIRST_LEVEL: i32 = 3;
pub(super) const SECOND_LEVEL: i32 = 2;

/// A hint, safe for any address. Stable Rust has it only for x86.
#[inline(always)]
pub(super) fn prefetch<const LEVEL: i32>(address: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<LEVEL>(std::ptr::without_provenance(address));
    }
    let _ = address;
}
