//! Arithmetic on whole columns, with the derivative in one of them if that is asked for.

use std::borrow::Cow;

use super::cut::{Breaks, Cut};
use super::function::Function;
use super::operator::Operator;
use super::standardization::Standardization;
use crate::data::{Column, Labels, Moment, spelling};
use crate::numerics::linalg::times;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Constant(f64),
    /// The index of a column that is read.
    Input(usize),
    /// Whether that column has this text.
    Is(usize, String),
    Apply(Function, Box<Node>),
    Chain(Box<Node>, Vec<(Operator, Node)>),
    /// Standardised by the mean and sd with this index.
    Scale(usize, Box<Node>),
    /// The index of its interval.
    Cut(Cut, Box<Node>),
    /// A condition, and the values where it is true and where it is false.
    IfElse(Box<[Node; 3]>),
    IsMissing(Box<Node>),
    /// A condition that is false where it cannot be told, as `%in%` is.
    Certainly(Box<Node>),
}

/// A node, and what errors call it.
#[derive(Clone, Debug)]
pub(super) struct NamedNode {
    pub name: String,
    pub node: Node,
}

/// What a node is evaluated on.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// Those that are used as numbers are not text.
    pub columns: &'a [Column],
    pub rows: usize,
    pub scales: &'a [Standardization],
    /// The column in which to differentiate.
    pub along: Option<usize>,
}

pub(super) struct Evaluated<'a> {
    pub values: Cow<'a, [f64]>,
    /// `None` if they are all 0.
    pub slopes: Option<Vec<f64>>,
}

impl Node {
    pub fn binary(left: Self, operator: Operator, right: Self) -> Self {
        Self::Chain(Box::new(left), vec![(operator, right)])
    }

    /// Whether its values are true or false, so that as a term it is a factor.
    pub fn is_condition(&self) -> bool {
        match self {
            Self::Is(..) | Self::IsMissing(_) | Self::Certainly(_) => true,
            Self::Chain(_, rest) => {
                rest.last().is_some_and(|(operator, _)| operator.is_condition())
            }
            Self::IfElse(parts) => parts[1].is_condition() && parts[2].is_condition(),
            _ => false,
        }
    }

    /// Calls `visit` on it and on every node under it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Is(..) => {}
            Self::Apply(_, inner)
            | Self::Scale(_, inner)
            | Self::Cut(_, inner)
            | Self::IsMissing(inner)
            | Self::Certainly(inner) => inner.walk(visit),
            Self::IfElse(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Chain(first, rest) => {
                first.walk(visit);
                for (_, next) in rest.iter() {
                    next.walk(visit);
                }
            }
        }
    }

    /// A copy, in which `replace` may stand something in for each node, from the top down.
    pub fn rewritten(&self, replace: &impl Fn(&Self) -> Option<Self>) -> Self {
        if let Some(other) = replace(self) {
            return other;
        }
        let under = |inner: &Self| Box::new(inner.rewritten(replace));
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Is(..) => self.clone(),
            Self::Apply(function, inner) => Self::Apply(*function, under(inner)),
            Self::Scale(index, inner) => Self::Scale(*index, under(inner)),
            Self::Cut(cut, inner) => Self::Cut(cut.clone(), under(inner)),
            Self::IsMissing(inner) => Self::IsMissing(under(inner)),
            Self::Certainly(inner) => Self::Certainly(under(inner)),
            Self::IfElse(parts) => {
                Self::IfElse(parts.each_ref().map(|part| part.rewritten(replace)).into())
            }
            Self::Chain(first, rest) => {
                let step =
                    |(operator, next): &(Operator, Self)| (*operator, next.rewritten(replace));
                Self::Chain(under(first), rest.iter().map(step).collect())
            }
        }
    }

    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= test(node));
        found
    }

    /// Whether it needs one of the learned standardisations that pass a test.
    pub fn uses_scale(&self, test: impl Fn(usize) -> bool) -> bool {
        self.any(|node| match node {
            Self::Scale(k, _) => test(*k),
            Self::Cut(Cut { breaks: Breaks::Equal { range, .. }, .. }, _) => test(*range),
            _ => false,
        })
    }

    /// Whether it can have a value in a row that lacks one of its inputs.
    pub fn tolerates_missing(&self) -> bool {
        self.any(|node| matches!(node, Self::IfElse(_) | Self::IsMissing(_) | Self::Certainly(_)))
    }

    pub fn reads_any(&self, inputs: &[usize]) -> bool {
        self.any(|node| matches!(node, Self::Input(k) | Self::Is(k, _) if inputs.contains(k)))
    }

    /// Calls `visit` with each column that it reads.
    pub fn each_input(&self, mut visit: impl FnMut(usize)) {
        self.walk(&mut |node| {
            if let Self::Input(k) | Self::Is(k, _) = node {
                visit(*k)
            }
        });
    }

    /// The rows in which it has no value for want of an input, each with such an input.
    pub fn missing_rows(&self, context: Context<'_>) -> Vec<(usize, usize)> {
        let mut absent = Vec::new();
        self.each_input(|k| {
            absent.extend(context.columns[k].missing_rows().iter().map(|&i| (i, k)))
        });
        if !absent.is_empty() && self.tolerates_missing() {
            let values = self.evaluate(context).values;
            absent.retain(|&(row, _)| values[row].is_nan());
        }
        absent
    }

    /// A value that is missing, or outside a function's domain, makes its row NaN unless a
    /// condition passes over it.
    pub fn evaluate<'a>(&self, context: Context<'a>) -> Evaluated<'a> {
        let fixed = |values: Vec<f64>| Evaluated { values: values.into(), slopes: None };
        match self {
            Self::Constant(value) => fixed(vec![*value; context.rows]),
            Self::Is(input, text) => fixed(has_text(&context.columns[*input], text)),
            Self::Input(input) => Evaluated {
                values: as_numbers(&context.columns[*input]),
                slopes: (context.along == Some(*input)).then(|| vec![1.0; context.rows]),
            },
            Self::Apply(function, inner) => {
                inner.evaluate(context).map(|x| function.value(x), |x| function.derivative(x))
            }
            Self::Scale(index, inner) => {
                let Standardization { center, spread } = context.scales[*index];
                inner.evaluate(context).map(|x| (x - center) / spread, |_| spread.recip())
            }
            Self::Chain(first, rest) => {
                rest.iter().fold(first.evaluate(context), |left, (operator, next)| {
                    left.combine(*operator, &next.evaluate(context))
                })
            }
            Self::Cut(cut, inner) => {
                fixed(cut.intervals(&inner.evaluate(context).values, context.scales))
            }
            Self::IfElse(parts) => {
                let [condition, yes, no] = parts.each_ref().map(|part| part.evaluate(context));
                condition.choose(&yes, &no)
            }
            Self::IsMissing(inner) => fixed(inner.is_missing(context)),
            Self::Certainly(inner) => {
                fixed(inner.evaluate(context).values.iter().map(|&v| f64::from(v == 1.0)).collect())
            }
        }
    }

    fn is_missing(&self, context: Context<'_>) -> Vec<f64> {
        // A column by itself may be text.
        let Self::Input(k) = self else {
            return self.evaluate(context).values.iter().map(|v| f64::from(v.is_nan())).collect();
        };
        let mut flags = vec![0.0; context.rows];
        for row in context.columns[*k].missing_rows() {
            flags[row] = 1.0;
        }
        flags
    }
}

pub(crate) fn as_numbers(column: &Column) -> Cow<'_, [f64]> {
    match column {
        Column::Numbers(values) => values.into(),
        Column::Flags(flags) => flags.iter().map(|flag| flag.map_or(f64::NAN, f64::from)).collect(),
        Column::Labels(_) => vec![f64::NAN; column.rows()].into(),
    }
}

/// Dates that a table holds as text; or the first row that is other text, and what to say of it.
pub(super) fn as_days(labels: &Labels) -> Result<Vec<f64>, (usize, String)> {
    let days = |(row, text): (usize, &str)| match Moment::parse(text) {
        Some(moment) => Ok(moment.days()),
        None if text.is_empty() => Ok(f64::NAN),
        None => Err((row, format!("{text:?} is text, where a number is needed"))),
    };
    labels.iter().enumerate().map(days).collect()
}

/// Whether each value is the one that a text names, however the source spells it.
fn has_text(column: &Column, text: &str) -> Vec<f64> {
    let Column::Labels(labels) = column else {
        let target = spelling::number(text);
        let is_target = |&v: &f64| if v.is_nan() { v } else { f64::from(Some(v) == target) };
        return as_numbers(column).iter().map(is_target).collect();
    };
    let target = spelling::standard_value(text);
    let mut known = vec![None; labels.texts.len()];
    let is_target = |&code: &u32| match known.get_mut(code as usize) {
        None => f64::NAN,
        Some(known) => f64::from(
            *known.get_or_insert_with(|| spelling::standard_value(labels.text(code)) == target),
        ),
    };
    labels.codes.iter().map(is_target).collect()
}

impl Evaluated<'_> {
    fn slope(&self, row: usize) -> f64 {
        self.slopes.as_ref().map_or(0.0, |slopes| slopes[row])
    }

    fn map(mut self, function: impl Fn(f64) -> f64, derivative: impl Fn(f64) -> f64) -> Self {
        for (slope, &value) in self.slopes.iter_mut().flatten().zip(&*self.values) {
            *slope = times(*slope, derivative(value));
        }
        Self { values: self.values.iter().map(|&value| function(value)).collect(), ..self }
    }

    fn combine(self, operator: Operator, right: &Evaluated<'_>) -> Self {
        let values = operator.apply(&self.values, &right.values);
        let slope = |i: usize| {
            let (in_left, in_right) =
                operator.derivatives(self.values[i], right.values[i], values[i]);
            times(self.slope(i), in_left) + times(right.slope(i), in_right)
        };
        let moves = self.slopes.is_some() || right.slopes.is_some();
        let slopes = moves.then(|| (0..values.len()).map(slope).collect());
        Self { values: values.into(), slopes }
    }

    /// For a condition: one or the other, row by row.
    fn choose(&self, yes: &Evaluated<'_>, no: &Evaluated<'_>) -> Self {
        let rows = 0..self.values.len();
        let chosen = |i: usize| if self.values[i] == 0.0 { no } else { yes };
        let value = |i: usize| if self.values[i].is_nan() { f64::NAN } else { chosen(i).values[i] };
        let moves = yes.slopes.is_some() || no.slopes.is_some();
        let slopes = moves.then(|| rows.clone().map(|i| chosen(i).slope(i)).collect());
        Self { values: rows.map(value).collect(), slopes }
    }
}
