//! One model for each value of a hyperparameter, run side by side.
//!
//! The rows that choose the values only place the grid. Each model's weight is its prior's times
//! the evidence of the rows that it has observed, so no row counts twice.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rand::{Rng, RngExt};
use rand_distr::weighted::WeightedIndex;

use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::numerics::marginal::{Histogram, Marginal, blend, ln_sum_exp, normalized};
use crate::numerics::optimize::Grid;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::Statistics;

/// The grid ends this far below the peak of the log posterior.
pub(super) const DEPTH: f64 = 9.0;

/// A model with less than this share of the weight changes no answer.
const NEGLIGIBLE: f64 = 1e-12;

#[derive(Clone, Debug)]
pub(crate) struct Bank<M> {
    /// There is at least one. Their positions rise in equal steps.
    pub members: Vec<Member<M>>,
    /// The one nearest to the highest evidence.
    pub best: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Member<M> {
    pub model: M,
    pub position: f64,
    /// The logarithm of its prior probability.
    pub ln_prior: f64,
}

impl<M> Bank<M> {
    pub fn single(model: M) -> Self {
        Self { members: vec![Member { model, position: 0.0, ln_prior: 0.0 }], best: 0 }
    }

    /// `ln_prior` is a density that integrates to 1.
    pub fn over(grid: &Grid, ln_prior: impl Fn(f64) -> f64, model: impl Fn(f64) -> M) -> Self {
        let member = |&position: &f64| Member {
            model: model(position),
            position,
            ln_prior: ln_prior(position) + grid.step.ln(),
        };
        let best = grid.nodes.partition_point(|&node| node < grid.best - 0.5 * grid.step);
        Self {
            members: grid.nodes.iter().map(member).collect(),
            best: best.min(grid.nodes.len() - 1),
        }
    }

    pub fn best(&self) -> &M {
        &self.members[self.best].model
    }

    pub fn models_mut(&mut self) -> impl Iterator<Item = &mut M> {
        self.members.iter_mut().map(|member| &mut member.model)
    }

    /// Replaces every model, or none if one fails.
    pub fn replace(&mut self, next: impl Fn(&M) -> Result<M>) -> Result<()> {
        let models: Vec<M> =
            self.members.iter().map(|member| next(&member.model)).collect::<Result<_>>()?;
        self.models_mut().zip(models).for_each(|(model, next)| *model = next);
        Ok(())
    }

    /// The evidence, averaged over the hyperparameter.
    pub fn log_evidence(&self, evidence: impl Fn(&M) -> Result<f64>) -> Result<f64> {
        Ok(ln_sum_exp(self.ln_weights(evidence)?))
    }

    fn ln_weights(&self, evidence: impl Fn(&M) -> Result<f64>) -> Result<Vec<f64>> {
        self.members.iter().map(|member| Ok(member.ln_prior + evidence(&member.model)?)).collect()
    }

    /// Each model's posterior probability.
    pub fn weights(&self, evidence: impl Fn(&M) -> Result<f64>) -> Result<Vec<f64>> {
        if self.members.len() == 1 {
            return Ok(vec![1.0]);
        }
        let weights = normalized(&self.ln_weights(evidence)?);
        check::representable("the evidence", &weights).map(|()| weights)
    }

    /// An answer from each model that matters, with its weight.
    pub fn each<T>(
        &self,
        weights: &[f64],
        answer: impl Fn(&M) -> Result<T>,
    ) -> Result<Vec<(f64, T)>> {
        let weighted =
            weights.iter().zip(&self.members).filter(|(weight, _)| **weight > NEGLIGIBLE);
        weighted.map(|(&weight, member)| Ok((weight, answer(&member.model)?))).collect()
    }

    /// The hyperparameter's name and posterior, unless it is fixed. `value` must rise.
    pub fn hyperparameter(
        &self,
        name: &str,
        weights: Vec<f64>,
        value: impl Fn(f64) -> f64,
    ) -> Vec<(String, Marginal<f64>)> {
        let [first, second, ..] = &self.members[..] else { return Vec::new() };
        let edge = |k: usize| {
            value(first.position + (k as f64 - 0.5) * (second.position - first.position))
        };
        let edges = (0..=weights.len()).map(edge).collect();
        vec![(name.to_owned(), Marginal::new(0.0, 1.0, Histogram { edges, weights }))]
    }
}

/// A dynamic model's answers at one time.
#[derive(Debug)]
pub(super) struct Present {
    /// Each posterior, and the sd of a row's error as a multiple of its σ.
    pub parts: Vec<(f64, (Posterior<f64>, f64))>,
    pub hyperparameters: Vec<(String, Marginal<f64>)>,
    pub statistics: Statistics,
    pub log_evidence: Result<f64>,
}

impl Present {
    fn each<T>(&self, answer: impl Fn(&dyn Fitted) -> Result<T>) -> Result<Vec<(f64, T)>> {
        self.parts
            .iter()
            .map(|(weight, (posterior, _))| Ok((*weight, answer(posterior)?)))
            .collect()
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
        let solutions: Vec<_> =
            self.parts.iter().map(|part| part.1.0.solution()).collect::<Result<_>>()?;
        let chooser =
            WeightedIndex::new(self.parts.iter().map(|part| part.0)).expect("the weights sum to 1");
        Draws::collect(count, self.statistics.columns(), |row| {
            solutions[rng.sample(&chooser)].draw_coefficients(rng, row)
        })
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.each(|part| part.contrast(weights)).map(blend)
    }

    fn mean(&self) -> Result<Array1<f64>> {
        let means = self.each(|part| part.mean())?;
        let first = &means[0].1;
        Ok(means.iter().fold(first.clone(), |sum, (weight, mean)| sum + (mean - first) * *weight))
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let mean = self.mean()?;
        let about_mean = self.each(|part| {
            let apart = (part.mean()? - &mean).insert_axis(Axis(1));
            Ok(part.covariance()? + apart.dot(&apart.t()))
        })?;
        let zeros = Array2::<f64>::zeros((mean.len(), mean.len()));
        let covariance =
            about_mean.into_iter().fold(zeros, |sum, (weight, part)| sum + part * weight);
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
        let predict = |(weight, (posterior, multiple)): &(f64, (Posterior<f64>, f64))| {
            Ok::<_, Error>((
                *weight,
                posterior.predict(x)?.with_noise_multiples(vec![*multiple; x.nrows()]),
            ))
        };
        self.parts.iter().map(predict).collect::<Result<_>>().map(Predictive::blend)
    }

    fn log_evidence(&self) -> Result<f64> {
        self.log_evidence.clone()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.statistics.clone())
    }

    fn check_leaving_out(&self) -> Result<()> {
        Err(crate::dynamic::IN_TIME)
    }
}
