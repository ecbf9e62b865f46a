//! Sums many outcomes on the same terms, with one factorisation for each batch.

use ndarray::Axis;

use super::following::RunningSums;
use super::reading::Summarized;
use super::recipe::Recipe;
use crate::error::{Result, check};
use crate::formula::{Design, RowMarks, Written};
use crate::model::of_design::weights_of;
use crate::numerics::linalg::{self, Earlier};

pub(super) struct SharedSums {
    /// It has no rows, and notes what holds for every outcome.
    common: Summarized,
    summaries: Vec<Summarized>,
    /// Room for a batch's outcomes.
    entries: Vec<f64>,
}

impl SharedSums {
    pub fn new(design: &Design, outcomes: usize) -> Result<Self> {
        check_size(design, outcomes)?;
        let common = Summarized::new(design)?;
        let summaries = vec![common.clone(); outcomes];
        Ok(Self { common, summaries, entries: Vec::new() })
    }

    /// One for each outcome.
    pub fn into_summaries(mut self) -> Vec<Summarized> {
        for summary in &mut self.summaries {
            summary.half_precision = self.common.half_precision.clone();
        }
        self.summaries
    }
}

fn check_size(design: &Design, outcomes: usize) -> Result<()> {
    check::allocation(outcomes, (design.names().len() + 1).pow(2))
}

impl RunningSums for SharedSums {
    fn add_batch(&mut self, design: &Design, _: &Recipe, rows: &Written) -> Result<()> {
        let given = design.outcomes(rows, &mut self.entries)?;
        let has_offsets = rows.offsets.iter().any(|&offset| offset != 0.0);
        let less_offsets = has_offsets.then(|| &given - &rows.offsets.view().insert_axis(Axis(1)));
        let ys = less_offsets.as_ref().map_or(given.view(), |ys| ys.view());

        self.common.half_precision.extend(design.half_precision_columns(&rows.kept));
        let mut template = self.common.statistics.clone();
        if rows.kept.has_narrow_floats() {
            template.mark_single_precision();
        }
        let x = rows.blocks[0].view();
        let new = template.with_each_response(x, ys, weights_of(rows).of_one_kind())?;

        let marks = RowMarks::new(rows, 0);
        let jobs = self.summaries.iter_mut().zip(new).zip(given.columns());
        let added = linalg::map(jobs, |((summary, new), outcome)| {
            let reading = &mut summary.reading;
            reading.missing.rows += reading.fingerprint.add(&marks, &outcome);
            summary.statistics.merge(&new)
        });
        added.into_iter().collect()
    }

    fn recode(&mut self, design: &Design, columns: &[Earlier]) -> Result<bool> {
        check_size(design, self.summaries.len())?;
        for summary in std::iter::once(&mut self.common).chain(&mut self.summaries) {
            if !summary.recode(design, columns)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
