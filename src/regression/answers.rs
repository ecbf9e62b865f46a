//! Predictions in the table's own terms.

use ndarray::Array2;

use super::Fit;
use crate::data::{Source, Steady};
use crate::error::{Error, Result};
use crate::inference::answer::Groups;
use crate::model::Rows;
use crate::model::of_design::{placed, rows_at};
use crate::predict::Predictive;

impl Fit {
    /// The mean response and a new observation at each row, on the scale of the formula's outcome.
    /// A group that is new is a draw from its population; an absorbed level must be a known one.
    /// The observation has precision weight 1, until [`Predictive::with_precision_weights`].
    ///
    /// Under [`ar1`](crate::Errors::ar1) or [`unstructured`](crate::Errors::unstructured) errors, the mean
    /// response of a known unit has what its fitted rows' residuals say about the row's error: all of
    /// them, or the earlier ones at a time that was fitted. A table with no column of units has new ones.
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

    /// As [`predict`](Self::predict), with the outcome's `log` or `sqrt` undone. The mean is Duan's
    /// smearing estimate, from the fit's own residuals, and a new observation has the model's quantiles.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if the outcome has another function; or if the fit has no
    /// [way back to its rows](Self::with_fitted_rows), and these are others.
    pub fn predict_on_outcome_scale(&self, source: &impl Source) -> Result<Predictive<f64>> {
        let Some(scale) = self.design.outcome_scale()? else { return self.predict(source) };
        let source = &Steady::new(source);
        self.analysis().predict_smeared(scale, &self.rows_at(source, Groups::Named)?, source)
    }

    fn predict_in(&self, source: &dyn Source, groups: Groups) -> Result<Predictive<f64>> {
        let rows = self.rows_at(source, groups)?;
        Ok(self.answer.predict_rows(&rows, groups)?.with_offsets(&rows.offsets.to_vec()))
    }

    /// Rows to predict at, all of which must be whole.
    pub(super) fn rows_at(&self, source: &dyn Source, groups: Groups) -> Result<Rows> {
        let (blocks, offsets) = self.design.inputs(source)?;
        let reads_groups = groups != Groups::Population && !self.answer.groupings().is_empty();
        let is_placed = groups != Groups::Population && self.answer.model.law.correlation.is_some();
        let places = if is_placed { self.design.places(source)? } else { Default::default() };
        let groups = if reads_groups { self.design.groups(source)? } else { Vec::new() };
        let rows = Rows { offsets: offsets.into(), ..rows_at(&self.design, blocks, groups) };
        Ok(placed(rows, places))
    }

    /// The columns of these rows, one for each coefficient.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if the formula has a smooth or trees, which are not in the
    /// coefficients.
    pub fn design_matrix(&self, source: &impl Source) -> Result<Array2<f64>> {
        if self.design.has_smooth() || self.design.trees().is_some() {
            let reason = "smooths and trees have columns of their own, so this matrix times the coefficients \
                          would leave them out; use predict, or design().matrix for the rest";
            return Err(Error::Unsupported { reason });
        }
        self.design.matrix(source)
    }
}
