//! What a formula asks for, once the names of the table's columns are known.

use foldhash::HashMap;

use super::arguments::{arguments, count, flag, numbers};
use super::arithmetic::Node;
use super::bases::Basis;
use super::factors::Factor;
use super::parts::Part;
use super::syntax::{Expr, Fault, Form};
use super::terms::{Term, Terms};
use crate::data::{Kind, Request};

const MAX_SPLINE_COLUMNS: usize = 500;

/// What a term multiplies: a number, a factor, or several columns made from a number.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub name: String,
    pub node: Node,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// A number, or a factor if it is text or a condition.
    Plain,
    Factor(Factor),
    Polynomial {
        degree: usize,
        raw: bool,
    },
    Smooth {
        splines: usize,
    },
    /// `degree` is `None` for a natural spline.
    Spline {
        degree: Option<usize>,
        knots: Knots,
    },
}

/// A spline's inner knots.
#[derive(Clone, Debug)]
pub(super) enum Knots {
    Quantiles(usize),
    Given(Vec<f64>),
}

/// The terms of one matrix, as indices of the plan's variables.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub has_intercept: bool,
    /// Absorbed effects stand in for the intercept.
    pub is_absorbed: bool,
    pub terms: Vec<Term>,
}

/// A number whose location and spread are learned.
#[derive(Clone, Debug)]
pub(super) struct Scaled {
    pub name: String,
    pub node: Node,
    pub statistic: Statistic,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Statistic {
    /// The mean and the sd, for `scale`.
    Moments,
    /// The least value and the range, for `cut`.
    Range,
}

/// The term of the model's own matrix that is the straight part of a smooth.
#[derive(Clone, Debug)]
pub(super) struct StraightPart {
    pub term: Term,
    /// The variable in that term along which the smooth runs, and the smooth's own variable.
    pub along: usize,
    pub smooth: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    /// The columns to read, under the names that the formula gives them.
    pub inputs: Vec<Request>,
    pub variables: Vec<Variable>,
    /// An inner one comes before an outer.
    pub scaled: Vec<Scaled>,
    /// There are several under `cbind`.
    pub outcomes: Vec<(String, Node)>,
    pub offsets: Vec<(String, Node)>,
    /// The model's own columns, and then any others.
    pub blocks: Vec<Block>,
    pub parts: Vec<Part>,
    pub straight_parts: Vec<StraightPart>,
    /// Those of R's constants that no column hides.
    pub constants: Vec<String>,
    /// Each place where one of them is written.
    pub constants_used: Vec<(&'static str, usize)>,
    indices: HashMap<String, usize>,
}

fn knots(df: Option<&Expr>, given: Option<&Expr>, least: usize) -> Result<Knots, Fault> {
    match (df, given) {
        (Some(df), Some(_)) => df.fault("give df or knots, not both"),
        (Some(df), None) => Ok(Knots::Quantiles(count(df, least..=MAX_SPLINE_COLUMNS)? - least)),
        (None, None) => Ok(Knots::Quantiles(0)),
        (None, Some(list)) => match numbers(list)? {
            knots if knots.len() < MAX_SPLINE_COLUMNS => Ok(Knots::Given(knots)),
            _ => list.fault(format!("a spline takes fewer than {MAX_SPLINE_COLUMNS} knots")),
        },
    }
}

impl Plan {
    pub fn with_constants(constants: &[String]) -> Self {
        Self { constants: constants.to_vec(), ..Self::default() }
    }

    /// The arithmetic of every variable and offset.
    pub fn term_nodes(&self) -> impl Iterator<Item = &Node> {
        let variables = self.variables.iter().map(|variable| &variable.node);
        variables.chain(self.offsets.iter().map(|offset| &offset.1))
    }

    pub fn input(&mut self, name: &str, kind: Kind) -> usize {
        // Text that is read as labels cannot serve as numbers too.
        let index = *self
            .indices
            .entry(format!("{} {name}", kind == Kind::Labels))
            .or_insert(self.inputs.len());
        match self.inputs.get_mut(index) {
            Some(known) if kind == Kind::Numbers => known.kind = kind,
            Some(_) => {}
            None => self.inputs.push(Request::new(name, kind)),
        }
        index
    }

    pub fn add_outcome(&mut self, outcome: &Expr) -> Result<(), Fault> {
        self.node(outcome).map(|node| self.outcomes.push((outcome.to_string(), node)))
    }

    /// Adds a matrix, and returns the offsets in its terms.
    pub fn add_block(
        &mut self,
        side: &Expr,
        others: &[String],
    ) -> Result<Vec<(String, Node)>, Fault> {
        self.add_terms(Terms::new(side, others)?)
    }

    pub fn add_terms(
        &mut self,
        Terms { variables, has_intercept, mut terms, offsets, parts }: Terms,
    ) -> Result<Vec<(String, Node)>, Fault> {
        parts
            .iter()
            .try_for_each(|part| part.fault("this can only be a term of the model itself"))?;
        for index in terms.iter_mut().flatten() {
            *index = self.variable(&variables[*index])?;
        }
        self.blocks.push(Block { has_intercept, is_absorbed: false, terms });
        let offset = |expr: &Expr| match &expr.form {
            Form::Call(_, given) => {
                Ok((expr.to_string(), self.node(arguments(expr, given, ["x"])?.0)?))
            }
            _ => expr.fault("expected offset(…)"),
        };
        offsets.iter().map(offset).collect()
    }

    pub fn variable(&mut self, expr: &Expr) -> Result<usize, Fault> {
        let key = format!("{expr:#}");
        if let Some(&known) = self.indices.get(&key) {
            return Ok(known);
        }
        let (node, shape) = if let Form::Name(name) = &expr.form {
            (Node::Input(self.input(name, Kind::Any)), Shape::Plain)
        } else if let Some((node, factor)) = self.factor(expr)? {
            (node, Shape::Factor(factor))
        } else {
            let (inner, shape) = shape_of(expr)?;
            (self.node(inner)?, shape)
        };
        self.indices.insert(key, self.variables.len());
        self.variables.push(Variable { name: expr.to_string(), node, shape });
        Ok(self.variables.len() - 1)
    }
}

/// What is inside a call that makes several columns, and how it makes them.
fn shape_of(expr: &Expr) -> Result<(&Expr, Shape), Fault> {
    let Form::Call(function, given) = &expr.form else { return Ok((expr, Shape::Plain)) };
    Ok(match &**function {
        "poly" => {
            let (inner, [_, degree, raw]) = arguments(expr, given, ["x", "degree", "raw"])?;
            let raw = flag(raw, false)?;
            (
                inner,
                Shape::Polynomial {
                    degree: degree.map_or(Ok(1), |degree| count(degree, 1..=Basis::MAX_DEGREE))?,
                    raw,
                },
            )
        }
        "ns" => {
            let (inner, [_, df, given]) = arguments(expr, given, ["x", "df", "knots"])?;
            (inner, Shape::Spline { degree: None, knots: knots(df, given, 1)? })
        }
        "bs" => {
            let (inner, [_, df, given, degree]) =
                arguments(expr, given, ["x", "df", "knots", "degree"])?;
            let degree = degree.map_or(Ok(3), |degree| count(degree, 1..=Basis::MAX_DEGREE))?;
            (inner, Shape::Spline { degree: Some(degree), knots: knots(df, given, degree)? })
        }
        _ => (expr, Shape::Plain),
    })
}
