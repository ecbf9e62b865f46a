//! A formula with all that it has learned, which turns rows of a table into rows of a matrix.

use std::sync::Arc;

use ndarray::{Array1, Array2};

use super::bases::Basis;
#[cfg(feature = "serde")]
use super::bindings::Bindings;
use super::columns::{CodedVariable, Columns};
use super::design_data::DesignData;
use super::design_data::Extras;
use super::kept::Kept;
use super::learn::{Coding, Learned};
use super::omitted::Omitted;
use super::part::{Part, Role, TreesPart};
#[cfg(feature = "serde")]
use super::past::Past;
use super::{Formula, Wanted};
#[cfg(feature = "datafusion")]
use crate::data::Request;
use crate::data::{FloatType, Source};
use crate::error::{Error, Result, check};

/// The columns of a formula, with the levels, knots and scales of the rows that it learned from.
/// Any row gets the same columns alone as among others.
#[derive(Clone, Debug)]
pub struct Design(pub(super) Arc<DesignData>);

impl Design {
    pub(super) fn new(data: DesignData, learned: Learned) -> Result<Self> {
        Ok(Self(Arc::new(data.with(learned)?)))
    }

    /// A design from what [`parts`](Self::parts) gave.
    #[cfg(feature = "serde")]
    pub(crate) fn restore(
        formula: &Formula,
        extras: Extras,
        bindings: Bindings,
        learned: Learned,
    ) -> Result<Self> {
        formula.check_one_outcome()?;
        let parts = DesignData::unlearned(formula, extras, bindings)?;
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
        Self::new(parts, learned)
    }

    /// The extras, what the formula's words meant, and what was learned.
    #[cfg(feature = "serde")]
    pub(crate) fn parts(&self) -> (&Extras, &Bindings, &Learned) {
        (&self.0.extras, &self.0.bindings, &self.0.learned)
    }

    #[cfg(feature = "serde")]
    pub(crate) fn past(&self) -> Option<&Past> {
        self.0.past.as_deref()
    }

    /// The same design with the past of its lags, if it has any.
    #[cfg(feature = "serde")]
    pub(crate) fn with_past(&self, past: Option<Past>) -> Result<Self> {
        let lagged = past.as_ref().map_or(0, |past| past.rows.lagged.len());
        check::size("columns of the past", self.0.plan.lags.columns.len(), lagged)?;
        Ok(Self(Arc::new(DesignData { past: past.map(Arc::new), ..(*self.0).clone() })))
    }

    /// The same design, leaving out these of all its columns.
    pub(crate) fn with_omitted(&self, omitted: Omitted) -> Self {
        let names = self.all_names();
        let kept_names = omitted.kept(names.len()).into_iter().map(|j| names[j].clone()).collect();
        Self(Arc::new(DesignData { omitted, kept_names, ..(*self.0).clone() }))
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

    /// A smooth's name, with that of each column of any `by`, as in `s(x):g[a]`.
    pub(crate) fn smooth_names(&self, part: &Part) -> Vec<String> {
        let DesignData { plan, learned, blocks, .. } = &*self.0;
        let is_by = |coded: &&CodedVariable| !learned.codings[coded.variable].is_smooth();
        let Some(by) = blocks[part.block].terms[0].iter().find(is_by) else {
            return vec![part.name.clone()];
        };
        let columns = by.column_names(&plan.variables[by.variable].name, &learned.codings);
        columns.iter().map(|column| format!("{}:{column}", part.name)).collect()
    }

    /// Where each of its columns is among all.
    pub(crate) fn kept_columns(&self) -> Vec<usize> {
        self.0.omitted.kept(self.all_names().len())
    }

    /// The columns that are computed from numbers that these rows held as 16-bit floats.
    pub(crate) fn half_precision_columns(&self, kept: &Kept) -> Vec<usize> {
        let DesignData { plan, learned, blocks, .. } = &*self.0;
        let inputs: Vec<usize> =
            (0..plan.inputs.len()).filter(|&k| kept.float_types[k] == FloatType::Half).collect();
        if inputs.is_empty() {
            return Vec::new();
        }
        let is_half = |&v: &usize| {
            !matches!(learned.codings[v], Coding::Levels(_))
                && plan.variables[v].node.reads_any(&inputs)
        };
        let terms = plan.blocks[0].terms.iter().zip(blocks[0].ranges());
        terms
            .filter(|(term, _)| term.iter().any(is_half))
            .flat_map(|(_, columns)| columns)
            .collect()
    }

    pub(crate) fn has_offset(&self) -> bool {
        !self.0.plan.offsets.is_empty()
    }

    pub(crate) fn has_smooth(&self) -> bool {
        self.other_parts().iter().any(|part| matches!(part.role, Role::Smooth(_)))
    }

    pub(crate) fn trees(&self) -> Option<&TreesPart> {
        self.0.plan.trees.as_ref()
    }

    /// For each of the trees' columns, its number of levels if it is a factor.
    pub(crate) fn levels_in_trees(&self, part: &TreesPart) -> Vec<Option<usize>> {
        let levels = |term: &Vec<usize>| match &self.0.learned.codings[term[0]] {
            Coding::Levels(levels) => Some(levels.names().len()),
            _ => None,
        };
        self.0.plan.blocks[part.block].terms.iter().map(levels).collect()
    }

    pub(crate) fn is_absorbed(&self) -> bool {
        self.0.plan.blocks[0].is_absorbed
    }

    /// lme4 leaves a factor's levels correlated under `||`, where a reader would expect them not to be.
    pub(super) fn check_independent_effects(&self) -> Result<()> {
        let DesignData { plan, learned, .. } = &*self.0;
        for part in plan.parts.iter().filter(|part| part.role == Role::Independent) {
            let mut variables = plan.blocks[part.block].terms.iter().flatten();
            let Some(&v) = variables.find(|&&v| learned.codings[v].width() > 1) else {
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

    /// Each kind of weights that it has, and their column.
    pub(crate) fn weight_columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Extras { precisions, counts, sampling, .. } = &self.0.extras;
        let kinds = [("precision", precisions), ("frequency", counts), ("sampling", sampling)];
        kinds.into_iter().filter_map(|(kind, column)| Some((kind, column.as_deref()?)))
    }

    /// Whether its rows' precisions say how many of the population each stands for, and nothing about
    /// their noise.
    pub(crate) fn has_sampling_weights(&self) -> bool {
        self.0.extras.sampling.is_some()
    }

    /// The conditions that a fitted row meets, as they were written.
    pub(crate) fn subsets(&self) -> impl Iterator<Item = &str> {
        self.0.extras.subsets.iter().map(Formula::text)
    }

    /// The columns of the extras' second matrix.
    pub(crate) fn second_columns(&self) -> Option<&Columns> {
        self.0.extras.second.as_ref().and(self.0.blocks.last())
    }

    /// The levels of `factor(column)`, if it has that variable.
    pub(crate) fn levels_of_factor(&self, column: &str) -> &[String] {
        let variable = self.0.plan.variable_written(&format!("factor(`{column}`)"));
        match variable.map(|variable| &self.0.learned.codings[variable]) {
            Some(Coding::Levels(levels)) => levels.names(),
            _ => &[],
        }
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
            Coding::Number
            | Coding::Levels(_)
            | Coding::Basis(Basis::Powers(_) | Basis::Cyclic { .. }) => false,
            Coding::Basis(_) => true,
        };
        !scales.is_empty() || codings.iter().any(is_learned)
    }

    /// The outcome as the formula writes it.
    pub(crate) fn outcome_name(&self) -> &str {
        self.0.plan.outcomes.first().map_or("y", |outcome| &outcome.name)
    }

    pub(crate) fn is_one_matrix(&self) -> bool {
        self.0.plan.is_one_matrix()
    }

    /// Refuses a design that is not just one matrix and an outcome.
    pub(crate) fn check_one_matrix(&self) -> Result<()> {
        let reason = if !self.formula().has_outcome() {
            "the formula has no outcome; write y ~ x"
        } else if !self.other_parts().is_empty() || self.trees().is_some() {
            "varying effects, smooths, trees and absorbed effects are not columns; fit them with Regression"
        } else if self.instrument_names().is_some() {
            "instruments are not among the columns; fit them with Regression"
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
        let (mut blocks, _) = self.inputs(source)?;
        Ok(blocks.swap_remove(0))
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
        let pass = self.each_batch(source, Wanted::First, &mut |mut rows| {
            batches.push((rows.y(), rows.blocks.swap_remove(0), rows.kept.positions));
            Ok(())
        })?;
        check::allocation(pass.rows, self.names().len())?;
        let mut x = Array2::from_elem((pass.rows, self.names().len()), f64::NAN);
        let mut y = Array1::from_elem(pass.rows, f64::NAN);
        for (outcomes, rows, positions) in batches {
            for ((position, row), outcome) in positions.into_iter().zip(rows.rows()).zip(outcomes) {
                x.row_mut(position).assign(&row);
                y[position] = outcome;
            }
        }
        Ok((x, y))
    }
}
