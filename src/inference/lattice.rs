//! Integrates over θ by the trapezoid rule, where it has at most four numbers.

use std::cell::{Cell, OnceCell};

use ndarray::{Array1, ArrayRef1};

use crate::error::{Error, Result};
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::layout::Layout;
use crate::inference::sampling::Report;
use crate::numerics::optimize::{Lattice, Peak};

/// The lattice's step in sds, for one, two and three numbers besides σ. The rule's error falls as
/// exp(−2π²/step²), and the nodes grow as a power of it.
const STEPS: [f64; 3] = [0.2, 0.45, 0.75];

/// A model whose factor holds more numbers than this is nearly normal, and takes this step.
const LARGE: usize = 100_000;
const LARGE_STEP: f64 = 1.2;

/// A first guess at the posterior sd of a scale's logarithm.
const ROUGH_SD: f64 = 0.3;

/// That of ln σ is about 1/√rows, and no wider than at this many.
const ROUGH_ROWS: f64 = 10.0;

/// A peak only has to be near, since the lattice spreads out from it.
const MAX_PEAK_STEPS: usize = 60;
const PEAK_TOLERANCE: f64 = 0.1;

/// Its differences are a whole sd apart, so that they see a skewed shape.
const PEAK_SPACING: f64 = 1.0;

/// If σ is below this share of the iid model's, what is left of the residuals is rounding.
pub(super) const PERFECT: f64 = 1e-6;

/// Progress is reported after so many nodes.
const NODES_A_REPORT: usize = 64;

/// Whether a model whose Gaussian follows from θ has few enough numbers in it.
pub(super) fn may_cover(layout: &Layout) -> bool {
    (1..=STEPS.len()).contains(&layout.scalar_parameters().end)
}

/// `None` if it would take too many nodes.
pub(super) fn cover(
    solver: &Solver,
    known: &Reductions<'_>,
    report: Report<'_>,
) -> Result<Option<Lattice>> {
    let ln_density = |point: &ArrayRef1<f64>| known.ln_density(&point.to_vec());
    let peak = find_peak(solver, &ln_density, report)?;
    if solver.layout.noise_sd(&peak.center.to_vec()) < PERFECT * solver.whitening.unit {
        return Err(Error::PerfectFit);
    }
    let is_large = solver.joint()?.system.size() > LARGE;
    let step = if is_large { LARGE_STEP } else { STEPS[solver.layout.scalar_parameters().end - 1] };
    let report_sometimes = |done: usize| {
        if done.is_multiple_of(NODES_A_REPORT) {
            report(done, (done + 1).next_power_of_two())
        } else {
            Ok(())
        }
    };
    Lattice::cover(ln_density, &peak, step, report_sometimes)
}

/// `report` hears of each evaluation on the way.
fn find_peak(
    solver: &Solver,
    ln_density: &dyn Fn(&ArrayRef1<f64>) -> f64,
    report: Report<'_>,
) -> Result<Peak> {
    let start = Array1::from(solver.start());
    if !ln_density(&start).is_finite() {
        return Err(Error::PerfectFit);
    }
    let mut sds = Array1::from_elem(start.len(), ROUGH_SD);
    if let Some(k) = solver.layout.noise_parameter() {
        sds[k] = solver.residual_rows().max(ROUGH_ROWS).sqrt().recip();
    }
    let done = Cell::new(0usize);
    let stop = OnceCell::new();
    let watched = |point: &ArrayRef1<f64>| {
        done.set(done.get() + 1);
        if stop.get().is_none()
            && let Err(error) = report(done.get(), (done.get() + 1).next_power_of_two())
        {
            _ = stop.set(error);
        }
        if stop.get().is_some() { 0.0 } else { ln_density(point) }
    };
    let climbed =
        Peak::near(start, &sds).climb(watched, PEAK_SPACING, PEAK_TOLERANCE, MAX_PEAK_STEPS);
    match stop.into_inner() {
        Some(error) => Err(error),
        None => Ok(climbed?.peak),
    }
}
