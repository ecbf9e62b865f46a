//! From a model and its rows to a posterior.

pub mod averaging;
pub(crate) mod fitted;
pub mod mcmc;
pub mod multilevel;
pub mod noise;
pub(crate) mod sandwich;
pub mod shrinkage;
