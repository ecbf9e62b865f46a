//! Finite mixtures of normal distributions.

use super::{Law, Marginal, Normal, Tail, quantile};

#[derive(Debug)]
pub(crate) struct Component {
    pub weight: f64,
    pub mean: f64,
    pub sd: f64,
}

/// A mixture with mean 0 and weights that sum to 1.
#[derive(Debug)]
pub(crate) struct NormalMixture {
    pub components: Vec<Component>,
    /// Given apart, since it may be known exactly, or be infinite, where the components
    /// approximate.
    pub sd: f64,
}

/// The mixture of these normals, whose weights sum to 1. `is_heavy` if its variance is infinite.
pub(crate) fn mix_normals(mut components: Vec<Component>, is_heavy: bool) -> Marginal<f64> {
    let mut mean = 0.0;
    let mut scale = 0.0;
    for part in &components {
        mean += part.weight * part.mean;
        scale += part.weight * part.sd;
    }
    if scale == 0.0 {
        return Marginal::point(mean);
    }
    let mut variance = 0.0;
    for part in &mut components {
        part.mean = (part.mean - mean) / scale;
        part.sd /= scale;
        variance += part.weight * (part.mean * part.mean + part.sd * part.sd);
    }
    let sd = if is_heavy { f64::INFINITY } else { f64::sqrt(variance) };
    Marginal::new(mean, scale, NormalMixture { components, sd })
}

impl Law for NormalMixture {
    fn mean_and_sd(&self) -> (f64, f64) {
        (0.0, self.sd)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        let each = |c: &Component| c.weight * Normal.tail((z - c.mean) / c.sd, tail);
        self.components.iter().map(each).sum::<f64>().min(1.0)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        let live = || self.components.iter().filter(|c| c.weight > 0.0);
        let exponent = |c: &Component| Normal.ln_pdf((z - c.mean) / c.sd);
        let largest = live().map(exponent).fold(f64::MIN, f64::max);
        largest + live().map(|c| c.weight / c.sd * (exponent(c) - largest).exp()).sum::<f64>().ln()
    }

    fn pdf(&self, z: f64) -> f64 {
        self.components.iter().map(|c| c.weight * Normal.pdf((z - c.mean) / c.sd) / c.sd).sum()
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let width = if self.sd.is_finite() { self.sd } else { 1.0 };
        quantile::solve_on_line(self, probability, tail, width * Normal.quantile(probability, tail))
    }
}
