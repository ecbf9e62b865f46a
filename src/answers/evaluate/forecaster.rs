//! What a model must do to be walked through time.

use ndarray::ArrayRef1;

use crate::dynamic::{Ar1, Forgetting, RandomWalk, Rolling};
use crate::error::{Error, Result, check};
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::real::Real;

/// A model that learns one row at a time and forecasts later outcomes.
///
/// ```
/// use bayeslm::evaluate::{Forecaster, walk_forward};
/// use bayeslm::{Marginal, Result, ndarray::{Array2, ArrayRef1, array}};
///
/// /// Tomorrow will be like today.
/// #[derive(Clone)]
/// struct Naive(f64);
///
/// impl Forecaster<f64> for Naive {
///     fn observe(&mut self, _: &ArrayRef1<f64>, y: f64) -> Result<()> {
///         self.0 = y;
///         Ok(())
///     }
///     fn forecast(&self, _: &ArrayRef1<f64>, horizon: usize) -> Result<Marginal<f64>> {
///         Marginal::normal(self.0, (horizon as f64).sqrt())
///     }
/// }
///
/// let walk = walk_forward(&Naive(0.0), &Array2::ones((3, 1)), &array![1.0, 3.0, 5.0], 1, 1)?;
/// assert!((walk.rmse() - 2.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
pub trait Forecaster<F: Real> {
    /// Learns the next row and its outcome.
    ///
    /// # Errors
    /// If the row is of the wrong length or not finite.
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()>;

    /// Lets a period pass with no outcome.
    ///
    /// # Errors
    /// Always, unless the model says what a period does to it.
    fn skip(&mut self) -> Result<()> {
        Err(Error::Unsupported {
            reason: "this forecaster has no skip, so no outcome may be missing",
        })
    }

    /// The distribution of the outcome `horizon` steps after the last period, at this input.
    ///
    /// # Errors
    /// If the row is bad, the horizon is 0, or the model cannot predict yet.
    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>>;
}

impl<F: Real> Forecaster<F> for Posterior<F> {
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        Posterior::observe(self, row, y)
    }

    fn skip(&mut self) -> Result<()> {
        Ok(())
    }

    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>> {
        check::at_least_one("horizon", horizon)?;
        Ok(self.predict_row(row)?.observation())
    }
}

impl<F: Real> Forecaster<F> for Forgetting<F> {
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        Forgetting::observe(self, row, y)
    }

    fn skip(&mut self) -> Result<()> {
        Forgetting::skip(self)
    }

    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>> {
        self.posterior.forecast(row, horizon)
    }
}

impl<F: Real> Forecaster<F> for Rolling<F> {
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        Rolling::observe(self, row, y)
    }

    fn skip(&mut self) -> Result<()> {
        Rolling::skip(self)
    }

    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>> {
        self.posterior()?.forecast(row, horizon)
    }
}

impl<F: Real> Forecaster<F> for RandomWalk<F> {
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        RandomWalk::observe(self, row, y)
    }

    fn skip(&mut self) -> Result<()> {
        RandomWalk::skip(self)
    }

    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>> {
        check::at_least_one("horizon", horizon)?;
        self.predict_from(&one_row(row), horizon)?.observation(0)
    }
}

impl<F: Real> Forecaster<F> for Ar1<F> {
    fn observe(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        Ar1::observe(self, row, y)
    }

    fn skip(&mut self) -> Result<()> {
        Ar1::skip(self)
    }

    fn forecast(&self, row: &ArrayRef1<F>, horizon: usize) -> Result<Marginal<F>> {
        check::at_least_one("horizon", horizon)?;
        self.predict_from(&one_row(row), horizon)?.observation(0)
    }
}

fn one_row<F>(row: &ArrayRef1<F>) -> ndarray::ArrayView2<'_, F> {
    row.view().insert_axis(ndarray::Axis(0))
}
