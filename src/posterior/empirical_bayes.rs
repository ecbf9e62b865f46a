//! A ridge prior and a noise level chosen by maximum evidence.

use super::Posterior;
use crate::error::{Error, Result};
use crate::likelihood::{Likelihood, Noise};
use crate::linalg;
use crate::optimize::maximize;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Centered, Scaling, Spectrum, Statistics};

/// How far past the spectrum, in the logarithm of τ²/σ², the evidence has stopped changing.
const SEARCH_MARGIN: f64 = 25.0;

/// Slopes N(0, τ²) and noise σ, with τ and σ at the maximum of the evidence.
///
/// An intercept is flat and is integrated out, so its uncertainty is kept and n < p works. The
/// uncertainty about τ and σ themselves is not kept. The maximum can lie at an edge: τ is next to 0
/// when the columns explain nothing, and with n ≤ p, σ can be.
///
/// ```
/// use bayeslm::{EmpiricalBayes, Scaling, Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let fit = EmpiricalBayes::<f64>::fit(&statistics, Scaling::Standardized)?;
///
/// // Least squares has the slope 0.8.
/// assert!((fit.posterior().mean()?[1] - 0.65).abs() < 1e-6);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EmpiricalBayes<F> {
    posterior: Posterior<F>,
    prior_sd: f64,
    noise_sd: f64,
}

impl<F: Real> EmpiricalBayes<F> {
    /// Finds the global maximum, after one decomposition of the summary.
    ///
    /// # Errors
    /// If there are too few rows, y is fitted perfectly with rows to spare, or a column to be
    /// standardised does not vary.
    pub fn fit(statistics: &Statistics, scaling: Scaling) -> Result<Self> {
        let centered = Centered::new(statistics);
        centered.check_rows("empirical Bayes")?;
        let scales = centered.scales(scaling, statistics)?;
        let (spectrum, rows) = (centered.spectrum(&scales)?, centered.degrees_of_freedom);
        let spare_rows = rows > spectrum.values.len() as f64;
        if spectrum.residual == 0.0 && spare_rows || centered.response_norm() == 0.0 {
            return Err(Error::PerfectFit);
        }
        let ln_ratio = best_ln_ratio(&spectrum, rows)?;
        let noise_sd = residual_at(&spectrum, ln_ratio) / rows.sqrt();
        let prior_sd = noise_sd * (0.5 * ln_ratio).exp();
        let prior =
            Prior::on_slopes(statistics, scales.iter().map(|scale| prior_sd / scale).collect())?;
        let likelihood = Likelihood::new(Noise::Known { sd: noise_sd });
        Ok(Self {
            posterior: Posterior::from_statistics(prior, likelihood, statistics)?,
            prior_sd,
            noise_sd,
        })
    }

    /// The posterior at the chosen τ and σ.
    pub fn posterior(&self) -> &Posterior<F> {
        &self.posterior
    }

    /// τ: the prior sd of a slope, or of a slope times its column's sd if standardised.
    pub fn prior_sd(&self) -> F {
        F::narrow(self.prior_sd)
    }

    /// σ
    pub fn noise_sd(&self) -> F {
        F::narrow(self.noise_sd)
    }
}

/// √(1 + λd²) for each singular value d, where λ = τ²/σ².
fn inflations(spectrum: &Spectrum, ln_ratio: f64) -> impl Iterator<Item = f64> {
    spectrum.values.iter().map(move |value| (0.5 * ln_ratio + value.ln()).exp().hypot(1.0))
}

/// The square root of S(λ) = RSS + Σ z²/(1 + λd²).
fn residual_at(spectrum: &Spectrum, ln_ratio: f64) -> f64 {
    let shrunk =
        spectrum.projections.iter().zip(inflations(spectrum, ln_ratio)).map(|(z, by)| z / by);
    linalg::norm(&shrunk.chain([spectrum.residual]).collect::<Vec<_>>())
}

/// Maximises the evidence with σ² = S(λ)/n put in: −½n·ln S(λ) − ½Σ ln(1 + λd²).
fn best_ln_ratio(spectrum: &Spectrum, rows: f64) -> Result<f64> {
    let (Some(largest), Some(smallest)) = (spectrum.values.first(), spectrum.values.last()) else {
        return Ok(0.0);
    };
    // S is taken relative to its floor, so that a billion rows do not drown the differences.
    let floor =
        if spectrum.residual > 0.0 { spectrum.residual } else { residual_at(spectrum, f64::MIN) };
    let evidence = |ln_ratio: f64| {
        let shrunk = spectrum.projections.iter().zip(inflations(spectrum, ln_ratio));
        let squares: f64 = shrunk.map(|(z, by)| (z / floor / by).powi(2)).sum();
        let ln_squares = if spectrum.residual > 0.0 { squares.ln_1p() } else { squares.ln() };
        Ok(-0.5 * rows * ln_squares - inflations(spectrum, ln_ratio).map(f64::ln).sum::<f64>())
    };
    let signal = (linalg::norm(&spectrum.projections) / floor).max(1.0).powi(2) * rows.max(1.0);
    let low = -2.0 * largest.ln() - SEARCH_MARGIN;
    let high = -2.0 * smallest.max(largest * 1e-100).ln() + signal.ln() + SEARCH_MARGIN;
    maximize(low, high, 0.25, evidence)
}
