//! Judging a model: comparison, cross-validation, backtests and checks of the residuals.
//!
//! A narrow posterior shows that the rows pin down the model's coefficients. It does not show that
//! the model is right.
//!
//! | Question | Call |
//! |---|---|
//! | Which of two models do the rows favour? | [`log_bayes_factor`] |
//! | How much does the prior matter? | [`Posterior::prior_sensitivity`](crate::Posterior::prior_sensitivity) |
//! | How well does it predict rows it has not seen? | [`Posterior::leave_one_out`](crate::Posterior::leave_one_out) |
//! | How would it have forecast, in time order? | [`walk_forward`] |
//! | Are the errors independent, with one variance? | [`Posterior::check_residuals`](crate::Posterior::check_residuals) |
//! | Which rows carry the fit? | [`Posterior::leverage`](crate::Posterior::leverage) |

mod bayes_factor;
mod forecaster;
mod leave_one_out;
mod residuals;
mod sensitivity;
mod walk;

pub use bayes_factor::{Model, log_bayes_factor};
pub use forecaster::Forecaster;
pub use leave_one_out::LeaveOneOut;
pub use residuals::{ChiSquaredTest, ResidualChecks};
pub use sensitivity::Sensitivity;
pub use walk::{WalkForward, walk_forward};
