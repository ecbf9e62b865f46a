//! A law that is shaped like a posterior, and is quick to draw from.
//!
//! It is a multivariate Student-t with the curvature of the posterior's peak, after which each
//! coordinate t is bent to (exp(a·t) − 1)/a to match the posterior's skew. Unbent, a chain that
//! reaches the longer tail would stay there.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayRef1, Zip};
use rand::RngExt;
use rand_distr::ChiSquared;

use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;
use crate::numerics::random::{Generator, accepts, exponential, normal};

/// The proposals that show how many are taken.
const TRIALS: usize = 120;

/// Differences this many sds apart give the curvature of the bulk, and not of the very top.
const SPACING: f64 = 1.0;

/// A peak only has to be near, so the search ends at this gain in log density, or after so many steps.
const TOLERANCE: f64 = 0.1;
const MAX_STEPS: usize = 12;

/// A proposal follows a peak for no more than so many sds along an axis.
const LONGEST_STEP: f64 = 6.0;

/// A skew cuts the shorter tail off, at no fewer than this many sds.
const NEAREST_END: f64 = 6.0;

/// An elliptical slice that has shrunk so often has come back to its start.
const MAX_SHRINKS: usize = 60;

#[derive(Clone)]
pub(super) struct Proposal {
    peak: Array1<f64>,
    root: Array2<f64>,
    inverse_root: Array2<f64>,
    /// Each coordinate's a.
    skews: Array1<f64>,
    /// The centre of the Student-t, at which the bent law has its peak at 0.
    offset: Array1<f64>,
    /// How the density that it was shaped on rises along each axis.
    rises: Array1<f64>,
    /// The share of trials that were taken.
    pub acceptance: f64,
}

impl Proposal {
    /// Shapes it on the posterior's peak, which is found from a guess in the bulk.
    pub fn shaped(
        ln_density: impl Fn(&ArrayRef1<f64>) -> f64,
        guess: Peak,
        rng: &mut Generator,
    ) -> Result<Self> {
        let peak = guess.climb(&ln_density, SPACING, TOLERANCE, MAX_STEPS)?.peak;
        let root = peak.triangle();
        let covariance = root.dot(&root.t());
        let skews = skews(&ln_density, &peak.center, &covariance);
        let mut proposal = Self {
            inverse_root: linalg::invert_triangular(&root.t()).reversed_axes(),
            offset: covariance.dot(&skews),
            rises: rises(&ln_density, &peak.center, &root),
            peak: peak.center,
            root,
            skews,
            acceptance: 0.0,
        };
        proposal.acceptance = proposal.share_taken(&ln_density, rng);
        Ok(proposal)
    }

    fn share_taken(&self, ln_density: impl Fn(&ArrayRef1<f64>) -> f64, rng: &mut Generator) -> f64 {
        let ln_ratio = |point: &Array1<f64>| ln_density(point) - self.ln_density(point);
        let mut present = ln_ratio(&self.peak);
        let mut taken = 0;
        for _ in 0..TRIALS {
            let proposed = ln_ratio(&self.draw(rng));
            if accepts(proposed - present, rng) {
                present = proposed;
                taken += 1;
            }
        }
        f64::from(taken) / TRIALS as f64
    }

    /// Moved by one step of Newton's method to the peak of a density of nearly the same shape.
    pub fn following(&self, ln_density: impl Fn(&ArrayRef1<f64>) -> f64) -> Self {
        let slopes = rises(&ln_density, &self.peak, &self.root) - &self.rises;
        let steps = slopes.mapv(|slope| if slope.abs() < LONGEST_STEP { slope } else { 0.0 });
        Self { peak: self.root.dot(&steps) + &self.peak, ..self.clone() }
    }

    /// In many dimensions, tails that are heavy waste most proposals.
    fn degrees_of_freedom(&self) -> f64 {
        4.0 + 1.5 * self.peak.len() as f64
    }

    pub fn draw(&self, rng: &mut Generator) -> Array1<f64> {
        let nu = self.degrees_of_freedom();
        let square = ChiSquared::new(nu).map_or(1.0, |law| nu / rng.sample(law));
        let standard = Array1::from_shape_simple_fn(self.peak.len(), || normal(rng));
        self.bent(self.root.dot(&standard) * square.sqrt() + &self.offset)
    }

    fn bent(&self, straight: Array1<f64>) -> Array1<f64> {
        let bend = |&t: &f64, &a: &f64| if a == 0.0 { t } else { (a * t).exp_m1() / a };
        Zip::from(&straight).and(&self.skews).map_collect(bend) + &self.peak
    }

    fn straightened(&self, point: &ArrayRef1<f64>) -> Array1<f64> {
        let straighten = |&x: &f64, &a: &f64| if a == 0.0 { x } else { (a * x).ln_1p() / a };
        Zip::from(&(&point.view() - &self.peak)).and(&self.skews).map_collect(straighten)
    }

    /// One of the directions in which it is independent, an sd long.
    pub fn random_axis(&self, rng: &mut Generator) -> Array1<f64> {
        self.root.column(rng.random_range(0..self.peak.len())).to_owned()
    }

    /// One step of elliptical slice sampling about it (Nishihara, Murray and Adams 2014). The worse it
    /// fits the density the shorter the step is, where an independent proposal would be refused.
    pub fn slice_ellipse(
        &self,
        start: &Array1<f64>,
        ln_density: &mut dyn FnMut(&ArrayRef1<f64>) -> f64,
        rng: &mut Generator,
    ) -> Array1<f64> {
        let level = ln_density(start) - self.ln_density(start) - exponential(rng);
        if !level.is_finite() {
            return start.clone();
        }
        // Given its scale, a Student-t is normal.
        let own = self.straightened(start) - &self.offset;
        let nu = self.degrees_of_freedom();
        let squares = nu + self.inverse_root.dot(&own).pow2().sum();
        let variance =
            ChiSquared::new(nu + own.len() as f64).map_or(1.0, |law| squares / rng.sample(law));
        let standard = Array1::from_shape_simple_fn(own.len(), || normal(rng));
        let other = self.root.dot(&standard) * variance.sqrt();

        let mut angle = TAU * rng.random::<f64>();
        let mut bracket = angle - TAU..angle;
        for _ in 0..MAX_SHRINKS {
            let tried = self.bent(&own * angle.cos() + &other * angle.sin() + &self.offset);
            if ln_density(&tried) - self.ln_density(&tried) > level {
                return tried;
            }
            if angle < 0.0 {
                bracket.start = angle;
            } else {
                bracket.end = angle;
            }
            angle = bracket.start + (bracket.end - bracket.start) * rng.random::<f64>();
        }
        start.clone()
    }

    /// Up to a constant. Past the end of a tail it is −∞, and only other moves leave that place.
    pub fn ln_density(&self, point: &ArrayRef1<f64>) -> f64 {
        let nu = self.degrees_of_freedom();
        let straight = self.straightened(point);
        let ln_jacobian = straight.dot(&self.skews);
        let square = self.inverse_root.dot(&(straight - &self.offset)).pow2().sum();
        let ln = -0.5 * (nu + self.peak.len() as f64) * (square / nu).ln_1p() - ln_jacobian;
        if ln.is_nan() { f64::NEG_INFINITY } else { ln }
    }
}

/// The change in a log density over one step along each column of `root`.
fn rises(
    ln_density: &impl Fn(&ArrayRef1<f64>) -> f64,
    center: &Array1<f64>,
    root: &Array2<f64>,
) -> Array1<f64> {
    let here = ln_density(center);
    root.columns().into_iter().map(|axis| ln_density(&(center + &axis)) - here).collect()
}

/// Each coordinate's a. Along the line on which the others follow it, that skew alone makes a third
/// derivative of the log density, which is 3a in units of its sd.
fn skews(
    ln_density: &impl Fn(&ArrayRef1<f64>) -> f64,
    peak: &Array1<f64>,
    covariance: &Array2<f64>,
) -> Array1<f64> {
    let bend_of = |k: usize| {
        let sd = covariance[[k, k]].sqrt();
        let at = |sds: f64| ln_density(&(&covariance.row(k) * (sds / sd) + peak));
        let third_derivative = 0.5 * (at(2.0) - at(-2.0)) - (at(1.0) - at(-1.0));
        let skew = (third_derivative / 3.0).clamp(-1.0 / NEAREST_END, 1.0 / NEAREST_END);
        if third_derivative.is_finite() { skew / sd } else { 0.0 }
    };
    (0..peak.len()).map(bend_of).collect()
}
