//! The trees that a run has kept, and their sums at any rows.

use std::sync::Arc;

use ndarray::Array1;

use super::inputs::{Binned, Inputs};
use super::rule::Bins;
use super::tree::Tree;
use crate::numerics::linalg;

/// One for each of a run's thinned draws.
#[derive(Debug)]
pub(crate) struct Forests {
    pub inputs: Arc<Inputs>,
    /// What a leaf's value of 1 is in y's units.
    pub leaf_sd: f64,
    pub each: Vec<Forest>,
}

/// All the trees of one draw.
#[derive(Clone, Debug, Default)]
pub(crate) struct Forest {
    /// In y's units.
    pub constant: f64,
    /// Tree after tree. A split is followed by its left branch, and that by its right.
    pub nodes: Vec<Node>,
    pub sets: Vec<Bins>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Leaf(f32),
    /// The bins up to this one go left.
    Cut {
        input: u16,
        last: u8,
    },
    /// Those in one of the forest's sets do.
    Set {
        input: u16,
        set: u32,
    },
}

impl Forest {
    pub(super) fn of(trees: &[Tree], constant: f64) -> Self {
        let mut forest = Self { constant, ..Self::default() };
        for tree in trees {
            tree.each_in_order(&mut |place| {
                let own = tree.node(place);
                let input = own.rule.input as u16;
                forest.nodes.push(match tree.children(place) {
                    None => Node::Leaf(own.value),
                    Some(_) if own.rule.is_ordered => {
                        Node::Cut { input, last: own.rule.last_on_left() }
                    }
                    Some(_) => {
                        forest.sets.push(own.rule.left);
                        Node::Set { input, set: forest.sets.len() as u32 - 1 }
                    }
                });
            });
        }
        forest
    }

    /// The number of its trees, or `None` unless its nodes make whole ones of a size that a chain can reach.
    #[cfg(feature = "serde")]
    pub fn whole_trees(&self) -> Option<usize> {
        let mut trees = 0;
        let mut splits = 0;
        let mut leaves = 0;
        for node in &self.nodes {
            match node {
                Node::Leaf(_) => leaves += 1,
                _ if splits + 1 == super::tree::MAX_LEAVES => return None,
                _ => splits += 1,
            }
            if leaves > splits {
                trees += 1;
                splits = 0;
                leaves = 0;
            }
        }
        (splits == 0).then_some(trees)
    }
}

impl Forests {
    /// One forest's sum at each row.
    pub(super) fn sum(&self, forest: usize, rows: &Binned) -> Array1<f64> {
        let Forest { constant, nodes, sets } = &self.each[forest];
        let mut sums = vec![0.0; rows.padded];
        let mut labels = vec![0; rows.padded];
        // The label of the rows that have reached the next node, and those of right branches yet to come.
        let mut label = 0;
        let mut waiting = Vec::new();
        let mut newest = 0;
        for node in nodes {
            let to = [label, newest + 1];
            match *node {
                Node::Cut { input, last } => {
                    let bins = rows.of_input(input.into());
                    linalg::relabel(&mut labels, [label; 2], to, bins, |bin| bin <= last);
                }
                Node::Set { input, set } => {
                    let bins = rows.of_input(input.into());
                    sets[set as usize].part(&mut labels, [label; 2], to, bins);
                }
                Node::Leaf(value) => {
                    linalg::add_where(&labels, label, value, &mut sums);
                    label = waiting.pop().unwrap_or(0);
                    if label == 0 {
                        labels.fill(0);
                        newest = 0;
                    }
                    continue;
                }
            }
            newest += 1;
            waiting.push(newest);
        }
        sums[..rows.rows].iter().map(|&sum| constant + self.leaf_sd * f64::from(sum)).collect()
    }
}
