//! One tree's shape, and its prior. A rule's input is uniform over those that can still part a node.

use rand::RngExt;

use super::prior::TreePrior;
use super::rule::{Bins, Rule};
use crate::numerics::random::Generator;

/// A node's place is its rows' label, which is a byte. The prior gives so large a tree next to no chance.
pub(super) const MAX_LEAVES: usize = 128;

/// The root is the first.
#[derive(Clone, Debug)]
pub(super) struct Tree {
    pub nodes: Vec<TreeNode>,
    pub leaves: Vec<u8>,
    /// The first of each two places that a pruning has left.
    spare: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TreeNode {
    parent: u8,
    depth: u8,
    /// The place of its left child, which the right one follows. It is 0 for a leaf.
    first_child: u8,
    pub rule: Rule,
    /// A leaf's, in prior sds.
    pub value: f32,
}

impl Tree {
    pub fn stump() -> Self {
        Self { nodes: vec![TreeNode::default()], leaves: vec![0], spare: Vec::new() }
    }

    pub fn node(&self, place: u8) -> &TreeNode {
        &self.nodes[usize::from(place)]
    }

    pub fn node_mut(&mut self, place: u8) -> &mut TreeNode {
        &mut self.nodes[usize::from(place)]
    }

    pub fn children(&self, place: u8) -> Option<[u8; 2]> {
        let first = self.node(place).first_child;
        (first > 0).then(|| [first, first + 1])
    }

    /// Visits each node before its left branch, and that before its right.
    pub fn each_in_order(&self, visit: &mut impl FnMut(u8)) {
        self.visit_from(0, visit);
    }

    fn visit_from(&self, place: u8, visit: &mut impl FnMut(u8)) {
        visit(place);
        for child in self.children(place).into_iter().flatten() {
            self.visit_from(child, visit);
        }
    }

    /// Whether both its children are leaves.
    fn is_twig(&self, place: u8) -> bool {
        self.children(place)
            .is_some_and(|both| both.iter().all(|&child| self.children(child).is_none()))
    }

    pub fn twigs(&self) -> impl Iterator<Item = u8> + Clone {
        let as_left_child = self.leaves.iter().filter_map(|&leaf| {
            let parent = self.node(leaf).parent;
            (leaf > 0 && self.node(parent).first_child == leaf).then_some(parent)
        });
        as_left_child.filter(|&parent| self.is_twig(parent))
    }

    /// How many there would be if this leaf were split.
    pub fn twigs_after_growing(&self, leaf: u8) -> usize {
        let replaces_parent = leaf > 0 && self.is_twig(self.node(leaf).parent);
        self.twigs().count() + 1 - usize::from(replaces_parent)
    }

    /// Where the next leaf to be split will have its children.
    pub fn next_children(&self) -> [u8; 2] {
        let first = self.spare.last().copied().unwrap_or(self.nodes.len() as u8);
        [first, first + 1]
    }

    /// The children start with the leaf's value.
    pub fn grow(&mut self, leaf: u8, rule: Rule) {
        let children = self.next_children();
        if self.spare.pop().is_none() {
            self.nodes.extend([TreeNode::default(); 2]);
        }
        let own = *self.node(leaf);
        for child in children {
            *self.node_mut(child) = TreeNode { parent: leaf, depth: own.depth + 1, ..own };
        }
        *self.node_mut(leaf) = TreeNode { first_child: children[0], rule, ..own };
        self.leaves.retain(|&other| other != leaf);
        self.leaves.extend(children);
    }

    /// The new leaf takes its left child's value.
    pub fn prune(&mut self, twig: u8) {
        let Some(children) = self.children(twig) else { return };
        let value = self.node(children[0]).value;
        *self.node_mut(twig) = TreeNode { first_child: 0, value, ..*self.node(twig) };
        self.leaves.retain(|leaf| !children.contains(leaf));
        self.leaves.push(twig);
        self.spare.push(children[0]);
    }

    /// The bins of an input that reach a node.
    fn open_bins(&self, mut place: u8, input: usize, prior: &TreePrior) -> Bins {
        let mut open = Bins::below(prior.inputs.0[input].bins());
        while place > 0 {
            let parent = self.node(self.node(place).parent);
            if parent.rule.input == input {
                open = open.side(parent.rule.left, parent.first_child == place);
            }
            place = self.node(place).parent;
        }
        open
    }

    /// Whether some input can part a node, or else one side of a rule there.
    fn can_split(&self, place: u8, side: Option<(&Rule, bool)>, prior: &TreePrior) -> bool {
        // Each split on the way can use up only one input.
        if prior.usable.len() > usize::from(self.node(place).depth) + 1 {
            return true;
        }
        let open = |input: usize| match side {
            Some((rule, is_left)) if rule.input == input => {
                self.open_bins(place, input, prior).side(rule.left, is_left)
            }
            _ => self.open_bins(place, input, prior),
        };
        prior.usable.iter().any(|&input| open(input).count() > 1)
    }

    /// From the prior, unless nothing can part the node.
    pub fn draw_rule(&self, place: u8, prior: &TreePrior, rng: &mut Generator) -> Option<Rule> {
        if !self.can_split(place, None, prior) {
            return None;
        }
        loop {
            let input = prior.usable[rng.random_range(0..prior.usable.len())];
            let open = self.open_bins(place, input, prior);
            if open.count() > 1 {
                return Some(Rule::draw(input, &prior.inputs.0[input], open, rng));
            }
        }
    }

    /// The prior odds of a node's being a twig with this rule against its being a leaf, but for the rule's
    /// own probability. Rules are proposed from the prior, so that cancels.
    pub fn odds_of_twig(&self, place: u8, rule: &Rule, prior: &TreePrior) -> f64 {
        let depth = usize::from(self.node(place).depth);
        let splits = TreePrior::split_probability(depth);
        let stops = |is_left: bool| {
            let can_split = self.can_split(place, Some((rule, is_left)), prior);
            if can_split { 1.0 - TreePrior::split_probability(depth + 1) } else { 1.0 }
        };
        splits / (1.0 - splits) * stops(true) * stops(false)
    }
}
