//! Models that move through time.
//!
//! | Model | What changes | `observe` | An answer after it |
//! |---|---|---|---|
//! | [`Forgetting`] | old rows fade | O(p²) | O(p²) under a flat prior, else O(p³) |
//! | [`Rolling`] | old rows leave | O(p²), amortised | O(p³) |
//! | [`RandomWalk`] | the coefficients drift | O(p³) | O(p³) |
//! | [`Ar1`] | each error carries over part of the last | O(p²) | as a [`Posterior`](crate::Posterior)'s |
//!
//! Each row is one period. Each model has `observe`, `absorb`, their weighted forms, `skip` for a
//! period with no outcome, `posterior`, `predict` and a [`Path`]. Each is a
//! [`Fitted`](crate::Fitted), and can be given to [`walk_forward`](crate::evaluate::walk_forward).

mod ar1;
mod bank;
mod drift;
mod filter;
mod forgetting;
mod path;
mod random_walk;
mod rolling;
mod smoother;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

pub use ar1::Ar1;
pub use drift::Drift;
pub use forgetting::Forgetting;
pub use path::Path;
pub use random_walk::RandomWalk;
pub use rolling::Rolling;
#[cfg(feature = "serde")]
pub(crate) use {
    ar1::{STATIONARY, Series},
    bank::{Bank, Member},
    filter::Filter,
    rolling::Period,
};

use crate::error::{Result, check};
use crate::numerics::real::Real;
use crate::statistics::Statistics;

/// Checked rows in which a period whose outcome is NaN is all zeros, and has weight 0.
fn with_gaps<F: Real>(
    template: &Statistics,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
) -> Result<(Array2<F>, Array1<F>, Array1<F>)> {
    check::outcomes(x.nrows(), y.len())?;
    let observed = |i: usize, entry: F| if y[i].is_nan() { F::zero() } else { entry };
    let rows = Array2::from_shape_fn(x.raw_dim(), |(i, j)| observed(i, x[[i, j]]));
    let outcomes = Array1::from_shape_fn(y.len(), |i| observed(i, y[i]));
    template.check_rows(&rows, &outcomes)?;
    Ok((rows, outcomes, Array1::from_shape_fn(y.len(), |i| observed(i, F::one()))))
}

/// Gives a model what all of them share. It must have:
///
/// - `template`: statistics with its columns, to check rows against
/// - `step`, `skip` and `absorb_checked`: one period with a row, one without, and many
/// - `now` and `rows_so_far`: a pointer to its answers, and the summary of its rows
macro_rules! takes_rows {
    ($type:ident) => {
        impl<F: Real> $type<F> {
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
            pub fn observe_weighted(&mut self, row: &ArrayRef1<F>, y: F, precision: F) -> Result<()> {
                let tally = self.template().check_weighted_row(row, y, precision)?;
                if tally.rows == 0.0 {
                    return self.skip();
                }
                $crate::statistics::with_row(row, y, |row| self.step(row, tally))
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
            pub fn absorb_weighted(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>, weights: Weights<'_, F>) -> Result<()> {
                self.template().check_weighted_rows(x, y, weights)?;
                self.absorb_checked(x, y, Some(weights))
            }

            /// The coefficients after each of these periods, from the rows up to it. A NaN in `y` is a
            /// period to skip. The model itself stays as it is.
            ///
            /// # Errors
            /// As [`absorb`](Self::absorb), and if no period has an answer.
            pub fn path(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<$crate::dynamic::Path<F>> {
                self.path_through(&$crate::dynamic::path::Periods::new(self.template(), x, y, None)?)
            }

            /// As [`path`](Self::path), with weighted rows.
            ///
            /// # Errors
            /// As [`absorb_weighted`](Self::absorb_weighted), and if no period has an answer.
            pub fn path_weighted(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>, weights: Weights<'_, F>) -> Result<$crate::dynamic::Path<F>> {
                self.path_through(&$crate::dynamic::path::Periods::new(self.template(), x, y, Some(weights))?)
            }

            fn path_through(&self, periods: &$crate::dynamic::path::Periods<F>) -> Result<$crate::dynamic::Path<F>> {
                let mut model = self.clone();
                let answers = (0..periods.y.len()).map(|t| {
                    let (x, y) = (periods.x.slice(ndarray::s![t..=t, ..]), periods.y.slice(ndarray::s![t..=t]));
                    model.absorb_checked(&x, &y, Some(periods.weights(t..=t))).map_err($crate::error::Error::without_row)?;
                    $crate::dynamic::path::marginals_of(&*model.now()?)
                });
                $crate::dynamic::Path::new(self.template().headings(), answers)
            }

            /// Takes a period for each of these checked rows.
            fn step_through(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>, weights: Option<Weights<'_, F>>) -> Result<()> {
                x.rows().into_iter().zip(y).enumerate().try_for_each(|(i, (row, &y))| {
                    let (precision, count) = Weights::of_row(weights, i);
                    let tally = $crate::statistics::Tally::of::<F>(precision, count);
                    match count {
                        0.0 => self.skip(),
                        _ => $crate::statistics::with_row(&row, y, |row| self.step(row, tally)),
                    }
                    .map_err(|error| error.at_row(i))
                })
            }

            /// The table of the coefficients as they are now, of σ, and of what else was learned.
            ///
            /// # Errors
            /// Unless 0 < `mass` < 1, or if the posterior is improper.
            pub fn summary(&self, mass: f64) -> Result<$crate::inference::fitted::Summary> {
                $crate::inference::fitted::Fitted::summary(self, mass)
            }
        }

        $crate::inference::fitted::fitted_through!(
            impl[F: Real] $type<F>, by |this| &*this.now()?,
            fn coefficient_names(&self) -> Vec<String> {
                self.template().headings()
            }
            fn rows(&self) -> f64 {
                Fitted::statistics(self).map_or(0.0, |statistics| statistics.rows())
            }
            fn statistics(&self) -> Option<$crate::statistics::Statistics> {
                self.rows_so_far()
            }
            fn check_leaving_out(&self) -> Result<()> {
                Err(crate::dynamic::IN_TIME)
            }
        );
    };
}
use takes_rows;

const IN_TIME: crate::error::Error = crate::error::Error::Incompatible {
    reason: "leave-one-out does not suit a model of time; use walk_forward",
};
