//! Some values of θ, each with the mean of the unknowns and a root of their covariance.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};

use super::{Points, Values};
use crate::error::{Error, Result};
use crate::inference::chains::Run;
use crate::inference::gaussian::{Reductions, Root, Solver};
use crate::inference::layout::{Layout, PlacedTerm};
use crate::numerics::linalg;
use crate::predict::NoiseLaw;

/// The dense unknowns' Gaussians together hold about this many numbers, within these counts.
const DENSE_NUMBERS: usize = 1 << 22;
const DENSE_COUNT: Range<usize> = 16..2048;

/// Those of a chain's points each need a factor of their own, and get about this many nanoseconds in
/// all, within these counts.
const CHAIN_TIME: f64 = 3e7;
const CHAIN_COUNT: Range<usize> = 128..512;

/// The same for all the unknowns. A model so large that it gets the fewest has tight scales.
const FULL_NUMBERS: usize = 1 << 24;
const FULL_COUNT: Range<usize> = 12..512;

/// Past this many columns, a triangle of the draws costs more than the predictions that it speeds.
const MAX_TRIANGLE: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Components {
    pub points: Points,
    pub noise_sds: Array1<f64>,
    pub law: NoiseLaw,
    /// A row for each of the last unknowns, and a column for each point.
    pub(super) means: Array2<f64>,
    pub(super) average: Array1<f64>,
    /// Draws have none.
    pub(super) roots: Vec<Root>,
    /// For each point, a root of each grouped term's covariance, where it has one.
    term_roots: OnceLock<Vec<Vec<Vec<f64>>>>,
}

/// The unknowns at one point.
struct Gaussian {
    mean: Vec<f64>,
    root: Root,
}

/// The first two moments of the dense unknowns and of σ.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    pub mean: Array1<f64>,
    /// Their covariance is root·rootᵀ, where it exists.
    pub root: Array2<f64>,
    /// √E(σ²), if it exists.
    pub noise_sd: f64,
    pub are_exact: bool,
}

impl Components {
    fn new(layout: &Layout, points: Points, means: Array2<f64>, roots: Vec<Root>) -> Self {
        let (noise_sds, law) = layout.noise_at(&points.values);
        // About the first, a large level costs the mean no digits.
        let average = |row: ArrayView1<'_, f64>| row[0] + (&row - row[0]).dot(&points.weights);
        let average = means.rows().into_iter().map(average).collect();
        Self { points, noise_sds, law, means, average, roots, term_roots: OnceLock::new() }
    }

    /// `draws` has one a row.
    pub(super) fn of_draws(layout: &Layout, points: Array2<f64>, draws: &Array2<f64>) -> Self {
        Self::new(layout, Points::equally_likely(points), linalg::row_major(&draws.t()), Vec::new())
    }

    /// Those of these draws that the run kept the effects of.
    pub(super) fn with_drawn_effects(&self, layout: &Layout, run: &Run) -> Self {
        let kept = run.thinned_draws();
        let effects = run.thinned.slice(s![.., ..layout.effects()]);
        let means = concatenate![Axis(0), effects.t(), self.means.select(Axis(1), &kept)];
        Self::new(layout, self.points.select(&kept), linalg::row_major(&means), Vec::new())
    }

    pub(super) fn of_dense_gaussians(
        solver: &Solver,
        values: &Values,
        known: &Reductions<'_>,
    ) -> Result<Self> {
        let width = solver.products.width() - 1;
        let count = (DENSE_NUMBERS / (width * width)).clamp(DENSE_COUNT.start, DENSE_COUNT.end);
        let points = match values {
            Values::Lattice(lattice) => Points::of_weighted(lattice.nodes()).thinned(count),
            Values::Chains(run) => {
                let affordable = (CHAIN_TIME / solver.joint()?.system.cost()) as usize;
                let count = count.min(affordable.clamp(CHAIN_COUNT.start, CHAIN_COUNT.end));
                Points::equally_likely(run.points.clone()).thinned(count)
            }
            Values::Independent => return Err(Error::PerfectFit),
        };
        let gaussian = |point: &[f64]| {
            let eliminated = known.at(point)?;
            let solved = solver.solve(&eliminated.left, point, &[])?;
            let coefficients =
                solver.coefficients.whitened(solved.solve(&mut || 0.0), &solver.whitening);
            let root = eliminated.root(&solver.coefficients.root(&solved, &solver.whitening));
            Some(Gaussian { mean: eliminated.solve_corner(&coefficients, &mut || 0.0), root })
        };
        let gaussians: Vec<_> = points.iter().map(gaussian).collect();
        if gaussians.iter().all(Option::is_none) {
            return Err(Error::PerfectFit);
        }
        Ok(Self::of_solved(&solver.layout, &points, gaussians))
    }

    /// Of all the unknowns, at some of these points, at each of which there is a factor.
    pub(super) fn of_gaussians(solver: &Solver, points: &Points) -> Self {
        let system = &solver.joint.as_ref().expect("the points were factored").system;
        let points =
            points.thinned((FULL_NUMBERS / system.size()).clamp(FULL_COUNT.start, FULL_COUNT.end));
        let gaussian = |point: &[f64]| {
            let factored = solver.factor(point, &[])?;
            let root = factored
                .eliminated
                .root(&solver.coefficients.root(&factored.solved, &solver.whitening));
            Some(Gaussian { mean: solver.unknowns(system, &factored, &mut || 0.0), root })
        };
        Self::of_solved(&solver.layout, &points, linalg::map(points.iter(), gaussian))
    }

    /// Leaves out any point at which rounding left no factor.
    fn of_solved(layout: &Layout, points: &Points, gaussians: Vec<Option<Gaussian>>) -> Self {
        let kept: Vec<usize> = (0..gaussians.len()).filter(|&k| gaussians[k].is_some()).collect();
        let gaussians: Vec<Gaussian> = gaussians.into_iter().flatten().collect();
        let shape = (gaussians[0].mean.len(), kept.len());
        let means = Array2::from_shape_fn(shape, |(j, k)| gaussians[k].mean[j]);
        let roots = gaussians.into_iter().map(|gaussian| gaussian.root).collect();
        Self::new(layout, points.select(&kept), means, roots)
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn are_drawn(&self) -> bool {
        self.roots.is_empty()
    }

    pub(super) fn term_roots(&self, layout: &Layout) -> &[Vec<Vec<f64>>] {
        self.term_roots.get_or_init(|| {
            let at = |point: &[f64]| {
                let root =
                    |placed: &PlacedTerm| placed.covariance.as_ref().map(|each| each.root(point));
                layout.grouped.iter().map(|placed| root(placed).unwrap_or_default()).collect()
            };
            self.points.iter().map(at).collect()
        })
    }

    /// What a variance among the points is multiplied by, since draws' own mean is too close to them.
    pub(super) fn inflation(&self) -> f64 {
        let count = self.len() as f64;
        if self.are_drawn() && count > 1.0 { count / (count - 1.0) } else { 1.0 }
    }

    pub(super) fn root_mean_square(&self, values: &Array1<f64>) -> f64 {
        linalg::norm(&(self.points.weights.sqrt() * values))
    }

    /// `unit` is that of the unknowns.
    pub(super) fn moments(&self, unit: f64) -> Moments {
        let shares = (&self.points.weights * self.inflation()).sqrt();
        let mut rows = (&self.means.t() - &self.average) * shares.view().insert_axis(Axis(1));
        if rows.ncols() <= MAX_TRIANGLE || !self.are_drawn() {
            rows = linalg::triangularize(&rows);
        }
        for (k, root) in self.roots.iter().enumerate() {
            let multiple = shares[k] * self.noise_sds[k] / unit;
            linalg::stack(&mut rows, &(&root.corner.t() * multiple));
        }
        Moments {
            mean: self.average.clone(),
            root: rows.reversed_axes(),
            noise_sd: self.root_mean_square(&self.noise_sds),
            are_exact: false,
        }
    }
}
