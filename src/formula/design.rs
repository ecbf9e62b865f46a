//! A formula with all that it has learned, which turns rows of a table into rows of a matrix.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, aview1};

use super::arithmetic::Node;
use super::bases::Basis;
use super::columns::{Columns, Encoded};
use super::learn::{Coding, Learned};
use super::omitted::{Omitted, not_estimable};
use super::plan::Plan;
use super::reading::{Kept, Need, Needs};
use super::{Bindings, Formula, Part, Role};
use crate::data::{Column, Kind, Memo, Precision, Request, Source, spelling};
use crate::error::{Error, Result, check, listed};

/// The columns of a formula, with the levels, knots and scales of the rows that it learned from.
/// Any row gets the same columns alone as among others.
#[derive(Clone, Debug)]
pub struct Design(pub(super) Arc<Parts>);

#[derive(Clone, Debug)]
pub(super) struct Parts {
    pub formula: Formula,
    pub extras: Extras,
    pub bindings: Bindings,
    pub plan: Plan,
    pub learned: Learned,
    pub blocks: Vec<Columns>,
    /// The columns of the first block that a fit leaves out, and the names of the rest.
    pub omitted: Omitted,
    kept_names: Vec<String>,
    /// For each input, whether a row can do without it; see [`Needs`].
    is_optional: Vec<bool>,
    /// The inputs that the extras' weights and keys are.
    pub precisions: Option<usize>,
    pub counts: Option<usize>,
    pub keys: Vec<usize>,
}

/// What a model needs from each row besides its formula. A row that lacks any of it is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extras {
    pub precisions: Option<String>,
    /// Frequency weights count in all that is learned.
    pub counts: Option<String>,
    /// Columns that are handed over as they are, such as clusters.
    pub keys: Vec<Request>,
    /// The terms of a second matrix.
    pub second: Option<Formula>,
}

impl Parts {
    pub fn unlearned(formula: &Formula, extras: Extras, bindings: Bindings) -> Result<Self> {
        let mut plan = formula.plan(&bindings)?;
        if let Some(second) = &extras.second {
            let offsets = plan
                .add_block(&second.terms, &bindings.others)
                .map_err(|fault| second.located(fault))?;
            if !offsets.is_empty() {
                return Err(second
                    .located((second.terms.at, "this formula cannot have an offset".to_owned())));
            }
        }
        let precisions = extras.precisions.as_ref().map(|name| plan.input(name, Kind::Numbers));
        let counts = extras.counts.as_ref().map(|name| plan.input(name, Kind::Numbers));
        let keys: Vec<usize> =
            extras.keys.iter().map(|key| plan.input(&key.name, key.kind)).collect();
        let mut is_optional = vec![true; plan.inputs.len()];
        let nodes = plan.term_nodes().chain(plan.outcomes.iter().map(|outcome| &outcome.1));
        for node in nodes.filter(|node| !node.tolerates_missing()) {
            node.each_input(|k| is_optional[k] = false);
        }
        let groups = plan.parts.iter().flat_map(|part| &part.keys);
        groups.chain(&keys).chain(&precisions).chain(&counts).for_each(|&k| is_optional[k] = false);
        Ok(Self {
            formula: formula.clone(),
            extras,
            bindings,
            plan,
            learned: Learned::default(),
            blocks: Vec::new(),
            omitted: Omitted::default(),
            kept_names: Vec::new(),
            is_optional,
            precisions,
            counts,
            keys,
        })
    }

    pub fn with(mut self, learned: Learned) -> Result<Design> {
        let plan = &mut self.plan;
        let codings = &learned.codings;
        let columns = |index| Columns::new(plan, index, codings);
        self.blocks = (0..plan.blocks.len()).map(columns).collect::<Result<_>>()?;
        self.kept_names = self.blocks[0].names.clone();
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
    pub fn needs_of_fit(&self) -> Needs<'_> {
        let mut needs = self.needs_of_terms(Need::Drop);
        let of_outcomes = if self.plan.outcomes.len() > 1 { Need::Count } else { Need::Drop };
        for need in needs.columns.iter_mut().filter(|need| **need == Need::Unread) {
            *need = of_outcomes;
        }
        let keys = self.plan.parts.iter().flat_map(|part| &part.keys).chain(&self.keys);
        keys.for_each(|&k| needs.columns[k] = Need::Drop);
        self.precisions.iter().chain(&self.counts).for_each(|&k| needs.columns[k] = Need::Weight);
        needs
    }

    /// What to do about the columns behind the terms and offsets; no others are read.
    pub fn needs_of_terms(&self, need: Need) -> Needs<'_> {
        let mut needs = self.no_needs();
        self.plan.term_nodes().for_each(|node| node.each_input(|k| needs.columns[k] = need));
        needs
    }

    pub fn no_needs(&self) -> Needs<'_> {
        let columns = vec![Need::Unread; self.plan.inputs.len()];
        Needs { plan: &self.plan, columns, is_optional: &self.is_optional }
    }

    /// The matrices, without the columns that are left out, and the offsets.
    pub fn write(
        &self,
        kept: &Kept,
        memos: &mut Vec<Memo>,
    ) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        let (mut blocks, offsets) = self.write_all(kept, None, memos)?;
        if !self.omitted.columns.is_empty() {
            // With absorbed effects a row's columns are no question by themselves.
            let restricted = match self.plan.blocks[0].is_absorbed {
                true => Ok(blocks[0].select(Axis(1), &self.omitted.kept(blocks[0].ncols()))),
                false => self.omitted.restrict(&blocks[0], &blocks[0].abs()),
            };
            blocks[0] = restricted.map_err(|(row, column)| {
                kept.error(row, "the mean response", not_estimable(&self.blocks[0].names[column]))
            })?;
        }
        Ok((blocks, offsets))
    }

    /// The matrices with all their columns, and the offsets; or their derivatives along one input.
    pub fn write_all(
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
            _ => {
                let name = |i| spelling::joined(part.keys.iter().map(|&k| kept.columns[k].text(i)));
                Column::Labels((0..kept.rows()).map(name).collect())
            }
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
        bindings: Bindings,
        learned: Learned,
    ) -> Result<Self> {
        formula.check_one_outcome()?;
        let parts = Parts::unlearned(formula, extras, bindings)?;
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

    /// The extras, what the formula's words meant, and what was learned.
    #[cfg(feature = "serde")]
    pub(crate) fn parts(&self) -> (&Extras, &Bindings, &Learned) {
        (&self.0.extras, &self.0.bindings, &self.0.learned)
    }

    /// The same design, leaving out these of all its columns.
    pub(crate) fn with_omitted(&self, omitted: Omitted) -> Self {
        let names = self.all_names();
        let kept_names = omitted.kept(names.len()).into_iter().map(|j| names[j].clone()).collect();
        Self(Arc::new(Parts { omitted, kept_names, ..(*self.0).clone() }))
    }

    pub(crate) fn with_all_columns(&self) -> Self {
        self.with_omitted(Omitted::default())
    }

    pub(crate) fn omitted(&self) -> &Omitted {
        &self.0.omitted
    }

    /// The formula.
    pub fn formula(&self) -> &Formula {
        &self.0.formula
    }

    /// The columns' names, such as `intercept`, `log(x)` and `age:sector[retail]`.
    pub fn names(&self) -> &[String] {
        &self.0.kept_names
    }

    /// The columns that a fit left out, because an interaction made them redundant.
    pub fn omitted_names(&self) -> Vec<String> {
        self.0.omitted.columns.iter().map(|&j| self.all_names()[j].clone()).collect()
    }

    /// With those that are left out.
    pub(crate) fn all_names(&self) -> &[String] {
        &self.0.blocks[0].names
    }

    pub(crate) fn names_of(&self, block: usize) -> &[String] {
        if block == 0 { self.names() } else { &self.0.blocks[block].names }
    }

    /// Where each of its columns is among all.
    pub(crate) fn kept_columns(&self) -> Vec<usize> {
        self.0.omitted.kept(self.all_names().len())
    }

    /// The columns that are computed from numbers that these rows held as 16-bit floats.
    pub(crate) fn half_precision_columns(&self, kept: &Kept) -> Vec<usize> {
        let Parts { plan, learned, blocks, .. } = &*self.0;
        let inputs: Vec<usize> =
            (0..plan.inputs.len()).filter(|&k| kept.precisions[k] == Precision::Half).collect();
        if inputs.is_empty() {
            return Vec::new();
        }
        let is_half = |&v: &usize| {
            !matches!(learned.codings[v], Coding::Levels(_))
                && plan.variables[v].node.reads_any(&inputs)
        };
        let terms = plan.blocks[0].terms.iter().zip(blocks[0].ranges());
        terms.filter(|(term, _)| term.iter().any(is_half)).flat_map(|term| term.1).collect()
    }

    pub(crate) fn has_offset(&self) -> bool {
        !self.0.plan.offsets.is_empty()
    }

    pub(crate) fn has_smooth(&self) -> bool {
        self.other_parts().iter().any(|part| matches!(part.role, Role::Smooth(_)))
    }

    pub(crate) fn is_absorbed(&self) -> bool {
        self.0.plan.blocks[0].is_absorbed
    }

    /// lme4 leaves a factor's levels correlated under `||`, where a reader would expect them not to be.
    pub(super) fn check_independent_effects(&self) -> Result<()> {
        let Parts { plan, learned, .. } = &*self.0;
        for part in plan.parts.iter().filter(|part| part.role == Role::Independent) {
            let mut variables = plan.blocks[part.block].terms.iter().flatten();
            let Some(&v) = variables.find(|&&v| learned.codings[v].width(true) > 1) else {
                continue;
            };
            let term = &plan.variables[v].name;
            let group = &part.name;
            let reason = format!(
                "{term} has several columns, so || could make them independent, or leave them \
                 correlated as lme4 does. For lme4's model write (1 | {group}) + (0 + {term} | \
                 {group}); for independent effects give each column as a number, such as \
                 I(1 * (f == \"b\"))"
            );
            return Err(Error::data(format!("({term} || {group})"), reason));
        }
        Ok(())
    }

    /// The names of the columns of the extras' second matrix.
    pub(crate) fn second_names(&self) -> Option<&[String]> {
        self.0.extras.second.as_ref().and(self.0.blocks.last()).map(|block| &block.names[..])
    }

    /// Its varying effects and smooths, and then its absorbed effects.
    pub(crate) fn other_parts(&self) -> &[Part] {
        &self.0.plan.parts
    }

    /// The one column whose values a grouping's levels are, if there is one.
    pub(crate) fn column_of_grouping(&self, name: &str) -> Option<&str> {
        match self.other_parts().iter().find(|part| part.name == name)?.keys[..] {
            [only] => Some(&self.0.plan.inputs[only].name),
            _ => None,
        }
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
        let mut batches = Vec::new();
        let pass = self.each_batch(source, &mut |mut rows| {
            batches.push((rows.y(), rows.blocks.swap_remove(0), rows.kept.positions));
            Ok(())
        })?;
        check::allocation(pass.rows, self.names().len())?;
        let (mut x, mut y) = (
            Array2::from_elem((pass.rows, self.names().len()), f64::NAN),
            Array1::from_elem(pass.rows, f64::NAN),
        );
        for (outcomes, rows, positions) in batches {
            for ((position, row), outcome) in positions.into_iter().zip(rows.rows()).zip(outcomes) {
                x.row_mut(position).assign(&row);
                y[position] = outcome;
            }
        }
        Ok((x, y))
    }
}
