//! The records of the rows that a model holds, and of its absorbed effects.

use std::sync::Arc;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::require;
use crate::data::{Column, Labels, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::inference::absorbed::{AbsorbedEffects, Absorption, Cells};
use crate::model::{Model, Rows, Term, TermColumns};
use crate::saved::number::Numbers;
use crate::saved::summary::LevelsRecord;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RowsRecord {
    x: Numbers,
    y: Numbers,
    precisions: Option<Numbers>,
    counts: Option<Numbers>,
    /// Each term's columns, and each row's group.
    terms: Vec<(Numbers, Option<GroupsRecord>)>,
    spread: Option<Numbers>,
    positions: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupsRecord {
    levels: LevelsRecord,
    codes: Vec<u32>,
}

impl RowsRecord {
    pub fn of(rows: &Rows) -> Self {
        let term =
            |term: &TermColumns| (Numbers::of(&term.z), term.groups.as_ref().map(GroupsRecord::of));
        Self {
            x: Numbers::of(&rows.x),
            y: Numbers::of(&rows.y),
            precisions: rows.precisions.as_ref().map(Numbers::of),
            counts: rows.counts.as_ref().map(Numbers::of),
            terms: rows.terms.iter().map(term).collect(),
            spread: rows.spread.as_ref().map(Numbers::of),
            positions: rows.positions.clone(),
        }
    }

    /// Their offsets have been taken off y, and are not kept.
    pub fn restore(self, model: &Model, columns: usize) -> Result<Rows> {
        let count = self.positions.len();
        check::at_least_one("rows", count)?;
        check::size("terms", model.terms.len(), self.terms.len())?;
        require(
            self.spread.is_some() == model.law.spread.is_some(),
            "the rows are not of these errors",
        )?;
        let weights =
            |record: Numbers| record.vector("weights", count, check::POSITIVE).map(Array1::from);
        let term = |((z, groups), term): ((Numbers, Option<GroupsRecord>), &Term)| {
            let groups = groups.map(|groups| groups.restore(count)).transpose()?;
            Ok(TermColumns { z: z.shaped("a term's entries", count, term.size())?, groups })
        };
        let spread =
            |z: Numbers| z.shaped("the spread's entries", count, model.law.spread_names().len());
        Ok(Rows {
            y: self.y.vector("outcomes", count, check::FINITE)?.into(),
            precisions: self.precisions.map(weights).transpose()?,
            counts: self.counts.map(weights).transpose()?,
            terms: self.terms.into_iter().zip(&model.terms).map(term).collect::<Result<_>>()?,
            spread: self.spread.map(spread).transpose()?,
            positions: self.positions,
            ..Rows::at(self.x.shaped("entries of x", count, columns)?)
        })
    }
}

impl GroupsRecord {
    fn of(groups: &Column) -> Self {
        let mut levels = Levels::default();
        let codes = levels.learn(groups, &mut Memo::default());
        Self { levels: LevelsRecord::of(&levels), codes }
    }

    fn restore(self, rows: usize) -> Result<Column> {
        let LevelsRecord { names, declared_order } = self.levels;
        check::size("groups, one for each row", rows, self.codes.len())?;
        require(
            self.codes.iter().all(|&code| (code as usize) < names.len()),
            "a row is in no group",
        )?;
        Ok(Column::Labels(Labels {
            texts: names.into(),
            codes: self.codes,
            order: declared_order.map(Into::into),
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AbsorptionRecord {
    factors: Vec<(String, usize)>,
    rank: usize,
    effects: Option<EffectsRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EffectsRecord {
    levels: Vec<LevelsRecord>,
    fits: Numbers,
    /// For each factor, its level in each combination that has rows.
    cells: Vec<Vec<u32>>,
    weights: Numbers,
}

impl AbsorptionRecord {
    pub fn of(Absorption { factors, rank, effects }: &Absorption) -> Self {
        let effects = effects.as_ref().map(|effects| EffectsRecord {
            levels: effects.levels.iter().map(|levels| LevelsRecord::of(levels)).collect(),
            fits: Numbers::of(&effects.fits),
            cells: effects.cells().codes(),
            weights: Numbers::of(&effects.cells().weights),
        });
        Self { factors: factors.clone(), rank: *rank, effects }
    }

    /// `width` counts the dense columns.
    pub fn restore(self, model: &Model, width: usize) -> Result<Absorption> {
        let Self { factors, rank, effects } = self;
        let names = model.terms.iter().filter(|term| term.is_absorbed()).map(|term| &term.name);
        require(
            names.eq(factors.iter().map(|(name, _)| name)),
            "the absorbed factors are not the model's",
        )?;
        let restore = |record: EffectsRecord| {
            let levels: Vec<Arc<Levels>> =
                record.levels.into_iter().map(LevelsRecord::restore).collect();
            let sizes = || levels.iter().map(|levels| levels.names().len());
            let are_counted =
                sizes().eq(factors.iter().map(|&(_, count)| count)) && rank <= sizes().sum();
            require(are_counted, "the absorbed levels are not those that were counted")?;
            let fits = record.fits.shaped("fits", sizes().sum(), width)?;
            let weights =
                record.weights.vector("weights", record.weights.len(), check::POSITIVE)?;
            let cells = Cells::new(record.cells, &levels, weights);
            let cells = cells.ok_or(Error::Incompatible {
                reason: "the cells are not of the absorbed levels",
            })?;
            Ok(Arc::new(AbsorbedEffects::new(levels, rank, fits, cells)))
        };
        let effects = effects.map(restore).transpose()?;
        Ok(Absorption { factors, rank, effects })
    }
}
