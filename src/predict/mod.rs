//! Predictions, with the mean response and a new observation kept apart.
//!
//! The **latent** value is xᵀβ, the mean response at x. It is uncertain because β is, and more rows
//! shrink that uncertainty to nothing. A new **observation** is xᵀβ + ε, which also has the noise.

mod blended;
mod draws;
mod exact;
mod independent;
mod joint;
mod noise_law;
mod simulated;
mod smeared;
mod uncertain;

use std::borrow::Cow;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

pub use draws::Draws;
pub use exact::RowPredictive;
pub(crate) use independent::Multiples;
pub use joint::JointPredictive;
use ndarray::{Array1, ArrayRef1};
pub(crate) use noise_law::{NoiseLaw, SpreadDraws};
pub(crate) use simulated::SimulatedRow;
pub(crate) use smeared::SmearedRow;
pub use uncertain::UncertainPredictive;

use crate::error::{Result, check};
use crate::numerics::linalg::{subtract_multiple, times};
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_vector};

/// The predictive distributions at each of m rows.
///
/// There is no plain `variance`: it would be right for a band around the line or for a forecast,
/// but never for both, and nothing would say which.
///
/// ```
/// use bayeslm::{Likelihood, Posterior, Prior, ndarray::array};
///
/// let posterior =
///     Posterior::from_prior(Prior::isotropic_sd(1, 1.0)?, Likelihood::known_variance(1.0)?)
///         .update(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
/// let at = posterior.predict(&array![[3.0f64]])?;
///
/// assert!((at.mean()[0] - 2.5).abs() < 1e-14);
/// assert!((at.latent_variance()[0] - 1.5).abs() < 1e-14);
/// assert!((at.observation_variance()[0] - 2.5).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predictive<F> {
    mean: Vec<f64>,
    laws: Arc<dyn RowLaws>,
    /// Each row's noise as a multiple of σ, where that is not 1 throughout.
    noise_multiples: Option<Vec<f64>>,
    float: PhantomData<F>,
}

/// What a kind of model knows about its predictions, beyond their means.
pub(crate) trait RowLaws: Debug + Send + Sync {
    fn latent_sds(&self) -> Cow<'_, [f64]>;
    /// √E(σ²) for each row, or once for all.
    fn noise_sds(&self) -> Vec<f64>;
    /// The distribution of a row's latent value plus noise_multiple·ε.
    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64>;
}

impl<F: Real> Predictive<F> {
    pub(crate) fn new(mean: Vec<f64>, laws: Arc<dyn RowLaws>) -> Self {
        Self { mean, laws, noise_multiples: None, float: PhantomData }
    }

    /// Adds known amounts to the means.
    pub(crate) fn with_offsets(mut self, offsets: &[f64]) -> Self {
        subtract_multiple(&mut self.mean, -1.0, offsets);
        self
    }

    /// Sets each row's noise as a multiple of σ.
    pub(crate) fn with_noise_multiples(self, multiples: Vec<f64>) -> Self {
        Self { noise_multiples: Some(multiples), ..self }
    }

    /// Adds to each mean response an independent error, of so many times the noise's sd.
    pub(crate) fn with_independent(self, multiples: Arc<dyn Multiples>) -> Self {
        Self { laws: Arc::new(independent::Added { laws: self.laws, multiples }), ..self }
    }

    /// The same predictions in another float type, if it can hold them.
    pub(crate) fn narrow<G: Real>(self) -> Result<Predictive<G>> {
        check::representable_as::<G>("the prediction", &self.mean)?;
        let Self { mean, laws, noise_multiples, .. } = self;
        Ok(Predictive { mean, laws, noise_multiples, float: PhantomData })
    }

    /// The same predictions for new observations whose noise variances are σ²/weight, to match
    /// rows absorbed with [`Weights::Precision`](crate::Weights::Precision).
    ///
    /// # Errors
    /// Unless there is one positive, finite weight for each row.
    pub fn with_precision_weights(mut self, weights: &ArrayRef1<F>) -> Result<Self> {
        check::size("weights, one for each row of x", self.rows(), weights.len())?;
        check::POSITIVE.each("weights", weights)?;
        let multiple = |(i, weight): (usize, &F)| self.noise_multiple(i) / weight.widen().sqrt();
        self.noise_multiples = Some(weights.iter().enumerate().map(multiple).collect());
        Ok(self)
    }

    /// The number of rows predicted.
    pub fn rows(&self) -> usize {
        self.mean.len()
    }

    /// xᵀE(β) for each row: the mean of the latent value and of a new observation alike.
    pub fn mean(&self) -> Array1<F> {
        narrow_vector(self.mean.iter().copied())
    }

    /// xᵀCov(β)x for each row: the uncertainty about the mean response.
    pub fn latent_variance(&self) -> Array1<F> {
        narrow_vector(self.laws.latent_sds().iter().map(|sd| sd * sd))
    }

    /// The latent variance plus E(σ²) for each row: the uncertainty about a new observation.
    pub fn observation_variance(&self) -> Array1<F> {
        let latent = self.laws.latent_sds();
        let noise = self.noise_sds();
        match noise[..] {
            [noise] => narrow_vector(latent.iter().map(|sd| sd * sd + noise * noise)),
            _ => narrow_vector(latent.iter().zip(noise).map(|(sd, noise)| sd * sd + noise * noise)),
        }
    }

    /// The distribution of the mean response at one row.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn latent(&self, row: usize) -> Result<Marginal<F>> {
        check::index("row", row, self.rows())?;
        Ok(self.laws.marginal(row, self.mean[row], 0.0).cast())
    }

    /// The distribution of a new observation at one row.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn observation(&self, row: usize) -> Result<Marginal<F>> {
        check::index("row", row, self.rows())?;
        Ok(self.laws.marginal(row, self.mean[row], self.noise_multiple(row)).cast())
    }

    /// The credible interval `(low, high)` of the mean response at each row.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn latent_intervals(&self, mass: F) -> Result<Vec<(F, F)>> {
        check::PROBABILITY.scalar("mass", mass)?;
        (0..self.rows()).map(|row| self.latent(row)?.interval(mass)).collect()
    }

    /// The prediction interval `(low, high)` of a new observation at each row.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn observation_intervals(&self, mass: F) -> Result<Vec<(F, F)>> {
        check::PROBABILITY.scalar("mass", mass)?;
        (0..self.rows()).map(|row| self.observation(row)?.interval(mass)).collect()
    }

    /// The sd of the noise in each row, or once for all.
    fn noise_sds(&self) -> Vec<f64> {
        let sds = self.laws.noise_sds();
        let Some(multiples) = &self.noise_multiples else { return sds };
        multiples
            .iter()
            .zip(sds.iter().cycle())
            .map(|(&multiple, &sd)| times(sd, multiple))
            .collect()
    }

    fn noise_multiple(&self, row: usize) -> f64 {
        self.noise_multiples.as_ref().map_or(1.0, |multiples| multiples[row])
    }
}
