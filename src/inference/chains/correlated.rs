//! Moves all of θ under correlated errors, with the effects and the coefficients integrated out.
//!
//! Given a unit's effect, its errors' correlation could hardly move, since either can stand for the other.
//! So every move is on θ's own density: an independent proposal, which does nearly all the work with many
//! units; an elliptical slice about that proposal, which always moves; and now and then a slice along one
//! of its axes, which reaches any tail.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, s};
use rand::RngExt;

use super::plan::Plan;
use super::proposal::Proposal;
use super::state::{ChainState, Place};
use crate::error::{Error, Result};
use crate::inference::gaussian::{CorrelatedRows, Eliminated, Solver};
use crate::inference::layout::Covariance;
use crate::numerics::optimize::Peak;
use crate::numerics::random::{Generator, accepts, slice};

/// The sweeps of slices that bring a first θ near the posterior's bulk.
const APPROACH_SWEEPS: usize = 4;
const SWEEPS_WITH_TREES: usize = 100;

/// A slice starts about this many sds wide.
const SLICE_SDS: f64 = 4.0;

/// A first guess at the posterior sd of a term's parameter.
const ROUGH_SD: f64 = 0.2;

/// The share of iterations with a slice along an axis.
const AXIS_SHARE: f64 = 0.1;

/// The density of θ at one chain's local scales.
///
/// Its coordinates are the terms' parameters, the spread's rotated slopes, the correlations' parameters and
/// last, unless it is known, the logarithm of an average innovation's sd. The rows tell that well however
/// near 1 a correlation is, which they do not for σ. The terms' sds are the square roots of their
/// ratios to it, in which an sd near 0 has no long tail.
pub(super) struct CorrelatedTarget<'a> {
    solver: &'a Solver,
    rows: Arc<CorrelatedRows>,
    like: Vec<f64>,
    ln_sds: Vec<f64>,
}

impl<'a> CorrelatedTarget<'a> {
    fn new(solver: &'a Solver, state: &ChainState) -> Option<Self> {
        let rows = state.correlated.clone()?;
        Some(Self {
            solver,
            rows,
            like: state.point.clone(),
            ln_sds: state.ln_local_scales(solver),
        })
    }

    fn ln_share(&self, ln_determinant: f64) -> f64 {
        ln_determinant / (self.solver.statistics.rows() + self.solver.rank as f64)
    }

    /// The chain's own θ. `known` is its last place, from which only σ and β's scales have moved.
    fn present(&self, known: Option<Place>) -> Option<Place> {
        let Self { solver, rows, like: point, .. } = self;
        let layout = &solver.layout;
        let (eliminated, ln_share) = match known {
            Some(place) => (place.eliminated, place.ln_share),
            None => {
                let decorrelated = rows.at(layout, point, &solver.products)?;
                let eliminated =
                    solver.eliminate_decorrelated(&decorrelated, &solver.precisions(point))?;
                (eliminated, self.ln_share(decorrelated.ln_determinant))
            }
        };
        let mut coordinates = point[..layout.term_parameters()].to_vec();
        for k in layout.covariances().flat_map(Covariance::sds) {
            coordinates[k] = (0.5 * (point[k] - ln_share)).exp();
        }
        coordinates.extend(rows.spread.slopes(layout, point));
        coordinates.extend(&point[layout.correlation_parameters()]);
        coordinates.extend(layout.noise_parameter().map(|k| point[k] + ln_share));
        Some(self.place(coordinates.into(), point.clone(), eliminated, ln_share))
    }

    fn place(
        &self,
        coordinates: Array1<f64>,
        point: Vec<f64>,
        eliminated: Eliminated,
        ln_share: f64,
    ) -> Place {
        let sds = self.solver.layout.covariances().flat_map(Covariance::sds);
        let ln_jacobian: f64 = sds.map(|k| -coordinates[k].ln()).sum();
        let ln_density =
            self.solver.ln_density(&point, &self.ln_sds, Some(&eliminated)) + ln_jacobian;
        Place { coordinates, point, eliminated, ln_share, ln_density }
    }

    fn at(&self, coordinates: &ArrayRef1<f64>) -> Option<Place> {
        let Self { solver, rows, .. } = self;
        let layout = &solver.layout;
        if layout.covariances().flat_map(Covariance::sds).any(|k| coordinates[k] <= 0.0) {
            return None;
        }
        let mut point = self.like.clone();
        let terms = layout.term_parameters();
        let first_angle = terms + layout.spread_parameters().len();
        rows.spread.set_slopes(layout, &mut point, &coordinates.slice(s![terms..first_angle]));
        for (k, own) in
            (0..terms).zip(0..).chain(layout.correlation_parameters().zip(first_angle..))
        {
            point[k] = coordinates[own];
        }

        let decorrelated = rows.at(layout, &point, &solver.products)?;
        let ln_share = self.ln_share(decorrelated.ln_determinant);
        for k in layout.covariances().flat_map(Covariance::sds) {
            point[k] = 2.0 * point[k].ln() + ln_share;
        }
        if let Some(k) = layout.noise_parameter() {
            point[k] = coordinates[coordinates.len() - 1] - ln_share;
        }
        let eliminated =
            solver.eliminate_decorrelated(&decorrelated, &solver.precisions(&point))?;
        Some(self.place(coordinates.to_owned(), point, eliminated, ln_share))
    }

    fn ln_density(&self, coordinates: &ArrayRef1<f64>) -> f64 {
        self.at(coordinates).map_or(f64::NEG_INFINITY, |place| place.ln_density)
    }

    fn rough_sds(&self) -> Array1<f64> {
        let layout = &self.solver.layout;
        let per_row = self.solver.residual_rows().max(1.0).sqrt().recip();
        let angles = layout.correlation_parameters().len();
        let mut sds = vec![ROUGH_SD; layout.term_parameters()];
        sds.extend(&self.rows.spread.rough_sds);
        sds.extend(vec![per_row * (angles as f64).sqrt(); angles]);
        sds.extend(layout.noise_parameter().map(|_| per_row));
        sds.into()
    }

    /// `mover` is given the log density at any coordinates, and returns those that it moves to.
    fn moved(
        &self,
        present: Place,
        mover: impl FnOnce(&Place, &mut dyn FnMut(&ArrayRef1<f64>) -> f64) -> Array1<f64>,
    ) -> Place {
        let mut last = None;
        let end = mover(&present, &mut |coordinates| {
            if *coordinates == *present.coordinates {
                return present.ln_density;
            }
            last = self.at(coordinates);
            last.as_ref().map_or(f64::NEG_INFINITY, |place| place.ln_density)
        });
        last.filter(|place| place.coordinates == end).unwrap_or(present)
    }

    /// `axis` is about one sd long.
    fn slide(&self, present: Place, axis: &ArrayRef1<f64>, rng: &mut Generator) -> Place {
        self.moved(present, |present, ln_density| {
            let along = |sds: f64| &axis.view() * sds + &present.coordinates;
            along(slice(0.0, SLICE_SDS, rng, |sds| ln_density(&along(sds))))
        })
    }

    fn jump(&self, present: Place, proposal: &Proposal, rng: &mut Generator) -> Place {
        let ln_ratio = |place: &Place| place.ln_density - proposal.ln_density(&place.coordinates);
        match self.at(&proposal.draw(rng)) {
            Some(tried) if accepts(ln_ratio(&tried) - ln_ratio(&present), rng) => tried,
            _ => present,
        }
    }
}

/// Brings a state near the posterior's bulk, and shapes a proposal there.
pub(super) fn shape_proposal(
    plan: &Plan<'_>,
    state: &mut ChainState,
    rng: &mut Generator,
) -> Result<Proposal> {
    let solver = plan.solver;
    solver.joint()?;
    for _ in 0..if state.trees.is_some() { SWEEPS_WITH_TREES } else { APPROACH_SWEEPS } {
        if let Some(rows) = plan.rows {
            state.move_correlated_trees(solver, rows, rng);
        }
        let target = CorrelatedTarget::new(solver, state).ok_or(Error::PerfectFit)?;
        let mut place = target.present(state.place.take()).ok_or(Error::PerfectFit)?;
        for axis in Array2::from_diag(&target.rough_sds()).rows() {
            place = target.slide(place, &axis, rng);
        }
        state.settle_at(solver, place, rng);
    }
    let target = CorrelatedTarget::new(solver, state).ok_or(Error::PerfectFit)?;
    let place = target.present(state.place.clone()).ok_or(Error::PerfectFit)?;
    let guess = Peak::near(place.coordinates, &target.rough_sds());
    Proposal::shaped(|coordinates| target.ln_density(coordinates), guess, rng)
}

impl ChainState {
    /// Moves to a draw of the proposal, if that has a density.
    pub(super) fn start_at_draw(
        &mut self,
        solver: &Solver,
        proposal: &Proposal,
        rng: &mut Generator,
    ) {
        let drawn = CorrelatedTarget::new(solver, self).and_then(|own| own.at(&proposal.draw(rng)));
        if let Some(place) = drawn.filter(|place| place.ln_density.is_finite()) {
            self.settle_at(solver, place, rng);
        }
    }

    pub(super) fn step_correlated(
        &mut self,
        plan: &Plan<'_>,
        proposal: &Proposal,
        rng: &mut Generator,
    ) {
        if let Some(rows) = plan.rows {
            self.move_correlated_trees(plan.solver, rows, rng);
        }
        let Some(target) = CorrelatedTarget::new(plan.solver, self) else { return };
        let Some(mut place) = target.present(self.place.take()) else { return };
        place = target.jump(place, proposal, rng);
        if rng.random_bool(plan.sweep_share) {
            place = target.moved(place, |present, ln_density| {
                proposal.slice_ellipse(&present.coordinates, ln_density, rng)
            });
        }
        // Trees move the peak, and the proposal does not follow it.
        if self.trees.is_some() || rng.random_bool(AXIS_SHARE) {
            let axis = proposal.random_axis(rng);
            place = target.slide(place, &axis, rng);
        }
        self.settle_at(plan.solver, place, rng);
    }

    /// Draws σ, β's scales and the unknowns there.
    fn settle_at(&mut self, solver: &Solver, place: Place, rng: &mut Generator) {
        self.point.clone_from(&place.point);
        self.eliminated = Some(place.eliminated.clone());
        self.place = Some(place);
        self.draw_jointly(solver, rng);
    }
}
