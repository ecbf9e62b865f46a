//! The methods that the four models share, written once from the few in which they differ.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, s};
use rand::Rng;

use super::path::marginals_of;
use super::periods::{Dynamic, Periods};
use super::{Ar1, Forgetting, Path, RandomWalk, Rolling};
use crate::error::{Error, Result};
use crate::inference::estimate::Summary;
use crate::inference::fitted::{Fitted, Private};
use crate::numerics::marginal::Marginal;
use crate::predict::{Draws, Predictive};
use crate::real::Real;
use crate::statistics::{Statistics, Weights, with_row};

/// The coefficients after each period, from a copy of the model.
fn path_through<F: Real>(start: &impl Dynamic<F>, periods: &Periods<F>) -> Result<Path<F>> {
    let mut model = start.clone();
    let after_period = |t: usize| {
        let x = periods.x.slice(s![t..=t, ..]);
        let y = periods.y.slice(s![t..=t]);
        let absorbed = model.absorb_checked(&x, &y, Some(periods.weights(t..=t)));
        absorbed.map_err(Error::without_row)?;
        marginals_of(&model.now()?)
    };
    Path::new(start.template().headings(), (0..periods.y.len()).map(after_period))
}

/// A macro, so that these are each type's own methods and a caller needs no trait in scope.
macro_rules! shared_methods {
    ($model:ident) => {
        impl<F: Real> $model<F> {
            /// Learns the next period's row and outcome.
            ///
            /// # Errors
            /// As [`Posterior::observe`](crate::Posterior::observe).
            pub fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
                self.observe_weighted(row, y, F::one())
            }

            /// As [`observe`](Self::observe), for a row whose noise variance is σ²/`precision`.
            /// With a precision of 0 the period passes with no observation.
            ///
            /// # Errors
            /// As [`observe`](Self::observe), and if the precision is negative or not finite.
            pub fn observe_weighted(
                &mut self,
                row: &ArrayRef1<F>,
                y: F,
                precision: F,
            ) -> Result<()> {
                let tally = self.template().check_weighted_row(row, y, precision)?;
                if tally.rows == 0.0 {
                    return self.skip();
                }
                with_row(row, y, |row| self.step(row, tally))
            }

            /// Observes the rows in order.
            ///
            /// # Errors
            /// As [`Posterior::absorb`](crate::Posterior::absorb).
            pub fn absorb(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
                self.template().check_rows(x, y)?;
                self.absorb_checked(x, y, None)
            }

            /// Observes weighted rows in order. A row of weight 0 is a period with no observation.
            ///
            /// # Errors
            /// As [`Posterior::absorb_weighted`](crate::Posterior::absorb_weighted).
            pub fn absorb_weighted(
                &mut self,
                x: &ArrayRef2<F>,
                y: &ArrayRef1<F>,
                weights: Weights<'_, F>,
            ) -> Result<()> {
                self.template().check_weighted_rows(x, y, weights)?;
                self.absorb_checked(x, y, Some(weights))
            }

            /// The coefficients after each of these periods, from the rows up to it. A NaN in `y`
            /// is a period to skip. The model itself stays as it is.
            ///
            /// # Errors
            /// As [`absorb`](Self::absorb), and if no period has an answer.
            pub fn path(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Path<F>> {
                path_through(self, &Periods::new(self.template(), x, y, None)?)
            }

            /// As [`path`](Self::path), with weighted rows.
            ///
            /// # Errors
            /// As [`absorb_weighted`](Self::absorb_weighted), and if no period has an answer.
            pub fn path_weighted(
                &self,
                x: &ArrayRef2<F>,
                y: &ArrayRef1<F>,
                weights: Weights<'_, F>,
            ) -> Result<Path<F>> {
                path_through(self, &Periods::new(self.template(), x, y, Some(weights))?)
            }

            /// The table of the coefficients as they are now, of σ, and of what else was learned.
            ///
            /// # Errors
            /// Unless 0 < `mass` < 1, or if the posterior is improper.
            pub fn summary(&self, mass: f64) -> Result<Summary> {
                self.now()?.summary(mass)
            }
        }

        /// It answers as it stands now.
        impl<F: Real> Fitted for $model<F> {
            fn coefficient_names(&self) -> Vec<String> {
                self.template().headings()
            }

            fn rows(&self) -> f64 {
                self.rows_so_far().map_or(0.0, |statistics| statistics.rows())
            }

            fn statistics(&self) -> Option<Statistics> {
                self.rows_so_far()
            }

            fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
                self.now()?.draw(rng, count)
            }

            fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
                self.now()?.contrast(weights)
            }

            fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
                self.now()?.coefficients()
            }

            fn mean(&self) -> Result<Array1<f64>> {
                self.now()?.mean()
            }

            fn covariance(&self) -> Result<Array2<f64>> {
                self.now()?.covariance()
            }

            fn noise_sd(&self) -> Result<Marginal<f64>> {
                self.now()?.noise_sd()
            }

            fn noise_variance(&self) -> Result<Marginal<f64>> {
                self.now()?.noise_variance()
            }

            fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
                self.now()?.hyperparameters()
            }

            fn log_evidence(&self) -> Result<f64> {
                self.now()?.log_evidence()
            }

            fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
                self.now()?.predict(x)
            }

            fn summary(&self, mass: f64) -> Result<Summary> {
                self.now()?.summary(mass)
            }

            fn refit(
                &self,
                x: &ArrayRef2<f64>,
                y: &ArrayRef1<f64>,
                weights: Weights<'_, f64>,
            ) -> Result<Box<dyn Fitted>> {
                self.now()?.refit(x, y, weights)
            }

            fn check_leaving_out(&self, _: Private) -> Result<()> {
                Err(super::present::NO_LEAVING_OUT)
            }
        }
    };
}

shared_methods!(Forgetting);
shared_methods!(Rolling);
shared_methods!(RandomWalk);
shared_methods!(Ar1);
