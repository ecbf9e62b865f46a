//! A source's rows in a design's columns: a batch at a time, or all at once.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::arithmetic::{NamedNode, Node};
use super::design_data::SamplingWeights;
use super::kept::Kept;
use super::reading::{Need, Pass, read};
use super::{Design, Wanted};
use crate::data::{Column, Memo, Source, concatenate};
use crate::error::{Result, check};

/// A batch of rows, ready for a model.
pub(crate) struct Written {
    /// The model's matrix, then those of its parts, and then the extras' second.
    pub blocks: Vec<Array2<f64>>,
    /// They are written with all the matrices.
    pub instruments: Option<Array2<f64>>,
    /// It is empty unless the formula has exactly one.
    pub outcome: Array1<f64>,
    pub offsets: Array1<f64>,
    pub precisions: Option<Array1<f64>>,
    pub counts: Option<Array1<f64>>,
    pub keys: Vec<Column>,
    /// Each row's group, for each of the formula's parts. It is empty for a smooth.
    pub groups: Vec<Column>,
    pub kept: Kept,
}

impl Written {
    /// The outcome less the offsets.
    pub fn y(&self) -> Array1<f64> {
        &self.outcome - &self.offsets
    }
}

impl Design {
    /// Each row's group in each of the other parts. None may be missing.
    pub(crate) fn groups(&self, source: &dyn Source) -> Result<Vec<Column>> {
        let mut needs = self.0.no_needs();
        let keys = self.other_parts().iter().flat_map(|part| &part.keys);
        for &k in keys {
            needs.columns[k] = Need::Require;
        }
        let mut all = vec![Vec::new(); self.other_parts().len()];
        read(source, &needs, &mut |kept| {
            for (all, more) in all.iter_mut().zip(self.0.groups(&kept)) {
                all.push(more);
            }
            Ok(())
        })?;
        Ok(all.into_iter().map(concatenate).collect())
    }

    /// Every matrix and the offsets, for rows that must all be whole.
    pub(crate) fn inputs(&self, source: &dyn Source) -> Result<(Vec<Array2<f64>>, Vec<f64>)> {
        let mut stack = Stack::new(self);
        let mut offsets = Vec::new();
        let mut memos = Vec::new();
        read(source, &self.0.needs_of_terms(Need::Require), &mut |kept| {
            let (blocks, more) = self.0.write(&kept, Wanted::All, &mut memos)?;
            offsets.extend(more);
            stack.push(&blocks)
        })?;
        Ok((stack.0, offsets))
    }

    /// Hands `visit` the rows that a fit keeps, a batch at a time.
    pub(crate) fn each_batch(
        &self,
        source: &dyn Source,
        wanted: Wanted,
        visit: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<Pass> {
        let mut memos = Vec::new();
        let needs = self.0.needs_of_fit();
        read(source, &needs, &mut |kept| visit(self.written(kept, wanted, &mut memos)?))
    }

    pub(super) fn written(
        &self,
        kept: Kept,
        wanted: Wanted,
        memos: &mut Vec<Memo>,
    ) -> Result<Written> {
        let parts = &*self.0;
        let (blocks, offsets) = parts.write(&kept, wanted, memos)?;
        let outcome = match &parts.plan.outcomes[..] {
            [NamedNode { name, node }] => parts.numbers(&kept, name, node)?,
            _ => Array1::zeros(0),
        };
        let weights = |node: Option<Node>| {
            node.map(|node| parts.numbers(&kept, "the weight", &node)).transpose()
        };
        let over_mean =
            |own: SamplingWeights| Node::Scale(own.mean, Box::new(Node::Input(own.input)));
        let of_instruments = parts.instruments.as_slice();
        let instruments = match wanted {
            Wanted::All => parts.write_blocks(&kept, of_instruments, None, memos)?.pop(),
            Wanted::First => None,
        };
        Ok(Written {
            blocks,
            instruments,
            outcome,
            offsets,
            precisions: weights(
                parts.precisions.map(Node::Input).or(parts.sampling.map(over_mean)),
            )?,
            counts: weights(parts.counts.map(Node::Input))?,
            keys: parts.keys.iter().map(|&k| kept.columns[k].clone()).collect(),
            groups: if wanted == Wanted::All { parts.groups(&kept) } else { Vec::new() },
            kept,
        })
    }
}

/// Row-major matrices that grow a batch at a time.
struct Stack(Vec<Array2<f64>>);

impl Stack {
    fn new(design: &Design) -> Self {
        let empty = |block| Array2::zeros((0, design.names_of(block).len()));
        Self((0..design.0.blocks.len()).map(empty).collect())
    }

    fn push(&mut self, blocks: &[Array2<f64>]) -> Result<()> {
        for (all, block) in self.0.iter_mut().zip(blocks) {
            check::allocation(all.nrows() + block.nrows(), all.ncols())?;
            all.append(Axis(0), ArrayView2::from(block)).expect("the widths agree");
        }
        Ok(())
    }
}
