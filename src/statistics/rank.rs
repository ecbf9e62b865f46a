//! Tells information from rounding error: which coefficients the rows identify, and whether the
//! fit is perfect. No test here depends on the columns' units.

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::linalg::{Factor, dot};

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
        (16.0 * f64::EPSILON * self.rows().sqrt()).clamp(1e-13, 1e-9)
    }

    /// The relative error of an entry that came as `f32`, or else 0.
    fn input_rounding(&self) -> f64 {
        if self.tally.single_precision { f64::from(f32::EPSILON) } else { 0.0 }
    }

    /// How much of each shifted column, y's last, may be rounding error: that of the arithmetic,
    /// and that of the entries themselves, which is relative to their size before the shift.
    pub(super) fn rounding_levels(&self, factor: &Factor) -> Vec<f64> {
        let (shifted, of_entries) =
            (factor.column_norms(), 4.0 * f64::EPSILON + self.input_rounding());
        let (given, relative) = (factor.with_offsets(&shifted), self.relative_rounding());
        shifted.iter().zip(given).map(|(z, x)| relative * z + of_entries * x).collect()
    }

    /// The norm of y about its mean, or about 0 without an intercept; 0 if that is rounding error.
    pub(crate) fn response_norm(&self) -> f64 {
        let (factor, first) = (self.sums.folded(), usize::from(self.has_intercept()));
        let norm = match first {
            0 => linalg::norm(factor.unshifted().column(self.columns())),
            _ => linalg::norm(factor.r.slice(s![1.., -1])),
        };
        if norm > self.rounding_levels(&factor)[self.columns()] { norm } else { 0.0 }
    }

    /// The residual norm that rounding alone leaves when these coefficients fit perfectly.
    pub(crate) fn rounding_in_residuals(&self, coefficients: &[f64]) -> f64 {
        let folded = (!self.sums.outsized_rows_fit_exactly()).then(|| self.sums.folded());
        let factor = folded.as_deref().unwrap_or(&self.sums.factor);
        let (norms, frame) = (factor.column_norms(), &factor.frame);
        let mut sizes = [coefficients, &[1.0]].concat();
        frame.shift_coefficients(&mut sizes[..coefficients.len()]);
        sizes.iter_mut().for_each(|size| *size = size.abs());
        let of_arithmetic = 4.0 * self.rows().clamp(1.0, 1e11).sqrt() * dot(&sizes, &norms);
        sizes[0] = (coefficients[frame.lead] * frame.unit).abs();
        let given = factor.with_offsets(&norms);
        // An intercept's entries are exact in any type. The others' errors average a quarter.
        let first = usize::from(self.has_intercept());
        f64::EPSILON * (of_arithmetic + dot(&sizes, &given))
            + 0.25 * self.input_rounding() * dot(&sizes[first..], &given[first..])
    }

    /// Checks that the rows identify every coefficient.
    pub(crate) fn check_full_rank(&self) -> Result<()> {
        self.unit_errors().map(drop)
    }

    /// The square roots of the diagonal of (XᵀX)⁻¹, if the rows identify every coefficient. Both
    /// come from one inversion, which is kept until the rows change.
    pub(crate) fn unit_errors(&self) -> Result<&[f64]> {
        let invert = || {
            let (all, factor) = (Flat::Columns((0..self.columns()).collect()), &self.sums.factor);
            let block = (self.outsized_rows() == 0).then(|| FlatBlock::new(self, factor, &all));
            let root = match block.and_then(|block| Some((block.inverse()?, block.column_levels))) {
                Some((inverse, levels)) => {
                    factor.unshift_inverse(inverse / (levels / factor.scale).insert_axis(Axis(1)))
                }
                None => self.check_directions(&all).map(|()| self.factor(true).inverse_root())?,
            };
            Ok(root.rows().into_iter().map(linalg::norm).collect())
        };
        self.unit_errors.0.get_or_init(invert).as_deref().map_err(Error::clone)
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
        // An outsized row only adds information, but its rounding could hide the others'.
        if flat.count() == 0
            || self.outsized_rows() > 0
                && FlatBlock::new(self, &self.sums.factor, flat).has_full_rank()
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
    /// As columns, each divided by its rounding level; and the levels of the caller's columns.
    Given(Array2<f64>, Array1<f64>),
}

impl<'a> FlatBlock<'a> {
    fn new(statistics: &Statistics, factor: &'a Factor, flat: &Flat) -> Self {
        let nonzero = |level: f64| if level > 0.0 { level } else { 1.0 };
        let (frame, count) = (&factor.frame, factor.columns());
        let column_levels = aview1(&statistics.rounding_levels(factor)[..count]).mapv(nonzero);
        let (triangle, directions) = match flat {
            // With a flat intercept the shift changes nothing, and the shifted columns are sharper.
            Flat::Columns(columns) if columns.contains(&frame.lead) || frame.is_plain() => {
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
                (triangle, Directions::Given(directions, levels.mapv(nonzero)))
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
        self.triangle
            .diag()
            .iter()
            .all(|&pivot| pivot > 1.0)
            .then(|| linalg::invert_triangular(&self.triangle))
            .filter(|inverse| {
                linalg::entries(inverse)
                    .chunks_exact(inverse.ncols())
                    .all(|row| linalg::sum_of_squares(row) < 1.0)
            })
    }

    /// The caller's columns that take part in a null vector.
    fn collinear_columns(self) -> Vec<usize> {
        const TAKES_PART: f64 = 1e-5;
        let (null, frame, levels) =
            (null_vector(self.triangle), &self.factor.frame, self.column_levels);
        let shares = match self.directions {
            Directions::Shifted(positions) => {
                let mut shares = Array1::<f64>::zeros(levels.len());
                for (k, share) in positions.into_iter().zip(null) {
                    shares[frame.column_at(k)] += share;
                    shares[frame.lead] -= share * (frame.origin[k] / levels[k]) * levels[0];
                }
                shares
            }
            Directions::Given(directions, levels) => directions.dot(&aview1(&null)) * levels,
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
    for _ in 0..4 {
        linalg::solve_transposed(&triangle, &mut vector);
        linalg::solve_triangular(&triangle, &mut vector);
        let length = linalg::norm(&vector);
        vector.iter_mut().for_each(|entry| *entry /= length);
    }
    vector
}
