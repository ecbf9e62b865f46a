//! The settings of a run of Markov chains, its draws, and their diagnostics.

pub use super::sampled::SampledPosterior;
pub use crate::inference::chains::{Diagnostics, Progress, Sampler};
