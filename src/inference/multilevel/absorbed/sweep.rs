//! Takes the factors' effects out of a column: one factor's by its groups' means, and several by
//! the `within` crate's preconditioned LSMR.

use rayon::{ThreadPool, ThreadPoolBuilder};
use within::{Effect, LsmrOptions, SolveResult, Solver};

use super::factor::Factor;
use crate::error::{Error, Result};
use crate::numerics::linalg;

/// The error of a coefficient is of second order in this, and that of a sandwich of first.
const TOLERANCE: f64 = 1e-11;
const MAX_ITERATIONS: usize = 20_000;

/// The tolerance is relative to the column as it was given. If the effects were nearly all of it,
/// what is left is swept again.
const REFINE_BELOW: f64 = 1e-2;

const NOT_CONVERGED: Error = Error::NotConverged { method: "absorbing the effects" };

pub(super) struct Sweep<'a> {
    factors: Vec<&'a Factor>,
    weights: Option<&'a [f64]>,
    /// For two factors or more.
    solver: Option<(Solver<'a>, ThreadPool)>,
}

/// `within` gives the same bits in every run only on one thread. A thread of the caller's pool
/// would take up other jobs while it waited for that one, and could nest them without limit, so
/// the waiting is done by a plain thread.
fn on_one_thread<T: Send>(pool: &ThreadPool, job: impl FnOnce() -> T + Send) -> Result<T> {
    let joined = std::thread::scope(|scope| scope.spawn(|| pool.install(job)).join());
    joined.map_err(|_| NOT_CONVERGED)
}

fn failed(error: impl ToString) -> Error {
    Error::data("the absorbed effects", error)
}

impl<'a> Sweep<'a> {
    pub fn new(factors: &[&'a Factor], weights: Option<&'a [f64]>) -> Result<Self> {
        let mut sweep = Self { factors: factors.to_vec(), weights, solver: None };
        if factors.len() > 1 {
            let effects = factors.iter().map(|factor| Effect::new(&factor.codes, true, []));
            let effects: Vec<Effect<'a>> = effects.collect::<Result<_, _>>().map_err(failed)?;
            let pool = ThreadPoolBuilder::new().num_threads(1).build().map_err(failed)?;
            let solver = on_one_thread(&pool, || Solver::new(effects, weights, None))?;
            sweep.solver = Some((solver.map_err(failed)?, pool));
        }
        Ok(sweep)
    }

    pub fn remove_effects(&self, column: &mut [f64]) -> Result<()> {
        let before = linalg::norm(&*column);
        if self.sweep_once(column)? < REFINE_BELOW * before {
            self.sweep_once(column)?;
        }
        Ok(())
    }

    /// Returns the norm of what is left.
    fn sweep_once(&self, column: &mut [f64]) -> Result<f64> {
        // Means are exact and quick, and in a balanced panel they leave the solver nothing to do.
        self.factors.iter().for_each(|factor| self.center(factor, column));
        let size = linalg::norm(&*column);
        if self.solver.is_none() || size == 0.0 {
            return Ok(size);
        }
        column.iter_mut().for_each(|entry| *entry /= size);
        let swept = self.solve(column)?.demeaned;
        column.iter_mut().zip(swept).for_each(|(entry, swept)| *entry = swept * size);
        Ok(linalg::norm(&*column))
    }

    fn center(&self, factor: &Factor, column: &mut [f64]) {
        let mut sums = vec![0.0; factor.levels];
        let mut totals = vec![0.0; factor.levels];
        for (row, entry) in column.iter().enumerate() {
            let weight = self.weights.map_or(1.0, |weights| weights[row]);
            sums[factor.level(row)] += weight * entry;
            totals[factor.level(row)] += weight;
        }
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum /= total);
        column
            .iter_mut()
            .zip(&factor.codes)
            .for_each(|(entry, &code)| *entry -= sums[code as usize]);
    }

    /// The least-squares effects of two factors or more.
    pub fn solve(&self, column: &[f64]) -> Result<SolveResult> {
        let (solver, pool) = self.solver.as_ref().ok_or(NOT_CONVERGED)?;
        let options =
            LsmrOptions { tol: TOLERANCE, maxiter: MAX_ITERATIONS, ..LsmrOptions::default() };
        let solved = on_one_thread(pool, || solver.solve(column, &options))?.map_err(failed)?;
        if solved.converged { Ok(solved) } else { Err(NOT_CONVERGED) }
    }
}
