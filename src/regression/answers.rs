//! Questions in the table's own terms.

use ndarray::Array2;

use super::Fit;
use super::terms::rows_at;
use crate::data::{Source, Steady};
use crate::error::{Error, Result, check, listed};
use crate::formula::{Effect, read_hypothesis};
use crate::inference::answer::Groups;
use crate::inference::estimate::Estimate;
use crate::model::Rows;
use crate::numerics::marginal::Marginal;
use crate::predict::Predictive;

impl Fit {
    /// The mean response and a new observation at each row, on the scale of the formula's outcome.
    /// A group that is new is a draw from its population; an absorbed level must be a known one.
    /// The observation has precision weight 1, until [`Predictive::with_precision_weights`].
    ///
    /// # Errors
    /// If an input is missing or cannot be used, a factor's level is new, or a row is in a cell that
    /// the fitted rows say nothing about. The error names the row and the column.
    pub fn predict(&self, source: &impl Source) -> Result<Predictive<f64>> {
        self.predict_in(&Steady::new(source), Groups::Named)
    }

    /// As [`predict`](Self::predict), with no group read: the mean response is the population's,
    /// and a new observation is from a new group. Absorbed effects are at their mean over the fitted
    /// rows.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_population(&self, source: &impl Source) -> Result<Predictive<f64>> {
        self.predict_in(source, Groups::Population)
    }

    fn predict_in(&self, source: &dyn Source, groups: Groups) -> Result<Predictive<f64>> {
        let rows = self.rows_at(source, groups)?;
        Ok(self.answer.predict_rows(&rows, groups)?.with_offsets(&rows.offsets.to_vec()))
    }

    /// Rows to predict at, all of which must be whole.
    pub(super) fn rows_at(&self, source: &dyn Source, groups: Groups) -> Result<Rows> {
        let (blocks, offsets) = self.design.inputs(source)?;
        let reads_groups = groups != Groups::Population && !self.answer.groupings().is_empty();
        let groups = if reads_groups { self.design.groups(source)? } else { Vec::new() };
        Ok(Rows { offsets: offsets.into(), ..rows_at(&self.design, blocks, groups) })
    }

    /// The columns of these rows, one for each coefficient.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if the formula has a smooth, whose curve is not in the
    /// coefficients.
    pub fn design_matrix(&self, source: &impl Source) -> Result<Array2<f64>> {
        if self.design.has_smooth() {
            let reason = "a smooth has columns of its own, so this matrix times the coefficients \
                          would leave its curve out; use predict, or design().matrix for the rest";
            return Err(Error::Unsupported { reason });
        }
        self.design.matrix(source)
    }

    /// What a variable does to the mean response, through every term that it is in, averaged over
    /// these rows with the variable set for all of them: a number's slope, or each level against
    /// the baseline. A number with two values that is in a condition goes from one to the other.
    ///
    /// Rows that lack an input are left out, and frequency weights count. If the source has the
    /// outcome, the rows that a fit would leave out are left out too.
    ///
    /// # Errors
    /// If the terms have no such variable, the mean response jumps in it, the fitted rows cannot
    /// give its effect, a value cannot be used, or `mass` is out of range.
    pub fn average_effects(
        &self,
        source: &impl Source,
        variable: &str,
        mass: f64,
    ) -> Result<Vec<Estimate>> {
        check::PROBABILITY.scalar("mass", mass)?;
        let effects = self.design.average_effects(&Steady::new(source), variable)?;
        effects
            .iter()
            .map(|effect| Estimate::new(effect.name.clone(), &self.law_of(effect)?, mass))
            .collect()
    }

    /// The distribution of a linear function of the coefficients, written with their names. Given
    /// `left = right` or `left > right` it is left − right, and given `left < right` the reverse,
    /// so the probability above 0 is that of the inequality.
    ///
    /// ```
    /// # use bayeslm::{Regression, data::Table};
    /// # let table = Table::new().with_numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
    /// #     .with_numbers("y", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
    /// let fit = Regression::new("y ~ x")?.fit(&table)?;
    /// let excess = fit.hypothesis("intercept + 3 * x > 3")?;
    ///
    /// assert!((excess.probability_above(0.0) - 0.5).abs() < 1e-12);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Formula`] if a name is unknown or the text is not linear.
    pub fn hypothesis(&self, text: &str) -> Result<Marginal<f64>> {
        match read_hypothesis(text, self.design.names()) {
            Ok(effect) => self.law_of(&effect),
            Err(_) if read_hypothesis(text, self.design.all_names()).is_ok() => {
                let omitted = listed(&self.design.omitted_names());
                let reason = format!(
                    "it names a column that was left out as redundant; those are {omitted}"
                );
                Err(Error::data(format!("the hypothesis {text:?}"), reason))
            }
            Err(error) => Err(error),
        }
    }

    fn law_of(&self, effect: &Effect) -> Result<Marginal<f64>> {
        Ok(self.answer.contrast_with_smooths(&effect.weights)?.shifted(effect.offset))
    }
}
