//! The one solver behind every quantile.

use super::{Law, Tail};

/// Enough to double a step across the floats' range in asinh, and then to bisect to the last bit.
const MAX_ITERATIONS: usize = 200;

/// Once the tail is right to this share, one more Newton step squares the error.
const NEAR_ENOUGH: f64 = 1e-8;

/// Newton can bounce between two modes for ever, so after this many steps every other one bisects.
const NEWTON_ALONE: usize = 8;

/// A tail that is still too heavy here has its quantile beyond the floats.
const END_OF_FLOATS: f64 = 1e307;

/// Finds the s at which a tail has this probability, given s ↦ (tail, density).
///
/// Newton's method on the logarithm of the tail, kept inside a bracket. Steps start no longer than
/// `width`, and may double until the root is bracketed.
pub(super) fn solve(
    probability: f64,
    tail: Tail,
    start: f64,
    mut width: f64,
    tail_and_density: impl Fn(f64) -> (f64, f64),
) -> f64 {
    let mut s = start;
    let mut low = f64::NEG_INFINITY;
    let mut high = f64::INFINITY;
    for iteration in 0..MAX_ITERATIONS {
        let (mass, density) = tail_and_density(s);
        let excess = -tail.sign() * (mass / probability).ln();
        let newton = s - (excess * mass / density).clamp(-width, width);
        if excess.abs() < NEAR_ENOUGH {
            return if (low..=high).contains(&newton) { newton } else { s };
        }
        if excess < 0.0 {
            low = s;
        } else {
            high = s;
        }
        let bracketed = low.is_finite() && high.is_finite();
        let stalled = bracketed && iteration > NEWTON_ALONE && iteration % 2 == 0;
        let next = if low < newton && newton < high && !stalled {
            newton
        } else if bracketed {
            low.midpoint(high)
        } else {
            s - width.copysign(excess)
        };
        if next == s {
            break;
        }
        s = next;
        width *= 2.0;
    }
    s
}

/// Solves for a law on the whole line, in s = asinh z so that heavy tails are quickly crossed.
pub(super) fn solve_on_line(law: &impl Law, probability: f64, tail: Tail, start: f64) -> f64 {
    let tail_and_density = |s: f64| match s.sinh() {
        z if z.is_finite() => (law.tail(z, tail), law.pdf(z) * s.cosh()),
        z => (f64::from(z.signum() != tail.sign()), 0.0),
    };
    match solve(probability, tail, start.asinh(), 1.0, tail_and_density).sinh() {
        z if z.abs() > END_OF_FLOATS => z * f64::INFINITY,
        z => z,
    }
}
