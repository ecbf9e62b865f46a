//! Bayesian additive regression trees (Chipman, George and McCulloch 2010).
//!
//! ```text
//! f(z) = Σₜ (the value of the leaf that tree t sends z to)
//! ```
//!
//! The leaves' values are independent normals, and a [`tree`] is unlikely to be deep. Given all else, a
//! chain's [`ensemble`] moves each tree with its leaves integrated out, and then draws those. To the rest of
//! the model f is then an offset. A run keeps some of its states as [`forests`].

mod ensemble;
mod forests;
mod inputs;
mod prior;
mod rule;
mod tree;
mod values;

pub(crate) use self::ensemble::Ensemble;
#[cfg(feature = "serde")]
pub(crate) use self::forests::Node;
pub(crate) use self::forests::{Forest, Forests};
#[cfg(feature = "serde")]
pub(crate) use self::inputs::{Input, Inputs};
pub(crate) use self::prior::TreePrior;
#[cfg(feature = "serde")]
pub(crate) use self::rule::Bins;
pub(crate) use self::values::{TreeQueries, TreeRows, TreeValues};
