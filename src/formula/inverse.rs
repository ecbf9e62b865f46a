//! Arithmetic undone: from the value of `diff(log(y))` back to y.

use std::f64::consts::{LN_2, LN_10};

use super::arithmetic::Node;
use super::function::Function;
use super::operator::Operator;
use super::standardization::Standardization;

/// e to this power, and to minus it, are still within the range of a formula's numbers.
const MAX_EXPONENT: f64 = 600.0;

impl Node {
    /// The arithmetic that gives an input, from this node's `value` and its other inputs. There is
    /// none if it reads that input twice, or in a way that cannot be undone.
    pub fn solved_for(
        &self,
        input: usize,
        value: Self,
        scales: &[Standardization],
    ) -> Option<Self> {
        match self {
            Self::Input(own) if *own == input => Some(value),
            Self::Apply(function, inner) => {
                inner.solved_for(input, undone(*function, value)?, scales)
            }
            Self::Scale(index, inner) => {
                let Standardization { center, spread } = scales[*index];
                let unscaled = value.with(Operator::Multiply, spread).with(Operator::Add, center);
                inner.solved_for(input, unscaled, scales)
            }
            Self::Chain(first, rest) => {
                let Some(((operator, right), earlier)) = rest.split_last() else {
                    return first.solved_for(input, value, scales);
                };
                let left = Self::Chain(first.clone(), earlier.to_vec());
                match (left.reads_any(&[input]), right.reads_any(&[input])) {
                    (true, false) => {
                        left.solved_for(input, left_side(value, *operator, right.clone())?, scales)
                    }
                    (false, true) => {
                        right.solved_for(input, right_side(value, left, *operator)?, scales)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn with(self, operator: Operator, number: f64) -> Self {
        Self::binary(self, operator, Self::Constant(number))
    }

    fn exponential(self) -> Self {
        let bounded =
            self.with(Operator::Minimum, MAX_EXPONENT).with(Operator::Maximum, -MAX_EXPONENT);
        Self::Apply(Function::Exp, Box::new(bounded))
    }
}

/// A root that is below 0 is taken to be of 0.
fn undone(function: Function, value: Node) -> Option<Node> {
    Some(match function {
        Function::Negate => value.with(Operator::Multiply, -1.0),
        Function::Log => value.exponential(),
        Function::Log2 => value.with(Operator::Multiply, LN_2).exponential(),
        Function::Log10 => value.with(Operator::Multiply, LN_10).exponential(),
        Function::Log1p => value.exponential().with(Operator::Subtract, 1.0),
        Function::Exp => Node::Apply(Function::Log, Box::new(value)),
        Function::Sqrt => value.with(Operator::Maximum, 0.0).with(Operator::Power, 2.0),
        Function::Asinh => {
            let falling = value.clone().with(Operator::Multiply, -1.0).exponential();
            Node::binary(value.exponential(), Operator::Subtract, falling)
                .with(Operator::Divide, 2.0)
        }
        Function::Abs | Function::Sin | Function::Cos => return None,
    })
}

fn left_side(value: Node, operator: Operator, right: Node) -> Option<Node> {
    Some(match operator {
        Operator::Add => Node::binary(value, Operator::Subtract, right),
        Operator::Subtract => Node::binary(value, Operator::Add, right),
        Operator::Multiply => Node::binary(value, Operator::Divide, right),
        Operator::Divide => Node::binary(value, Operator::Multiply, right),
        _ => return None,
    })
}

fn right_side(value: Node, left: Node, operator: Operator) -> Option<Node> {
    Some(match operator {
        Operator::Add => Node::binary(value, Operator::Subtract, left),
        Operator::Subtract => Node::binary(left, Operator::Subtract, value),
        Operator::Multiply => Node::binary(value, Operator::Divide, left),
        Operator::Divide => Node::binary(left, Operator::Divide, value),
        _ => return None,
    })
}
