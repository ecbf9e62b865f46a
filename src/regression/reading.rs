//! The summary of a source's rows, on its way to a fit.

use std::collections::BTreeSet;

use super::following::{RunningSums, learn_and_sum};
use super::recipe::Recipe;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{
    Design, Fingerprint, Missing, Pass, RowMarks, UnlearnedDesign, Wanted, Written,
};
use crate::model::Family;
use crate::model::of_design::weights_of;
use crate::numerics::linalg::Earlier;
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

    /// The design and the summary of its rows.
    pub fn learn(
        unlearned: UnlearnedDesign,
        recipe: &Recipe,
        source: &dyn Source,
    ) -> Result<(Design, Self)> {
        let (design, mut summary, pass) = learn_and_sum(unlearned, recipe, source, &Self::new)?;
        summary.end_pass(&pass);
        Ok((design, summary))
    }

    /// With a source's rows too.
    pub fn add(mut self, design: &Design, recipe: &Recipe, source: &dyn Source) -> Result<Self> {
        let pass = design
            .each_batch(source, Wanted::First, &mut |rows| self.add_batch(design, recipe, &rows))?;
        self.end_pass(&pass);
        Ok(self)
    }

    /// Notes all about some rows but their sums.
    pub fn note(&mut self, design: &Design, recipe: &Recipe, rows: &Written) {
        let reading = &mut self.reading;
        self.half_precision.extend(design.half_precision_columns(&rows.kept));
        reading.fingerprint.add(&RowMarks::new(rows, reading.rows), &rows.outcome);
        if recipe.errors.family == Family::StudentT {
            reading.positions.extend(rows.kept.positions.iter().map(|own| reading.rows + own));
        }
        if rows.kept.has_narrow_floats() {
            self.statistics.mark_single_precision();
        }
    }

    pub fn end_pass(&mut self, pass: &Pass) {
        self.reading.rows += pass.rows;
        self.reading.missing.merge(&pass.missing);
    }

    /// The error that says why no row was kept.
    pub fn check_some_kept(&self, kept: f64) -> Result<()> {
        if kept > 0.0 {
            return Ok(());
        }
        Pass { rows: self.reading.rows, missing: self.reading.missing.clone() }.check_some_kept(0)
    }
}

impl RunningSums for Summarized {
    fn add_batch(&mut self, design: &Design, recipe: &Recipe, rows: &Written) -> Result<()> {
        self.statistics =
            self.statistics.with_weighted(&rows.blocks[0], &rows.y(), weights_of(rows))?;
        self.note(design, recipe, rows);
        Ok(())
    }

    fn recode(&mut self, design: &Design, columns: &[Earlier]) -> Result<bool> {
        if !self.half_precision.is_empty() {
            return Ok(false);
        }
        if self.statistics.rows() == 0.0 {
            self.statistics = Statistics::of_columns(design.names())?;
            return Ok(true);
        }
        let Some(recoded) = self.statistics.recoded(columns) else { return Ok(false) };
        self.statistics = recoded.with_names(design.names())?;
        Ok(true)
    }
}
