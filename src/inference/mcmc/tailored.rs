//! Metropolis with independent proposals that are shaped like the posterior. Where that is near
//! normal, a draw costs one evaluation of the density and is nearly independent of the last.

use ndarray::{Array1, Array2, ArrayRef1};
use rand::{Rng, RngExt};
use rand_distr::ChiSquared;

use super::Chain;
use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;
use crate::numerics::random::{accepts, normal};

/// Past this many parameters, too few proposals are taken to pay for shaping them.
const MAX_DIMENSION: usize = 60;

/// A posterior over unbounded parameters.
pub(crate) trait Target: Sync {
    /// The share of steps with a local move when the proposal is close. They free a chain from a
    /// tail that is heavier than the proposal's.
    const LOCAL_SHARE: f64;

    /// Up to a constant.
    fn ln_density(&self, point: &ArrayRef1<f64>) -> f64;
    /// A move that leaves the posterior as it is, and works whatever its shape.
    fn local_move(&self, point: &mut Array1<f64>, rng: &mut dyn Rng);
    fn record(&self, point: &ArrayRef1<f64>, values: &mut [f64]);
}

/// A multivariate Student-t.
pub(crate) struct Proposal {
    center: Array1<f64>,
    root: Array2<f64>,
    inverse_root: Array2<f64>,
    /// Most proposals are taken, so local moves can be rare.
    is_close: bool,
}

impl Proposal {
    /// Shapes it on the posterior's peak, which is found from a point in the bulk.
    pub fn shaped(target: &impl Target, start: Peak, rng: &mut dyn Rng) -> Result<Option<Self>> {
        if start.center.len() > MAX_DIMENSION {
            return Ok(None);
        }
        let peak = start.climb(|point| target.ln_density(point), 1.0, 0.1)?;
        let root = peak.triangle();
        let inverse_root = linalg::invert_triangular(&root.t()).reversed_axes();
        let shape = Self { center: peak.center, root, inverse_root, is_close: false };
        let mut pilot = Tailored::new(target, Some(&shape), shape.center.clone());
        let taken = (0..200).filter(|_| pilot.jump(rng)).count();
        Ok(Some(Self { is_close: taken >= 100, ..shape }))
    }

    fn freedom(&self) -> f64 {
        6.0 + 2.0 * self.center.len() as f64
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let square =
            ChiSquared::new(self.freedom()).map_or(1.0, |law| self.freedom() / rng.sample(law));
        self.root.dot(&Array1::from_shape_simple_fn(self.center.len(), || normal(rng)))
            * square.sqrt()
            + &self.center
    }

    fn ln_density(&self, point: &ArrayRef1<f64>) -> f64 {
        let square = self.inverse_root.dot(&(&point.view() - &self.center)).pow2().sum();
        -0.5 * (self.freedom() + self.center.len() as f64) * (square / self.freedom()).ln_1p()
    }
}

pub(crate) struct Tailored<'a, T> {
    target: &'a T,
    proposal: Option<&'a Proposal>,
    point: Array1<f64>,
    /// ln of the posterior over the proposal at the point, if that is known.
    ln_ratio: Option<f64>,
}

impl<'a, T: Target> Tailored<'a, T> {
    /// A chain that starts at a draw from the proposal, or else at `fallback`.
    pub fn scattered(
        target: &'a T,
        proposal: Option<&'a Proposal>,
        fallback: &Array1<f64>,
        rng: &mut dyn Rng,
    ) -> Self {
        let drawn = proposal
            .map(|proposal| proposal.draw(rng))
            .filter(|drawn| target.ln_density(drawn).is_finite());
        Self::new(target, proposal, drawn.unwrap_or_else(|| fallback.clone()))
    }

    fn new(target: &'a T, proposal: Option<&'a Proposal>, point: Array1<f64>) -> Self {
        Self { target, proposal, point, ln_ratio: None }
    }

    fn jump(&mut self, rng: &mut dyn Rng) -> bool {
        let Some(proposal) = self.proposal else { return false };
        let ln_ratio =
            |point: &Array1<f64>| self.target.ln_density(point) - proposal.ln_density(point);
        let (old, candidate) =
            (*self.ln_ratio.get_or_insert_with(|| ln_ratio(&self.point)), proposal.draw(rng));
        let new = ln_ratio(&candidate);
        let is_taken = accepts(new - old, rng);
        if is_taken {
            (self.point, self.ln_ratio) = (candidate, Some(new));
        }
        is_taken
    }
}

impl<T: Target> Chain for Tailored<'_, T> {
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]) {
        if !self.proposal.is_some_and(|proposal| proposal.is_close)
            || rng.random_bool(T::LOCAL_SHARE)
        {
            self.target.local_move(&mut self.point, rng);
            self.ln_ratio = None;
        }
        self.jump(rng);
        self.target.record(&self.point, values);
    }
}
