//! A prior as pseudo-rows: A·β = A·m₀ + N(0, I), where AᵀA is the prior precision.

use std::borrow::Cow;

use ndarray::{Array1, Array2, aview_mut1, aview1};

use crate::data::names::Names;
use crate::error::{Error, Result};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::statistics::{Flat, Statistics};

/// An entry of a null vector below this share of its norm is rounding error.
const NULL_ROUNDING: f64 = 1e-12;

/// A [`Prior`](super::Prior) without its float type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Belief {
    pub mean: Vec<f64>,
    pub root: PrecisionRoot,
    /// The covariance is σ²·V₀.
    pub relative: bool,
    pub names: Names,
}

/// The square root A of the precision.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PrecisionRoot {
    /// Infinite where flat.
    Diagonal { sd: Vec<f64> },
    /// `rows` is (p − f) × p, and `flat` spans its null space.
    Dense { rows: Array2<f64>, flat: Flat },
}

impl Belief {
    /// What the prior's rows are multiplied by to stand beside the data's, if that is free of an
    /// unknown σ.
    pub fn multiple(&self, noise: Noise) -> Option<f64> {
        match noise {
            _ if self.relative => Some(1.0),
            Noise::Known { sd } => Some(sd),
            Noise::Unknown(_) => self.is_wholly_flat().then_some(1.0),
        }
    }

    pub fn flat(&self) -> Cow<'_, Flat> {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => {
                Cow::Owned(Flat::Columns((0..sd.len()).filter(|&j| sd[j].is_infinite()).collect()))
            }
            PrecisionRoot::Dense { flat, .. } => Cow::Borrowed(flat),
        }
    }

    pub fn flat_count(&self) -> usize {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => sd.iter().filter(|sd| sd.is_infinite()).count(),
            PrecisionRoot::Dense { flat, .. } => flat.count(),
        }
    }

    pub fn is_wholly_flat(&self) -> bool {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => sd.iter().all(|sd| sd.is_infinite()),
            PrecisionRoot::Dense { rows, .. } => rows.is_empty(),
        }
    }

    /// How many pseudo-rows there are. Those of a diagonal prior's flat coefficients are zero.
    pub fn row_count(&self) -> usize {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => sd.len(),
            PrecisionRoot::Dense { rows, .. } => rows.nrows(),
        }
    }

    /// Writes row i of multiple·[A, A·m₀] into a zeroed slice.
    pub fn write_row(&self, i: usize, multiple: f64, row: &mut [f64]) {
        let (x, y) = row.split_at_mut(self.mean.len());
        match &self.root {
            PrecisionRoot::Diagonal { sd } => {
                x[i] = multiple / sd[i];
                y[0] = x[i] * self.mean[i];
            }
            PrecisionRoot::Dense { rows, .. } => {
                aview_mut1(x).scaled_add(multiple, &rows.row(i));
                y[0] = linalg::dot(x, &self.mean);
            }
        }
    }

    /// multiple·[A, A·m₀], with zero rows below to make p of them.
    pub fn rows(&self, multiple: f64) -> Array2<f64> {
        let width = self.mean.len() + 1;
        let mut rows = Array2::zeros((width - 1, width));
        let targets = linalg::entries_mut(&mut rows).chunks_exact_mut(width);
        for (i, row) in targets.take(self.row_count()).enumerate() {
            self.write_row(i, multiple, row);
        }
        rows
    }

    /// multiple·A times a matrix of p rows.
    pub fn times(&self, multiple: f64, mut matrix: Array2<f64>) -> Array2<f64> {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => {
                for (mut row, sd) in matrix.rows_mut().into_iter().zip(sd) {
                    row *= multiple / sd;
                }
                matrix
            }
            PrecisionRoot::Dense { rows, .. } => rows.dot(&matrix) * multiple,
        }
    }

    /// Adds the prior's rows, times `multiple`, to a factor.
    pub fn stack_on(&self, factor: &mut Factor, multiple: f64) {
        if !self.is_wholly_flat() {
            factor.add_rows(self.row_count(), |i, row| self.write_row(i, multiple, row));
        }
    }

    /// Whether the prior says more about the intercept than the data do. The data's origin would
    /// then cost digits, since the posterior need not pass near it.
    pub fn outweighs_intercept(&self, statistics: &Statistics, multiple: f64) -> bool {
        let frame = statistics.frame();
        let weight = match &self.root {
            PrecisionRoot::Diagonal { sd } => sd[frame.lead].recip(),
            PrecisionRoot::Dense { rows, .. } => linalg::norm(rows.column(frame.lead)),
        };
        multiple * weight > statistics.lead_norm() * frame.unit.abs()
    }

    /// ½·ln of the product of the precision's nonzero eigenvalues.
    pub fn ln_determinant(&self) -> f64 {
        match &self.root {
            PrecisionRoot::Diagonal { sd } => {
                sd.iter().filter(|sd| sd.is_finite()).map(|sd| -sd.ln()).sum()
            }
            PrecisionRoot::Dense { rows, .. } => linalg::triangularize(&rows.t()).diag().ln().sum(),
        }
    }

    /// The prior sd of one coefficient, unless that is flat.
    pub fn marginal_sd(&self, column: usize) -> Option<f64> {
        let (rows, flat) = match &self.root {
            PrecisionRoot::Diagonal { sd } => return Some(sd[column]).filter(|sd| sd.is_finite()),
            PrecisionRoot::Dense { rows, flat } => (rows, flat.directions(self.mean.len())),
        };
        let leaks = |direction: ndarray::ArrayView1<'_, f64>| {
            direction[column].abs() > NULL_ROUNDING * linalg::norm(direction)
        };
        if flat.columns().into_iter().any(leaks) {
            return None;
        }
        // Pinning the flat directions anywhere leaves this coefficient's distribution as it is.
        let mut triangle = linalg::triangularize(rows);
        linalg::stack(&mut triangle, &flat.t());
        let mut unit = vec![0.0; self.mean.len()];
        unit[column] = 1.0;
        linalg::solve_transposed(&triangle, &mut unit);
        Some(linalg::norm(&unit))
    }

    /// Gives a coefficient that is independent of the others a new normal prior.
    pub fn set(&mut self, column: usize, mean: f64, new_sd: f64) -> Result<()> {
        match &mut self.root {
            PrecisionRoot::Diagonal { sd } => sd[column] = new_sd,
            PrecisionRoot::Dense { rows, flat: Flat::Columns(flat) } if flat.contains(&column) => {
                if new_sd.is_finite() {
                    let mut entries = linalg::entries(rows).to_vec();
                    entries.extend((0..rows.ncols()).map(|j| f64::from(j == column) / new_sd));
                    let at = |(i, j)| entries[i * rows.ncols() + j];
                    *rows = Array2::from_shape_fn((rows.nrows() + 1, rows.ncols()), at);
                    flat.retain(|&j| j != column);
                }
            }
            _ => {
                return Err(Error::Incompatible {
                    reason: "this coefficient's prior is part of a matrix; change the matrix",
                });
            }
        }
        self.mean[column] = mean;
        Ok(())
    }

    /// The diagonal of the precision, if the prior is diagonal.
    pub fn diagonal_precision(&self, multiple: f64) -> Option<Array1<f64>> {
        let PrecisionRoot::Diagonal { sd } = &self.root else { return None };
        Some(aview1(sd).mapv(|sd| (multiple / sd).powi(2)))
    }
}
