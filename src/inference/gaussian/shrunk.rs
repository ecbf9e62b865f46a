//! Slopes that are N(0, sdⱼ²) given scales that are learned: ridge, the lasso and the horseshoe.
//!
//! The prior is stacked on a triangle by reflections, so scales of any size keep QR's accuracy.
//!
//! The lasso is Park and Casella's (2008), and the horseshoe Carvalho, Polson and Scott's (2010).

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use ndarray::{Array2, s};

use super::{Standardized, Whitening};
use crate::error::{Error, Result, check};
use crate::likelihood::Noise;
use crate::model::{GlobalScale, LaplacePrior, Model, Shrinkage, ShrinkagePrior};
use crate::numerics::linalg::{self, Factor};
use crate::posterior::check_residual_rows;
use crate::statistics::{Centered, Statistics};

/// The rows that are whitened by have a ridge prior of this many σ, so that any columns have a factor.
const REFERENCE_SD: f64 = 1e4;

/// This share of each diagonal entry is added to cross-products that may be singular.
const ROUNDING: f64 = 1e-13;

/// The law of the slopes' sds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ScaleLaw {
    /// All are τ, which is half-Cauchy.
    Ridge { scale: f64 },
    /// Each variance is Exp(λ²/2). λ is fixed, or else λ² is gamma.
    Lasso { lambda: f64, gamma: Option<GammaLaw> },
    /// Each is half-Cauchy(τ), and τ is half-Cauchy up to a ceiling.
    Horseshoe { scale: f64, ceiling: f64 },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GammaLaw {
    pub shape: f64,
    pub rate: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Shrunk {
    pub centered: Centered,
    pub standardized: Standardized,
    pub law: ScaleLaw,
    /// Whether the sds are multiples of σ.
    pub is_relative: bool,
    /// The number of directions that the slopes' columns span.
    pub rank: usize,
    /// Those fit y exactly, so that only the prior tells σ from 0.
    pub is_saturated: bool,
    /// The rows' own triangle, for a model with no terms and no working weights.
    pub own: Triangle,
}

/// The triangle of the intercept, the standardised columns and y about its mean.
#[derive(Clone, Debug)]
pub(crate) struct Triangle {
    /// The intercept's row, which is empty without one.
    pub level: Vec<f64>,
    pub slopes: Array2<f64>,
}

impl Shrunk {
    /// Refuses rows that would leave the posterior of σ improper.
    pub fn new(model: &Model, shrinkage: &Shrinkage, statistics: &Statistics) -> Result<Self> {
        let centered = Centered::new(statistics);
        let is_relative = shrinkage.prior.is_relative_to_noise();
        let scales = if is_relative && shrinkage.prior.is_local() {
            centered.scales_in_noise(shrinkage.scaling, statistics)?
        } else {
            centered.scales(shrinkage.scaling, statistics)?
        };
        let standardized = Standardized::new(&centered, scales, shrinkage);
        let spectrum = centered.spectrum(&centered.unit_scales())?;
        let rank = spectrum.values.len();
        let is_saturated = spectrum.residual == 0.0;
        check_noise(
            statistics, &centered, model.likelihood.noise, rank, is_saturated, is_relative,
        )?;

        let slopes = standardized.triangle(centered.scaled(&vec![1.0; centered.slopes()]).view());
        let mut level = Vec::new();
        if centered.first == 1 {
            level.push(centered.root_weight);
            level.resize(slopes.ncols() + 1, 0.0);
        }
        let size = linalg::norm(slopes.slice(s![.., ..-1]));
        let rows = centered.degrees_of_freedom;
        let law = match shrinkage.prior {
            ShrinkagePrior::Ridge => {
                let scale = if size > 0.0 { rows.max(1.0).sqrt() / size } else { 1.0 };
                ScaleLaw::Ridge { scale: scale * model.prior_width }
            }
            ShrinkagePrior::Lasso(prior) => lasso_law(prior, statistics.rows(), model.prior_width)?,
            ShrinkagePrior::Horseshoe(scale) => {
                let is_cut = rank as f64 >= rows && rows > 0.0 && model.known_noise_sd().is_none();
                let columns = ColumnSizes { count: standardized.len() as f64, size, rows };
                horseshoe_law(scale, &columns, is_cut, model.prior_width)?
            }
        };
        let own = Triangle { level, slopes };
        Ok(Self { centered, standardized, law, is_relative, rank, is_saturated, own })
    }

    /// It leads with the intercept and exchanges no columns, which [`triangle`](Self::triangle) needs.
    pub fn whitening(&self, known_sd: Option<f64>) -> Whitening {
        let Centered { first, root_weight, response_mean, norms, .. } = &self.centered;
        let mut factor = Factor::empty(first + norms.len());
        factor.r[[0, 0]] = *root_weight;
        let slopes = self.centered.scaled(&vec![1.0; norms.len()]);
        factor.r.slice_mut(s![*first.., *first..]).assign(&slopes);
        let rows = self.centered.tally.rows.max(1.0);
        factor.add_rows(norms.len(), |j, row| {
            row[first + j] =
                if norms[j] > 0.0 { norms[j] / rows.sqrt() / REFERENCE_SD } else { 1.0 };
        });
        factor.frame = self.centered.frame.clone();
        factor.frame.origin[first + norms.len()] = *response_mean;
        let unexplained =
            if self.is_saturated { self.centered.response_norm() } else { factor.residual_norm() };
        let unit = if unexplained > 0.0 { unexplained / rows.sqrt() } else { 1.0 };
        Whitening::of_factor(factor, known_sd.unwrap_or(unit))
    }

    /// From the whitened cross-products that the terms leave.
    pub fn triangle(&self, left: &Array2<f64>, whitening: &Whitening) -> Option<Triangle> {
        let mut products = left.clone();
        let floor = ROUNDING * ROUNDING;
        products
            .diag_mut()
            .mapv_inplace(|entry| entry.max(floor) * (1.0 + ROUNDING * left.nrows() as f64));
        if self.rank < self.centered.slopes() {
            products.diag_mut().mapv_inplace(|entry| entry + ROUNDING);
        }
        let r = linalg::cholesky(products)?.dot(&whitening.triangle());
        let first = self.centered.first;
        let mut level = Vec::new();
        if first == 1 {
            let y = r.ncols() - 1;
            level.push(r[[0, 0]]);
            level.extend(self.standardized.columns(r.slice(s![..1, 1..y])));
            level.push(r[[0, y]]);
        }
        Some(Triangle { level, slopes: self.standardized.triangle(r.slice(s![first.., first..])) })
    }

    /// The coefficients in the centred frame, with the intercept's about y's mean, from the
    /// intercept's and the shrunk ones.
    pub fn write_centered(&self, solved: &[f64], centered: &mut [f64]) {
        let first = self.centered.first;
        centered[..first].copy_from_slice(&solved[..first]);
        self.standardized.write_slopes(&solved[first..], &mut centered[first..]);
    }

    /// The log density of the logarithms of the global scale, if it is learned, and of the local sds.
    pub fn ln_prior(&self, global: &[f64], ln_sds: &[f64]) -> f64 {
        let ln_half_cauchy = |ln: f64, ln_scale: f64| -(PI * (ln - ln_scale).cosh()).ln();
        match self.law {
            ScaleLaw::Ridge { scale } => ln_half_cauchy(global[0], scale.ln()),
            ScaleLaw::Horseshoe { ceiling, .. } if global[0] > ceiling.ln() => f64::NEG_INFINITY,
            ScaleLaw::Horseshoe { scale, ceiling } => {
                let locals: f64 = ln_sds.iter().map(|&ln| ln_half_cauchy(ln, global[0])).sum();
                let mass = (ceiling / scale).atan() / FRAC_PI_2;
                locals + ln_half_cauchy(global[0], scale.ln()) - mass.ln()
            }
            ScaleLaw::Lasso { lambda, gamma } => {
                let ln_lambda = global.first().copied().unwrap_or(lambda.ln());
                let of_sd =
                    |ln: &f64| 2.0 * (ln + ln_lambda) - 0.5 * (2.0 * (ln + ln_lambda)).exp();
                let of_lambda = gamma.map_or(0.0, |GammaLaw { shape, rate }| {
                    let ln_scaled = rate.ln() + 2.0 * ln_lambda;
                    LN_2 + shape * ln_scaled - ln_scaled.exp() - libm::lgamma(shape)
                });
                of_lambda + ln_sds.iter().map(of_sd).sum::<f64>()
            }
        }
    }
}

fn check_noise(
    statistics: &Statistics,
    centered: &Centered,
    noise: Noise,
    rank: usize,
    is_saturated: bool,
    is_relative: bool,
) -> Result<()> {
    let Noise::Unknown(prior) = noise else { return Ok(()) };
    check_residual_rows(prior, statistics, centered.degrees_of_freedom)?;
    // Near σ = 0 the density of ln σ goes as σ to minus this power. At a power of 0, the prior of
    // slopes that scale with σ still makes it fall.
    let power = 2.0 * prior.shape + centered.degrees_of_freedom - rank as f64;
    let falls = power < 0.0 || power == 0.0 && is_relative && centered.response_norm() > 0.0;
    if prior.scale == 0.0 && is_saturated && !falls { Err(Error::PerfectFit) } else { Ok(()) }
}

fn lasso_law(prior: Option<LaplacePrior>, rows: f64, width: f64) -> Result<ScaleLaw> {
    let positive = |name, value: f64| check::POSITIVE.scalar(name, value);
    let fixed = |lambda: f64| ScaleLaw::Lasso { lambda: lambda / width, gamma: None };
    let learned = |shape: f64, rate: f64| ScaleLaw::Lasso {
        lambda: 1.0,
        gamma: Some(GammaLaw { shape, rate: rate * width * width }),
    };
    Ok(match prior {
        Some(LaplacePrior::Scale(scale)) => fixed(positive("scale", scale)?.recip()),
        Some(LaplacePrior::Lambda(lambda)) => fixed(positive("lambda", lambda)?),
        Some(LaplacePrior::GammaOnLambdaSquared { shape, rate }) => {
            learned(positive("shape", shape)?, positive("rate", rate)?)
        }
        // λ is then half-normal, with the root of the rows as its scale.
        None => learned(0.5, 0.5 / rows),
    })
}

/// The standardised columns' number and joint norm, and the rows that are left to them.
struct ColumnSizes {
    count: f64,
    size: f64,
    rows: f64,
}

/// One effect is expected for this share of the rows. Where τ is cut off, it is at twice that.
const EFFECTS_A_ROW: f64 = 0.1;

fn horseshoe_law(
    given: GlobalScale,
    columns: &ColumnSizes,
    is_cut: bool,
    width: f64,
) -> Result<ScaleLaw> {
    let &ColumnSizes { count, size, rows } = columns;
    // The τ at which the prior expects this many effects (Piironen and Vehtari 2017).
    let scale_for = |effects: f64| {
        if size > 0.0 { effects / (count - effects).max(0.0) / (size / count.sqrt()) } else { 1.0 }
    };
    let mut most_effects = 2.0 * EFFECTS_A_ROW * rows;
    let scale = match given {
        GlobalScale::Automatic => scale_for((EFFECTS_A_ROW * rows).min(0.5 * count)),
        GlobalScale::ExpectedEffects(effects) => {
            check::PROBABILITY
                .scalar("the expected effects' share of the slopes", effects / count)?;
            most_effects = most_effects.max(2.0 * effects);
            scale_for(effects)
        }
        GlobalScale::Fixed(scale) => check::POSITIVE.scalar("global_scale", scale)?,
    };
    let ceiling = if is_cut { scale_for(most_effects) } else { f64::INFINITY };
    Ok(ScaleLaw::Horseshoe { scale: scale * width, ceiling })
}
