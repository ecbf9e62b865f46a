//! A normal prior that is independent of an unknown σ².
//!
//! Given σ² the posterior is normal, and one decomposition gives all those normals at once. What is
//! left is a smooth integral over ln σ², which the trapezoid rule takes to rounding error.

mod density;
mod lattice;
mod noise_law;
mod pencil;

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, Axis, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use self::density::NoiseDensity;
use self::lattice::Lattice;
use self::noise_law::NoiseLaw;
use self::pencil::Pencil;
use super::scale::{Scale, times};
use super::solution::{Solution, Uncertainty, gram_times};
use crate::error::{Error, Result};
use crate::likelihood::NoisePrior;
use crate::linalg::{self, Factor};
use crate::marginal::{Component, Marginal, NormalMixture, Positive};
use crate::prior::Belief;
use crate::real::Real;
use crate::statistics::Statistics;

/// The decomposition is redone if ln σ² at the mode is further than this from the reference.
const MAX_DRIFT: f64 = 12.0;

/// The whitened error is η = σ₀·Vθ, where given t = σ²/σ₀² the θₖ are independent normals.
#[derive(Debug)]
pub(crate) struct Mixture {
    /// σ₀
    reference: f64,
    /// V
    basis: Array2<f64>,
    density: NoiseDensity,
    lattice: Lattice,
    /// E(θ | t) at each node, nodes × p. It averages to 0.
    means: Array2<f64>,
    /// Var(θ | t) at each node, nodes × p.
    variances: Array2<f64>,
    /// √E Var(θₖ | t), which along a flat direction may be infinite.
    within: Array1<f64>,
    /// A triangle T with TᵀT = Cov E(θ | t).
    between: Array2<f64>,
}

/// The normal distributions of some linear functions of β at each node of the quadrature.
struct Conditionals {
    /// Their means less the overall mean, over σ₀: functions × nodes.
    offsets: Array2<f64>,
    /// Their variances over σ₀²: functions × nodes.
    variances: Array2<f64>,
}

impl Mixture {
    pub(super) fn solve(
        prior: &Belief,
        noise: NoisePrior,
        statistics: &Statistics,
        degrees_of_freedom: f64,
    ) -> Result<Solution> {
        let mut reference = first_reference(noise, statistics, degrees_of_freedom);
        for _ in 0..24 {
            let mut solution =
                Solution::stacked(prior, reference, statistics, Scale::known(reference))?;
            let Pencil { basis, directions, residual } = Pencil::new(prior, statistics, &solution)?;
            let residual = noise.add_residual(residual) / reference;
            let density = NoiseDensity::new(directions, residual, degrees_of_freedom)?;
            let modes = density.modes();
            if modes[0].abs() > MAX_DRIFT {
                reference *= (0.5 * modes[0]).exp();
                continue;
            }
            let lattice = Lattice::new(&density, &modes)?;
            let (mixture, mut shift) = Self::new(reference, basis, density, lattice);
            linalg::solve_triangular(&solution.factor.r, &mut shift);
            linalg::subtract_multiple(&mut solution.shifted, -reference, &shift);
            solution.uncertainty = Uncertainty::Mixture(Arc::new(mixture));
            return Ok(solution);
        }
        Err(Error::NotConverged { method: "the search for the mode of the noise variance" })
    }

    /// Also returns V·E(θ), which is taken out of the means.
    fn new(
        reference: f64,
        basis: Array2<f64>,
        density: NoiseDensity,
        lattice: Lattice,
    ) -> (Self, Vec<f64>) {
        let (directions, weights) = (&density.directions, aview1(&lattice.weights));
        let ratios: Vec<f64> = lattice.nodes.iter().map(|u| u.exp()).collect();
        let shape = (ratios.len(), directions.len());
        let mut means = Array2::from_shape_fn(shape, |(i, k)| directions[k].mean(ratios[i]));
        let variances = Array2::from_shape_fn(shape, |(i, k)| directions[k].variance(ratios[i]));
        let average = weights.dot(&means);
        means -= &average;
        let between = linalg::triangularize(&(&means * &weights.sqrt().insert_axis(Axis(1))));
        let (mut within, noise) = (weights.dot(&variances).sqrt(), lattice.moments(1.0).0.sqrt());
        within
            .iter_mut()
            .zip(directions)
            .filter(|(_, d)| d.is_flat())
            .for_each(|(sd, _)| *sd = noise);
        let shift = basis.dot(&average).to_vec();
        (Self { reference, basis, density, lattice, means, variances, within, between }, shift)
    }

    pub fn degrees_of_freedom(&self) -> f64 {
        2.0 * self.density.tail_rate
    }

    /// ln ∫ of the noise prior's kernel times the likelihood's factors that depend on σ.
    pub fn ln_integral(&self) -> f64 {
        self.lattice.ln_integral + self.density.ln_constant()
            - self.degrees_of_freedom() * self.reference.ln()
    }

    /// √E(σ²), which may be infinite.
    pub fn noise_sd(&self) -> f64 {
        self.reference * self.lattice.moments(1.0).0.sqrt()
    }

    /// The distribution of σ² to this power.
    pub fn noise(&self, power: f64) -> Marginal<f64> {
        let law = NoiseLaw::new(self.density.clone(), self.lattice.clone());
        Marginal::new(0.0, self.reference.powf(2.0 * power), Positive { law, power })
    }

    /// σ₀, and for each node ln(σ²/σ₀²) and the logarithm of its weight.
    pub fn nodes(&self) -> (f64, &[f64], &[f64]) {
        (self.reference, &self.lattice.nodes, &self.lattice.ln_weights)
    }

    /// whitened·V. Rounding error along flat directions is removed, since their variance may be
    /// infinite while that of a function that avoids them is not.
    fn loadings(&self, whitened: &ArrayRef2<f64>) -> Array2<f64> {
        let mut loadings = whitened.dot(&self.basis);
        for mut row in loadings.rows_mut() {
            let negligible = 1e-10 * linalg::norm(&row);
            for (loading, direction) in row.iter_mut().zip(&self.density.directions) {
                if direction.is_flat() && loading.abs() < negligible {
                    *loading = 0.0;
                }
            }
        }
        loadings
    }

    /// Hands `visit` each row's index and its [`Conditionals`].
    pub fn for_each_row<F: Real>(
        &self,
        factor: &Factor,
        x: &ArrayRef2<F>,
        mut visit: impl FnMut(usize, ArrayView1<'_, f64>, ArrayView1<'_, f64>),
    ) {
        const BLOCK_ROWS: usize = 256;
        for (block, rows) in x.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate() {
            let Conditionals { offsets, variances } =
                self.conditionals(&linalg::whiten(factor, rows));
            (0..rows.nrows())
                .for_each(|i| visit(block * BLOCK_ROWS + i, offsets.row(i), variances.row(i)));
        }
    }

    fn conditionals(&self, whitened: &ArrayRef2<f64>) -> Conditionals {
        let loadings = self.loadings(whitened);
        let variances = loadings.pow2().dot(&self.variances.t());
        Conditionals { offsets: loadings.dot(&self.means.t()), variances }
    }

    /// The standard deviation of each entry of whitened·η.
    pub fn sds(&self, whitened: &ArrayRef2<f64>) -> Vec<f64> {
        let mut within = self.loadings(whitened);
        let between = within.dot(&self.between.t());
        within.zip_mut_with(&self.within, |loading, sd| *loading = times(*loading, *sd));
        let rows = within.rows().into_iter().zip(between.rows());
        rows.map(|(within, between)| {
            // Only overflow makes a NaN here, and `min` turns it into infinity.
            (self.reference * linalg::norm(within).hypot(linalg::norm(between))).min(f64::INFINITY)
        })
        .collect()
    }

    /// The distribution of mean + whitenedᵀη + noise_multiple·ε.
    pub fn marginal(&self, mean: f64, whitened: &[f64], noise_multiple: f64) -> Marginal<f64> {
        let size = linalg::norm(whitened).hypot(noise_multiple);
        if size == 0.0 {
            return Marginal::point(mean);
        }
        let (unit, noise) =
            ((&aview1(whitened) / size).insert_axis(Axis(0)), noise_multiple / size);
        let Conditionals { offsets, variances } = self.conditionals(&unit);
        let component = |(i, (&weight, u)): (usize, (&f64, &f64))| {
            let sd = (variances[[0, i]] + noise * noise * u.exp()).sqrt();
            Component { weight, mean: offsets[[0, i]], sd }
        };
        let nodes = self.lattice.weights.iter().zip(&self.lattice.nodes);
        let noise_sd = if noise > 0.0 { noise * self.noise_sd() } else { 0.0 };
        let sd = self.sds(&unit)[0].hypot(noise_sd) / self.reference;
        let components = nodes.enumerate().map(component).collect();
        Marginal::new(mean, self.reference * size, NormalMixture { components, sd })
    }

    /// The covariance of whitened·η.
    pub fn covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        let loadings = self.loadings(whitened);
        let (wild, tame): (Vec<usize>, Vec<usize>) =
            (0..self.within.len()).partition(|&k| self.within[k].is_infinite());
        let root = loadings.select(Axis(1), &tame).dot(&self.covariance_root(&tame).t());
        let mut covariance = gram_times(&root, self.reference);
        if !wild.is_empty() {
            let infinite = gram_times(&loadings.select(Axis(1), &wild), f64::INFINITY);
            covariance.zip_mut_with(&infinite, |entry, &wild| {
                *entry = if wild == 0.0 { *entry } else { wild }
            });
        }
        covariance
    }

    /// columns·Cov(η)⁻¹·columnsᵀ
    pub fn precision(&self, columns: &Array2<f64>) -> Array2<f64> {
        let tame: Vec<usize> =
            (0..self.within.len()).filter(|&k| self.within[k].is_finite()).collect();
        let inverse = linalg::invert_triangular(&self.covariance_root(&tame));
        let root = columns.dot(&self.basis.select(Axis(1), &tame)).dot(&inverse);
        gram_times(&root, self.reference.recip())
    }

    /// A triangle T with TᵀT = Cov θ, over these directions.
    fn covariance_root(&self, directions: &[usize]) -> Array2<f64> {
        let mut root = Array2::from_diag(&self.within.select(Axis(0), directions));
        linalg::stack(&mut root, &self.between.select(Axis(1), directions));
        root
    }

    /// Whitened prior rows times V·E Var(θ | t)·Vᵀ: their pull on η, averaged over σ².
    pub fn average_pull(&self, whitened: &Array2<f64>) -> Array2<f64> {
        let directions = self.within.iter().zip(&self.density.directions);
        let variances: Array1<f64> =
            directions.map(|(sd, d)| if d.is_flat() { 0.0 } else { sd * sd }).collect();
        (whitened.dot(&self.basis) * variances).dot(&self.basis.t())
    }

    /// Writes a draw of η, and returns the σ that goes with it.
    pub fn draw_error(&self, rng: &mut dyn Rng, error: &mut [f64]) -> f64 {
        let node = self.lattice.draw(rng);
        error.fill(0.0);
        for (k, direction) in self.basis.columns().into_iter().enumerate() {
            let deviation = self.variances[[node, k]].sqrt() * rng.sample::<f64, _>(StandardNormal);
            let theta = self.means[[node, k]] + deviation;
            ndarray::aview_mut1(error).scaled_add(self.reference * theta, &direction);
        }
        self.reference * (0.5 * self.lattice.nodes[node]).exp()
    }
}

/// A guess at σ from least squares, kept clear of rounding error.
fn first_reference(noise: NoisePrior, statistics: &Statistics, degrees_of_freedom: f64) -> f64 {
    let response = linalg::norm(statistics.factor.r.column(statistics.columns()));
    let residual = noise.add_residual(statistics.factor.residual_norm()).max(1e-6 * response);
    if residual > 0.0 { residual / degrees_of_freedom.max(1.0).sqrt() } else { 1.0 }
}
