//! Models that move through time.
//!
//! | Model | What changes | `observe` | An answer after it |
//! |---|---|---|---|
//! | [`Forgetting`] | old rows fade | O(p²) | O(p²) under a flat prior, else O(p³) |
//! | [`Rolling`] | old rows leave | O(p²), amortised | O(p³) |
//! | [`RandomWalk`] | the coefficients drift | O(p³) | O(p³) |
//! | [`Ar1`] | each error carries over part of the last | O(p²) | as a [`Posterior`](crate::Posterior)'s |
//!
//! Each row is one period. Each model has `observe`, `absorb`, their weighted forms, `skip` for a
//! period with no outcome, `posterior`, `predict` and a [`Path`]. Each is a
//! [`Fitted`](crate::Fitted), and can be given to [`walk_forward`](crate::evaluate::walk_forward).

mod ar1;
mod bank;
mod drift;
mod filter;
mod forgetting;
mod methods;
mod path;
mod periods;
mod present;
mod random_walk;
mod rolling;
mod smoother;

pub use ar1::Ar1;
pub use drift::Drift;
pub use forgetting::Forgetting;
pub use path::Path;
pub use random_walk::RandomWalk;
pub use rolling::Rolling;
#[cfg(feature = "serde")]
pub(crate) use {
    ar1::{STATIONARY, Series},
    bank::{Bank, Member},
    filter::Filter,
    rolling::Period,
};
