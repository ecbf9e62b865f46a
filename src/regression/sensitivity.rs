//! A fit under narrower and wider priors.

use super::{Fit, Recipe};
use crate::error::Result;

/// A fit under one rescaled prior.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sensitivity {
    /// What the priors' scales were multiplied by.
    pub multiple: f64,
    /// The fit under those priors.
    pub fit: Fit,
    /// The log Bayes factor of those priors against the original, if there is an evidence.
    pub log_bayes_factor: Option<f64>,
}

impl Fit {
    /// The fit with its priors' scales times each multiple: the coefficients' sds, a shrinkage
    /// prior's global scale, and the half-Cauchy scales of the terms' sds. What is flat stays so, and
    /// the errors keep their priors. It needs no rows, and samples again if the model is sampled.
    ///
    /// # Errors
    /// Unless each multiple is positive and finite, or if a fit fails.
    pub fn prior_sensitivity(&self, multiples: &[f64]) -> Result<Vec<Sensitivity>> {
        let case = |&multiple: &f64| {
            let answer = self.answer.with_prior_width(multiple)?;
            let log_bayes_factor = answer.log_bayes_factor(&self.answer).ok();
            let recipe = Recipe { prior_width: answer.model.prior_width, ..self.recipe.clone() };
            Ok(Sensitivity {
                multiple,
                fit: Self { recipe, answer, ..self.clone() },
                log_bayes_factor,
            })
        };
        multiples.iter().map(case).collect()
    }
}
