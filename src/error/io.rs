//! An I/O error that can be cloned and compared, as every [`Error`](super::Error) can.

use std::io;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// A shared [`io::Error`]. Two are equal if they have the same kind and message.
#[derive(Clone, Debug)]
pub struct IoError(Arc<io::Error>);

impl IoError {
    pub(super) fn new(error: io::Error) -> Self {
        Self(Arc::new(error))
    }
}

impl Deref for IoError {
    type Target = io::Error;

    fn deref(&self) -> &io::Error {
        &self.0
    }
}

impl PartialEq for IoError {
    fn eq(&self, other: &Self) -> bool {
        self.kind() == other.kind() && self.to_string() == other.to_string()
    }
}

// Nothing changes it once it is made.
impl UnwindSafe for IoError {}
impl RefUnwindSafe for IoError {}
