//! Which means a hierarchical prior has, and what the rows see of each group.

use ndarray::{Array2, Axis, s};

use crate::data::names::Names;
use crate::error::{Error, Result};
use crate::model::Group;
use crate::numerics::linalg;
use crate::statistics::{Flat, Statistics};

/// The columns and y, with the flat directions regressed out.
pub(super) struct BeyondFlat<'a> {
    flat: &'a Array2<f64>,
    /// The triangle of X·flat, X and y.
    r: Array2<f64>,
}

impl<'a> BeyondFlat<'a> {
    /// A part of a column this small is rounding error.
    const NEGLIGIBLE: f64 = 1e-12;

    /// What is left of y is rounding if it is under this share of it.
    const NO_RESPONSE: f64 = 1e-15;

    /// An entry of a unit direction below this is rounding.
    const NO_CHANGE: f64 = 1e-9;

    pub fn new(root: &Array2<f64>, flat: &'a Array2<f64>) -> Self {
        let along = root.slice(s![.., ..-1]).dot(flat);
        Self { flat, r: linalg::triangularize(&ndarray::concatenate![Axis(1), along, *root]) }
    }

    pub fn response_norm(&self) -> f64 {
        let response = self.r.slice(s![.., -1]);
        let norm = linalg::norm(response.slice(s![self.flat.ncols()..]));
        if norm > Self::NO_RESPONSE * linalg::norm(response) { norm } else { 0.0 }
    }

    /// How many directions these columns add, and the changes of β along which they add none.
    pub fn split(&self, columns: &[usize]) -> Result<(usize, Vec<Vec<f64>>)> {
        let count = self.flat.ncols();
        let block = self.r.slice(s![.., count..]).select(Axis(1), columns);
        let linalg::Svd { values, v, .. } = linalg::svd(&block.slice(s![count.., ..]))?;
        let seen =
            values.iter().filter(|&&value| value > Self::NEGLIGIBLE * linalg::norm(&block)).count();
        let unseen = |within: ndarray::ArrayView1<'_, f64>| {
            let mut multiples = block.slice(s![..count, ..]).dot(&within).to_vec();
            linalg::solve_triangular(&self.r, &mut multiples);
            let mut direction = -self.flat.dot(&ndarray::aview1(&multiples));
            for (&j, entry) in columns.iter().zip(within) {
                direction[j] += entry;
            }
            // What is left of a change that a flat mean undoes exactly is rounding error.
            direction
                .iter()
                .map(|&entry| if entry.abs() > Self::NO_CHANGE { entry } else { 0.0 })
                .collect()
        };
        Ok((seen, v.slice(s![.., seen..]).columns().into_iter().map(unseen).collect()))
    }
}

/// Checks the groups, and that the rows identify the coefficients outside them.
pub(super) fn ungrouped_directions(
    statistics: &Statistics,
    groups: &[Group],
) -> Result<Array2<f64>> {
    if groups.is_empty() || groups.iter().any(|group| group.columns.is_empty()) {
        return Err(Error::Incompatible {
            reason: "a hierarchical prior needs a group, and each group a column",
        });
    }
    Names::new(groups.iter().map(|group| group.name.as_str()))?;
    let grouped: Vec<usize> =
        groups.iter().flat_map(|group| group.columns.iter().copied()).collect();
    statistics.names.check_columns(statistics.columns(), &grouped)?;
    if statistics.intercept().is_some_and(|intercept| grouped.contains(&intercept)) {
        return Err(Error::Incompatible {
            reason: "the intercept stays flat and cannot be in a group",
        });
    }
    let flat = Flat::Columns((0..statistics.columns()).filter(|j| !grouped.contains(j)).collect());
    statistics.check_identified(&flat)?;
    Ok(flat.directions(statistics.columns()))
}
