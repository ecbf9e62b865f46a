//! The quick way, for when the rows leave σ within a few orders of magnitude.
//!
//! Let S be the prior's share of the whitened precision at σ₀, and w = 1/t. Given t the precision
//! is M = wI + (1 − w)S, and the mean is (w − 1)·M⁻¹g, where g is the data's pull. In a basis where
//! S is tridiagonal each node costs O(p), as it would on the principal axes, and that basis takes a
//! tenth of the time to find. S is known only to an absolute rounding error, which t multiplies.

use ndarray::{Array1, Array2, Axis, aview1};

use super::direction::Direction;
use super::lattice::Lattice;
use crate::numerics::linalg;
use crate::numerics::linalg::Tridiagonal;
use crate::posterior::stacked::Stacked;
use crate::prior::Belief;

#[derive(Debug)]
pub(super) struct Band {
    /// S
    pub share: Tridiagonal,
    /// g, in the same basis.
    pull: Vec<f64>,
    /// The prior's sum of squares at the mean for σ₀.
    pub prior_squares: f64,
}

impl Band {
    /// `solution` is the posterior given σ = σ₀.
    pub fn new(prior: &Belief, solution: &Stacked) -> Option<Self> {
        let apart = (Array1::from(solution.mean()) - aview1(&prior.mean)).insert_axis(Axis(1));
        let residuals = prior.times(1.0, apart).remove_axis(Axis(1));
        let rows = prior.times(solution.multiple, solution.factor.inverse_root());
        let mut pull = vec![0.0; rows.ncols()];
        for (row, &residual) in rows.rows().into_iter().zip(&residuals) {
            ndarray::aview_mut1(&mut pull).scaled_add(residual, &row);
        }
        if !pull.iter().all(|entry| entry.is_finite()) {
            return None;
        }
        let share = Tridiagonal::new(linalg::cross_products(&rows))?;
        share.rotate(&mut pull);
        Some(Self { share, pull, prior_squares: residuals.dot(&residuals) })
    }

    fn links(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        let entries = self.share.diagonal.iter().zip(&self.share.off_diagonal);
        entries.zip(&self.pull).map(|((&diagonal, &off), &pull)| (diagonal, off, pull))
    }

    /// ln det M and gᵀM⁻¹g, by M = LDLᵀ.
    pub fn determinant_and_squares(&self, w: f64) -> (f64, f64) {
        let (mut ln, mut product, mut squares, mut reciprocal, mut z) = (0.0, 1.0, 0.0, 0.0, 0.0);
        for (k, (diagonal, off, pull)) in self.links().enumerate() {
            let off = (1.0 - w) * off;
            let pivot = w + (1.0 - w) * diagonal - off * off * reciprocal;
            (z, reciprocal) = (pull - off * reciprocal * z, pivot.recip());
            squares += z * z * reciprocal;
            product *= pivot;
            if k % 32 == 31 {
                (ln, product) = (ln + product.ln(), 1.0);
            }
        }
        (ln + product.ln(), squares)
    }

    /// The derivative of ln det M in w; gᵀM⁻¹g; and its derivative.
    pub fn derivatives(&self, w: f64) -> (f64, f64, f64) {
        let (mut d_ln, mut squares, mut d_squares) = (0.0, 0.0, 0.0);
        let (mut reciprocal, mut d_pivot, mut z, mut d_z) = (0.0, 0.0, 0.0, 0.0);
        for (diagonal, off, pull) in self.links() {
            let multiplier = (1.0 - w) * off * reciprocal;
            let d_multiplier = (-off - multiplier * d_pivot) * reciprocal;
            d_pivot = 1.0 - diagonal - d_multiplier * (1.0 - w) * off + multiplier * off;
            reciprocal = (w + (1.0 - w) * (diagonal - multiplier * off)).recip();
            (z, d_z) = (pull - multiplier * z, -d_multiplier * z - multiplier * d_z);
            d_ln += d_pivot * reciprocal;
            squares += z * z * reciprocal;
            d_squares += z * (2.0 * d_z - z * d_pivot * reciprocal) * reciprocal;
        }
        (d_ln, squares, d_squares)
    }

    /// The principal axes, as columns, and what the data and the prior say along each.
    pub fn diagonalize(&self) -> (Array2<f64>, Vec<Direction>) {
        let (size, share) = (self.pull.len(), &self.share);
        let entry = |(i, j): (usize, usize)| match i.abs_diff(j) {
            0 => share.diagonal[i],
            1 => share.off_diagonal[i.max(j)],
            _ => 0.0,
        };
        let (values, vectors) =
            linalg::symmetric_eigen(&Array2::from_shape_fn((size, size), entry))
                .expect("the iteration converges on any finite tridiagonal matrix");
        let pulls = aview1(&self.pull).dot(&vectors);
        let mut axes = vectors.t().as_standard_layout().into_owned();
        let mut rows: Vec<_> = linalg::entries_mut(&mut axes).chunks_exact_mut(size).collect();
        linalg::for_each(&mut rows, &|axis| share.rotate_back(axis));
        (
            axes.reversed_axes(),
            values
                .into_iter()
                .zip(pulls)
                .map(|(share, pull)| Direction::of_share(share, pull))
                .collect(),
        )
    }
}

/// M = LDLᵀ and the mean at every node. Each table is p × nodes, so that nodes go side by side.
#[derive(Debug)]
pub(super) struct BandTables {
    multipliers: Array2<f64>,
    /// D⁻¹
    variances: Array2<f64>,
    /// They average to 0.
    means: Array2<f64>,
}

impl BandTables {
    /// Also returns the average that is taken out of the means.
    pub fn new(band: &Band, Lattice { ratios, weights, .. }: &Lattice) -> (Self, Vec<f64>) {
        let (size, count) = (band.pull.len(), ratios.len());
        let ws: Vec<f64> = ratios.iter().map(|t| t.recip()).collect();
        let [mut multipliers, mut variances, mut means] =
            [(); 3].map(|()| Array2::zeros((size, count)));
        let [ls, vs, ms] = [&mut multipliers, &mut variances, &mut means].map(linalg::entries_mut);
        let (mut reciprocals, mut zs) = (vec![0.0; count], vec![0.0; count]);
        for (k, (diagonal, off, pull)) in band.links().enumerate() {
            let (ls, ms) = (&mut ls[k * count..][..count], &mut ms[k * count..][..count]);
            for i in 0..count {
                ls[i] = (1.0 - ws[i]) * off * reciprocals[i];
                reciprocals[i] = (ws[i] + (1.0 - ws[i]) * (diagonal - ls[i] * off)).recip();
                zs[i] = pull - ls[i] * zs[i];
                ms[i] = (ws[i] - 1.0) * zs[i] * reciprocals[i];
            }
            vs[k * count..][..count].copy_from_slice(&reciprocals);
        }
        for k in (1..size).rev() {
            let (earlier, later) = ms[(k - 1) * count..].split_at_mut(count);
            for ((mean, later), l) in earlier.iter_mut().zip(later).zip(&ls[k * count..]) {
                *mean -= l * *later;
            }
        }
        let average = means.dot(&aview1(weights)).to_vec();
        means.rows_mut().into_iter().zip(&average).for_each(|(mut row, &average)| row -= average);
        (Self { multipliers, variances, means }, average)
    }

    /// The mean and variance at each node of a function with these loadings.
    pub fn conditionals(&self, loadings: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let count = self.means.ncols();
        let (mut offsets, mut variances, mut zs) =
            (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
        for (k, loading) in loadings.iter().enumerate() {
            let [ls, vs, ms] = [&self.multipliers, &self.variances, &self.means]
                .map(|table| &linalg::entries(table)[k * count..][..count]);
            for i in 0..count {
                zs[i] = loading - ls[i] * zs[i];
                variances[i] += zs[i] * zs[i] * vs[i];
                offsets[i] += loading * ms[i];
            }
        }
        (offsets, variances)
    }

    /// Turns standard normals into a draw at one node.
    pub fn draw(&self, node: usize, normals: &mut [f64]) {
        let mut carried = 0.0;
        for (k, entry) in normals.iter_mut().enumerate().rev() {
            let deviation = *entry * self.variances[[k, node]].sqrt() - carried;
            (*entry, carried) =
                (self.means[[k, node]] + deviation, self.multipliers[[k, node]] * deviation);
        }
    }
}
