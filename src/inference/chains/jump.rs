//! Metropolis with independent proposals that are shaped like the posterior. Where that is near
//! normal, a draw costs one evaluation of the density and is nearly independent of the last.

use std::borrow::Cow;

use ndarray::{Array1, ArrayRef1, Axis, aview_mut1, s};

use super::errors::LawDensity;
use super::plan::Plan;
use super::proposal::Proposal;
use super::state::ChainState;
use super::working_rows::WorkingRows;
use crate::inference::gaussian::{Coefficients, Eliminated, Equations, Joint, Solver};
use crate::inference::layout::Covariance;
use crate::numerics::random::{Generator, accepts};

/// Under working weights an iteration is dear, so it has this many jumps.
const JUMPS_A_WEIGHING: usize = 2;

/// The coordinates in which scales are proposed. An sd near 0 has a long tail in its logarithm, and
/// none in its square root.
pub(super) struct Scales<'a>(pub &'a Solver);

impl Scales<'_> {
    fn noise_parameter(&self) -> Option<usize> {
        let layout = &self.0.layout;
        if layout.has_fixed_products() { layout.noise_parameter() } else { None }
    }

    fn ln_noise(&self, point: &[f64]) -> f64 {
        (self.0.layout.noise_sd(point) / self.0.whitening.unit).ln()
    }

    pub fn of_point(&self, point: &[f64]) -> Array1<f64> {
        let layout = &self.0.layout;
        let mut coordinates = point[..layout.term_parameters()].to_vec();
        for k in layout.covariances().flat_map(Covariance::sds) {
            coordinates[k] = (0.5 * (point[k] + self.ln_noise(point))).exp();
        }
        coordinates.extend(self.noise_parameter().map(|_| self.ln_noise(point)));
        coordinates.into()
    }

    /// `like`, moved to these coordinates; and ln of what they multiply a density by.
    pub fn point(&self, coordinates: &ArrayRef1<f64>, like: &[f64]) -> Option<(Vec<f64>, f64)> {
        let layout = &self.0.layout;
        let mut point = like.to_vec();
        let count = layout.term_parameters();
        aview_mut1(&mut point[..count]).assign(&coordinates.slice(s![..count]));
        if let Some(k) = self.noise_parameter() {
            point[k] = coordinates[count] + self.0.whitening.unit.ln();
        }
        let mut ln_jacobian = 0.0;
        for k in layout.covariances().flat_map(Covariance::sds) {
            point[k] = 2.0 * coordinates[k].ln() - self.ln_noise(&point);
            ln_jacobian -= coordinates[k].ln();
        }
        self.0.is_in_range(&point).then_some((point, ln_jacobian))
    }
}

/// The scales' density at one chain's weights and local scales.
pub(super) struct ScaleTarget<'a> {
    solver: &'a Solver,
    joint: &'a Joint,
    equations: Cow<'a, Equations>,
    like: Vec<f64>,
    ln_sds: Vec<f64>,
}

pub(super) struct Tried {
    pub point: Vec<f64>,
    eliminated: Eliminated,
    pub ln_density: f64,
}

impl<'a> ScaleTarget<'a> {
    pub fn new(solver: &'a Solver, state: &ChainState) -> Option<Self> {
        let joint = solver.joint.as_ref()?;
        let equations = match &state.working {
            Some(working) => Cow::Owned(joint.load(working)),
            None => Cow::Borrowed(&joint.equations),
        };
        let ln_sds = state.ln_local_scales(solver);
        Some(Self { solver, joint, equations, like: state.point.clone(), ln_sds })
    }

    pub fn at(&self, coordinates: &ArrayRef1<f64>) -> Option<Tried> {
        let solver = self.solver;
        let (point, ln_jacobian) = Scales(solver).point(coordinates, &self.like)?;
        let equations = Equations::clone(&self.equations);
        let eliminated =
            solver.eliminate(&self.joint.system, equations, &solver.precisions(&point))?;
        let ln_density = solver.ln_density(&point, &self.ln_sds, Some(&eliminated)) + ln_jacobian;
        Some(Tried { point, eliminated, ln_density })
    }

    pub fn ln_density(&self, coordinates: &ArrayRef1<f64>) -> f64 {
        self.at(coordinates).map_or(f64::NEG_INFINITY, |tried| tried.ln_density)
    }
}

/// The coordinates in which all is proposed: the whitened coefficients, and then θ with the spread's
/// slopes rotated.
pub(super) struct Everything<'a> {
    pub solver: &'a Solver,
    pub rows: &'a WorkingRows,
}

impl Everything<'_> {
    pub fn of_state(&self, state: &ChainState) -> Array1<f64> {
        let layout = &self.solver.layout;
        let mut point = state.point.clone();
        aview_mut1(&mut point[layout.spread_parameters()])
            .assign(&self.rows.spread.slopes(layout, &state.point));
        state.unknowns.iter().copied().chain(point).collect()
    }

    pub fn rough_sds(&self, state: &ChainState) -> Array1<f64> {
        let of_coefficients =
            self.solver.layout.noise_sd(&state.point) / self.solver.whitening.unit;
        let mut sds = vec![of_coefficients; state.unknowns.len()];
        sds.resize(sds.len() + state.point.len(), self.rows.rows.sqrt().recip());
        sds.into()
    }

    /// The state at these coordinates, and its log density up to a constant.
    pub fn at(&self, coordinates: &ArrayRef1<f64>) -> (ChainState, f64) {
        let Self { solver, rows } = self;
        let layout = &solver.layout;
        let (unknowns, point) = coordinates.view().split_at(Axis(0), layout.coefficients);
        let rotated = point.slice(s![layout.spread_parameters()]);
        let mut state = ChainState::bare(point.to_vec(), unknowns.to_vec());
        rows.spread.set_slopes(layout, &mut state.point, &rotated);

        let squares = rows.squares(rows.residuals(layout, &state.unknowns), &rotated);
        let ln_sd = layout.noise_sd(&state.point).ln();
        let mut ln = LawDensity::new(solver, rows, &state).ln_density(
            &squares,
            layout.nu(&state.point),
            ln_sd,
        );
        ln += rows.ln_prior(layout, &state.point);
        if let Coefficients::Normal(prior) = &solver.coefficients
            && !prior.is_relative
        {
            ln -= 0.5 * prior.squares(&state.unknowns);
        }
        (state, if ln.is_nan() { f64::NEG_INFINITY } else { ln })
    }
}

impl ChainState {
    pub(super) fn jump_scales(
        &mut self,
        plan: &Plan<'_>,
        proposal: &Proposal,
        rng: &mut Generator,
    ) {
        let Some(target) = ScaleTarget::new(plan.solver, self) else { return };
        // The peak moves with the weights and σ. Those are fixed here, so the proposal may go by them.
        let moved =
            plan.rows.map(|_| proposal.following(|coordinates| target.ln_density(coordinates)));
        let proposal = moved.as_ref().unwrap_or(proposal);
        let ln_ratio = |coordinates: &Array1<f64>, tried: &Tried| {
            tried.ln_density - proposal.ln_density(coordinates)
        };
        if self.ln_ratio.is_none() {
            let coordinates = Scales(plan.solver).of_point(&self.point);
            let Some(present) = target.at(&coordinates) else { return };
            self.ln_ratio = Some(ln_ratio(&coordinates, &present));
            self.eliminated = Some(present.eliminated);
        }
        for _ in 0..if plan.rows.is_some() { JUMPS_A_WEIGHING } else { 1 } {
            let coordinates = proposal.draw(rng);
            let Some(tried) = target.at(&coordinates) else { continue };
            let proposed = ln_ratio(&coordinates, &tried);
            if self.ln_ratio.is_some_and(|present| accepts(proposed - present, rng)) {
                self.point = tried.point;
                self.eliminated = Some(tried.eliminated);
                self.ln_ratio = Some(proposed);
            }
        }
    }

    pub(super) fn jump_all(&mut self, plan: &Plan<'_>, proposal: &Proposal, rng: &mut Generator) {
        let Some(rows) = plan.rows else { return };
        let target = Everything { solver: plan.solver, rows };
        let present = self.ln_ratio.unwrap_or_else(|| {
            let coordinates = target.of_state(self);
            let (_, ln_density) = target.at(&coordinates);
            ln_density - proposal.ln_density(&coordinates)
        });
        self.ln_ratio = Some(present);
        let coordinates = proposal.draw(rng);
        let (state, ln_density) = target.at(&coordinates);
        let proposed = ln_density - proposal.ln_density(&coordinates);
        if accepts(proposed - present, rng) {
            *self = Self { ln_ratio: Some(proposed), ..state };
        }
    }
}
