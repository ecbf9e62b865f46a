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
    /// `system` has just the absorbed terms, whose columns have this rank.
    pub fn find(system: &System, products: &Products, rank: usize) -> Option<Self> {
        // An effect whose column is 0 is pinned in any case.
        let or_one = |(effect, weight)| (effect, if weight > 0.0 { weight } else { 1.0 });
        let of_terms = system.terms.iter().flat_map(|&term| diagonal_of(products, term));
        let mut diagonal: Vec<(EffectAt, f64)> = of_terms.map(or_one).collect();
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

/// Each of a term's effects, and the sum of squares of its column.
pub(crate) fn diagonal_of(
    products: &Products,
    term: usize,
) -> impl Iterator<Item = (EffectAt, f64)> {
    let size = products.size(term);
    (0..products.levels(term) * size).map(move |k| {
        let column = k % size;
        (EffectAt { term, level: k / size, column }, products.grouped[term][[k, column]])
    })
}
