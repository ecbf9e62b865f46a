//! The top of a smooth log density, and its shape there, from values alone.

use ndarray::{Array1, Array2, ArrayRef1, Axis};

use crate::error::{Error, Result};
use crate::numerics::linalg;

/// No axis grows longer than this, however flat the density is along it.
const LONGEST: f64 = 3.0;

/// A point with no density counts as this far below, so that differences stay finite.
const DEEPEST_FALL: f64 = -1e9;

/// A flat axis is taken to have this curvature for its step, which [`LONGEST`] then limits.
const LEAST_STEP_CURVATURE: f64 = 1e-300;

/// And this for its new length, so that it grows about threefold at a time.
const LEAST_SPREAD_CURVATURE: f64 = 0.1;

/// A step that falls is cut to a third, up to this many times.
const STEP_DIVISOR: f64 = 3.0;
const MAX_CUTS: i32 = 8;

/// A step may fall by this many tolerances. Near the mode of a skewed density, that leads towards its mean.
const ALLOWED_FALL: f64 = 3.0;

/// The shape has settled once no axis changes its length by more than this.
const SETTLED_SPREAD: std::ops::Range<f64> = 0.7..1.4;

/// The normal approximation N(center, root·rootᵀ).
#[derive(Clone, Debug)]
pub(crate) struct Peak {
    pub center: Array1<f64>,
    pub root: Array2<f64>,
}

/// Where a search ended.
#[must_use]
pub(crate) struct Climb {
    pub peak: Peak,
    pub has_converged: bool,
}

impl Climb {
    /// For a caller whose answer is the peak itself.
    pub fn converged(self, method: &'static str) -> Result<Peak> {
        if self.has_converged { Ok(self.peak) } else { Err(Error::NotConverged { method }) }
    }
}

impl Peak {
    /// A first guess, with these sds.
    pub fn near(center: Array1<f64>, sds: &Array1<f64>) -> Self {
        Self { center, root: Array2::from_diag(sds) }
    }

    /// Newton's method, until a step would gain less than `tolerance`. Differences are taken
    /// `spacing` sds apart: 1 sees more of a skewed shape than a derivative would.
    pub fn climb(
        mut self,
        ln_density: impl Fn(&ArrayRef1<f64>) -> f64,
        spacing: f64,
        tolerance: f64,
        max_steps: usize,
    ) -> Result<Climb> {
        let size = self.center.len();
        for _ in 0..max_steps {
            let here = ln_density(&self.center);
            if !here.is_finite() {
                break;
            }
            let rise =
                |step: &Array1<f64>| (ln_density(&(&self.center + step)) - here).max(DEEPEST_FALL);

            // Turn to the axes of the curvature, along each of which a step is a division.
            let (slopes, curvature) = self.differences(rise, spacing);
            let (curvatures, rotation) = linalg::symmetric_eigen(&curvature)?;
            let curvatures = curvatures.abs();
            let slopes = slopes.dot(&rotation);
            let axes = self.root.dot(&rotation);
            let reach = axes.map_axis(Axis(0), |axis| LONGEST / linalg::norm(axis));
            let steps = Array1::from_shape_fn(size, |k| {
                (slopes[k] / curvatures[k].max(LEAST_STEP_CURVATURE)).clamp(-reach[k], reach[k])
            });
            let spreads = Array1::from_shape_fn(size, |k| {
                curvatures[k].max(LEAST_SPREAD_CURVATURE).sqrt().recip().min(reach[k])
            });

            let mut shorter = (0..MAX_CUTS).map(|cuts| axes.dot(&steps) / STEP_DIVISOR.powi(cuts));
            let taken = shorter.find(|step| rise(step) > -ALLOWED_FALL * tolerance);
            let is_at_top = taken.is_none() || slopes.dot(&steps) < tolerance;
            let has_its_shape = spreads.iter().all(|spread| SETTLED_SPREAD.contains(spread));
            if let Some(step) = taken {
                self.center += &step;
            }
            self.root = axes * spreads;
            if is_at_top && has_its_shape {
                return Ok(Climb { peak: self, has_converged: true });
            }
        }
        Ok(Climb { peak: self, has_converged: false })
    }

    /// The slopes along the axes and minus the second derivatives, by central differences.
    fn differences(
        &self,
        rise: impl Fn(&Array1<f64>) -> f64,
        spacing: f64,
    ) -> (Array1<f64>, Array2<f64>) {
        let size = self.center.len();
        let both_ways = |step: Array1<f64>| (rise(&(&step * spacing)), rise(&(step * -spacing)));
        let mut slopes = Array1::zeros(size);
        let mut curvature = Array2::<f64>::zeros((size, size));
        for i in 0..size {
            let (up, down) = both_ways(self.root.column(i).to_owned());
            slopes[i] = (up - down) / (2.0 * spacing);
            curvature[[i, i]] = -up - down;
        }
        for i in 0..size {
            for j in 0..i {
                let (up, down) = both_ways(&self.root.column(i) + &self.root.column(j));
                curvature[[i, j]] = -(up + down + curvature[[i, i]] + curvature[[j, j]]) / 2.0;
                curvature[[j, i]] = curvature[[i, j]];
            }
        }
        (slopes, curvature / spacing.powi(2))
    }

    /// The lower-triangular root: its last axis moves the last parameter alone.
    pub fn triangle(&self) -> Array2<f64> {
        linalg::triangularize(&self.root.t()).reversed_axes()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_search_that_has_not_converged_says_so() {
        let climb = |ln_density: fn(&ArrayRef1<f64>) -> f64| {
            let climb = Peak::near(array![0.0], &array![1.0]).climb(ln_density, 0.01, 1e-9, 60);
            climb.unwrap().converged("the search")
        };
        let peak = climb(|point| -(point[0] - 2.0).powi(2)).unwrap();
        assert!((peak.center[0] - 2.0).abs() < 1e-6);
        assert_eq!(
            climb(|point| point[0]).unwrap_err(),
            Error::NotConverged { method: "the search" }
        );
    }
}
