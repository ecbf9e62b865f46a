//! A dynamic model's answers at one time: a mixture of posteriors, one for each value of its
//! hyperparameter.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rand::{Rng, RngExt};
use rand_distr::weighted::WeightedIndex;

use crate::error::{Error, Result};
use crate::inference::fitted::{Fitted, Private};
use crate::numerics::marginal::{Marginal, blend};
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::Statistics;

pub(super) const NO_LEAVING_OUT: Error =
    Error::Unsupported { reason: "leave-one-out does not suit a model of time; use walk_forward" };

/// The model at one value of its hyperparameter.
#[derive(Debug)]
pub(super) struct Conditional {
    pub posterior: Posterior<f64>,
    /// The sd of a row's error, as a multiple of the posterior's σ.
    pub noise_multiple: f64,
}

#[derive(Debug)]
pub(super) struct Present {
    /// Each with its probability.
    pub parts: Vec<(f64, Conditional)>,
    pub hyperparameters: Vec<(String, Marginal<f64>)>,
    pub statistics: Statistics,
    pub log_evidence: Result<f64>,
}

impl Present {
    fn each<T>(&self, answer: impl Fn(&dyn Fitted) -> Result<T>) -> Result<Vec<(f64, T)>> {
        self.parts.iter().map(|(weight, part)| Ok((*weight, answer(&part.posterior)?))).collect()
    }
}

impl Fitted for Present {
    fn coefficient_names(&self) -> Vec<String> {
        self.statistics.headings()
    }

    fn rows(&self) -> f64 {
        self.statistics.rows()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let solutions = self.parts.iter().map(|(_, part)| part.posterior.solution());
        let solutions: Vec<_> = solutions.collect::<Result<_>>()?;
        let weights = self.parts.iter().map(|(weight, _)| weight);
        let chooser = WeightedIndex::<f64>::new(weights).expect("the weights sum to 1");
        Draws::collect(count, self.statistics.columns(), |row| {
            solutions[rng.sample(&chooser)].draw_coefficients(rng, row)
        })
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.each(|part| part.contrast(weights)).map(blend)
    }

    fn mean(&self) -> Result<Array1<f64>> {
        let means = self.each(|part| part.mean())?;
        // Taken about one of them, so that a large common part costs no digits.
        let (_, first) = &means[0];
        let mut mean = first.clone();
        for (weight, own) in &means {
            mean += &((own - first) * *weight);
        }
        Ok(mean)
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let mean = self.mean()?;
        let about_mean = self.each(|part| {
            let apart = (part.mean()? - &mean).insert_axis(Axis(1));
            Ok(part.covariance()? + apart.dot(&apart.t()))
        })?;
        let mut covariance = Array2::<f64>::zeros((mean.len(), mean.len()));
        for (weight, part) in about_mean {
            covariance += &(part * weight);
        }
        // Infinite entries of both signs have no sum.
        Ok(covariance.mapv_into(|entry| entry.min(f64::INFINITY)))
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        self.each(|part| part.noise_sd()).map(blend)
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        self.each(|part| part.noise_variance()).map(blend)
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        Ok(self.hyperparameters.clone())
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        let mut parts = Vec::new();
        for (weight, part) in &self.parts {
            let multiples = vec![part.noise_multiple; x.nrows()];
            parts.push((*weight, part.posterior.predict(x)?.with_noise_multiples(multiples)));
        }
        Ok(Predictive::blend(parts))
    }

    fn log_evidence(&self) -> Result<f64> {
        self.log_evidence.clone()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.statistics.clone())
    }

    fn check_leaving_out(&self, _: Private) -> Result<()> {
        Err(NO_LEAVING_OUT)
    }
}
