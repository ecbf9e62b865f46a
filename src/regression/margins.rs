//! Margins, contrasts and hypotheses.

use std::sync::Arc;

use super::Fit;
use crate::answers::analysis::FittedRows;
use crate::answers::margins::{Contrasts, Margins};
use crate::data::Source;
use crate::error::Result;
use crate::inference::estimate::Estimate;
use crate::numerics::marginal::Marginal;

impl Fit {
    /// Means and effects, averaged over these rows or over a balanced grid.
    pub fn margins<'a>(&self, source: &'a impl Source) -> Margins<'a> {
        Margins::new(self.analysis(), source)
    }

    /// Short for `margins(source).effects(variable)?.estimates(mass)`.
    ///
    /// # Errors
    /// If the model has no such variable, the mean response jumps in it, the fitted rows cannot
    /// give its effect, a value cannot be used, or `mass` is out of range.
    pub fn average_effects(
        &self,
        source: &impl Source,
        variable: &str,
        mass: f64,
    ) -> Result<Vec<Estimate>> {
        self.margins(source).effects(variable)?.estimates(mass)
    }

    /// The coefficients of one term, such as `rank:sex`, or those of a smooth with its straight part.
    /// Their [`joint`](Contrasts::joint) test is that of leaving the term's columns out.
    ///
    /// # Errors
    /// If the formula has no such term.
    pub fn term(&self, name: &str) -> Result<Contrasts> {
        Contrasts::of_term(&self.analysis(), name)
    }

    /// Several [hypotheses](Self::hypothesis), each called by its text.
    ///
    /// # Errors
    /// As for one of them, and if there is none.
    pub fn contrasts(&self, hypotheses: &[&str]) -> Result<Contrasts> {
        Contrasts::of_hypotheses(&self.analysis(), hypotheses)
    }

    /// The distribution of a function of the coefficients, written with their names, `+ - * / ^` and a
    /// formula's functions of one number. Given `left = right` or `left > right` it is left − right,
    /// and given `left < right` the reverse, so the probability above 0 is that of the inequality.
    ///
    /// A linear one is exact. Any other comes from seeded draws, and has only the moments that exist:
    /// a ratio's sd is infinite, and its `mean` is its median, as for a Cauchy.
    ///
    /// ```
    /// # use bayeslm::{Regression, data::Table};
    /// # let table = Table::new().with_numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
    /// #     .with_numbers("y", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
    /// let fit = Regression::new("y ~ x")?.fit(&table)?;
    /// let excess = fit.hypothesis("intercept + 3 * x > 3")?;
    /// let root = fit.hypothesis("-intercept / x")?;
    ///
    /// assert!((excess.probability_above(0.0) - 0.5).abs() < 1e-12);
    /// assert!(root.median() < 0.0 && root.sd().is_infinite());
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Formula`](crate::Error::Formula) if a name is unknown, and an error if the function has
    /// no value somewhere in the posterior.
    pub fn hypothesis(&self, text: &str) -> Result<Marginal<f64>> {
        Ok(self.contrasts(&[text])?.marginals()?.swap_remove(0))
    }

    /// The same fit, with a way back to the rows that it was fitted to. Answers on the outcome's scale
    /// need their residuals. A fit has one from the start if its source can be
    /// [shared](Source::share), but not once it has been saved or updated.
    pub fn with_fitted_rows(self, source: impl Source + Send + Sync + 'static) -> Self {
        Self { fitted_rows: FittedRows(Some(Arc::new(source))), ..self }
    }
}
