//! Chooses a model's jumps and tunes its moves, by one short chain. Every choice goes by counts, and
//! none by the clock, so the draws are the same in every run.

use ndarray::{Array1, Array2, Axis};

use super::correlated::shape_proposal;
use super::errors::SLICE_SDS;
use super::jump::{Everything, ScaleTarget, Scales};
use super::plan::{Jumps, Plan};
use super::proposal::Proposal;
use super::state::ChainState;
use super::working_rows::WorkingRows;
use crate::error::Result;
use crate::inference::sampling::Sampler;
use crate::inference::summary::Products;
use crate::numerics::optimize::Peak;
use crate::numerics::random::{Generator, fixed_rng, normal};

/// The iterations of the short chain. Its second half shows the posterior's bulk.
const PILOT: usize = 80;

/// Chains start about this far apart in a scale's logarithm at most. An sd near 0 has a long tail
/// downward, and as far upward it would be absurd.
const WIDEST_SCATTER: f64 = 1.0;

/// Proposals are used if at least this share are taken. Past the second, the other moves are rare.
const USEFUL: f64 = 0.15;
const CLOSE: f64 = 0.45;

/// The least share of iterations that then have them, to free a chain from a tail that is heavier than
/// the proposal's. Among scales they get as much time as the jumps, if that is more.
const SWEEPS_AMONG_SCALES: f64 = 0.08;
const SWEEPS_AMONG_ALL: f64 = 0.01;
const ELLIPSES_AMONG_JUMPS: f64 = 0.3;

/// Past this many coordinates, too few proposals are taken to pay for shaping them.
const MAX_JUMP: usize = 60;

/// A proposal is shaped only if that takes no longer than this many sweeps, and if one jump takes no
/// longer than this share of one. The search takes about so many steps.
const SHAPING_SWEEPS: f64 = 1500.0;
const JUMP_SWEEPS: f64 = 0.4;
const SHAPING_STEPS: f64 = 5.0;

/// What the short chain has seen.
#[derive(Default)]
struct Bulk {
    points: Vec<Vec<f64>>,
    /// At the mean of the working weights, if there are any.
    working: Option<Products>,
}

impl Bulk {
    fn add(&mut self, state: &ChainState) {
        self.points.push(state.point.clone());
        match (&mut self.working, &state.working) {
            (Some(mean), Some(working)) => {
                mean.move_towards(working, 1.0 / self.points.len() as f64)
            }
            _ => self.working = state.working.clone(),
        }
    }

    /// The same state, at the mean θ and weights. A proposal shaped at one draw of those can be too narrow for the rest.
    fn middle(&self, state: &ChainState) -> ChainState {
        let count = self.points.len() as f64;
        let mean = |k: usize| self.points.iter().map(|point| point[k]).sum::<f64>() / count;
        let point = (0..state.point.len()).map(mean).collect();
        ChainState { point, working: self.working.clone(), ..state.clone() }
    }
}

impl Plan<'_> {
    pub fn tune(&mut self, sampler: &Sampler<'_>) -> Result<()> {
        let solver = self.solver;
        let mut rng = fixed_rng();
        let mut state = ChainState::at(solver, solver.start(), &mut rng);
        state.is_tuning = true;
        if solver.correlated.is_some() {
            for _ in 0..if solver.layout.has_bounds() { PILOT } else { 0 } {
                state.draw_jointly(solver, &mut rng);
            }
            let proposal = shape_proposal(self, &mut state, &mut rng)?;
            if proposal.acceptance >= CLOSE {
                self.sweep_share = ELLIPSES_AMONG_JUMPS;
            }
            self.jumps = Jumps::OfCorrelated(proposal);
            self.piloted = Some(state);
            return Ok(());
        }
        let mut bulk = Bulk::default();
        for iteration in 0..PILOT {
            if solver.layout.has_terms() {
                sampler.report(iteration, PILOT)?;
            }
            state.step(self, &mut rng);
            if iteration >= PILOT / 2 {
                bulk.add(&state);
            }
        }
        if let Some(rows) = self.rows
            && solver.layout.known_sd.is_none()
        {
            rows.check_noise_is_left(solver.layout.noise_sd(&state.point))?;
        }
        for (k, width) in self.widths.iter_mut().enumerate() {
            *width =
                SLICE_SDS * Array1::from_iter(bulk.points.iter().map(|point| point[k])).std(1.0);
        }

        if solver.layout.term_parameters() > 0 {
            self.try_jumps_of_scales(&state, &bulk, &mut rng)?;
        } else if let Some(rows) = self.rows
            && !solver.layout.has_terms()
            && state.slopes.is_none()
            && solver.layout.region.is_none()
            && state.trees.is_none()
        {
            self.try_jumps_of_all(&state, rows, &mut rng)?;
        }
        self.piloted = Some(state);
        Ok(())
    }

    fn try_jumps_of_scales(
        &mut self,
        state: &ChainState,
        bulk: &Bulk,
        rng: &mut Generator,
    ) -> Result<()> {
        let Some(target) = ScaleTarget::new(self.solver, &bulk.middle(state)) else {
            return Ok(());
        };
        let seen: Vec<Array1<f64>> =
            bulk.points.iter().map(|point| Scales(self.solver).of_point(point)).collect();
        let count = seen[0].len();
        let jump_in_sweeps = self.joint_cost() / self.sweep_cost();
        let shaping = SHAPING_STEPS * (count * count) as f64 * jump_in_sweeps;
        if count > MAX_JUMP || shaping > SHAPING_SWEEPS || jump_in_sweeps > JUMP_SWEEPS {
            return Ok(());
        }
        let seen = Array2::from_shape_fn((seen.len(), count), |(i, k)| seen[i][k]);
        let guess =
            Peak::near(seen.sum_axis(Axis(0)) / seen.nrows() as f64, &seen.std_axis(Axis(0), 1.0));
        let proposal = Proposal::shaped(|coordinates| target.ln_density(coordinates), guess, rng)?;
        if proposal.acceptance >= USEFUL {
            if proposal.acceptance >= CLOSE {
                self.sweep_share = SWEEPS_AMONG_SCALES.max(jump_in_sweeps);
            }
            // A jump leaves the effects stale, and only a joint draw needs none of them.
            self.apart.clear();
            self.jumps = Jumps::OfScales(proposal);
        }
        Ok(())
    }

    fn try_jumps_of_all(
        &mut self,
        state: &ChainState,
        rows: &WorkingRows,
        rng: &mut Generator,
    ) -> Result<()> {
        let target = Everything { solver: self.solver, rows };
        let guess = Peak::near(target.of_state(state), &target.rough_sds(state));
        if guess.center.len() <= MAX_JUMP {
            let ln_density = |coordinates: &ndarray::ArrayRef1<f64>| {
                let (_, ln_density) = target.at(coordinates);
                ln_density
            };
            let proposal = Proposal::shaped(ln_density, guess, rng)?;
            if proposal.acceptance >= CLOSE {
                self.sweep_share = SWEEPS_AMONG_ALL;
            }
            self.jumps = Jumps::OfAll(proposal);
        }
        Ok(())
    }

    /// A chain's start, apart from the others' so that R-hat can see them meet.
    pub fn scattered(&self, rng: &mut Generator) -> ChainState {
        let Some(mut state) = self.piloted.clone() else {
            return ChainState::at(self.solver, self.solver.start(), rng);
        };
        state.eliminated = None;
        state.ln_ratio = None;
        state.reuses_weights = false;
        state.is_tuning = false;
        if state.trees.is_some() {
            // Chains that shared their first trees would keep much of them.
            state.plant_trees(self.solver);
            return state;
        }
        let proposed = match (&self.jumps, self.rows) {
            (Jumps::OfAll(proposal), Some(rows)) => {
                let (drawn, ln_density) =
                    Everything { solver: self.solver, rows }.at(&proposal.draw(rng));
                return if ln_density.is_finite() { drawn } else { state };
            }
            (Jumps::OfCorrelated(proposal), _) => {
                state.start_at_draw(self.solver, proposal, rng);
                return state;
            }
            (Jumps::OfScales(proposal), _) => {
                Scales(self.solver).point(&proposal.draw(rng), &state.point)
            }
            _ => None,
        };
        match proposed {
            Some((point, _)) => state.point = point,
            None => {
                for (entry, width) in state.point.iter_mut().zip(&self.widths) {
                    *entry += WIDEST_SCATTER.min(0.5 * width) * normal(rng);
                }
            }
        }
        if !self.apart.is_empty() {
            // Effects that suit other scales would make the first draw of σ wild.
            state.unknowns[..self.solver.layout.effects()].fill(0.0);
            state.draw_jointly(self.solver, rng);
        }
        state
    }
}
