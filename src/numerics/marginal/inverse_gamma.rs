//! The inverse-gamma distribution, at any shape.

use statrs::function::gamma::{gamma_lr, gamma_ur};

use super::student::{TINY_SHAPE, ln_gamma_half_step};
use super::{LN_SQRT_2PI, Law, LogLaw, Normal, Tail};

/// From here on statrs' incomplete gamma function loses more digits than Temme's expansion.
const LARGE_SHAPE: f64 = 1e4;

/// Nearer to 0 the closed forms cancel, and a few terms of their series are exact to rounding.
const NEAR_ZERO: f64 = 1e-2;

/// Below this the incomplete gamma function is its series' first term, which at a small shape is far from 0.
const TINY_ARGUMENT: f64 = 1e-14;

/// t = shape/G with G ~ Gamma(shape, 1), so that t is near 1.
#[derive(Debug)]
pub(crate) struct InverseGamma {
    pub shape: f64,
}

/// e⁻ᵘ − 1 + u, which is how far the log density is below its peak for each unit of shape.
fn fall(u: f64) -> f64 {
    if u.abs() > NEAR_ZERO {
        return (-u).exp_m1() + u;
    }
    (3..=8).rev().fold(1.0, |series, k| 1.0 - series * u / f64::from(k)) * u * u / 2.0
}

impl InverseGamma {
    /// Two terms of Temme's (1979) uniform expansion in η, where ½η² = `fall(u)`.
    fn tail_for_large_shape(&self, u: f64, tail: Tail) -> f64 {
        let eta = (2.0 * fall(u)).sqrt().copysign(-u);
        let excess = (-u).exp_m1();
        let (first, second) = if eta.abs() < NEAR_ZERO {
            let first = -1.0 / 3.0 + eta * (1.0 / 12.0 + eta * (-2.0 / 135.0 + eta / 864.0));
            (first, -1.0 / 540.0 - eta / 288.0)
        } else {
            let second = eta.powi(-3) - excess.powi(-3) - excess.powi(-2) - 1.0 / (12.0 * excess);
            (1.0 / excess - 1.0 / eta, second)
        };
        let z = -eta * self.shape.sqrt();
        let correction = Normal.ln_pdf(z).exp() * (first + second / self.shape) / self.shape.sqrt();
        (Normal.tail(z, tail) - tail.sign() * correction).clamp(0.0, 1.0)
    }
}

impl LogLaw for InverseGamma {
    fn moments(&self, power: f64) -> (f64, f64) {
        let a = self.shape;
        let mean_of_t = if a > 1.0 { a / (a - 1.0) } else { f64::INFINITY };
        if power == 1.0 {
            return (mean_of_t, if a > 2.0 { mean_of_t / (a - 2.0).sqrt() } else { f64::INFINITY });
        }
        if a <= 0.5 {
            return (f64::INFINITY, f64::INFINITY);
        }
        let step = ln_gamma_half_step(a - 0.5);
        // The variance of √t as a share of E[t].
        let share = if a > 1.0 { -((-0.5 / (a - 0.5)).ln_1p() - 2.0 * step).exp_m1() } else { 1.0 };
        ((a / (a - 0.5)).sqrt() * (-step).exp(), (mean_of_t * share).sqrt())
    }

    fn tail(&self, u: f64, tail: Tail) -> f64 {
        let g = self.shape * (-u).exp();
        match tail {
            _ if self.shape < TINY_SHAPE => f64::from(tail == Tail::Upper),
            _ if g.is_infinite() => f64::from(tail == Tail::Upper),
            _ if g < TINY_ARGUMENT => {
                let ln_upper = self.shape * (self.shape.ln() - u) - libm::lgamma(self.shape + 1.0);
                if tail == Tail::Upper { ln_upper.exp() } else { -ln_upper.exp_m1() }
            }
            _ if self.shape >= LARGE_SHAPE => self.tail_for_large_shape(u, tail),
            Tail::Lower => gamma_ur(self.shape, g),
            Tail::Upper => gamma_lr(self.shape, g),
        }
    }

    fn ln_pdf(&self, u: f64) -> f64 {
        let a = self.shape;
        let peak = if a < LARGE_SHAPE {
            a * a.ln() - a - libm::lgamma(a)
        } else {
            0.5 * a.ln() - LN_SQRT_2PI - 1.0 / (12.0 * a)
        };
        peak - a * fall(u)
    }

    fn center_and_width(&self) -> (f64, f64) {
        (0.0, self.shape.max(1.0).sqrt().recip())
    }
}
