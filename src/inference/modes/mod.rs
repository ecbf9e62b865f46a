//! Sparse point estimates, which have no posterior.

pub(crate) mod lasso;
pub(crate) mod relevance;
