//! The covariance of the whitened scores u·e, for each kind of errors.

use ndarray::{Array2, ArrayRef2, s};

use super::clustered;
use super::correction::Corrector;
use super::scores::{EXACT_FIT, Scores, Whitened};
use super::serial;
use crate::error::{Error, Result};
use crate::model::{Errors, Family};
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// The degrees of freedom of HC2 and CR2 take p³ operations for each unit.
const MAX_COLUMNS: usize = 512;

/// Under equal errors the meat is near I, so a variance below this is rounding.
pub(super) const NO_VARIANCE: f64 = 1e-20;

/// A direction that is found has a length near 1. What is shorter than this is rounding, or
/// belongs to absorbed effects alone.
const MIN_LONE_LENGTH: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(crate) struct Meat {
    /// Cov(θ̂) = root·rootᵀ, before any correction of a contrast.
    pub root: Array2<f64>,
    /// Orthonormal columns: the directions that rest on one row, cluster or period.
    pub lone: Array2<f64>,
    pub corrector: Corrector,
    pub method: String,
}

impl Meat {
    /// `coefficients` has each one's unit contrast as a column.
    pub(super) fn read(
        errors: &Errors,
        scores: &dyn Scores,
        coefficients: &Array2<f64>,
    ) -> Result<Self> {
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
            Family::Robust if is_adjusted => hc2(scores, coefficients),
            Family::Robust => hc1(scores, columns),
            Family::Clustered(names) if is_adjusted => clustered::cr2(scores, names, coefficients),
            Family::Clustered(names) => clustered::cr1(scores, names, columns),
            Family::Cosines | Family::NeweyWest(_) => serial::read(scores, errors, columns),
            _ => Err(Error::Incompatible {
                reason: "a sandwich needs robust, clustered, serial or newey_west errors",
            }),
        }
    }

    pub(super) fn new(
        matrix: &ArrayRef2<f64>,
        lone: Array2<f64>,
        corrector: Corrector,
        method: String,
    ) -> Result<Self> {
        let root = root_outside(matrix, &lone)?;
        if lone.ncols() < lone.nrows() && root.pow2().sum() < NO_VARIANCE {
            let reason = "the residuals cancel within every cluster or period, so the \
                estimated variance is 0 or negative; use other errors";
            return Err(Error::Incompatible { reason });
        }
        Ok(Self { root, lone, corrector, method })
    }
}

/// A basis of directions that are given one after another, and may depend on each other.
pub(crate) fn orthonormal(directions: &[f64], columns: usize) -> Result<Array2<f64>> {
    let shape = (columns, directions.len() / columns);
    let found = linalg::svd(&Array2::from_shape_fn(shape, |(j, k)| directions[k * columns + j]))?;
    let rank = found.values.iter().filter(|&&value| value > MIN_LONE_LENGTH).count();
    Ok(found.u.slice(s![.., ..rank]).to_owned())
}

/// The matrix with these directions projected out of both sides.
pub(super) fn outside(matrix: &ArrayRef2<f64>, directions: &Array2<f64>) -> Array2<f64> {
    let left = &matrix.view() - &directions.dot(&directions.t().dot(matrix));
    &left - &left.dot(directions).dot(&directions.t())
}

/// A square root of that.
pub(super) fn root_outside(
    matrix: &ArrayRef2<f64>,
    directions: &Array2<f64>,
) -> Result<Array2<f64>> {
    let (values, vectors) = linalg::symmetric_eigen(&outside(matrix, directions))?;
    Ok(linalg::row_major(&(vectors * values.mapv(|value| value.max(0.0).sqrt()))))
}

fn hc2(scores: &dyn Scores, coefficients: &Array2<f64>) -> Result<Meat> {
    let gathered = scores.adjust_rows(coefficients)?.finish();
    let lone = orthonormal(&gathered.lone, coefficients.ncols())?;
    let corrector = Corrector::Units(gathered.units.into());
    Meat::new(&gathered.meat, lone, corrector, "robust, HC2".to_owned())
}

fn hc1(scores: &dyn Scores, columns: usize) -> Result<Meat> {
    let mut matrix = Array2::zeros((columns, columns));
    let mut lone = scores.rows_fitted_with_effects()?;
    scores.each(&mut |Whitened { mut u, e, counts, .. }| {
        let rows = linalg::entries_mut(&mut u).chunks_exact_mut(columns);
        for ((row, e), count) in rows.zip(e).zip(counts) {
            if linalg::sum_of_squares(row) >= EXACT_FIT * count.max(1.0) {
                lone.extend_from_slice(row);
            }
            let multiple = e / count.sqrt();
            row.iter_mut().for_each(|entry| *entry *= multiple);
        }
        matrix += &gram(&u);
        Ok(())
    })?;
    let rows = scores.counts();
    matrix *= rows.all / rows.residual;
    let corrector = Corrector::Fixed(rows.residual);
    Meat::new(&matrix, orthonormal(&lone, columns)?, corrector, "robust, HC1".to_owned())
}
