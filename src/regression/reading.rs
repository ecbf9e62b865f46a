//! The summary of a source's rows, on its way to a fit.

use super::{Fit, Recipe};
use crate::Statistics;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{Design, Fingerprint, Missing, Pass};
use crate::mcmc::Sampler;
use crate::noise::Family;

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
    pub statistics: Statistics,
}

impl Summarized {
    pub fn new(design: &Design) -> Result<Self> {
        Ok(Self { reading: Reading::default(), statistics: design.empty_statistics()? })
    }

    /// With a source's rows too.
    pub fn add(mut self, design: &Design, recipe: &Recipe, source: &dyn Source) -> Result<Self> {
        let Self { reading, statistics } = &mut self;
        let pass = design.each_batch(source, &mut |rows| {
            *statistics =
                statistics.updated(&rows.blocks[0], &rows.y(), recipe.weights(&rows.weights))?;
            if rows.kept.single_precision {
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
        let Self { reading, statistics } = self;
        if statistics.rows() == 0.0 {
            Pass { rows: reading.rows, missing: reading.missing.clone() }.check_some_kept(0)?;
        }
        let model = recipe.model(&statistics, &design, source, sampler)?;
        Ok(Fit { design, recipe: recipe.clone(), reading, model })
    }
}
