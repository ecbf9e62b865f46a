//! The upper tails of χ² and of F, at any degrees of freedom.

use statrs::function::beta::beta_reg;

use super::{InverseGamma, LogLaw, Tail};

/// From here on F is χ² to more digits than the incomplete beta function keeps.
const MANY_DEGREES: f64 = 1e9;

/// The chance that a χ² is more than this multiple of its mean.
pub(crate) fn chi_squared_above(multiple: f64, degrees_of_freedom: f64) -> f64 {
    if multiple > 0.0 {
        InverseGamma { shape: degrees_of_freedom / 2.0 }.tail(-multiple.ln(), Tail::Lower)
    } else {
        1.0
    }
}

pub(crate) fn f_above(statistic: f64, (numerator, denominator): (f64, f64)) -> f64 {
    if denominator >= MANY_DEGREES {
        return chi_squared_above(statistic, numerator);
    }
    let share = denominator / (denominator + numerator * statistic);
    beta_reg(denominator / 2.0, numerator / 2.0, share)
}
