//! Tables: as aligned text, Markdown, LaTeX, HTML and CSV, and as data.
//!
//! [`Fitted::summary`](crate::Fitted::summary) gives a [`Summary`] of any kind of result, and
//! [`side_by_side`] sets several in one table.

#[cfg(feature = "csv")]
mod csv;
pub(crate) mod digits;
mod editing;
mod facts;
pub(crate) mod grid;
pub(crate) mod html;
mod latex;
mod of_analysis;
mod plain;
mod side_by_side;
mod summary;
pub(crate) mod text;
pub(crate) mod tidy;
pub(crate) mod wording;

pub use side_by_side::{SideBySide, side_by_side};
pub use tidy::tidy;

pub use crate::inference::estimate::{
    Estimate, FirstStage, OlsEstimate, SandwichError, Summary, Uncertainty,
};
