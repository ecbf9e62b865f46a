//! One iteration, and its draws of the unknowns block by block.

use ndarray::aview1;
use rand::RngExt;

use super::plan::{Jumps, Plan};
use super::state::ChainState;
use super::terms;
use crate::inference::gaussian::diagonal_of;
use crate::inference::gaussian::{EffectAt, Eliminated, Equations, Joint, Solver, System};
use crate::numerics::linalg;
use crate::numerics::random::Generator;

impl ChainState {
    pub fn step(&mut self, plan: &Plan<'_>, rng: &mut Generator) {
        if let Jumps::OfCorrelated(proposal) = &plan.jumps {
            return self.step_correlated(plan, proposal, rng);
        }
        let sweeps = plan.sweep_share == 1.0 || rng.random_bool(plan.sweep_share);
        if let Jumps::OfAll(proposal) = &plan.jumps {
            if sweeps {
                self.move_errors(plan, rng);
                self.draw_blocks(plan, true, rng);
            }
            return self.jump_all(plan, proposal, rng);
        }
        if !self.reuses_weights {
            self.move_errors(plan, rng);
        }
        if let Jumps::OfScales(proposal) = &plan.jumps {
            self.jump_scales(plan, proposal, rng);
        }
        if sweeps || plan.draws_unknowns {
            self.draw_blocks(plan, sweeps, rng);
        }
        // Moving the law spends the weights, so an iteration that keeps them does so last.
        if self.reuses_weights
            && let Some(rows) = plan.rows
        {
            self.move_law(plan.solver, rows, rng);
        }
        self.reuses_weights = plan.reuses_weights() && !self.reuses_weights;
    }

    /// Draws every unknown, and if it `moves_scales`, each term's scales after its effects.
    fn draw_blocks(&mut self, plan: &Plan<'_>, moves_scales: bool, rng: &mut Generator) {
        let solver = plan.solver;
        self.ln_ratio = None;
        if solver.has_own_triangle() {
            return self.draw_alone(solver, rng);
        }
        if plan.apart.is_empty() {
            self.draw_jointly(solver, rng);
            if moves_scales {
                for term in 0..solver.layout.grouped.len() {
                    terms::move_grouped(self, plan, term, &self.crossed(solver, term), rng);
                }
            }
        } else if rng.random_bool(plan.joint_share()) {
            self.draw_jointly(solver, rng);
        }
        for (term, system) in plan.apart.iter().enumerate() {
            let crossed = self.crossed(solver, term);
            self.draw_given_others(plan, system, term, &crossed, rng);
            terms::move_grouped(self, plan, term, &crossed, rng);
        }
        if moves_scales {
            terms::move_smooths(self, plan, rng);
        }
    }

    /// The products of a grouped term's columns with what the others add to the rows.
    fn crossed(&self, solver: &Solver, term: usize) -> Vec<f64> {
        let effects =
            |other: usize| Some(&self.unknowns[solver.layout.grouped[other].unknowns.clone()]);
        self.products(solver).crossed(term, effects)
    }

    fn joint_equations(&self, joint: &Joint) -> Equations {
        self.working.as_ref().map_or_else(|| joint.equations.clone(), |working| joint.load(working))
    }

    /// Where rounding leaves no factor, the chain stays as it is.
    pub fn draw_jointly(&mut self, solver: &Solver, rng: &mut Generator) {
        let Some(joint) = &solver.joint else { return };
        let eliminated = self.eliminated.take().or_else(|| {
            solver.eliminate(
                &joint.system,
                self.joint_equations(joint),
                &solver.precisions(&self.point),
            )
        });
        if let Some(eliminated) = eliminated {
            self.draw_system(solver, &joint.system, &eliminated, solver.statistics.rows(), rng);
        }
    }

    /// Draws one grouped term with the dense unknowns. What the other terms add is taken off y, and
    /// their priors count as more rows.
    fn draw_given_others(
        &mut self,
        plan: &Plan<'_>,
        system: &System,
        term: usize,
        crossed: &[f64],
        rng: &mut Generator,
    ) {
        let solver = plan.solver;
        let products = self.products(solver);
        let precisions = solver.precisions(&self.point);
        let mut equations = system.load(products);
        let size = products.size(term);
        for (k, product) in crossed.iter().enumerate() {
            let effect = EffectAt { term, level: k / size, column: k % size };
            system.add_beside(&mut equations, effect, &[-product]);
        }

        let mut rows = solver.statistics.rows() + solver.rank as f64;
        if solver.layout.grouped[term].term.is_absorbed() {
            // A slope that its level's rows cannot show gets a prior, which changes nothing.
            for (effect, _) in diagonal_of(products, term).filter(|&(_, squares)| squares == 0.0) {
                system.add_to_diagonal(&mut equations, effect, 1.0);
                rows += 1.0;
            }
        }
        let mut dense = system.dense_of(&mut equations);
        let y = dense.ncols() - 1;
        for (other, placed) in solver.layout.grouped.iter().enumerate() {
            let count = placed.unknowns.len() as f64;
            if other == term {
                rows -= if placed.term.is_absorbed() { count } else { 0.0 };
                continue;
            }
            let effects = &self.unknowns[placed.unknowns.clone()];
            let prior = precisions[other].as_ref().map(|precision| &precision.matrix[..]);
            let beside = products.dense_with(other, effects);
            dense.column_mut(y).scaled_add(-1.0, &aview1(&beside));
            dense[[y, y]] += products.own_square(other, effects, prior) - beside[y];
            let earlier = |t: usize| {
                (t != term && t < other)
                    .then(|| &self.unknowns[solver.layout.grouped[t].unknowns.clone()])
            };
            dense[[y, y]] += 2.0 * linalg::dot(effects, &products.crossed(other, earlier));
            rows += if placed.term.is_absorbed() { 0.0 } else { count };
        }
        if let Some(eliminated) = solver.eliminate(system, equations, &precisions) {
            self.draw_system(solver, system, &eliminated, rows, rng);
        }
    }

    /// `rows` are those that the eliminated effects leave.
    fn draw_system(
        &mut self,
        solver: &Solver,
        system: &System,
        eliminated: &Eliminated,
        rows: f64,
        rng: &mut Generator,
    ) {
        let coefficients = match solver.layout.region {
            Some(_) => self.draw_constrained(solver, &eliminated.left, rows, rng),
            None => self.draw_coefficients(solver, &eliminated.left, rows, rng),
        };
        let Some(coefficients) = coefficients else { return };
        let noise_sd = solver.layout.noise_sd(&self.point);
        let mut noise = || noise_sd * rng.sample::<f64, _>(rand_distr::StandardNormal);
        solver.back_substitute(system, eliminated, &coefficients, &mut noise, &mut self.unknowns);
    }
}
