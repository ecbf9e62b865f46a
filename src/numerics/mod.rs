//! Linear algebra, distributions, searches and random steps. Nothing here knows of a model.

pub(crate) mod linalg;
pub(crate) mod marginal;
pub(crate) mod optimize;
pub(crate) mod random;
pub(crate) mod sorting;
pub(crate) mod truncated;
