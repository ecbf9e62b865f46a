//! The evidence of a model that was sampled, by bridge sampling (Meng and Wong 1996).
//!
//! The bridge is from a normal fitted to half of the draws of θ, to the other half. Under normal errors
//! the unknowns are integrated out. Under working weights they are proposed from the Gaussian of a model with
//! fixed working weights, which leaves only the ratio of the two models' likelihoods.

use ndarray::{Array1, Array2, ArrayRef1, Axis, concatenate, s};

use crate::error::{Error, Result};
use crate::inference::chains::{Run, WorkingRows};
use crate::inference::gaussian::{Factored, Joint, Solver};
use crate::inference::mixture::{Mixture, Values};
use crate::inference::summary::Products;
use crate::model::Shape;
use crate::numerics::linalg;
use crate::numerics::marginal::LN_SQRT_2PI;
use crate::numerics::random::{Generator, fixed_rng, normal};

/// The draws on each side of the bridge, at most. It needs at least so many.
const DRAWS: usize = 1500;
const MIN_DRAWS: usize = 25;

/// The working model is fitted at about this many draws.
const WORKING_DRAWS: usize = 100;

/// The proposal's covariance counts its own diagonal as this many draws for each dimension.
const DIAGONAL_DRAWS: f64 = 0.5;

/// The estimate is refused if its Monte Carlo error is above this.
const MAX_ERROR: f64 = 0.25;

/// The iteration converges in a few steps.
const STEPS: usize = 100;

const IMPRECISE: Error = Error::NoEvidence {
    reason: "these draws cannot give it to within 0.25; take more, or compare by leave-one-out",
};

/// ln p(y), with density 1 along flat directions and an improper prior of σ as it stands.
pub(super) fn of_mixture(mixture: &Mixture, rows: Option<WorkingRows>) -> Result<f64> {
    let (run, solver) = match (&mixture.values, &mixture.solver) {
        (Values::Lattice(lattice), _) => return Ok(lattice.ln_integral()),
        (Values::Chains(run), Some(solver)) => (run, &**solver),
        _ => return Err(Error::NoEvidence { reason: "this model does not compute it" }),
    };
    let effects = usize::from(mixture.are_drawn()) * solver.layout.effects();
    let is_whole = run.thinned.ncols() == effects + solver.local_scales();
    if !is_whole || rows.is_none() && solver.layout.law.has_working_weights() {
        return Err(Error::NoEvidence {
            reason: "the saved state lacks what it needs; fit it again",
        });
    }
    let joint = solver.joint().map_err(|_| IMPRECISE)?;
    let draws = run.thinned_draws();
    let parameters = concatenate![
        Axis(1),
        run.points.select(Axis(0), &draws),
        run.thinned.slice(s![.., effects..])
    ];
    let half = draws.len() / 2;
    if half < MIN_DRAWS {
        return Err(IMPRECISE);
    }
    // Each half has some of every chain.
    let is_early = |k: &usize| 2 * (k * run.settings.chains % draws.len()) < draws.len();
    let (fitting, bridging): (Vec<usize>, Vec<usize>) = (0..draws.len()).partition(is_early);
    let bridging: Vec<usize> =
        bridging.iter().step_by(bridging.len().div_ceil(DRAWS)).copied().collect();
    let proposal = BridgeProposal::fit(&parameters.select(Axis(0), &fitting)).ok_or(IMPRECISE)?;

    let unknowns_of = |k: usize| whitened_unknowns(solver, run, k, draws[k]);
    let working = rows.map(|rows| {
        let sample = fitting.iter().step_by(fitting.len().div_ceil(WORKING_DRAWS));
        let draw = |&k: &usize| (linalg::row(&run.points, draws[k]), unknowns_of(k));
        WorkingModel::new(solver, rows, sample.map(draw))
    });
    let target = BridgeTarget { solver, joint, working };
    let of_posterior = linalg::map(bridging.iter().copied(), |k| {
        let unknowns = target.working.as_ref().map(|_| unknowns_of(k));
        target.ln_density(&parameters.row(k).to_vec(), unknowns, &mut fixed_rng())
            - proposal.ln_density(&parameters.row(k))
    });
    let of_proposal = linalg::map(0..DRAWS as u64, |seed| {
        let mut rng = <Generator as rand::SeedableRng>::seed_from_u64(seed);
        let drawn = proposal.draw(&mut rng);
        target.ln_density(&drawn.to_vec(), None, &mut rng) - proposal.ln_density(&drawn)
    });
    bridge(&of_posterior, &of_proposal)
}

/// From ln(target/proposal) at draws from each.
fn bridge(of_posterior: &[f64], of_proposal: &[f64]) -> Result<f64> {
    let mut sorted = of_posterior.to_vec();
    sorted.sort_by(f64::total_cmp);
    let mut estimate = sorted[sorted.len() / 2];
    let share = of_posterior.len() as f64 / (of_posterior.len() + of_proposal.len()) as f64;
    let mut error = f64::INFINITY;
    for _ in 0..STEPS {
        let upward = |ln: &f64| (share + (1.0 - share) * (estimate - ln).exp()).recip();
        let downward = |ln: &f64| (share * (ln - estimate).exp() + 1.0 - share).recip();
        let up: Array1<f64> = of_proposal.iter().map(upward).collect();
        let down: Array1<f64> = of_posterior.iter().map(downward).collect();
        let mean = |terms: &Array1<f64>| terms.sum() / terms.len() as f64;
        let variance =
            |terms: &Array1<f64>| terms.var(1.0) / mean(terms).powi(2) / terms.len() as f64;
        estimate += (mean(&up) / mean(&down)).ln();
        error = (variance(&up) + variance(&down)).sqrt();
    }
    if error <= MAX_ERROR { Ok(estimate) } else { Err(IMPRECISE) }
}

/// The unknowns of a thinned draw, as a chain holds them.
fn whitened_unknowns(solver: &Solver, run: &Run, thinned: usize, draw: usize) -> Vec<f64> {
    let layout = &solver.layout;
    let dense = run.dense.as_ref().map_or(&[][..], |dense| linalg::row(dense, draw));
    let (smooths, centered) = dense.split_at(layout.smooth_columns());
    let effects = &linalg::row(&run.thinned, thinned)[..layout.effects()];
    let mut unknowns: Vec<f64> =
        effects.iter().chain(smooths).map(|each| each / solver.whitening.unit).collect();
    let mut coefficients = centered.to_vec();
    solver.centered_frame.unshift_coefficients(&mut coefficients);
    unknowns.extend(solver.whitening.of_coefficients(coefficients));
    if let Some(shift) = &solver.shift {
        let unshifted = solver.effects(shift.term, &unknowns).into_owned();
        let own = &mut unknowns[layout.grouped[shift.term].unknowns.clone()];
        for (effect, moved) in own.iter_mut().zip(unshifted) {
            *effect -= moved - *effect;
        }
    }
    unknowns
}

struct BridgeTarget<'a> {
    solver: &'a Solver,
    joint: &'a Joint,
    working: Option<WorkingModel>,
}

/// A model with normal errors whose Gaussian is near the unknowns' posterior.
struct WorkingModel {
    rows: WorkingRows,
    weights: Vec<f64>,
    /// What was added to the whitened outcome.
    changes: Vec<f64>,
    products: Products,
}

impl WorkingModel {
    /// A row's weight is its mean one times the share of that which is information, and its outcome
    /// is moved so that it draws the fit as hard as before.
    fn new<'a>(
        solver: &Solver,
        rows: WorkingRows,
        draws: impl Iterator<Item = (&'a [f64], Vec<f64>)>,
    ) -> Self {
        let layout = &solver.layout;
        // Each row's sums over the draws.
        let mut informations = Array1::<f64>::zeros(rows.len());
        let mut scores = Array1::<f64>::zeros(rows.len());
        let mut residuals = Array1::<f64>::zeros(rows.len());
        let mut count = 0.0;
        for (point, unknowns) in draws {
            let nu = layout.nu(point);
            let information = if nu.is_infinite() { 1.0 } else { (nu + 1.0) / (nu + 3.0) };
            let per_noise = (solver.whitening.unit / layout.noise_sd(point)).powi(2);
            let precisions = rows.precisions_at(&rows.spread.slopes(layout, point));
            for (i, residual) in rows.residuals(layout, &unknowns).into_iter().enumerate() {
                let square = residual * residual * precisions[i] * per_noise;
                let weight = rows.count(i) * precisions[i] * Shape::mean_weight(nu, square);
                informations[i] += weight * information;
                scores[i] += weight * residual;
                residuals[i] += residual;
            }
            count += 1.0;
        }
        let weights = (&informations / count).to_vec();
        let changes = (scores / informations - residuals / count).to_vec();
        let mut products = solver.products.clone();
        rows.with_outcome_moved(&changes).weigh(&mut products, &weights);
        Self { rows, weights, changes, products }
    }

    /// ln of the true likelihood over the working one, times the prior of the error law's parameters.
    fn ln_ratio(&self, solver: &Solver, point: &[f64], unknowns: &[f64]) -> f64 {
        let layout = &solver.layout;
        let noise_sd = layout.noise_sd(point);
        let unit = solver.whitening.unit;
        let residuals = self.rows.residuals(layout, unknowns);
        let moved = residuals
            .iter()
            .zip(&self.changes)
            .map(|(residual, change)| (residual + change).powi(2));
        let squares: f64 = moved.zip(&self.weights).map(|(square, weight)| square * weight).sum();
        let of_working = -self.rows.rows * (LN_SQRT_2PI + noise_sd.ln())
            - 0.5 * squares * (unit / noise_sd).powi(2);
        let squares = self.rows.squares(residuals, &self.rows.spread.slopes(layout, point));
        self.rows.ln_likelihood(&squares, layout.nu(point), noise_sd, unit) - of_working
            + self.rows.ln_prior(layout, point)
    }
}

impl BridgeTarget<'_> {
    /// At θ and any local scales. Unknowns that it needs and is not given are drawn.
    fn ln_density(
        &self,
        parameters: &[f64],
        unknowns: Option<Vec<f64>>,
        rng: &mut Generator,
    ) -> f64 {
        let Self { solver, joint, working } = self;
        let (point, ln_sds) = parameters.split_at(solver.layout.parameters());
        let eliminated = match working {
            Some(working) => {
                let equations = joint.load(&working.products);
                solver.eliminate(&joint.system, equations, &solver.precisions(point))
            }
            None => solver.eliminate_at(point),
        };
        let ln = solver.ln_density(point, ln_sds, eliminated.as_ref());
        let Some(working) = working else { return ln };
        let Some(eliminated) = eliminated else { return ln };
        if !ln.is_finite() {
            return ln;
        }
        let unknowns = unknowns.or_else(|| {
            let solved = solver.solve(&eliminated.left, point, ln_sds)?;
            let factored = Factored { eliminated, solved };
            let noise_sd = solver.layout.noise_sd(point);
            Some(solver.unknowns(&joint.system, &factored, &mut || noise_sd * normal(rng)))
        });
        let Some(unknowns) = unknowns else { return f64::NEG_INFINITY };
        let ln = ln + working.ln_ratio(solver, point, &unknowns);
        if ln.is_nan() { f64::NEG_INFINITY } else { ln }
    }
}

/// N(mean, RᵀR), for columns that have been divided by their sds.
struct BridgeProposal {
    mean: Array1<f64>,
    sds: Array1<f64>,
    r: Array2<f64>,
}

impl BridgeProposal {
    fn fit(draws: &Array2<f64>) -> Option<Self> {
        let mean = draws.mean_axis(Axis(0))?;
        let count = draws.nrows() as f64;
        let deviations = draws - &mean;
        let sds = deviations.map_axis(Axis(0), linalg::norm) / count.sqrt();
        if sds.is_empty() {
            return Some(Self { mean, sds, r: Array2::zeros((0, 0)) });
        }
        let diagonal = DIAGONAL_DRAWS * mean.len() as f64;
        let products =
            linalg::gram(&(deviations / &sds)) + Array2::<f64>::eye(mean.len()) * diagonal;
        Some(Self { r: linalg::cholesky(products / (count + diagonal))?, mean, sds })
    }

    fn draw(&self, rng: &mut Generator) -> Array1<f64> {
        let standard = Array1::from_shape_simple_fn(self.mean.len(), || normal(rng));
        standard.dot(&self.r) * &self.sds + &self.mean
    }

    fn ln_density(&self, point: &ArrayRef1<f64>) -> f64 {
        let mut standard = ((&point.view() - &self.mean) / &self.sds).to_vec();
        linalg::solve_transposed(&self.r, &mut standard);
        let ln_determinant = self.r.diag().ln().sum() + self.sds.ln().sum();
        -0.5 * linalg::sum_of_squares(&standard)
            - ln_determinant
            - standard.len() as f64 * LN_SQRT_2PI
    }
}
