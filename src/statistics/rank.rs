//! Tells information from rounding error: which coefficients the rows identify, and whether the
//! fit is perfect. No test here depends on the columns' units.

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::linalg::{self, dot};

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

impl Statistics {
    /// The relative error that arithmetic can have left in a column of R.
    pub(crate) fn relative_rounding(&self) -> f64 {
        (16.0 * f64::EPSILON * self.rows.sqrt()).clamp(1e-13, 1e-9)
    }

    /// The norms of the columns about the origin, and as they were given.
    fn norms(&self) -> (Vec<f64>, Vec<f64>) {
        let shifted = self.factor.column_norms();
        let offsets = self.factor.origin.iter().map(|origin| origin * self.factor.r[[0, 0]]);
        let given = shifted.iter().zip(offsets).map(|(norm, offset)| norm.hypot(offset)).collect();
        (shifted, given)
    }

    /// How much of each shifted column, y's last, may be rounding error: that of the arithmetic,
    /// and that of the entries themselves, which is relative to their size before the shift.
    pub(crate) fn rounding_levels(&self) -> Vec<f64> {
        let ((shifted, given), relative) = (self.norms(), self.relative_rounding());
        shifted.iter().zip(given).map(|(z, x)| relative * z + 4.0 * f64::EPSILON * x).collect()
    }

    /// The residual norm that rounding alone leaves when these coefficients fit perfectly.
    pub(crate) fn rounding_in_residuals(&self, coefficients: &[f64]) -> f64 {
        let ((shifted, given), origin) = (self.norms(), &self.factor.origin);
        let mut sizes: Vec<f64> = coefficients.iter().map(|c| c.abs()).chain([1.0]).collect();
        let of_entries = dot(&sizes, &given);
        sizes[0] = (coefficients[0] + dot(origin, coefficients) - origin[self.columns()]).abs();
        f64::EPSILON
            * (4.0 * self.rows.clamp(1.0, 1e11).sqrt() * dot(&sizes, &shifted) + of_entries)
    }

    /// Checks that the rows identify every coefficient.
    pub(crate) fn check_full_rank(&self) -> Result<()> {
        self.check_identified(&Flat::Columns((0..self.columns()).collect()))
    }

    /// Checks that X times each flat direction is further than its rounding error from the span of
    /// the others.
    pub(crate) fn check_identified(&self, flat: &Flat) -> Result<()> {
        if flat.count() == 0 {
            return Ok(());
        }
        let (triangle, levels) = self.flat_block(flat);
        // A small pivot settles it at once, but large ones prove nothing.
        if triangle.diag().iter().all(|&pivot| pivot > 1.0) {
            let inverse = linalg::invert_triangular(&triangle);
            let mut rows = linalg::entries(&inverse).chunks_exact(flat.count()).enumerate();
            if rows.all(|(j, row)| dot(&row[j..], &row[j..]) < 1.0) {
                return Ok(());
            }
        }
        let columns = self.columns_in(flat, &null_vector(triangle), &levels);
        let labels = columns.iter().map(|&column| self.names.label(column)).collect();
        Err(Error::Unidentified { columns, labels })
    }

    /// The triangle of X times the flat directions, each divided by its rounding level, and those.
    fn flat_block(&self, flat: &Flat) -> (Array2<f64>, Array1<f64>) {
        let nonzero = |level: f64| if level > 0.0 { level } else { 1.0 };
        match flat {
            // With a flat intercept the shift changes nothing, and the shifted columns are sharper.
            Flat::Columns(columns) if columns[0] == 0 => {
                let levels = aview1(&self.rounding_levels()).select(Axis(0), columns).mapv(nonzero);
                let triangle = if columns.len() == self.columns() {
                    self.factor.design().to_owned()
                } else {
                    linalg::triangularize(&self.factor.design().select(Axis(1), columns))
                };
                (triangle / &levels, levels)
            }
            _ => {
                let directions = flat.directions(self.columns());
                let sizes = aview1(&self.norms().1[..self.columns()]).dot(&directions.abs());
                let levels = sizes.mapv(|size| nonzero(size * self.relative_rounding()));
                let block = self.factor.unshifted().slice(s![..-1, ..-1]).dot(&directions);
                (linalg::triangularize(&(block / &levels)), levels)
            }
        }
    }

    /// The columns that take part in a unit null vector of the flat block.
    fn columns_in(&self, flat: &Flat, null: &[f64], levels: &Array1<f64>) -> Vec<usize> {
        const TAKES_PART: f64 = 1e-6;
        let mut shares = vec![0.0; self.columns()];
        match flat {
            Flat::Columns(columns) => {
                for ((&j, share), level) in columns.iter().zip(null).zip(levels) {
                    shares[j] += share;
                    if columns[0] == 0 {
                        shares[0] -= share * (self.factor.origin[j] / level) * levels[0];
                    }
                }
            }
            Flat::Directions(directions) => {
                let combined = directions.dot(&(&aview1(null) / levels));
                for ((share, entry), norm) in shares.iter_mut().zip(combined).zip(self.norms().1) {
                    *share = entry * if norm > 0.0 { norm * self.relative_rounding() } else { 1.0 };
                }
            }
        }
        (0..self.columns()).filter(|&j| shares[j].abs() > TAKES_PART).collect()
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
