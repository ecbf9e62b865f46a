//! A cache of what the terms leave at each θ.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::{Eliminated, Interpolant, Solved, Solver};

/// Remembers what the terms leave at each θ, since points that differ in σ alone share it.
pub(crate) struct Reductions<'a> {
    solver: &'a Solver,
    /// What stands in for the eliminations, if anything.
    interpolant: Option<Interpolant>,
    /// By the bits of the terms' parameters.
    known: RefCell<HashMap<Vec<u64>, Option<Rc<Reduction>>>>,
    key: RefCell<Vec<u64>>,
}

pub(crate) struct Reduction {
    /// It has the smooths' rows, and none of the effects'.
    pub eliminated: Eliminated,
    /// It is kept where it too is the same at every σ.
    solved: OnceCell<Option<Solved>>,
}

impl<'a> Reductions<'a> {
    /// It starts afresh when it holds so many numbers, counting this many more for each entry.
    const CAPACITY: usize = 1 << 23;
    const OVERHEAD: usize = 100;

    pub fn new(solver: &'a Solver) -> Self {
        Self { solver, interpolant: None, known: RefCell::default(), key: RefCell::default() }
    }

    pub fn interpolated(solver: &'a Solver, interpolant: Interpolant) -> Self {
        Self { interpolant: Some(interpolant), ..Self::new(solver) }
    }

    pub fn at(&self, point: &[f64]) -> Option<Rc<Reduction>> {
        let mut key = self.key.borrow_mut();
        key.clear();
        let of_terms = &point[..self.solver.layout.term_parameters()];
        key.extend(of_terms.iter().map(|entry| entry.to_bits()));
        let mut known = self.known.borrow_mut();
        if let Some(found) = known.get(&*key) {
            return found.clone();
        }
        if known.len() * (self.solver.products.dense.len() + Self::OVERHEAD) > Self::CAPACITY {
            known.clear();
        }
        let reduction = |eliminated| Rc::new(Reduction { eliminated, solved: OnceCell::new() });
        let found = self.eliminate(point).map(reduction);
        known.insert(key.clone(), found.clone());
        found
    }

    fn eliminate(&self, point: &[f64]) -> Option<Eliminated> {
        if let Some(interpolant) = &self.interpolant {
            return interpolant.at(point);
        }
        let smooths = self.solver.layout.smooth_columns();
        Some(self.solver.eliminate_at(point)?.without_effects(smooths))
    }

    pub fn ln_density(&self, point: &[f64]) -> f64 {
        let solver = self.solver;
        let Some(reduction) = self.at(point) else { return f64::NEG_INFINITY };
        let Reduction { eliminated, solved } = &*reduction;
        if !solver.follows_terms_alone() {
            return solver.ln_density(point, &[], Some(eliminated));
        }
        match solved.get_or_init(|| solver.solve(&eliminated.left, point, &[])) {
            Some(solved) if solver.is_in_range(point) => {
                solver.ln_density_of_solved(point, &[], eliminated, solved)
            }
            _ => f64::NEG_INFINITY,
        }
    }
}
