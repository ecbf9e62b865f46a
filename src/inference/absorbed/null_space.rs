//! The ways to change the effects of several factors that change no row.
//!
//! Random effects give the rows some sums, and a solver finds effects with the same sums. The
//! difference is a random null vector. Its entries for the first factor follow from those for the
//! others, so only those are kept.

use ndarray::{Array2, Axis, aview1, concatenate, s};
use rand::Rng;

use super::factor::{Factor, connected_parts, sums};
use super::gradients::{LANES, Lanes};
use super::reduced::Reduced;
use super::sweep::Sweep;
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::random::{fixed_rng, normal};

/// The entries of a null vector are near 1 in size, and a solver's error is far below this.
const SOLVER_ERROR: f64 = 1e-4;
const TOLERANCE: f64 = 1e-8;

/// With this many vectors more than their space's dimension, chance hides none of it.
const SPARE_VECTORS: usize = 2;

struct NullVectors<'a> {
    factors: &'a [&'a Factor],
    weights: Option<&'a [f64]>,
    reduced: Reduced,
}

impl NullVectors<'_> {
    /// So many, as columns. The count is a multiple of the lanes.
    fn draw(&self, count: usize, rng: &mut dyn Rng) -> Result<Array2<f64>> {
        let effects: usize = self.factors[1..].iter().map(|factor| factor.effects()).sum();
        check::allocation(effects, 2 * count)?;
        let mut vectors = Array2::zeros((effects, count));
        for mut some in vectors.axis_chunks_iter_mut(Axis(1), LANES) {
            let random: Vec<Lanes> =
                (0..effects).map(|_| [(); LANES].map(|()| normal(rng))).collect();
            match self.reduced.null_part(random.clone(), TOLERANCE) {
                Some(found) => some.assign(&Array2::from(found)),
                None => some.assign(&self.where_weakly_linked(Array2::from(random))?),
            }
        }
        Ok(vectors)
    }

    fn where_weakly_linked(&self, mut vectors: Array2<f64>) -> Result<Array2<f64>> {
        let sweep = Sweep::new(self.factors, self.weights)?;
        for mut vector in vectors.columns_mut() {
            let found = sweep.remove_effects(&mut sums(&self.factors[1..], vector.view()))?;
            vector -= &aview1(&found[self.factors[0].effects()..]);
        }
        Ok(vectors)
    }
}

/// The dimension of the null space, for factors whose slopes are orthogonal under these weights. The
/// largest is first.
///
/// A null vector is also one within each connected part of the panel. So the vectors need only
/// outnumber the dimension of each part's, which is seldom more than a few.
pub(super) fn nullity(factors: &[&Factor], weights: Option<&[f64]>) -> Result<usize> {
    // An effect whose column is 0 is a null vector by itself.
    let without_column: usize =
        factors.iter().map(|factor| factor.effects() - factor.own_rank()).sum();
    let has_column: Vec<bool> =
        factors[1..].iter().flat_map(|factor| factor.has_columns()).collect();
    let parts = &parts_of_effects(factors)[factors[0].effects()..];
    let mut effects: Vec<usize> = (0..parts.len()).filter(|&k| has_column[k]).collect();
    effects.sort_by_key(|&effect| parts[effect]);

    let source = NullVectors { factors, weights, reduced: Reduced::new(factors, weights) };
    let mut rng = fixed_rng();
    let mut vectors = source.draw(LANES, &mut rng)?;
    loop {
        let in_parts = effects.chunk_by(|&a, &b| parts[a] == parts[b]);
        let ranks: Vec<usize> =
            in_parts.map(|own| rank(linalg::gather(vectors.view(), own))).collect();
        if ranks.iter().all(|rank| rank + SPARE_VECTORS <= vectors.ncols()) {
            return Ok(without_column + ranks.iter().sum::<usize>());
        }
        vectors = concatenate![Axis(1), vectors, source.draw(vectors.ncols(), &mut rng)?];
    }
}

/// For each effect, a number that it shares with those that rows join it to.
fn parts_of_effects(factors: &[&Factor]) -> Vec<usize> {
    let mut of_levels = connected_parts(factors).into_iter();
    let mut parts = Vec::new();
    for factor in factors {
        for part in of_levels.by_ref().take(factor.levels) {
            parts.extend(std::iter::repeat_n(part, factor.size()));
        }
    }
    parts
}

/// By Gram and Schmidt's method, with the longest row first.
fn rank(mut rows: Array2<f64>) -> usize {
    let width = rows.ncols();
    for rank in 0..width {
        let lengths = rows.rows().into_iter().map(linalg::norm).enumerate();
        let longest = lengths.max_by(|(_, a), (_, b)| a.total_cmp(b));
        let Some((place, length)) = longest.filter(|&(_, length)| length > SOLVER_ERROR) else {
            return rank;
        };
        let direction = (&rows.slice(s![place, ..]) / length).to_vec();
        for row in linalg::entries_mut(&mut rows).chunks_exact_mut(width) {
            linalg::subtract_multiple(row, linalg::dot(row, &direction), &direction);
        }
    }
    width
}
