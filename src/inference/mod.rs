//! From a model and its rows to a posterior.
//!
//! | Step | Module |
//! |---|---|
//! | sweep out flat effects, and summarise the rows | [`absorbed`], [`summary`] |
//! | place the unknowns and θ | [`layout`] |
//! | the Gaussian given θ | [`gaussian`] |
//! | integrate θ | [`lattice`]; [`chains`], which [`sampling`] runs, with any [`trees`] |
//! | answer from the weighted Gaussians | [`mixture`], [`joint`], [`evidence`] |
//! | connect those, or take [`ridge`], a [`sandwich`] or [`averaging`] in their place | [`answer`] |

pub(crate) mod absorbed;
pub(crate) mod answer;
pub(crate) mod arrays;
pub mod averaging;
pub(crate) mod chains;
pub(crate) mod estimate;
mod evidence;
pub(crate) mod fitted;
pub(crate) mod gaussian;
pub(crate) mod instruments;
pub(crate) mod joint;
pub(crate) mod lattice;
pub(crate) mod layout;
pub(crate) mod mixture;
pub(crate) mod modes;
pub(crate) mod pooled;
pub(crate) mod priors;
pub(crate) mod reml;
pub(crate) mod ridge;
pub(crate) mod sampling;
pub(crate) mod sandwich;
pub(crate) mod substituted;
pub(crate) mod summary;
pub(crate) mod trees;
