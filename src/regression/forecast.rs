//! Forecasts of the rows after a table's last outcome.

use super::Fit;
use crate::answers::forecast::{Forecast, Quantity};
use crate::data::{Source, Steady};
use crate::error::Result;
use crate::formula::Coming;
use crate::predict::Predictive;

impl Fit {
    /// The outcome, as the formula writes it, in each row that comes after its unit's last outcome. The
    /// result has just those rows, in the source's order. The fit remembers its own last rows, so the
    /// source may be the whole series or only what follows them.
    ///
    /// Lags of the outcome are fed forward. An `observation` has the uncertainty of the unknowns and of
    /// every step's error, and the `latent` value has that of the unknowns alone. A row that reads no
    /// coming outcome is [`predict`](Self::predict)'s. The others are simulated from the sampler's seed.
    /// Where a few explosive paths would decide a row's moments, its sd is infinite and its `mean` is its
    /// median.
    ///
    /// ```
    /// use bayeslm::{Regression, data::Table};
    ///
    /// let sales = [5.0, 7.0, 6.0, 8.0, 9.0, 7.0, 8.0, 10.0, 9.0, 11.0, f64::NAN, f64::NAN];
    /// let table = Table::new()
    ///     .with_numbers("year", (2015..=2026).map(f64::from).collect::<Vec<_>>())?
    ///     .with_numbers("sales", sales.to_vec())?;
    /// let ahead = Regression::new("sales ~ lag(sales)")?.time("year").fit(&table)?.forecast(&table)?;
    ///
    /// assert_eq!(ahead.rows(), 2);
    /// assert!(ahead.observation(1)?.sd() > ahead.observation(0)?.sd());
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no row comes after the last outcome, any other input is not known for such a row, a period
    /// that the lags reach has neither an outcome nor a row, or as [`predict`](Self::predict).
    pub fn forecast(&self, source: &impl Source) -> Result<Predictive<f64>> {
        self.forecast_of(source, Quantity::Outcome)
    }

    /// As [`forecast`](Self::forecast), with the outcome's logarithms, differences and other arithmetic
    /// undone on each path: for `diff(log(gdp))` it is the level of `gdp`.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), and if the outcome does not say what its column is, as `abs(y)`
    /// does not.
    pub fn forecast_on_outcome_scale(&self, source: &impl Source) -> Result<Predictive<f64>> {
        let quantity =
            if self.design.is_outcome_bare() { Quantity::Outcome } else { Quantity::Column };
        self.forecast_of(source, quantity)
    }

    fn forecast_of(&self, source: &dyn Source, quantity: Quantity) -> Result<Predictive<f64>> {
        let steady = Steady::new(source);
        let series = self.design.in_time(&steady)?;
        self.simulated(&self.design.coming(&series, quantity == Quantity::Column)?, quantity)
    }

    pub(super) fn simulated(&self, coming: &Coming, quantity: Quantity) -> Result<Predictive<f64>> {
        let forecast = Forecast::new(&self.design, &self.answer, coming)?;
        let draws = forecast.usual_draws();
        forecast.simulate(quantity, &|_| true, draws, &mut self.generator())
    }
}
