//! What a design holds, and how it writes the columns of a batch.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, aview1};

use super::Formula;
use super::arithmetic::{Evaluated, NamedNode, Node};
use super::bindings::Bindings;
use super::columns::{Columns, Encoded};
use super::kept::Kept;
use super::learn::{Coding, Learned};
use super::omitted::{Omitted, not_estimable};
use super::past::Past;
use super::plan::{Plan, Scaled, Statistic};
use super::reading::{Need, Needs};
use super::syntax::Fault;
use super::timed::PlanInTime;
use crate::data::{Column, Kind, Memo, Request, Timing};
use crate::error::{Error, Result, listed};

#[derive(Clone, Debug)]
pub(super) struct DesignData {
    pub formula: Formula,
    pub extras: Extras,
    pub bindings: Bindings,
    pub plan: Plan,
    pub learned: Learned,
    /// It has one once it has been fitted, if it has lags.
    pub past: Option<Arc<Past>>,
    pub blocks: Vec<Columns>,
    pub instruments: Option<Columns>,
    /// The columns of the first block that a fit leaves out, and the names of the rest.
    pub omitted: Omitted,
    pub kept_names: Vec<String>,
    /// For each input, whether it is only in arithmetic that can do without it, such as `is.na`.
    /// A row then lacks it only if that arithmetic has no value.
    pub is_optional: Vec<bool>,
    /// The inputs that the extras' weights and keys are.
    pub precisions: Option<usize>,
    pub counts: Option<usize>,
    pub sampling: Option<SamplingWeights>,
    pub keys: Vec<usize>,
    /// The inputs that only the subsets read.
    pub of_subsets: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SamplingWeights {
    pub input: usize,
    /// Where their mean is among the learned scales.
    pub mean: usize,
}

/// What a model needs from each row besides its formula. A row that lacks any of it is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extras {
    pub precisions: Option<String>,
    /// Frequency weights count in all that is learned.
    pub counts: Option<String>,
    /// Sampling weights are handed over as precisions whose mean is 1.
    pub sampling: Option<String>,
    /// Columns that are handed over as they are, such as clusters.
    pub keys: Vec<Request>,
    /// The terms of a second matrix.
    pub second: Option<Formula>,
    /// A row that fails one of these conditions is left out too.
    pub subsets: Vec<Formula>,
    /// What lags go by.
    pub timing: Option<Timing>,
}

/// Which of a design's matrices to write.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    /// The coefficients' alone, and no groups.
    First,
    All,
}

impl DesignData {
    pub fn unlearned(formula: &Formula, extras: Extras, bindings: Bindings) -> Result<Self> {
        let mut plan = formula.plan(&bindings)?;
        if let Some(second) = &extras.second {
            let offsets = plan
                .add_block(&second.terms, &bindings.others)
                .map_err(|fault| second.located(fault))?;
            if !offsets.is_empty() {
                let fault = Fault::new(second.terms.at, "this formula cannot have an offset");
                return Err(second.located(fault));
            }
        }
        let precisions = extras.precisions.as_ref().map(|name| plan.input(name, Kind::Numbers));
        let counts = extras.counts.as_ref().map(|name| plan.input(name, Kind::Numbers));
        let keys: Vec<usize> =
            extras.keys.iter().map(|key| plan.input(&key.name, key.kind)).collect();
        let sampling = extras.sampling.as_ref().map(|name| {
            let input = plan.input(name, Kind::Numbers);
            let node = Node::Input(input);
            plan.scaled.push(Scaled { name: name.clone(), node, statistic: Statistic::Mean });
            SamplingWeights { input, mean: plan.scaled.len() - 1 }
        });
        let first_of_subsets = plan.inputs.len();
        extras.subsets.iter().try_for_each(|condition| plan.add_subset(condition))?;
        if extras.timing.is_none() && !plan.lags.inputs.is_empty() {
            let reason = "lag, lead and diff need the rows' times; name their column with \
                          Regression::time, or with Regression::panel if there are several units";
            return Err(Error::Incompatible { reason });
        }

        let mut is_optional = vec![true; plan.inputs.len()];
        for node in plan.fitted_nodes().filter(|node| !node.tolerates_missing()) {
            node.each_input(|k| is_optional[k] = false);
        }
        let groups = plan.parts.iter().flat_map(|part| &part.keys);
        let weights = [precisions, counts, sampling.map(|own| own.input)].into_iter().flatten();
        for k in groups.chain(&keys).copied().chain(weights) {
            is_optional[k] = false;
        }
        Ok(Self {
            formula: formula.clone(),
            of_subsets: first_of_subsets..plan.inputs.len(),
            extras,
            bindings,
            plan,
            learned: Learned::default(),
            past: None,
            blocks: Vec::new(),
            instruments: None,
            omitted: Omitted::default(),
            kept_names: Vec::new(),
            is_optional,
            precisions,
            counts,
            sampling,
            keys,
        })
    }

    pub fn with(mut self, learned: Learned) -> Result<Self> {
        let plan = &mut self.plan;
        let codings = &learned.codings;
        plan.size_surfaces(codings);
        let columns = |block| Columns::new(plan, block, codings);
        self.blocks = plan.blocks.iter().map(columns).collect::<Result<_>>()?;
        self.instruments = plan.instruments.as_ref().map(|own| columns(&own.block)).transpose()?;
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
        Ok(Self { learned, ..self })
    }

    /// For a fit, every column is read and an incomplete row is left out. A row that lacks only
    /// some of several outcomes serves the others.
    pub fn needs_of_fit(&self) -> Needs<'_> {
        let mut needs = self.needs_of_terms(Need::Drop);
        needs.columns[self.of_subsets.clone()].fill(Need::Subset);
        needs.has_subset = !self.plan.subsets.is_empty();
        for instruments in self.plan.instruments.iter() {
            for k in self.plan.inputs_of(&instruments.block.terms.concat()) {
                needs.columns[k] = Need::Drop;
            }
        }
        let of_outcomes = if self.plan.outcomes.len() > 1 { Need::Count } else { Need::Drop };
        for need in needs.columns.iter_mut().filter(|need| **need == Need::Unread) {
            *need = of_outcomes;
        }
        let keys = self.plan.parts.iter().flat_map(|part| &part.keys).chain(&self.keys);
        for &k in keys {
            needs.columns[k] = Need::Drop;
        }
        for k in self.precisions.into_iter().chain(self.counted_weights()) {
            needs.columns[k] = Need::Weight;
        }
        needs
    }

    /// The inputs of the weights that say how many rows one stands for.
    pub fn counted_weights(&self) -> impl Iterator<Item = usize> + use<> {
        self.counts.into_iter().chain(self.sampling.map(|own| own.input))
    }

    /// What to do about the columns behind the terms and offsets; no others are read.
    pub fn needs_of_terms(&self, need: Need) -> Needs<'_> {
        let mut needs = self.no_needs();
        for node in self.plan.term_nodes() {
            node.each_input(|k| needs.columns[k] = need);
        }
        needs
    }

    pub fn no_needs(&self) -> Needs<'_> {
        let columns = vec![Need::Unread; self.plan.inputs.len()];
        Needs { design: self.in_time(), is_optional: &self.is_optional, columns, has_subset: false }
    }

    pub fn in_time(&self) -> PlanInTime<'_> {
        PlanInTime {
            plan: &self.plan,
            timing: self.extras.timing.as_ref(),
            past: self.past.as_deref(),
        }
    }

    /// The matrices, without the columns that are left out, and the offsets.
    pub fn write(
        &self,
        kept: &Kept,
        wanted: Wanted,
        memos: &mut Vec<Memo>,
    ) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        let (mut blocks, offsets) = self.write_unrestricted(kept, wanted, None, memos)?;
        if !self.omitted.columns.is_empty() {
            // With absorbed effects a row's columns are no question by themselves.
            let restricted = if self.plan.blocks[0].is_absorbed {
                Ok(blocks[0].select(Axis(1), &self.omitted.kept(blocks[0].ncols())))
            } else {
                self.omitted.restrict(&blocks[0], &blocks[0].abs())
            };
            blocks[0] = restricted.map_err(|(row, column)| {
                kept.error(row, "the mean response", not_estimable(&self.blocks[0].names[column]))
            })?;
        }
        Ok((blocks, offsets))
    }

    /// The matrices with all their columns, and the offsets; or their derivatives along one input.
    pub fn write_unrestricted(
        &self,
        kept: &Kept,
        wanted: Wanted,
        along: Option<usize>,
        memos: &mut Vec<Memo>,
    ) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        let blocks = if wanted == Wanted::First { &self.blocks[..1] } else { &self.blocks };
        let matrices = self.write_blocks(kept, blocks, along, memos)?;
        let context = kept.context(&self.learned.scales, along);
        let mut offsets = Array1::zeros(kept.rows());
        for NamedNode { name, node } in &self.plan.offsets {
            let found = kept.evaluate(name, node, context, &self.plan.inputs)?;
            let part = if along.is_some() { found.slopes.as_deref() } else { Some(&*found.values) };
            if let Some(part) = part {
                offsets += &aview1(part);
            }
        }
        Ok((matrices, offsets))
    }

    pub fn write_blocks(
        &self,
        kept: &Kept,
        blocks: &[Columns],
        along: Option<usize>,
        memos: &mut Vec<Memo>,
    ) -> Result<Vec<Array2<f64>>> {
        let plan = &self.plan;
        let Learned { codings, scales } = &self.learned;
        let context = kept.context(scales, along);
        memos.resize_with(codings.len(), Memo::default);
        let mut is_used = vec![false; codings.len()];
        for coded in blocks.iter().flat_map(|block| &block.terms).flatten() {
            is_used[coded.variable] = true;
        }
        let mut encoded = Vec::new();
        for (v, (variable, memo)) in plan.variables.iter().zip(memos).enumerate() {
            let values = || kept.evaluate(&variable.name, &variable.node, context, &plan.inputs);
            encoded.push(match &codings[v] {
                _ if !is_used[v] => Encoded::Codes(Vec::new()),
                Coding::Number => {
                    let Evaluated { values, slopes } = values()?;
                    Encoded::Numbers { values, slopes }
                }
                Coding::Basis(basis) => Encoded::of_basis(basis, values()?),
                Coding::Levels(levels) => {
                    let labels = variable.labels(kept, scales, plan)?;
                    let new_level = |row| {
                        let reason = format!(
                            "{:?} is a new level; those that were fitted are {}",
                            labels.text(row),
                            listed(levels.names())
                        );
                        kept.error(row, &variable.name, reason)
                    };
                    Encoded::Codes(levels.look_up(&labels, memo).map_err(new_level)?)
                }
            });
        }
        let write = |block: &Columns| block.write(kept.rows(), &encoded, codings, along.is_some());
        Ok(blocks.iter().map(write).collect())
    }

    pub fn groups(&self, kept: &Kept) -> Vec<Column> {
        self.plan.parts.iter().map(|part| kept.groups_of(part)).collect()
    }

    pub fn numbers(&self, kept: &Kept, name: &str, node: &Node) -> Result<Array1<f64>> {
        let context = kept.context(&self.learned.scales, None);
        let found = kept.evaluate(name, node, context, &self.plan.inputs)?;
        Ok(found.values.into_owned().into())
    }
}
