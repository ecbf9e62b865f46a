//! The restricted maximum likelihood estimate, to set beside lme4's and nlme's.
//!
//! As in lme4 (Bates, Mächler, Bolker and Walker 2015), σ is profiled out and the search is over the
//! entries of a root of each covariance, so a variance of 0 is an ordinary point.

use ndarray::{Array1, Array2, ArrayRef1, Axis, aview1, s};

use crate::error::{Error, Result};
use crate::inference::chains::WorkingRows;
use crate::inference::gaussian::{Coefficients, Eliminated, Solved, Solver, Spread};
use crate::inference::layout::{Covariance, PlacedTerm, Precision};
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;

/// This variance over σ², for each row of an average group, is added so that a singular covariance
/// has an inverse.
const FLOOR: f64 = 1e-9;

/// The search has converged when a step would gain less than this, and fails after so many steps.
const TOLERANCE: f64 = 1e-9;
const MAX_STEPS: usize = 200;

/// The first guess at how wide the peak is, which the search then measures.
const FIRST_SD: f64 = 0.1;

/// Derivatives are differences this many sds apart.
const SPACING: f64 = 0.01;

/// The scales that maximise the restricted likelihood, and least squares given them. No prior enters
/// it, and its standard errors take the scales as known.
#[derive(Clone, Debug, PartialEq)]
pub struct Reml {
    criterion: f64,
    coefficients: Array1<f64>,
    standard_errors: Array1<f64>,
    residual_sd: f64,
    scales: Vec<(String, f64)>,
}

impl Reml {
    /// −2 times the restricted log likelihood, as lme4 prints it.
    pub fn criterion(&self) -> f64 {
        self.criterion
    }

    /// The coefficients.
    pub fn coefficients(&self) -> Array1<f64> {
        self.coefficients.clone()
    }

    /// Their standard errors.
    pub fn standard_errors(&self) -> Array1<f64> {
        self.standard_errors.clone()
    }

    /// σ
    pub fn residual_sd(&self) -> f64 {
        self.residual_sd
    }

    /// Each sd, correlation and slope of the spread, under its hyperparameter's name.
    pub fn scales(&self) -> &[(String, f64)] {
        &self.scales
    }

    /// For a solver under a flat prior. A σ that is known stays so. `rows` are those of a spread with no
    /// correlation.
    pub(super) fn of(solver: &Solver, rows: Option<&WorkingRows>) -> Result<Self> {
        solver.joint()?;
        let search = RemlSearch::new(solver, rows);
        let mut best = search.start();
        if !best.is_empty() {
            let height = |point: &ArrayRef1<f64>| {
                search.profile(point).map_or(f64::NEG_INFINITY, |found| found.ln_likelihood)
            };
            let guess = Peak::near(best.clone(), &Array1::from_elem(best.len(), FIRST_SD));
            best = guess.climb(height, SPACING, TOLERANCE, MAX_STEPS)?.converged("REML")?.center;
        }
        let Profile { solved, noise_sd, ln_likelihood } =
            search.profile(&best).ok_or(Error::PerfectFit)?;

        let center = solver.whitening.center();
        let unwhiten = solver.whitening.root();
        let root = unwhiten.dot(&solver.coefficients.root(&solved, &solver.whitening));
        let mut values = Vec::new();
        for (placed, root) in solver.layout.terms().zip(search.roots(&best)) {
            if let Some(root) = root {
                placed.report_root(&root, noise_sd, &mut values);
            }
        }
        let names = solver.layout.covariances().flat_map(|each| each.names.clone());
        let names = names.chain(solver.layout.law_names());
        solver.layout.report_law(&search.law_at(&best), noise_sd, &mut values);
        let whitened = solved.solve(&mut || 0.0);
        let sds_over_unit = root.map_axis(Axis(1), linalg::norm);
        Ok(Self {
            criterion: -2.0 * ln_likelihood,
            coefficients: center + unwhiten.dot(&aview1(&whitened)),
            standard_errors: sds_over_unit * (noise_sd / solver.whitening.unit),
            residual_sd: noise_sd,
            scales: names.zip(values).collect(),
        })
    }
}

/// A point has each root's diagonal and then its other entries, each as the inverse hyperbolic sine
/// of its ratio to the sd that a group's rows can just see. That is a line near 0 and a logarithm far
/// from it. Then come the spread's rotated slopes, and the parameters of the errors' correlation.
struct RemlSearch<'a> {
    solver: &'a Solver,
    rows: Option<&'a WorkingRows>,
    spread: Option<&'a Spread>,
    /// Those of its slopes that are searched over. The others change nothing, and stay at 0.
    slopes: Vec<usize>,
}

struct Profile {
    solved: Solved,
    noise_sd: f64,
    ln_likelihood: f64,
}

impl<'a> RemlSearch<'a> {
    fn new(solver: &'a Solver, rows: Option<&'a WorkingRows>) -> Self {
        let of_correlated = solver.correlated.as_ref().map(|correlated| &correlated.spread);
        let spread = rows.map(|rows| &rows.spread).or(of_correlated);
        Self { solver, rows, spread, slopes: spread.map_or(Vec::new(), Spread::identified) }
    }

    /// A θ that has the error law's parameters at a point of the search.
    fn law_at(&self, point: &ArrayRef1<f64>) -> Vec<f64> {
        let layout = &self.solver.layout;
        let mut theta = vec![0.0; layout.parameters()];
        let mut values = point.slice(s![layout.term_parameters()..]).into_iter().copied();
        if let Some(spread) = self.spread {
            let mut slopes = Array1::zeros(layout.spread_parameters().len());
            for (&k, value) in self.slopes.iter().zip(&mut values) {
                slopes[k] = value;
            }
            spread.set_slopes(layout, &mut theta, &slopes);
        }
        for (k, value) in layout.correlation_parameters().zip(values) {
            theta[k] = value;
        }
        theta
    }

    fn eliminate(&self, point: &ArrayRef1<f64>) -> Option<Eliminated> {
        let solver = self.solver;
        let precision = |root: Vec<f64>| Precision::of_root(root.clone(), root.len().isqrt());
        let precisions: Vec<_> =
            self.roots(point).into_iter().map(|root| root.map(precision)).collect();
        let theta = self.law_at(point);
        let Some(rows) = self.rows else { return solver.eliminate_with(&theta, &precisions) };
        let joint = solver.joint.as_ref()?;
        let mut products = solver.products.clone();
        rows.weigh(&mut products, &rows.normal_weights(&solver.layout, &theta));
        solver.eliminate(&joint.system, joint.load(&products), &precisions)
    }

    fn visible_sd(&self, placed: &PlacedTerm) -> f64 {
        (placed.repeats() as f64 / self.solver.statistics.tally().weight).sqrt()
    }

    fn start(&self) -> Array1<f64> {
        let from = self.solver.start();
        let layout = &self.solver.layout;
        let of_law = self.slopes.len() + layout.correlation_parameters().len();
        let mut point = Array1::zeros(layout.term_parameters() + of_law);
        for placed in self.solver.layout.terms() {
            for k in placed.covariance.iter().flat_map(Covariance::sds) {
                point[k] = (from[k].exp() / self.visible_sd(placed)).asinh().max(1.0);
            }
        }
        point
    }

    /// A lower-triangular root of each term's covariance over σ², with the floor added.
    fn roots(&self, point: &ArrayRef1<f64>) -> Vec<Option<Vec<f64>>> {
        let root = |placed: &PlacedTerm| {
            let covariance = placed.covariance.as_ref()?;
            let size = covariance.size();
            let unit = self.visible_sd(placed);
            let below = (0..size).flat_map(|i| (0..i).map(move |j| [j, i]));
            let mut rows = Array2::zeros((size, size));
            let diagonal = (0..size).map(|i| [i, i]);
            for (place, k) in diagonal.chain(below).zip(covariance.range.clone()) {
                rows[place] = unit * point[k].sinh();
            }
            let mut triangle = Array2::eye(size) * (unit * FLOOR.sqrt());
            linalg::stack(&mut triangle, &rows);
            Some(triangle.t().iter().copied().collect())
        };
        self.solver.layout.terms().map(root).collect()
    }

    fn profile(&self, point: &ArrayRef1<f64>) -> Option<Profile> {
        let solver = self.solver;
        let Coefficients::Normal(flat) = &solver.coefficients else { return None };
        let eliminated = self.eliminate(point)?;
        let unit = solver.whitening.unit;
        let mut solved = flat.solve(&eliminated.left, unit, unit)?;
        solver.conditions.impose_sums(&mut solved);
        let profiled = || solved.residual_norm() / solver.residual_rows().sqrt();
        let noise_sd = solver.layout.known_sd.unwrap_or_else(profiled);
        let ln_likelihood = solver.ln_likelihood(noise_sd, &eliminated, &solved);
        ln_likelihood.is_finite().then_some(Profile { solved, noise_sd, ln_likelihood })
    }
}
