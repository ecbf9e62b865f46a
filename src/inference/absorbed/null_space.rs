//! The ways to change the effects of several factors that change no row.
//!
//! Random effects give the rows some sums, and the solver finds effects with the same sums. The
//! difference is a random null vector.

use ndarray::{Array2, Axis, aview1, concatenate, s};
use rand::Rng;

use super::factor::{Factor, connected_parts, starts, sums};
use super::gradients::LANES;
use super::sweep::sweep_columns;
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::random::{fixed_rng, normal};

/// The entries of a null vector are near 1 in size, and the solver's error is far below this.
const SOLVER_ERROR: f64 = 1e-4;

/// With this many vectors more than their space's dimension, chance hides none of it.
const SPARE_VECTORS: usize = 2;
const FIRST_VECTORS: usize = 4;

/// So many null vectors, as columns. The largest factor is first.
fn null_vectors(
    factors: &[&Factor],
    weights: Option<&[f64]>,
    count: usize,
    rng: &mut dyn Rng,
) -> Result<Array2<f64>> {
    let starts = starts(factors);
    let effects = starts[factors.len()];
    let mut vectors = Array2::from_shape_simple_fn((count, effects), || normal(rng));
    for mut some in vectors.axis_chunks_iter_mut(Axis(0), LANES) {
        let mut columns: Vec<Vec<f64>> =
            some.rows().into_iter().map(|own| sums(factors, own)).collect();
        let found = sweep_columns(factors, weights, &mut columns, &|_, _| Ok(()))?;
        for (mut vector, found) in some.rows_mut().into_iter().zip(found) {
            vector -= &aview1(&found);
        }
    }
    Ok(vectors.reversed_axes())
}

/// The dimension of the null space, for factors whose slopes are orthogonal under these weights.
///
/// A null vector is also one within each connected part of the panel. So the vectors need only
/// outnumber the dimension of each part's, which is seldom more than a few.
pub(super) fn nullity(factors: &[&Factor], weights: Option<&[f64]>) -> Result<usize> {
    let starts = starts(factors);
    let parts = parts_of_effects(factors);
    // An effect whose column is 0 is a null vector by itself.
    let mut has_column = vec![false; parts.len()];
    for (factor, start) in factors.iter().zip(&starts) {
        for row in 0..factor.codes.len() {
            for (effect, entry) in factor.entries(row) {
                has_column[start + effect] |= entry != 0.0;
            }
        }
    }
    let mut effects: Vec<usize> = (0..parts.len()).filter(|&k| has_column[k]).collect();
    effects.sort_by_key(|&effect| parts[effect]);

    let mut rng = fixed_rng();
    let mut vectors = null_vectors(factors, weights, FIRST_VECTORS, &mut rng)?;
    loop {
        let in_parts = effects.chunk_by(|&a, &b| parts[a] == parts[b]);
        let ranks: Vec<usize> =
            in_parts.map(|own| rank(linalg::gather(vectors.view(), own))).collect();
        if ranks.iter().all(|rank| rank + SPARE_VECTORS <= vectors.ncols()) {
            return Ok(parts.len() - effects.len() + ranks.iter().sum::<usize>());
        }
        check::allocation(parts.len(), 2 * vectors.ncols())?;
        let more = null_vectors(factors, weights, vectors.ncols(), &mut rng)?;
        vectors = concatenate![Axis(1), vectors, more];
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
