//! Figures as SVG, one call each. They need no system fonts or libraries. (Feature `plot`, on by default.)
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
mod bins;
mod calendar;
mod canvas;
mod contrasts;
mod densities;
mod effect;
mod effect_curves;
mod effect_drawing;
mod effect_levels;
mod effect_rows;
mod effect_surface;
mod fan;
mod figure;
mod intervals;
mod legend;
mod lettering;
mod levels;
mod meta_analysis;
mod page;
mod regression;
mod render;
mod residuals;
mod sheet;
mod traces;

pub(crate) use densities::prior_and_posterior;
pub use densities::{coefficient_densities, predictive_densities};
pub use effect::Effect;
pub(crate) use effect_drawing::EffectDrawing;
pub(crate) use effect_rows::EffectRows;
pub(crate) use fan::Fan;
pub use figure::{Figure, Ink};
pub use intervals::{caterpillar, coefficient_path, coefficients, forest, paths};
pub(crate) use levels::MOST_SERIES;
pub use regression::{regression_curve, regression_line};
pub use residuals::{normal_quantiles, replicates, residuals};
pub use traces::traces;
pub(crate) use traces::traces_of;

/// More dots than this hide each other and bloat the file.
const MAX_POINTS: usize = 2000;
