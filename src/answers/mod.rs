//! What is asked of any fit: margins, checks, tables, figures and its report.

pub(crate) mod analysis;
#[cfg(feature = "plot")]
pub(crate) mod document;
pub mod evaluate;
pub(crate) mod forecast;
pub mod margins;
#[cfg(feature = "plot")]
pub mod plot;
pub mod report;
