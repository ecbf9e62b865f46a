//! Figures and the report, in the table's own terms. (Feature `plot`.)

use super::Fit;
use crate::answers::forecast::Quantity;
use crate::answers::plot::{self, Effect, Fan, Figure};
use crate::data::{Source, Steady, Table};
use crate::error::Result;
use crate::inference::answer::Groups;
use crate::inference::fitted::Fitted;
use crate::model::of_design::each_batch;

/// Each row's fitted value, and its residual over the sd of its noise.
pub(super) struct Standardized {
    fitted: Vec<f64>,
    residuals: Vec<f64>,
}

impl Fit {
    /// Starts a figure of the mean response as one variable runs over its range or its levels in `source`,
    /// with those rows.
    pub fn effect<'a>(&self, source: &'a impl Source, variable: &str) -> Effect<'a> {
        Effect::new(self.analysis(), source, variable)
    }

    /// Short for `effect(source, variable).holding(held).figure(mass)`.
    ///
    /// # Errors
    /// As [`Effect::figure`].
    pub fn effect_figure(
        &self,
        source: &impl Source,
        variable: &str,
        held: &Table,
        mass: f64,
    ) -> Result<Figure> {
        self.effect(source, variable).holding(held).figure(mass)
    }

    /// The forest plot of a meta-analysis, whose rows are studies with precision weights: each one's own
    /// interval and its posterior, the pooled estimate, and the interval of a new study's true effect.
    /// With moderators those two are at the studies' means.
    ///
    /// # Errors
    /// Unless these are the fitted rows, with precision weights, and at most 200; or if `mass` is out of range.
    pub fn forest_figure(&self, source: &impl Source, mass: f64) -> Result<Figure> {
        self.analysis().forest_of_studies(&self.own_rows(source)?, mass)
    }

    /// The fan chart of a [`forecast`](Self::forecast): the source's last outcomes, and then the median and
    /// the bands that hold a new observation with probability ½ and `mass`. Each unit has a panel.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast); if more than 12 units have coming rows; or if `mass` is out of range.
    pub fn forecast_figure(&self, source: &impl Source, mass: f64) -> Result<Figure> {
        let steady = Steady::new(source);
        let series = self.design.in_time(&steady)?;
        let coming = self.design.coming(&series, false)?;
        let fan = Fan { design: &self.design, series: &series, coming: &coming };
        fan.check(mass)?;
        fan.figure(&self.simulated(&coming, Quantity::Outcome)?, mass)
    }

    /// Each chain's draws; see [`plot::traces`].
    ///
    /// # Errors
    /// If the fit was not sampled.
    pub fn trace_figure(&self) -> Result<Figure> {
        plot::traces_of(&self.answer, |mass| self.summary(mass))
    }

    /// Each row's residual, over the sd of its noise, against its fitted value.
    ///
    /// # Errors
    /// As [`residuals`](Self::residuals).
    pub fn residual_figure(&self, source: &impl Source) -> Result<Figure> {
        self.standardized(source)?.against_fitted(self.design.outcome_name())
    }

    /// The Q-Q figure of those residuals against the normal distribution.
    ///
    /// # Errors
    /// As [`residuals`](Self::residuals).
    pub fn quantile_figure(&self, source: &impl Source) -> Result<Figure> {
        self.standardized(source)?.against_normal()
    }

    pub(super) fn standardized(&self, source: &dyn Source) -> Result<Standardized> {
        let noise_sd = self.answer.with_likelihood().noise_sd()?.median();
        let mut fitted = Vec::new();
        let mut residuals = Vec::new();
        each_batch(&self.design, source, 0, &mut |rows| {
            let mean = self.answer.means_to_draw(rows, Groups::Named)?;
            let mut scaled = (&rows.y - &mean) / noise_sd / self.answer.noise_multiples(rows);
            if let Some(precisions) =
                rows.precisions.as_ref().filter(|_| !self.design.has_sampling_weights())
            {
                scaled *= &precisions.sqrt();
            }
            fitted.extend(mean + &rows.offsets);
            residuals.extend(scaled);
            Ok(())
        })?;
        Ok(Standardized { fitted, residuals })
    }
}

impl Standardized {
    pub fn against_fitted(&self, outcome: &str) -> Result<Figure> {
        let figure =
            plot::residuals(&ndarray::aview1(&self.fitted), &ndarray::aview1(&self.residuals))?;
        Ok(figure.with_x_label(format!("Fitted {outcome}")).with_y_label("Standardised residual"))
    }

    pub fn against_normal(&self) -> Result<Figure> {
        Ok(plot::normal_quantiles(&ndarray::aview1(&self.residuals))?
            .with_y_label("Standardised residual"))
    }
}
