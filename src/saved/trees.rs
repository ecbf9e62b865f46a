//! The records of a model's trees, and of the forests that its run has kept.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::require;
use crate::error::{Result, check};
use crate::inference::trees::{Bins, Forest, Forests, Input, Inputs, Node};
use crate::model::{MAX_BINS, TreeInput, Trees};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TreesRecord {
    name: String,
    count: usize,
    sd: Option<Number>,
    /// Each with its number of levels, if it is a factor.
    inputs: Vec<(String, Option<usize>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForestsRecord {
    /// One for each input that is a number.
    numbers: Vec<CutsRecord>,
    leaf_sd: Number,
    each: Vec<ForestRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CutsRecord {
    cuts: Numbers,
    low: Number,
    high: Number,
    step: Number,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ForestRecord {
    constant: Number,
    /// For each node, 0 if it is a leaf, and else one more than its input. A split is followed by its left
    /// branch, and that by its right.
    nodes: Vec<u16>,
    /// In the nodes' order: the bits of each leaf's `f32`, each cut's last bin on the left, and each factor's
    /// levels on the left.
    leaves: Vec<u32>,
    cuts: Vec<u8>,
    sets: Vec<Vec<u8>>,
}

impl TreesRecord {
    pub fn of(Trees { name, count, sd, inputs }: &Trees) -> Self {
        let inputs = inputs.iter().map(|input| (input.name.clone(), input.levels)).collect();
        Self { name: name.clone(), count: *count, sd: sd.map(Number), inputs }
    }

    pub fn restore(self) -> Trees {
        let inputs =
            self.inputs.into_iter().map(|(name, levels)| TreeInput { name, levels }).collect();
        Trees { name: self.name, count: self.count, sd: self.sd.map(|sd| sd.0), inputs }
    }
}

impl ForestsRecord {
    pub fn of(forests: &Forests) -> Self {
        let of_number = |input: &Input| match *input {
            Input::Number { ref cuts, low, high, step } => Some(CutsRecord {
                cuts: Numbers::of(cuts),
                low: Number(low),
                high: Number(high),
                step: Number(step),
            }),
            Input::Factor { .. } => None,
        };
        Self {
            numbers: forests.inputs.0.iter().filter_map(of_number).collect(),
            leaf_sd: Number(forests.leaf_sd),
            each: forests.each.iter().map(ForestRecord::of).collect(),
        }
    }

    /// For a run with so many thinned draws.
    pub fn restore(self, trees: &Trees, count: usize) -> Result<Forests> {
        check::size("forests, one for each thinned draw", count, self.each.len())?;
        let numbers = trees.inputs.iter().filter(|input| input.levels.is_none()).count();
        check::size("lists of cuts, one for each number", numbers, self.numbers.len())?;
        let mut inputs: Vec<Input> =
            self.numbers.into_iter().map(CutsRecord::restore).collect::<Result<_>>()?;
        for (place, input) in trees.inputs.iter().enumerate() {
            if let Some(levels) = input.levels {
                inputs.insert(place, Input::Factor { levels });
            }
        }
        let each = self.each.into_iter().map(|forest| forest.restore(&inputs, trees.count));
        Ok(Forests {
            each: each.collect::<Result<_>>()?,
            leaf_sd: check::POSITIVE.scalar("a leaf's sd", self.leaf_sd.0)?,
            inputs: Arc::new(Inputs(inputs)),
        })
    }
}

impl CutsRecord {
    fn restore(self) -> Result<Input> {
        let cuts = self.cuts.vector("cuts", self.cuts.len(), check::FINITE)?;
        let low = check::FINITE.scalar("an input's least value", self.low.0)?;
        let high = check::FINITE.scalar("an input's greatest value", self.high.0)?;
        require(cuts.len() < MAX_BINS && cuts.is_sorted() && low <= high, "the cuts do not rise")?;
        Ok(Input::Number {
            cuts,
            low,
            high,
            step: check::NON_NEGATIVE.scalar("a step", self.step.0)?,
        })
    }
}

impl ForestRecord {
    fn of(forest: &Forest) -> Self {
        let mut record = Self {
            constant: Number(forest.constant),
            nodes: Vec::new(),
            leaves: Vec::new(),
            cuts: Vec::new(),
            sets: Vec::new(),
        };
        for node in &forest.nodes {
            match *node {
                Node::Leaf(value) => {
                    record.nodes.push(0);
                    record.leaves.push(value.to_bits());
                }
                Node::Cut { input, last } => {
                    record.nodes.push(input + 1);
                    record.cuts.push(last);
                }
                Node::Set { input, set } => {
                    record.nodes.push(input + 1);
                    record.sets.push(
                        (0..=u8::MAX)
                            .filter(|&bin| forest.sets[set as usize].contains(bin))
                            .collect(),
                    );
                }
            }
        }
        record
    }

    fn restore(self, inputs: &[Input], trees: usize) -> Result<Forest> {
        let constant = check::FINITE.scalar("a forest's constant", self.constant.0)?;
        let mut forest = Forest { constant, ..Forest::default() };
        let mut leaves = self.leaves.into_iter().map(f32::from_bits);
        let mut cuts = self.cuts.into_iter();
        let mut sets = self.sets.into_iter();
        let mut node_of = |code: u16| {
            let Some(input) = code.checked_sub(1) else {
                return leaves.next().filter(|value| value.is_finite()).map(Node::Leaf);
            };
            match inputs.get(usize::from(input))? {
                Input::Number { cuts: all, .. } => {
                    let last = cuts.next().filter(|&last| usize::from(last) < all.len())?;
                    Some(Node::Cut { input, last })
                }
                Input::Factor { levels } => {
                    let left = sets
                        .next()
                        .filter(|own| own.iter().all(|&bin| usize::from(bin) < *levels))?;
                    forest.sets.push(Bins::of(&left));
                    Some(Node::Set { input, set: forest.sets.len() as u32 - 1 })
                }
            }
        };
        let nodes: Option<Vec<Node>> = self.nodes.into_iter().map(&mut node_of).collect();
        let are_used_up = leaves.len() + cuts.len() + sets.len() == 0;
        require(nodes.is_some() && are_used_up, "a tree has a node that its inputs do not allow")?;
        forest.nodes = nodes.unwrap_or_default();
        require(forest.whole_trees() == Some(trees), "a forest's nodes do not make up its trees")?;
        Ok(forest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One tree: a cut of the number, whose right side is split by the factor.
    fn record() -> ForestRecord {
        let leaves = [1.0f32, 2.0, 3.0].map(f32::to_bits).into();
        ForestRecord {
            constant: Number(0.0),
            nodes: vec![1, 0, 2, 0, 0],
            leaves,
            cuts: vec![1],
            sets: vec![vec![0, 2]],
        }
    }

    #[test]
    fn a_forest_that_no_chain_could_make_is_refused() {
        let number = Input::Number { cuts: vec![0.5, 1.5], low: 0.0, high: 2.0, step: 1.0 };
        let inputs = [number, Input::Factor { levels: 3 }];
        assert!(record().restore(&inputs, 1).is_ok());
        assert!(record().restore(&inputs, 2).is_err());
        let faults: [fn(&mut ForestRecord); 7] = [
            |own| own.nodes[0] = 3,
            |own| own.nodes.rotate_left(1),
            |own| own.cuts[0] = 2,
            |own| own.sets[0].push(3),
            |own| own.leaves[1] = f32::NAN.to_bits(),
            |own| own.leaves.push(0),
            |own| {
                own.nodes = [vec![1; 200], vec![0; 201]].concat();
                own.cuts = vec![0; 200];
                own.leaves = vec![0; 201];
                own.sets.clear();
            },
        ];
        for (k, fault) in faults.into_iter().enumerate() {
            let mut damaged = record();
            fault(&mut damaged);
            assert!(damaged.restore(&inputs, 1).is_err(), "{k}");
        }
    }
}
