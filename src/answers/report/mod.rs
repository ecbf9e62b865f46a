//! Tables: as aligned text, as Markdown, and as data.
//!
//! [`Fitted::summary`](crate::Fitted::summary) gives a [`Summary`] of any kind of result.

pub(crate) mod layout;
mod side_by_side;
pub(crate) mod text;
pub(crate) mod tidy;

pub use side_by_side::{SideBySide, side_by_side};
pub use tidy::tidy;

pub use crate::inference::estimate::{Estimate, OlsEstimate, Summary};
