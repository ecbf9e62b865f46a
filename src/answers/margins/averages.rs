//! Averages the mean response, or its slope, over some rows: in each subgroup, under each setting.

use ndarray::Array1;

use super::outcome::Outcome;
use super::response::Response;
use super::settings::Settings;
use super::subgroups::{Cells, Subgroups};
use super::sums::{Sum, Sums};
use crate::data::Memo;
use crate::error::{Result, check};
use crate::formula::{Design, Kept, Linear};

/// One subgroup's averages, one for each setting.
pub(super) struct Averaged {
    /// Its value in each of the columns that make the subgroups.
    pub values: Vec<String>,
    pub averages: Vec<Linear>,
}

/// A batch, with each row's count and subgroup.
struct CountedRows {
    kept: Kept,
    counts: Array1<f64>,
    subgroups: Vec<u32>,
}

pub(super) struct Averages<'a> {
    response: &'a Response<'a>,
    /// Unless it is the scale of the model.
    outcome: Option<&'a Outcome>,
    settings: &'a Settings,
    /// The input along which slopes are taken.
    along: Option<usize>,
    /// If rows that agree in these inputs can be taken together: those that share a term with one that is set.
    partners: Option<Vec<usize>>,
    width: usize,
    subgroups: Subgroups,
    totals: Vec<f64>,
    /// For each setting, a sum for each subgroup.
    sums: Vec<Vec<Sum>>,
    /// What every setting's sums lack, where rows were taken together.
    common: Vec<Sum>,
    memos: Vec<Memo>,
}

impl<'a> Averages<'a> {
    pub fn new(
        design: &Design,
        response: &'a Response<'a>,
        outcome: Option<&'a Outcome>,
        settings: &'a Settings,
        along: Option<usize>,
        subgroups: Subgroups,
    ) -> Self {
        let is_worth_merging = along.is_none() && settings.count() > 2;
        Self {
            partners: is_worth_merging.then(|| partners(design, settings)),
            width: design.all_names().len(),
            totals: Vec::new(),
            sums: vec![Vec::new(); settings.count()],
            common: Vec::new(),
            memos: Vec::new(),
            response,
            outcome,
            settings,
            along,
            subgroups,
        }
    }

    pub fn add(&mut self, kept: Kept, counts: Array1<f64>) -> Result<()> {
        let subgroups = self.subgroups.numbers(&kept)?;
        self.grow()?;
        for (&subgroup, count) in subgroups.iter().zip(&counts) {
            self.totals[subgroup as usize] += count;
        }
        let rows = CountedRows { kept, counts, subgroups };
        match &self.partners {
            Some(partners) => {
                self.add_by_cells(&Cells::new(&rows.kept, &rows.subgroups, partners), rows)
            }
            None => self.add_each_setting(rows),
        }
    }

    fn add_each_setting(
        &mut self,
        CountedRows { mut kept, counts, subgroups }: CountedRows,
    ) -> Result<()> {
        let response = self.response;
        for (setting, sums) in self.sums.iter_mut().enumerate() {
            let sums = &mut Sums::new(&subgroups, sums);
            self.settings.set_all(&mut kept, setting);
            let asked = response.columns(&kept, self.along, &mut self.memos)?;
            match self.outcome {
                None => response.add(&asked, &counts, sums),
                Some(outcome) if self.along.is_none() => {
                    let tangent =
                        outcome.add_means(&outcome.estimated(response, &asked), &counts, sums);
                    outcome.add_tangent(response, &asked, &tangent, sums);
                }
                Some(outcome) => {
                    let columns = response.columns(&kept, None, &mut self.memos)?;
                    outcome.add_slopes(response, &columns, &asked, &counts, sums);
                }
            }
        }
        Ok(())
    }

    /// A setting changes only the terms that it is in, and those are the same throughout a cell. So the
    /// rows are written at the first setting, and only one of each cell at the others.
    fn add_by_cells(&mut self, cells: &Cells, mut rows: CountedRows) -> Result<()> {
        let response = self.response;
        self.settings.set_all(&mut rows.kept, 0);
        let columns = response.columns(&rows.kept, None, &mut self.memos)?;
        let mut firsts = CountedRows {
            counts: cells.totals(&rows.counts),
            subgroups: cells.firsts.iter().map(|&row| rows.subgroups[row]).collect(),
            kept: rows.kept,
        };
        firsts.kept.select(&cells.firsts);
        let Some(outcome) = self.outcome else {
            response.add(&columns, &rows.counts, &mut Sums::new(&rows.subgroups, &mut self.common));
            return self.add_each_setting(firsts);
        };

        // A row's weight depends on the setting too.
        let at_first = outcome.estimated(response, &columns);
        let from = response.columns(&firsts.kept, None, &mut self.memos)?;
        let start = outcome.estimated(response, &from);
        for (setting, sums) in self.sums.iter_mut().enumerate() {
            self.settings.set_all(&mut firsts.kept, setting);
            let to = response.columns(&firsts.kept, None, &mut self.memos)?;
            let moved = at_first.moved(cells, &start, &outcome.estimated(response, &to));

            let of_rows = &mut Sums::new(&rows.subgroups, sums);
            let tangent = outcome.add_means(&moved, &rows.counts, of_rows);
            outcome.add_tangent(response, &columns, &tangent, of_rows);
            let of_cells = &mut Sums::new(&firsts.subgroups, sums);
            outcome.add_tangent(response, &to, &tangent.of_cells(cells, 1.0), of_cells);
            outcome.add_tangent(response, &from, &tangent.of_cells(cells, -1.0), of_cells);
        }
        Ok(())
    }

    /// Makes room for the subgroups so far.
    fn grow(&mut self) -> Result<()> {
        /// A weight takes about so many numbers' memory.
        const NUMBERS_A_WEIGHT: usize = 8;
        let count = self.subgroups.len();
        check::allocation(count * self.sums.len(), NUMBERS_A_WEIGHT * self.width)?;
        self.totals.resize(count, 0.0);
        for sums in self.sums.iter_mut().chain([&mut self.common]) {
            sums.resize(count, Sum::default());
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<Averaged> {
        let mut all = Vec::new();
        for subgroup in self.subgroups.in_order() {
            let number = subgroup.number;
            let mean = |sums: &Vec<Sum>| self.response.mean(&sums[number], self.totals[number]);
            let mut averages: Vec<Linear> = self.sums.iter().map(mean).collect();
            if self.partners.is_some() && self.outcome.is_none() {
                let lacking = mean(&self.common).minus(&averages[0]);
                averages.iter_mut().for_each(|average| average.add_multiple(1.0, &lacking));
            }
            all.push(Averaged { values: subgroup.values, averages });
        }
        all
    }
}

fn partners(design: &Design, settings: &Settings) -> Vec<usize> {
    let set = settings.inputs();
    let joined = design.joined_inputs().into_iter();
    let mut partners: Vec<usize> =
        joined.filter(|inputs| inputs.iter().any(|input| set.contains(input))).flatten().collect();
    partners.sort_unstable();
    partners.dedup();
    partners.retain(|input| !set.contains(input));
    partners
}
