//! Finds the place and the shape from which a lattice spreads out.

use std::cell::{Cell, OnceCell};

use ndarray::{Array1, ArrayRef1};

use crate::error::{Error, Result};
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::sampling::Report;
use crate::numerics::optimize::Peak;

/// A model whose factor holds more numbers than this is nearly normal, and takes this step.
const LARGE: usize = 100_000;
pub(super) const LARGE_STEP: f64 = 1.2;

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
pub(crate) const PERFECT: f64 = 1e-6;

pub(super) fn is_large(solver: &Solver) -> bool {
    solver.joint.as_ref().is_some_and(|joint| joint.system.size() > LARGE)
}

/// `report` hears of each evaluation on the way.
pub(super) fn find(
    solver: &Solver,
    known: &Reductions<'_>,
    start: Vec<f64>,
    report: Report<'_>,
) -> Result<Peak> {
    let ln_density = |point: &ArrayRef1<f64>| known.ln_density(&point.to_vec());
    let start = Array1::from(start);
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
    if let Some(error) = stop.into_inner() {
        return Err(error);
    }
    let peak = climbed?.peak;
    if solver.layout.noise_sd(&peak.center.to_vec()) < PERFECT * solver.whitening.unit {
        return Err(Error::PerfectFit);
    }
    Ok(peak)
}
