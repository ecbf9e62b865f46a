//! One interface to every kind of result.

mod exact;
mod snapshot;
mod summary;

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};
use rand::Rng;

pub use snapshot::Snapshot;
pub use summary::{Estimate, OlsEstimate, Summary};

use crate::data::names::position_among;
use crate::error::{Error, Result, check};
use crate::inference::mixture::{Mixture, Tails};
use crate::numerics::linalg::Frame;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::fixed_rng;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Statistics, Weights};

/// The draws behind an answer that has no closed form.
pub(crate) const DEFAULT_DRAWS: usize = 4000;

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
pub trait Fitted {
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

    /// The [`Posterior`] that gives the same answers, if there is one. Checks use its closed forms.
    fn to_posterior(&self) -> Option<Posterior<f64>> {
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
        Err(Error::Incompatible { reason: "this model cannot be fitted again without a row" })
    }

    /// Refuses leave-one-out if it would mislead, as it would for rows in time.
    fn check_leaving_out(&self) -> Result<()> {
        Ok(())
    }

    /// Adds to a table what only this kind of model knows, such as diagnostics.
    fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let _ = summary;
        Ok(())
    }

    /// The table of coefficients, σ and hyperparameters, with intervals of this mass.
    fn summary(&self, mass: f64) -> Result<Summary> {
        Summary::of(self, mass)
    }
}

/// Implements [`Fitted`] through an expression for a reference to another value that has it. If
/// that value
/// has to be made, the expression may use `?`, and the methods that cannot fail are given apart.
macro_rules! fitted_through {
    (
        impl[$($generics:tt)*] $type:ty, by |$this:ident| $inner:expr,
        $($rest:item)*
    ) => {
        const _: () = {
            use $crate::error::Result;
            use $crate::inference::fitted::Fitted;
            use $crate::inference::fitted::Summary;
            impl<$($generics)*> Fitted for $type {
                $crate::inference::fitted::fitted_through!(@answers $this, $inner);
                $crate::inference::fitted::fitted_through!(@each $this, $inner; summary(mass: f64) -> Summary;);
                $($rest)*
            }
        };
    };
    // For a value that is simply held.
    (impl[$($generics:tt)*] $type:ty, holding |$this:ident| $inner:expr) => {
        $crate::inference::fitted::fitted_through!(
            impl[$($generics)*] $type, by |$this| $inner,
            fn coefficient_names(&self) -> Vec<String> { let $this = self; Fitted::coefficient_names($inner) }
            fn rows(&self) -> f64 { let $this = self; Fitted::rows($inner) }
            fn statistics(&self) -> Option<$crate::statistics::Statistics> { let $this = self; Fitted::statistics($inner) }
            fn to_posterior(&self) -> Option<$crate::posterior::Posterior<f64>> { let $this = self; Fitted::to_posterior($inner) }
            fn check_leaving_out(&self) -> Result<()> { let $this = self; Fitted::check_leaving_out($inner) }
        );
    };
    // Every question that can fail, but for the summary.
    (@answers $this:ident, $inner:expr) => {
        $crate::inference::fitted::fitted_through!(@each $this, $inner;
            draw(rng: &mut dyn rand::Rng, count: usize) -> $crate::predict::Draws;
            contrast(weights: &ndarray::ArrayRef1<f64>) -> $crate::numerics::marginal::Marginal<f64>;
            coefficient(index: usize) -> $crate::numerics::marginal::Marginal<f64>;
            coefficients() -> Vec<$crate::numerics::marginal::Marginal<f64>>;
            mean() -> ndarray::Array1<f64>;
            covariance() -> ndarray::Array2<f64>;
            noise_sd() -> $crate::numerics::marginal::Marginal<f64>;
            noise_variance() -> $crate::numerics::marginal::Marginal<f64>;
            hyperparameters() -> Vec<(String, $crate::numerics::marginal::Marginal<f64>)>;
            predict(x: &ndarray::ArrayRef2<f64>) -> $crate::predict::Predictive<f64>;
            log_evidence() -> f64;
            refit(
                x: &ndarray::ArrayRef2<f64>,
                y: &ndarray::ArrayRef1<f64>,
                weights: $crate::statistics::Weights<'_, f64>
            ) -> Box<dyn Fitted>;
            annotate(summary: &mut $crate::inference::fitted::Summary) -> ();
        );
    };
    (@each $this:ident, $inner:expr; $($name:ident($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> Result<$output> {
            let $this = self;
            Fitted::$name($inner, $($argument),*)
        })*
    };
}
pub(crate) use fitted_through;

fitted_through!(impl[T: Fitted + ?Sized] Box<T>, holding |this| &**this);
fitted_through!(impl[T: Fitted + ?Sized] &T, holding |this| &**this);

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
    let frame = Frame::plain(draws.coefficients.ncols());
    Ok(Arc::new(Mixture::of_draws(draws, frame, Tails::LIGHT)))
}

pub(crate) fn unit_vector(index: usize, count: usize) -> Result<Array1<f64>> {
    check::index("coefficient", index, count)?;
    Ok(Array1::from_shape_fn(count, |j| f64::from(j == index)))
}
