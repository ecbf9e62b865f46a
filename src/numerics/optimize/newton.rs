//! The top of a smooth log density, and its shape there, from values alone.

use ndarray::{Array1, Array2, ArrayRef1, Axis};

use crate::error::{Error, Result};
use crate::numerics::linalg;

/// No axis grows longer than this, however flat the density is along it.
const LONGEST: f64 = 3.0;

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
            let rise = |step: Array1<f64>| (ln_density(&(&self.center + step)) - here).max(-1e9);
            let both_ways = |step: Array1<f64>| (rise(&step * spacing), rise(step * -spacing));
            let axes: Vec<(f64, f64)> =
                self.root.columns().into_iter().map(|axis| both_ways(axis.to_owned())).collect();
            let mut curvature = Array2::from_diag(
                &axes.iter().map(|(up, down)| -up - down).collect::<Array1<f64>>(),
            );
            for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
                let (up, down) = both_ways(&self.root.column(i) + &self.root.column(j));
                curvature[[i, j]] = -(up + down + curvature[[i, i]] + curvature[[j, j]]) / 2.0;
                curvature[[j, i]] = curvature[[i, j]];
            }
            let (values, vectors) = linalg::symmetric_eigen(&(curvature / spacing.powi(2)))?;
            let slopes = axes
                .iter()
                .map(|(up, down)| (up - down) / (2.0 * spacing))
                .collect::<Array1<f64>>()
                .dot(&vectors);
            let (axes, values) = (self.root.dot(&vectors), values.abs());
            let lengths = axes.map_axis(Axis(0), linalg::norm);
            let steps = Array1::from_shape_fn(size, |k| {
                (slopes[k] / values[k].max(1e-300))
                    .clamp(-LONGEST / lengths[k], LONGEST / lengths[k])
            });
            let spreads = Array1::from_shape_fn(size, |k| {
                values[k].max(0.1).sqrt().recip().min(LONGEST / lengths[k])
            });
            // Near the mode of a skewed density, a small fall leads towards its mean.
            let taken = (0..8)
                .map(|k| axes.dot(&steps) / 3f64.powi(k))
                .find(|step| rise(step.clone()) > -3.0 * tolerance);
            let is_settled = (taken.is_none() || slopes.dot(&steps) < tolerance)
                && spreads.iter().all(|spread| (0.7..1.4).contains(spread));
            self = Self {
                center: taken.into_iter().fold(self.center, |center, step| center + step),
                root: axes * spreads,
            };
            if is_settled {
                return Ok(Climb { peak: self, has_converged: true });
            }
        }
        Ok(Climb { peak: self, has_converged: false })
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
