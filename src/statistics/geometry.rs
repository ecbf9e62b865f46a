//! The lengths of a matrix's columns and the angles between them, to tell which are spanned by
//! which others.

use ndarray::{Array2, Axis, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::linalg;

/// The largest relative error of a number that was stored in half precision.
const HALF_ROUNDING: f64 = 1.0 / 2048.0;

pub(crate) struct Geometry {
    /// One vector a row, with the cross-products of the columns about their origins.
    vectors: Array2<f64>,
    /// How much of each may be rounding error.
    rounding: Vec<f64>,
    /// The multiple of the first column, an intercept, that was taken off each.
    origins: Vec<f64>,
    has_intercept: bool,
    /// Whether each was 0 in every row, before any effects were swept out of it.
    is_zero: Vec<bool>,
}

/// A column, and the others with the weights that add up to it.
pub(crate) struct Combination {
    pub column: usize,
    pub weights: Vec<(usize, f64)>,
}

impl Geometry {
    pub fn of(statistics: &Statistics) -> Self {
        let mut factor = statistics.sums.folded().into_owned();
        let count = statistics.columns();
        let has_intercept = statistics.intercept() == Some(0) && factor.frame.leads_with((0, 1.0));
        if !has_intercept {
            factor.r = factor.unshifted();
            factor.frame = linalg::Frame::plain(count);
        }
        let vectors = linalg::row_major(&factor.design().t());
        let origins = factor.frame.origin[..count].to_vec();
        let is_zero = |j: usize| origins[j] == 0.0 && vectors.row(j).iter().all(|&v| v == 0.0);
        Self {
            rounding: statistics.rounding_levels(&factor)[..count].to_vec(),
            is_zero: (0..count).map(is_zero).collect(),
            vectors,
            origins,
            has_intercept,
        }
    }

    /// For columns from which effects have been swept, with errors of these sizes.
    pub fn of_swept(statistics: &Statistics, rounding: Vec<f64>, is_zero: Vec<bool>) -> Self {
        let vectors = linalg::row_major(&statistics.root().slice(s![.., ..-1]).t());
        let origins = vec![0.0; statistics.columns()];
        Self { vectors, rounding, origins, has_intercept: false, is_zero }
    }

    pub fn is_zero(&self, column: usize) -> bool {
        self.is_zero[column]
    }

    pub fn is_constant(&self, column: usize) -> bool {
        let varying = self.vectors.slice(s![column, usize::from(self.has_intercept)..]);
        linalg::norm(varying) <= self.rounding[column]
    }

    /// Checks that these columns are not collinear to within the precision of those among them
    /// that were stored as 16-bit floats.
    pub fn check_half_precision(
        statistics: &Statistics,
        columns: impl Iterator<Item = usize>,
        halves: &[usize],
    ) -> Result<()> {
        let mut geometry = Self::of(statistics);
        let sizes = statistics.root().map_axis(Axis(0), linalg::norm);
        // A typical error is under half of the largest.
        halves.iter().for_each(|&j| geometry.rounding[j] += 0.5 * HALF_ROUNDING * sizes[j]);
        let mut span = Span::new(&geometry);
        let Some(found) = columns.into_iter().find_map(|j| span.add(j)) else { return Ok(()) };
        let columns: Vec<usize> =
            found.weights.iter().map(|each| each.0).chain([found.column]).collect();
        let labels = columns.iter().map(|&column| statistics.names.label(column)).collect();
        Err(Error::Unidentified { columns, labels })
    }
}

/// The span of some of the columns, as a QR factorisation that grows by Gram and Schmidt's method.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    geometry: &'a Geometry,
    members: Vec<usize>,
    /// Orthonormal vectors, one for each member.
    basis: Vec<Vec<f64>>,
    /// Each member's coordinates on the basis up to its own vector.
    coordinates: Vec<Vec<f64>>,
}

/// A column's coordinates on a span's basis, and what is left of it.
struct Projection {
    coordinates: Vec<f64>,
    residual: Vec<f64>,
}

impl<'a> Span<'a> {
    pub fn new(geometry: &'a Geometry) -> Self {
        Self { geometry, members: Vec::new(), basis: Vec::new(), coordinates: Vec::new() }
    }

    pub fn holds(&self, column: usize) -> bool {
        self.combination(column, &self.project(column)).is_some()
    }

    /// Adds a column, unless the span holds it already.
    pub fn add(&mut self, column: usize) -> Option<Combination> {
        let projection = self.project(column);
        let combination = self.combination(column, &projection);
        if combination.is_none() {
            let Projection { mut coordinates, residual } = projection;
            let length = linalg::norm(&residual);
            coordinates.push(length);
            self.members.push(column);
            self.basis.push(residual.iter().map(|entry| entry / length).collect());
            self.coordinates.push(coordinates);
        }
        combination
    }

    fn project(&self, column: usize) -> Projection {
        let mut residual = self.geometry.vectors.row(column).to_vec();
        let mut coordinates = vec![0.0; self.basis.len()];
        // The second round removes the rounding of the first.
        for _ in 0..2 {
            for (vector, coordinate) in self.basis.iter().zip(&mut coordinates) {
                let along = ndarray::aview1(vector).dot(&ndarray::aview1(&residual));
                linalg::subtract_multiple(&mut residual, along, vector);
                *coordinate += along;
            }
        }
        Projection { coordinates, residual }
    }

    /// The members that add up to a column, if what is left is within all their rounding errors.
    fn combination(&self, column: usize, projection: &Projection) -> Option<Combination> {
        let Geometry { vectors, rounding, origins, has_intercept, .. } = self.geometry;
        let mut weights = projection.coordinates.clone();
        for (k, own) in self.coordinates.iter().enumerate().rev() {
            weights[k] /= own[k];
            let (earlier, weight) = weights.split_at_mut(k);
            linalg::subtract_multiple(earlier, weight[0], &own[..k]);
        }
        let mut weights: Vec<(usize, f64)> = self.members.iter().copied().zip(weights).collect();
        let error =
            rounding[column] + weights.iter().map(|&(j, w)| w.abs() * rounding[j]).sum::<f64>();
        if linalg::norm(&projection.residual) > error {
            return None;
        }
        if let (true, Some((0, _))) = (has_intercept, weights.first()) {
            let moved: f64 = weights.iter().map(|&(j, weight)| weight * origins[j]).sum();
            weights[0].1 += origins[column] - moved;
        }
        // A weight is kept only if it does more than rounding could.
        weights.retain(|&(j, weight)| weight.abs() * linalg::norm(vectors.row(j)) > error);
        Some(Combination { column, weights })
    }
}
