//! Makes the equations of several absorbed factors definite.
//!
//! A constant can be added to one factor's effects and taken from another's. So as many effects as
//! there are such directions get a normal prior, which changes nothing that the rows can answer.

use super::system::EffectAt;
use super::{Equations, System};
use crate::inference::summary::Products;

/// With this share added to the diagonal, an effect that the earlier ones span keeps about that much
/// for each of them, and any other keeps far more.
const PROBE: f64 = 1e-12;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pins {
    /// Each with its prior precision.
    effects: Vec<(EffectAt, f64)>,
    /// ln det of the factor of the absorbed effects' own equations.
    pub ln_determinant: f64,
}

impl Pins {
    /// `system` has just the absorbed terms, whose indicators have this rank.
    pub fn find(system: &System, products: &Products, rank: usize) -> Option<Self> {
        let mut diagonal = Vec::new();
        for &term in &system.terms {
            let weight = |level| products.of_level(term, level)[0];
            let effect = |level| (EffectAt { term, level, column: 0 }, weight(level));
            diagonal.extend((0..products.levels(term)).map(effect));
        }
        let factor = |additions: &[(EffectAt, f64)], multiple: f64| {
            let mut equations = system.load(products);
            for &(effect, weight) in additions {
                system.add_to_diagonal(&mut equations, effect, multiple * weight);
            }
            system.eliminate(equations, &vec![None; products.grouped.len()], &[])
        };

        let probed = factor(&diagonal, PROBE)?;
        let kept =
            |&(effect, weight): &(EffectAt, f64)| system.pivot_square(&probed, effect) / weight;
        diagonal.sort_by_cached_key(|effect| kept(effect).to_bits());
        diagonal.truncate(diagonal.len().checked_sub(rank)?);
        let ln_determinant = factor(&diagonal, 1.0)?.ln_determinant;
        Some(Self { effects: diagonal, ln_determinant })
    }

    pub fn add_to(&self, system: &System, equations: &mut Equations) {
        for &(effect, precision) in &self.effects {
            system.add_to_diagonal(equations, effect, precision);
        }
    }
}
