//! A formula with all that it has learned, which turns rows of a table into rows of a matrix.

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1};

use super::arithmetic::Node;
use super::bases::Basis;
use super::columns::{Columns, Encoded};
use super::learn::{Coding, Learned};
use super::plan::Plan;
use super::reading::{Kept, Need};
use super::{Formula, Part};
use crate::data::{Column, Kind, Memo, Request, Source};
use crate::error::{Error, Result, check, listed};

/// The columns of a formula, with the levels, knots and scales of the rows that it learned from.
/// Any row gets the same columns alone as among others.
#[derive(Clone, Debug)]
pub struct Design(pub(super) Arc<Parts>);

#[derive(Clone, Debug)]
pub(super) struct Parts {
    pub formula: Formula,
    pub extras: Extras,
    /// The columns that `.` stood for.
    pub others: Vec<String>,
    pub plan: Plan,
    pub learned: Learned,
    pub blocks: Vec<Columns>,
    /// The inputs that the extras' weights and keys are.
    pub weights: Option<usize>,
    pub keys: Vec<usize>,
}

/// What a model needs from each row besides its formula. A row that lacks any of it is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extras {
    pub weights: Option<String>,
    /// Columns that are handed over as they are, such as clusters.
    pub keys: Vec<Request>,
    /// The terms of a second matrix.
    pub second: Option<Formula>,
}

impl Parts {
    pub fn unlearned(formula: &Formula, extras: Extras, others: Vec<String>) -> Result<Self> {
        let mut plan = formula.plan(&others)?;
        if let Some(second) = &extras.second {
            let offsets =
                plan.add_block(&second.terms, &others).map_err(|fault| second.located(fault))?;
            if !offsets.is_empty() {
                return Err(second
                    .located((second.terms.at, "this formula cannot have an offset".to_owned())));
            }
        }
        let weights = extras.weights.as_ref().map(|name| plan.input(name, Kind::Numbers));
        let keys = extras.keys.iter().map(|key| plan.input(&key.name, key.kind)).collect();
        let learned = Learned { codings: Vec::new(), scales: Vec::new() };
        Ok(Self {
            formula: formula.clone(),
            extras,
            others,
            plan,
            learned,
            blocks: Vec::new(),
            weights,
            keys,
        })
    }

    pub fn with(mut self, learned: Learned) -> Result<Design> {
        let (plan, codings) = (&mut self.plan, &learned.codings);
        self.blocks = plan
            .blocks
            .iter()
            .map(|block| Columns::new(block, &plan.variables, codings))
            .collect::<Result<_>>()?;
        // From now on each bare column must be what it was.
        for (variable, coding) in plan.variables.iter().zip(codings) {
            if let Node::Input(k) = variable.node
                && plan.inputs[k].kind == Kind::Any
            {
                plan.inputs[k].kind =
                    if matches!(coding, Coding::Number) { Kind::Numbers } else { Kind::Labels };
            }
        }
        Ok(Design(Arc::new(Self { learned, ..self })))
    }

    /// For a fit, every column is read and an incomplete row is left out. A row that lacks only
    /// some of several outcomes serves the others.
    pub fn needs_of_fit(&self) -> Vec<Need> {
        let mut needs = match self.plan.outcomes.len() {
            0 | 1 => vec![Need::Drop; self.plan.inputs.len()],
            _ => self.needs_of_terms(Need::Drop),
        };
        needs.iter_mut().filter(|need| **need == Need::Unread).for_each(|need| *need = Need::Count);
        let keys = self.plan.parts.iter().flat_map(|part| &part.keys).chain(&self.keys);
        keys.for_each(|&k| needs[k] = Need::Drop);
        self.weights.iter().for_each(|&k| needs[k] = Need::Weight);
        needs
    }

    /// What to do about the columns behind the terms and offsets; no others are read.
    pub fn needs_of_terms(&self, need: Need) -> Vec<Need> {
        let mut needs = vec![Need::Unread; self.plan.inputs.len()];
        let nodes = self
            .plan
            .variables
            .iter()
            .map(|variable| &variable.node)
            .chain(self.plan.offsets.iter().map(|offset| &offset.1));
        nodes.for_each(|node| node.each_input(|k| needs[k] = need));
        needs
    }

    /// The matrices and the offsets, or their derivatives along one input.
    pub fn write(
        &self,
        kept: &Kept,
        along: Option<usize>,
        memos: &mut Vec<Memo>,
    ) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        let (plan, Learned { codings, scales }) = (&self.plan, &self.learned);
        let context = kept.context(scales, along);
        memos.resize_with(codings.len(), Memo::default);
        let mut encoded = Vec::new();
        for ((variable, coding), memo) in plan.variables.iter().zip(codings).zip(memos) {
            let values = || kept.evaluate(&variable.name, &variable.node, context, &plan.inputs);
            encoded.push(match coding {
                Coding::Number => {
                    values().map(|found| Encoded::Numbers(found.values, found.slopes))?
                }
                Coding::Basis(basis) => {
                    let found = values()?;
                    let slopes = found.slopes.map(|slopes| {
                        (basis.columns(&found.values, true) * aview1(&slopes)).into_iter().collect()
                    });
                    Encoded::Numbers(
                        basis.columns(&found.values, false).into_iter().collect(),
                        slopes,
                    )
                }
                Coding::Levels(levels) => {
                    let labels = variable.labels(kept, scales, plan)?;
                    Encoded::Codes(levels.look_up(&labels, memo).map_err(|row| {
                        let reason = format!(
                            "{:?} is a new level; those that were fitted are {}",
                            labels.text(row),
                            listed(levels.names())
                        );
                        kept.error(row, &variable.name, reason)
                    })?)
                }
            });
        }
        let mut offsets = Array1::zeros(kept.rows());
        for (name, node) in &plan.offsets {
            let found = kept.evaluate(name, node, context, &plan.inputs)?;
            let part = if along.is_some() { found.slopes.as_deref() } else { Some(&*found.values) };
            part.into_iter().for_each(|part| offsets += &aview1(part));
        }
        Ok((
            self.blocks
                .iter()
                .map(|block| block.write(kept.rows(), &encoded, codings, along.is_some()))
                .collect(),
            offsets,
        ))
    }

    pub fn groups(&self, kept: &Kept) -> Vec<Column> {
        let group = |part: &Part| match part.keys[..] {
            [] => Column::Numbers(Vec::new()),
            [only] => kept.columns[only].clone(),
            // Escaped colons keep "a:b" and "c" apart from "a" and "b:c".
            _ => Column::Labels(
                (0..kept.rows())
                    .map(|i| {
                        part.keys
                            .iter()
                            .map(|&k| kept.columns[k].text(i).replace(':', "\\:"))
                            .collect::<Vec<_>>()
                            .join(":")
                    })
                    .collect(),
            ),
        };
        self.plan.parts.iter().map(group).collect()
    }

    pub fn numbers(&self, kept: &Kept, name: &str, node: &Node) -> Result<Array1<f64>> {
        Ok(kept
            .evaluate(name, node, kept.context(&self.learned.scales, None), &self.plan.inputs)?
            .values
            .into_owned()
            .into())
    }
}

impl Design {
    /// A design from what [`parts`](Self::parts) gave.
    #[cfg(feature = "serde")]
    pub(crate) fn restore(
        formula: &Formula,
        extras: Extras,
        others: Vec<String>,
        learned: Learned,
    ) -> Result<Self> {
        formula.check_one_outcome()?;
        let parts = Parts::unlearned(formula, extras, others)?;
        check::size(
            "codings, one for each variable",
            parts.plan.variables.len(),
            learned.codings.len(),
        )?;
        check::size(
            "scales, one for each in the formula",
            parts.plan.scaled.len(),
            learned.scales.len(),
        )?;
        parts.with(learned)
    }

    /// The extras, the columns that `.` stood for, and what was learned.
    #[cfg(feature = "serde")]
    pub(crate) fn parts(&self) -> (&Extras, &[String], &Learned) {
        (&self.0.extras, &self.0.others, &self.0.learned)
    }

    /// The formula.
    pub fn formula(&self) -> &Formula {
        &self.0.formula
    }

    /// The columns' names, such as `intercept`, `log(x)` and `age:sector[retail]`.
    pub fn names(&self) -> &[String] {
        self.names_of(0)
    }

    pub(crate) fn names_of(&self, block: usize) -> &[String] {
        &self.0.blocks[block].names
    }

    /// The columns of each term that has several.
    pub(crate) fn wide_terms(&self) -> Vec<Vec<usize>> {
        let Columns { names, widths, .. } = &self.0.blocks[0];
        let mut columns = names.len() - widths.iter().sum::<usize>()..names.len();
        let terms = widths.iter().map(|&width| columns.by_ref().take(width).collect::<Vec<_>>());
        terms.filter(|term| term.len() > 1).collect()
    }

    /// The summary of no rows, with its names.
    pub(crate) fn empty_statistics(&self) -> Result<crate::Statistics> {
        crate::Statistics::new(self.names().len())?.with_names(self.names())
    }

    /// Its varying effects, smooths and absorbed effects.
    pub(crate) fn other_parts(&self) -> &[Part] {
        &self.0.plan.parts
    }

    /// Whether other rows could have given it other columns.
    pub(crate) fn depends_on_rows(&self) -> bool {
        self.has_learned_numbers()
            || self.0.learned.codings.iter().any(|coding| matches!(coding, Coding::Levels(_)))
    }

    /// Whether it has learned knots, polynomials or scales.
    pub(crate) fn has_learned_numbers(&self) -> bool {
        let Learned { codings, scales } = &self.0.learned;
        let is_learned = |coding: &Coding| match coding {
            Coding::Number | Coding::Levels(_) | Coding::Basis(Basis::Powers(_)) => false,
            Coding::Basis(_) => true,
        };
        !scales.is_empty() || codings.iter().any(is_learned)
    }

    /// The outcome as the formula writes it.
    pub(crate) fn outcome_name(&self) -> &str {
        self.0.plan.outcomes.first().map_or("y", |outcome| &outcome.0)
    }

    /// Refuses a design that is not just one matrix and an outcome.
    pub(crate) fn check_one_matrix(&self) -> Result<()> {
        let reason = if !self.formula().has_outcome() {
            "the formula has no outcome; write y ~ x"
        } else if !self.other_parts().is_empty() {
            "varying effects, smooths and absorbed effects are not columns; fit them with Regression"
        } else {
            return Ok(());
        };
        Err(Error::Incompatible { reason })
    }

    /// The columns that it reads.
    #[cfg(feature = "datafusion")]
    pub(crate) fn requests(&self) -> &[Request] {
        &self.0.plan.inputs
    }

    /// The matrix of these rows, one row for each. The outcome is not read.
    ///
    /// # Errors
    /// If an input is missing or cannot be used, or a level is new; the error names the row and
    /// the column. Or if the matrix would hold more than 2²⁸ numbers.
    pub fn matrix(&self, source: &impl Source) -> Result<Array2<f64>> {
        Ok(self.inputs(source)?.0.swap_remove(0))
    }

    /// The matrix and the outcome less any offset, one row for each period of a series. A period
    /// that lacks any value is NaN throughout, which is how
    /// [`walk_forward`](crate::evaluate::walk_forward) takes one to skip.
    ///
    /// # Errors
    /// As [`matrix`](Self::matrix) for the whole rows, and if the formula has no outcome.
    pub fn series(&self, source: &impl Source) -> Result<(Array2<f64>, Array1<f64>)> {
        self.check_one_matrix()?;
        let (all, pass) = self.collect(source)?;
        check::allocation(pass.rows, self.names().len())?;
        let (mut x, mut y) = (
            Array2::from_elem((pass.rows, self.names().len()), f64::NAN),
            Array1::from_elem(pass.rows, f64::NAN),
        );
        for ((&position, row), outcome) in all.positions.iter().zip(all.blocks[0].rows()).zip(all.y)
        {
            x.row_mut(position).assign(&row);
            y[position] = outcome;
        }
        Ok((x, y))
    }
}
