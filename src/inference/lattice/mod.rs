//! Integrates over θ by the trapezoid rule, where it has at most four numbers.

mod interpolated;
mod peak;

#[cfg(feature = "serde")]
pub(crate) use self::interpolated::reductions_for;
pub(super) use self::peak::PERFECT;
use crate::error::Result;
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::layout::Layout;
use crate::inference::sampling::Report;
use crate::numerics::optimize::Lattice;

/// The lattice's step in sds, for one, two and three numbers besides σ. The rule's error falls as
/// exp(−2π²/step²), and the nodes grow as a power of it.
const STEPS: [f64; 3] = [0.2, 0.45, 0.75];

/// Progress is reported after so many nodes.
const NODES_A_REPORT: usize = 64;

/// Whether a model whose Gaussian follows from θ has few enough numbers in it.
pub(super) fn may_cover(layout: &Layout) -> bool {
    (1..=STEPS.len()).contains(&layout.scalar_parameters().end)
}

/// The lattice, and what the terms leave at its nodes. `None` if it would take too many.
pub(super) fn cover<'a>(
    solver: &'a Solver,
    report: Report<'_>,
) -> Result<Option<(Lattice, Reductions<'a>)>> {
    if let Some(covered) = interpolated::cover(solver, report)? {
        return Ok(Some(covered));
    }
    let known = Reductions::new(solver);
    let peak = peak::find(solver, &known, solver.start(), report)?;
    let parameters = solver.layout.scalar_parameters().end;
    let step = if peak::is_large(solver) { peak::LARGE_STEP } else { STEPS[parameters - 1] };
    let report_sometimes = |done: usize| {
        if done.is_multiple_of(NODES_A_REPORT) {
            report(done, (done + 1).next_power_of_two())
        } else {
            Ok(())
        }
    };
    let lattice = Lattice::cover(|point| known.ln_density(point), &peak, step, report_sometimes)?;
    Ok(lattice.map(|lattice| (lattice, known)))
}
