//! The Bayesian lasso: a Laplace prior is a normal whose variance is exponential.

use rand::{Rng, RngExt};

use super::regression::{Regression, Units, bounded};
use crate::error::{Result, check};
use crate::inference::mcmc::{Chain, Layout, Model, SampledPosterior, Sampler};
use crate::likelihood::Likelihood;
use crate::numerics::linalg;
use crate::numerics::random::normal;
use crate::posterior::draw_gamma;
use crate::statistics::{Centered, Scaling, Statistics};

/// The scale b of the slopes' prior, whose density is exp(−|β|/b)/2b.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LaplacePrior {
    /// b itself. With known noise, the mode is
    /// [`lasso_map_from_scale`](super::lasso_map_from_scale).
    Scale(f64),
    /// b = σ/λ, as in Park and Casella (2008).
    Lambda(f64),
    /// b = σ/λ, with λ² ~ Gamma(shape, rate). λ is sampled as the hyperparameter `"lambda"`.
    GammaOnLambdaSquared {
        /// The gamma's shape.
        shape: f64,
        /// The gamma's rate, so that λ² has mean shape/rate.
        rate: f64,
    },
}

/// Samples the posterior under a Laplace prior on each slope, by Gibbs, in O(p³) a draw.
///
/// Park and Casella scale their columns to unit norm. To match them, do so and pass
/// [`Scaling::AsGiven`]; with [`Scaling::Standardized`], λ is √n times theirs.
///
/// ```
/// use bayeslm::shrinkage::{LaplacePrior, laplace};
/// use bayeslm::{Likelihood, Scaling, Statistics, mcmc::Sampler, ndarray::array};
///
/// let statistics = Statistics::from_rows(&array![[2.0]], &array![0.4])?;
/// let (noise, prior) = (Likelihood::known_sd(1.0)?, LaplacePrior::Scale(1.0));
/// let posterior = laplace(&statistics, noise, prior, Scaling::AsGiven, &Sampler::seeded(1))?;
///
/// // The mode is exactly 0 here, and the mean is not.
/// assert!(posterior.has_mixed() && posterior.mean()[0] > 0.1);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If a setting is out of range, a column to be standardised does not vary, or the posterior of σ
/// is improper.
pub fn laplace(
    statistics: &Statistics,
    likelihood: Likelihood<f64>,
    prior: LaplacePrior,
    scaling: Scaling,
    sampler: &Sampler<'_>,
) -> Result<SampledPosterior> {
    Laplace { likelihood, prior, scaling }.sample(statistics, sampler)
}

#[derive(Clone, Debug)]
pub(crate) struct Laplace {
    pub likelihood: Likelihood<f64>,
    pub prior: LaplacePrior,
    pub scaling: Scaling,
}

impl Laplace {
    #[cfg(feature = "serde")]
    pub fn layout(&self, statistics: &Statistics) -> Result<Layout> {
        Ok(self.prepare(statistics)?.0)
    }

    fn prepare(&self, statistics: &Statistics) -> Result<(Layout, LaplaceChain)> {
        let (units, lambda, hyperprior) = match self.prior {
            LaplacePrior::Scale(scale) => {
                (Units::Own, check::POSITIVE.scalar("scale", scale)?.recip(), None)
            }
            LaplacePrior::Lambda(lambda) => {
                (Units::Noise, check::POSITIVE.scalar("lambda", lambda)?, None)
            }
            LaplacePrior::GammaOnLambdaSquared { shape, rate } => {
                let gamma = (
                    check::POSITIVE.scalar("shape", shape)?,
                    check::POSITIVE.scalar("rate", rate)?,
                );
                (Units::Noise, 1.0, Some(gamma))
            }
        };
        let centered = Centered::new(statistics);
        let scales = match units {
            Units::Own => centered.scales(self.scaling, statistics)?,
            Units::Noise => centered.scales_in_noise(self.scaling, statistics)?,
        };
        let regression =
            Regression::new(statistics, centered, scales, self.likelihood.noise, units, 0)?;
        let hyperparameters =
            hyperprior.iter().map(|_| ("lambda".to_owned(), f64::INFINITY)).collect();
        let layout = regression.layout(self.clone(), statistics, hyperparameters);
        Ok((layout, LaplaceChain { regression, sds: Vec::new(), lambda, hyperprior }))
    }
}

impl Model for Laplace {
    fn sample(&self, statistics: &Statistics, sampler: &Sampler<'_>) -> Result<SampledPosterior> {
        let (layout, chain) = self.prepare(statistics)?;
        layout.sample(sampler, |rng| LaplaceChain {
            sds: chain.regression.starting_sds(rng),
            ..chain.clone()
        })
    }
}

#[derive(Clone)]
struct LaplaceChain {
    regression: Regression,
    /// τⱼ, where βⱼ ~ N(0, τⱼ²) in the regression's units and τⱼ² ~ Exp(λ²/2).
    sds: Vec<f64>,
    lambda: f64,
    hyperprior: Option<(f64, f64)>,
}

impl Chain for LaplaceChain {
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]) {
        let set_prior = |regression: &mut Regression| regression.set_prior_sds(|j| self.sds[j]);
        self.regression.draw_noise_alone(self.sds.len(), set_prior, rng);
        set_prior(&mut self.regression);
        self.regression.draw(rng);
        if let Some((shape, rate)) = self.hyperprior {
            let root_rate =
                rate.sqrt().hypot(linalg::norm(&self.sds) * std::f64::consts::FRAC_1_SQRT_2);
            self.lambda = draw_gamma(shape + self.sds.len() as f64, rng).sqrt() / root_rate;
        }
        let per_scale = self.lambda / self.regression.unit();
        for (sd, coefficient) in self.sds.iter_mut().zip(&self.regression.coefficients) {
            *sd = draw_variance(coefficient.abs() * per_scale, rng).sqrt() / self.lambda;
        }
        self.regression.record(rng, values).fill(self.lambda);
    }
}

/// Draws (τ/b)² given size = |β|/b. Its reciprocal is inverse Gaussian with mean 1/size, shape 1.
///
/// rand_distr's sampler cancels to nothing when the mean is 10⁸ times the shape, which a
/// coefficient near 0 brings about. This is the same method, written for the reciprocal.
fn draw_variance(size: f64, rng: &mut dyn Rng) -> f64 {
    let square = normal(rng).powi(2);
    let larger = size + 0.5 * square + (square * (size + 0.25 * square)).sqrt();
    bounded(if rng.random::<f64>() * (larger + size) <= larger {
        larger
    } else {
        size * (size / larger)
    })
}
