//! Models that move through time.
//!
//! | Model | What changes | `observe` | An answer after it |
//! |---|---|---|---|
//! | [`Forgetting`] | old rows fade | O(p²) | O(p³) |
//! | [`Rolling`] | old rows leave | O(p²), amortised | O(p³) |
//! | [`RandomWalk`] | the coefficients drift | O(p³) | O(p³) |
//! | [`Ar1`] | each error carries over part of the last | O(p²) | O(p³) |
//!
//! Each has `observe`, `absorb`, `posterior` and `predict`, and each can be given to
//! [`walk_forward`](crate::evaluate::walk_forward).

mod ar1;
mod drift;
mod forgetting;
mod random_walk;
mod rolling;

pub use ar1::Ar1;
#[cfg(feature = "serde")]
pub(crate) use ar1::STATIONARY;
pub use drift::Drift;
pub use forgetting::Forgetting;
pub use random_walk::RandomWalk;
pub use rolling::Rolling;
