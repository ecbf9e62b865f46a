//! The settings of a run of Markov chains, its draws, and their diagnostics.

pub use crate::inference::answer::SampledPosterior;
pub use crate::inference::sampling::{Diagnostics, Progress, Sampler};
