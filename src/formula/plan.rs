//! What a formula asks for, once the names of the table's columns are known.

use foldhash::HashMap;

use super::arithmetic::{FUNCTIONS, NEGATE, Node};
use super::bases::Basis;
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
    Factor {
        baseline: Option<String>,
    },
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

#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    /// The columns to read, under the names that the formula gives them.
    pub inputs: Vec<Request>,
    pub variables: Vec<Variable>,
    /// What each `scale` standardises. An inner one comes before an outer.
    pub scaled: Vec<(String, Node)>,
    /// There are several under `cbind`.
    pub outcomes: Vec<(String, Node)>,
    pub offsets: Vec<(String, Node)>,
    /// The model's own columns, and then any others.
    pub blocks: Vec<Block>,
    pub parts: Vec<Part>,
    indices: HashMap<String, usize>,
}

/// A call's arguments, matched to its parameters by name and then by position.
pub(super) fn arguments<'a, const N: usize>(
    call: &Expr,
    given: &'a [(Option<String>, Expr)],
    parameters: [&str; N],
) -> Result<(&'a Expr, [Option<&'a Expr>; N]), Fault> {
    let mut found = [None; N];
    let (named, unnamed): (Vec<_>, Vec<_>) =
        given.iter().partition(|argument| argument.0.is_some());
    for (name, value) in named.into_iter().chain(unnamed) {
        match (0..N)
            .find(|&k| found[k].is_none() && name.as_ref().is_none_or(|name| name == parameters[k]))
        {
            Some(k) => found[k] = Some(value),
            None => {
                return value.fault(format!(
                    "this argument has no place; the arguments here are: {}",
                    parameters.join(", ")
                ));
            }
        }
    }
    found[0].map_or_else(
        || call.fault("this needs a variable as its first argument"),
        |first| Ok((first, found)),
    )
}

fn number(expr: &Expr) -> Result<f64, Fault> {
    match &expr.form {
        Form::Number(number) => Ok(*number),
        Form::Signed("-", inner) => number(inner).map(|number| -number),
        _ => expr.fault("expected a number"),
    }
}

pub(super) fn count(expr: &Expr, range: std::ops::RangeInclusive<usize>) -> Result<usize, Fault> {
    match number(expr)? {
        whole if whole.fract() == 0.0 && range.contains(&(whole as usize)) => Ok(whole as usize),
        _ => {
            expr.fault(format!("expected a whole number from {} to {}", range.start(), range.end()))
        }
    }
}

fn knots(df: Option<&Expr>, given: Option<&Expr>, least: usize) -> Result<Knots, Fault> {
    match (df, given) {
        (Some(df), Some(_)) => df.fault("give df or knots, not both"),
        (Some(df), None) => Ok(Knots::Quantiles(count(df, least..=MAX_SPLINE_COLUMNS)? - least)),
        (None, None) => Ok(Knots::Quantiles(0)),
        (None, Some(Expr { form: Form::Call(name, knots), .. }))
            if name == "c" && knots.len() < MAX_SPLINE_COLUMNS =>
        {
            knots.iter().map(|knot| number(&knot.1)).collect::<Result<_, _>>().map(Knots::Given)
        }
        (None, Some(knot)) => Ok(Knots::Given(vec![number(knot)?])),
    }
}

impl Plan {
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
        let (name, node, shape) = match &expr.form {
            Form::Name(name) => {
                (name.clone(), Node::Input(self.input(name, Kind::Any)), Shape::Plain)
            }
            Form::Call(function, given) if matches!(&**function, "factor" | "C" | "relevel") => {
                let (node, baseline) = self.factor(expr, function, given)?;
                (expr.to_string(), node, Shape::Factor { baseline })
            }
            _ => {
                let (inner, shape) = shape_of(expr)?;
                (expr.to_string(), self.node(inner)?, shape)
            }
        };
        self.indices.insert(key, self.variables.len());
        self.variables.push(Variable { name, node, shape });
        Ok(self.variables.len() - 1)
    }

    fn factor(
        &mut self,
        call: &Expr,
        function: &str,
        given: &[(Option<String>, Expr)],
    ) -> Result<(Node, Option<String>), Fault> {
        let (inner, baseline) = match function {
            "relevel" => match arguments(call, given, ["x", "ref"])? {
                (inner, [_, Some(Expr { form: Form::Text(level), .. })]) => {
                    (inner, Some(level.clone()))
                }
                (inner, [_, Some(level)]) => (inner, Some(number(level)?.to_string())),
                _ => return call.fault("relevel needs the baseline, as in relevel(x, \"b\")"),
            },
            _ => (arguments(call, given, ["x"])?.0, None),
        };
        let node = match &inner.form {
            Form::Name(name) => Node::Input(self.input(name, Kind::Labels)),
            Form::Call(function, given) if matches!(&**function, "factor" | "C") => {
                self.factor(inner, function, given)?.0
            }
            _ => self.node(inner)?,
        };
        Ok((node, baseline))
    }

    pub fn node(&mut self, expr: &Expr) -> Result<Node, Fault> {
        let chain = |first: Node, operator, second: Node| {
            Node::Chain(Box::new(first), vec![(operator, second)])
        };
        Ok(match &expr.form {
            Form::Number(number) => Node::Constant(*number),
            Form::Name(name) => match &**name {
                "TRUE" | "FALSE" => Node::Constant(f64::from(name == "TRUE")),
                _ => Node::Input(self.input(name, Kind::Numbers)),
            },
            Form::Brackets(inner) | Form::Signed("+", inner) => self.node(inner)?,
            Form::Signed("-", inner) => Node::Apply(NEGATE, Box::new(self.node(inner)?)),
            Form::Signed(_, inner) => chain(self.node(inner)?, "==", Node::Constant(0.0)),
            Form::Power(base, exponent) => chain(self.node(base)?, "^", self.node(exponent)?),
            Form::Chain(first, rest) => match (&first.form, &rest[..]) {
                (
                    Form::Name(name),
                    [(operator @ ("==" | "!="), Expr { form: Form::Text(text), .. })],
                ) => chain(
                    Node::Is(self.input(name, Kind::Labels), text.clone()),
                    operator,
                    Node::Constant(1.0),
                ),
                (_, [(operator @ (":" | "%in%" | "~"), next), ..]) => {
                    return next.fault(format!(
                        "{operator} combines terms, and has no meaning in arithmetic"
                    ));
                }
                _ => Node::Chain(
                    Box::new(self.node(first)?),
                    rest.iter()
                        .map(|(operator, next)| Ok((*operator, self.node(next)?)))
                        .collect::<Result<_, _>>()?,
                ),
            },
            Form::Call(name, given) => self.call(expr, name, given)?,
            Form::Text(_) => {
                return expr.fault("text can only be compared with a column, as in I(x == \"a\")");
            }
            Form::Dot => {
                return expr.fault("the dot stands for terms, and has no meaning in arithmetic");
            }
        })
    }

    fn call(
        &mut self,
        call: &Expr,
        name: &str,
        given: &[(Option<String>, Expr)],
    ) -> Result<Node, Fault> {
        let function = FUNCTIONS.into_iter().find(|function| function.0 == name);
        if matches!(name, "poly" | "ns" | "bs" | "factor" | "C" | "relevel" | "offset" | "s") {
            return call.fault(format!(
                "{name} makes a term, and cannot be an outcome or part of arithmetic"
            ));
        } else if name == "cbind" {
            return call.fault("cbind lists the outcomes, and must be all that is before the ~");
        } else if function.is_none() && !matches!(name, "I" | "scale") {
            let known = FUNCTIONS.map(|function| function.0).join(", ");
            return call.fault(format!(
                "there is no function {name}; there are {known}, I, scale, \
                poly, ns, bs, s, factor, C, relevel and offset"
            ));
        }
        let inner = self.node(arguments(call, given, ["x"])?.0)?;
        Ok(match function {
            Some(function) => Node::Apply(function, Box::new(inner)),
            None if name == "I" => inner,
            None => {
                self.scaled.push((call.to_string(), inner.clone()));
                Node::Scale(self.scaled.len() - 1, Box::new(inner))
            }
        })
    }
}

/// What is inside a call that makes several columns, and how it makes them.
fn shape_of(expr: &Expr) -> Result<(&Expr, Shape), Fault> {
    let Form::Call(function, given) = &expr.form else { return Ok((expr, Shape::Plain)) };
    Ok(match &**function {
        "poly" => {
            let (inner, [_, degree, raw]) = arguments(expr, given, ["x", "degree", "raw"])?;
            let raw = raw.map_or(Ok(false), |raw| {
                raw.to_string().to_lowercase().parse().or(raw.fault("expected TRUE or FALSE"))
            })?;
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
