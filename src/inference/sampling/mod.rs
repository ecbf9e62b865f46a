//! What every sampler shares: running chains side by side, judging them, and reporting progress.

mod diagnostics;
mod progress;
mod sampler;

pub use self::diagnostics::Diagnostics;
#[cfg(feature = "serde")]
pub(crate) use self::diagnostics::MIN_DRAWS;
pub(crate) use self::progress::Report;
pub use self::progress::{Progress, Stage};
pub use self::sampler::Sampler;
pub(crate) use self::sampler::{Length, Mixing, Settings, Walk};
