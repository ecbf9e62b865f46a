//! The front door: from a formula and a table to a [`Fit`].
//!
//! This module only chooses and connects. Every model that it reaches also takes arrays.

mod absorbed;
mod answers;
mod by;
mod checks;
mod draws;
mod each;
#[cfg(feature = "plot")]
mod figures;
mod fit;
mod following;
mod forecast;
mod groups;
mod margins;
mod progress;
mod reading;
mod recipe;
mod redundant;
#[cfg(feature = "plot")]
mod report;
mod sensitivity;
mod shared;
mod solve;
mod walk;

use std::ops::ControlFlow;
use std::sync::Arc;

use absorbed::Absorbing;
pub use draws::PredictedDraws;
pub use fit::Fit;
use progress::Watcher;
#[cfg(feature = "serde")]
pub(crate) use reading::Reading;
use reading::Summarized;
pub(crate) use recipe::Recipe;
pub use recipe::Slopes;
pub use sensitivity::Sensitivity;

use crate::answers::analysis::FittedRows;
use crate::data::{Recording, Source, Steady, Timing, spelled_by};
use crate::error::{Error, Result};
use crate::formula::{Formula, UnlearnedDesign, or_timed};
use crate::inference::answer::{Answer, Read};
use crate::inference::reml::Reml;
use crate::inference::sampling::Sampler;
pub use crate::inference::sampling::{Progress, Stage};
use crate::likelihood::Likelihood;
use crate::model::{Errors, GPrior, GlobalScale, ModelPrior, ScalePriors, StatedPrior};
use crate::prior::Prior;

/// A model, stated by a formula. What is left unsaid is flat.
///
/// ```
/// use bayeslm::{Regression, data::Table};
///
/// let table = Table::new()
///     .with_numbers("dose", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
///     .with_numbers("growth", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let summary = Regression::new("growth ~ dose")?.fit(&table)?.summary(0.95)?;
///
/// assert!((summary.coefficients[1].mean - 0.8).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Regression {
    formula: Formula,
    recipe: Recipe,
    watcher: Watcher,
}

impl Regression {
    /// Reads `outcome ~ terms`.
    ///
    /// # Errors
    /// [`Error::Formula`], which points at the place.
    pub fn new(formula: &str) -> Result<Self> {
        let parsed = Formula::new(formula)?;
        if !parsed.has_outcome() {
            let reason = "a regression needs an outcome before the ~".to_owned();
            return Err(Error::Formula { reason, text: formula.to_owned(), position: 0 });
        }
        Ok(Self { formula: parsed, recipe: Recipe::default(), watcher: Watcher::default() })
    }

    /// Gives one coefficient the prior N(mean, sd²), in its own units. Its name is checked by
    /// [`fit`](Self::fit), when the levels are known.
    ///
    /// # Errors
    /// If the name is given twice, or a number is out of range.
    pub fn with_mean_sd(mut self, coefficient: &str, mean: f64, sd: f64) -> Result<Self> {
        Prior::named([coefficient])?.with_mean_sd(coefficient, mean, sd)?;
        if self.recipe.stated.iter().any(|stated| stated.name == coefficient) {
            return Err(Error::Repeated { label: format!("the prior of {coefficient:?}") });
        }
        self.recipe.stated.push(StatedPrior { name: coefficient.to_owned(), mean, sd });
        Ok(self)
    }

    /// Keeps one coefficient from `low` to `high`, either of which may be infinite. The posterior is that
    /// of the model without bounds, given that they hold, and it is sampled. Equal bounds fix the
    /// coefficient.
    ///
    /// ```
    /// use bayeslm::{Fitted, Regression, data::Table};
    ///
    /// let table = Table::new()
    ///     .with_numbers("spend", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
    ///     .with_numbers("sales", vec![4.0, 2.0, 5.0, 3.0, 3.0])?;
    /// let fit = Regression::new("sales ~ spend")?.with_bounds("spend", 0.0, f64::INFINITY)?.fit(&table)?;
    ///
    /// assert!(fit.coefficient_named("spend")?.interval(0.95)?.0 > 0.0);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no number is within the bounds. [`fit`](Self::fit) checks the name, and that all the bounds and
    /// sums can hold together.
    pub fn with_bounds(mut self, coefficient: &str, low: f64, high: f64) -> Result<Self> {
        self.recipe.constraints.add_bounds(coefficient, low, high)?;
        Ok(self)
    }

    /// Makes some coefficients add up to `total`. A model that needs no sampling without the sum needs none
    /// with it.
    ///
    /// # Errors
    /// If there is no name, one is given twice, or the total is not finite.
    pub fn with_sum(mut self, coefficients: &[impl AsRef<str>], total: f64) -> Result<Self> {
        self.recipe.constraints.add_sum(coefficients, total)?;
        Ok(self)
    }

    /// What is known about σ. It is [`Likelihood::unknown_variance`] unless said.
    pub fn likelihood(mut self, likelihood: Likelihood<f64>) -> Self {
        self.recipe.likelihood = likelihood;
        self
    }

    /// What is assumed about the errors. They are [`Errors::normal`] unless said.
    pub fn errors(mut self, errors: Errors) -> Self {
        self.recipe.errors = errors;
        self
    }

    /// Row i has noise variance σ²/wᵢ, with w in this column.
    pub fn precision_weights(mut self, column: &str) -> Self {
        self.recipe.precisions = Some(column.to_owned());
        self
    }

    /// Row i stands for wᵢ equal rows, with w in this column.
    pub fn frequency_weights(mut self, column: &str) -> Self {
        self.recipe.counts = Some(column.to_owned());
        self
    }

    /// Row i stands for wᵢ of a population, with w in this column, as a survey's rows do. Their scale
    /// does not matter. The errors are [`robust`](Errors::robust) unless they are clustered or serial, σ
    /// is the population's, and margins are averaged over the population.
    pub fn sampling_weights(mut self, column: &str) -> Self {
        self.recipe.sampling = Some(column.to_owned());
        self
    }

    /// Fits only the rows in which a condition holds, such as `year >= 1995 & state != "CA"`. It is
    /// written as within `I(…)`. A row in which it cannot be told is left out, and lags are taken before
    /// any row is. A second call narrows the first.
    ///
    /// # Errors
    /// [`Error::Formula`], which points at the place.
    pub fn subset(mut self, condition: &str) -> Result<Self> {
        self.recipe.subsets.push(Formula::condition(condition)?);
        Ok(self)
    }

    /// Says that the rows are periods, and that this column of numbers or dates orders them. `lag`, `lead`
    /// and `diff` go by it, as do serial and AR(1) errors, [`check_errors`](Fit::check_errors),
    /// [`forecast`](Fit::forecast) and [`walk_forward`](Self::walk_forward).
    ///
    /// The rows may come in any order. A period is the usual step between the times, and one that has no
    /// row is a gap.
    pub fn time(mut self, column: &str) -> Self {
        self.recipe.timing = Some(Timing { unit: None, time: column.to_owned() });
        self
    }

    /// As [`time`](Self::time), within each unit. No unit may have a time twice. Serial errors are then
    /// Driscoll and Kraay's.
    pub fn panel(mut self, unit: &str, time: &str) -> Self {
        self.recipe.timing = Some(Timing { unit: Some(unit.to_owned()), time: time.to_owned() });
        self
    }

    /// The prior of the slopes. The six calls below are its common settings.
    pub fn slopes(mut self, slopes: Slopes) -> Self {
        self.recipe.slopes = slopes;
        self
    }

    /// Rules out absurd slopes and little else.
    pub fn weakly_informative(self) -> Self {
        self.slopes(Slopes::WeaklyInformative)
    }

    /// Zellner's g-prior, worth one row.
    pub fn g_prior(self) -> Self {
        self.slopes(Slopes::ZellnerG(None))
    }

    /// Ridge regression, with the penalty integrated over.
    pub fn ridge(self) -> Self {
        self.slopes(Slopes::Ridge)
    }

    /// The Bayesian lasso, with the penalty learned.
    pub fn lasso(self) -> Self {
        self.slopes(Slopes::Lasso(None))
    }

    /// The horseshoe, for a few large slopes among many near 0.
    pub fn horseshoe(self) -> Self {
        self.slopes(Slopes::Horseshoe(GlobalScale::Automatic))
    }

    /// Averages over the subsets of the terms, with each size of model equally likely.
    pub fn model_average(self) -> Self {
        self.slopes(Slopes::Average(
            GPrior::ZellnerSiow,
            ModelPrior::BetaBinomial { a: 1.0, b: 1.0 },
        ))
    }

    /// Lets a model average take an interaction without its main effects. Its answers then depend on
    /// each number's origin and each factor's baseline.
    pub fn free_interactions(mut self) -> Self {
        self.recipe.has_free_interactions = true;
        self
    }

    /// The priors of the varying effects' and the smooths' scales.
    pub fn scale_priors(mut self, priors: ScalePriors) -> Self {
        self.recipe.scale_priors = priors;
        self
    }

    /// The seed and the length of a model that is sampled; `Sampler::seeded(0)` unless said.
    /// Progress goes to [`on_progress`](Self::on_progress).
    pub fn sampler(mut self, sampler: &Sampler<'_>) -> Self {
        self.recipe.sampler = sampler.settings();
        self
    }

    /// Calls `progress` on the caller's thread, after each batch of rows, and each round of draws or fits.
    /// If it breaks, the fit ends with [`Error::Stopped`], or with the draws so far.
    pub fn on_progress(
        self,
        progress: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { watcher: Watcher(Some(Arc::new(progress))), ..self }
    }

    /// Fits the rows that have every variable.
    ///
    /// # Errors
    /// If a column is unknown, a value cannot be used, the settings do not go together, or the
    /// posterior is improper, as when terms are collinear. Columns that an interaction makes
    /// redundant are no error: they are left out, and the summary names them.
    pub fn fit(&self, source: &impl Source) -> Result<Fit> {
        self.recipe.check()?;
        self.formula.check_one_outcome()?;
        let unlearned = self.unlearned_design(source, None)?;
        let sampler = self.watcher.sampler(self.recipe.sampler);
        let watched = self.watcher.watching(source);
        let is_read_once = unlearned.learns_only_levels()
            && !unlearned.reads_time()
            && !self.recipe.needs_rows(unlearned.is_one_matrix());
        let fit = if is_read_once {
            // All the sums come from one reading, so there is none to compare it with.
            self.fit_unlearned(unlearned, &watched, &sampler)?
        } else {
            self.fit_unlearned(unlearned, &Steady::new(&watched), &sampler)?
        };
        Ok(Fit { fitted_rows: FittedRows::of(&fit.design, || source.share()), ..fit })
    }

    /// The estimate that lme4 and nlme give, without the posterior. It takes no prior into account, and a σ
    /// that is known stays so.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); if the errors are Student-t or a sandwich, or there is no scale to
    /// learn but σ; and if the search does not converge.
    pub fn reml(&self, source: &impl Source) -> Result<Reml> {
        self.recipe.check()?;
        self.formula.check_one_outcome()?;
        let recipe = &Recipe { slopes: Slopes::Flat, stated: Vec::new(), ..self.recipe.clone() };
        let mut unlearned = self.unlearned_design(source, None)?;
        let watched = self.watcher.watching(source);
        let steady = Steady::new(&watched);
        let timed = unlearned.learn_time(&steady)?;
        let source = or_timed(&steady, &timed);
        if !unlearned.is_absorbed() {
            let (design, summary) = Summarized::learn(unlearned, recipe, source)?;
            recipe.model(&design)?.check_takes_reml()?;
            return summary.reml(design, recipe, source);
        }
        let recording = Recording::new(source);
        let design = unlearned.learn(&recording)?;
        recipe.model(&design)?.check_takes_reml()?;
        let Absorbing { design, mut swept, .. } =
            Absorbing::read(design, recipe, &recording.replay(), &|_, _| Ok(()))?;
        let model = recipe.model(&design)?;
        Read::of_swept(&model, &mut swept)?.reml(&model)
    }

    /// `.` leaves out the column that is `apart`.
    fn unlearned_design(
        &self,
        source: &dyn Source,
        apart: Option<&str>,
    ) -> Result<UnlearnedDesign> {
        let unlearned = UnlearnedDesign::new(&self.formula, self.recipe.extras(), source, apart)?;
        if self.recipe.timing.is_some() {
            // A wrong name is an error now, and not when the fit is checked.
            spelled_by(source, &unlearned.inputs())?;
        }
        Ok(unlearned)
    }

    fn fit_unlearned(
        &self,
        mut unlearned: UnlearnedDesign,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Fit> {
        let timed = unlearned.learn_time(source)?;
        self.fit_timed(unlearned, or_timed(source, &timed), sampler)
    }

    /// The source has any lags as columns of their own.
    fn fit_timed(
        &self,
        unlearned: UnlearnedDesign,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Fit> {
        let recipe = &self.recipe;
        if !unlearned.is_absorbed() {
            let (design, summary) = Summarized::learn(unlearned, recipe, source)?;
            return summary.fit(design, recipe, source, sampler);
        }
        let recording = Recording::new(source);
        let design = unlearned.learn(&recording)?;
        let report = |done, total| sampler.report(done, total);
        let Absorbing { design, reading, swept } =
            Absorbing::read(design, recipe, &recording.replay(), &report)?;
        let answer = Answer::of_swept(recipe.model(&design)?, swept, sampler)?;
        Ok(Fit::new(design, recipe.clone(), reading, answer))
    }
}
