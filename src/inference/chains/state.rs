//! One chain's state.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use ndarray::Array1;

use super::slopes::Slopes;
use super::spectra::Spectra;
use crate::inference::gaussian::{Coefficients, CorrelatedRows, Eliminated, Solver};
use crate::inference::layout::Layout;
use crate::inference::summary::Products;
use crate::inference::trees::Ensemble;
use crate::numerics::random::Generator;

#[derive(Clone)]
pub(super) struct ChainState {
    pub point: Vec<f64>,
    /// They are whitened, and may be stale in a chain that does not keep them.
    pub unknowns: Vec<f64>,
    pub slopes: Option<Slopes>,
    pub trees: Option<Ensemble>,
    /// Under correlated errors, the rows with what any trees leave as their outcome.
    pub correlated: Option<Arc<CorrelatedRows>>,
    /// At the working weights, if there are any.
    pub working: Option<Products>,
    /// Whether the next iteration keeps those weights.
    pub reuses_weights: bool,
    /// The smooths' spectra at the present weights, once they have been needed.
    pub spectra: Option<Arc<Spectra>>,
    /// The joint elimination at the present θ and weights, if that is known.
    pub eliminated: Option<Eliminated>,
    /// ln of the posterior over the proposal, if that is known.
    pub ln_ratio: Option<f64>,
    /// Under correlated errors, where the last move of θ ended.
    pub place: Option<Place>,
    /// For how long bounded coefficients travel, and whether that may still change.
    pub travel_time: f64,
    pub is_tuning: bool,
}

/// One θ under correlated errors, with what the terms leave there.
#[derive(Clone)]
pub(super) struct Place {
    pub coordinates: Array1<f64>,
    pub point: Vec<f64>,
    pub eliminated: Eliminated,
    /// ln of an average innovation's sd over σ.
    pub ln_share: f64,
    pub ln_density: f64,
}

impl ChainState {
    pub fn bare(point: Vec<f64>, unknowns: Vec<f64>) -> Self {
        Self {
            point,
            unknowns,
            slopes: None,
            trees: None,
            correlated: None,
            working: None,
            reuses_weights: false,
            spectra: None,
            eliminated: None,
            ln_ratio: None,
            place: None,
            travel_time: FRAC_PI_2,
            is_tuning: false,
        }
    }

    pub fn at(solver: &Solver, point: Vec<f64>, rng: &mut Generator) -> Self {
        let slopes = match &solver.coefficients {
            Coefficients::Shrunk(prior) => {
                Some(Slopes::new(prior, solver.layout.noise_sd(&point), rng))
            }
            Coefficients::Normal(_) => None,
        };
        let mut state = Self { slopes, ..Self::bare(point, vec![0.0; solver.layout.unknowns()]) };
        state.write_global_scale(&solver.layout);
        state.plant_trees(solver);
        state
    }

    /// Starts any trees afresh.
    pub fn plant_trees(&mut self, solver: &Solver) {
        self.trees = solver.trees.as_ref().map(Ensemble::new);
        self.correlated.clone_from(&solver.correlated);
        self.place = None;
    }

    pub fn products<'a>(&'a self, solver: &'a Solver) -> &'a Products {
        self.working.as_ref().unwrap_or(&solver.products)
    }

    pub fn ln_local_scales(&self, solver: &Solver) -> Vec<f64> {
        let sds = self.slopes.iter().flat_map(|slopes| &slopes.sds);
        sds.take(solver.local_scales()).map(|sd| sd.ln()).collect()
    }

    pub fn write_global_scale(&mut self, layout: &Layout) {
        if let Some(slopes) = &self.slopes {
            self.point[layout.scalar_parameters()].fill(slopes.global.ln());
        }
    }
}
