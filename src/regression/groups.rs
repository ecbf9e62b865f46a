//! Questions about a fit's groups and their scales.

use super::Fit;
use crate::error::Result;
use crate::inference::arrays::multilevel::Multilevel;
use crate::inference::estimate::Estimate;
use crate::inference::reml::Reml;

impl Fit {
    /// With varying effects or smooths, the model as one of arrays.
    pub fn multilevel(&self) -> Option<Multilevel> {
        self.with_learned_terms().ok()
    }

    fn with_learned_terms(&self) -> Result<Multilevel> {
        self.answer.model.check_has_learned_terms()?;
        Ok(Multilevel(self.answer.clone()))
    }

    /// Each group's departure from the coefficients, by level and then by term. A nested grouping
    /// `a/b` is called `a:b`.
    ///
    /// Absorbed effects are those of the model with indicators: the first factor has the intercept,
    /// and each later one's first level is 0.
    ///
    /// # Errors
    /// If there is no such grouping, the rows leave its absorbed effects open, or `mass` is out of
    /// range.
    pub fn group_effects(&self, column: &str, mass: f64) -> Result<Vec<Estimate>> {
        self.answer.group_effects(&self.design.short_names(), column, mass)
    }

    /// Each grouping's share of the variance about the population's mean, and last the residual's.
    ///
    /// # Errors
    /// If the formula has no varying effect or smooth, or `mass` is out of range.
    pub fn variance_shares(&self, mass: f64) -> Result<Vec<Estimate>> {
        self.with_learned_terms()?.variance_shares(mass)
    }

    /// The estimate that lme4 and nlme give.
    ///
    /// # Errors
    /// As [`Regression::reml`](super::Regression::reml).
    pub fn reml(&self) -> Result<Reml> {
        self.answer.data.reml(&self.answer.model)
    }
}
