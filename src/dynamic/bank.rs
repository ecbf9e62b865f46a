//! One model for each value of a hyperparameter, run side by side.
//!
//! The rows that choose the values only place the grid. Each model's weight is its prior's times
//! the evidence of the rows that it has observed, so no row counts twice.

use crate::error::{Result, check};
use crate::numerics::marginal::{Histogram, Marginal, ln_sum_exp, normalized};
use crate::numerics::optimize::Grid;

/// The grid ends this far below the peak of the log posterior, where the density is 1e-4 of it.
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
        for (model, next) in self.models_mut().zip(models) {
            *model = next;
        }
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
        check::representable("the evidence", &weights)?;
        Ok(weights)
    }

    /// An answer from each model that matters, with its weight.
    pub fn each<T>(
        &self,
        weights: &[f64],
        answer: impl Fn(&M) -> Result<T>,
    ) -> Result<Vec<(f64, T)>> {
        let mut answers = Vec::new();
        for (&weight, member) in weights.iter().zip(&self.members) {
            if weight > NEGLIGIBLE {
                answers.push((weight, answer(&member.model)?));
            }
        }
        Ok(answers)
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
