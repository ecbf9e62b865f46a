//! The answer: weighted values of θ, each with its Gaussian.
//!
//! Where θ and the rows' summary give the Gaussian, it is made again from them. Otherwise it was
//! drawn from, and the draw stands for it as a Gaussian with no variance. Every question about a
//! coefficient, an effect or a row is one about linear [`Functions`] of the unknowns, and is answered
//! once for both.

mod components;
mod conditioned;
mod draw;
mod functions;
mod law;
mod neighbours;
mod points;
mod predictions;
mod queries;
mod scales;
mod stopping;
mod tails;
mod tree_mixing;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};
use rand::Rng;

pub(crate) use self::components::{Components, Moments};
pub(crate) use self::draw::JointDraws;
pub(crate) use self::functions::{ConditionalLaws, Functions};
pub(crate) use self::neighbours::{Neighbours, Regressions};
pub(crate) use self::points::Points;
pub(crate) use self::queries::Queries;
pub(crate) use self::stopping::Sampled;
pub(crate) use self::tails::Tails;
use crate::error::{Result, check};
use crate::inference::chains::Run;
use crate::inference::gaussian::{Reductions, Solver};
use crate::inference::layout::{Layout, Link, Scalar};
use crate::inference::sampling::Diagnostics;
use crate::inference::trees::Forests;
use crate::numerics::linalg::{self, Frame};
use crate::numerics::marginal::Marginal;
use crate::numerics::optimize::Lattice;
use crate::predict::{Draws, Predictive};
use crate::real::Real;

/// The values of θ.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    Lattice(Lattice),
    Chains(Run),
    /// Independent draws of β and σ, from a model that has nothing else.
    Independent,
}

/// A row's noise is σ·exp(slopesᵀ(z − center)).
pub(crate) struct MeanSpread {
    pub slopes: Array1<f64>,
    pub center: Array1<f64>,
}

#[derive(Debug)]
pub(crate) struct Mixture {
    pub layout: Arc<Layout>,
    pub values: Values,
    pub solver: Option<Arc<Solver>>,
    /// The terms of coefficients that were drawn. Those of Gaussians are whitened.
    frame: Option<Frame>,
    tails: Tails,
    /// Those of the smooths and the coefficients.
    dense: Components,
    /// Fewer, with the grouped effects too. They are made only if they are asked for.
    with_effects: OnceLock<Components>,
    moments: OnceLock<Moments>,
    /// Points fine enough for quantiles, and what is reported at each.
    fine_points: OnceLock<Points>,
    reported: OnceLock<Array2<f64>>,
    diagnostics: OnceLock<Result<Vec<Diagnostics>>>,
}

impl Mixture {
    fn of_parts(layout: Arc<Layout>, values: Values, dense: Components, tails: Tails) -> Self {
        Self {
            solver: None,
            frame: None,
            with_effects: OnceLock::new(),
            moments: OnceLock::new(),
            fine_points: OnceLock::new(),
            reported: OnceLock::new(),
            diagnostics: OnceLock::new(),
            layout,
            values,
            dense,
            tails,
        }
    }

    /// `known` may have some of the points' reductions already.
    pub fn new(solver: Arc<Solver>, values: Values, known: &Reductions<'_>) -> Result<Self> {
        let layout = solver.layout.clone();
        let dense = match &values {
            Values::Chains(Run { points, dense: Some(draws), .. }) => {
                Components::of_draws(&layout, points.clone(), draws)
            }
            _ => Components::of_dense_gaussians(&solver, &values, known)?,
        };
        let frame = dense.are_drawn().then(|| solver.centered_frame.clone());
        let tails = Tails::of(&solver, &dense);
        Ok(Self { solver: Some(solver), frame, ..Self::of_parts(layout, values, dense, tails) })
    }

    /// For a run whose unknowns are just the coefficients, drawn in this frame.
    pub fn of_run(layout: Layout, run: Run, frame: Frame, tails: Tails) -> Self {
        let draws = run.dense.clone().unwrap_or_default();
        let dense = Components::of_draws(&layout, run.points.clone(), &draws);
        Self {
            frame: Some(frame),
            ..Self::of_parts(Arc::new(layout), Values::Chains(run), dense, tails)
        }
    }

    /// For independent draws, of which there is at least one, with the coefficients in this frame.
    pub fn of_draws(draws: Draws, frame: Frame, tails: Tails) -> Self {
        let layout = Layout::of_coefficients(draws.coefficients.ncols());
        let points = draws.noise_sds.ln().insert_axis(Axis(1));
        let mut dense = Components::of_draws(&layout, points, &draws.coefficients);
        dense.noise_sds = draws.noise_sds;
        dense.law = draws.law;
        Self {
            frame: Some(frame),
            ..Self::of_parts(Arc::new(layout), Values::Independent, dense, tails)
        }
    }

    /// With moments that are known exactly, in place of the draws' own.
    pub fn with_moments(mut self, moments: Moments) -> Self {
        self.dense.average = moments.mean.clone();
        Self { moments: OnceLock::from(Moments { are_exact: true, ..moments }), ..self }
    }

    /// For independent draws, with one more scale in each.
    pub fn with_scale(mut self, name: &str, values: &Array1<f64>) -> Self {
        Arc::make_mut(&mut self.layout)
            .scalars
            .push(Scalar { name: name.to_owned(), link: Link::Identity });
        let points = &mut self.dense.points.values;
        *points =
            linalg::row_major(&concatenate![Axis(1), values.view().insert_axis(Axis(1)), *points]);
        self
    }

    pub fn run(&self) -> Option<&Run> {
        if let Values::Chains(run) = &self.values { Some(run) } else { None }
    }

    pub fn forests(&self) -> Option<&Arc<Forests>> {
        self.run()?.forests.as_ref()
    }

    pub fn are_drawn(&self) -> bool {
        self.frame.is_some()
    }

    pub fn mean_spread(&self) -> Option<MeanSpread> {
        let spread = self.dense.law.spread.as_ref()?;
        let slopes = self.dense.points.weights.dot(&spread.slopes);
        Some(MeanSpread { slopes, center: spread.center.clone() })
    }

    /// Every linear function of the unknowns has the moments below this order.
    pub fn least_tail_index(&self) -> f64 {
        let Tails { noise, coefficients, directions, hyperparameters, .. } = &self.tails;
        let others = directions.iter().map(|(_, index)| index).chain(hyperparameters);
        others.copied().fold(noise.min(*coefficients), f64::min)
    }

    fn with_effects(&self) -> &Components {
        self.with_effects.get_or_init(|| match (&self.values, &self.solver) {
            (Values::Chains(run), _) if self.are_drawn() => {
                self.dense.with_drawn_effects(&self.layout, run)
            }
            (_, Some(solver)) => Components::of_gaussians(solver, &self.dense.points),
            _ => self.dense.clone(),
        })
    }

    fn moments(&self) -> &Moments {
        self.moments.get_or_init(|| self.dense.moments(self.unit()))
    }

    /// What 1 in the unknowns is in y's units.
    fn unit(&self) -> f64 {
        self.gaussian_solver().map_or(1.0, |solver| solver.whitening.unit)
    }

    /// The solver, if the Gaussians are made again from it and were not drawn from.
    fn gaussian_solver(&self) -> Option<&Solver> {
        if self.are_drawn() { None } else { self.solver.as_deref() }
    }

    /// The coefficients, as functions.
    pub fn coefficients(self: &Arc<Self>) -> Functions {
        self.functions(Queries::of_coefficients(
            &self.layout,
            Array2::eye(self.layout.coefficients),
        ))
    }

    pub fn coefficient_means(self: &Arc<Self>) -> Array1<f64> {
        let Some(frame) = &self.frame else { return self.coefficients().means() };
        let mut means = self.dense.average.slice(s![self.layout.smooth_columns()..]).to_vec();
        frame.unshift_coefficients(&mut means);
        means.into()
    }

    pub fn coefficient_marginals(self: &Arc<Self>) -> Vec<Marginal<f64>> {
        let functions = self.coefficients();
        functions
            .means()
            .indexed_iter()
            .map(|(j, &mean)| functions.marginal(j, mean, 0.0))
            .collect()
    }

    pub fn draw(self: &Arc<Self>, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let JointDraws { values, noise_sds, law, .. } = self.coefficients().draw(rng, count)?;
        Ok(Draws { coefficients: values, noise_sds, law })
    }

    /// Every draw of β, in the caller's terms. It is empty if they were integrated out.
    pub fn coefficient_draws(&self) -> Array2<f64> {
        let Some(frame) = &self.frame else { return Array2::zeros((0, self.layout.coefficients)) };
        let mut draws =
            linalg::row_major(&self.dense.means.slice(s![self.layout.smooth_columns().., ..]).t());
        for draw in linalg::entries_mut(&mut draws).chunks_exact_mut(self.layout.coefficients) {
            frame.unshift_coefficients(draw);
        }
        draws
    }

    /// At rows that have only x, and whose entries have been checked.
    pub fn predict<F: Real>(self: &Arc<Self>, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        let queries = Queries::of_matrix(&self.layout, crate::real::widen_array(x));
        self.functions(queries).predict().narrow()
    }

    pub fn contrast<F: Real>(self: &Arc<Self>, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        check::row("weights", self.layout.coefficients, weights)?;
        self.predict(&weights.view().insert_axis(Axis(0)))?.latent(0)
    }
}
