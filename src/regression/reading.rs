//! The summary of a source's rows, on its way to a fit.

use std::collections::BTreeSet;

use super::{Fit, Recipe};
use crate::data::Source;
use crate::error::Result;
use crate::formula::{Design, Fingerprint, Missing, Pass};
use crate::inference::mcmc::Sampler;
use crate::inference::noise::Family;
use crate::statistics::Statistics;

/// What is remembered about the rows, besides the model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    /// Those left out count too.
    pub rows: usize,
    pub missing: Missing,
    pub fingerprint: Fingerprint,
    /// Where each kept row was, if the model has something to say about each.
    pub positions: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Summarized {
    pub reading: Reading,
    /// Of all the design's columns.
    pub statistics: Statistics,
    /// The columns that were computed from 16-bit floats.
    pub half_precision: BTreeSet<usize>,
}

impl Summarized {
    pub fn new(design: &Design) -> Result<Self> {
        Ok(Self::of(Reading::default(), Statistics::of_columns(design.names())?))
    }

    pub fn of(reading: Reading, statistics: Statistics) -> Self {
        Self { reading, statistics, half_precision: BTreeSet::new() }
    }

    /// With a source's rows too.
    pub fn add(mut self, design: &Design, recipe: &Recipe, source: &dyn Source) -> Result<Self> {
        let Self { reading, statistics, half_precision } = &mut self;
        let pass = design.each_batch(source, &mut |rows| {
            *statistics =
                statistics.updated(&rows.blocks[0], &rows.y(), recipe.weights(&rows.weights))?;
            half_precision.extend(design.half_precision_columns(&rows.kept));
            if rows.kept.has_narrow_floats() {
                statistics.mark_single_precision();
            }
            reading.fingerprint.add(&rows, &rows.outcome, reading.rows);
            if recipe.errors.family == Family::StudentT {
                reading.positions.extend(rows.kept.positions);
            }
            Ok(())
        })?;
        reading.rows += pass.rows;
        reading.missing.merge(&pass.missing);
        Ok(self)
    }

    /// The source is read only if the model [needs its rows](Recipe::needs_rows).
    pub fn fit(
        self,
        design: Design,
        recipe: &Recipe,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Fit> {
        let Self { reading, statistics, half_precision } = self;
        if statistics.rows() == 0.0 {
            Pass { rows: reading.rows, missing: reading.missing.clone() }.check_some_kept(0)?;
        }
        let recipe = recipe.clone();
        if design.is_absorbed() {
            let (design, model) = recipe.absorb(&design, reading.rows, source, sampler)?;
            return Ok(Fit { design, recipe, reading, model, all_columns: None });
        }
        let design = recipe.without_redundant(design, &statistics);
        recipe.check_half_precision(&design, &statistics, &half_precision)?;
        let (statistics, all_columns) = match design.omitted().columns[..] {
            [] => (statistics, None),
            _ => (statistics.select(&design.kept_columns())?, Some(statistics)),
        };
        let model = recipe.model(&statistics, &design, source, sampler)?;
        Ok(Fit { design, recipe, reading, model, all_columns })
    }
}
