//! One interface to every kind of result.

mod exact;
mod snapshot;
mod summary;
mod wrapper;

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};
use rand::Rng;
pub use snapshot::Snapshot;
pub(crate) use wrapper::Wrapper;

use crate::data::names::position_among;
use crate::error::{Error, Result, check};
use crate::inference::estimate::Summary;
use crate::inference::mixture::{Mixture, Tails};
use crate::numerics::linalg::Frame;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::fixed_rng;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Statistics, Weights};

/// The draws behind an answer that has no closed form.
pub(crate) const DEFAULT_DRAWS: usize = 4000;

/// The argument of the two methods of [`Fitted`] that only this crate can call or replace.
#[derive(Clone, Copy, Debug)]
pub struct Private;

/// A fitted model: exact, sampled, averaged or dynamic. Tables, figures and checks take any.
///
/// To add a model of your own, write the first three methods. The others then answer from 4,000
/// seeded draws, and can be replaced by closed forms.
///
/// ```
/// use bayeslm::ndarray::{Array1, Array2};
/// use bayeslm::rand::{Rng, RngExt};
/// use bayeslm::{Fitted, Result, predict::Draws};
///
/// /// A slope that is equally likely anywhere from 0 to 1.
/// struct Guess;
///
/// impl Fitted for Guess {
///     fn coefficient_names(&self) -> Vec<String> {
///         vec!["slope".to_owned()]
///     }
///     fn rows(&self) -> f64 {
///         0.0
///     }
///     fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
///         Draws::new(Array2::from_shape_simple_fn((count, 1), || rng.random()), Array1::ones(count))
///     }
/// }
///
/// let (low, high) = Guess.summary(0.5)?.coefficients[0].interval;
/// assert!((low - 0.25).abs() < 0.03 && (high - 0.75).abs() < 0.03);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Every question fails while the posterior is improper, and on an index, name or shape that does
/// not fit.
pub trait Fitted: Send + Sync {
    /// One name for each coefficient: `x0`, `x1` and so on where none was given.
    fn coefficient_names(&self) -> Vec<String>;

    /// The number of rows that were fitted.
    fn rows(&self) -> f64;

    /// Draws of β and σ together.
    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws>;

    /// The distribution of cᵀβ.
    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        drawn(self)?.contrast(weights)
    }

    /// The distribution of one coefficient.
    fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        self.contrast(&unit_vector(index, self.coefficient_names().len())?)
    }

    /// The distribution of the coefficient with this name.
    fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.coefficient(position_among(&self.coefficient_names(), name)?)
    }

    /// The distribution of each coefficient.
    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        let count = self.coefficient_names().len();
        (0..count).map(|j| self.contrast(&unit_vector(j, count)?)).collect()
    }

    /// E(β | y)
    fn mean(&self) -> Result<Array1<f64>> {
        Ok(self.coefficients()?.iter().map(Marginal::mean).collect())
    }

    /// Cov(β | y)
    fn covariance(&self) -> Result<Array2<f64>> {
        Ok(drawn(self)?.coefficients().covariance())
    }

    /// The distribution of σ.
    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(drawn(self)?.noise(1))
    }

    /// The distribution of σ².
    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Ok(drawn(self)?.noise(2))
    }

    /// The name and distribution of each other quantity that was learned.
    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        Ok(Vec::new())
    }

    /// The distribution of one of those.
    fn hyperparameter(&self, name: &str) -> Result<Marginal<f64>> {
        let (names, mut marginals): (Vec<_>, Vec<_>) = self.hyperparameters()?.into_iter().unzip();
        Ok(marginals.swap_remove(position_among(&names, name)?))
    }

    /// The mean response and a new observation at each row of `x`. The rows are separate inputs,
    /// also for a dynamic model, which answers as it stands now.
    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        check::columns(self.coefficient_names().len(), x.ncols())?;
        check::data("x", x)?;
        drawn(self)?.predict(x)
    }

    /// ln p(y | X), where the model has one.
    fn log_evidence(&self) -> Result<f64> {
        Err(Error::NoEvidence { reason: "this model does not compute it" })
    }

    /// The summary of the rows, which puts least squares beside the answers.
    fn statistics(&self) -> Option<Statistics> {
        None
    }

    /// The same model, with all that it chooses, fitted afresh to these rows. Leave-one-out calls
    /// it for the rows that it cannot leave out in any quicker way.
    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        let _ = (x, y, weights);
        Err(Error::Unsupported { reason: "this model cannot be fitted again without a row" })
    }

    /// The table of coefficients, σ and hyperparameters, with intervals of this mass.
    fn summary(&self, mass: f64) -> Result<Summary> {
        Summary::of(self, mass)
    }

    /// The [`Posterior`] that gives the same answers, if there is one. Checks use its closed forms.
    #[doc(hidden)]
    fn exact_posterior(&self, _: Private) -> Option<Posterior<f64>> {
        None
    }

    /// Refuses leave-one-out if it would mislead, as it would for rows in time.
    #[doc(hidden)]
    fn check_leaving_out(&self, _: Private) -> Result<()> {
        Ok(())
    }
}

impl fmt::Debug for dyn Fitted + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fitted")
            .field("coefficients", &self.coefficient_names())
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}

/// Draws that have been checked against the model's own size.
pub(crate) fn checked_draws(
    fit: &(impl Fitted + ?Sized),
    rng: &mut dyn Rng,
    count: usize,
) -> Result<Draws> {
    let draws = fit.draw(rng, count)?;
    check::size("draws, as asked for", count, draws.noise_sds.len())?;
    let columns = fit.coefficient_names().len();
    check::size("coefficients in a draw, one for each name", columns, draws.coefficients.ncols())?;
    Ok(draws)
}

fn drawn(fit: &(impl Fitted + ?Sized)) -> Result<Arc<Mixture>> {
    let draws = checked_draws(fit, &mut fixed_rng(), DEFAULT_DRAWS)?;
    let frame = Frame::identity(draws.coefficients.ncols());
    Ok(Arc::new(Mixture::of_draws(draws, frame, Tails::LIGHT)))
}

pub(crate) fn unit_vector(index: usize, count: usize) -> Result<Array1<f64>> {
    check::index("coefficient", index, count)?;
    Ok(Array1::from_shape_fn(count, |j| f64::from(j == index)))
}
