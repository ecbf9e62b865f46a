//! The horseshoe (Carvalho, Polson and Scott 2010): βⱼ ~ N(0, σ²sⱼ²), sⱼ ~ half-Cauchy(τ), and
//! τ ~ half-Cauchy(τ₀). Here a "local" is (sⱼ/τ₀)², and the "global" is (τ/τ₀)².

use ndarray::{Array2, aview_mut1, aview1, s};

use super::slopes::{Slopes, bounded};
use crate::numerics::linalg;
use crate::numerics::random::{Generator, accepts, exponential, normal};
use crate::posterior::draw_gamma;

/// The sd of a proposed step in one ln sⱼ, which has to cross from noise to signal.
const LOCAL_STEP: f64 = 3.0;

/// Passes over the slopes, one at a time, for each draw of them all together.
const SWEEPS: usize = 4;

impl Slopes {
    pub(super) fn locals(&self, scale: f64) -> Vec<f64> {
        self.sds.iter().map(|sd| bounded((sd / scale).powi(2))).collect()
    }

    /// Moves each slope with its local, and returns those.
    pub(super) fn sweep_locals(
        &mut self,
        data: &Array2<f64>,
        scale: f64,
        noise_sd: f64,
        rng: &mut Generator,
    ) -> Vec<f64> {
        let mut sweep = LocalSweep {
            columns: linalg::row_major(&data.slice(s![..-1, ..-1]).t()),
            residuals: self.residuals(data).to_vec(),
            locals: self.locals(scale),
            global: (self.global / scale).powi(2),
            scale,
            noise_sd,
        };
        let (values, _) = self.values_and_sds();
        for _ in 0..SWEEPS {
            sweep.pass(values, rng);
        }
        sweep.locals
    }

    /// The sds and τ, given the slopes.
    pub(super) fn draw_horseshoe_scales(
        &mut self,
        locals: Vec<f64>,
        scale: f64,
        ceiling: f64,
        noise_sd: f64,
        rng: &mut Generator,
    ) {
        let global = (self.global / scale).powi(2);
        let (values, sds) = self.values_and_sds();
        let mut rates = half_cauchy_rate(global, 1.0, rng);
        for ((sd, local), value) in sds.iter_mut().zip(locals).zip(values) {
            let rate = half_cauchy_rate(local, global, rng);
            let square = (*value / (noise_sd * scale)).powi(2);
            *sd = scale * bounded((rate + 0.5 * square) / exponential(rng)).sqrt();
            rates += rate;
        }
        let drawn = bounded(rates / draw_gamma(0.5 * (self.sds.len() + 1) as f64, rng));
        if scale * drawn.sqrt() <= ceiling {
            self.global = scale * drawn.sqrt();
        }
    }
}

struct LocalSweep {
    /// The slopes' columns of the triangle, as rows.
    columns: Array2<f64>,
    residuals: Vec<f64>,
    locals: Vec<f64>,
    global: f64,
    scale: f64,
    noise_sd: f64,
}

impl LocalSweep {
    /// Moves each sⱼ with its own βⱼ integrated out, and then draws that. Given βⱼ, a small sⱼ stays
    /// small.
    fn pass(&mut self, values: &mut [f64], rng: &mut Generator) {
        let Self { columns, residuals, locals, global, scale, noise_sd } = self;
        for (j, (local, value)) in locals.iter_mut().zip(values).enumerate() {
            let column = aview1(&linalg::row(columns, j)[..=j]);
            let squares = column.dot(&column);
            let score =
                (column.dot(&aview1(&residuals[..=j])) + squares * *value) * *scale / *noise_sd;
            let precision = |local: f64| squares * *scale * *scale + local.recip();
            let ln_density = |local: f64| {
                0.5 * (score * score / precision(local) - precision(local).ln())
                    - (*global + local).ln()
            };
            let proposed = bounded(*local * (2.0 * LOCAL_STEP * normal(rng)).exp());
            if accepts(ln_density(proposed) - ln_density(*local), rng) {
                *local = proposed;
            }
            let sd = precision(*local).sqrt().recip();
            let drawn = *noise_sd * *scale * sd * (score * sd + normal(rng));
            aview_mut1(&mut residuals[..=j]).scaled_add(*value - drawn, &column);
            *value = drawn;
        }
    }
}

/// A half-Cauchy s with scale A is s² | ν ~ InvGamma(½, 1/ν), ν ~ InvGamma(½, 1/A²) (Makalic and
/// Schmidt 2016). This draws 1/ν given s² and A².
fn half_cauchy_rate(square: f64, scale_squared: f64, rng: &mut Generator) -> f64 {
    exponential(rng) / (square.recip() + scale_squared.recip())
}
