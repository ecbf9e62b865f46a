//! Figures in the table's own terms. (Feature `plot`.)

use super::Fit;
use super::terms::each_batch;
use crate::answers::plot;
use crate::answers::plot::Figure;
use crate::data::{Source, Table};
use crate::error::Result;
use crate::inference::answer::Groups;
use crate::inference::fitted::Fitted;

impl Fit {
    /// The mean response and a new observation as one variable runs over its range or its levels in
    /// `source`, through every term that it is in. The others are as in the first row of `held`, or
    /// else at their mean or commonest level. Precision weights leave no one band for a new
    /// observation, so it is left out.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); if the terms have no such variable; or if `mass` is out of
    /// range.
    pub fn effect_figure(
        &self,
        source: &impl Source,
        variable: &str,
        held: &Table,
        mass: f64,
    ) -> Result<Figure> {
        let rows = self.design.sweep(source, variable, held)?;
        let predicted = self.predict_population(&rows)?;
        let has_one_band = self.recipe.precisions.is_none();
        plot::effect(&rows, self.design.outcome_name(), &predicted, has_one_band, mass)
    }

    /// Each row's residual, over the sd of its noise, against its fitted value.
    ///
    /// # Errors
    /// As [`residuals`](Self::residuals).
    pub fn residual_figure(&self, source: &impl Source) -> Result<Figure> {
        let (fitted, residuals) = self.standardized(source)?;
        let figure = plot::residuals(&ndarray::aview1(&fitted), &ndarray::aview1(&residuals))?;
        Ok(figure
            .with_x_label(format!("Fitted {}", self.design.outcome_name()))
            .with_y_label("Standardised residual"))
    }

    /// The Q-Q figure of those residuals against the normal distribution.
    ///
    /// # Errors
    /// As [`residuals`](Self::residuals).
    pub fn quantile_figure(&self, source: &impl Source) -> Result<Figure> {
        let (_, residuals) = self.standardized(source)?;
        Ok(plot::normal_quantiles(&ndarray::aview1(&residuals))?
            .with_y_label("Standardised residual"))
    }

    fn standardized(&self, source: &dyn Source) -> Result<(Vec<f64>, Vec<f64>)> {
        let noise_sd = self.noise_sd()?.median();
        let mut fitted = Vec::new();
        let mut residuals = Vec::new();
        each_batch(&self.design, source, 0, &mut |rows| {
            let mean = self.answer.predict_rows(rows, Groups::Named)?.mean();
            let mut scaled = (&rows.y - &mean) / noise_sd / self.answer.noise_multiples(rows)?;
            if let Some(precisions) = &rows.precisions {
                scaled *= &precisions.sqrt();
            }
            fitted.extend(mean + &rows.offsets);
            residuals.extend(scaled);
            Ok(())
        })?;
        Ok((fitted, residuals))
    }
}
