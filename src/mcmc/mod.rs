//! One driver for every sampler in [`shrinkage`](crate::shrinkage), and its diagnostics.

mod diagnostics;
mod sampled;
mod sampler;

pub use diagnostics::Diagnostics;
pub(crate) use sampled::Layout;
pub use sampled::SampledPosterior;
pub(crate) use sampler::Chain;
pub use sampler::{Progress, Sampler};
