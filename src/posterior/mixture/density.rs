//! The posterior density of u = ln t, t = σ²/σ₀², with β integrated out:
//!
//! ```text
//! ln p(u) = −(ν/2)·u − ½κ·Σ ln(c²/t + s²) − ½·ρ²/t − ½·Σ δ²/(c² + t·s²) + ln h(t) + constant
//! ```
//!
//! The sums are over the directions that are not flat, and ρ² includes the noise prior's share.
//! κ is what a direction costs in rows, 1 unless rows have been forgotten, and h is the kernel of a
//! half-Student prior on σ, if there is one.

use std::ops::Range;
use std::sync::Arc;

use super::banded::{Band, BandSlopes};
use super::direction::Direction;
use crate::error::{Error, Result, check};
use crate::likelihood::{LnAndSlope, NoisePrior};

/// The grid ends where the log density is this far below its peak.
pub(super) const DEPTH: f64 = 64.0;

/// A [`Band`] keeps 9 digits this far out in u.
const BAND_REACH: f64 = 14.0;

/// This far out it keeps too few to be asked at all. There is no mass there.
const BAND_LIMIT: f64 = BAND_REACH + 4.0;

/// A band is used only if no mode can lie further below the reference than this.
const BAND_LOWEST_MODE: f64 = -2.0;

/// The grid also covers t to this power times the density, for the variance of σ².
const HIGHEST_MOMENT: f64 = 2.0;

/// The sum of squares that a band implies may fall short of least squares' by this share, by rounding.
const BAND_ROUNDING: f64 = 1e-10;

/// On the axes, modes are looked for this far from the reference, which then follows them.
const SEARCH_REACH: f64 = 80.0;

/// The slope is a sum of terms that each change over about one unit of u, however many rows there
/// are, so a scan with this step misses no mode that matters.
const SCAN_STEP: f64 = 0.25;

/// Below this u, e⁻ᵘ overflows.
const LOWEST: f64 = -700.0;

/// The grid's step, in sds of the narrowest that a mode could be. At half an sd the trapezoid rule
/// is exact to rounding. A band's density is nearly normal, and allows more.
const STEP_ON_AXES: f64 = 0.5;
const STEP_ON_BAND: f64 = 0.7;

/// Each direction adds at most this much to the curvature of the log density.
const CURVATURE_OF_DIRECTION: f64 = 0.125;

/// With few rows the density is skewed, and needs the step of one with this much more curvature.
const CURVATURE_FOR_SKEW: f64 = 4.0;

/// Closer nodes could not be told apart.
const LEAST_STEP: f64 = 1e-10;

/// The norms of two sets of residuals, between which that at any smaller σ lies.
#[derive(Clone, Copy)]
pub(super) struct ResidualNorms {
    /// Least squares'.
    pub least: f64,
    /// The stack's, at σ₀.
    pub stacked: f64,
}

/// What the density takes from the rows and the noise's prior, besides the directions.
#[derive(Clone, Copy, Debug)]
pub(super) struct NoiseSetting {
    pub noise: NoisePrior,
    /// σ₀
    pub reference: f64,
    pub residual_rows: f64,
    pub flat_directions: usize,
    /// κ
    pub cost_of_direction: f64,
}

impl NoiseSetting {
    /// ν/2
    pub fn power(&self) -> f64 {
        self.noise.shape + 0.5 * self.residual_rows
    }

    /// For large u the density falls as exp(−tail_rate·u).
    pub fn tail_rate(&self) -> f64 {
        0.5 * self.noise.tail_index(self.residual_rows)
    }

    /// Half the square of a residual norm, with the prior's share, over σ₀².
    fn half_squares(&self, residual: f64) -> f64 {
        0.5 * (self.noise.add_residual(residual) / self.reference).powi(2)
    }

    /// ln h, and its derivative.
    fn half_prior(&self, u: f64) -> LnAndSlope {
        match self.noise.half {
            Some(half) => {
                half.ln_kernel_and_slope(u + 2.0 * (self.reference.ln() - half.scale.ln()))
            }
            None => LnAndSlope::default(),
        }
    }

    /// Bounds on every mode, if all the mass is surely within a band's reach.
    pub fn band_range(&self, columns: usize, norms: ResidualNorms) -> Option<Range<f64>> {
        let at_reference = self.half_prior(0.0);
        // Above 0 the density is at most exp(−rate·u), and at 0 it is this far below 1.
        let proper = (columns - self.flat_directions) as f64;
        let rate = self.power() - 0.5 * self.cost_of_direction * proper - HIGHEST_MOMENT;
        let fall = self.half_squares(norms.stacked) - at_reference.ln;
        // Below this the residuals alone make it rise.
        let turning = self.half_squares(norms.least) / (self.power() - at_reference.slope);
        let low = turning.ln().min(0.0);
        let is_in_reach = rate * BAND_REACH > fall + DEPTH && low > BAND_LOWEST_MODE;
        is_in_reach.then(|| low..(fall + DEPTH) / rate)
    }
}

#[derive(Clone, Debug)]
pub(super) struct NoiseDensity {
    pub setting: NoiseSetting,
    terms: Summands,
    /// What multiplies 1 − 1/t.
    half_squares: f64,
    /// Where to look for modes.
    range: Range<f64>,
}

#[derive(Clone, Debug)]
enum Summands {
    /// The directions that both the data and the prior speak of. The others' terms are constant.
    Axes(Vec<Direction>),
    Band(Arc<Band>),
}

impl NoiseDensity {
    pub fn on_axes(directions: &[Direction], residual: f64, setting: NoiseSetting) -> Result<Self> {
        let shared: Vec<Direction> =
            directions.iter().copied().filter(|d| !d.is_flat() && !d.is_unseen()).collect();
        // With no residual the density grows without bound as σ → 0, unless the prior of σ forbids.
        let is_unbounded = 2.0 * setting.power() >= setting.cost_of_direction * shared.len() as f64;
        if setting.noise.add_residual(residual) == 0.0 && is_unbounded {
            return Err(Error::PerfectFit);
        }
        let half_squares = setting.half_squares(residual);
        let density = Self {
            setting,
            terms: Summands::Axes(shared),
            half_squares,
            range: -SEARCH_REACH..SEARCH_REACH,
        };
        check::representable("the conflict between prior and data", [&density.ln_constant()])?;
        Ok(density)
    }

    /// `None` if rounding has spoilt the prior's residuals, as it does beside a tiny sd.
    pub fn on_band(
        band: Arc<Band>,
        ResidualNorms { least, stacked }: ResidualNorms,
        range: Range<f64>,
        setting: NoiseSetting,
    ) -> Option<Self> {
        let half_squares = setting.half_squares(stacked) - 0.5 * band.prior_squares;
        let is_sound = half_squares >= (1.0 - BAND_ROUNDING) * setting.half_squares(least);
        is_sound.then_some(Self { setting, terms: Summands::Band(band), half_squares, range })
    }

    /// The log density less about its value at u = 0, written so that a billion rows cancel nothing.
    pub fn ln(&self, u: f64) -> f64 {
        let u = u.clamp(LOWEST, f64::MAX);
        let cost = self.setting.cost_of_direction;
        let change = (-u).exp_m1();
        let reciprocal = if u < 0.5 { 1.0 + change } else { (-u).exp() };
        let terms = match &self.terms {
            Summands::Axes(directions) => {
                let term = |d: &Direction| {
                    let precision = d.data * reciprocal + d.prior;
                    cost * precision.ln() + d.conflict.powi(2) * (d.prior * change / precision)
                };
                directions.iter().map(term).sum()
            }
            Summands::Band(_) if u.abs() > BAND_LIMIT => f64::INFINITY,
            Summands::Band(band) => {
                let (ln_determinant, squares) = band.determinant_and_squares(reciprocal);
                cost * (ln_determinant + self.setting.flat_directions as f64 * u)
                    - change * change * squares
            }
        };
        self.setting.half_prior(u).ln
            - self.setting.power() * u
            - self.half_squares * change
            - 0.5 * terms
    }

    /// What [`ln`](Self::ln) leaves out.
    pub fn ln_constant(&self) -> f64 {
        let of_prior = match &self.terms {
            Summands::Axes(directions) => directions.iter().map(|d| d.conflict.powi(2)).sum(),
            Summands::Band(band) => band.prior_squares,
        };
        -self.half_squares - 0.5 * of_prior
    }

    /// The derivative of the log density.
    pub fn slope(&self, u: f64) -> f64 {
        let w = (-u.max(LOWEST)).exp();
        let cost = self.setting.cost_of_direction;
        let terms = match &self.terms {
            Summands::Axes(directions) => {
                let term = |d: &Direction| {
                    let precision = d.data * w + d.prior;
                    (cost * d.data + d.conflict.powi(2) * d.prior / precision) * (w / precision)
                };
                directions.iter().map(term).sum()
            }
            Summands::Band(_) if u.abs() > BAND_LIMIT => 0.0,
            Summands::Band(band) => {
                let BandSlopes { d_ln, squares, d_squares } = band.derivatives(w);
                cost * (w * d_ln - self.setting.flat_directions as f64)
                    - w * (w - 1.0) * (2.0 * squares + (w - 1.0) * d_squares)
            }
        };
        self.half_squares * w + 0.5 * terms - self.setting.power()
            + self.setting.half_prior(u).slope
    }

    /// The spacing at which the trapezoid rule is exact to rounding near a mode.
    pub fn step(&self, mode: f64) -> f64 {
        let (directions, share) = match &self.terms {
            Summands::Axes(directions) => (directions.len(), STEP_ON_AXES),
            Summands::Band(band) => (band.share.diagonal.len(), STEP_ON_BAND),
        };
        let of_noise = self.setting.power() - 2.0 * self.setting.half_prior(mode).slope;
        let curvature = of_noise + CURVATURE_OF_DIRECTION * directions as f64;
        (share / (curvature.max(0.0) + CURVATURE_FOR_SKEW).sqrt()).max(LEAST_STEP)
    }

    /// Every local maximum, highest first. An end of the search counts if the density rises there.
    pub fn modes(&self) -> Vec<f64> {
        let first = (self.range.start / SCAN_STEP).floor() as i32;
        let last = (self.range.end / SCAN_STEP).ceil() as i32;
        let mut modes = Vec::new();
        let mut was_rising = true;
        for k in first..=last {
            let u = f64::from(k) * SCAN_STEP;
            let rising = k < last && self.slope(u) > 0.0;
            if was_rising && !rising {
                modes.push(self.bisect(u - SCAN_STEP, u));
            }
            was_rising = rising;
        }
        modes.sort_by(|a, b| self.ln(*b).total_cmp(&self.ln(*a)));
        modes
    }

    fn bisect(&self, mut low: f64, mut high: f64) -> f64 {
        while high - low > self.step(high) {
            let middle = low.midpoint(high);
            if self.slope(middle) > 0.0 {
                low = middle;
            } else {
                high = middle;
            }
        }
        high
    }
}
