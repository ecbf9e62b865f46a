//! Judging a model: comparison, cross-validation, backtests and checks of the residuals.
//!
//! A narrow posterior shows that the rows pin down the model's coefficients. It does not show that
//! the model is right.
//!
//! | Question | Call |
//! |---|---|
//! | Which of two models do the rows favour? | [`log_bayes_factor`] |
//! | How much does the prior matter? | [`Posterior::prior_sensitivity`](crate::Posterior::prior_sensitivity) |
//! | How well does it predict rows it has not seen? | [`leave_one_out`] |
//! | How would it have forecast, in time order? | [`walk_forward`] |
//! | Are the errors independent, with one variance? | [`check_residuals`] |
//! | Which rows carry the fit? | [`leverage`] |
//!
//! Those last checks take any [`Fitted`], and are methods of the built-in results too.

mod advice;
mod bayes_factor;
mod forecaster;
mod leave_one_out;
mod replicates;
mod residuals;
mod sensitivity;
mod subject;
mod walk;

pub(crate) use advice::{CheckContext, Grouping, RowOrder, check_errors_in, check_model_errors};
pub use advice::{ErrorChecks, check_errors};
#[cfg(feature = "plot")]
pub(crate) use advice::{LEVEL, Verdict};
pub use bayes_factor::{Model, log_bayes_factor};
pub use forecaster::Forecaster;
pub(crate) use leave_one_out::leave_out;
pub use leave_one_out::{
    Comparison, LeaveOneOut, leave_clusters_out, leave_one_out, leave_one_out_weighted,
};
use ndarray::{Array1, ArrayRef1, ArrayRef2};
#[cfg(feature = "plot")]
pub(crate) use replicates::middle_interval;
pub(crate) use replicates::replicate_rows;
pub use replicates::{PredictiveCheck, Replicates, replicate};
pub use residuals::{ChiSquaredTest, ResidualChecks, check_residuals, leverage};
pub use sensitivity::Sensitivity;
pub(crate) use subject::Subject;
pub(crate) use walk::Scored;
pub use walk::{WalkForward, walk_forward};

use crate::error::Result;
use crate::inference::answer::SampledPosterior;
use crate::inference::averaging::ModelAverage;
#[cfg(doc)]
use crate::inference::fitted::Fitted;
use crate::inference::fitted::Snapshot;
use crate::posterior::Posterior;
use crate::real::Real;
use crate::statistics::Weights;

macro_rules! checks_as_methods {
    (impl[$($generics:tt)*] $type:ty, $float:ty) => {
        impl<$($generics)*> $type {
            /// Predicts each of the fitted rows from the others; see [`leave_one_out`].
            ///
            /// # Errors
            /// As that function, here and in the other checks.
            pub fn leave_one_out(&self, x: &ArrayRef2<$float>, y: &ArrayRef1<$float>) -> Result<LeaveOneOut<$float>> {
                leave_one_out(self, x, y)
            }

            /// The same for weighted rows; see [`leave_one_out_weighted`].
            pub fn leave_one_out_weighted(&self, x: &ArrayRef2<$float>, y: &ArrayRef1<$float>, weights: Weights<'_, $float>) -> Result<LeaveOneOut<$float>> {
                leave_one_out_weighted(self, x, y, weights)
            }

            /// The weight of each row's outcome in its own fit; see [`leverage`].
            pub fn leverage(&self, x: &ArrayRef2<$float>) -> Result<Array1<$float>> {
                leverage(self, x)
            }

            /// Tests for serial correlation and changing variance; see [`check_residuals`].
            pub fn check_residuals(&self, x: &ArrayRef2<$float>, y: &ArrayRef1<$float>, lags: usize) -> Result<ResidualChecks> {
                check_residuals(self, x, y, lags)
            }
        }
    };
}

checks_as_methods!(impl[F: Real] Posterior<F>, F);
checks_as_methods!(impl[F: Real] Snapshot<F>, F);
checks_as_methods!(impl[] SampledPosterior, f64);
checks_as_methods!(impl[] ModelAverage, f64);
