//! A weighted mixture of any distributions.

use super::{Law, Marginal, Tail, quantile};
use crate::numerics::linalg::{norm, times};

/// A part's quantile may be infinite, and a search has to start within the floats.
const FURTHEST_START: f64 = 1e300;

/// The parts are standardised together, and their weights are positive and sum to 1.
#[derive(Debug)]
struct Blend {
    parts: Vec<(f64, Marginal<f64>)>,
    mean: f64,
    sd: f64,
}

/// The mixture of these parts, of which at least one has a positive weight.
pub(crate) fn blend(parts: impl IntoIterator<Item = (f64, Marginal<f64>)>) -> Marginal<f64> {
    let mut parts: Vec<_> = parts.into_iter().filter(|&(weight, _)| weight > 0.0).collect();
    if parts.len() == 1 {
        let (_, only) = parts.remove(0);
        return only;
    }
    let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
    // Taken about one of them, so that a large common part costs no digits.
    let (_, Marginal { location: first, .. }) = parts[0];
    let offsets = parts.iter().map(|(weight, part)| weight / total * (part.location - first));
    let location = first + offsets.sum::<f64>();

    // The scale is a geometric mean, which a far part of little weight does not sway.
    let mut ln = 0.0;
    let mut counted = 0.0;
    for (weight, part) in &parts {
        let size = part.scale.hypot(part.location - location);
        if size > 0.0 {
            ln += weight * size.ln();
            counted += weight;
        }
    }
    if counted == 0.0 {
        return Marginal::point(location);
    }
    let scale = (ln / counted).exp();
    for (weight, part) in &mut parts {
        *weight /= total;
        part.location = (part.location - location) / scale;
        part.scale /= scale;
    }
    let mean: f64 = parts.iter().map(|(weight, part)| weight * part.mean()).sum();
    let terms = parts.iter().map(|(w, part)| times(w.sqrt(), part.sd().hypot(part.mean() - mean)));
    let sd = if mean.is_finite() { norm(&terms.collect::<Vec<_>>()) } else { f64::INFINITY };
    Marginal::new(location, scale, Blend { parts, mean, sd })
}

/// ln Σ exp(term)
pub(crate) fn ln_sum_exp(terms: impl IntoIterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().into_iter().fold(f64::NEG_INFINITY, f64::max);
    if largest.is_infinite() {
        return largest;
    }
    largest + terms.into_iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// Weights that sum to 1, from their logarithms up to a constant.
pub(crate) fn normalized(ln_weights: &[f64]) -> Vec<f64> {
    let total = ln_sum_exp(ln_weights.iter().copied());
    ln_weights.iter().map(|ln| (ln - total).exp()).collect()
}

impl Law for Blend {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.mean, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        self.parts.iter().map(|(weight, part)| weight * part.tail(z, tail)).sum::<f64>().min(1.0)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let terms = self.parts.iter().map(|(weight, part)| weight.ln() + part.ln_pdf(z));
        ln_sum_exp(terms.collect::<Vec<_>>())
    }

    fn pdf(&self, z: f64) -> f64 {
        self.parts.iter().map(|(weight, part)| weight * part.pdf(z)).sum()
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let heaviest = self.parts.iter().max_by(|(a, _), (b, _)| a.total_cmp(b));
        let start = heaviest.map_or(0.0, |(_, part)| part.tail_quantile(probability, tail));
        quantile::solve_on_line(
            self,
            probability,
            tail,
            start.clamp(-FURTHEST_START, FURTHEST_START),
        )
    }
}
