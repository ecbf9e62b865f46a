//! Some values of θ, each with the mean of the unknowns and a root of their covariance.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut1, Axis, concatenate, s};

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

/// The counts of points that may stand for all.
const FEWER: [usize; 3] = [16, 64, 256];

#[derive(Clone, Debug)]
pub(crate) struct Components {
    pub points: Points,
    /// Where each is among the points that these were taken from. Beside the effects, that is its forest.
    pub(super) places: Vec<usize>,
    pub noise_sds: Array1<f64>,
    pub law: NoiseLaw,
    /// A row for each of the last unknowns, and a column for each point.
    pub(super) means: Array2<f64>,
    pub(super) average: Array1<f64>,
    /// Draws have none. Neighbours that differ only in σ may share one.
    pub(super) roots: Vec<Arc<Root>>,
    /// For each point, a root of each grouped term's covariance, where it has one.
    term_roots: OnceLock<Vec<Vec<Vec<f64>>>>,
    /// Some of the points, at each of the [`FEWER`] counts.
    fewer: [OnceLock<Box<Self>>; FEWER.len()],
}

/// The unknowns at one point.
#[derive(Clone)]
struct Gaussian {
    mean: Vec<f64>,
    root: Arc<Root>,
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

/// The points, in runs that have one Gaussian but for σ.
fn runs_of<'a>(solver: &Solver, points: &'a Points) -> Vec<Vec<&'a [f64]>> {
    let terms = solver.layout.term_parameters();
    let are_alike =
        |a: &&[f64], b: &&[f64]| solver.follows_terms_alone() && a[..terms] == b[..terms];
    Vec::from_iter(points.iter()).chunk_by(are_alike).map(<[_]>::to_vec).collect()
}

/// Each run's value, once for each of its points.
fn repeated<T: Clone>(runs: &[Vec<&[f64]>], values: impl IntoIterator<Item = T>) -> Vec<T> {
    runs.iter().zip(values).flat_map(|(run, value)| vec![value; run.len()]).collect()
}

/// Moves and stretches some equally likely values to the mean and the sd of all.
fn match_moments(
    mut some: ArrayViewMut1<'_, f64>,
    all: ArrayView1<'_, f64>,
    weights: &Array1<f64>,
) {
    let mean = all.dot(weights);
    let sd = (&all - mean).pow2().dot(weights).sqrt();
    let own_mean = some.sum() / some.len() as f64;
    let own_sd = some.std(0.0);
    let stretch = if own_sd > 0.0 { sd / own_sd } else { 0.0 };
    some.mapv_inplace(|value| mean + stretch * (value - own_mean));
}

impl Components {
    fn new(layout: &Layout, points: Points, means: Array2<f64>, roots: Vec<Arc<Root>>) -> Self {
        let (noise_sds, law) = layout.noise_at(&points.values);
        // About the first, a large level costs the mean no digits.
        let average = |row: ArrayView1<'_, f64>| row[0] + (&row - row[0]).dot(&points.weights);
        let average = means.rows().into_iter().map(average).collect();
        Self {
            places: (0..points.len()).collect(),
            points,
            noise_sds,
            law,
            means,
            average,
            roots,
            term_roots: OnceLock::new(),
            fewer: Default::default(),
        }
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
            let eliminated = &known.at(point)?.eliminated;
            let solved = solver.solve(&eliminated.left, point, &[])?;
            let coefficients =
                solver.coefficients.whitened(solved.solve(&mut || 0.0), &solver.whitening);
            let root = eliminated.root(&solver.coefficients.root(&solved, &solver.whitening));
            Some(Gaussian {
                mean: eliminated.solve_corner(&coefficients, &mut || 0.0),
                root: root.into(),
            })
        };
        let runs = runs_of(solver, &points);
        let gaussians = repeated(&runs, runs.iter().map(|run| gaussian(run[0])));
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
            Some(Gaussian {
                mean: solver.unknowns(system, &factored, &mut || 0.0),
                root: root.into(),
            })
        };
        let runs = runs_of(solver, &points);
        let found = linalg::map(&runs, |run| gaussian(run[0]));
        Self::of_solved(&solver.layout, &points, repeated(&runs, found))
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

    /// Ever more of the points, for as long as they are far fewer than all.
    pub(super) fn fewer(&self, layout: &Layout) -> impl Iterator<Item = &Self> {
        let levels = FEWER.iter().zip(&self.fewer).filter(|&(count, _)| 2 * count <= self.len());
        levels.map(move |(&count, kept)| &**kept.get_or_init(|| self.sample(layout, count).into()))
    }

    /// Equally likely points at even quantiles of σ, whose errors' parameters have the moments of all.
    fn sample(&self, layout: &Layout, count: usize) -> Self {
        let weights = &self.points.weights;
        let mut by_noise: Vec<usize> = (0..self.len()).collect();
        by_noise.sort_by(|&a, &b| self.noise_sds[a].total_cmp(&self.noise_sds[b]));
        let mut chosen = Vec::new();
        let mut passed = 0.5;
        for k in by_noise {
            passed += count as f64 * weights[k];
            chosen.resize(passed as usize, k);
        }

        let mut ln_sds = self.noise_sds.select(Axis(0), &chosen).ln();
        match_moments(ln_sds.view_mut(), self.noise_sds.ln().view(), weights);
        let mut law = self.law.select(&chosen);
        if let Some(some) = &mut law.degrees_of_freedom
            && let Some(all) = &self.law.degrees_of_freedom
        {
            // A quantile is nearly straight in 1/ν, so that only its mean matters.
            *some *= some.recip().sum() / some.len() as f64 / all.recip().dot(weights);
        }
        if let Some(some) = &mut law.spread
            && let Some(all) = &self.law.spread
        {
            for (some, all) in some.slopes.columns_mut().into_iter().zip(all.slopes.columns()) {
                match_moments(some, all, weights);
            }
        }

        let points = Points::equally_likely(linalg::gather(self.points.values.view(), &chosen));
        let means = linalg::row_major(&self.means.select(Axis(1), &chosen));
        let roots = chosen.iter().filter_map(|&k| self.roots.get(k).cloned()).collect();
        Self {
            noise_sds: ln_sds.exp(),
            law,
            places: chosen,
            ..Self::new(layout, points, means, roots)
        }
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
        let multiples = &shares * &self.noise_sds / unit;
        let mut start = 0;
        for run in self.roots.chunk_by(Arc::ptr_eq) {
            let multiple = linalg::norm(multiples.slice(s![start..start + run.len()]));
            linalg::stack(&mut rows, &(&run[0].corner.t() * multiple));
            start += run.len();
        }
        Moments {
            mean: self.average.clone(),
            root: rows.reversed_axes(),
            noise_sd: self.root_mean_square(&self.noise_sds),
            are_exact: false,
        }
    }
}
