//! Figures as SVG, one call each. They need no system fonts or libraries. (Feature `plot`.)
//!
//! ```
//! use bayeslm::{Likelihood, Posterior, Prior, features, ndarray::array, plot};
//!
//! let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0], 1)?;
//! let y = array![1.0, 3.0, 2.0, 5.0];
//! let posterior = Posterior::from_prior(Prior::isotropic_sd(2, 1.0)?, Likelihood::known_sd(1.0)?)
//!     .update(&x, &y)?;
//!
//! let figure = plot::regression_line(&posterior, &x, &y, 1, 0.95)?.with_x_label("Dose");
//! assert!(figure.to_svg()?.contains("Dose"));
//! # Ok::<(), bayeslm::Error>(())
//! ```
//!
//! Colours are Okabe and Ito's, and lines differ in their dashes too.

mod axis;
mod canvas;
mod densities;
mod effect;
mod figure;
mod intervals;
mod page;
mod regression;
mod render;
mod residuals;

pub use densities::{coefficient_densities, predictive_densities};
pub(crate) use effect::effect;
pub use figure::{Figure, Ink};
pub use intervals::{caterpillar, coefficient_path, coefficients, forest, paths};
pub use regression::{regression_curve, regression_line};
pub use residuals::{normal_quantiles, replicates, residuals};

/// More dots than this hide each other and bloat the file.
const MAX_POINTS: usize = 2000;

fn percent(mass: f64) -> String {
    format!("{}%", crate::answers::report::text::short(100.0 * mass))
}
