//! A posterior known through draws.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rand::Rng;

use super::sampler::Run;
use super::{Chain, Diagnostics, Sampler};
use crate::error::Result;
use crate::marginal::Marginal;
use crate::names::position_among;
use crate::predict::{Draws, Predictive};
use crate::real::Real;
use crate::statistics::{Centered, Statistics};

/// The draws of a sampler, answering the questions that a [`Posterior`](crate::Posterior) does.
///
/// Every answer has Monte Carlo error. Check [`has_mixed`](Self::has_mixed), or read the summary.
#[derive(Clone, Debug)]
pub struct SampledPosterior {
    statistics: Statistics,
    draws: Arc<Draws>,
    hyperparameter_names: Vec<String>,
    /// One draw a row.
    hyperparameters: Array2<f64>,
    chains: usize,
    stopped_early: bool,
}

/// What a chain writes: the coefficients, with an intercept held as the fit at the columns' means,
/// then σ, then the hyperparameters.
pub(crate) struct Layout<'a> {
    pub statistics: &'a Statistics,
    pub centered: &'a Centered,
    pub hyperparameter_names: Vec<String>,
}

impl Layout<'_> {
    pub fn sample<C: Chain>(
        self,
        sampler: &Sampler<'_>,
        start: impl Fn(&mut dyn Rng) -> C,
    ) -> Result<SampledPosterior> {
        let columns = self.statistics.columns();
        let Run { values, chains, stopped_early } =
            sampler.run(columns + 1 + self.hyperparameter_names.len(), start)?;
        let coefficients = values.slice(s![.., ..columns]).to_owned();
        Ok(SampledPosterior {
            statistics: self.statistics.clone(),
            draws: Arc::new(Draws::new(
                coefficients,
                values.column(columns).to_vec(),
                self.centered.center(),
            )),
            hyperparameter_names: self.hyperparameter_names,
            hyperparameters: values.slice(s![.., columns + 1..]).to_owned(),
            chains,
            stopped_early,
        })
    }
}

impl SampledPosterior {
    /// The posterior mean of each coefficient. Unlike the lasso's mode, it is never exactly 0.
    pub fn mean(&self) -> Array1<f64> {
        self.draws.moments.coefficient_means()
    }

    /// The posterior median of each coefficient.
    pub fn median(&self) -> Array1<f64> {
        self.draws()
            .columns()
            .into_iter()
            .map(|draws| Marginal::<f64>::of_draws(draws.to_vec()).median())
            .collect()
    }

    /// The posterior covariance, p × p.
    pub fn covariance(&self) -> Array2<f64> {
        self.draws.moments.covariance()
    }

    /// The distribution of one coefficient.
    ///
    /// # Errors
    /// If there is no such coefficient.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        self.draws.coefficient(index)
    }

    /// The distribution of the coefficient with this name.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.coefficient(self.statistics.position(name)?)
    }

    /// The distribution of cᵀβ.
    ///
    /// # Errors
    /// Unless `weights` has p finite entries.
    pub fn contrast<F: Real>(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        self.draws.contrast(weights)
    }

    /// The distribution of σ².
    pub fn noise_variance(&self) -> Marginal<f64> {
        Marginal::of_draws(self.draws.noise_sds.iter().map(|sd| sd * sd).collect())
    }

    /// The distribution of σ.
    pub fn noise_sd(&self) -> Marginal<f64> {
        Marginal::of_draws(self.draws.noise_sds.clone())
    }

    /// The names of the prior's own parameters that were sampled.
    pub fn hyperparameter_names(&self) -> &[String] {
        &self.hyperparameter_names
    }

    /// The distribution of one of those.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn hyperparameter(&self, name: &str) -> Result<Marginal<f64>> {
        Ok(Marginal::of_draws(self.hyperparameter_draws(name)?.to_vec()))
    }

    /// The draws of one of those, chain after chain.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn hyperparameter_draws(&self, name: &str) -> Result<Array1<f64>> {
        let position = position_among(&self.hyperparameter_names, name)?;
        Ok(self.hyperparameters.column(position).to_owned())
    }

    /// The draws of β, one a row, chain after chain.
    pub fn draws(&self) -> Array2<f64> {
        self.draws.uncentered()
    }

    /// The draws of σ that go with those.
    pub fn noise_sd_draws(&self) -> Array1<f64> {
        self.draws.noise_sds.clone().into()
    }

    /// The predictive distributions at each row of `x`.
    ///
    /// # Errors
    /// If `x` has the wrong number of columns or an entry that is not finite.
    pub fn predict<F: Real>(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.statistics.check_inputs(x)?;
        self.draws.predict(x)
    }

    /// The diagnostics of each coefficient, then of σ, then of each hyperparameter.
    ///
    /// # Errors
    /// If a draw is above 1e280 in size.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostics>> {
        let noise = self.noise_sd_draws().insert_axis(Axis(1));
        let all = ndarray::concatenate![Axis(1), self.draws(), noise, self.hyperparameters];
        let length = all.nrows() / self.chains;
        let by_chain =
            |j| Array2::from_shape_fn((self.chains, length), |(c, i)| all[[c * length + i, j]]);
        (0..all.ncols()).map(|j| Diagnostics::from_draws(&by_chain(j))).collect()
    }

    /// Whether every quantity [has mixed](Diagnostics::has_mixed).
    pub fn has_mixed(&self) -> bool {
        self.diagnostics().is_ok_and(|all| all.iter().all(Diagnostics::has_mixed))
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// Whether the progress callback ended the run before all its draws were made.
    pub fn stopped_early(&self) -> bool {
        self.stopped_early
    }

    /// The summary of the rows.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
