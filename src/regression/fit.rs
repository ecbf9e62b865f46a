//! A fitted regression.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};
use rand::Rng;

use super::reading::{Reading, Summarized};
use super::recipe::Recipe;
use crate::answers::analysis::{Analysis, FittedRows};
use crate::data::{Source, Steady};
use crate::error::{Error, Result};
use crate::formula::{Design, Missing, Wanted, or_timed};
use crate::inference::answer::{Answer, Solution};
use crate::inference::averaging::ModelAverage;
use crate::inference::estimate::Summary;
use crate::inference::fitted::{Fitted, Private};
use crate::inference::sandwich::Sandwich;
use crate::model::Shape;
use crate::model::of_design::each_batch;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Statistics, Weights};

/// A fitted [`Regression`](super::Regression): a posterior, with the design that turns a table into
/// its columns.
///
/// Its own methods take tables. As a [`Fitted`] it takes matrices, which cannot hold an offset, a
/// smooth or absorbed levels, so with any of those it refuses to predict from one.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) design: Design,
    pub(crate) recipe: Recipe,
    pub(crate) reading: Reading,
    pub(crate) answer: Answer,
    /// If columns were left out: the summary with those too, since later rows may identify them.
    pub(crate) all_columns: Option<Statistics>,
    pub(crate) fitted_rows: FittedRows,
}

impl Fit {
    pub(crate) fn new(design: Design, recipe: Recipe, reading: Reading, answer: Answer) -> Self {
        Self {
            design,
            recipe,
            reading,
            answer,
            all_columns: None,
            fitted_rows: FittedRows::default(),
        }
    }

    pub(super) fn analysis(&self) -> Analysis {
        Analysis {
            design: self.design.clone(),
            answer: self.answer.clone(),
            fingerprint: self.reading.fingerprint,
            fitted_rows: self.fitted_rows.clone(),
        }
    }

    /// The fit to these rows as well. The design keeps its levels, knots and scales; a prior that
    /// is scaled to the data is scaled again, to all the rows. Lags reach back into the old rows, so
    /// with any the new ones must come after those.
    ///
    /// # Errors
    /// As [`Regression::fit`](super::Regression::fit), and if a factor's level is new; a group may
    /// be. Sandwich errors, instruments and leads need all the rows at once, and are refused.
    pub fn update(&self, source: &impl Source) -> Result<Self> {
        let Self { design, recipe, reading, answer, all_columns, .. } = self;
        let statistics = &answer.data.summary.statistics;
        let (design, timed) = &design.continued(source)?;
        let source = or_timed(source, timed);
        if !recipe.needs_rows(design.is_one_matrix()) {
            let design = design.with_all_columns();
            let statistics = all_columns.as_ref().unwrap_or(statistics).clone();
            let all = Summarized::of(reading.clone(), statistics).add(&design, recipe, source)?;
            return all.fit(design, recipe, source, &recipe.sampler.sampler());
        }
        if design.is_absorbed() && !design.omitted().columns.is_empty() {
            let reason = "new rows may identify the columns that the absorbed effects left out; fit \
                          it again to the old and the new together";
            return Err(Error::Unsupported { reason });
        }
        let source = &Steady::new(source);
        let answer = answer.updated(&|visit| each_batch(design, source, reading.rows, visit))?;
        let mut notes = Summarized::of(reading.clone(), statistics.emptied());
        let pass = design.each_batch(source, Wanted::First, &mut |rows| {
            notes.note(design, recipe, &rows);
            Ok(())
        })?;
        notes.end_pass(&pass);
        Ok(Self::new(design.clone(), recipe.clone(), notes.reading, answer))
    }

    /// The formula with all that it has learned.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The rows that were left out for a missing value.
    pub fn missing(&self) -> &Missing {
        &self.reading.missing
    }

    /// The same posterior on the design's columns, which takes arrays and can go on row by row. There
    /// is one under a normal prior and independent normal errors, with no other term and no offset.
    pub fn to_posterior(&self) -> Option<Posterior<f64>> {
        self.model_of_matrix().ok()?.exact_posterior(Private)
    }

    /// Under sandwich errors, the model with its standard errors and degrees of freedom. With
    /// instruments it is two-stage least squares, whose own intervals hold only if those are strong.
    pub fn sandwich(&self) -> Option<&Sandwich> {
        self.answer.sandwich()
    }

    /// Under model averaging, the average with its best models and Monte Carlo errors.
    pub fn model_average(&self) -> Option<&ModelAverage> {
        if let Solution::Subsets(average) = self.answer.solved()? { Some(average) } else { None }
    }

    /// Under Student-t errors, how much each row of the source counts: about 1 for an ordinary row,
    /// near 0 for an outlier, and `None` for one that was left out.
    pub fn row_weights(&self) -> Option<Vec<Option<f64>>> {
        if self.answer.model.law.shape == Shape::Normal {
            return None;
        }
        let mut weights = vec![None; self.reading.rows];
        let of_kept = self.answer.row_weights().ok()?;
        for (&position, &weight) in self.reading.positions.iter().zip(of_kept) {
            weights[position] = Some(weight);
        }
        Some(weights)
    }

    /// The table of coefficients, σ and hyperparameters, with intervals of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Ok(Summary { missing: self.missing().clone(), ..self.analysis().summary(mass)? })
    }

    /// The model, for a question about rows that are given as a matrix.
    fn model_of_matrix(&self) -> Result<&dyn Fitted> {
        if self.design.has_offset() {
            let reason = "the formula has an offset, which a matrix does not hold; give a table to \
                          the fit's own predict or leave_one_out";
            return Err(Error::Unsupported { reason });
        }
        Ok(&self.answer)
    }
}

impl Fitted for Fit {
    fn coefficient_names(&self) -> Vec<String> {
        self.design.short_names().of_each(self.design.names())
    }

    fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.coefficient(self.design.short_names().position(self.design.names(), name)?)
    }

    fn rows(&self) -> f64 {
        self.answer.rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        self.answer.statistics()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        self.answer.draw(rng, count)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.answer.contrast(weights)
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        self.answer.coefficients()
    }

    fn mean(&self) -> Result<Array1<f64>> {
        self.answer.mean()
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        self.answer.covariance()
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        self.answer.noise_sd()
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        self.answer.noise_variance()
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        let short_names = self.design.short_names();
        let all = self.answer.hyperparameters()?.into_iter();
        Ok(all.map(|(name, marginal)| (short_names.of(&name), marginal)).collect())
    }

    fn hyperparameter(&self, name: &str) -> Result<Marginal<f64>> {
        let (names, mut marginals): (Vec<_>, Vec<_>) =
            self.answer.hyperparameters()?.into_iter().unzip();
        Ok(marginals.swap_remove(self.design.short_names().position(&names, name)?))
    }

    fn log_evidence(&self) -> Result<f64> {
        self.answer.log_evidence()
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.model_of_matrix()?.predict(x)
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        self.model_of_matrix()?.refit(x, y, weights)
    }

    fn check_leaving_out(&self, private: Private) -> Result<()> {
        self.model_of_matrix()?.check_leaving_out(private)
    }

    fn exact_posterior(&self, _: Private) -> Option<Posterior<f64>> {
        self.to_posterior()
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        self.summary(mass)
    }
}
