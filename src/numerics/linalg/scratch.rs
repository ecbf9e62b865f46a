//! Working space, so that a streaming step allocates nothing and a small batch little.

use std::cell::RefCell;

thread_local! {
    static SCRATCH: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// Longer buffers are not worth keeping.
const MAX_KEPT: usize = 1 << 16;

/// One of this thread's buffers, with entries of unspecified value. It goes back when dropped.
pub(super) struct Scratch(pub Vec<f64>);

impl Scratch {
    /// It has at least `len` entries.
    #[inline]
    pub fn new(len: usize) -> Self {
        // While the thread shuts down its buffers are gone, and a temporary one serves.
        let mut buffer =
            SCRATCH.try_with(|free| free.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        if buffer.len() < len {
            buffer.resize(len, 0.0);
        }
        Self(buffer)
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.0.len() <= MAX_KEPT {
            let _ = SCRATCH.try_with(|free| free.borrow_mut().push(std::mem::take(&mut self.0)));
        }
    }
}

/// Lends `job` a buffer of `len` entries.
#[inline]
pub(crate) fn with_scratch<T>(len: usize, job: impl FnOnce(&mut [f64]) -> T) -> T {
    // Short rows are common, and for them finding the thread's buffer is a large share of a step.
    const ON_STACK: usize = 40;
    let (mut short, mut long);
    job(if len <= ON_STACK {
        short = [0.0; ON_STACK];
        &mut short[..len]
    } else {
        long = Scratch::new(len);
        &mut long.0[..len]
    })
}
