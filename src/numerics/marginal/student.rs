//! Student's t, at any number of degrees of freedom.
//!
//! statrs' own loses digits from about 10⁵ degrees of freedom, and its quantile can hang.

use std::f64::consts::PI;

use statrs::function::beta::beta_reg;

use super::{LN_SQRT_2PI, Law, Normal, Tail, quantile};

/// From here on the large-ν expansion is more accurate than the incomplete beta function.
const MANY_DEGREES: f64 = 2000.0;

/// From here on it is as accurate and far quicker, while ln(1 + z²/ν) is below this.
const SOME_DEGREES: f64 = 30.0;
const NEAR_TAIL: f64 = 0.6;

/// Beside the square of a larger ratio, which may overflow, 1 is nothing.
const HUGE_RATIO: f64 = 1e100;

/// At a smaller shape, all but a share below rounding of the mass lies beyond the floats.
pub(super) const TINY_SHAPE: f64 = 1e-20;

/// Past this w, e⁻ʷ is below rounding, and the first term of a series in it is the whole.
const FAR_TAIL: f64 = 40.0;

/// From this shape on, four terms of the asymptotic series of ln Γ are exact to rounding.
const ASYMPTOTIC_SHAPE: f64 = 30.0;

#[derive(Clone, Debug)]
pub(crate) struct StudentT {
    pub degrees_of_freedom: f64,
}

impl StudentT {
    /// ln(1 + z²/ν), without overflow.
    fn ln_kernel(&self, z: f64) -> f64 {
        let ratio = z.abs() / self.degrees_of_freedom.sqrt();
        if ratio < HUGE_RATIO {
            (ratio * ratio).ln_1p()
        } else {
            2.0 * z.abs().ln() - self.degrees_of_freedom.ln()
        }
    }

    /// P(|T| > |z|), which is the incomplete beta function I(ν/2, ½) at e⁻ʷ, w = ln(1 + z²/ν).
    fn both_tails(&self, z: f64) -> f64 {
        let a = self.degrees_of_freedom / 2.0;
        let w = self.ln_kernel(z);
        if a < TINY_SHAPE {
            1.0
        } else if w > FAR_TAIL {
            (ln_gamma_half_step(a) - a * w).exp() / (PI * a).sqrt()
        } else if self.degrees_of_freedom >= MANY_DEGREES
            || self.degrees_of_freedom >= SOME_DEGREES && w < NEAR_TAIL
        {
            both_tails_for_large(a, w)
        } else if z * z < self.degrees_of_freedom.min(1.0) {
            1.0 - beta_reg(0.5, a, -(-w).exp_m1())
        } else {
            beta_reg(a, 0.5, (-w).exp())
        }
    }
}

/// The tails are ∫ exp(−(a − ¼)v)·(2 sinh ½v)^(−½) dv / B(a, ½) from w up. Expanding the sinh in
/// powers of v turns that into incomplete gamma functions Γ(2k + ½, (a − ¼)w), as in
/// DiDonato and Morris (1992).
fn both_tails_for_large(a: f64, w: f64) -> f64 {
    const SERIES: [f64; 7] = [
        -1.0 / 48.0,
        1.0 / 2560.0,
        -61.0 / 7_741_440.0,
        1261.0 / 7_431_782_400.0,
        -79.0 / 20_761_804_800.0,
        66_643.0 / 761_775_532_277_760.0,
        -16_820_653.0 / 8_227_175_748_599_808_000.0,
    ];
    let rate = a - 0.25;
    // `gamma` is Γ(order, rate·w)/√π and `power` is its next increment, both over rate^(order − ½).
    let mut order = 0.5;
    let mut gamma = libm::erfc((rate * w).sqrt());
    let mut power = (rate * w / PI).sqrt() * (-rate * w).exp();
    let mut sum = gamma;
    let per_rate = rate.recip();
    for coefficient in SERIES {
        for _ in 0..2 {
            gamma = (order * gamma + power) * per_rate;
            power *= w;
            order += 1.0;
        }
        sum += coefficient * gamma;
    }
    sum * ln_gamma_half_step(a).exp() * (a / rate).sqrt()
}

/// ln Γ(a + ½) − ln Γ(a) − ½ ln a, without the cancellation at large a.
pub(super) fn ln_gamma_half_step(a: f64) -> f64 {
    if a < ASYMPTOTIC_SHAPE {
        return libm::lgamma(a + 0.5) - libm::lgamma(a) - 0.5 * a.ln();
    }
    let x = a.powi(-2);
    (-1.0 / 8.0 + x * (1.0 / 192.0 + x * (-1.0 / 640.0 + x * 17.0 / 14336.0))) / a
}

impl Law for StudentT {
    fn mean_and_sd(&self) -> (f64, f64) {
        let nu = self.degrees_of_freedom;
        (0.0, if nu > 2.0 { (nu / (nu - 2.0)).sqrt() } else { f64::INFINITY })
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let beyond = 0.5 * self.both_tails(z);
        if z * tail.sign() > 0.0 { beyond } else { 1.0 - beyond }
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let a = self.degrees_of_freedom / 2.0;
        ln_gamma_half_step(a) - LN_SQRT_2PI - (a + 0.5) * self.ln_kernel(z)
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        if probability == 0.5 {
            return 0.0;
        }
        let start = Normal.quantile(probability, Tail::Upper);
        tail.sign() * quantile::solve_on_line(self, probability, Tail::Upper, start)
    }
}

/// How many times as wide as the normal's a Student-t's 95% interval is.
pub(crate) fn student_excess(degrees_of_freedom: f64) -> f64 {
    const TAIL: f64 = 0.025;
    if degrees_of_freedom.is_infinite() {
        return 1.0;
    }
    StudentT { degrees_of_freedom }.quantile(TAIL, Tail::Upper) / Normal.quantile(TAIL, Tail::Upper)
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_expansion_is_the_incomplete_beta_function_wherever_it_is_used() {
        for nu in [SOME_DEGREES, 45.5, 100.0, 400.0] {
            for step in 1..=30 {
                let w = NEAR_TAIL * f64::from(step) / 30.0;
                let expected = beta_reg(nu / 2.0, 0.5, (-w).exp());
                let found = both_tails_for_large(nu / 2.0, w);
                assert!((found / expected - 1.0).abs() < 1e-11, "{found} at {w} for {nu}");
            }
        }
    }
}
