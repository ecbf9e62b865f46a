//! A type that holds a fitted model answers as that model does.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};
use rand::Rng;

use super::{Fitted, Private};
use crate::error::Result;
use crate::inference::estimate::Summary;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Statistics, Weights};

/// Makes a type a [`Fitted`] by naming the model inside it.
pub(crate) trait Wrapper: Send + Sync {
    fn inner(&self) -> &(impl Fitted + ?Sized);
}

impl<T: Fitted + ?Sized> Wrapper for Box<T> {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &**self
    }
}

impl<T: Fitted + ?Sized> Wrapper for &T {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        *self
    }
}

/// A box or a reference to a `Fitted` is one too, and so is each built-in result that holds one.
#[diagnostic::do_not_recommend]
impl<W: Wrapper> Fitted for W {
    fn coefficient_names(&self) -> Vec<String> {
        self.inner().coefficient_names()
    }

    fn rows(&self) -> f64 {
        self.inner().rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        self.inner().statistics()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        self.inner().draw(rng, count)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.inner().contrast(weights)
    }

    fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        self.inner().coefficient(index)
    }

    fn coefficient_named(&self, name: &str) -> Result<Marginal<f64>> {
        self.inner().coefficient_named(name)
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        self.inner().coefficients()
    }

    fn mean(&self) -> Result<Array1<f64>> {
        self.inner().mean()
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        self.inner().covariance()
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        self.inner().noise_sd()
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        self.inner().noise_variance()
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        self.inner().hyperparameters()
    }

    fn hyperparameter(&self, name: &str) -> Result<Marginal<f64>> {
        self.inner().hyperparameter(name)
    }

    fn log_evidence(&self) -> Result<f64> {
        self.inner().log_evidence()
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.inner().predict(x)
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        self.inner().refit(x, y, weights)
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        self.inner().summary(mass)
    }

    fn exact_posterior(&self, private: Private) -> Option<Posterior<f64>> {
        self.inner().exact_posterior(private)
    }

    fn check_leaving_out(&self, private: Private) -> Result<()> {
        self.inner().check_leaving_out(private)
    }
}
