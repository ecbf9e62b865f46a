//! A fit's report, as one page of HTML.

mod checks;
mod effects;
mod estimates;
mod model;
mod page;

pub(crate) use checks::Checked;
pub(crate) use page::Page;
pub use page::Report;
