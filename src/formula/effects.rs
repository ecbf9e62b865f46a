//! What one variable does to the mean response, through every term that it is in.

use ndarray::{Array1, Axis, concatenate, s};

use super::arithmetic::as_numbers;
use super::averaged::Readings;
use super::omitted::not_estimable;
use super::reading::Kept;
use super::{Design, Role, Wanted};
use crate::data::{Column, Levels, Memo, Source};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Error, Result, check};

/// A linear function of the coefficients: weightsᵀβ + offset. The weights of the smooths' columns
/// may follow.
pub(crate) struct Effect {
    pub name: String,
    pub weights: Array1<f64>,
    pub offset: f64,
}

/// How a variable is moved.
enum Change {
    /// By a little, from where it is. This is its input.
    Slope(usize),
    /// To each of these values, from the first.
    Values(Column),
}

/// Sums over the rows of the model's columns, the smooths', and last the offsets.
#[derive(Clone)]
struct ColumnSums {
    values: Array1<f64>,
    /// The same of their absolute values, which bounds their rounding.
    sizes: Array1<f64>,
}

impl Design {
    /// A number's slope, or each level against the baseline, averaged over a source's rows.
    pub(crate) fn average_effects(
        &self,
        source: &dyn Source,
        variable: &str,
    ) -> Result<Vec<Effect>> {
        let all = self.readings();
        let readings = &all[Self::position_among(&all, variable)?];
        let change = self.change_of(readings, source)?;
        let settings = if let Change::Values(values) = &change { values.rows() } else { 1 };

        let width: usize = self.curve_blocks().map(|k| self.0.blocks[k].names.len()).sum();
        let zeros = Array1::zeros(width + 1);
        let mut sums = vec![ColumnSums { values: zeros.clone(), sizes: zeros }; settings];
        let mut total = 0.0;
        let mut memos = Vec::new();
        self.each_averaged(source, &mut |mut kept, counts| {
            total += counts.sum();
            for (k, sums) in sums.iter_mut().enumerate() {
                let along = match &change {
                    Change::Slope(input) => Some(*input),
                    Change::Values(values) => {
                        readings.set(&mut kept, &values.select([k].into_iter()));
                        None
                    }
                };
                self.add_rows(sums, &kept, along, &counts, &mut memos)?;
            }
            Ok(())
        })?;

        let name = &readings.name;
        let Change::Values(values) = &change else {
            return Ok(vec![self.effect(name.clone(), &sums[0], total)?]);
        };
        let against_baseline = |k: usize| {
            let difference = ColumnSums {
                values: &sums[k].values - &sums[0].values,
                sizes: &sums[k].sizes + &sums[0].sizes,
            };
            self.effect(format!("{name}[{}]", values.text(k)), &difference, total)
        };
        (1..settings).map(against_baseline).collect()
    }

    /// The model's own matrix, and those of the smooths.
    fn curve_blocks(&self) -> impl Iterator<Item = usize> {
        let smooths = self.other_parts().iter().filter(|part| matches!(part.role, Role::Smooth(_)));
        [0].into_iter().chain(smooths.map(|part| part.block))
    }

    fn add_rows(
        &self,
        sums: &mut ColumnSums,
        kept: &Kept,
        along: Option<usize>,
        counts: &Array1<f64>,
        memos: &mut Vec<Memo>,
    ) -> Result<()> {
        let (blocks, offsets) = self.0.write_unrestricted(kept, Wanted::All, along, memos)?;
        let columns = self.curve_blocks().flat_map(|k| blocks[k].columns()).chain([offsets.view()]);
        for (j, column) in columns.enumerate() {
            sums.values[j] += counts.dot(&column);
            sums.sizes[j] += counts.iter().zip(column).map(|(n, x)| n * x.abs()).sum::<f64>();
        }
        Ok(())
    }

    /// The average that these sums give, in the columns that were fitted.
    fn effect(&self, name: String, sums: &ColumnSums, total: f64) -> Result<Effect> {
        let own = self.all_names().len();
        let means = &sums.values / total;
        let mut weights = means.slice(s![..own]).to_owned();
        if !self.0.omitted.columns.is_empty() {
            let sizes = (&sums.sizes.slice(s![..own]) / total).insert_axis(Axis(0));
            let restricted = self.0.omitted.restrict(&weights.insert_axis(Axis(0)), &sizes);
            let refusal = |(_, column): (usize, usize)| {
                Error::data(
                    format!("the effect of {name}"),
                    not_estimable(&self.all_names()[column]),
                )
            };
            weights = restricted.map_err(refusal)?.row(0).to_owned();
        }
        let last = means.len() - 1;
        let weights = concatenate![Axis(0), weights, means.slice(s![own..last])];
        Ok(Effect { name, weights, offset: means[last] })
    }

    fn change_of(&self, readings: &Readings, source: &dyn Source) -> Result<Change> {
        if let Some(levels) = self.levels_of(readings) {
            return Ok(Change::Values(Column::Labels(levels.names().iter().collect())));
        }
        match readings.as_number {
            Some(input) => self.change_of_number(readings, input, source),
            None => self.levels_in_rows(readings, source).map(Change::Values),
        }
    }

    /// For text that is only in conditions, and so has no levels of its own.
    fn levels_in_rows(&self, readings: &Readings, source: &dyn Source) -> Result<Column> {
        let mut levels = Levels::default();
        let mut memo = Memo::default();
        self.each_averaged(source, &mut |kept, _| {
            levels.learn(&kept.columns[readings.inputs[0]].without_missing(), &mut memo);
            check::at_most("levels", levels.names().len(), MAX_COEFFICIENTS)
        })?;
        if levels.names().len() < 2 {
            let reason = "it is only in conditions, and these rows have no two values to compare";
            return Err(Error::data(&readings.name, reason));
        }
        Ok(Column::Labels(levels.sorted().names().iter().collect()))
    }

    /// A number in a condition has a slope only if nothing jumps. With two values it needs none.
    fn change_of_number(
        &self,
        readings: &Readings,
        input: usize,
        source: &dyn Source,
    ) -> Result<Change> {
        let conditions = self.conditions_on(readings);
        if conditions.is_empty() {
            return Ok(Change::Slope(input));
        }
        let mut distinct: Vec<f64> = Vec::new();
        let mut is_continuous = true;
        self.each_averaged(source, &mut |mut kept, _| {
            for &value in as_numbers(&kept.columns[input]).iter().filter(|value| !value.is_nan()) {
                if distinct.len() <= 2 && !distinct.contains(&value) {
                    distinct.push(value);
                }
            }
            is_continuous = is_continuous && self.is_continuous(&conditions, input, &mut kept);
            Ok(())
        })?;
        distinct.sort_by(f64::total_cmp);
        if distinct.len() == 2 {
            return Ok(Change::Values(Column::Numbers(distinct)));
        } else if is_continuous {
            return Ok(Change::Slope(input));
        }
        let reason = "the mean response jumps where a condition on it changes, so it has no slope, \
                      and these rows do not have just two values of it to compare. Read the \
                      jump from its coefficient, or give the condition a column of its own";
        Err(Error::data(format!("the effect of {}", readings.name), reason))
    }
}
