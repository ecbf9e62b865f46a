//! Priors that shrink, select or pool the coefficients.
//!
//! Each method reads a [`Statistics`](crate::Statistics), so its cost is free of the number of
//! rows. An intercept is left flat.
//!
//! | Method | Gives | The columns' units |
//! |---|---|---|
//! | [`lasso_map`], [`lasso_path`] | the mode under a Laplace prior, with exact zeros | by [`Scaling`](crate::Scaling) |
//! | [`laplace`] | the whole posterior under that prior | by `Scaling` |
//! | [`horseshoe`] | a posterior that shrinks noise hard and leaves signals alone | by `Scaling` |
//! | [`hierarchical`] | partial pooling within named groups | as given: a group shares its units |
//! | [`Relevance`] | the columns and the one estimate that maximise the evidence | do not matter |

pub(crate) mod empirical_bayes;
mod hierarchy;
mod horseshoe_prior;
mod laplace_prior;
mod lasso;
mod regression;
mod relevance;

pub use hierarchy::{Group, hierarchical};
pub use horseshoe_prior::{GlobalScale, horseshoe};
pub use laplace_prior::{LaplacePrior, laplace};
pub use lasso::{
    LassoPath, lasso_map, lasso_map_from_scale, lasso_path, lasso_path_at, lasso_penalties,
};
pub use relevance::Relevance;
#[cfg(feature = "serde")]
pub(crate) use {hierarchy::Hierarchy, horseshoe_prior::Horseshoe, laplace_prior::Laplace};
