//! The mixture on its principal axes, where any number of questions are cheap.

use ndarray::{Array1, Array2, ArrayRef2, Axis, aview1};

use super::direction::Direction;
use super::grid::NoiseGrid;
use crate::numerics::linalg;
use crate::numerics::linalg::{gram_times, times};

/// A loading below this share of its row's norm is rounding error.
const LOADING_ROUNDING: f64 = 1e-10;

/// The whitened error is η = σ₀·Vθ, where given t = σ²/σ₀² the θₖ are independent normals.
#[derive(Debug)]
pub(super) struct Axes {
    /// σ₀
    reference: f64,
    /// V
    basis: Array2<f64>,
    directions: Vec<Direction>,
    /// E(θ | t) at each node, nodes × p. It averages to 0.
    means: Array2<f64>,
    /// Var(θ | t) at each node, nodes × p.
    variances: Array2<f64>,
    /// √E Var(θₖ | t), which along a flat direction may be infinite.
    within: Array1<f64>,
    /// A triangle T with TᵀT = Cov E(θ | t).
    between: Array2<f64>,
}

impl Axes {
    /// Also returns V·E(θ), which is taken out of the means.
    pub fn new(
        reference: f64,
        basis: Array2<f64>,
        directions: Vec<Direction>,
        grid: &NoiseGrid,
    ) -> (Self, Vec<f64>) {
        let weights = aview1(&grid.weights);
        let ratios = &grid.ratios;
        let shape = (ratios.len(), directions.len());
        let mut means = Array2::from_shape_fn(shape, |(i, k)| directions[k].mean(ratios[i]));
        let variances = Array2::from_shape_fn(shape, |(i, k)| directions[k].variance(ratios[i]));
        let average = weights.dot(&means);
        means -= &average;
        let between = linalg::triangularize(&(&means * &weights.sqrt().insert_axis(Axis(1))));
        let mut within = weights.dot(&variances).sqrt();
        let noise = grid.mean(1.0).sqrt();
        for (sd, direction) in within.iter_mut().zip(&directions) {
            if direction.is_flat() {
                *sd = noise;
            }
        }
        let shift = basis.dot(&average).to_vec();
        (Self { reference, basis, directions, means, variances, within, between }, shift)
    }

    /// whitened·V. Rounding error along flat directions is removed, since their variance may be
    /// infinite while that of a function that avoids them is not.
    pub fn loadings(&self, whitened: &ArrayRef2<f64>) -> Array2<f64> {
        let mut loadings = whitened.dot(&self.basis);
        for mut row in loadings.rows_mut() {
            let negligible = LOADING_ROUNDING * linalg::norm(&row);
            for (loading, direction) in row.iter_mut().zip(&self.directions) {
                if direction.is_flat() && loading.abs() < negligible {
                    *loading = 0.0;
                }
            }
        }
        loadings
    }

    /// The means and variances of functions with these loadings, over σ₀: functions × nodes.
    pub fn conditionals(&self, loadings: &ArrayRef2<f64>) -> (Array2<f64>, Array2<f64>) {
        (loadings.dot(&self.means.t()), loadings.pow2().dot(&self.variances.t()))
    }

    /// The same at one node, with a root of their covariance in place of the variances.
    pub fn joint_conditional(
        &self,
        loadings: &Array2<f64>,
        node: usize,
    ) -> (Array1<f64>, Array2<f64>) {
        let root = loadings * self.variances.row(node).sqrt();
        (loadings.dot(&self.means.row(node)), root.reversed_axes())
    }

    /// The standard deviation of functions with these loadings.
    pub fn sds(&self, mut within: Array2<f64>) -> Vec<f64> {
        let between = within.dot(&self.between.t());
        within.zip_mut_with(&self.within, |loading, sd| *loading = times(*loading, *sd));
        let rows = within.rows().into_iter().zip(between.rows());
        rows.map(|(within, between)| {
            // Only overflow makes a NaN here, and `min` turns it into infinity.
            (self.reference * linalg::norm(within).hypot(linalg::norm(between))).min(f64::INFINITY)
        })
        .collect()
    }

    /// The covariance of whitened·η.
    pub fn covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        let loadings = self.loadings(whitened);
        let (unbounded, finite): (Vec<usize>, Vec<usize>) =
            (0..self.within.len()).partition(|&k| self.within[k].is_infinite());
        let root = loadings.select(Axis(1), &finite).dot(&self.covariance_root(&finite).t());
        let mut covariance = gram_times(&root, self.reference);
        if !unbounded.is_empty() {
            let infinite = gram_times(&loadings.select(Axis(1), &unbounded), f64::INFINITY);
            covariance.zip_mut_with(&infinite, |entry, &unbounded| {
                *entry = if unbounded == 0.0 { *entry } else { unbounded }
            });
        }
        covariance
    }

    /// columns·Cov(η)⁻¹·columnsᵀ
    pub fn precision(&self, columns: &Array2<f64>) -> Array2<f64> {
        let finite: Vec<usize> =
            (0..self.within.len()).filter(|&k| self.within[k].is_finite()).collect();
        let inverse = linalg::invert_triangular(&self.covariance_root(&finite));
        let root = columns.dot(&self.basis.select(Axis(1), &finite)).dot(&inverse);
        gram_times(&root, self.reference.recip())
    }

    /// A triangle T with TᵀT = Cov θ, over these directions.
    fn covariance_root(&self, directions: &[usize]) -> Array2<f64> {
        let mut root = Array2::from_diag(&self.within.select(Axis(0), directions));
        linalg::stack(&mut root, &self.between.select(Axis(1), directions));
        root
    }

    /// Whitened prior rows times V·E Var(θ | t)·Vᵀ.
    pub fn times_mean_covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        let directions = self.within.iter().zip(&self.directions);
        let variances: Array1<f64> =
            directions.map(|(sd, d)| if d.is_flat() { 0.0 } else { sd * sd }).collect();
        (whitened.dot(&self.basis) * variances).dot(&self.basis.t())
    }

    /// Turns standard normals into a draw of η/σ₀ at one node.
    pub fn draw(&self, node: usize, normals: &mut [f64]) {
        let theta = &self.variances.row(node).sqrt() * &aview1(normals) + self.means.row(node);
        ndarray::aview_mut1(normals).assign(&self.basis.dot(&theta));
    }
}
