//! Chooses the estimator of the meat that some errors name.

use ndarray::Array2;

use super::meat::Meat;
use super::scores::Scores;
use super::{clustered, robust, serial};
use crate::error::{Error, Result};
use crate::model::{Errors, Family};

/// The degrees of freedom of HC2 and CR2 take p³ operations for each unit.
const MAX_COLUMNS: usize = 512;

/// `coefficients` has each one's unit contrast as a column.
pub(super) fn estimate_meat(
    errors: &Errors,
    scores: &dyn Scores,
    coefficients: &Array2<f64>,
) -> Result<Meat> {
    let columns = coefficients.ncols();
    let is_adjusted =
        !errors.stata && matches!(errors.family, Family::Robust | Family::Clustered(_));
    if is_adjusted && columns > MAX_COLUMNS {
        return Err(Error::TooLarge {
            what: "columns for robust or clustered errors without Stata's correction",
            found: columns,
            limit: MAX_COLUMNS,
        });
    }
    match &errors.family {
        Family::Robust if is_adjusted => robust::hc2(scores, coefficients),
        Family::Robust => robust::hc1(scores, columns),
        Family::Clustered(names) if is_adjusted => clustered::cr2(scores, names, coefficients),
        Family::Clustered(names) => clustered::cr1(scores, names, columns),
        Family::Cosines | Family::NeweyWest(_) => serial::read(scores, errors, columns),
        _ => Err(Error::Incompatible {
            reason: "a sandwich needs robust, clustered, serial or newey_west errors",
        }),
    }
}
