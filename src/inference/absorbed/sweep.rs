//! Takes the factors' effects out of a column: one factor's by its groups' means, and several by
//! the `within` crate's preconditioned LSMR (Fong and Saunders 2011). A fit's own columns try
//! [`Reduced`] first.

use rayon::{ThreadPool, ThreadPoolBuilder};
use within::{Channel, CoefficientAddress, Effect, LsmrOptions, SolveResult, Solver};

use super::factor::{Factor, starts};
use super::gradients::LANES;
use super::reduced::Reduced;
use crate::error::{Error, Result};
use crate::inference::sampling::Report;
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
    solver: Option<Lsmr<'a>>,
}

struct Lsmr<'a> {
    solver: Solver<'a>,
    /// It has one thread.
    pool: ThreadPool,
}

/// `within` gives the same bits in every run only on one thread. A thread of the caller's pool
/// would take up other jobs while it waited for that one, and could nest them without limit, so
/// the waiting is done by a thread outside any pool.
fn on_one_thread<T: Send>(pool: &ThreadPool, job: impl FnOnce() -> T + Send) -> Result<T> {
    let joined = std::thread::scope(|scope| scope.spawn(|| pool.install(job)).join());
    joined.map_err(|_| NOT_CONVERGED)
}

fn failed(error: impl ToString) -> Error {
    Error::data("the absorbed effects", error)
}

/// Takes the effects out of each column, and returns them. `report` hears of the columns that are done.
pub(super) fn sweep_columns(
    factors: &[&Factor],
    weights: Option<&[f64]>,
    columns: &mut [Vec<f64>],
    report: Report<'_>,
) -> Result<Vec<Vec<f64>>> {
    let count = columns.len();
    let mut effects = vec![vec![0.0; factors.iter().map(|factor| factor.effects()).sum()]; count];
    let mut done = 0;
    if factors.len() > 1 {
        let reduced = Reduced::new(factors, weights);
        for (some, their_effects) in columns.chunks_mut(LANES).zip(effects.chunks_mut(LANES)) {
            if !sweep_well_linked(&reduced, some, their_effects) {
                break;
            }
            done += some.len();
            report(done, count)?;
        }
    }
    if done < count {
        let sweep = Sweep::new(factors, weights)?;
        for j in done..count {
            let removed = sweep.remove_effects(&mut columns[j])?;
            linalg::subtract_multiple(&mut effects[j], -1.0, &removed);
            report(j + 1, count)?;
        }
    }
    Ok(effects)
}

/// Moves effects from the columns to `effects`, and says whether that was all of them.
fn sweep_well_linked(
    reduced: &Reduced,
    columns: &mut [Vec<f64>],
    effects: &mut [Vec<f64>],
) -> bool {
    let before: Vec<f64> = columns.iter().map(|column| linalg::long_norm(column)).collect();
    if !reduced.move_effects(columns, effects, TOLERANCE) {
        return false;
    }
    let has_shrunk =
        |(column, before): (&Vec<f64>, f64)| linalg::long_norm(column) < REFINE_BELOW * before;
    !columns.iter().zip(before).any(has_shrunk) || reduced.move_effects(columns, effects, TOLERANCE)
}

impl<'a> Sweep<'a> {
    pub fn new(factors: &[&'a Factor], weights: Option<&'a [f64]>) -> Result<Self> {
        let mut sweep = Self { factors: factors.to_vec(), weights, solver: None };
        if factors.len() > 1 {
            let effects = factors.iter().map(|factor| {
                Effect::new(
                    &factor.codes,
                    factor.has_intercept,
                    factor.slopes.iter().map(Vec::as_slice),
                )
            });
            let effects: Vec<Effect<'a>> = effects.collect::<Result<_, _>>().map_err(failed)?;
            let pool = ThreadPoolBuilder::new().num_threads(1).build().map_err(failed)?;
            let solver = on_one_thread(&pool, || Solver::new(effects, weights, None))?;
            sweep.solver = Some(Lsmr { solver: solver.map_err(failed)?, pool });
        }
        Ok(sweep)
    }

    /// Returns the effects, factor after factor.
    pub fn remove_effects(&self, column: &mut [f64]) -> Result<Vec<f64>> {
        let mut effects = vec![0.0; self.factors.iter().map(|factor| factor.effects()).sum()];
        let before = linalg::norm(&*column);
        if self.sweep_once(column, &mut effects)? < REFINE_BELOW * before {
            self.sweep_once(column, &mut effects)?;
        }
        Ok(effects)
    }

    /// Adds to `effects`, and returns the norm of what is left.
    fn sweep_once(&self, column: &mut [f64], effects: &mut [f64]) -> Result<f64> {
        // Means are exact and quick, and in a balanced panel they leave the solver nothing to do.
        for (factor, start) in self.factors.iter().zip(starts(&self.factors)) {
            let means = self.center(factor, column);
            linalg::subtract_multiple(&mut effects[start..], -1.0, &means);
        }
        let size = linalg::norm(&*column);
        if self.solver.is_none() || size == 0.0 {
            return Ok(size);
        }
        for entry in column.iter_mut() {
            *entry /= size;
        }
        let solved = self.solve(column)?;
        linalg::subtract_multiple(effects, -size, &self.effects_of(&solved));
        for (entry, swept) in column.iter_mut().zip(solved.demeaned) {
            *entry = swept * size;
        }
        Ok(linalg::norm(&*column))
    }

    /// The solver's effects in the order of the factors and their levels.
    pub fn effects_of(&self, solved: &SolveResult) -> Vec<f64> {
        let mut effects = Vec::with_capacity(solved.x.len());
        for (term, factor) in self.factors.iter().enumerate() {
            for level in 0..factor.levels as u32 {
                for column in 0..factor.size() {
                    let address = CoefficientAddress { channel: Channel { term, column }, level };
                    let place = solved.layout.index(address);
                    effects.push(place.map_or(0.0, |k| solved.x[k]));
                }
            }
        }
        effects
    }

    /// Takes one factor's effects out of a column, and returns them.
    pub fn center(&self, factor: &Factor, values: &mut [f64]) -> Vec<f64> {
        let totals = factor.totals(self.weights);
        let mut effects = vec![0.0; factor.effects()];
        for column in 0..factor.size() {
            let means = factor.mean_products(values, factor.column(column), self.weights, &totals);
            factor.subtract(column, &means, values);
            for (effect, mean) in effects[column..].iter_mut().step_by(factor.size()).zip(means) {
                *effect = mean;
            }
        }
        effects
    }

    /// The least-squares effects of two factors or more.
    pub fn solve(&self, column: &[f64]) -> Result<SolveResult> {
        let Lsmr { solver, pool } = self.solver.as_ref().ok_or(NOT_CONVERGED)?;
        let options =
            LsmrOptions { tol: TOLERANCE, maxiter: MAX_ITERATIONS, ..LsmrOptions::default() };
        let solved = on_one_thread(pool, || solver.solve(column, &options))?.map_err(failed)?;
        if solved.converged { Ok(solved) } else { Err(NOT_CONVERGED) }
    }
}
