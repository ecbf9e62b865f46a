//! A result inside an error.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// The run that [`Error::NotMixed`](super::Error::NotMixed) carries along.
// Its type is erased because the samplers stand on this module, which so cannot name their results.
#[derive(Clone)]
pub struct Payload(Arc<dyn Any + Send + Sync>);

impl Payload {
    pub(crate) fn new(run: impl Any + Send + Sync) -> Self {
        Self(Arc::new(run))
    }

    /// The run, if it is of this type.
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

// Nothing changes it once it is made.
impl UnwindSafe for Payload {}
impl RefUnwindSafe for Payload {}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
