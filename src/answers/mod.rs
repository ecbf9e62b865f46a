//! What is asked of any fit: checks, tables and figures.

pub mod evaluate;
#[cfg(feature = "plot")]
pub mod plot;
pub mod report;
