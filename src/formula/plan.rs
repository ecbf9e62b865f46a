//! What a formula asks for, once the names of the table's columns are known.

use std::ops::Range;

use foldhash::HashMap;

use super::arguments::{arguments, count, flag, numbers, only_argument};
use super::arithmetic::{NamedNode, Node};
use super::bases::Basis;
use super::factor::FactorLevels;
use super::lags::{Lags, lagged_name, without_lags};
use super::part::{Part, TreesPart};
use super::syntax::{Expr, Fault, Form};
use super::terms::{Expansion, Interaction};
use crate::data::{Kind, Request};

/// A spline is dense here, so more columns than this would only be slow.
const MAX_SPLINE_COLUMNS: usize = 500;

/// What a term multiplies: a number, a factor, or several columns made from a number.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub name: String,
    pub node: Node,
    pub shape: TermShape,
}

#[derive(Clone, Debug)]
pub(super) enum TermShape {
    /// A number, or a factor if it is text or a condition.
    AsItIs,
    Factor(FactorLevels),
    Polynomial {
        degree: usize,
        raw: bool,
    },
    Smooth {
        splines: usize,
    },
    Cyclic {
        period: f64,
        harmonics: usize,
    },
    /// One of a surface's two variables, with its number of functions if that is stated.
    Margin {
        functions: Option<usize>,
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
    /// Each term is one variable, and has one column even if it is a factor.
    pub is_of_trees: bool,
    pub terms: Vec<Interaction>,
    /// Terms that stand beside its own in a model, and so bear on which factors get every level.
    pub given: Vec<Interaction>,
}

impl Block {
    pub fn new(has_intercept: bool, terms: Vec<Interaction>) -> Self {
        Self { has_intercept, is_absorbed: false, is_of_trees: false, terms, given: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Instruments {
    /// Among the terms of the model's own matrix.
    pub endogenous: Vec<Interaction>,
    pub block: Block,
    /// The plan's variables that are in no other block. Only a fit reads them.
    pub own_variables: Range<usize>,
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
    /// 0 and the mean, for sampling weights.
    Mean,
}

/// The term of the model's own matrix that is the straight part of a smooth.
#[derive(Clone, Debug)]
pub(super) struct StraightPart {
    pub term: Interaction,
    /// The variable in that term along which the smooth runs, and the smooth's own variable.
    pub along: usize,
    pub smooth: usize,
    /// Which of the plan's parts the smooth is.
    pub part: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    /// The columns to read, under the names that the formula gives them.
    pub inputs: Vec<Request>,
    pub variables: Vec<Variable>,
    /// An inner one comes before an outer.
    pub scaled: Vec<Scaled>,
    /// There are several under `cbind`.
    pub outcomes: Vec<NamedNode>,
    pub offsets: Vec<NamedNode>,
    /// The model's own columns, and then any others.
    pub blocks: Vec<Block>,
    pub parts: Vec<Part>,
    pub trees: Option<TreesPart>,
    pub straight_parts: Vec<StraightPart>,
    pub instruments: Option<Instruments>,
    /// The conditions that a fitted row meets.
    pub subsets: Vec<NamedNode>,
    pub lags: Lags,
    /// Those of R's constants that no column hides.
    pub constants: Vec<String>,
    /// Each place where one of them is written.
    pub constants_used: Vec<(&'static str, usize)>,
    /// Each input, by its name and whether it is read as labels.
    input_indices: HashMap<(String, bool), usize>,
    /// Each variable, by its spelling in backticks.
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

    /// The arithmetic of every variable and offset that the mean response or the spread has.
    pub fn term_nodes(&self) -> impl Iterator<Item = &Node> {
        let of_instruments =
            self.instruments.as_ref().map_or(0..0, |own| own.own_variables.clone());
        let variables = (0..self.variables.len()).filter(move |v| !of_instruments.contains(v));
        let variables = variables.map(|v| &self.variables[v].node);
        variables.chain(self.offsets.iter().map(|offset| &offset.node))
    }

    /// The same, and that of the instruments and the outcomes.
    pub fn fitted_nodes(&self) -> impl Iterator<Item = &Node> {
        let named = self.offsets.iter().chain(&self.outcomes).map(|named| &named.node);
        self.variables.iter().map(|variable| &variable.node).chain(named)
    }

    /// Whether the model has nothing but the columns of its coefficients.
    pub fn is_one_matrix(&self) -> bool {
        self.parts.is_empty() && self.trees.is_none() && self.instruments.is_none()
    }

    /// The inputs that some variables read.
    pub fn inputs_of(&self, variables: &[usize]) -> Vec<usize> {
        let mut inputs = Vec::new();
        for &v in variables {
            self.variables[v].node.each_input(|k| inputs.push(k));
        }
        inputs
    }

    /// The input that is this column, at the lag that compiling has reached.
    pub fn input(&mut self, column: &str, kind: Kind) -> usize {
        let name = lagged_name(column, self.lags.current);
        // Text that is read as labels cannot serve as numbers too.
        let key = (name.clone(), kind == Kind::Labels);
        let index = *self.input_indices.entry(key).or_insert(self.inputs.len());
        match self.inputs.get_mut(index) {
            Some(known) if kind == Kind::Numbers => known.kind = kind,
            Some(_) => {}
            None => self.inputs.push(Request::new(name, kind)),
        }
        if self.lags.current != 0 {
            self.lags.add(index, column, kind);
        }
        index
    }

    pub fn add_outcome(&mut self, outcome: &Expr) -> Result<(), Fault> {
        let node = self.node(outcome)?;
        self.outcomes.push(NamedNode { name: outcome.to_string(), node });
        Ok(())
    }

    /// Adds a matrix, and returns the offsets in its terms.
    pub fn add_block(&mut self, side: &Expr, others: &[String]) -> Result<Vec<NamedNode>, Fault> {
        self.add_terms(Expansion::new(side, others)?)
    }

    pub fn add_terms(&mut self, expansion: Expansion) -> Result<Vec<NamedNode>, Fault> {
        if let Some(part) = expansion.parts.first() {
            return part.fault("this can only be a term of the model itself");
        }
        let terms = self.interactions(&expansion)?;
        self.blocks.push(Block::new(expansion.has_intercept, terms));
        let offset = |expr: &Expr| match &expr.form {
            Form::Call(_, given) => {
                let node = self.node(only_argument(expr, given)?)?;
                Ok(NamedNode { name: expr.to_string(), node })
            }
            _ => expr.fault("expected offset(…)"),
        };
        expansion.offsets.iter().map(offset).collect()
    }

    /// An expansion's terms, in the plan's own variables.
    pub fn interactions(&mut self, expansion: &Expansion) -> Result<Vec<Interaction>, Fault> {
        let mut terms = Vec::new();
        for written in &expansion.terms {
            let mut term = Interaction::new();
            for &index in written {
                let mut own = self.variables(&expansion.variables[index])?;
                own.retain(|variable| !term.contains(variable));
                term.extend(own);
            }
            terms.push(term);
        }
        Ok(terms)
    }

    pub fn variable(&mut self, expr: &Expr) -> Result<usize, Fault> {
        let (inner, lag) = without_lags(expr)?;
        self.variable_made_by(expr, |plan| plan.at_lag(lag, |plan| plan.node_and_shape(inner)))
    }

    /// The variable that is written so. `make` is called if it is new.
    pub fn variable_made_by(
        &mut self,
        written: &Expr,
        make: impl FnOnce(&mut Self) -> Result<(Node, TermShape), Fault>,
    ) -> Result<usize, Fault> {
        let key = format!("{written:#}");
        if let Some(&known) = self.indices.get(&key) {
            return Ok(known);
        }
        let (node, shape) = make(self)?;
        self.indices.insert(key, self.variables.len());
        self.variables.push(Variable { name: written.to_string(), node, shape });
        Ok(self.variables.len() - 1)
    }

    /// The variable with this spelling, in which every name is in backticks.
    pub fn variable_written(&self, spelling: &str) -> Option<usize> {
        self.indices.get(spelling).copied()
    }

    fn node_and_shape(&mut self, expr: &Expr) -> Result<(Node, TermShape), Fault> {
        if let Form::Name(name) = &expr.form {
            return Ok((Node::Input(self.input(name, Kind::Any)), TermShape::AsItIs));
        }
        if let Some((node, factor)) = self.factor(expr)? {
            return Ok((node, TermShape::Factor(factor)));
        }
        let (inner, shape) = shape_of(expr)?;
        Ok((self.node(inner)?, shape))
    }
}

/// What is inside a call that makes several columns, and how it makes them.
fn shape_of(expr: &Expr) -> Result<(&Expr, TermShape), Fault> {
    let Form::Call(function, given) = &expr.form else { return Ok((expr, TermShape::AsItIs)) };
    Ok(match &**function {
        "poly" => {
            let (inner, [_, degree, raw]) = arguments(expr, given, ["x", "degree", "raw"])?;
            let raw = flag(raw, false)?;
            let degree = degree.map_or(Ok(1), |degree| count(degree, 1..=Basis::MAX_DEGREE))?;
            (inner, TermShape::Polynomial { degree, raw })
        }
        "ns" => {
            let (inner, [_, df, given]) = arguments(expr, given, ["x", "df", "knots"])?;
            (inner, TermShape::Spline { degree: None, knots: knots(df, given, 1)? })
        }
        "bs" => {
            let (inner, [_, df, given, degree]) =
                arguments(expr, given, ["x", "df", "knots", "degree"])?;
            let degree = degree.map_or(Ok(3), |degree| count(degree, 1..=Basis::MAX_DEGREE))?;
            (inner, TermShape::Spline { degree: Some(degree), knots: knots(df, given, degree)? })
        }
        _ => (expr, TermShape::AsItIs),
    })
}
