//! The one solver behind every quantile.

use super::{Law, Tail};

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
    let (mut s, mut low, mut high) = (start, f64::NEG_INFINITY, f64::INFINITY);
    for iteration in 0..200 {
        let (mass, density) = tail_and_density(s);
        let excess = -tail.sign() * (mass / probability).ln();
        let newton = s - (excess * mass / density).clamp(-width, width);
        if excess.abs() < 1e-8 {
            // One more step squares the error.
            return if (low..=high).contains(&newton) { newton } else { s };
        }
        *if excess < 0.0 { &mut low } else { &mut high } = s;
        let bracketed = low.is_finite() && high.is_finite();
        // Newton can bounce between two modes for ever, so a long search also bisects.
        let stalled = bracketed && iteration > 8 && iteration % 2 == 0;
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
        (s, width) = (next, 2.0 * width);
    }
    s
}

/// Solves for a law on the whole line, in s = asinh z so that heavy tails are quickly crossed.
pub(super) fn solve_on_line(law: &impl Law, probability: f64, tail: Tail, start: f64) -> f64 {
    let tail_and_density = |s: f64| match s.sinh() {
        z if z.is_finite() => (law.tail(z, tail), law.ln_pdf(z).exp() * s.cosh()),
        z => (f64::from(z.signum() != tail.sign()), 0.0),
    };
    // A tail that is still too heavy at the end of the floats has its quantile beyond them.
    match solve(probability, tail, start.asinh(), 1.0, tail_and_density).sinh() {
        z if z.abs() > 1e307 => z * f64::INFINITY,
        z => z,
    }
}
