//! The orders from which moments are infinite. No sum or sample can show that, so the model says it.
//!
//! A tail index of k means that the density falls as the power −(k + 1), so there is a variance only
//! if k > 2.

use ndarray::{Array1, Array2, ArrayView1};

use super::Components;
use crate::inference::gaussian::{Coefficients, ScaleLaw, Shrunk, Solver};
use crate::inference::layout::{Layout, PlacedTerm};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::statistics::Centered;

/// An sd's tail is judged at e to this power times its usual value.
const FAR: f64 = 7.0;

/// An inner product that cancels to this share of its terms is 0.
const ORTHOGONAL: f64 = 1e-9;

/// A function grows with a scale if its sd there is this many times its usual one.
const GROWTH: f64 = 20.0;

#[derive(Clone, Debug)]
pub(crate) struct Tails {
    /// That of σ.
    pub noise: f64,
    /// That of every function of β that varies.
    pub coefficients: f64,
    /// That of a function that is not orthogonal to this direction of the drawn coefficients.
    pub directions: Vec<(Array1<f64>, f64)>,
    /// Each hyperparameter's. Any that is not here is infinite.
    pub hyperparameters: Vec<f64>,
    /// Roots of the dense unknowns' covariance: at a usual θ, and far along each sd that has no
    /// variance.
    pub usual: Option<Array2<f64>>,
    pub far: Vec<Array2<f64>>,
}

impl Tails {
    pub const LIGHT: Self = Self {
        noise: f64::INFINITY,
        coefficients: f64::INFINITY,
        directions: Vec::new(),
        hyperparameters: Vec::new(),
        usual: None,
        far: Vec::new(),
    };

    pub(super) fn of(solver: &Solver, components: &Components) -> Self {
        let mut tails = Self::LIGHT;
        if let Noise::Unknown(prior) = solver.noise {
            tails.noise = prior.tail_index(solver.residual_rows());
        }
        let usual = components.points.weights.dot(&components.points.values).to_vec();
        for placed in solver.layout.terms() {
            tails.add_term(solver, placed, &usual);
        }
        match &solver.coefficients {
            Coefficients::Normal(prior)
                if prior.is_relative || solver.coefficients.flat_directions() > 0 =>
            {
                tails.coefficients = tails.noise;
            }
            Coefficients::Normal(_) => {}
            Coefficients::Shrunk(prior) => tails.add_shrunk(prior, &solver.layout),
        }
        tails
    }

    /// Each direction in which the rows see a term's spread takes one more power of its sd.
    fn add_term(&mut self, solver: &Solver, placed: &PlacedTerm, usual: &[f64]) {
        let Some(covariance) = &placed.covariance else { return };
        let may_be_heavy = placed.repeats() <= solver.layout.coefficients + solver.rank + 2;
        let root_at = |point: &[f64]| solver.dense_root(point).map(|root| root.corner);
        for k in covariance.range.clone() {
            let is_judged = may_be_heavy && covariance.sds().contains(&k);
            let seen = if is_judged { solver.directions_seen(usual, &[k], FAR) } else { None };
            let index = seen.map_or(f64::INFINITY, |seen| 1.0 + seen.round());
            self.hyperparameters.push(index);
            if index <= 2.0 {
                let mut far = usual.to_vec();
                far[k] += FAR;
                self.far.extend(root_at(&far));
                self.usual = root_at(usual);
            }
        }
    }

    fn add_shrunk(&mut self, prior: &Shrunk, layout: &Layout) {
        let Centered { first, norms, .. } = &prior.centered;
        let along = |j: usize| Array1::from_shape_fn(layout.coefficients, |k| f64::from(k == j));
        if prior.is_relative {
            self.coefficients = self.noise;
        } else if *first == 1 {
            self.directions.push((along(0), self.noise));
        }
        let of_tau = 1.0 + prior.rank as f64;
        match prior.law {
            ScaleLaw::Ridge { .. } => self.hyperparameters.push(of_tau),
            ScaleLaw::Horseshoe { ceiling, .. } => {
                self.hyperparameters.push(if ceiling.is_finite() { f64::INFINITY } else { of_tau });
                // A slope that no row sees keeps its Cauchy tails.
                let unseen = (0..norms.len()).filter(|&j| norms[j] == 0.0);
                self.directions.extend(unseen.map(|j| (along(first + j), 1.0)));
            }
            ScaleLaw::Lasso { .. } => {}
        }
    }

    /// Whether a function of the coefficients, in their frame, has no variance if it varies at all.
    pub(super) fn is_heavy(&self, row: ArrayView1<'_, f64>) -> bool {
        let reaches = |direction: &Array1<f64>| {
            row.dot(direction).abs() > ORTHOGONAL * row.abs().dot(&direction.abs())
        };
        self.coefficients <= 2.0
            || self.directions.iter().any(|(direction, index)| *index <= 2.0 && reaches(direction))
    }

    /// Whether a function of the whitened dense unknowns grows with an sd that has no variance.
    pub(super) fn grows(&self, row: ArrayView1<'_, f64>) -> bool {
        let sd = |root: &Array2<f64>| linalg::norm(&row.dot(root));
        self.usual
            .as_ref()
            .is_some_and(|usual| self.far.iter().any(|far| sd(far) > GROWTH * sd(usual)))
    }
}
