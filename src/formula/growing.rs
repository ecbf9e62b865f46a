//! Learns a design's levels in the same reading that writes its rows.
//!
//! Each batch is written in the columns that the rows so far give. A level that comes later had an
//! indicator of 0 in all of those, so what was summed from them can be put in the later columns.

use foldhash::HashMap;

use super::arithmetic::Node;
use super::columns::CodedVariable;
use super::design_data::DesignData;
use super::kept::Kept;
use super::learn::{Coding, Learned, Learner, LearningBatch, codings, learners};
use super::reading::{Pass, read};
use super::{Design, UnlearnedDesign, Wanted, Written};
use crate::data::{Column, Memo, Source};
use crate::error::Result;
use crate::numerics::linalg::Earlier;

/// A factor with more levels may be an identifier, which has to be refused before work is spent on
/// its columns. Beside that work, a second reading costs little.
const MAX_GROWING_COLUMNS: usize = 512;

/// Takes the rows of a design that is still growing.
pub(crate) trait Follower {
    /// Moves what it has to another design's columns, and says whether it could.
    fn follow(&mut self, design: &Design) -> Result<bool>;

    fn add(&mut self, rows: Written) -> Result<()>;
}

/// A design, and whether the follower has all its rows.
pub(crate) struct Grown {
    pub design: Design,
    pub pass: Option<Pass>,
}

struct Growth<'a, 'f> {
    parts: &'a DesignData,
    learners: Vec<Learner>,
    /// The design so far, and the number of levels in it.
    design: Option<Design>,
    levels: usize,
    memos: Vec<Memo>,
    follower: Option<&'f mut dyn Follower>,
}

impl UnlearnedDesign {
    /// Whether it has no knots or scales to learn.
    pub fn learns_only_levels(&self) -> bool {
        let plan = &self.0.plan;
        plan.scaled.is_empty() && !learners(plan).iter().any(Learner::learns_numbers)
    }

    /// As [`learn`](Self::learn). Unless there are knots or scales to learn, the follower gets the
    /// rows on the way, for as long as it can follow.
    pub fn learn_with(self, source: &dyn Source, follower: &mut dyn Follower) -> Result<Grown> {
        if !self.learns_only_levels() {
            return Ok(Grown { design: self.learn(source)?, pass: None });
        }
        let parts = &self.0;
        let learners = learners(&parts.plan);
        let follower = Some(follower);
        let mut growth =
            Growth { parts, learners, design: None, levels: 0, memos: Vec::new(), follower };
        let mut kept_rows = 0;
        let pass = read(source, &parts.needs_of_fit(), &mut |kept| {
            kept_rows += kept.rows();
            growth.add(kept)
        })?;
        pass.check_some_kept(kept_rows)?;
        growth.finish(pass)
    }
}

impl Growth<'_, '_> {
    fn add(&mut self, kept: Kept) -> Result<()> {
        let plan = &self.parts.plan;
        let batch = LearningBatch { plan, kept: &kept, scales: &[], counts: None };
        for (learner, variable) in self.learners.iter_mut().zip(&plan.variables) {
            learner.add(variable, &batch)?;
        }
        let levels = self.learners.iter().map(Learner::level_count).sum();
        if levels > MAX_GROWING_COLUMNS || self.has_text_for_a_number(&kept) {
            self.follower = None;
        }
        if self.follower.is_some() && (self.design.is_none() || levels > self.levels) {
            self.levels = levels;
            self.grow()?;
        }
        match (&mut self.follower, &self.design) {
            (Some(follower), Some(design)) => {
                follower.add(design.written(kept, Wanted::First, &mut self.memos)?)
            }
            _ => Ok(()),
        }
    }

    /// A reading that asks for numbers knows what to make of that.
    fn has_text_for_a_number(&self, kept: &Kept) -> bool {
        let mut variables = self.learners.iter().zip(&self.parts.plan.variables);
        variables.any(|(learner, variable)| match (learner, &variable.node) {
            (Learner::Done(_), &Node::Input(k)) => matches!(kept.columns[k], Column::Labels(_)),
            _ => false,
        })
    }

    fn grow(&mut self) -> Result<Design> {
        let codings = codings(&self.learners, &self.parts.plan);
        let design = Design::new(self.parts.clone(), Learned { codings, scales: Vec::new() })?;
        let is_too_wide = self.levels > 0 && design.names().len() > MAX_GROWING_COLUMNS;
        if let Some(follower) = &mut self.follower
            && (is_too_wide || !follower.follow(&design)?)
        {
            self.follower = None;
        }
        self.memos.clear();
        self.design = Some(design.clone());
        Ok(design)
    }

    fn finish(mut self, pass: Pass) -> Result<Grown> {
        for (learner, variable) in self.learners.iter_mut().zip(&self.parts.plan.variables) {
            learner.finish(variable)?;
        }
        let design = self.grow()?;
        design.check_independent_effects()?;
        Ok(Grown { design, pass: self.follower.is_some().then_some(pass) })
    }
}

impl Design {
    /// What each column was in the rows of the same formula with fewer levels. `None` if a level
    /// that had no columns there has some here that the others do not give.
    pub(crate) fn columns_in(&self, earlier: &Self) -> Option<Vec<Earlier>> {
        let positions: HashMap<&String, usize> = earlier.names().iter().zip(0..).collect();
        let by_name = |name| positions.get(name).map_or(Earlier::Zero, |&j| Earlier::Column(j));
        let mut columns: Vec<Earlier> = self.names().iter().map(by_name).collect();

        let block = &self.0.blocks[0];
        let ranges = block.ranges().into_iter().zip(earlier.0.blocks[0].ranges());
        for (term, (own_range, earlier_range)) in block.terms.iter().zip(ranges) {
            for coded in term.iter().filter(|coded| coded.references > 0) {
                let references = self.references(coded);
                if coded.references > 1
                    && (references.is_none() || references != earlier.references(coded))
                {
                    return None;
                }
                let Some(level @ 1..) = self.level_of_baseline(earlier, coded.variable) else {
                    continue;
                };
                if term.len() > 1 || !block.has_intercept {
                    return None;
                }
                columns[own_range.start + level - 1] = Earlier::Baseline(earlier_range.clone());
            }
        }
        Some(columns)
    }

    fn references(&self, coded: &CodedVariable) -> Option<&[String]> {
        let Coding::Levels(levels) = &self.0.learned.codings[coded.variable] else { return None };
        levels.names().get(..coded.references)
    }

    /// For a factor, where the earlier design's baseline is among its levels.
    fn level_of_baseline(&self, earlier: &Self, variable: usize) -> Option<usize> {
        match (&self.0.learned.codings[variable], &earlier.0.learned.codings[variable]) {
            (Coding::Levels(own), Coding::Levels(earlier)) => {
                own.index(&earlier.names()[0]).map(|level| level as usize)
            }
            _ => None,
        }
    }
}
