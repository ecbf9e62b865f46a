//! Arithmetic on whole columns, with the derivative in one of them if that is asked for.

use std::borrow::Cow;

use crate::data::Column;

/// A function's name, the function, and its derivative.
pub(super) type Function = (&'static str, fn(f64) -> f64, fn(f64) -> f64);

pub(super) const FUNCTIONS: [Function; 9] = [
    ("log", f64::ln, f64::recip),
    ("log2", f64::log2, |x| std::f64::consts::LOG2_E / x),
    ("log10", f64::log10, |x| std::f64::consts::LOG10_E / x),
    ("log1p", f64::ln_1p, |x| (1.0 + x).recip()),
    ("exp", f64::exp, f64::exp),
    ("sqrt", f64::sqrt, |x| 0.5 / x.sqrt()),
    ("abs", f64::abs, |x| if x == 0.0 { 0.0 } else { x.signum() }),
    ("sin", f64::sin, f64::cos),
    ("cos", f64::cos, |x| -x.sin()),
];

pub(super) const NEGATE: Function = ("-", |x| -x, |_| -1.0);

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(f64),
    /// The index of a column that is read.
    Input(usize),
    /// Whether that column has this text.
    Is(usize, String),
    Apply(Function, Box<Node>),
    Chain(Box<Node>, Vec<(&'static str, Node)>),
    /// Standardised by the mean and sd with this index.
    Scale(usize, Box<Node>),
}

/// What a node is evaluated on.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// No row of those in use is missing, and those used as numbers are not text.
    pub columns: &'a [Column],
    pub rows: usize,
    pub scales: &'a [(f64, f64)],
    /// The column in which to differentiate.
    pub along: Option<usize>,
}

pub(super) struct Values<'a> {
    pub values: Cow<'a, [f64]>,
    /// `None` if they are all 0.
    pub slopes: Option<Vec<f64>>,
}

impl Node {
    /// Whether its values are true or false, so that as a term it is a factor.
    pub fn is_condition(&self) -> bool {
        match self {
            Self::Is(..) => true,
            Self::Chain(_, rest) => rest.last().is_some_and(|link| !"+-*/^".contains(link.0)),
            _ => false,
        }
    }

    /// Calls `visit` on it and on every node under it.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Is(..) => {}
            Self::Apply(_, inner) | Self::Scale(_, inner) => inner.walk(visit),
            Self::Chain(first, rest) => {
                first.walk(visit);
                rest.iter().for_each(|link| link.1.walk(visit));
            }
        }
    }

    pub fn has_scale(&self) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= matches!(node, Self::Scale(..)));
        found
    }

    /// Calls `visit` with each column that it reads.
    pub fn each_input(&self, mut visit: impl FnMut(usize)) {
        self.walk(&mut |node| {
            if let Self::Input(k) | Self::Is(k, _) = node {
                visit(*k)
            }
        });
    }

    /// A value outside a function's domain makes its row NaN, whatever is done with it next.
    pub fn evaluate<'a>(&self, context: Context<'a>) -> Values<'a> {
        let fixed = |values: Vec<f64>| Values { values: values.into(), slopes: None };
        match self {
            Self::Constant(value) => fixed(vec![*value; context.rows]),
            Self::Is(input, text) => fixed(match &context.columns[*input] {
                Column::Labels(labels) => {
                    labels.iter().map(|label| f64::from(label == text)).collect()
                }
                other => (0..context.rows).map(|i| f64::from(other.text(i) == *text)).collect(),
            }),
            Self::Input(input) => Values {
                values: match &context.columns[*input] {
                    Column::Numbers(values) => values.into(),
                    Column::Flags(flags) => {
                        flags.iter().map(|flag| flag.map_or(f64::NAN, f64::from)).collect()
                    }
                    Column::Labels(_) => vec![f64::NAN; context.rows].into(),
                },
                slopes: (context.along == Some(*input)).then(|| vec![1.0; context.rows]),
            },
            Self::Apply((_, function, derivative), inner) => {
                inner.evaluate(context).map(function, derivative)
            }
            Self::Scale(index, inner) => {
                let (mean, sd) = context.scales[*index];
                inner.evaluate(context).map(|x| (x - mean) / sd, |_| sd.recip())
            }
            Self::Chain(first, rest) => {
                rest.iter().fold(first.evaluate(context), |left, (operator, next)| {
                    left.combine(operator, &next.evaluate(context))
                })
            }
        }
    }
}

impl Values<'_> {
    fn map(mut self, function: impl Fn(f64) -> f64, derivative: impl Fn(f64) -> f64) -> Self {
        for (slope, &value) in self.slopes.iter_mut().flatten().zip(&*self.values) {
            *slope = crate::linalg::times(*slope, derivative(value));
        }
        Self { values: self.values.iter().map(|&value| function(value)).collect(), ..self }
    }

    fn combine(self, operator: &str, right: &Values<'_>) -> Self {
        fn each(left: &[f64], right: &[f64], value: impl Fn(f64, f64) -> f64) -> Vec<f64> {
            left.iter().zip(right).map(|(&a, &b)| value(a, b)).collect()
        }
        let (a, b) = (&*self.values, &*right.values);
        let test = |holds: fn(f64, f64) -> bool| {
            each(a, b, |a, b| {
                if a.is_finite() && b.is_finite() { f64::from(holds(a, b)) } else { f64::NAN }
            })
        };
        let values = match operator {
            "+" => each(a, b, |a, b| a + b),
            "-" => each(a, b, |a, b| a - b),
            "*" => each(a, b, |a, b| a * b),
            "/" => each(a, b, |a, b| a / b),
            "^" => each(a, b, |a, b| if b == 2.0 || a.is_nan() { a * a } else { a.powf(b) }),
            "<" => test(|a, b| a < b),
            ">" => test(|a, b| a > b),
            "<=" => test(|a, b| a <= b),
            ">=" => test(|a, b| a >= b),
            "==" => test(|a, b| a == b),
            "!=" => test(|a, b| a != b),
            "&" => test(|a, b| a != 0.0 && b != 0.0),
            _ => test(|a, b| a != 0.0 || b != 0.0),
        };
        let slope = |i: usize| {
            let (in_a, in_b) = match operator {
                "+" => (1.0, 1.0),
                "-" => (1.0, -1.0),
                "*" => (b[i], a[i]),
                "/" => (b[i].recip(), -values[i] / b[i]),
                "^" => (b[i] * a[i].powf(b[i] - 1.0), values[i] * a[i].ln()),
                _ => (0.0, 0.0),
            };
            let part = |slopes: &Option<Vec<f64>>, by| {
                slopes.as_ref().map_or(0.0, |slopes| crate::linalg::times(slopes[i], by))
            };
            part(&self.slopes, in_a) + part(&right.slopes, in_b)
        };
        let slopes = (self.slopes.is_some() || right.slopes.is_some())
            .then(|| (0..values.len()).map(slope).collect());
        Self { values: values.into(), slopes }
    }
}
