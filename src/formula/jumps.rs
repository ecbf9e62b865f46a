//! Tells whether the mean response jumps as a number moves, in which case it has no slope.

use ndarray::{Array2, Axis, Zip};

use super::arithmetic::{Node, as_numbers};
use super::averaged::Readings;
use super::kept::Kept;
use super::operator::Operator;
use super::plan::TermShape;
use super::{Design, Wanted};
use crate::data::Column;
use crate::error::Result;

/// The columns are compared this far on each side of a threshold, as a share of its size, and a
/// thousand times as far. Across a kink their difference shrinks in step, and across a jump it stays.
const NEAR: f64 = 1e-12;
const FAR: f64 = 1e-9;
const SHRINKAGE: f64 = 0.1;

/// A column is computed to within this many roundings of its size.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// The rows with the input set just beside each one's threshold.
struct Beside {
    /// The inequality's left side less its right.
    sides: Vec<f64>,
    /// The design's matrices, and last its offsets.
    blocks: Vec<Array2<f64>>,
}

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
                let mut operands = rest.iter().map(|(_, operand)| operand).chain([&**first]);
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
        for variable in
            plan.variables.iter().filter(|each| matches!(each.shape, TermShape::Factor(_)))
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

        let mut beside = |share: f64| -> Result<Beside> {
            kept.columns[input] =
                Column::Numbers(thresholds.iter().map(|at| at + share * size).collect());
            let sides = difference.evaluate(kept.context(scales, None)).values.into_owned();
            let (mut blocks, offsets) =
                self.0.write_unrestricted(kept, Wanted::All, None, &mut Vec::new())?;
            blocks.push(offsets.insert_axis(Axis(1)));
            Ok(Beside { sides, blocks })
        };
        let near_below = beside(-NEAR)?;
        let near_above = beside(NEAR)?;
        if (0..x.len()).any(|i| moves(i) && near_below.sides[i] * near_above.sides[i] >= 0.0) {
            return Ok(false);
        }
        let far_below = beside(-FAR)?;
        let far_above = beside(FAR)?;
        let column_sizes = |block: &Array2<f64>| block.abs().sum_axis(Axis(0));
        let has_no_jump = |k: usize| {
            let near = column_sizes(&(&near_above.blocks[k] - &near_below.blocks[k]));
            let far = column_sizes(&(&far_above.blocks[k] - &far_below.blocks[k]));
            let allowed = far * SHRINKAGE + column_sizes(&near_above.blocks[k]) * ROUNDING;
            Zip::from(&near).and(&allowed).all(|near, allowed| near <= allowed)
        };
        Ok((0..near_below.blocks.len()).all(has_no_jump))
    }
}
