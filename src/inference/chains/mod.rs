//! Markov chains over θ, for when it is too long for a lattice or the errors are not iid.
//!
//! One iteration is made of these moves, each of which leaves the posterior as it is:
//!
//! | Move | Of | With this integrated out |
//! |---|---|---|
//! | [`errors`] | σ, the spread and ν, and then the working weights | the weights |
//! | [`trees`] | each tree, and then its leaves | its leaves |
//! | [`jump`] | all the terms' scales at once, from a [`proposal`] shaped like their posterior | all effects and coefficients |
//! | [`coefficients`], [`slopes`] | σ, β and its prior's scales, and then the effects | the effects |
//! | [`constrained`] | the same under sums and bounds | the effects |
//! | [`terms`] | one term's scales, one at a time | that term's effects |
//! | [`correlated`] | all of θ, in place of [`errors`], [`jump`] and [`terms`] | all effects and coefficients |
//!
//! With many groups the scales are near normal, and jumps do nearly all the work. With few groups and
//! many scales [`terms`] does, and seldom factors the crossed terms together. [`tuning`] chooses.

mod coefficients;
mod constrained;
mod correlated;
mod errors;
mod horseshoe;
mod jump;
mod lasso;
mod noise_move;
mod plan;
mod proposal;
mod record;
mod slopes;
mod spectra;
mod state;
mod step;
mod surface;
mod terms;
mod trees;
mod tuning;
mod unwhitening;
mod working_rows;

use self::plan::Plan;
use self::record::ChainRecord;
pub(crate) use self::record::Run;
use self::state::ChainState;
pub(crate) use self::working_rows::WorkingRows;
use crate::error::Result;
use crate::inference::gaussian::Solver;
use crate::inference::sampling::{Mixing, Sampler, Walk};
use crate::numerics::random::Generator;

struct Chain<'a> {
    plan: &'a Plan<'a>,
    state: ChainState,
    record: ChainRecord,
}

impl Walk for Chain<'_> {
    fn step(&mut self, rng: &mut Generator, is_kept: bool) {
        self.state.step(self.plan, rng);
        if is_kept {
            self.record.add(self.plan, &self.state);
        }
    }
}

/// Runs chains, and hands `finish` what they have kept. The coefficients and effects are drawn too if
/// `draws_unknowns`, which they must be unless θ and the rows' summary give their Gaussian.
pub(crate) fn run<T: Mixing>(
    solver: &Solver,
    rows: Option<&WorkingRows>,
    draws_unknowns: bool,
    sampler: &Sampler<'_>,
    finish: impl Fn(Run) -> Result<T>,
) -> Result<T> {
    let settings = sampler.settings();
    settings.check()?;
    let mut plan = Plan::new(solver, rows, draws_unknowns);
    if plan.needs_tuning() {
        plan.tune(sampler)?;
    }
    let start = |rng: &mut Generator| Chain {
        plan: &plan,
        state: plan.scattered(rng),
        record: ChainRecord::new(&plan, settings.chains),
    };
    let width = solver.layout.parameters() + usize::from(draws_unknowns) * solver.products.width();
    sampler.walk(width, plan.length(), start, |chains, stopped_early| {
        let records: Vec<&ChainRecord> = chains.iter().map(|chain| &chain.record).collect();
        finish(Run::of(&records, &plan, settings, stopped_early)?)
    })
}
