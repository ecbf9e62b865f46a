//! Tells information from rounding error: which coefficients the rows identify, and whether the
//! fit is perfect. No test here depends on the columns' units.

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::linalg::{Factor, dot};

/// Rounding errors add up like a random walk, to about ε√n over n rows. This allows a wide margin.
const ROUNDING_PER_ROOT_ROW: f64 = 16.0 * f64::EPSILON;

/// The bounds on that estimate: a few rows have the errors of p columns too, and many rows are summed
/// by halves, which keeps the error from growing.
const LEAST_ROUNDING: f64 = 1e-13;
const MOST_ROUNDING: f64 = 1e-9;

/// The relative error of an entry that was itself worked out in a few operations.
const ENTRY_ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The residuals of a perfect fit are up to this many times ε√n of the terms that cancel in them,
/// with n counted up to where [`MOST_ROUNDING`] is about reached.
const RESIDUAL_MARGIN: f64 = 4.0;
const MOST_ROUNDED_ROWS: f64 = 1e11;

/// A rounded entry's error averages a quarter of the spacing of its floats.
const MEAN_ERROR: f64 = 0.25;

/// A column is named as collinear if it has more than this share of the null vector.
const TAKES_PART: f64 = 1e-5;

/// Null directions stand many digits below the others, so few iterations isolate them.
const INVERSE_ITERATIONS: usize = 4;

/// Directions in coefficient space about which a prior says nothing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Flat {
    /// Single coefficients, in rising order.
    Columns(Vec<usize>),
    /// The columns of a p × f matrix.
    Directions(Array2<f64>),
}

impl Flat {
    pub fn count(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.len(),
            Self::Directions(directions) => directions.ncols(),
        }
    }

    pub fn directions(&self, coefficients: usize) -> Array2<f64> {
        match self {
            Self::Columns(columns) => {
                let unit = |(j, k): (usize, usize)| f64::from(columns[k] == j);
                Array2::from_shape_fn((coefficients, columns.len()), unit)
            }
            Self::Directions(directions) => directions.clone(),
        }
    }
}

/// A cache, which takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub(super) struct UnitErrors(pub OnceLock<Result<Arc<[f64]>>>);

impl PartialEq for UnitErrors {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Statistics {
    /// The relative error that arithmetic can have left in a column of R.
    pub(crate) fn relative_rounding(&self) -> f64 {
        (ROUNDING_PER_ROOT_ROW * self.rows().sqrt()).clamp(LEAST_ROUNDING, MOST_ROUNDING)
    }

    /// The relative error of an entry that came as `f32`, or else 0.
    fn input_rounding(&self) -> f64 {
        if self.tally.single_precision { f64::from(f32::EPSILON) } else { 0.0 }
    }

    /// How much of each shifted column, y's last, may be rounding error: that of the arithmetic,
    /// and that of the entries themselves, which is relative to their size before the shift.
    pub(super) fn rounding_levels(&self, factor: &Factor) -> Vec<f64> {
        let shifted = factor.column_norms();
        let of_entries = ENTRY_ROUNDING + self.input_rounding();
        let given = factor.with_offsets(&shifted);
        let relative = self.relative_rounding();
        shifted.iter().zip(given).map(|(z, x)| relative * z + of_entries * x).collect()
    }

    /// The norm of y about its mean, or about 0 without an intercept; 0 if that is rounding error.
    pub(crate) fn response_norm(&self) -> f64 {
        let factor = self.sums.folded();
        let norm = if self.has_intercept() {
            linalg::norm(factor.r.slice(s![1.., -1]))
        } else {
            linalg::norm(factor.unshifted().column(self.columns()))
        };
        if norm > self.rounding_levels(&factor)[self.columns()] { norm } else { 0.0 }
    }

    /// The residual norm that rounding alone leaves when these coefficients fit perfectly.
    pub(crate) fn rounding_in_residuals(&self, coefficients: &[f64]) -> f64 {
        let folded = (!self.sums.outsized_rows_fit_exactly()).then(|| self.sums.folded());
        let factor = folded.as_deref().unwrap_or(&self.sums.factor);
        let norms = factor.column_norms();
        let frame = &factor.frame;
        let mut sizes = [coefficients, &[1.0]].concat();
        frame.shift_coefficients(&mut sizes[..coefficients.len()]);
        for size in sizes.iter_mut() {
            *size = size.abs();
        }
        let root_rows = self.rows().clamp(1.0, MOST_ROUNDED_ROWS).sqrt();
        let of_arithmetic = RESIDUAL_MARGIN * root_rows * dot(&sizes, &norms);
        sizes[0] = (coefficients[frame.lead] * frame.unit).abs();
        let given = factor.with_offsets(&norms);
        let of_doubles = f64::EPSILON * (of_arithmetic + dot(&sizes, &given));
        // An intercept's entries are exact in any type.
        let first = usize::from(self.has_intercept());
        let of_singles = MEAN_ERROR * self.input_rounding() * dot(&sizes[first..], &given[first..]);
        of_doubles + of_singles
    }

    /// Checks that the rows identify every coefficient.
    pub(crate) fn check_full_rank(&self) -> Result<()> {
        self.unit_errors().map(drop)
    }

    /// The square roots of the diagonal of (XᵀX)⁻¹, if the rows identify every coefficient. Both
    /// come from one inversion, which is kept until the rows change.
    pub(crate) fn unit_errors(&self) -> Result<&[f64]> {
        let invert = || Ok(self.inverse_root()?.rows().into_iter().map(linalg::norm).collect());
        self.unit_errors.0.get_or_init(invert).as_deref().map_err(Error::clone)
    }

    /// W with WWᵀ = (XᵀX)⁻¹, if the rows identify every coefficient.
    fn inverse_root(&self) -> Result<Array2<f64>> {
        let all = Flat::Columns((0..self.columns()).collect());
        let factor = &self.sums.factor;
        if self.outsized_rows() == 0 {
            // The inverse that shows the rank is the answer too.
            let block = FlatBlock::new(self, factor, &all);
            if let Some(inverse) = block.inverse() {
                let levels = (block.column_levels / factor.scale).insert_axis(Axis(1));
                return Ok(factor.unshift_inverse(inverse / levels));
            }
        }
        self.check_directions(&all)?;
        Ok(self.factor(true).inverse_root())
    }

    /// Checks that X times each flat direction is further than its rounding error from the span of
    /// the others.
    pub(crate) fn check_identified(&self, flat: &Flat) -> Result<()> {
        if flat.count() == self.columns() {
            self.check_full_rank()
        } else {
            self.check_directions(flat)
        }
    }

    fn check_directions(&self, flat: &Flat) -> Result<()> {
        if flat.count() == 0 {
            return Ok(());
        }
        // An outsized row only adds information, but its rounding could hide the others'.
        if self.outsized_rows() > 0 && FlatBlock::new(self, &self.sums.factor, flat).has_full_rank()
        {
            return Ok(());
        }
        let factor = self.sums.folded();
        let block = FlatBlock::new(self, &factor, flat);
        if block.has_full_rank() {
            return Ok(());
        }
        let columns = block.collinear_columns();
        let labels = columns.iter().map(|&column| self.names.label(column)).collect();
        Err(Error::Unidentified { columns, labels })
    }
}

/// X times the flat directions, each divided by its rounding level.
struct FlatBlock<'a> {
    factor: &'a Factor,
    triangle: Array2<f64>,
    /// The rounding level of each shifted column.
    column_levels: Array1<f64>,
    directions: Directions,
}

enum Directions {
    /// Positions in the factor.
    Shifted(Vec<usize>),
    Given {
        /// As columns, each divided by its rounding level.
        directions: Array2<f64>,
        /// The rounding levels of the caller's columns.
        levels: Array1<f64>,
    },
}

impl<'a> FlatBlock<'a> {
    fn new(statistics: &Statistics, factor: &'a Factor, flat: &Flat) -> Self {
        let nonzero = |level: f64| if level > 0.0 { level } else { 1.0 };
        let frame = &factor.frame;
        let count = factor.columns();
        let column_levels = aview1(&statistics.rounding_levels(factor)[..count]).mapv(nonzero);
        let (triangle, directions) = match flat {
            // With a flat intercept the shift changes nothing, and the shifted columns are sharper.
            Flat::Columns(columns) if columns.contains(&frame.lead) || frame.is_identity() => {
                let mut positions: Vec<usize> =
                    columns.iter().map(|&j| frame.position_of(j)).collect();
                positions.sort_unstable();
                let triangle = if columns.len() == count {
                    linalg::row_major(&factor.design())
                } else {
                    linalg::triangularize(&factor.design().select(Axis(1), &positions))
                };
                let levels = column_levels.select(Axis(0), &positions) / factor.scale;
                (triangle / &levels, Directions::Shifted(positions))
            }
            _ => {
                let design = factor.unshifted().slice_move(s![..-1, ..-1]);
                let relative = statistics.relative_rounding() + statistics.input_rounding();
                let levels = design.map_axis(Axis(0), |column| relative * linalg::norm(column));
                let mut directions = flat.directions(count);
                directions /= &levels.dot(&directions.abs()).mapv(nonzero);
                let triangle = linalg::triangularize(&design.dot(&directions));
                (triangle, Directions::Given { directions, levels: levels.mapv(nonzero) })
            }
        };
        Self { factor, triangle, column_levels, directions }
    }

    fn has_full_rank(&self) -> bool {
        self.inverse().is_some()
    }

    /// The triangle's inverse, if it has full rank.
    fn inverse(&self) -> Option<Array2<f64>> {
        // A small pivot settles it at once, but large ones prove nothing.
        if !self.triangle.diag().iter().all(|&pivot| pivot > 1.0) {
            return None;
        }
        let inverse = linalg::invert_triangular(&self.triangle);
        let is_small = |j: usize| linalg::sum_of_squares(linalg::row(&inverse, j)) < 1.0;
        (0..inverse.nrows()).all(is_small).then_some(inverse)
    }

    /// The caller's columns that take part in a null vector.
    fn collinear_columns(self) -> Vec<usize> {
        let null = null_vector(self.triangle);
        let frame = &self.factor.frame;
        let levels = self.column_levels;
        let shares = match self.directions {
            Directions::Shifted(positions) => {
                let mut shares = Array1::<f64>::zeros(levels.len());
                for (k, share) in positions.into_iter().zip(null) {
                    shares[frame.column_at(k)] += share;
                    shares[frame.lead] -= share * (frame.origin[k] / levels[k]) * levels[0];
                }
                shares
            }
            Directions::Given { directions, levels } => directions.dot(&aview1(&null)) * levels,
        };
        (0..shares.len()).filter(|&j| shares[j].abs() > TAKES_PART).collect()
    }
}

/// A unit vector that mixes all directions with singular values below about 1, found by inverse
/// iteration on RᵀR + I from a start with no pattern.
fn null_vector(mut triangle: Array2<f64>) -> Vec<f64> {
    let size = triangle.nrows();
    linalg::stack(&mut triangle, &Array2::eye(size));
    let mut vector: Vec<f64> = (1..=size).map(|j| 2.0 + (j as f64).powi(2).sin()).collect();
    for _ in 0..INVERSE_ITERATIONS {
        linalg::solve_transposed(&triangle, &mut vector);
        linalg::solve_triangular(&triangle, &mut vector);
        let length = linalg::norm(&vector);
        for entry in vector.iter_mut() {
            *entry /= length;
        }
    }
    vector
}
