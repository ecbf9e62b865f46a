//! [`Posterior`] as a [`Fitted`].

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};
use rand::Rng;

use super::{Fitted, Private};
use crate::error::{Result, check};
use crate::inference::estimate::{Summary, explained};
use crate::inference::priors::PriorLaw;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::real::Real;
use crate::statistics::{Statistics, Weights};

impl<F: Real> Posterior<F> {
    /// The table of coefficients and σ, with intervals of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1, or if the posterior is improper.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Fitted::summary(self, mass)
    }
}

impl<F: Real> Fitted for Posterior<F> {
    fn coefficient_names(&self) -> Vec<String> {
        self.statistics().headings()
    }

    fn rows(&self) -> f64 {
        self.statistics().rows()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let solution = self.solution()?;
        Draws::collect(count, self.statistics().columns(), |row| {
            solution.draw_coefficients(rng, row)
        })
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.statistics().columns(), weights)?;
        self.solution()?.contrast(&mut weights.to_vec())
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        self.all_coefficients()
    }

    fn mean(&self) -> Result<Array1<f64>> {
        Ok(self.solution()?.stacked.mean().into())
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        self.solved_copy::<f64>().covariance()
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(Posterior::noise_sd(self)?.cast())
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Ok(Posterior::noise_variance(self)?.cast())
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.predict_any(x)
    }

    fn log_evidence(&self) -> Result<f64> {
        self.check_proper_prior()?;
        self.unnormalized_log_evidence()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(Posterior::statistics(self).clone())
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary = Summary::of(self, mass)?;
        summary.add_normal_prior(&self.prior().belief);
        let statistics = Posterior::statistics(self);
        summary.r_squared =
            explained(summary.residual_norm(statistics), statistics.response_norm());
        summary.noise_sd.prior = PriorLaw::of_noise(self.likelihood().noise);
        Ok(summary)
    }

    fn exact_posterior(&self, _: Private) -> Option<Posterior<f64>> {
        Some(self.solved_copy())
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        let statistics = Posterior::statistics(self).of_other_rows(x, y, weights)?;
        Ok(Box::new(self.with_statistics(statistics)))
    }
}
