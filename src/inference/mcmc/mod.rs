//! One driver for every sampler, and its diagnostics.

mod diagnostics;
mod sampled;
mod sampler;
mod tailored;

pub use diagnostics::Diagnostics;
pub use sampled::SampledPosterior;
pub(crate) use sampled::{Layout, Model};
pub(crate) use sampler::{Chain, Mixing, Run, Settings, Tell, Walk};
pub use sampler::{Progress, Sampler};
pub(crate) use tailored::{Proposal, Tailored, Target};
