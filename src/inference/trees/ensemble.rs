//! One chain's trees, and their moves.
//!
//! All is in units of a leaf's prior sd. A leaf whose rows have the total precision W, and the precision-
//! weighted sum S of what the other trees leave, has the value N(S/(1 + W), 1/(1 + W)). With that integrated
//! out its likelihood is exp(S²/2(1 + W))/√(1 + W).

use rand::RngExt;

use super::forests::Forest;
use super::prior::TreePrior;
use super::rule::Rule;
use super::tree::{MAX_LEAVES, Tree};
use crate::numerics::linalg::{self, WeightedSums};
use crate::numerics::random::{Generator, accepts, normal};

/// A move splits a leaf with this probability, and joins two with the same. Otherwise it gives a twig a new
/// rule. A stump's only move is a split.
const GROWING: f64 = 0.3;

/// Weights and residuals stay within this, so that no product of two overflows.
const LARGEST: f64 = 1e15;

#[derive(Clone)]
pub(crate) struct Ensemble {
    trees: Vec<Tree>,
    /// For each tree, each row's leaf.
    labels: Vec<Vec<u8>>,
    /// The trees' sum at each row, in y's units.
    pub fit: Vec<f64>,
}

/// The rows during one sweep.
struct Sweep<'a> {
    prior: &'a TreePrior,
    weights: Vec<f32>,
    /// What all the trees leave is these plus `shift`, so a tree's largest leaf needs no pass of its own.
    residuals: Vec<f32>,
    shift: f64,
    /// Over all the rows, without the shift.
    total: WeightedSums,
    /// For each leaf of the tree in hand: its W and its S.
    leaves: Vec<WeightedSums>,
    /// The rows' labels under a rule that is tried.
    tried: Vec<u8>,
}

fn joined(first: WeightedSums, second: WeightedSums, sign: f64) -> WeightedSums {
    WeightedSums {
        weight: (first.weight + sign * second.weight).max(0.0),
        value: first.value + sign * second.value,
    }
}

/// The logarithm of two leaves' likelihood, over that of the one that they would make, times some odds.
fn ln_gain([left, right]: [WeightedSums; 2], odds: f64) -> f64 {
    let whole = joined(left, right, 1.0);
    let fit = |leaf: WeightedSums| leaf.value * leaf.value / (1.0 + leaf.weight);
    let widths = (1.0 + whole.weight) / ((1.0 + left.weight) * (1.0 + right.weight));
    0.5 * (fit(left) + fit(right) - fit(whole) + (widths * odds * odds).ln())
}

fn share_of_growing(leaves: usize) -> f64 {
    if leaves == 1 { 1.0 } else { GROWING }
}

impl Ensemble {
    /// Of stumps at 0.
    pub fn new(prior: &TreePrior) -> Self {
        Self {
            trees: vec![Tree::stump(); prior.count],
            labels: vec![vec![0; prior.rows.padded]; prior.count],
            fit: vec![0.0; prior.rows.rows],
        }
    }

    /// Moves each tree once. The residuals are what the whole model leaves, in y's units, and are
    /// independent with these precisions.
    pub fn sweep(
        &mut self,
        prior: &TreePrior,
        residuals: &[f64],
        precisions: &[f64],
        rng: &mut Generator,
    ) {
        let narrowed = |values: &[f64], multiple: f64| {
            let mut own: Vec<f32> = values
                .iter()
                .map(|value| (value * multiple).clamp(-LARGEST, LARGEST) as f32)
                .collect();
            own.resize(prior.rows.padded, 0.0);
            own
        };
        let before = narrowed(residuals, prior.leaf_sd.recip());
        let weights = narrowed(precisions, prior.leaf_sd * prior.leaf_sd);
        let tried = vec![0; prior.rows.padded];
        let mut sweep = Sweep {
            total: linalg::sums_where(&tried, 0, &weights, &before),
            residuals: before.clone(),
            shift: 0.0,
            leaves: vec![WeightedSums::default(); 2 * MAX_LEAVES],
            prior,
            weights,
            tried,
        };
        for (tree, labels) in self.trees.iter_mut().zip(&mut self.labels) {
            sweep.update(tree, labels, rng);
        }
        for ((fit, before), after) in self.fit.iter_mut().zip(before).zip(sweep.residuals) {
            *fit += prior.leaf_sd * (f64::from(before) - f64::from(after) - sweep.shift);
        }
    }

    /// Writes each input's share of all the splits.
    pub fn write_shares(&self, shares: &mut [f64]) {
        shares.fill(0.0);
        let splits: usize = self.trees.iter().map(|tree| tree.leaves.len() - 1).sum();
        for tree in &self.trees {
            tree.each_in_order(&mut |place| {
                if tree.children(place).is_some() {
                    shares[tree.node(place).rule.input] += (splits as f64).recip();
                }
            });
        }
    }

    /// The trees as they are, with this constant added to their sum.
    pub fn forest(&self, constant: f64) -> Forest {
        Forest::of(&self.trees, constant)
    }
}

impl Sweep<'_> {
    fn update(&mut self, tree: &mut Tree, labels: &mut Vec<u8>, rng: &mut Generator) {
        self.sum_leaves(tree, labels);
        let choice: f64 = rng.random();
        if choice < share_of_growing(tree.leaves.len()) {
            self.try_growing(tree, labels, rng);
        } else {
            let chosen = rng.random_range(0..tree.twigs().count());
            let twig = tree.twigs().nth(chosen).expect("a tree that has split has a twig");
            if choice < 2.0 * GROWING {
                self.try_pruning(tree, twig, labels, rng);
            } else {
                self.try_changing(tree, twig, labels, rng);
            }
        }
        self.draw_leaves(tree, labels, rng);
    }

    /// A leaf's W and S, from the sums over its rows and the value that they have now.
    fn with_value(&self, sums: WeightedSums, value: f32) -> WeightedSums {
        WeightedSums { value: sums.value + sums.weight * (self.shift + f64::from(value)), ..sums }
    }

    /// The first leaf's sums are what the others leave of the total.
    fn sum_leaves(&mut self, tree: &Tree, labels: &[u8]) {
        let mut rest = self.total;
        for &leaf in &tree.leaves[1..] {
            let sums = linalg::sums_where(labels, leaf, &self.weights, &self.residuals);
            rest = joined(rest, sums, -1.0);
            self.leaves[usize::from(leaf)] = self.with_value(sums, tree.node(leaf).value);
        }
        let first = tree.leaves[0];
        self.leaves[usize::from(first)] = self.with_value(rest, tree.node(first).value);
    }

    fn of_children(&self, children: [u8; 2]) -> [WeightedSums; 2] {
        children.map(|child| self.leaves[usize::from(child)])
    }

    /// The two leaves that a rule would make of some rows, which have one value and these sums.
    fn parted(
        &mut self,
        rule: &Rule,
        from: [u8; 2],
        to: [u8; 2],
        labels: &[u8],
        value: f32,
        whole: WeightedSums,
    ) -> [WeightedSums; 2] {
        self.tried.copy_from_slice(labels);
        rule.apply(&mut self.tried, from, to, &self.prior.rows);
        let left = linalg::sums_where(&self.tried, to[0], &self.weights, &self.residuals);
        let left = self.with_value(left, value);
        [left, joined(whole, left, -1.0)]
    }

    fn take_tried(&mut self, labels: &mut Vec<u8>, children: [u8; 2], sums: [WeightedSums; 2]) {
        std::mem::swap(labels, &mut self.tried);
        for (child, sums) in children.into_iter().zip(sums) {
            self.leaves[usize::from(child)] = sums;
        }
    }

    fn try_growing(&mut self, tree: &mut Tree, labels: &mut Vec<u8>, rng: &mut Generator) {
        let count = tree.leaves.len();
        let leaf = tree.leaves[rng.random_range(0..count)];
        let Some(rule) = tree.draw_rule(leaf, self.prior, rng).filter(|_| count < MAX_LEAVES)
        else {
            return;
        };
        let children = tree.next_children();
        let whole = self.leaves[usize::from(leaf)];
        let sums = self.parted(&rule, [leaf; 2], children, labels, tree.node(leaf).value, whole);
        let back = GROWING / tree.twigs_after_growing(leaf) as f64;
        let forth = share_of_growing(count) / count as f64;
        if accepts(ln_gain(sums, tree.odds_of_twig(leaf, &rule, self.prior) * back / forth), rng) {
            tree.grow(leaf, rule);
            self.take_tried(labels, children, sums);
        }
    }

    fn try_pruning(&mut self, tree: &mut Tree, twig: u8, labels: &mut [u8], rng: &mut Generator) {
        let Some(children) = tree.children(twig) else { return };
        let rule = tree.node(twig).rule;
        let sums = self.of_children(children);
        let count = tree.leaves.len() - 1;
        let back = share_of_growing(count) / count as f64;
        let forth = GROWING / tree.twigs().count() as f64;
        if accepts(-ln_gain(sums, tree.odds_of_twig(twig, &rule, self.prior) * forth / back), rng) {
            self.level(tree, children, labels);
            rule.apply(labels, children, [twig; 2], &self.prior.rows);
            tree.prune(twig);
            self.leaves[usize::from(twig)] = joined(sums[0], sums[1], 1.0);
        }
    }

    fn try_changing(
        &mut self,
        tree: &mut Tree,
        twig: u8,
        labels: &mut Vec<u8>,
        rng: &mut Generator,
    ) {
        let Some(children) = tree.children(twig) else { return };
        let Some(rule) = tree.draw_rule(twig, self.prior, rng) else { return };
        self.level(tree, children, labels);
        let present = self.of_children(children);
        let whole = joined(present[0], present[1], 1.0);
        let sums =
            self.parted(&rule, children, children, labels, tree.node(children[0]).value, whole);
        let gain = |sums, rule: &Rule| ln_gain(sums, tree.odds_of_twig(twig, rule, self.prior));
        if accepts(gain(sums, &rule) - gain(present, &tree.node(twig).rule), rng) {
            tree.node_mut(twig).rule = rule;
            self.take_tried(labels, children, sums);
        }
    }

    /// Gives the second of two leaves the first one's value, so that rows can pass between them.
    fn level(&mut self, tree: &mut Tree, [first, second]: [u8; 2], labels: &[u8]) {
        let value = tree.node(first).value;
        self.add_to_residuals(second, tree.node(second).value - value, labels);
        tree.node_mut(second).value = value;
    }

    fn add_to_residuals(&mut self, leaf: u8, amount: f32, labels: &[u8]) {
        linalg::add_where(labels, leaf, amount, &mut self.residuals);
        self.total.value += self.leaves[usize::from(leaf)].weight * f64::from(amount);
    }

    /// It puts the largest leaf first, since only a large one's sums keep their digits as a difference.
    fn draw_leaves(&mut self, tree: &mut Tree, labels: &[u8], rng: &mut Generator) {
        let weight = |k: &usize| self.leaves[usize::from(tree.leaves[*k])].weight.to_bits();
        let largest = (0..tree.leaves.len()).max_by_key(weight).unwrap_or(0);
        tree.leaves.swap(0, largest);
        let mut of_first = 0.0;
        for k in 0..tree.leaves.len() {
            let leaf = tree.leaves[k];
            let WeightedSums { weight, value } = self.leaves[usize::from(leaf)];
            let variance = (1.0 + weight).recip();
            let drawn = (value * variance + variance.sqrt() * normal(rng)) as f32;
            let change = std::mem::replace(&mut tree.node_mut(leaf).value, drawn) - drawn;
            if k == 0 {
                of_first = change;
                self.shift += f64::from(change);
            } else {
                self.add_to_residuals(leaf, change - of_first, labels);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};

    use super::*;
    use crate::likelihood::Likelihood;
    use crate::model::{Model, Rows, TreeInput, Trees};
    use crate::numerics::random::fixed_rng;
    use crate::prior::Prior;
    use crate::statistics::Statistics;

    /// The shares of trees with one, two, three and four leaves, under rows that say nothing.
    fn sizes_under_prior(inputs: Array2<f64>, levels: Option<usize>) -> [f64; 4] {
        const SWEEPS: usize = 1500;
        let count = inputs.nrows();
        let input = TreeInput { name: String::new(), levels };
        let trees = Trees {
            name: String::new(),
            count: 200,
            sd: Some(1.0),
            inputs: vec![input; inputs.ncols()],
        };
        let rows = Rows {
            y: Array1::zeros(count),
            trees: Some(inputs),
            ..Rows::at(Array2::ones((count, 1)))
        };
        let model = Model::with_prior(Prior::flat(1).unwrap(), Likelihood::known_sd(1.0).unwrap());
        let statistics = Statistics::from_rows(&rows.x, &rows.y).unwrap();
        let prior = TreePrior::new(&model, &trees, &rows, &statistics).unwrap();
        let mut ensemble = Ensemble::new(&prior);
        let mut rng = fixed_rng();
        let mut shares = [0.0; 4];
        for _ in 0..SWEEPS {
            ensemble.sweep(&prior, &vec![0.0; count], &vec![0.0; count], &mut rng);
            for tree in ensemble.trees.iter().filter(|tree| tree.leaves.len() <= 4) {
                shares[tree.leaves.len() - 1] += 1.0 / (SWEEPS * trees.count) as f64;
            }
        }
        shares
    }

    #[track_caller]
    fn assert_near(found: [f64; 4], expected: [f64; 4]) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01), "{found:?}");
    }

    /// They are those that Chipman, George and McCulloch state.
    #[test]
    fn trees_have_the_priors_sizes() {
        let inputs = Array2::from_shape_fn((32, 5), |(i, _)| i as f64);
        assert_near(sizes_under_prior(inputs, None), [0.05, 0.55, 0.28, 0.09]);
    }

    /// Three levels part into one and two, of which the two part with probability 0.95/4.
    #[test]
    fn a_node_that_nothing_can_part_stays_a_leaf() {
        let inputs = Array2::from_shape_fn((3, 1), |(i, _)| i as f64);
        let expected = [0.05, 0.95 * (1.0 - 0.2375), 0.95 * 0.2375, 0.0];
        assert_near(sizes_under_prior(inputs.clone(), Some(3)), expected);
        assert_near(sizes_under_prior(inputs, None), expected);
    }
}
