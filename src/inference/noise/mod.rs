//! Errors that are not independent, equal and normal.
//!
//! [`Errors`] names them for a [`Regression`](crate::Regression). On arrays they are:
//!
//! | Errors | Model | Reads the rows |
//! |---|---|---|
//! | unequal, clustered or serial, in an unknown way | [`Sandwich`] | two or three times, keeping at most 100,000 |
//! | heavy-tailed | [`StudentT`] | into memory |
//! | with an sd that follows some columns | [`Varying`] | into memory |
//!
//! ```
//! use bayeslm::noise::{Rows, Sandwich};
//! use bayeslm::{Errors, Fitted, Likelihood, Prior, data::Table, features, ndarray::array};
//!
//! let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], 1)?;
//! let y = array![1.0, 3.0, 2.0, 5.0, 4.0, 8.0, 6.0, 11.0];
//! let firms = Table::new().with_numbers("firm", vec![1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0])?;
//!
//! let (rows, errors) = (Rows::new(&x, &y).with_table(&firms), Errors::clustered(["firm"])?);
//! let fit = Sandwich::fit(Prior::flat(2)?, Likelihood::unknown_variance(), &errors, &rows)?;
//! assert!((fit.coefficient(1)?.interval(0.95)?.0 - 0.1695145).abs() < 1e-7);
//! # Ok::<(), bayeslm::Error>(())
//! ```

mod errors;
mod rows;
mod sampled;
mod whitening;

pub use super::sandwich::Sandwich;
pub use errors::Errors;
pub(crate) use errors::Family;
pub(crate) use rows::Block;
pub use rows::Rows;
#[cfg(feature = "serde")]
pub(crate) use sampled::{ErrorModel, Shape};
pub use sampled::{StudentT, Varying};
pub(crate) use whitening::Whitening;
