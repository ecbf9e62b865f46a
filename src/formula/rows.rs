//! A source's rows in a design's columns: a batch at a time, or all at once.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::arithmetic::Node;
use super::reading::{Kept, Need, Pass, read};
use super::{Design, Fingerprint};
use crate::data::{Column, Source, concatenate};
use crate::error::{Result, check};

/// A batch of rows, ready for a model.
pub(crate) struct Rows {
    /// The model's matrix, then those of its parts, and then the extras' second.
    pub blocks: Vec<Array2<f64>>,
    /// It is empty unless the formula has exactly one.
    pub outcome: Array1<f64>,
    pub offsets: Array1<f64>,
    pub weights: Option<Array1<f64>>,
    pub keys: Vec<Column>,
    /// Each row's group, for each of the formula's parts. It is empty for a smooth.
    pub groups: Vec<Column>,
    pub kept: Kept,
}

impl Rows {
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
        keys.for_each(|&k| needs.columns[k] = Need::Require);
        let mut all = vec![Vec::new(); self.other_parts().len()];
        read(source, &needs, &mut |kept| {
            all.iter_mut().zip(self.0.groups(&kept)).for_each(|(all, more)| all.push(more));
            Ok(())
        })?;
        Ok(all.into_iter().map(concatenate).collect())
    }

    /// Every matrix and the offsets, for rows that must all be whole.
    pub(crate) fn inputs(&self, source: &dyn Source) -> Result<(Vec<Array2<f64>>, Vec<f64>)> {
        let (mut stack, mut offsets, mut memos) = (Stack::new(self), Vec::new(), Vec::new());
        read(source, &self.0.needs_of_terms(Need::Require), &mut |kept| {
            let (blocks, more) = self.0.write(&kept, &mut memos)?;
            offsets.extend(more);
            stack.push(&blocks)
        })?;
        Ok((stack.0, offsets))
    }

    /// Hands `visit` the rows that a fit keeps, a batch at a time.
    pub(crate) fn each_batch(
        &self,
        source: &dyn Source,
        visit: &mut dyn FnMut(Rows) -> Result<()>,
    ) -> Result<Pass> {
        let (parts, mut memos) = (&*self.0, Vec::new());
        read(source, &parts.needs_of_fit(), &mut |kept| {
            let (blocks, offsets) = parts.write(&kept, &mut memos)?;
            let outcome = match &parts.plan.outcomes[..] {
                [(name, node)] => parts.numbers(&kept, name, node)?,
                _ => Array1::zeros(0),
            };
            let weights = parts
                .weights
                .map(|k| parts.numbers(&kept, "the weight", &Node::Input(k)))
                .transpose()?;
            let keys = parts.keys.iter().map(|&k| kept.columns[k].clone()).collect();
            visit(Rows {
                blocks,
                outcome,
                offsets,
                weights,
                keys,
                groups: parts.groups(&kept),
                kept,
            })
        })
    }

    /// Those rows all at once.
    pub(crate) fn collect(&self, source: &dyn Source) -> Result<(AllRows, Pass)> {
        let (mut stack, mut y, mut weights, mut positions) =
            (Stack::new(self), Vec::new(), Vec::new(), Vec::new());
        let (mut fingerprint, mut offsets) = (Fingerprint::default(), Vec::new());
        let mut groups = vec![Vec::new(); self.other_parts().len()];
        let pass = self.each_batch(source, &mut |rows| {
            fingerprint.add(&rows, &rows.outcome, 0);
            y.extend(rows.y());
            offsets.extend(&rows.offsets);
            weights.extend(rows.weights.iter().flatten());
            positions.extend(&rows.kept.positions);
            groups.iter_mut().zip(rows.groups).for_each(|(all, more)| all.push(more));
            stack.push(&rows.blocks)
        })?;
        let weights = self.0.weights.map(|_| weights.into());
        let groups = groups.into_iter().map(concatenate).collect();
        Ok((
            AllRows {
                blocks: stack.0,
                y: y.into(),
                offsets: offsets.into(),
                groups,
                weights,
                positions,
                fingerprint,
            },
            pass,
        ))
    }
}

pub(crate) struct AllRows {
    pub blocks: Vec<Array2<f64>>,
    /// The outcome less the offsets.
    pub y: Array1<f64>,
    pub offsets: Array1<f64>,
    pub weights: Option<Array1<f64>>,
    pub groups: Vec<Column>,
    pub positions: Vec<usize>,
    pub fingerprint: Fingerprint,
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
