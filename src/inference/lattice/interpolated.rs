//! The lattice of a large model with many groups, on an [`Interpolant`] in place of eliminations.
//!
//! A quadratic about a guess shows where the peak is. Once that is near, the quadratic is raised to
//! the full degree and the lattice is laid on it. It stands only if one degree less gives next to the
//! same density.

use ndarray::s;

use super::peak::{self, LARGE_STEP};
use crate::error::Result;
use crate::inference::gaussian::{Interpolant, Reductions, Solver};
use crate::inference::sampling::Report;
use crate::numerics::linalg;
use crate::numerics::optimize::{Lattice, Peak};

/// The quadratics that may be tried.
const MAX_GUESSES: usize = 5;

/// The lattice spreads from the guess, so the peak must be within so many sds of that.
const NEAR_SDS: f64 = 3.0;

/// No polynomial follows the density as far as a wider posterior reaches.
const MAX_SD: f64 = 0.15;

/// The most that the last degree may change the log density, on average over the posterior. What the
/// next would add is several times less.
const MAX_CHANGE: f64 = 0.01;

fn serves(solver: &Solver) -> bool {
    peak::is_large(solver) && Interpolant::serves(solver)
}

/// `None` if the model needs an elimination at each node.
pub(super) fn cover<'a>(
    solver: &'a Solver,
    report: Report<'_>,
) -> Result<Option<(Lattice, Reductions<'a>)>> {
    if !serves(solver) {
        return Ok(None);
    }
    let Some((peak, quadratic)) = find_peak(solver, report)? else { return Ok(None) };
    let Some(full) = quadratic.raised(solver, Interpolant::MAX_DEGREE, report)? else {
        return Ok(None);
    };
    let known = Reductions::interpolated(solver, full.clone());
    let lattice = Lattice::cover(|point| known.ln_density(point), &peak, LARGE_STEP, |_| Ok(()))?;
    Ok(lattice.filter(|own| has_converged(solver, &full, own)).map(|own| (own, known)))
}

/// A quadratic whose anchor is near the peak, and the peak's shape about that anchor.
fn find_peak(solver: &Solver, report: Report<'_>) -> Result<Option<(Peak, Interpolant)>> {
    let terms = solver.layout.term_parameters();
    let mut guess = solver.start_by_moments();
    for _ in 0..MAX_GUESSES {
        let Some(quadratic) = Interpolant::new(solver, &guess).raised(solver, 2, report)? else {
            break;
        };
        let known = Reductions::interpolated(solver, quadratic.clone());
        let Ok(mut peak) = peak::find(solver, &known, guess.clone(), &|_, _| Ok(())) else { break };

        // The guess in sds from the peak, with the rest of θ at its best given the terms' parameters.
        let triangle = peak.triangle();
        let mut distances: Vec<f64> = (0..terms).map(|k| guess[k] - peak.center[k]).collect();
        linalg::solve_transposed(&linalg::row_major(&triangle.t()), &mut distances);
        if linalg::norm(&distances) > NEAR_SDS {
            guess = peak.center.to_vec();
            continue;
        }
        if (0..terms).any(|k| linalg::norm(triangle.row(k)) > MAX_SD) {
            break;
        }
        peak.center += &triangle.slice(s![.., ..terms]).dot(&ndarray::aview1(&distances));
        peak.center.slice_mut(s![..terms]).assign(&ndarray::aview1(&guess[..terms]));
        return Ok(Some((peak, quadratic)));
    }
    Ok(None)
}

fn has_converged(solver: &Solver, interpolant: &Interpolant, lattice: &Lattice) -> bool {
    let own = Reductions::interpolated(solver, interpolant.clone());
    let lower = Reductions::interpolated(solver, interpolant.lowered());
    let nodes = lattice.nodes();
    let change = |(k, weight): (usize, &f64)| {
        let point = linalg::row(&nodes.points, k);
        weight * (own.ln_density(point) - lower.ln_density(point)).abs()
    };
    nodes.weights.iter().enumerate().map(change).sum::<f64>() <= MAX_CHANGE
}

/// Those that a saved lattice was made with.
#[cfg(feature = "serde")]
pub(crate) fn reductions_for<'a>(solver: &'a Solver, lattice: &Lattice) -> Result<Reductions<'a>> {
    if serves(solver) {
        let empty = Interpolant::new(solver, &lattice.center.to_vec());
        if let Some(full) = empty.raised(solver, Interpolant::MAX_DEGREE, &|_, _| Ok(()))?
            && has_converged(solver, &full, lattice)
        {
            return Ok(Reductions::interpolated(solver, full));
        }
    }
    Ok(Reductions::new(solver))
}
