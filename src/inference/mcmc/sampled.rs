//! A posterior known through draws.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rand::Rng;

use super::sampler::{Mixing, Run, Settings};
use super::{Chain, Diagnostics, Sampler};
use crate::data::names::position_among;
use crate::error::{Error, Result, listed};
use crate::inference::fitted::{Fitted, Summary, answers_from_draws, unit_vector};
use crate::numerics::linalg::Frame;
use crate::numerics::marginal::Marginal;
use crate::numerics::real::Real;
use crate::predict::{Drawn, Draws, NoiseLaw, Predictive, Tails};
use crate::statistics::{Statistics, Weights};

/// The draws of a sampler, answering the questions that a [`Posterior`](crate::Posterior) does.
///
/// Every answer has Monte Carlo error, which the summary gives.
#[derive(Clone, Debug)]
pub struct SampledPosterior {
    layout: Layout,
    drawn: Arc<Drawn>,
    /// One draw a row.
    hyperparameters: Array2<f64>,
    settings: Settings,
    stopped_early: bool,
    diagnostics: OnceLock<Result<Vec<Diagnostics>>>,
}

/// A prior and a likelihood that can be sampled on any rows.
pub(crate) trait Model: Any + Debug + Send + Sync + RefUnwindSafe {
    fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<SampledPosterior>;

    /// The same on other rows, with the columns of these statistics.
    fn sample_rows(
        &self,
        like: &Statistics,
        (x, y, weights): (&ArrayRef2<f64>, &ArrayRef1<f64>, Weights<'_, f64>),
        sampler: &Sampler<'_>,
    ) -> Result<SampledPosterior> {
        self.sample(&like.of_other_rows(x, y, weights)?, sampler)
    }

    /// The law of the errors, given the draws of the hyperparameters.
    fn noise_law(&self, _: &Array2<f64>) -> NoiseLaw {
        NoiseLaw::Normal
    }

    /// That law in words, unless it is the plain one.
    fn errors(&self) -> Option<String> {
        None
    }

    fn check_leaving_out(&self) -> Result<()> {
        Ok(())
    }
}

/// What a chain writes: the coefficients in the frame's terms, then σ, then the hyperparameters.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub model: Arc<dyn Model>,
    pub statistics: Statistics,
    pub frame: Frame,
    pub tails: Tails,
    /// Then σ is no parameter, and has no diagnostics.
    pub noise_is_known: bool,
    pub hyperparameter_names: Vec<String>,
    /// The order from which each one's moments are infinite.
    pub hyperparameter_tails: Vec<f64>,
}

impl Layout {
    pub fn width(&self) -> usize {
        self.statistics.columns() + 1 + self.hyperparameter_names.len()
    }

    pub fn sample<C: Chain>(
        &self,
        sampler: &Sampler<'_>,
        start: impl Fn(&mut dyn Rng) -> C,
    ) -> Result<SampledPosterior> {
        sampler.run(self.width(), start, |run| Ok(self.with_run(run)))
    }

    pub fn with_run(&self, Run { values, settings, stopped_early }: Run) -> SampledPosterior {
        let columns = self.statistics.columns();
        let (coefficients, noise_sds) =
            (values.slice(s![.., ..columns]).to_owned(), values.column(columns).to_vec());
        let hyperparameters = values.slice(s![.., columns + 1..]).to_owned();
        let drawn = Drawn::new(coefficients, noise_sds, self.frame.clone(), self.tails.clone());
        SampledPosterior {
            layout: self.clone(),
            drawn: Arc::new(Drawn { law: self.model.noise_law(&hyperparameters), ..drawn }),
            hyperparameters,
            settings,
            stopped_early,
            diagnostics: OnceLock::new(),
        }
    }
}

impl Error {
    /// The draws of a run that ended in [`NotMixed`](Self::NotMixed), to see what went wrong.
    pub fn unmixed_draws(&self) -> Option<&SampledPosterior> {
        let Self::NotMixed { run, .. } = self else { return None };
        run.0.downcast_ref()
    }
}

impl SampledPosterior {
    /// The posterior mean of each coefficient. Unlike the lasso's mode, it is never exactly 0.
    pub fn mean(&self) -> Array1<f64> {
        self.drawn.moments.coefficient_means()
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
        self.drawn.moments.covariance()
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
        self.drawn.contrast(weights)
    }

    /// The distribution of σ².
    pub fn noise_variance(&self) -> Marginal<f64> {
        self.drawn.noise(2)
    }

    /// The distribution of σ.
    pub fn noise_sd(&self) -> Marginal<f64> {
        self.drawn.noise(1)
    }

    /// The names of the prior's own parameters that were sampled.
    pub fn hyperparameter_names(&self) -> &[String] {
        &self.layout.hyperparameter_names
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
        Ok(self.hyperparameters.column(position).to_owned())
    }

    /// The draws of β, one a row, chain after chain.
    pub fn draws(&self) -> Array2<f64> {
        self.drawn.all().coefficients
    }

    /// The draws of σ that go with those.
    pub fn noise_sd_draws(&self) -> Array1<f64> {
        self.drawn.noise_sds.clone().into()
    }

    /// The predictive distributions at each row of `x`.
    ///
    /// # Errors
    /// If `x` has the wrong number of columns or an entry that is not finite.
    pub fn predict<F: Real>(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.statistics().check_inputs(x)?;
        self.drawn.predict(x)
    }

    /// The diagnostics of each coefficient, then of σ unless it is known, then of each hyperparameter.
    ///
    /// # Errors
    /// If a draw is above 1e280 in size.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostics>> {
        let diagnose = || {
            let noise = self.noise_sd_draws().insert_axis(Axis(1));
            let noise = noise.slice(s![.., ..usize::from(!self.layout.noise_is_known)]);
            self.settings.diagnose(&ndarray::concatenate![
                Axis(1),
                self.draws(),
                noise,
                self.hyperparameters
            ])
        };
        self.diagnostics.get_or_init(diagnose).clone()
    }

    /// Whether every quantity [has mixed](Diagnostics::has_mixed).
    pub fn has_mixed(&self) -> bool {
        self.diagnostics().is_ok_and(|all| all.iter().all(Diagnostics::has_mixed))
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.settings.chains
    }

    /// Whether the progress callback ended the run before all its draws were made.
    pub fn stopped_early(&self) -> bool {
        self.stopped_early
    }

    /// The summary of the rows.
    pub fn statistics(&self) -> &Statistics {
        &self.layout.statistics
    }

    /// The table of coefficients, σ and hyperparameters with their diagnostics, and a warning if
    /// the chains have not mixed.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Fitted::summary(self, mass)
    }

    pub(crate) fn drawn(&self) -> &Arc<Drawn> {
        &self.drawn
    }

    pub(crate) fn model(&self) -> (&dyn Model, Settings) {
        (&*self.layout.model, self.settings)
    }

    /// What was sampled, and the run as its chains wrote it.
    #[cfg(feature = "serde")]
    pub(crate) fn parts(&self) -> (&dyn Model, Run) {
        let noise = self.noise_sd_draws().insert_axis(Axis(1));
        let values =
            ndarray::concatenate![Axis(1), self.drawn.coefficients, noise, self.hyperparameters];
        (
            &*self.layout.model,
            Run { values, settings: self.settings, stopped_early: self.stopped_early },
        )
    }
}

impl Mixing for SampledPosterior {
    fn unmixed(&self) -> Result<Vec<String>> {
        let noise = (!self.layout.noise_is_known).then(|| "sigma".to_owned());
        let names = self
            .coefficient_names()
            .into_iter()
            .chain(noise)
            .chain(self.hyperparameter_names().to_vec());
        Ok(names
            .zip(self.diagnostics()?)
            .filter(|each| !each.1.has_mixed())
            .map(|each| each.0)
            .collect())
    }
}

impl Summary {
    /// Adds the diagnostics of the coefficients, of σ if it was sampled, and of the rest.
    pub(crate) fn add_diagnostics(&mut self, diagnostics: Vec<Diagnostics>, stopped_early: bool) {
        let has_noise = diagnostics.len() > self.coefficients.len() + self.hyperparameters.len();
        let noise = has_noise.then_some(&mut self.noise_sd);
        let mut unmixed = Vec::new();
        for (estimate, diagnostics) in self
            .coefficients
            .iter_mut()
            .chain(noise)
            .chain(&mut self.hyperparameters)
            .zip(diagnostics)
        {
            estimate.diagnostics = Some(diagnostics);
            unmixed.extend((!diagnostics.has_mixed()).then(|| estimate.name.clone()));
        }
        if !unmixed.is_empty() {
            self.warnings.push(format!(
                "The chains have not mixed for {}: R-hat is above 1.01 or an effective sample \
                 size is below 400. Do not rely on this table; take more draws.",
                listed(&unmixed)
            ));
        }
        self.note_early_stop(stopped_early);
    }

    pub(crate) fn note_early_stop(&mut self, stopped_early: bool) {
        if stopped_early {
            self.warnings.push("The run was stopped before it had made all its draws.".to_owned());
        }
    }
}

impl Fitted for SampledPosterior {
    answers_from_draws!(|this| this.drawn);

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        let each =
            self.hyperparameters.columns().into_iter().zip(&self.layout.hyperparameter_tails);
        let marginals =
            each.map(|(draws, &index)| Marginal::of_draws(draws.to_vec()).with_tail_index(index));
        Ok(self.hyperparameter_names().iter().cloned().zip(marginals).collect())
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        Ok(Box::new(self.layout.model.sample_rows(
            self.statistics(),
            (x, y, weights),
            &self.settings.sampler(),
        )?))
    }

    fn check_leaving_out(&self) -> Result<()> {
        self.layout.model.check_leaving_out()
    }

    fn annotate(&self, summary: &mut Summary) -> Result<()> {
        summary.errors = self.layout.model.errors();
        summary.add_diagnostics(self.diagnostics()?, self.stopped_early);
        Ok(())
    }
}
