//! The record of a model's absorbed effects.

use std::sync::Arc;

use ndarray::Array3;
use serde::{Deserialize, Serialize};

use super::number::Numbers;
use super::require;
use super::summary::LevelsRecord;
use crate::data::Levels;
use crate::error::{Error, Result, check};
use crate::inference::absorbed::{AbsorbedEffects, Absorption, Cells, Factor, Triangles};
use crate::model::{Model, Term};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AbsorptionRecord {
    factors: Vec<(String, usize)>,
    rank: usize,
    effects: Option<EffectsRecord>,
}

/// A cell is a combination of levels, and of slopes' entries, that has rows.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EffectsRecord {
    factors: Vec<FactorRecord>,
    fits: Numbers,
    /// One for each cell.
    weights: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FactorRecord {
    levels: LevelsRecord,
    /// Its level in each cell, and each of its slopes' entries there.
    codes: Vec<u32>,
    slopes: Vec<Numbers>,
    /// If it has slopes: the matrix that gives each level's columns back, in the order of levels.
    triangles: Numbers,
}

impl AbsorptionRecord {
    pub fn of(Absorption { factors, rank, effects }: &Absorption) -> Self {
        Self {
            factors: factors.clone(),
            rank: *rank,
            effects: effects.as_deref().map(EffectsRecord::of),
        }
    }

    /// `width` counts the dense columns.
    pub fn restore(self, model: &Model, width: usize) -> Result<Absorption> {
        let Self { factors, rank, effects } = self;
        let terms: Vec<&Term> = model.terms.iter().filter(|term| term.is_absorbed()).collect();
        let names = terms.iter().map(|term| term.name_with_slopes());
        require(
            names.eq(factors.iter().map(|(name, _)| name.as_str())),
            "the absorbed factors are not the model's",
        )?;
        let Some(record) = effects else { return Ok(Absorption { factors, rank, effects: None }) };
        let effects = record.restore(&terms, rank, width)?;
        let counts = effects.levels.iter().map(|levels| levels.names().len());
        require(
            counts.eq(factors.iter().map(|&(_, count)| count)) && rank <= effects.fits.nrows(),
            "the absorbed levels are not those that were counted",
        )?;
        Ok(Absorption { factors, rank, effects: Some(Arc::new(effects)) })
    }
}

impl EffectsRecord {
    fn of(effects: &AbsorbedEffects) -> Self {
        let Cells { factors, weights } = effects.cells();
        let factor = |(k, factor): (usize, &Factor)| FactorRecord {
            levels: LevelsRecord::of(&effects.levels[k]),
            codes: factor.codes.clone(),
            slopes: factor.slopes.iter().map(Numbers::of).collect(),
            triangles: Numbers::of(&effects.triangles[k].0),
        };
        Self {
            factors: factors.iter().enumerate().map(factor).collect(),
            fits: Numbers::of(&effects.fits),
            weights: Numbers::of(weights),
        }
    }

    fn restore(self, terms: &[&Term], rank: usize, width: usize) -> Result<AbsorbedEffects> {
        check::size("absorbed factors", terms.len(), self.factors.len())?;
        let mut levels = Vec::new();
        let mut factors = Vec::new();
        let mut triangles = Vec::new();
        for (record, term) in self.factors.into_iter().zip(terms) {
            let own: Arc<Levels> = record.levels.restore();
            let count = own.names().len();
            let entries = |slope: &Numbers| slope.vector("slopes", slope.len(), check::FINITE);
            let factor = Factor {
                codes: record.codes,
                levels: count,
                has_intercept: term.has_intercept,
                slopes: record.slopes.iter().map(entries).collect::<Result<_>>()?,
            };
            check::size("an absorbed factor's columns", term.size(), factor.size())?;
            triangles.push(restore_triangles(&record.triangles, &factor)?);
            factors.push(factor);
            levels.push(own);
        }
        let fits = self.fits.shaped("fits", factors.iter().map(Factor::effects).sum(), width)?;
        let weights = self.weights.vector("weights", self.weights.len(), check::POSITIVE)?;
        let reason = "the cells are not of the absorbed levels";
        let cells = Cells::new(factors, weights).ok_or(Error::Incompatible { reason })?;
        Ok(AbsorbedEffects::new(levels, rank, triangles, fits, cells))
    }
}

fn restore_triangles(record: &Numbers, factor: &Factor) -> Result<Triangles> {
    if factor.slopes.is_empty() {
        return Ok(Triangles::default());
    }
    let size = factor.size();
    let entries = record.vector("triangles' entries", factor.effects() * size, check::FINITE)?;
    let stack = Array3::from_shape_vec((factor.levels, size, size), entries);
    let stack = stack.expect("the length was checked");
    let has_inverses = stack.outer_iter().all(|r| r.diag().iter().all(|&pivot| pivot != 0.0));
    require(has_inverses, "a level's triangle has a diagonal entry of 0")?;
    Ok(Triangles(stack))
}
