//! A [`ModelAverage`] as a [`Fitted`], and whether its chains have mixed.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use super::{ModelAverage, visits};
use crate::error::{Error, Result, listed};
use crate::inference::estimate::Summary;
use crate::inference::fitted::Fitted;
use crate::inference::sampling::Mixing;
use crate::numerics::marginal::Marginal;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Statistics, Weights};

impl Error {
    /// The average of a run over subsets that ended in [`NotMixed`](Self::NotMixed).
    pub fn unmixed_average(&self) -> Option<&ModelAverage> {
        let Self::NotMixed { run, .. } = self else { return None };
        run.get()
    }
}

impl Mixing for ModelAverage {
    fn unmixed(&self) -> Result<Vec<String>> {
        let errors = self.space.centered.by_column(0.0, self.inclusion_errors());
        let named = self.coefficient_names().into_iter().zip(errors);
        Ok(named.filter(|&(_, error)| error > visits::MAX_ERROR).map(|(name, _)| name).collect())
    }

    /// An error falls as the root of the draws. Aiming a tenth past the goal spares most further looks.
    fn growth(&self) -> f64 {
        const MARGIN: f64 = 1.1;
        const LEAST: f64 = 1.25;
        const MOST: f64 = 3.0;
        let largest = self.inclusion_errors().fold(0.0, |most, error| error.max(most));
        (MARGIN * (largest / visits::MAX_ERROR).powi(2)).clamp(LEAST, MOST)
    }
}

impl Fitted for ModelAverage {
    fn coefficient_names(&self) -> Vec<String> {
        self.statistics().headings()
    }

    fn rows(&self) -> f64 {
        self.statistics().rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.statistics().clone())
    }

    fn draw(&self, rng: &mut dyn rand::Rng, count: usize) -> Result<Draws> {
        self.drawn().draw(rng, count)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.contrast(weights)
    }

    fn mean(&self) -> Result<Array1<f64>> {
        Ok(self.mean())
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        Ok(self.covariance())
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(self.noise_sd())
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Ok(self.drawn().noise(2))
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.predict(x)
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        let statistics = self.statistics().of_other_rows(x, y, weights)?;
        let average = match self.visits() {
            Some(visits) => self.model_space().sample(&statistics, &visits.settings.sampler())?,
            None => self.model_space().enumerate(&statistics)?,
        };
        Ok(Box::new(average.with_draws(self.draw_count, self.seed)?))
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary = Summary::of(self, mass)?;
        self.annotate(&mut summary)?;
        Ok(summary)
    }
}

impl ModelAverage {
    /// Adds the inclusion probabilities to a table, and any warning about them.
    pub(crate) fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let probabilities = self.space.centered.by_column(1.0, self.inclusion_probabilities());
        for (estimate, probability) in summary.coefficients.iter_mut().zip(probabilities) {
            estimate.inclusion_probability = Some(probability);
        }
        let unmixed = self.unmixed()?;
        if !unmixed.is_empty() {
            let names = listed(&unmixed);
            summary.warnings.push(format!(
                "The inclusion probabilities of {names} are not yet steady; take more draws."
            ));
        }
        summary.note_early_stop(self.visits().is_some_and(|visits| visits.stopped_early));
        Ok(())
    }
}
