//! A cache of what the terms leave at each θ.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Eliminated, Solver};

/// Remembers what the terms leave at each θ, since points that differ in σ alone share it.
pub(crate) struct Reductions<'a> {
    solver: &'a Solver,
    known: RefCell<HashMap<Vec<u64>, Option<Rc<Eliminated>>>>,
}

impl<'a> Reductions<'a> {
    /// It starts afresh when it holds so many numbers, counting this many more for each entry.
    const CAPACITY: usize = 1 << 23;
    const OVERHEAD: usize = 100;

    pub fn new(solver: &'a Solver) -> Self {
        Self { solver, known: RefCell::default() }
    }

    /// It has the smooths' rows, and none of the effects'.
    pub fn at(&self, point: &[f64]) -> Option<Rc<Eliminated>> {
        let layout = &self.solver.layout;
        let key = point[..layout.term_parameters()].iter().map(|entry| entry.to_bits()).collect();
        let mut known = self.known.borrow_mut();
        if known.len() * (self.solver.products.dense.len() + Self::OVERHEAD) > Self::CAPACITY {
            known.clear();
        }
        let reduce = || {
            let eliminated = self.solver.eliminate_at(point)?;
            Some(Rc::new(eliminated.without_effects(layout.smooth_columns())))
        };
        known.entry(key).or_insert_with(reduce).clone()
    }

    pub fn ln_density(&self, point: &[f64]) -> f64 {
        self.solver.ln_density(point, &[], self.at(point).as_deref())
    }
}
