//! Which moves a model's chains make, and about what each costs.

use std::ops::Range;

use super::proposal::Proposal;
use super::state::ChainState;
use super::unwhitening::Unwhitening;
use super::working_rows::WorkingRows;
use crate::inference::gaussian::{Solver, System};
use crate::inference::layout::PlacedTerm;
use crate::inference::sampling::Length;
use crate::inference::summary::LevelPairs;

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

/// A model with terms first runs for about this many nanoseconds, within these draws of each chain.
const FIRST_TIME: f64 = 1.2e8;
const FIRST_DRAWS: Range<usize> = 340..2500;
const WARM_UP: usize = 40;

/// Trees take hundreds of sweeps to grow.
const WITH_TREES: Length = Length { warm_up: 500, draws: 500 };

/// Draws within bounds are dearer than others with no terms, and nearly independent.
const BOUNDED: Length = Length { warm_up: 100, draws: 1000 };

/// An iteration under correlated errors takes about so many of θ's densities.
const CORRELATED_DENSITIES: f64 = 3.0;

/// The proposals that move many parameters at once.
pub(super) enum Jumps {
    None,
    /// Of the terms' scales, and of σ unless there are working weights.
    OfScales(Proposal),
    /// Of β and the error law's parameters, with no weights, for a model that has nothing else.
    OfAll(Proposal),
    /// Of all of θ, under correlated errors.
    OfCorrelated(Proposal),
}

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
    pub piloted: Option<ChainState>,
}

impl<'a> Plan<'a> {
    /// With the moves that work for any posterior, and no jumps.
    pub fn new(solver: &'a Solver, rows: Option<&'a WorkingRows>, draws_unknowns: bool) -> Self {
        Self {
            apart: systems_apart(solver),
            widths: vec![1.0; solver.layout.term_parameters()],
            jumps: Jumps::None,
            sweep_share: 1.0,
            unwhitening: Unwhitening::new(solver),
            piloted: None,
            solver,
            rows,
            draws_unknowns,
        }
    }

    /// Whether it has a move that a short chain can improve.
    pub fn needs_tuning(&self) -> bool {
        let Solver { layout, correlated, .. } = self.solver;
        let has_only_trees = layout.has_trees()
            && !layout.has_terms()
            && !layout.has_bounds()
            && correlated.is_none();
        !self.solver.has_own_triangle() && !has_only_trees
    }

    /// The share of iterations with a joint draw, for terms that are apart.
    pub fn joint_share(&self) -> f64 {
        (JOINT_TIME * self.sweep_cost() / self.joint_cost()).min(1.0)
    }

    /// Whether each draw of the working weights serves two iterations. Smooths make the weights'
    /// cross-products dear, and have too few coefficients to tie the error law to the weights.
    pub fn reuses_weights(&self) -> bool {
        let layout = &self.solver.layout;
        self.rows.is_some()
            && !layout.smooths.is_empty()
            && layout.grouped.is_empty()
            && !layout.has_trees()
    }

    /// Quantiles of coefficients that are drawn need many draws, and a model with no terms has them
    /// cheaply.
    pub fn length(&self) -> Length {
        let Solver { layout, correlated, .. } = self.solver;
        if layout.has_trees() {
            return WITH_TREES;
        }
        if !layout.has_terms() && correlated.is_none() {
            return if layout.has_bounds() { BOUNDED } else { Length::LONG };
        }
        let iteration = match correlated {
            Some(correlated) => CORRELATED_DENSITIES * (correlated.cost() + self.joint_cost()),
            None => {
                let jump = if let Jumps::None = self.jumps { 0.0 } else { self.joint_cost() };
                jump + self.sweep_share * self.sweep_cost() + self.weighing_cost()
            }
        };
        let draws = (FIRST_TIME / (4.0 * iteration)) as usize;
        Length { warm_up: WARM_UP, draws: draws.clamp(FIRST_DRAWS.start, FIRST_DRAWS.end) }
    }

    /// About how many nanoseconds the joint factor takes, with the coefficients' prior.
    pub fn joint_cost(&self) -> f64 {
        self.solver.joint.as_ref().map_or(f64::INFINITY, |joint| joint.system.cost())
    }

    pub fn sweep_cost(&self) -> f64 {
        // Each is about the nanoseconds that one such step takes.
        const A_SLICE: f64 = 3000.0;
        const AN_ENTRY: f64 = 4.0;
        const A_CUBE: f64 = 0.25;
        let of_term = |placed: &PlacedTerm| {
            let parameters = placed.covariance.as_ref().map_or(0, |each| each.range.len());
            let entries = placed.unknowns.len() * (placed.standardize.nrows() + 2);
            let factored =
                if placed.term.is_surface() { placed.unknowns.len() as f64 } else { 0.0 };
            parameters as f64 * (A_SLICE + AN_ENTRY * entries as f64 + A_CUBE * factored.powi(3))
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
/// effects' prior ties them to the dense unknowns, and so they are under correlated errors.
fn systems_apart(solver: &Solver) -> Vec<System> {
    let terms = 0..solver.layout.grouped.len();
    if terms.len() < 2 || solver.shift.is_some() || solver.correlated.is_some() {
        return Vec::new();
    }
    let apart: Vec<System> =
        terms.filter_map(|term| System::new(&solver.products, vec![term])).collect();
    let is_well_crossed = |cells: &LevelPairs| {
        cells
            .terms
            .iter()
            .all(|&term| cells.levels.len() >= WELL_CROSSED * solver.products.levels(term))
    };
    let limit = if solver.products.cells.iter().all(is_well_crossed) {
        FREE_JOINT
    } else {
        (JOINT_RATIO * cost_apart(solver, &apart)).max(CHEAP_JOINT)
    };
    let is_cheap = solver.joint.as_ref().is_some_and(|joint| joint.system.cost() <= limit);
    if is_cheap { Vec::new() } else { apart }
}
