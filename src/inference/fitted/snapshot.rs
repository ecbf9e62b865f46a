//! A result in the caller's float type.

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rand::Rng;

use super::{Fitted, Wrapper};
use crate::error::{Result, check};
use crate::inference::estimate::Summary;
use crate::numerics::marginal::Marginal;
use crate::predict::{Predictive, RowPredictive};
use crate::real::{Real, narrow_array, widen_array};
use crate::statistics::Statistics;
use crate::statistics::ols::Ols;

/// A posterior that can be asked but not updated, because its model is more than a prior and a
/// likelihood: it moves through time, or is averaged over a hyperparameter.
///
/// # Errors
/// As for any [`Fitted`], whose methods these are in the caller's float type.
#[derive(Clone, Debug)]
pub struct Snapshot<F> {
    fit: Arc<dyn Fitted>,
    statistics: Statistics,
    float: PhantomData<F>,
}

impl<F: Real> Snapshot<F> {
    pub(crate) fn new(fit: impl Fitted + 'static, statistics: Statistics) -> Self {
        Self { fit: Arc::new(fit), statistics, float: PhantomData }
    }

    /// E(β | y)
    pub fn mean(&self) -> Result<Array1<F>> {
        let mean = self.fit.mean()?;
        check::representable_as::<F>("the posterior mean", &mean)?;
        Ok(narrow_array(&mean))
    }

    /// Cov(β | y)
    pub fn covariance(&self) -> Result<Array2<F>> {
        Ok(narrow_array(&self.fit.covariance()?))
    }

    /// The distribution of one coefficient.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<F>> {
        self.fit.coefficient(index)?.narrow()
    }

    /// The distribution of the coefficient with this name.
    pub fn coefficient_named(&self, name: &str) -> Result<Marginal<F>> {
        self.coefficient(self.statistics.position(name)?)
    }

    /// The distribution of cᵀβ.
    pub fn contrast(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        self.fit.contrast(&widen_array(weights))?.narrow()
    }

    /// The equal-tailed interval `(low, high)` of each coefficient.
    pub fn credible_intervals(&self, mass: F) -> Result<Vec<(F, F)>> {
        self.fit.coefficients()?.into_iter().map(|each| each.narrow()?.interval(mass)).collect()
    }

    /// The distribution of σ.
    pub fn noise_sd(&self) -> Result<Marginal<F>> {
        Ok(self.fit.noise_sd()?.cast())
    }

    /// The distribution of σ².
    pub fn noise_variance(&self) -> Result<Marginal<F>> {
        Ok(self.fit.noise_variance()?.cast())
    }

    /// The distribution of the hyperparameter with this name.
    pub fn hyperparameter(&self, name: &str) -> Result<Marginal<F>> {
        Ok(self.fit.hyperparameter(name)?.cast())
    }

    /// The predictive distributions at each row of `x`.
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.fit.predict(&widen_array(x))?.narrow()
    }

    /// The predictive distributions at one input.
    pub fn predict_row(&self, row: &ArrayRef1<F>) -> Result<RowPredictive<F>> {
        self.statistics.check_input(row)?;
        self.predict(&row.view().insert_axis(Axis(0)))?.row(0)
    }

    /// Independent draws of β, one a row.
    pub fn sample<R: Rng + ?Sized>(&self, mut rng: &mut R, draws: usize) -> Result<Array2<F>> {
        Ok(narrow_array(&self.fit.draw(&mut rng, draws)?.coefficients))
    }

    /// Writes one draw of β into `coefficients`.
    pub fn sample_into<R: Rng + ?Sized>(
        &self,
        rng: &mut R,
        coefficients: &mut ArrayRef1<F>,
    ) -> Result<()> {
        check::size(
            "entries, one for each coefficient",
            self.statistics.columns(),
            coefficients.len(),
        )?;
        self.sample(rng, 1).map(|draws| coefficients.assign(&draws.row(0)))
    }

    /// ln p(y | X), if the priors are proper.
    pub fn log_evidence(&self) -> Result<F> {
        self.fit.log_evidence().map(F::narrow)
    }

    /// The table of coefficients, σ and hyperparameters, with intervals of this mass.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        self.fit.summary(mass)
    }

    /// The summary of the rows.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// The least-squares fit of that summary.
    pub fn ols(&self) -> Result<Ols<F>> {
        Ols::new(&self.statistics)
    }
}

impl<F: Real> Wrapper for Snapshot<F> {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &*self.fit
    }
}
