//! A ridge prior whose size is learned from the rows.

use crate::error::Result;
use crate::inference::fitted::{Fitted, Snapshot, Wrapper};
use crate::inference::ridge::Ridge;
use crate::model::{Shrinkage, ShrinkagePrior};
use crate::real::Real;
use crate::statistics::{Scaling, Statistics};

/// Slopes N(0, τ²) and noise σ, with both learned from the rows and integrated over.
///
/// An intercept is flat, and p(σ²) ∝ 1/σ². τ/σ is half-Cauchy, with the scale at which the columns
/// would explain as much as the noise does. So n < p works, and a few rows give wide intervals. τ
/// is the hyperparameter `"tau"`.
///
/// ```
/// use bayeslm::{EmpiricalBayes, Scaling, Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let statistics = Statistics::from_rows(&x, &array![2.0, 4.0, 1.0, 5.0, 3.0])?;
/// let fit = EmpiricalBayes::<f64>::fit(&statistics, Scaling::Standardized)?;
///
/// // The evidence is highest at τ = 0, yet the slope is far from known.
/// assert!(fit.prior_sd() < 1e-4 && fit.posterior().coefficient(1)?.sd() > 0.3);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EmpiricalBayes<F> {
    posterior: Snapshot<F>,
    scaling: Scaling,
    prior_sd: f64,
    noise_sd: f64,
}

impl<F: Real> EmpiricalBayes<F> {
    /// Decomposes the summary once, and integrates over τ and σ by quadrature.
    ///
    /// # Errors
    /// If there are too few rows, y is fitted perfectly with rows to spare, or a column to be
    /// standardised does not vary.
    pub fn fit(statistics: &Statistics, scaling: Scaling) -> Result<Self> {
        let shrinkage = Shrinkage { prior: ShrinkagePrior::Ridge, scaling, baselines: Vec::new() };
        let ridge = Ridge::new(statistics, &shrinkage, 1.0)?;
        let (prior_sd, noise_sd) = ridge.maxima();
        Ok(Self {
            posterior: Snapshot::new(ridge, statistics.clone()),
            scaling,
            prior_sd,
            noise_sd,
        })
    }

    /// The posterior, averaged over τ and σ.
    pub fn posterior(&self) -> &Snapshot<F> {
        &self.posterior
    }

    /// τ at the maximum of the evidence: the prior sd of a slope, or of a slope times its column's
    /// sd if standardised. It is next to 0 when the columns explain little.
    pub fn prior_sd(&self) -> F {
        F::narrow(self.prior_sd)
    }

    /// σ at the maximum of the evidence. With n ≤ p it can be next to 0.
    pub fn noise_sd(&self) -> F {
        F::narrow(self.noise_sd)
    }

    /// How the prior treats the columns' units.
    pub fn scaling(&self) -> Scaling {
        self.scaling
    }
}

impl<F: Real> Wrapper for EmpiricalBayes<F> {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.posterior
    }
}
