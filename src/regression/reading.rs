//! The summary of a source's rows, on its way to a fit.

use std::collections::BTreeSet;

use super::terms::{each_batch, weights_of};
use super::{Fit, Recipe};
use crate::formula::{Fingerprint, Missing, Pass, Written};
use crate::inference::answer::Read;
use crate::inference::reml::Reml;

use crate::data::Source;
use crate::error::Result;
use crate::formula::Design;
use crate::inference::answer::Answer;
use crate::inference::chains::Sampler;
use crate::model::{Family, Rows};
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
        self.read(design, recipe, source, &mut |statistics, rows| {
            *statistics =
                statistics.with_weighted(&rows.blocks[0], &rows.y(), weights_of(&rows))?;
            Ok(())
        })?;
        Ok(self)
    }

    /// Notes all about a source's rows but their sums, which are left to `visit`.
    pub fn read(
        &mut self,
        design: &Design,
        recipe: &Recipe,
        source: &dyn Source,
        visit: &mut dyn FnMut(&mut Statistics, Written) -> Result<()>,
    ) -> Result<()> {
        let Self { reading, statistics, half_precision } = self;
        let pass = design.each_batch(source, &mut |rows| {
            half_precision.extend(design.half_precision_columns(&rows.kept));
            reading.fingerprint.add(&rows, &rows.outcome, reading.rows);
            if recipe.errors.family == Family::StudentT {
                reading.positions.extend(rows.kept.positions.iter().map(|own| reading.rows + own));
            }
            let is_single = rows.kept.has_narrow_floats();
            visit(statistics, rows)?;
            if is_single {
                statistics.mark_single_precision();
            }
            Ok(())
        })?;
        reading.rows += pass.rows;
        reading.missing.merge(&pass.missing);
        Ok(())
    }

    /// The error that says why no row was kept.
    pub fn check_some_kept(&self, kept: f64) -> Result<()> {
        if kept > 0.0 {
            return Ok(());
        }
        Pass { rows: self.reading.rows, missing: self.reading.missing.clone() }.check_some_kept(0)
    }

    /// The design without its redundant columns, and the summary of those that are left.
    fn kept(&self, design: Design, recipe: &Recipe) -> Result<(Design, Statistics)> {
        self.check_some_kept(self.statistics.rows())?;
        let design = recipe.without_redundant(design, &self.statistics);
        recipe.check_half_precision(&design, &self.statistics, &self.half_precision)?;
        let statistics = match design.omitted().columns[..] {
            [] => self.statistics.clone(),
            _ => self.statistics.select(&design.kept_columns())?,
        };
        Ok((design, statistics))
    }

    /// The source is read only if the model [needs its rows](Recipe::needs_rows).
    pub fn fit(
        self,
        design: Design,
        recipe: &Recipe,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Fit> {
        let (design, statistics) = self.kept(design, recipe)?;
        let passes =
            |visit: &mut dyn FnMut(&Rows) -> Result<()>| each_batch(&design, source, 0, visit);
        let answer = Answer::of_summarized(recipe.model(&design)?, statistics, &passes, sampler)?;
        let all_columns = (!design.omitted().columns.is_empty()).then_some(self.statistics);
        Ok(Fit { design, recipe: recipe.clone(), reading: self.reading, answer, all_columns })
    }

    pub fn reml(self, design: Design, recipe: &Recipe, source: &dyn Source) -> Result<Reml> {
        let (design, statistics) = self.kept(design, recipe)?;
        let model = recipe.model(&design)?;
        Read::new(&model, statistics, &|visit| each_batch(&design, source, 0, visit))?.reml(&model)
    }
}
