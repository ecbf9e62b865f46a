//! Working space for single rows, so that a streaming step allocates nothing.

use std::cell::Cell;

thread_local! {
    static SCRATCH: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
}

/// Lends `job` this thread's buffer, with `len` entries of unspecified value.
#[inline]
pub(crate) fn with_scratch<T>(len: usize, job: impl FnOnce(&mut [f64]) -> T) -> T {
    // While the thread shuts down its buffer is gone, and a temporary one serves.
    let mut buffer = SCRATCH.try_with(Cell::take).unwrap_or_default();
    if buffer.len() < len {
        buffer.resize(len, 0.0);
    }
    let result = job(&mut buffer[..len]);
    let _ = SCRATCH.try_with(|slot| slot.set(buffer));
    result
}
