//! σ, integrated out of one model at one g.
//!
//! A model that leaves this share of y's sum of squares S has the weight
//! ∫ σ^(−m)·exp(−share·S/2σ²)·p(σ)dσ, where m rows are left by the intercept.

use std::f64::consts::LN_2;

use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use super::interpolate::interpolate;
use crate::error::Result;
use crate::likelihood::{Likelihood, Noise, NoisePrior};
use crate::numerics::marginal::{ln_sum_exp, normalized};
use crate::numerics::optimize::Grid;
use crate::numerics::random::slice;
use crate::posterior::Scale;

/// A prior with no closed form has a table at these steps of −ln share.
const STEP: f64 = 1.0 / 32.0;
const ENTRIES: usize = 2400;

/// Its integrals are over ln σ this far on each side of the rows' and the prior's own values, and
/// down to this far below the peak.
const MARGIN: f64 = 30.0;
const DEPTH: f64 = 30.0;

/// The slice steps that take a node of the integral to a draw.
const DRAW_STEPS: usize = 3;

#[derive(Debug)]
pub(super) struct NoiseIntegral {
    noise: Noise,
    pub rows: f64,
    /// √S
    norm: f64,
    /// Under an inverse-gamma prior: what it adds to the share, the degrees of freedom with its own,
    /// and what turns the share into E(σ²)/S. Where there is no such mean, any positive number keeps
    /// the pattern of zeros.
    added: f64,
    degrees_of_freedom: f64,
    to_variance: f64,
    /// Empty unless the prior has no closed form.
    table: Vec<TableEntry>,
}

#[derive(Debug)]
struct TableEntry {
    ln_weight: f64,
    /// ln E(σ²/S)
    ln_variance: f64,
}

impl NoiseIntegral {
    pub fn new(noise: Noise, rows: f64, norm: f64) -> Result<Self> {
        let (added, degrees_of_freedom) = match noise {
            Noise::Known { .. } => (0.0, f64::INFINITY),
            Noise::Unknown(prior) => (2.0 * prior.scale / norm / norm, 2.0 * prior.shape + rows),
        };
        let to_variance =
            if degrees_of_freedom > 2.0 { (degrees_of_freedom - 2.0).recip() } else { 1.0 };
        let mut integral =
            Self { noise, rows, norm, added, degrees_of_freedom, to_variance, table: Vec::new() };
        if let Noise::Unknown(prior) = noise
            && prior.half.is_some()
        {
            for k in 0..ENTRIES {
                let share = (-STEP * k as f64).exp();
                let grid = integral.grid(prior, share)?;
                let ln_moment = |power: f64| {
                    let term = |&ln_sd: &f64| {
                        integral.ln_density(prior, share, ln_sd) + power * (ln_sd - norm.ln())
                    };
                    ln_sum_exp(grid.nodes.iter().map(term))
                };
                let entry = TableEntry {
                    ln_weight: ln_moment(0.0) + grid.step.ln(),
                    ln_variance: ln_moment(2.0) - ln_moment(0.0),
                };
                integral.table.push(entry);
            }
        }
        Ok(integral)
    }

    /// Whether p(σ²) ∝ 1/σ², under which the weight is share^(−m/2).
    pub fn is_scale_free(&self) -> bool {
        self.noise == Likelihood::<f64>::unknown_variance().noise
    }

    fn ln_density(&self, prior: NoisePrior, share: f64, ln_sd: f64) -> f64 {
        prior.ln_density_of_ln_sd(ln_sd, self.norm * share.sqrt(), self.rows)
    }

    fn grid(&self, prior: NoisePrior, share: f64) -> Result<Grid> {
        let of_rows = (self.norm * (share / self.rows.max(1.0)).sqrt()).ln();
        let of_prior = prior.half.map_or(of_rows, |half| half.scale.ln());
        let range = (of_rows.min(of_prior) - MARGIN, of_rows.max(of_prior) + MARGIN);
        Grid::cover(range, 1.0, DEPTH, |_| 0.0, |ln_sd| Ok(self.ln_density(prior, share, ln_sd)))
    }

    // Kept apart, so that the usual prior's closed form is inlined in the loop over g.
    #[inline(never)]
    fn looked_up(&self, share: f64, field: impl Fn(&TableEntry) -> f64) -> f64 {
        let at = (-share.ln() / STEP).min((ENTRIES - 3) as f64);
        interpolate(|k| field(&self.table[k]), at)
    }

    /// Less [`ln_constant`](Self::ln_constant).
    #[inline]
    pub fn ln_weight(&self, share: f64) -> f64 {
        match self.noise {
            Noise::Known { sd } => -0.5 * share * (self.norm / sd).powi(2),
            Noise::Unknown(_) if !self.table.is_empty() => {
                self.looked_up(share, |entry| entry.ln_weight)
            }
            Noise::Unknown(_) => -0.5 * self.degrees_of_freedom * (share + self.added).ln(),
        }
    }

    pub fn ln_constant(&self) -> f64 {
        match self.noise {
            Noise::Known { sd } => -self.rows * sd.ln(),
            Noise::Unknown(prior) if !self.table.is_empty() => LN_2 + prior.ln_constant(),
            Noise::Unknown(prior) => {
                let shape = 0.5 * self.degrees_of_freedom;
                prior.ln_constant() + libm::lgamma(shape) - shape * (2.0 * self.norm.ln() - LN_2)
            }
        }
    }

    /// Whether [`variance`](Self::variance) is linear in the share, as it is under a closed form.
    pub fn has_linear_variance(&self) -> bool {
        self.table.is_empty()
    }

    /// E(σ²)/S
    #[inline]
    pub fn variance(&self, share: f64) -> f64 {
        match self.noise {
            Noise::Known { sd } => (sd / self.norm).powi(2),
            Noise::Unknown(_) if !self.table.is_empty() => {
                self.looked_up(share, |entry| entry.ln_variance).exp()
            }
            Noise::Unknown(_) => (share + self.added) * self.to_variance,
        }
    }

    /// The order from which σ's moments are infinite.
    pub fn tail_index(&self) -> f64 {
        match self.noise {
            Noise::Known { .. } => f64::INFINITY,
            Noise::Unknown(prior) => prior.tail_index(self.rows),
        }
    }

    /// Draws σ/√S.
    pub fn draw(&self, share: f64, rng: &mut dyn Rng) -> f64 {
        let prior = match self.noise {
            Noise::Known { sd } => return sd / self.norm,
            Noise::Unknown(prior) if !self.table.is_empty() => prior,
            Noise::Unknown(_) => {
                let Self { added, degrees_of_freedom, .. } = *self;
                return Scale {
                    value: ((share + added) / degrees_of_freedom).sqrt(),
                    degrees_of_freedom,
                }
                .draw(rng);
            }
        };
        let ln_density = |ln_sd: f64| self.ln_density(prior, share, ln_sd);
        let nodes = self.grid(prior, share).map(|grid| grid.nodes).unwrap_or_default();
        let weights = normalized(&nodes.iter().map(|&node| ln_density(node)).collect::<Vec<_>>());
        let mut ln_sd =
            WeightedIndex::new(weights).map_or(self.norm.ln(), |choice| nodes[rng.sample(choice)]);
        for _ in 0..DRAW_STEPS {
            ln_sd = slice(ln_sd, 1.0, rng, ln_density);
        }
        ln_sd.exp() / self.norm
    }
}
