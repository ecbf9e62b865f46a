//! The quick way, for when the rows leave σ within a few orders of magnitude.
//!
//! Let S be the prior's share of the whitened precision at σ₀, and w = 1/t. Given t the precision
//! is M = wI + (1 − w)S, and the mean is (w − 1)·M⁻¹g, where g is the log likelihood's gradient.
//! In a basis where S is tridiagonal each node costs O(p), as it would on the principal axes, and
//! that basis takes a tenth of the time to find. S is known only to an absolute rounding error,
//! which t multiplies.

use ndarray::{Array1, Array2, Axis, aview1};

use super::direction::Direction;
use crate::numerics::linalg;
use crate::numerics::linalg::Tridiagonal;
use crate::posterior::stacked::Stacked;
use crate::prior::Belief;

/// So many pivots are multiplied for each logarithm. Within the band's reach they cannot overflow.
const PIVOTS_PER_LOGARITHM: usize = 32;

/// One row of S, and its entry of g.
pub(super) struct BandRow {
    pub diagonal: f64,
    /// The entry before the diagonal.
    pub off: f64,
    pub gradient: f64,
}

/// What the slope of the density needs at one w.
pub(super) struct BandSlopes {
    /// The derivative of ln det M.
    pub d_ln: f64,
    /// gᵀM⁻¹g, and its derivative.
    pub squares: f64,
    pub d_squares: f64,
}

#[derive(Debug)]
pub(super) struct Band {
    /// S
    pub share: Tridiagonal,
    /// g, in the same basis.
    gradient: Vec<f64>,
    /// The prior's sum of squares at the mean for σ₀.
    pub prior_squares: f64,
}

impl Band {
    /// `solution` is the posterior given σ = σ₀.
    pub fn new(prior: &Belief, solution: &Stacked) -> Option<Self> {
        let apart = (Array1::from(solution.mean()) - aview1(&prior.mean)).insert_axis(Axis(1));
        let residuals = prior.times(1.0, apart).remove_axis(Axis(1));
        let rows = prior.times(solution.multiple, solution.factor.inverse_root());
        let mut gradient = vec![0.0; rows.ncols()];
        for (row, &residual) in rows.rows().into_iter().zip(&residuals) {
            ndarray::aview_mut1(&mut gradient).scaled_add(residual, &row);
        }
        if !gradient.iter().all(|entry| entry.is_finite()) {
            return None;
        }
        let share = Tridiagonal::new(linalg::cross_products(&rows))?;
        share.rotate(&mut gradient);
        Some(Self { share, gradient, prior_squares: residuals.dot(&residuals) })
    }

    pub fn rows(&self) -> impl Iterator<Item = BandRow> {
        let entries = self.share.diagonal.iter().zip(&self.share.off_diagonal);
        entries.zip(&self.gradient).map(|((&diagonal, &off), &gradient)| BandRow {
            diagonal,
            off,
            gradient,
        })
    }

    /// ln det M and gᵀM⁻¹g, by M = LDLᵀ.
    pub fn determinant_and_squares(&self, w: f64) -> (f64, f64) {
        let mut ln = 0.0;
        let mut product = 1.0;
        let mut squares = 0.0;
        let mut reciprocal = 0.0;
        let mut z = 0.0;
        for (k, BandRow { diagonal, off, gradient }) in self.rows().enumerate() {
            let off = (1.0 - w) * off;
            let pivot = w + (1.0 - w) * diagonal - off * off * reciprocal;
            z = gradient - off * reciprocal * z;
            reciprocal = pivot.recip();
            squares += z * z * reciprocal;
            product *= pivot;
            if (k + 1).is_multiple_of(PIVOTS_PER_LOGARITHM) {
                ln += product.ln();
                product = 1.0;
            }
        }
        (ln + product.ln(), squares)
    }

    /// The same recurrence, differentiated in w.
    pub fn derivatives(&self, w: f64) -> BandSlopes {
        let mut d_ln = 0.0;
        let mut squares = 0.0;
        let mut d_squares = 0.0;
        let mut reciprocal = 0.0;
        let mut d_pivot = 0.0;
        let mut z = 0.0;
        let mut d_z = 0.0;
        for BandRow { diagonal, off, gradient } in self.rows() {
            let multiplier = (1.0 - w) * off * reciprocal;
            let d_multiplier = (-off - multiplier * d_pivot) * reciprocal;
            d_pivot = 1.0 - diagonal - d_multiplier * (1.0 - w) * off + multiplier * off;
            reciprocal = (w + (1.0 - w) * (diagonal - multiplier * off)).recip();
            d_z = -d_multiplier * z - multiplier * d_z;
            z = gradient - multiplier * z;
            d_ln += d_pivot * reciprocal;
            squares += z * z * reciprocal;
            d_squares += z * (2.0 * d_z - z * d_pivot * reciprocal) * reciprocal;
        }
        BandSlopes { d_ln, squares, d_squares }
    }

    /// The principal axes, as columns, and what the data and the prior say along each.
    pub fn diagonalize(&self) -> (Array2<f64>, Vec<Direction>) {
        let size = self.gradient.len();
        let share = &self.share;
        let entry = |(i, j): (usize, usize)| match i.abs_diff(j) {
            0 => share.diagonal[i],
            1 => share.off_diagonal[i.max(j)],
            _ => 0.0,
        };
        let (values, vectors) =
            linalg::symmetric_eigen(&Array2::from_shape_fn((size, size), entry))
                .expect("the iteration converges on any finite tridiagonal matrix");
        let gradients = aview1(&self.gradient).dot(&vectors);
        let mut axes = vectors.t().as_standard_layout().into_owned();
        let mut rows: Vec<_> = linalg::entries_mut(&mut axes).chunks_exact_mut(size).collect();
        linalg::for_each(&mut rows, &|axis| share.rotate_back(axis));
        let direction = |(share, gradient)| Direction::of_share(share, gradient);
        let directions = values.into_iter().zip(gradients).map(direction).collect();
        (axes.reversed_axes(), directions)
    }
}
