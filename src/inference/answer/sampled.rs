//! A posterior known through draws.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use crate::data::names::position_among;
use crate::error::{Error, Result};
use crate::inference::answer::Answer;
use crate::inference::estimate::Summary;
use crate::inference::fitted::{Fitted, Wrapper, unit_vector};
use crate::inference::mixture::Mixture;
use crate::inference::sampling::Diagnostics;
use crate::numerics::marginal::Marginal;
use crate::predict::Predictive;
use crate::real::Real;
use crate::statistics::Statistics;

/// The draws of a sampler, answering the questions that a [`Posterior`](crate::Posterior) does.
///
/// Every answer has Monte Carlo error, which the summary gives.
#[derive(Clone, Debug)]
pub struct SampledPosterior {
    pub(crate) answer: Answer,
    mixture: Arc<Mixture>,
    hyperparameter_names: Vec<String>,
}

impl Error {
    /// The draws of a run that ended in [`NotMixed`](Self::NotMixed), to see what went wrong.
    pub fn unmixed_draws(&self) -> Option<&SampledPosterior> {
        let Self::NotMixed { run, .. } = self else { return None };
        run.get()
    }
}

impl SampledPosterior {
    /// `mixture` is the answer's own.
    pub(crate) fn of(answer: Answer, mixture: Arc<Mixture>) -> Self {
        Self { hyperparameter_names: mixture.layout.hyperparameter_names(), answer, mixture }
    }

    pub(crate) fn new(answer: Answer) -> Result<Self> {
        let mixture = answer.mixture().ok().filter(|mixture| mixture.run().is_some()).cloned();
        let mixture = mixture.ok_or(Error::Unsupported { reason: "the model was not sampled" })?;
        Ok(Self::of(answer, mixture))
    }

    /// The posterior mean of each coefficient. Unlike the lasso's mode, it is never exactly 0.
    pub fn mean(&self) -> Array1<f64> {
        self.mixture.coefficient_means()
    }

    /// The posterior median of each coefficient.
    pub fn median(&self) -> Array1<f64> {
        self.mixture.coefficient_marginals().iter().map(Marginal::median).collect()
    }

    /// The posterior covariance, p × p.
    pub fn covariance(&self) -> Array2<f64> {
        self.mixture.coefficients().covariance()
    }

    /// The distribution of one coefficient.
    ///
    /// # Errors
    /// If there is no such coefficient.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        self.contrast(&unit_vector(index, self.statistics().columns())?)
    }

    /// The distribution of the coefficient with this name.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.coefficient(self.statistics().position(name)?)
    }

    /// The distribution of cᵀβ.
    ///
    /// # Errors
    /// Unless `weights` has p finite entries.
    pub fn contrast<F: Real>(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        self.mixture.contrast(weights)
    }

    /// The distribution of σ².
    pub fn noise_variance(&self) -> Marginal<f64> {
        self.mixture.noise(2)
    }

    /// The distribution of σ.
    pub fn noise_sd(&self) -> Marginal<f64> {
        self.mixture.noise(1)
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
        Fitted::hyperparameter(self, name)
    }

    /// The draws of one of those, chain after chain.
    ///
    /// # Errors
    /// If there is no such name.
    pub fn hyperparameter_draws(&self, name: &str) -> Result<Array1<f64>> {
        let position = position_among(self.hyperparameter_names(), name)?;
        Ok(self.mixture.reported().column(1 + position).to_owned())
    }

    /// The draws of β, one a row, chain after chain. There are none from a run that integrated β out.
    pub fn draws(&self) -> Array2<f64> {
        self.mixture.coefficient_draws()
    }

    /// The draws of σ that go with those.
    pub fn noise_sd_draws(&self) -> Array1<f64> {
        self.mixture.reported().column(0).to_owned()
    }

    /// The predictive distributions at each row of `x`.
    ///
    /// # Errors
    /// If `x` has the wrong number of columns or an entry that is not finite.
    pub fn predict<F: Real>(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.answer.check_takes_matrix()?;
        self.statistics().check_inputs(x)?;
        self.mixture.predict(x)
    }

    /// The diagnostics of each coefficient, then of σ unless it is known, then of each hyperparameter.
    ///
    /// # Errors
    /// If a draw is above 1e280 in size.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostics>> {
        self.mixture.diagnostics()
    }

    /// Whether every quantity [has mixed](Diagnostics::has_mixed).
    pub fn has_mixed(&self) -> bool {
        self.diagnostics().is_ok_and(|all| all.iter().all(Diagnostics::has_mixed))
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.answer.settings.chains
    }

    /// Whether the progress callback ended the run before all its draws were made.
    pub fn stopped_early(&self) -> bool {
        self.mixture.run().is_some_and(|run| run.stopped_early)
    }

    /// The summary of the rows.
    pub fn statistics(&self) -> &Statistics {
        &self.answer.data.summary.statistics
    }

    /// The table of coefficients, σ and hyperparameters with their diagnostics, and a warning if
    /// the chains have not mixed.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Fitted::summary(self, mass)
    }
}

impl Wrapper for SampledPosterior {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.answer
    }
}
