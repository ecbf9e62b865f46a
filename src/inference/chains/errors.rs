//! Moves the error law's parameters given the residuals, and turns them into working weights, at which
//! any trees then move.

use ndarray::Array1;
use rand::RngExt;

use super::coefficients::PriorResiduals;
use super::plan::Plan;
use super::state::ChainState;
use super::working_rows::WorkingRows;
use crate::inference::gaussian::{Solver, Working};
use crate::inference::layout::Covariance;
use crate::likelihood::Noise;
use crate::model::Shape;
use crate::numerics::linalg;
use crate::numerics::random::{Generator, reflect, slice};

/// A slice starts about this many posterior sds wide.
pub(super) const SLICE_SDS: f64 = 3.0;

/// Groups' effects adapt to the last ν, and so hold the next one near it. This share of its moves are
/// then reflections.
const REFLECTIONS: f64 = 0.7;

/// The density of σ, the spread and ν given the unknowns, with the weights integrated out.
pub(super) struct LawDensity<'a> {
    solver: &'a Solver,
    rows: &'a WorkingRows,
    prior_residuals: PriorResiduals,
}

impl<'a> LawDensity<'a> {
    pub fn new(solver: &'a Solver, rows: &'a WorkingRows, state: &ChainState) -> Self {
        Self { solver, rows, prior_residuals: state.prior_residuals(solver) }
    }

    /// Up to a constant, and without the priors of the spread and of ν.
    pub fn ln_density(&self, squares: &[f64], nu: f64, ln_sd: f64) -> f64 {
        let mut ln = self.rows.ln_likelihood(squares, nu, ln_sd.exp(), self.solver.whitening.unit);
        let PriorResiduals { norm: residual, rows: count } = self.prior_residuals;
        ln += match self.solver.noise {
            Noise::Known { sd } => -0.5 * (residual / sd).powi(2),
            Noise::Unknown(_) if ln_sd.exp() < self.rows.floor => f64::NEG_INFINITY,
            Noise::Unknown(prior) => prior.ln_density_of_ln_sd(ln_sd, residual, count),
        };
        if ln.is_nan() { f64::NEG_INFINITY } else { ln }
    }
}

impl ChainState {
    pub(super) fn move_errors(&mut self, plan: &Plan<'_>, rng: &mut Generator) {
        let Some(rows) = plan.rows else { return };
        let solver = plan.solver;
        let layout = &solver.layout;
        let squares = self.move_law(solver, rows, rng);

        let mut weights = rows.normal_weights(layout, &self.point);
        let precision = (solver.whitening.unit / layout.noise_sd(&self.point)).powi(2);
        let counts = rows.counts.as_deref();
        Shape::draw_weights(layout.nu(&self.point), &squares, precision, counts, &mut weights, rng);
        if self.trees.is_some() {
            let working =
                Working { residuals: self.residuals(solver, rows), weights: weights.clone() };
            self.move_trees(solver, working, rng);
        }
        let moved = self.outcome_changes(solver).map(|changes| rows.with_outcome_moved(&changes));
        let products = self.working.get_or_insert_with(|| solver.products.clone());
        moved.as_ref().unwrap_or(rows).weigh(products, &weights);
        self.spectra = None;
        self.eliminated = None;
        self.ln_ratio = None;
    }

    /// Moves σ, the spread and ν with the weights integrated out, and returns the rows' squares.
    pub(super) fn move_law(
        &mut self,
        solver: &Solver,
        rows: &WorkingRows,
        rng: &mut Generator,
    ) -> Vec<f64> {
        let layout = &solver.layout;
        let given = LawDensity::new(solver, rows, self);
        let mut rotated = rows.spread.slopes(layout, &self.point);
        let mut squares = rows.squares(self.residuals(solver, rows), &rotated);
        self.move_spread(&given, &mut rotated, &mut squares, rng);
        self.move_scale_and_tails(&given, &squares, rng);
        squares
    }

    fn move_spread(
        &mut self,
        given: &LawDensity<'_>,
        rotated: &mut Array1<f64>,
        squares: &mut Vec<f64>,
        rng: &mut Generator,
    ) {
        let LawDensity { solver, rows, .. } = given;
        let nu = solver.layout.nu(&self.point);
        let ln_sd = solver.layout.noise_sd(&self.point).ln();
        for (k, slope) in rotated.iter_mut().enumerate() {
            let start = *slope;
            let moved = |value: f64| -> Vec<f64> {
                if value == start {
                    return squares.clone();
                }
                let each = squares.iter().zip(linalg::row(&rows.spread.columns, k));
                each.map(|(square, z)| square * (2.0 * (start - value) * z).exp()).collect()
            };
            *slope = slice(start, SLICE_SDS * rows.spread.rough_sds[k], rng, |value| {
                given.ln_density(&moved(value), nu, ln_sd) - 0.5 * value * value
            });
            *squares = moved(*slope);
        }
        rows.spread.set_slopes(&solver.layout, &mut self.point, rotated);
    }

    /// The terms' sds stay as they are in y's units.
    fn move_scale_and_tails(
        &mut self,
        given: &LawDensity<'_>,
        squares: &[f64],
        rng: &mut Generator,
    ) {
        let layout = &given.solver.layout;
        let start = layout.noise_sd(&self.point).ln();
        let is_known = layout.known_sd.is_some();
        let nu = layout.nu(&self.point);
        let mut ln_sd = start;
        if !is_known {
            let width = SLICE_SDS / given.rows.rows.sqrt();
            ln_sd = slice(start, width, rng, |ln_sd| given.ln_density(squares, nu, ln_sd));
        }
        if let Some(k) = layout.nu_parameter() {
            // σ·(ν + 1)/ν is held, since the rows' information about that is apart from ν's.
            let held = ln_sd + nu.recip().ln_1p();
            let ln_sd_at = |nu: f64| if is_known { start } else { held - nu.recip().ln_1p() };
            let ln_density = |ln_excess: f64| {
                let nu = 1.0 + ln_excess.exp();
                given.ln_density(squares, nu, ln_sd_at(nu)) + Shape::ln_prior(ln_excess)
            };
            self.point[k] = if layout.effects() > 0 && rng.random_bool(REFLECTIONS) {
                reflect(self.point[k], 1.0, rng, ln_density)
            } else {
                slice(self.point[k], 1.0, rng, ln_density)
            };
            ln_sd = ln_sd_at(layout.nu(&self.point));
        }
        if let Some(k) = layout.noise_parameter() {
            self.point[k] = ln_sd;
            for sd in layout.covariances().flat_map(Covariance::sds) {
                self.point[sd] += start - ln_sd;
            }
        }
    }
}
