//! Tells whether the mean response jumps as a number moves, in which case it has no slope.

use ndarray::{Array2, Zip};

use super::Design;
use super::arithmetic::{Node, as_numbers};
use super::averaged::Readings;
use super::operator::Operator;
use super::plan::Shape;
use super::reading::Kept;
use crate::data::Column;
use crate::error::Result;

/// The columns are compared this far on each side of a threshold, as a share of its size, and a
/// thousand times as far. Across a kink their difference shrinks in step, and across a jump it stays.
const NEAR: f64 = 1e-12;
const FAR: f64 = 1e-9;
const SHRINKAGE: f64 = 0.1;

/// The places where a term takes a number's value for true or false, or for a level.
#[derive(Default)]
pub(super) struct Conditions {
    /// For each inequality, its left side less its right.
    thresholds: Vec<Node>,
    /// Whether there is any other, such as an equality or `cut`.
    has_others: bool,
}

impl Conditions {
    pub fn is_empty(&self) -> bool {
        self.thresholds.is_empty() && !self.has_others
    }

    fn add(&mut self, node: &Node, inputs: &[usize]) {
        let is_tested = |operand: &Node| !operand.is_condition() && operand.reads_any(inputs);
        match node {
            Node::Is(..) | Node::Cut(..) => self.has_others |= node.reads_any(inputs),
            Node::IfElse(parts) => self.has_others |= is_tested(&parts[0]),
            Node::Chain(first, rest) if node.is_condition() => {
                let mut operands = rest.iter().map(|link| &link.1).chain([&**first]);
                match &rest[..] {
                    _ if !operands.any(is_tested) => {}
                    [(operator, second)] if operator.is_inequality() => {
                        let left = (**first).clone();
                        self.thresholds.push(Node::binary(
                            left,
                            Operator::Subtract,
                            second.clone(),
                        ));
                    }
                    _ => self.has_others = true,
                }
            }
            _ => {}
        }
    }
}

impl Design {
    pub(super) fn conditions_on(&self, readings: &Readings) -> Conditions {
        let plan = &self.0.plan;
        let mut conditions = Conditions::default();
        for node in plan.term_nodes() {
            node.walk(&mut |part| conditions.add(part, &readings.inputs));
        }
        for variable in plan.variables.iter().filter(|each| matches!(each.shape, Shape::Factor(_)))
        {
            let is_choice =
                variable.node.is_condition() || matches!(variable.node, Node::IfElse(_));
            conditions.has_others |= !is_choice && variable.node.reads_any(&readings.inputs);
        }
        conditions
    }

    /// Whether every column is continuous in an input at these rows, as `(x - 3) * (x > 3)` is. That
    /// can be shown only for inequalities that are linear in it.
    pub(super) fn is_continuous(
        &self,
        conditions: &Conditions,
        input: usize,
        kept: &mut Kept,
    ) -> bool {
        let given = kept.columns[input].clone();
        let mut is_continuous = !conditions.has_others;
        for difference in &conditions.thresholds {
            // A value that cannot be computed beside the threshold is no sign of continuity.
            is_continuous &= self.is_continuous_at(difference, input, kept).unwrap_or(false);
            kept.columns[input] = given.clone();
        }
        is_continuous
    }

    fn is_continuous_at(&self, difference: &Node, input: usize, kept: &mut Kept) -> Result<bool> {
        let scales = &self.0.learned.scales;
        let x = as_numbers(&kept.columns[input]).into_owned();
        let found = difference.evaluate(kept.context(scales, Some(input)));
        let slopes = found.slopes.unwrap_or_else(|| vec![0.0; x.len()]);
        // In a row in which the inequality does not move with the input, it has no threshold.
        let moves = |i: usize| slopes[i] != 0.0 && x[i].is_finite();
        let threshold = |i: usize| if moves(i) { x[i] - found.values[i] / slopes[i] } else { x[i] };
        let thresholds: Vec<f64> = (0..x.len()).map(threshold).collect();
        let size = x.iter().chain(&thresholds).fold(0.0, |size: f64, value| size.max(value.abs()));

        let mut beside = |share: f64| -> Result<(Vec<f64>, Vec<Array2<f64>>)> {
            kept.columns[input] =
                Column::Numbers(thresholds.iter().map(|at| at + share * size).collect());
            let sides = difference.evaluate(kept.context(scales, None)).values.into_owned();
            let (mut blocks, offsets) = self.0.write_all(kept, None, &mut Vec::new())?;
            blocks.push(offsets.insert_axis(ndarray::Axis(1)));
            Ok((sides, blocks))
        };
        let (sides_below, near_below) = beside(-NEAR)?;
        let (sides_above, near_above) = beside(NEAR)?;
        if (0..x.len()).any(|i| moves(i) && sides_below[i] * sides_above[i] >= 0.0) {
            return Ok(false);
        }
        let far_below = beside(-FAR)?.1;
        let far_above = beside(FAR)?.1;
        let gap = |above: &Array2<f64>, below: &Array2<f64>| {
            (above - below).abs().sum_axis(ndarray::Axis(0))
        };
        Ok((0..near_below.len()).all(|k| {
            let rounding = near_above[k].abs().sum_axis(ndarray::Axis(0)) * (16.0 * f64::EPSILON);
            Zip::from(&gap(&near_above[k], &near_below[k]))
                .and(&gap(&far_above[k], &far_below[k]))
                .and(&rounding)
                .all(|near, far, rounding| *near <= SHRINKAGE * far + rounding)
        }))
    }
}
