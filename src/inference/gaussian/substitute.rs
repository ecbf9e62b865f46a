//! Means, draws and variances of the effects, from the factor of the equations.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::{Array2, aview1, s};

use super::system::EffectAt;
use super::{Eliminated, System};
use crate::numerics::linalg;

/// A root of the covariance of the unknowns, over σ².
#[derive(Clone, Debug)]
pub(crate) struct Root {
    /// The fronts' factor. It is empty if the effects are not asked about.
    fronts: Vec<f64>,
    /// A row for each of the corner's effects, if those are, and for each dense unknown.
    pub corner: Array2<f64>,
}

/// A linear function of the unknowns, as the weights of independent standard normals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Loadings {
    /// Those of a few among many, by rising number.
    pub sparse: Vec<(usize, f64)>,
    pub dense: Vec<f64>,
}

impl Loadings {
    pub fn norm(&self) -> f64 {
        linalg::norm(self.sparse.iter().map(|(_, weight)| weight).chain(&self.dense))
    }

    /// The covariance of two functions.
    pub fn dot(&self, other: &Self) -> f64 {
        let shared = self.sparse.iter().filter_map(|(number, weight)| {
            let found = other.sparse.binary_search_by_key(number, |&(own, _)| own).ok()?;
            let (_, other_weight) = other.sparse[found];
            Some(weight * other_weight)
        });
        shared.sum::<f64>() + aview1(&self.dense).dot(&aview1(&other.dense))
    }
}

impl Eliminated {
    /// Forgets all but the last few rows, which are the smooths'.
    pub fn without_effects(self, smooths: usize) -> Self {
        let first = self.corner.nrows() - smooths;
        let corner = linalg::row_major(&self.corner.slice(s![first.., first..]));
        Self { fronts: Vec::new(), corner, ..self }
    }

    /// The corner's unknowns, given the coefficients, which come last. `noise` is added to each
    /// right-hand side.
    pub fn solve_corner(&self, coefficients: &[f64], noise: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let rows = self.corner.nrows();
        let right = |i: usize| {
            let (y, x) = linalg::row(&self.corner, i)[rows..].split_last().expect("y is there");
            y - linalg::dot(x, coefficients) + noise()
        };
        let mut unknowns: Vec<f64> = (0..rows).map(right).collect();
        linalg::solve_triangular(&self.corner, &mut unknowns);
        unknowns.extend(coefficients);
        unknowns
    }

    /// Given a root of the coefficients' covariance.
    pub fn root(&self, of_coefficients: &Array2<f64>) -> Root {
        let rows = self.corner.nrows();
        let mut corner =
            Array2::zeros((rows + of_coefficients.nrows(), rows + of_coefficients.ncols()));
        corner.slice_mut(s![rows.., rows..]).assign(of_coefficients);
        if rows > 0 {
            let inverse = linalg::invert_triangular(&self.corner.slice(s![.., ..rows]));
            let beside = inverse.dot(&self.corner.slice(s![.., rows as isize..-1]));
            corner.slice_mut(s![..rows, rows..]).assign(&-beside.dot(of_coefficients));
            corner.slice_mut(s![..rows, ..rows]).assign(&inverse);
        }
        Root { fronts: self.fronts.clone(), corner }
    }
}

impl Root {
    /// For weights on the last of the corner's unknowns.
    pub fn dense_loadings(&self, weights: &[f64]) -> Vec<f64> {
        let first = self.corner.nrows() - weights.len();
        let mut loadings = vec![0.0; self.corner.ncols()];
        for (row, &weight) in (first..).zip(weights).filter(|(_, weight)| **weight != 0.0) {
            let entries = linalg::row(&self.corner, row);
            linalg::subtract_long_multiple(&mut loadings, -weight, entries);
        }
        loadings
    }
}

impl System {
    /// Writes this system's effects and the dense unknowns, given the coefficients. `starts` says
    /// where each grouped term's effects are, and the dense unknowns are the last.
    pub fn back_substitute(
        &self,
        eliminated: &Eliminated,
        coefficients: &[f64],
        noise: &mut dyn FnMut() -> f64,
        starts: &[Range<usize>],
        unknowns: &mut [f64],
    ) {
        let mut solved = vec![0.0; self.pattern.sparse];
        solved.extend(eliminated.solve_corner(coefficients, noise));
        let dense = self.pattern.effects..solved.len();
        for front in self.pattern.fronts.iter().rev() {
            let blocks = front.blocks;
            let values = &eliminated.fronts[front.start..];
            let mut right = blocks.column(values, blocks.columns - 1).to_vec();
            let later = front.links.iter().map(|&link| link as usize).chain(dense.clone());
            for (column, position) in (blocks.size..).zip(later) {
                linalg::subtract_multiple(
                    &mut right,
                    solved[position],
                    blocks.column(values, column),
                );
            }
            for row in 0..blocks.size {
                let entries = &mut right[blocks.at(row, 0)..][..blocks.members];
                for entry in entries.iter_mut() {
                    *entry += noise();
                }
            }
            blocks.solve(values, &mut right);
            let own = solved[front.first..].chunks_exact_mut(blocks.size).take(blocks.members);
            for (member, effects) in own.enumerate() {
                for row in 0..blocks.size {
                    effects[row] = right[blocks.at(row, 0) + member];
                }
            }
        }

        for &term in &self.terms {
            let positions = &self.pattern.positions[term];
            let size = starts[term].len() / positions.len();
            let levels = unknowns[starts[term].clone()].chunks_exact_mut(size);
            for (effects, &position) in levels.zip(positions) {
                for (effect, found) in effects.iter_mut().zip(&solved[position as usize..]) {
                    *effect = *found;
                }
            }
        }
        let first_dense = unknowns.len() - dense.len();
        unknowns[first_dense..].copy_from_slice(&solved[dense]);
    }

    /// For weights on some effects, and on all the dense unknowns.
    pub fn loadings(&self, root: &Root, effects: &[(EffectAt, f64)], dense: &[f64]) -> Loadings {
        let first_in_corner = self.pattern.sparse;
        let mut open = BTreeMap::new();
        let mut corner = vec![0.0; self.corner_effects()];
        corner.extend(dense);
        let add = |open: &mut BTreeMap<usize, f64>, corner: &mut [f64], position: usize, weight| {
            match position.checked_sub(first_in_corner) {
                Some(within) => corner[within] += weight,
                None => *open.entry(position).or_default() += weight,
            }
        };
        for &(effect, weight) in effects {
            add(&mut open, &mut corner, self.position_of(effect), weight);
        }

        let mut sparse = Vec::new();
        while let Some((position, weight)) = open.pop_first() {
            let place = self.pattern.front_row(position).expect("only fronts' effects are open");
            let loading = weight * root.fronts[place.at(place.row)];
            sparse.push((position, loading));
            let own = position + 1..position + place.front.blocks.size - place.row;
            let linked = place.front.links.iter().map(|&link| link as usize);
            let dense = self.pattern.effects..self.pattern.effects + dense.len();
            for (column, later) in (place.row + 1..).zip(own.chain(linked).chain(dense)) {
                add(&mut open, &mut corner, later, -loading * root.fronts[place.at(column)]);
            }
        }
        Loadings { sparse, dense: root.dense_loadings(&corner) }
    }

    /// What is left of an effect's diagonal entry when its turn comes.
    pub fn pivot_square(&self, eliminated: &Eliminated, effect: EffectAt) -> f64 {
        let position = self.position_of(effect);
        match self.pattern.front_row(position) {
            Some(place) => eliminated.fronts[place.at(place.row)].powi(-2),
            None => eliminated.corner[[position - self.pattern.sparse; 2]].powi(2),
        }
    }
}
