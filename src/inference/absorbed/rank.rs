//! The number of independent columns among several factors.
//!
//! It is the number of levels less the dimension of the null space: the ways to give the levels
//! effects that sum to 0 in every row. With two factors there is one for each connected part of
//! the panel. With more it is found by [`elimination`](super::elimination), which can fill in.
//! If it does, a few random null vectors show which levels have equal effects in all of them.
//! Merging those leaves the null space as it is, and leaves little to eliminate. Slopes are
//! not exact numbers, so with any it is found from [random null vectors](super::null_space) alone.

use rand::RngExt;

use super::elimination::nullity;
use super::factor::{Factor, connected_parts, starts};
use super::null_space;
use super::sweep::Sweep;
use crate::error::Result;
use crate::numerics::random::fixed_rng;

/// The terms that elimination may handle for each row and factor before levels are merged.
const WORK_FOR_A_ROW: usize = 16;

/// Levels merge if they are this close in each of so many null vectors, whose entries are near 1 in
/// size. Two that differ do so by chance about once in 10²⁴. Two that are equal and are not merged
/// only cost time.
const PROBES: usize = 4;
const EQUAL: f64 = 1e-6;

/// The largest factor is first, and any slopes are orthogonal under these weights.
pub(super) fn rank(factors: &[&Factor], weights: Option<&[f64]>) -> Result<usize> {
    let effects: usize = factors.iter().map(|factor| factor.effects()).sum();
    let has_slopes = factors.iter().any(|factor| !factor.slopes.is_empty());
    let nullity = match factors {
        [only] => effects - only.own_rank(),
        _ if has_slopes => null_space::nullity(factors, weights)?,
        [_, _] => count_parts(factors),
        _ => nullity_of_many(factors)?,
    };
    Ok(effects - nullity)
}

fn count_parts(factors: &[&Factor]) -> usize {
    let parts = connected_parts(factors);
    (0..parts.len()).filter(|&level| parts[level] == level).count()
}

fn nullity_of_many(factors: &[&Factor]) -> Result<usize> {
    let budget = WORK_FOR_A_ROW * factors.len() * factors[0].codes.len();
    if let Some(nullity) = nullity(factors, budget) {
        return Ok(nullity);
    }
    let merged = merged_levels(factors)?;
    let merged: Vec<&Factor> = merged.iter().collect();
    Ok(nullity(&merged, usize::MAX).unwrap_or_default())
}

fn merged_levels(factors: &[&Factor]) -> Result<Vec<Factor>> {
    let starts = starts(factors);
    let sweep = Sweep::new(factors, None)?;
    let mut rng = fixed_rng();
    // Each level's class, among those of its factor.
    let mut classes: Vec<Vec<u32>> = factors.iter().map(|factor| vec![0; factor.levels]).collect();
    for _ in 0..PROBES {
        let effects: Vec<f64> = (0..starts[factors.len()]).map(|_| rng.random()).collect();
        let sum =
            |row| factors.iter().zip(&starts).map(|(f, start)| effects[start + f.level(row)]).sum();
        let sums: Vec<f64> = (0..factors[0].codes.len()).map(sum).collect();
        let solved = sweep.solve(&sums)?;
        let found = sweep.effects_of(&solved);
        // The solver's effects give the same sums, so the difference is a null vector.
        for (term, own) in classes.iter_mut().enumerate() {
            let difference =
                |level: usize| effects[starts[term] + level] - found[starts[term] + level];
            let differences: Vec<f64> = (0..own.len()).map(difference).collect();
            split(own, &differences);
        }
    }
    let merge = |(factor, own): (&&Factor, &Vec<u32>)| {
        Factor::renumbered(factor.codes.iter().map(|&code| own[code as usize]).collect(), own.len())
    };
    Ok(factors.iter().zip(&classes).map(merge).collect())
}

/// Parts each class where its members' values differ.
fn split(classes: &mut [u32], values: &[f64]) {
    let mut order: Vec<usize> = (0..classes.len()).collect();
    order.sort_by(|&a, &b| classes[a].cmp(&classes[b]).then(values[a].total_cmp(&values[b])));
    let before = classes.to_vec();
    let mut class = 0;
    let mut first = order[0];
    for level in order {
        if before[level] != before[first] || values[level] - values[first] > EQUAL {
            class += 1;
            first = level;
        }
        classes[level] = class;
    }
}
