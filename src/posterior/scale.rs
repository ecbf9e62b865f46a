//! A noise scale that is known, or has an inverse-gamma posterior.

use rand::{Rng, RngExt};

use crate::likelihood::Noise;
use crate::numerics::linalg::norm;
use crate::numerics::marginal::{InverseGamma, Law, Marginal, Positive, StudentT};

/// A draw at a tiny shape underflows. This floor leaves room to divide by it and square the result's root.
const LEAST_GAMMA: f64 = 1e-200;

/// σ² = ν·value²/χ²(ν). With infinite ν, σ is the value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub value: f64,
    pub degrees_of_freedom: f64,
}

impl Scale {
    pub fn known(sd: f64) -> Self {
        Self { value: sd, degrees_of_freedom: f64::INFINITY }
    }

    /// The conjugate posterior after residuals of this norm from this many rows, flat directions
    /// not counted.
    pub fn after(noise: Noise, residual: f64, residual_rows: f64) -> Self {
        match noise {
            Noise::Known { sd } => Self::known(sd),
            Noise::Unknown(prior) => {
                let degrees_of_freedom = 2.0 * prior.shape + residual_rows;
                Self {
                    value: prior.add_residual(residual) / degrees_of_freedom.sqrt(),
                    degrees_of_freedom,
                }
            }
        }
    }

    pub fn is_known(self) -> bool {
        self.degrees_of_freedom.is_infinite()
    }

    /// √E(σ²), which may be infinite.
    pub fn noise_sd(self) -> f64 {
        let Self { value, degrees_of_freedom } = self;
        if self.is_known() {
            value
        } else {
            let (_, inflation) = StudentT { degrees_of_freedom }.mean_and_sd();
            value * inflation
        }
    }

    /// The distribution of mean + σ·(latent·z₁ + noise_multiple·z₂) for standard normal z.
    #[inline]
    pub fn marginal(self, mean: f64, latent: f64, noise_multiple: f64) -> Marginal<f64> {
        let scale = self.value * norm(&[latent, noise_multiple]);
        Marginal::student(mean, scale, self.degrees_of_freedom)
    }

    /// The distribution of σ² to this power.
    pub fn noise(self, power: f64) -> Marginal<f64> {
        let unit = self.value.powf(2.0 * power);
        if self.is_known() {
            return Marginal::point(unit);
        }
        let law = InverseGamma { shape: self.degrees_of_freedom / 2.0 };
        Marginal::new(0.0, unit, Positive { law, power })
    }

    /// Draws σ.
    pub fn draw(self, rng: &mut dyn Rng) -> f64 {
        if self.is_known() {
            return self.value;
        }
        let shape = self.degrees_of_freedom / 2.0;
        self.value * (shape / draw_gamma(shape, rng)).sqrt()
    }
}

/// Draws from Gamma(shape, 1) for a positive shape. The result is never 0, so it can be divided by.
pub(crate) fn draw_gamma(shape: f64, rng: &mut dyn Rng) -> f64 {
    let gamma = rand_distr::Gamma::new(shape.max(f64::MIN_POSITIVE), 1.0);
    rng.sample::<f64, _>(gamma.expect("the shape is positive")).max(LEAST_GAMMA)
}
