//! Fetches the next chunk from memory while the arithmetic on this one goes on.

use ndarray::ArrayView2;

const CACHE_LINE: usize = 64;

/// The addresses of a chunk of the caller's array: equal runs of bytes, a fixed step apart.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookahead {
    run_start: usize,
    run_bytes: usize,
    step: isize,
    runs_left: usize,
    offset: usize,
}

impl Lookahead {
    /// Covers the array if its rows or its columns are contiguous, and nothing otherwise.
    pub fn over<F>(array: ArrayView2<'_, F>) -> Self {
        let (rows, columns) = array.dim();
        let (run, runs_left, step) = match *array.strides() {
            _ if array.is_standard_layout() => (rows * columns, 1, 0),
            [step, 1] => (columns, rows, step),
            [1, step] => (rows, columns, step),
            _ => return Self::default(),
        };
        let (run_start, size) = (array.as_ptr().addr(), size_of::<F>());
        Self { run_start, run_bytes: run * size, step: step * size as isize, runs_left, offset: 0 }
    }

    /// How many cache lines are left.
    pub fn lines(&self) -> usize {
        self.runs_left * self.run_bytes.div_ceil(CACHE_LINE)
    }

    /// Asks for the next `lines` cache lines.
    #[inline(always)]
    pub fn fetch(&mut self, lines: usize) {
        for _ in 0..lines {
            if self.runs_left == 0 {
                return;
            }
            prefetch(self.run_start + self.offset);
            self.offset += CACHE_LINE;
            if self.offset >= self.run_bytes {
                self.run_start = self.run_start.wrapping_add_signed(self.step);
                (self.offset, self.runs_left) = (0, self.runs_left - 1);
            }
        }
    }
}

#[inline(always)]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(std::ptr::without_provenance(
            address,
        ));
    }
    let _ = address;
}
