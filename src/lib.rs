//! Bayesian linear regression: exact posteriors and honest predictions, from one fast and stable
//! pass over the rows.
//!
//! ```
//! use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
//!
//! let x = array![[1.0, 1.0], [1.0, 2.0], [1.0, 3.0], [1.0, 4.0], [1.0, 5.0]];
//! let y = array![1.0, 3.0, 2.0, 5.0, 4.0];
//! let posterior =
//!     Posterior::from_prior(Prior::isotropic_sd(2, 1.0)?, Likelihood::unknown_variance())
//!         .update(&x, &y)?;
//!
//! let slope = posterior.coefficient(1)?;
//! let at = posterior.predict(&array![[1.0, 6.0]])?;
//! assert!(slope.probability_above(0.0) > 0.99);
//! assert!(at.observation(0)?.sd() > at.latent(0)?.sd());
//! # Ok::<(), bayeslm::Error>(())
//! ```
//!
//! Rows are read once, into a small mergeable [`Statistics`]. A model with fixed coefficients
//! and normal errors is a function of that summary and a prior. Every posterior is a [`Fitted`].
//!
//! | To | See |
//! |---|---|
//! | fit a formula to a table or a file | [`Regression`], [`Fit`], [`data`], [`formula`] |
//! | state a model, add rows, ask about coefficients | [`Prior`], [`Likelihood`], [`Posterior`], [`Marginal`] |
//! | build columns | [`features`] |
//! | predict the mean response or a new observation | [`predict`] |
//! | take marginal means and effects, contrasts and joint tests | [`margins`] |
//! | print a table or draw a figure | [`report`], `plot` and `Fit::report` (feature `plot`) |
//! | allow for unequal, clustered, serial or heavy-tailed errors | [`Errors`], [`noise`] |
//! | pool across groups, smooth, or absorb fixed effects | [`multilevel`] |
//! | fit repeated measures, or constrain coefficients | [`Errors::ar1`], [`Errors::unstructured`], [`Regression::with_bounds`], [`Regression::with_sum`] |
//! | take lags and instruments, and forecast from a table | [`Regression::panel`], [`Fit::forecast`], [`Regression::walk_forward`] |
//! | compare, check and backtest models | [`evaluate`] |
//! | follow coefficients or errors through time | [`dynamic`] |
//! | fit in SQL, or on a cluster | `datafusion` (feature `datafusion`) |
//! | select or pool among many columns | [`shrinkage`], [`averaging`], [`mcmc`] |

#[cfg(not(any(feature = "faer", feature = "lapack")))]
compile_error!(
    "bayeslm needs a provider of linear algebra: enable the feature `faer` (pure Rust, \
     the default), \
     `openblas-system`, or `lapack` with a backend of ndarray-linalg"
);

mod answers;
pub mod data;
#[cfg(feature = "datafusion")]
pub mod datafusion;
pub mod dynamic;
mod error;
pub mod formula;
mod inference;
mod likelihood;
mod model;
mod numerics;
mod posterior;
pub mod predict;
mod prior;
mod real;
pub mod regression;
#[cfg(feature = "serde")]
mod saved;
mod statistics;

pub use answers::margins::{Contrasts, Margins};
#[cfg(feature = "plot")]
pub use answers::{document::Report, plot};
pub use answers::{evaluate, margins, report};
pub use error::check::MAX_COEFFICIENTS;
pub use error::{Error, IoError, Payload, Place, Result};
#[doc(inline)]
pub use formula::features;
pub use inference::arrays::{EmpiricalBayes, mcmc, multilevel, noise, shrinkage};
pub use inference::averaging;
pub use inference::fitted::{Fitted, Snapshot};
pub use inference::sampling::{Progress, Stage};
pub use likelihood::Likelihood;
pub use model::Errors;
pub use ndarray;
pub use numerics::marginal::Marginal;
pub use posterior::{Fork, Posterior};
pub use predict::Predictive;
pub use prior::Prior;
pub use rand;
pub use real::Real;
pub use regression::{Fit, Regression};
pub use statistics::ols::Ols;
pub use statistics::{Scaling, Statistics, Weights};

/// Compiles and runs the code in the README and the manual.
#[cfg(doctest)]
mod manual {
    #[cfg(feature = "csv")]
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/model.md")]
    mod model {}
    #[doc = include_str!("../docs/priors.md")]
    mod priors {}
    #[doc = include_str!("../docs/streams.md")]
    mod streams {}
    #[cfg(feature = "serde")]
    #[doc = include_str!("../docs/saved-state.md")]
    mod saved_state {}
    #[doc = include_str!("../docs/shrinkage.md")]
    mod shrinkage {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/formulas.md")]
    mod formulas {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/multilevel.md")]
    mod multilevel {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/assumptions.md")]
    mod assumptions {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/results.md")]
    mod results {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/panels.md")]
    mod panels {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/repeated.md")]
    mod repeated {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/trees.md")]
    mod trees {}
    #[doc = include_str!("../docs/many.md")]
    mod many {}
    #[cfg(feature = "csv")]
    #[doc = include_str!("../docs/coming-from.md")]
    mod coming_from {}
    #[doc = include_str!("../docs/numerics.md")]
    mod numerics {}
}
