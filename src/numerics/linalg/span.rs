//! The lengths of a matrix's columns and the angles between them, to tell which are spanned by
//! which others.

use ndarray::{Array2, s};

use crate::numerics::linalg;

pub(crate) struct Geometry {
    /// One vector a row, with the cross-products of the columns about their origins.
    pub vectors: Array2<f64>,
    /// How much of each may be rounding error.
    pub rounding: Vec<f64>,
    /// The multiple of the first column, an intercept, that was taken off each.
    pub origins: Vec<f64>,
    pub has_intercept: bool,
    /// Whether each was 0 in every row, before any effects were swept out of it.
    pub is_zero: Vec<bool>,
}

/// A column, and the others with the weights that add up to it.
pub(crate) struct Combination {
    pub column: usize,
    pub weights: Vec<(usize, f64)>,
}

impl Geometry {
    pub fn is_zero(&self, column: usize) -> bool {
        self.is_zero[column]
    }

    pub fn is_constant(&self, column: usize) -> bool {
        let not_constant = self.vectors.slice(s![column, usize::from(self.has_intercept)..]);
        linalg::norm(not_constant) <= self.rounding[column]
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
        if *has_intercept && let Some((0, _)) = weights.first() {
            let moved: f64 = weights.iter().map(|&(j, weight)| weight * origins[j]).sum();
            let (_, of_intercept) = &mut weights[0];
            *of_intercept += origins[column] - moved;
        }
        // A weight is kept only if it does more than rounding could.
        weights.retain(|&(j, weight)| weight.abs() * linalg::norm(vectors.row(j)) > error);
        Some(Combination { column, weights })
    }
}
