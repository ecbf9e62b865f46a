//! Averages the mean response, or its slope, over some rows: in each subgroup, under each setting.

use ndarray::Array1;

use super::outcome::Outcome;
use super::response::{Response, Sum};
use super::settings::Settings;
use super::subgroups::{Subgroups, alike};
use crate::data::Memo;
use crate::error::{Result, check};
use crate::formula::{Design, Kept, Linear};

/// One subgroup's averages, one for each setting.
pub(super) struct Averaged {
    /// Its value in each of the columns that make the subgroups.
    pub values: Vec<String>,
    pub averages: Vec<Linear>,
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
        (response, outcome): (&'a Response<'a>, Option<&'a Outcome>),
        settings: &'a Settings,
        along: Option<usize>,
        subgroups: Subgroups,
    ) -> Self {
        let is_worth_merging = outcome.is_none() && along.is_none() && settings.count() > 2;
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

    pub fn add(&mut self, mut kept: Kept, mut counts: Array1<f64>) -> Result<()> {
        let mut subgroups = self.subgroups.numbers(&kept)?;
        self.grow()?;
        for (&subgroup, count) in subgroups.iter().zip(&counts) {
            self.totals[subgroup as usize] += count;
        }
        if let Some(partners) = &self.partners {
            // A setting changes only the terms that it is in, and those are the same in rows that are alike.
            self.settings.set_all(&mut kept, 0);
            let columns = self.response.columns(&kept, None, &mut self.memos)?;
            self.response.add(&columns, &counts, &subgroups, &mut self.common);

            let (firsts, merged_counts) = merged(&alike(&kept, &subgroups, partners), &counts);
            kept.select(&firsts);
            subgroups = firsts.iter().map(|&row| subgroups[row]).collect();
            counts = merged_counts;
        }
        for (setting, sums) in self.sums.iter_mut().enumerate() {
            self.settings.set_all(&mut kept, setting);
            let asked = self.response.columns(&kept, self.along, &mut self.memos)?;
            match self.outcome {
                None => self.response.add(&asked, &counts, &subgroups, sums),
                Some(outcome) if self.along.is_none() => {
                    outcome.add(self.response, (&asked, None), &counts, &subgroups, sums);
                }
                Some(outcome) => {
                    let columns = self.response.columns(&kept, None, &mut self.memos)?;
                    outcome.add(self.response, (&columns, Some(&asked)), &counts, &subgroups, sums);
                }
            }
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
            if self.partners.is_some() {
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

/// The first row with each number, and the total count of those that have it.
fn merged(numbers: &[u32], counts: &Array1<f64>) -> (Vec<usize>, Array1<f64>) {
    let mut firsts = Vec::new();
    let mut totals = Vec::new();
    for (row, &number) in numbers.iter().enumerate() {
        if number as usize == firsts.len() {
            firsts.push(row);
            totals.push(0.0);
        }
        totals[number as usize] += counts[row];
    }
    (firsts, totals.into())
}
