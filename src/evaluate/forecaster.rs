//! What a model must do to be walked through time.

use ndarray::ArrayRef1;

use crate::dynamic::{Ar1, Forgetting, RandomWalk, Rolling};
use crate::error::{Result, check};
use crate::marginal::Marginal;
use crate::posterior::Posterior;
use crate::real::Real;

/// A model that learns one row at a time and forecasts later outcomes.
pub trait Forecaster<F: Real> {
    /// Learns the next row and its outcome.
    ///
    /// # Errors
    /// If the row is of the wrong length or not finite.
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()>;

    /// The distribution of the outcome `horizon` steps after the last one observed, at this input.
    ///
    /// # Errors
    /// If the row is bad, the horizon is 0, or the model cannot predict yet.
    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>>;
}

/// Implements the trait from a type's own `observe` and an expression for its forecast.
macro_rules! forecaster {
    ($type:ident, |$model:ident, $row:ident, $horizon:ident| $forecast:expr) => {
        impl<F: Real> Forecaster<F> for $type<F> {
            fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
                $type::observe(self, row, y)
            }

            fn forecast(&self, $row: &ArrayRef1<F>, $horizon: usize) -> Result<Marginal<F>> {
                check::at_least_one("horizon", $horizon)?;
                let $model = self;
                $forecast
            }
        }
    };
}

forecaster!(Posterior, |model, row, horizon| Ok(model.predict_row(row)?.observation()));
forecaster!(Forgetting, |model, row, horizon| model.posterior.forecast(row, horizon));
forecaster!(Rolling, |model, row, horizon| model.posterior()?.forecast(row, horizon));
forecaster!(RandomWalk, |model, row, horizon| model
    .predict_from(&one_row(row), horizon)?
    .observation(0));
forecaster!(Ar1, |model, row, horizon| model.predict_from(&one_row(row), horizon)?.observation(0));

fn one_row<F>(row: &ArrayRef1<F>) -> ndarray::ArrayView2<'_, F> {
    row.view().insert_axis(ndarray::Axis(0))
}
