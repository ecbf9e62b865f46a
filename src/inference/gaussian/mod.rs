//! The Gaussian given θ.
//!
//! Given the scales, the effects and the coefficients have a normal posterior, and can be integrated
//! out. With ρ the norm of the residuals and of the priors' misses, and m the rows that the flat
//! directions leave,
//!
//! ```text
//! p(y | θ) = (2πσ²)^(−m/2) · exp(−ρ²/2σ²) · Π√w · det(the priors' root) / det(the factor)
//! ```
//!
//! | Solver | For | In |
//! |---|---|---|
//! | sparse | the effects and the smooths | [`system`] |
//! | dense | the coefficients, on what those leave | [`coefficients`] |
//! | spectral | ridge alone, where one decomposition serves every τ | `inference::ridge` |

mod coefficients;
mod conditions;
mod correlated;
mod interpolant;
mod moments;
mod pattern;
mod pins;
mod recenter;
mod reductions;
mod rows;
mod setup;
mod shrunk;
mod spread;
mod standardized;
mod substitute;
mod system;
mod whitening;

use std::borrow::Cow;
use std::f64::consts::LN_2;
use std::sync::Arc;

use ndarray::Array2;

pub(crate) use self::coefficients::{Coefficients, NormalRows, Solved};
pub(crate) use self::conditions::{Affine, Conditions};
pub(crate) use self::correlated::{CorrelatedRows, Decorrelated, Working};
pub(crate) use self::interpolant::Interpolant;
pub(crate) use self::pins::{Pins, diagonal_of};
pub(crate) use self::reductions::Reductions;
pub(crate) use self::rows::SolverRows;
pub(crate) use self::shrunk::{GammaLaw, ScaleLaw, Shrunk, Triangle};
pub(crate) use self::spread::Spread;
pub(crate) use self::standardized::Standardized;
pub(crate) use self::substitute::{Loadings, Root};
pub(crate) use self::system::{EffectAt, Eliminated, Equations, System};
pub(crate) use self::whitening::{WhitenedInputs, WhitenedPrior, WhitenedRows, Whitening};
use crate::error::{Error, Result};
use crate::inference::layout::{ErrorCorrelation, Layout, Precision};
use crate::inference::summary::Products;
use crate::inference::trees::TreePrior;
use crate::likelihood::Noise;
use crate::numerics::linalg::{self, Frame};
use crate::numerics::marginal::LN_SQRT_2PI;
use crate::statistics::Statistics;

/// No logarithm of a scale goes further than this from that of the whitening's unit.
const MAX_LN_SCALE: f64 = 100.0;

/// Everything is in the terms of a [`Whitening`], so forming cross-products costs few digits.
#[derive(Debug)]
pub(crate) struct Solver {
    pub layout: Arc<Layout>,
    pub statistics: Statistics,
    /// That of the absorbed effects, which `statistics` counts fewer rows by.
    pub rank: usize,
    pub noise: Noise,
    /// The terms in which coefficients are drawn.
    pub centered_frame: Frame,
    pub whitening: Whitening,
    pub coefficients: Coefficients,
    pub conditions: Conditions,
    /// At the rows' own weights.
    pub products: Products,
    /// Under correlated errors, what gives the products at each θ.
    pub correlated: Option<Arc<CorrelatedRows>>,
    pub trees: Option<TreePrior>,
    pub shift: Option<WhitenedShift>,
    /// All the terms together, unless they are crossed too densely.
    pub joint: Option<Joint>,
}

/// A [`Shift`](super::summary::Shift) in whitened terms.
#[derive(Debug)]
pub(crate) struct WhitenedShift {
    pub term: usize,
    /// A row for each of its effects, and a column for each dense one.
    pub fits: Array2<f64>,
}

/// The equations of all the terms.
#[derive(Debug)]
pub(crate) struct Joint {
    pub system: System,
    pins: Pins,
    /// At the rows' own weights.
    pub equations: Equations,
}

impl Joint {
    pub fn load(&self, products: &Products) -> Equations {
        let mut equations = self.system.load(products);
        self.pins.add_to(&self.system, &mut equations);
        equations
    }
}

/// The Gaussian at one θ.
#[derive(Clone, Debug)]
pub(crate) struct Factored {
    pub eliminated: Eliminated,
    pub solved: Solved,
}

impl Solver {
    pub fn joint(&self) -> Result<&Joint> {
        self.joint.as_ref().ok_or(Error::Unsupported {
            reason: "the groupings are crossed too densely to be factored together, which this \
                     needs; their posterior itself does not",
        })
    }

    /// The rows that are left to σ.
    pub fn residual_rows(&self) -> f64 {
        self.statistics.residual_rows(self.coefficients.flat_directions())
            + self.conditions.len() as f64
    }

    /// Whether the coefficients' triangle is the rows' own whatever θ is, and they are free.
    pub fn has_own_triangle(&self) -> bool {
        !self.layout.has_terms() && self.layout.has_fixed_products() && self.layout.region.is_none()
    }

    /// Whether the unknowns' mean, and their covariance over σ², depend on the terms' parameters alone.
    pub fn follows_terms_alone(&self) -> bool {
        matches!(&self.coefficients, Coefficients::Normal(prior) if prior.is_free_of_noise())
    }

    pub fn precisions(&self, point: &[f64]) -> Vec<Option<Precision>> {
        self.layout.terms().map(|placed| placed.precision(point)).collect()
    }

    /// `precisions` has one for each term.
    pub fn eliminate(
        &self,
        system: &System,
        mut equations: Equations,
        precisions: &[Option<Precision>],
    ) -> Option<Eliminated> {
        let (grouped, of_smooths) = precisions.split_at(self.layout.grouped.len());
        if let Some(ShiftedPrior { term, beside, dense }) = self.shifted_prior(precisions) {
            let size = self.products.size(term);
            for k in 0..beside.nrows() {
                let effect = EffectAt { term, level: k / size, column: k % size };
                system.add_beside(&mut equations, effect, linalg::row(&beside, k));
            }
            system.dense_of(&mut equations).scaled_add(1.0, &dense);
        }
        let mut smooths = Vec::with_capacity(self.layout.smooth_columns());
        for (placed, precision) in self.layout.smooths.iter().zip(of_smooths) {
            smooths.extend(placed.column_precisions(precision.as_ref()?));
        }
        system.eliminate(equations, grouped, &smooths)
    }

    pub fn shifted_prior(&self, precisions: &[Option<Precision>]) -> Option<ShiftedPrior> {
        let WhitenedShift { term, fits } = self.shift.as_ref()?;
        let precision = &precisions[*term].as_ref()?.matrix;
        let size = self.products.size(*term);
        let mut beside = Array2::zeros(fits.raw_dim());
        let rows = linalg::entries_mut(&mut beside).chunks_exact_mut(fits.ncols());
        for (effect, row) in rows.enumerate() {
            let column = effect % size;
            let first_of_level = effect - column;
            for (other, &entry) in precision[column * size..][..size].iter().enumerate() {
                linalg::subtract_multiple(row, entry, linalg::row(fits, first_of_level + other));
            }
        }
        Some(ShiftedPrior { term: *term, dense: -fits.t().dot(&beside), beside })
    }

    /// Eliminates all the terms, with no working weights.
    pub fn eliminate_at(&self, point: &[f64]) -> Option<Eliminated> {
        self.eliminate_with(point, &self.precisions(point))
    }

    /// The same, with these in place of the terms' precisions at that θ.
    pub fn eliminate_with(
        &self,
        point: &[f64],
        precisions: &[Option<Precision>],
    ) -> Option<Eliminated> {
        let joint = self.joint.as_ref()?;
        let Some(correlated) = &self.correlated else {
            return self.eliminate(&joint.system, joint.equations.clone(), precisions);
        };
        self.eliminate_decorrelated(
            &correlated.at(&self.layout, point, &self.products)?,
            precisions,
        )
    }

    /// Its determinant has that of the errors' correlation in it.
    pub fn eliminate_decorrelated(
        &self,
        rows: &Decorrelated,
        precisions: &[Option<Precision>],
    ) -> Option<Eliminated> {
        let joint = self.joint.as_ref()?;
        let mut eliminated =
            self.eliminate(&joint.system, joint.load(&rows.products), precisions)?;
        eliminated.ln_determinant += rows.ln_determinant;
        Some(eliminated)
    }

    /// `ln_sds` are the logarithms of any local scales.
    pub fn solve(&self, left: &Array2<f64>, point: &[f64], ln_sds: &[f64]) -> Option<Solved> {
        let mut solved = self.solve_within_sums(left, point, ln_sds)?;
        self.conditions.impose_held(&mut solved, &point[self.layout.bounded_parameters()]);
        Some(solved)
    }

    /// The same with no regard to the bounds, nor to the coefficients that θ holds.
    pub fn solve_within_sums(
        &self,
        left: &Array2<f64>,
        point: &[f64],
        ln_sds: &[f64],
    ) -> Option<Solved> {
        let mut solved = self.solve_freely(left, point, ln_sds)?;
        self.conditions.impose_sums(&mut solved);
        Some(solved)
    }

    fn solve_freely(&self, left: &Array2<f64>, point: &[f64], ln_sds: &[f64]) -> Option<Solved> {
        let noise_sd = self.layout.noise_sd(point);
        let prior = match &self.coefficients {
            Coefficients::Normal(prior) => return prior.solve(left, noise_sd, self.whitening.unit),
            Coefficients::Shrunk(prior) => prior,
        };
        let sd =
            |j: usize| ln_sds.get(j).unwrap_or_else(|| &point[self.layout.term_parameters()]).exp();
        Some(if self.has_own_triangle() {
            prior.solve(&prior.own, noise_sd, sd)
        } else {
            prior.solve(&prior.triangle(left, &self.whitening)?, noise_sd, sd)
        })
    }

    /// With no working weights.
    pub fn factor(&self, point: &[f64], ln_sds: &[f64]) -> Option<Factored> {
        let eliminated = self.eliminate_at(point)?;
        let solved = self.solve(&eliminated.left, point, ln_sds)?;
        Some(Factored { eliminated, solved })
    }

    /// A root of the dense unknowns' covariance, with no working weights and any local scales at 1.
    pub fn dense_root(&self, point: &[f64]) -> Option<Root> {
        let Factored { eliminated, solved } = self.factor(point, &self.unit_local_scales())?;
        let of_coefficients = self.coefficients.root(&solved, &self.whitening);
        Some(eliminated.without_effects(self.layout.smooth_columns()).root(&of_coefficients))
    }

    /// Whether θ is where its scales can be squared and inverted.
    pub fn is_in_range(&self, point: &[f64]) -> bool {
        let ln_noise = (self.layout.noise_sd(point) / self.whitening.unit).ln();
        let of_terms = &point[..self.layout.term_parameters()];
        of_terms.iter().chain([&ln_noise]).all(|ln| ln.abs() < MAX_LN_SCALE)
            && ErrorCorrelation::is_in_range(&point[self.layout.correlation_parameters()])
    }

    /// ln p(y | θ), with density 1 along flat directions. Under working weights it lacks a constant.
    pub fn ln_likelihood(&self, noise_sd: f64, eliminated: &Eliminated, solved: &Solved) -> f64 {
        let of_absorbed = self.joint.as_ref().map_or(0.0, |joint| joint.pins.ln_determinant);
        0.5 * self.statistics.tally().ln_weights
            - self.residual_rows() * (LN_SQRT_2PI + noise_sd.ln())
            - (eliminated.ln_determinant - of_absorbed + solved.ln_determinant)
            - 0.5 * (solved.residual_norm() / noise_sd).powi(2)
    }

    /// The log prior density of all of θ but what working weights follow, and of any local scales.
    pub fn ln_prior(&self, point: &[f64], ln_sds: &[f64]) -> f64 {
        let ln_sd = self.layout.noise_sd(point).ln();
        let mut ln = self.layout.ln_term_prior(point, ln_sd) + self.ln_noise_prior(ln_sd);
        if let Coefficients::Shrunk(prior) = &self.coefficients {
            ln += prior.ln_prior(&point[self.layout.scalar_parameters()], ln_sds);
        }
        if let Some(correlated) = &self.correlated {
            ln += correlated.ln_prior(&self.layout, point);
        }
        ln
    }

    /// The log density of ln σ, with an improper prior's kernel taken as it stands.
    pub fn ln_noise_prior(&self, ln_sd: f64) -> f64 {
        let Noise::Unknown(prior) = self.noise else { return 0.0 };
        LN_2 + prior.ln_constant() + prior.ln_density_of_ln_sd(ln_sd, 0.0, 0.0)
    }

    /// ln p(y, θ). It is −∞ where there is no factor.
    pub fn ln_density(
        &self,
        point: &[f64],
        ln_sds: &[f64],
        eliminated: Option<&Eliminated>,
    ) -> f64 {
        let Some(eliminated) = eliminated.filter(|_| self.is_in_range(point)) else {
            return f64::NEG_INFINITY;
        };
        match self.solve(&eliminated.left, point, ln_sds) {
            Some(solved) => self.ln_density_of_solved(point, ln_sds, eliminated, &solved),
            None => f64::NEG_INFINITY,
        }
    }

    /// For a θ that is in range.
    fn ln_density_of_solved(
        &self,
        point: &[f64],
        ln_sds: &[f64],
        eliminated: &Eliminated,
        solved: &Solved,
    ) -> f64 {
        let ln_likelihood = self.ln_likelihood(self.layout.noise_sd(point), eliminated, solved);
        let ln_density = ln_likelihood + self.ln_prior(point, ln_sds);
        if ln_density.is_finite() { ln_density } else { f64::NEG_INFINITY }
    }

    /// Writes a system's whitened unknowns given the whitened coefficients: their mean, or a draw.
    /// `noise` is in y's units.
    pub fn back_substitute(
        &self,
        system: &System,
        eliminated: &Eliminated,
        coefficients: &[f64],
        noise: &mut dyn FnMut() -> f64,
        unknowns: &mut [f64],
    ) {
        let starts: Vec<_> = self.layout.grouped.iter().map(|each| each.unknowns.clone()).collect();
        let per_unit = self.whitening.unit.recip();
        system.back_substitute(
            eliminated,
            coefficients,
            &mut || noise() * per_unit,
            &starts,
            unknowns,
        );
    }

    /// All the whitened unknowns: their mean, or a draw.
    pub fn unknowns(
        &self,
        system: &System,
        factored: &Factored,
        noise: &mut dyn FnMut() -> f64,
    ) -> Vec<f64> {
        let coefficients =
            self.coefficients.whitened(factored.solved.solve(noise), &self.whitening);
        let mut unknowns = vec![0.0; self.layout.unknowns()];
        self.back_substitute(system, &factored.eliminated, &coefficients, noise, &mut unknowns);
        unknowns
    }

    /// A grouped term's whitened effects, which under a shift are not among the unknowns.
    pub fn effects<'a>(&self, term: usize, unknowns: &'a [f64]) -> Cow<'a, [f64]> {
        let own = &unknowns[self.layout.grouped[term].unknowns.clone()];
        let Some(WhitenedShift { fits, .. }) =
            self.shift.as_ref().filter(|shift| shift.term == term)
        else {
            return own.into();
        };
        let dense = &unknowns[self.layout.effects()..];
        let unshifted = |(k, effect): (usize, &f64)| {
            let fit = linalg::row(fits, k);
            effect + (fit[dense.len()] - linalg::dot(fit, dense))
        };
        own.iter().enumerate().map(unshifted).collect()
    }

    /// Rewrites a function of the effects and the dense unknowns for a shift, and returns a
    /// constant to add to it.
    pub fn unshift(&self, effects: &[(EffectAt, f64)], dense: &mut [f64]) -> f64 {
        let Some(WhitenedShift { term, fits }) = &self.shift else { return 0.0 };
        let size = self.products.size(*term);
        let mut constant = 0.0;
        for (effect, weight) in effects.iter().filter(|(effect, _)| effect.term == *term) {
            let fit = linalg::row(fits, effect.level * size + effect.column);
            linalg::subtract_multiple(dense, *weight, fit);
            constant += weight * fit[dense.len()];
        }
        constant
    }
}

/// The shifted effects are normal about Bv, so their prior adds to their products with the dense
/// columns, and to those columns' own.
pub(crate) struct ShiftedPrior {
    pub term: usize,
    pub beside: Array2<f64>,
    pub dense: Array2<f64>,
}
