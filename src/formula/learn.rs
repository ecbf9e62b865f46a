//! Learns levels, knots and scales from the rows that are kept, in as few passes as it can.

use std::borrow::Cow;
use std::mem::take;

use super::arithmetic::{Node, as_numbers};
use super::bases::{Basis, Steps};
use super::curves::{PIECES_A_FUNCTION, default_margin};
use super::factor::FactorLevels;
use super::kept::Kept;
use super::plan::{Knots, Plan, Scaled, Statistic, TermShape, Variable};
use super::reading::{Needs, read};
use super::sample::{Powers, Sample, one_value};
use super::standardization::Standardization;
use crate::data::{Column, Kind, Labels, Levels, Memo, Source};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Error, Result};
use crate::numerics::linalg;

/// A power whose part outside the lower ones is a smaller share of it than this is rounding.
const MIN_PIVOT: f64 = 1e-10;

/// How a variable becomes columns.
#[derive(Clone, Debug)]
pub(crate) enum Coding {
    Number,
    /// The first is the baseline.
    Levels(Levels),
    Basis(Basis),
}

impl Coding {
    /// With a column for every level.
    pub fn width(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Levels(levels) => levels.names().len(),
            Self::Basis(basis) => basis.width(),
        }
    }

    pub fn is_smooth(&self) -> bool {
        matches!(self, Self::Basis(basis) if basis.is_smooth())
    }

    /// Whether it is that of a condition or a flag.
    pub fn is_true_or_false(&self) -> bool {
        matches!(self, Self::Levels(levels) if levels.names() == ["false", "true"])
    }
}

/// All that a design takes from the rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Learned {
    /// One for each variable.
    pub codings: Vec<Coding>,
    /// One for each `scale`, for each `cut` into a number of intervals, and for sampling weights.
    pub scales: Vec<Standardization>,
}

/// A batch of rows to learn from.
pub(super) struct LearningBatch<'a> {
    pub plan: &'a Plan,
    pub kept: &'a Kept,
    pub scales: &'a [Standardization],
    /// The frequency weights.
    pub counts: Option<&'a [f64]>,
}

/// A variable on its way to a coding.
pub(super) enum Learner {
    /// A bare column, which its first row shows to be numbers or not.
    Undecided,
    Levels(Levels, Memo),
    Moments(Powers),
    Powers(Powers),
    Values(Sample),
    Done(Coding),
}

fn conditions() -> Coding {
    Coding::Levels(Levels::new(vec!["false".to_owned(), "true".to_owned()]))
}

/// 0, 1 and the shares that part what is between them into so many equal pieces.
fn equal_shares(pieces: usize) -> impl Iterator<Item = f64> {
    (0..=pieces).map(move |k| k as f64 / pieces as f64)
}

impl Learner {
    fn new(variable: &Variable, plan: &Plan) -> Self {
        match (&variable.shape, &variable.node) {
            (TermShape::AsItIs, node) if node.is_condition() => Self::Done(conditions()),
            (TermShape::AsItIs, Node::Input(k)) if plan.inputs[*k].kind == Kind::Any => {
                Self::Undecided
            }
            (TermShape::AsItIs, _) => Self::Done(Coding::Number),
            (TermShape::Factor(_), _) => Self::Levels(Levels::default(), Memo::default()),
            (TermShape::Polynomial { degree, raw: true }, _) => {
                Self::Done(Coding::Basis(Basis::Powers(*degree)))
            }
            (TermShape::Polynomial { .. }, _) => Self::Moments(Powers::new(1, None)),
            (&TermShape::Cyclic { period, harmonics }, _) => {
                Self::Done(Coding::Basis(Basis::Cyclic { period, count: harmonics }))
            }
            (TermShape::Spline { .. } | TermShape::Smooth { .. } | TermShape::Margin { .. }, _) => {
                Self::Values(Sample::default())
            }
        }
    }

    /// Whether it needs all the rows before any can be written.
    pub fn learns_numbers(&self) -> bool {
        matches!(self, Self::Moments(_) | Self::Powers(_) | Self::Values(_))
    }

    pub fn level_count(&self) -> usize {
        if let Self::Levels(levels, _) = self { levels.names().len() } else { 0 }
    }

    /// What the rows so far give. A factor may have only one level yet, or lack its stated baseline.
    pub fn coding(&self, Variable { name, shape, .. }: &Variable) -> Coding {
        match self {
            Self::Done(coding) => coding.clone(),
            Self::Levels(levels, _) => Coding::Levels(
                with_baseline(levels, name, shape).unwrap_or_else(|_| levels.sorted()),
            ),
            _ => Coding::Number,
        }
    }

    fn is_open(&self) -> bool {
        !matches!(self, Self::Done(_))
    }

    pub fn add(&mut self, variable: &Variable, batch: &LearningBatch<'_>) -> Result<()> {
        let LearningBatch { plan, kept, scales, counts } = *batch;
        if let Self::Undecided = self
            && let Node::Input(k) = &variable.node
        {
            *self = match kept.columns[*k] {
                Column::Numbers(_) => Self::Done(Coding::Number),
                Column::Flags(_) => Self::Done(conditions()),
                Column::Labels(_) => Self::Levels(Levels::default(), Memo::default()),
            };
        }
        let values = || {
            let context = kept.context(scales, None);
            Ok(kept.evaluate(&variable.name, &variable.node, context, &plan.inputs)?.values)
        };
        match self {
            Self::Undecided | Self::Done(_) => {}
            Self::Moments(powers) | Self::Powers(powers) => powers.add(&values()?, counts),
            Self::Values(sample) => sample.add(&values()?, counts),
            Self::Levels(levels, memo) => {
                levels.learn(&*variable.labels(kept, scales, plan)?, memo);
                if levels.names().len() > MAX_COEFFICIENTS {
                    let reason = format!(
                        "it has more levels than the limit of {MAX_COEFFICIENTS} \
                            columns; is it an identifier?"
                    );
                    return Err(Error::data(&variable.name, reason));
                }
            }
        }
        Ok(())
    }

    /// Moves on at the end of a pass.
    pub fn finish(&mut self, Variable { name, shape, .. }: &Variable) -> Result<()> {
        let too_few =
            || Error::data(name, "the variable has too few distinct values for so many columns");
        *self = match (&mut *self, shape) {
            (Self::Levels(levels, _), _) => {
                Self::Done(Coding::Levels(with_baseline(levels, name, shape)?))
            }
            (Self::Moments(moments), TermShape::Polynomial { degree, .. }) => {
                Self::Powers(Powers::new(*degree, Some(moments.mean_and_sd(name)?)))
            }
            (Self::Powers(Powers { r, about, .. }), _) => {
                if !(0..r.ncols()).all(|k| r[[k, k]] > MIN_PIVOT * linalg::norm(r.column(k))) {
                    return Err(too_few());
                }
                Self::Done(Coding::Basis(Basis::orthogonal(r, about.unwrap_or_default())))
            }
            (Self::Values(sample), TermShape::Smooth { splines }) => {
                let knots = smooth_knots(take(sample), splines - 3).ok_or_else(too_few)?;
                Self::Done(Coding::Basis(Basis::Smooth { knots, steps: Steps::Equal }))
            }
            (Self::Values(sample), TermShape::Margin { functions }) => {
                let functions = functions.unwrap_or_else(|| default_margin(sample.count()));
                let knots = smooth_knots(take(sample), functions * PIECES_A_FUNCTION);
                Self::Done(Coding::Basis(Basis::Margin { knots: knots.ok_or_else(too_few)? }))
            }
            (Self::Values(sample), TermShape::Spline { degree, knots }) => {
                let knots = spline_knots(take(sample), knots, name)?;
                Self::Done(Coding::Basis(match *degree {
                    Some(degree) => Basis::Spline { knots, degree },
                    None => Basis::Natural { knots },
                }))
            }
            _ => return Ok(()),
        };
        Ok(())
    }
}

/// The ends of so many pieces, unless they do not rise.
fn smooth_knots(sample: Sample, pieces: usize) -> Option<Vec<f64>> {
    Some(sample.distinct_quantiles(equal_shares(pieces)))
        .filter(|knots| knots.is_sorted_by(|a, b| a < b))
}

/// The inner knots, between the least value and the greatest.
fn spline_knots(sample: Sample, knots: &Knots, name: &str) -> Result<Vec<f64>> {
    let (learned, given) = match knots {
        Knots::Quantiles(count) => (*count, &[][..]),
        Knots::Given(knots) => (0, &knots[..]),
    };
    let quantiles = sample.quantiles(equal_shares(learned + 1));
    let low = quantiles[0];
    let high = quantiles[learned + 1];
    let mut inner = [&quantiles[1..=learned], given].concat();
    inner.sort_by(f64::total_cmp);
    if low == high || inner.iter().any(|&knot| knot <= low || knot >= high) {
        let reason = format!(
            "the knots {inner:?} must lie strictly between {low} and {high}; take fewer, or give them"
        );
        return Err(Error::data(name, reason));
    }
    Ok([&[low], &inner[..], &[high]].concat())
}

fn with_baseline(levels: &Levels, name: &str, shape: &TermShape) -> Result<Levels> {
    let sorted = levels.sorted();
    let mut first = Vec::new();
    if let TermShape::Factor(FactorLevels { references, .. }) = shape {
        for reference in references {
            let position = reference.position(&sorted, name)?;
            if first.contains(&position) {
                return Err(Error::data(name, "a reference is given twice"));
            }
            first.push(position);
        }
    }
    let others = (0..sorted.names().len()).filter(|position| !first.contains(position));
    let order = first.iter().copied().chain(others);
    let names: Vec<String> = order.map(|position| sorted.names()[position].clone()).collect();
    let reason = match &names[..] {
        [only] => format!("its only level is {only:?}"),
        _ if names.len() == first.len() => "all its levels are references".to_owned(),
        _ => return Ok(Levels::new(names)),
    };
    Err(Error::data(name, format!("{reason}, so it has no effect to estimate; drop it")))
}

impl Variable {
    /// Its values as a factor's.
    pub fn labels<'a>(
        &self,
        kept: &'a Kept,
        scales: &[Standardization],
        plan: &Plan,
    ) -> Result<Cow<'a, Column>> {
        if let Node::Input(k) = self.node {
            return Ok(Cow::Borrowed(&kept.columns[k]));
        }
        let context = kept.context(scales, None);
        if let Node::Cut(cut, inner) = &self.node {
            let values = kept.evaluate(&self.name, inner, context, &plan.inputs)?.values;
            let intervals = cut.intervals(&values, scales);
            if let Some(row) = intervals.iter().position(|interval| interval.is_nan()) {
                let reason = format!(
                    "{} is in none of the intervals; give breaks that reach further, such as -Inf \
                     and Inf, or add include.lowest = TRUE",
                    values[row]
                );
                return Err(kept.error(row, &self.name, reason));
            }
            let names = cut.names(scales);
            let order = Some(names.clone().into());
            return Ok(Cow::Owned(Column::Labels(Labels { order, ..named(&intervals, names) })));
        }
        let values = kept.evaluate(&self.name, &self.node, context, &plan.inputs)?.values;
        Ok(Cow::Owned(match &self.shape {
            TermShape::Factor(FactorLevels { texts, .. }) if !texts.is_empty() => {
                Column::Labels(named(&values, texts.clone()))
            }
            _ if self.node.is_condition() => {
                Column::Flags(values.iter().map(|&value| Some(value != 0.0)).collect())
            }
            _ => Column::Numbers(values.into_owned()),
        }))
    }
}

fn named(indices: &[f64], texts: Vec<String>) -> Labels {
    Labels { texts: texts.into(), codes: indices.iter().map(|&k| k as u32).collect(), order: None }
}

/// What `scale`, `cut` or sampling weights need, on its way to a standardisation.
enum ScaleLearner {
    Moments(Powers),
    Range { low: f64, high: f64 },
    Mean { mean: f64, count: f64 },
}

impl ScaleLearner {
    fn new(statistic: Statistic) -> Self {
        match statistic {
            Statistic::Moments => Self::Moments(Powers::new(1, None)),
            Statistic::Range => Self::Range { low: f64::INFINITY, high: f64::NEG_INFINITY },
            Statistic::Mean => Self::Mean { mean: 0.0, count: 0.0 },
        }
    }

    /// Under `ifelse` a row may lack the number, and still be kept.
    fn add(&mut self, Scaled { name, node, .. }: &Scaled, batch: &LearningBatch<'_>) -> Result<()> {
        let context = batch.kept.context(batch.scales, None);
        let values = batch.kept.evaluate_or_missing(name, node, context, &batch.plan.inputs)?;
        match self {
            Self::Moments(powers) => powers.add(&values, batch.counts),
            Self::Range { low, high } => {
                *low = values.iter().copied().fold(*low, f64::min);
                *high = values.iter().copied().fold(*high, f64::max);
            }
            Self::Mean { mean, count } => {
                for (row, value) in values.iter().enumerate() {
                    let copies = batch.counts.map_or(1.0, |counts| counts[row]);
                    *count += copies;
                    *mean += (value - *mean) * (copies / *count);
                }
            }
        }
        Ok(())
    }

    fn finish(self, name: &str) -> Result<Standardization> {
        match self {
            Self::Moments(powers) => powers.mean_and_sd(name),
            Self::Range { low, high } if low < high => {
                Ok(Standardization { center: low, spread: high - low })
            }
            Self::Range { .. } => Err(one_value(name)),
            Self::Mean { mean, .. } => Ok(Standardization { center: 0.0, spread: mean }),
        }
    }
}

pub(super) fn learners(plan: &Plan) -> Vec<Learner> {
    plan.variables.iter().map(|variable| Learner::new(variable, plan)).collect()
}

pub(super) fn codings(learners: &[Learner], plan: &Plan) -> Vec<Coding> {
    learners.iter().zip(&plan.variables).map(|(own, variable)| own.coding(variable)).collect()
}

/// `counts` is the input that holds frequency weights.
pub(super) fn learn(
    plan: &Plan,
    source: &dyn Source,
    needs: &Needs<'_>,
    counts: Option<usize>,
) -> Result<Learned> {
    let mut learners = learners(plan);
    let mut scales = vec![Standardization::default(); plan.scaled.len()];
    loop {
        let is_unlearned = |k: usize| scales[k].spread == 0.0;
        let is_ready = |node: &Node| !node.uses_scale(is_unlearned);
        let open: Vec<usize> = (0..learners.len())
            .filter(|&v| learners[v].is_open() && is_ready(&plan.variables[v].node))
            .collect();
        let mut scale_learners: Vec<(usize, ScaleLearner)> = (0..scales.len())
            .filter(|&k| is_unlearned(k) && is_ready(&plan.scaled[k].node))
            .map(|k| (k, ScaleLearner::new(plan.scaled[k].statistic)))
            .collect();
        if open.is_empty() && scale_learners.is_empty() {
            return Ok(Learned { codings: codings(&learners, plan), scales });
        }
        let mut rows = 0;
        let mut finished = false;
        let pass = read(source, needs, &mut |kept| {
            rows += kept.rows();
            let counts = counts.map(|k| as_numbers(&kept.columns[k]));
            let batch =
                LearningBatch { plan, kept: &kept, scales: &scales, counts: counts.as_deref() };
            for &v in &open {
                learners[v].add(&plan.variables[v], &batch)?;
            }
            for (k, learner) in &mut scale_learners {
                learner.add(&plan.scaled[*k], &batch)?;
            }
            // Columns that turn out to be numbers need no more rows, which saves a pass.
            finished = scale_learners.is_empty() && !open.iter().any(|&v| learners[v].is_open());
            if finished { Err(Error::Stopped) } else { Ok(()) }
        });
        if !finished {
            pass?.check_some_kept(rows)?;
        }
        for &v in &open {
            learners[v].finish(&plan.variables[v])?;
        }
        for (k, learner) in scale_learners {
            scales[k] = learner.finish(&plan.scaled[k].name)?;
        }
    }
}
