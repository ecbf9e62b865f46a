//! Marginal means and effects, contrasts, and their joint tests.
//!
//! ```
//! use bayeslm::{Regression, data::Table};
//!
//! let table = Table::new()
//!     .with_numbers("y", vec![1.0, 3.0, 4.0, 6.0, 9.0, 11.0])?
//!     .with_labels("diet", ["a", "a", "b", "b", "c", "c"].map(String::from).into())?;
//! let fit = Regression::new("y ~ diet")?.fit(&table)?;
//!
//! let differences = fit.margins(&table).means("diet")?.pairs()?.estimates(0.95)?;
//! assert_eq!(differences[2].name, "diet[c] - diet[b]");
//! assert!((differences[2].mean - 5.0).abs() < 1e-12);
//! assert!(fit.term("diet")?.joint()?.tail_probability < 0.05);
//! # Ok::<(), bayeslm::Error>(())
//! ```

mod averages;
mod builder;
mod contrasts;
mod grid;
mod outcome;
mod predictions;
mod question;
mod response;
mod settings;
mod smearing;
mod subgroups;
mod sums;

pub use builder::Margins;
pub use contrasts::Contrasts;

pub use crate::inference::joint::JointTest;
