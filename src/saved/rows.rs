//! The record of the rows that a model holds.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::require;
use crate::data::{Column, Labels, Levels, Memo};
use crate::error::{Result, check};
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
    trees: Option<Numbers>,
    spread: Option<Numbers>,
    positions: Vec<usize>,
    /// Under correlated errors: each row's time, and its unit if there are several.
    places: Option<(Numbers, Option<GroupsRecord>)>,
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
            trees: rows.trees.as_ref().map(Numbers::of),
            spread: rows.spread.as_ref().map(Numbers::of),
            positions: rows.positions.clone(),
            places: match rows.keys.first() {
                Some(Column::Numbers(times)) => {
                    Some((Numbers::of(times), rows.keys.get(1).map(GroupsRecord::of)))
                }
                _ => None,
            },
        }
    }

    /// Their offsets have been taken off y, and are not kept.
    pub fn restore(self, model: &Model, columns: usize) -> Result<Rows> {
        let count = self.positions.len();
        check::at_least_one("rows", count)?;
        check::size("terms", model.terms.len(), self.terms.len())?;
        require(
            self.spread.is_some() == model.law.spread.is_some()
                && self.places.is_some() == model.law.correlation.is_some(),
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
        let width = model.trees.as_ref().map_or(0, |trees| trees.inputs.len());
        let trees = self.trees.map(|z| z.shaped("the trees' inputs", count, width)).transpose()?;
        require(trees.is_some() == model.trees.is_some(), "the rows are not of these trees")?;
        let mut keys = Vec::new();
        if let Some((times, units)) = self.places {
            require(self.counts.is_none(), "correlated rows have frequency weights")?;
            keys.push(Column::Numbers(times.vector("times", count, check::FINITE)?));
            keys.extend(units.map(|units| units.restore(count)).transpose()?);
        }
        Ok(Rows {
            keys,
            trees,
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
