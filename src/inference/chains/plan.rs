//! Chooses a model's moves and tunes them, by one short chain. Every choice goes by counts, and none
//! by the clock, so the draws are the same in every run.

use super::errors::{SLICE_SDS, WorkingRows};
use super::jump::{Everything, Jumps, ScaleTarget, Scales};
use super::proposal::Proposal;
use super::record::Unwhitening;
use super::sampler::Length;
use super::state::State;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::Sampler;
use crate::error::Result;
use crate::inference::gaussian::{Solver, System};
use crate::inference::layout::Placed;
use crate::inference::summary::{Cells, Products};
use crate::numerics::optimize::Peak;
use crate::numerics::random::{Generator, fixed_rng, normal};

/// The iterations of the short chain. Its second half shows the posterior's bulk.
const PILOT: usize = 80;

/// Chains start about this far apart in a scale's logarithm at most. An sd near 0 has a long tail
/// downward, and as far upward it would be absurd.
const WIDEST_SCATTER: f64 = 1.0;

/// Terms are drawn together unless that takes this many times as long as drawing each given the
/// others, and more than so many nanoseconds.
const JOINT_RATIO: f64 = 4.0;
const CHEAP_JOINT: f64 = 5e4;

/// Terms mix as well apart if each level meets at least so many of each other term's, on average. They
/// are then drawn together only if that takes under so many nanoseconds.
const WELL_CROSSED: usize = 8;
const FREE_JOINT: f64 = 1e4;

/// Terms that are apart are also drawn together, for this share of the time. In a Latin square one
/// term's effects can stand for another's, and only a joint draw moves far along such a ridge.
const JOINT_TIME: f64 = 0.1;

/// Proposals are used if at least this share are taken. Past the second, the other moves are rare.
const USEFUL: f64 = 0.15;
const CLOSE: f64 = 0.45;

/// The least share of iterations that then have them, to free a chain from a tail that is heavier than
/// the proposal's. Among scales they get as much time as the jumps, if that is more.
const SWEEPS_AMONG_SCALES: f64 = 0.08;
const SWEEPS_AMONG_ALL: f64 = 0.01;

/// Past this many coordinates, too few proposals are taken to pay for shaping them.
const MAX_JUMP: usize = 60;

/// A proposal is shaped only if that takes no longer than this many sweeps, and if one jump takes no
/// longer than this share of one. The search takes about so many steps.
const SHAPING_SWEEPS: f64 = 1500.0;
const JUMP_SWEEPS: f64 = 0.4;
const SHAPING_STEPS: f64 = 5.0;

/// A model with terms first runs for about this many nanoseconds, within these draws of each chain.
const FIRST_TIME: f64 = 1.2e8;
const FIRST_DRAWS: Range<usize> = 340..2500;
const WARM_UP: usize = 40;

pub(super) struct Plan<'a> {
    pub solver: &'a Solver,
    pub rows: Option<&'a WorkingRows>,
    pub draws_unknowns: bool,
    /// One system for each grouped term, if those are drawn apart.
    pub apart: Vec<System>,
    /// The width of a slice along each of the terms' parameters.
    pub widths: Vec<f64>,
    pub jumps: Jumps,
    /// The share of iterations with the moves that work whatever the posterior's shape.
    pub sweep_share: f64,
    pub unwhitening: Unwhitening,
    /// Where the short chain ended, if there was one.
    piloted: Option<State>,
}

/// What the short chain has seen.
#[derive(Default)]
struct Bulk {
    points: Vec<Vec<f64>>,
    /// At the mean of the working weights, if there are any.
    working: Option<Products>,
}

impl Bulk {
    fn add(&mut self, state: &State) {
        self.points.push(state.point.clone());
        match (&mut self.working, &state.working) {
            (Some(mean), Some(working)) => {
                mean.move_towards(working, 1.0 / self.points.len() as f64)
            }
            _ => self.working = state.working.clone(),
        }
    }

    /// The same state, at the mean θ and weights. A proposal shaped at one draw of those can be too narrow for the rest.
    fn middle(&self, state: &State) -> State {
        let count = self.points.len() as f64;
        let mean = |k: usize| self.points.iter().map(|point| point[k]).sum::<f64>() / count;
        let point = (0..state.point.len()).map(mean).collect();
        State { point, working: self.working.clone(), ..state.clone() }
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        solver: &'a Solver,
        rows: Option<&'a WorkingRows>,
        draws_unknowns: bool,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let mut plan = Self {
            apart: systems_apart(solver),
            widths: vec![1.0; solver.layout.term_parameters()],
            jumps: Jumps::None,
            sweep_share: 1.0,
            unwhitening: Unwhitening::new(solver),
            piloted: None,
            solver,
            rows,
            draws_unknowns,
        };
        if !solver.has_own_triangle() {
            plan.tune(sampler)?;
        }
        Ok(plan)
    }

    fn tune(&mut self, sampler: &Sampler<'_>) -> Result<()> {
        let solver = self.solver;
        let mut rng = fixed_rng();
        let mut state = State::at(solver, solver.start(), &mut rng);
        let mut bulk = Bulk::default();
        for iteration in 0..PILOT {
            if solver.layout.has_terms() {
                sampler.tell(iteration, PILOT)?;
            }
            state.step(self, &mut rng);
            if iteration >= PILOT / 2 {
                bulk.add(&state);
            }
        }
        if let (Some(rows), None) = (self.rows, solver.layout.known_sd) {
            rows.check_noise_is_left(solver.layout.noise_sd(&state.point))?;
        }
        for (k, width) in self.widths.iter_mut().enumerate() {
            *width =
                SLICE_SDS * Array1::from_iter(bulk.points.iter().map(|point| point[k])).std(1.0);
        }

        if solver.layout.term_parameters() > 0 {
            self.try_jumps_of_scales(&state, &bulk, &mut rng)?;
        } else if let (Some(rows), false, None) =
            (self.rows, solver.layout.has_terms(), &state.slopes)
        {
            self.try_jumps_of_all(&state, rows, &mut rng)?;
        }
        self.piloted = Some(state);
        Ok(())
    }

    fn try_jumps_of_scales(
        &mut self,
        state: &State,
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
        state: &State,
        rows: &WorkingRows,
        rng: &mut Generator,
    ) -> Result<()> {
        let target = Everything { solver: self.solver, rows };
        let guess = Peak::near(target.of_state(state), &target.rough_sds(state));
        if guess.center.len() <= MAX_JUMP {
            let proposal = Proposal::shaped(|coordinates| target.at(coordinates).1, guess, rng)?;
            if proposal.acceptance >= CLOSE {
                self.sweep_share = SWEEPS_AMONG_ALL;
            }
            self.jumps = Jumps::OfAll(proposal);
        }
        Ok(())
    }

    /// A chain's start, apart from the others' so that R-hat can see them meet.
    pub fn scattered(&self, rng: &mut Generator) -> State {
        let Some(mut state) = self.piloted.clone() else {
            return State::at(self.solver, self.solver.start(), rng);
        };
        state.eliminated = None;
        state.ln_ratio = None;
        state.reuses_weights = false;
        let proposed = match (&self.jumps, self.rows) {
            (Jumps::OfAll(proposal), Some(rows)) => {
                let (drawn, ln_density) =
                    Everything { solver: self.solver, rows }.at(&proposal.draw(rng));
                return if ln_density.is_finite() { drawn } else { state };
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

    /// The share of iterations with a joint draw, for terms that are apart.
    pub fn joint_share(&self) -> f64 {
        (JOINT_TIME * self.sweep_cost() / self.joint_cost()).min(1.0)
    }

    /// Whether each draw of the working weights serves two iterations. Smooths make the weights'
    /// cross-products dear, and have too few coefficients to tie the error law to the weights.
    pub fn reuses_weights(&self) -> bool {
        let layout = &self.solver.layout;
        self.rows.is_some() && !layout.smooths.is_empty() && layout.grouped.is_empty()
    }

    /// Quantiles of coefficients that are drawn need many draws, and a model with no terms has them
    /// cheaply.
    pub fn length(&self) -> Length {
        if !self.solver.layout.has_terms() {
            return Length::LONG;
        }
        let jump = if let Jumps::None = self.jumps { 0.0 } else { self.joint_cost() };
        let iteration = jump + self.sweep_share * self.sweep_cost() + self.weighing_cost();
        let draws = (FIRST_TIME / (4.0 * iteration)) as usize;
        Length { warm_up: WARM_UP, draws: draws.clamp(FIRST_DRAWS.start, FIRST_DRAWS.end) }
    }

    /// About how many nanoseconds the joint factor takes, with the coefficients' prior.
    fn joint_cost(&self) -> f64 {
        self.solver.joint.as_ref().map_or(f64::INFINITY, |joint| joint.system.cost())
    }

    fn sweep_cost(&self) -> f64 {
        const A_SLICE: f64 = 3000.0;
        const AN_ENTRY: f64 = 4.0;
        let of_term = |placed: &Placed| {
            let parameters = placed.covariance.as_ref().map_or(0, |each| each.range.len());
            let entries = placed.unknowns.len() * (placed.standardize.nrows() + 2);
            parameters as f64 * (A_SLICE + AN_ENTRY * entries as f64)
        };
        let draws = if self.apart.is_empty() {
            self.joint_cost()
        } else {
            cost_apart(self.solver, &self.apart)
        };
        draws + self.solver.layout.terms().map(of_term).sum::<f64>()
    }

    fn weighing_cost(&self) -> f64 {
        const A_ROW: f64 = 30.0;
        const A_PRODUCT: f64 = 0.03;
        let products = self.solver.products.dense.len() as f64;
        self.rows.map_or(0.0, |rows| rows.len() as f64 * (A_ROW + A_PRODUCT * products))
    }
}

fn cost_apart(solver: &Solver, systems: &[System]) -> f64 {
    const A_CELL: f64 = 10.0;
    let cells: usize = solver.products.cells.iter().map(|cells| cells.levels.len()).sum();
    2.0 * A_CELL * cells as f64 + systems.iter().map(System::cost).sum::<f64>()
}

/// It is empty if the terms are to be drawn together. Under a shift they are, since the shifted
/// effects' prior ties them to the dense unknowns.
fn systems_apart(solver: &Solver) -> Vec<System> {
    let terms = 0..solver.layout.grouped.len();
    if terms.len() < 2 || solver.shift.is_some() {
        return Vec::new();
    }
    let apart: Vec<System> =
        terms.filter_map(|term| System::new(&solver.products, vec![term])).collect();
    let is_well_crossed = |cells: &Cells| {
        cells
            .terms
            .iter()
            .all(|&term| cells.levels.len() >= WELL_CROSSED * solver.products.levels(term))
    };
    let limit = match solver.products.cells.iter().all(is_well_crossed) {
        true => FREE_JOINT,
        false => (JOINT_RATIO * cost_apart(solver, &apart)).max(CHEAP_JOINT),
    };
    let is_cheap = solver.joint.as_ref().is_some_and(|joint| joint.system.cost() <= limit);
    if is_cheap { Vec::new() } else { apart }
}
