//! The values that a variable takes in some rows.

use ndarray::Array1;

use super::Design;
use super::arithmetic::as_numbers;
use super::averaged::Readings;
use super::kept::Kept;
use super::plan::TermShape;
use crate::data::{Column, Levels, Memo, Source};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Result, check};

/// A number with no more values than this is an indicator, and is treated as a factor where one has
/// to be chosen. It is emmeans' rule.
const INDICATOR_VALUES: usize = 2;

pub(crate) struct Observed {
    input: usize,
    values: Values,
}

enum Values {
    Numbers {
        sum: f64,
        count: f64,
        /// In order. It ends at one more than `most`.
        distinct: Vec<f64>,
        most: usize,
    },
    Levels {
        levels: Levels,
        counts: Vec<f64>,
        memo: Box<Memo>,
    },
}

impl Observed {
    /// Up to `most` values of a number are told apart. One that is also read as a factor can take only
    /// the values that it had.
    fn new(readings: &Readings, most: usize) -> Self {
        if let Some(input) = readings.as_number.filter(|_| readings.is_number()) {
            let values = Values::Numbers { sum: 0.0, count: 0.0, distinct: Vec::new(), most };
            return Self { input, values };
        }
        let mut as_labels = readings.all_inputs().filter(|&k| Some(k) != readings.as_number);
        let values =
            Values::Levels { levels: Levels::default(), counts: Vec::new(), memo: Box::default() };
        Self { input: as_labels.next().expect("the variable is read"), values }
    }

    /// It tells a number's values apart only if they are an indicator's.
    pub fn of_indicator(readings: &Readings) -> Self {
        Self::new(readings, INDICATOR_VALUES)
    }

    pub fn input(&self) -> usize {
        self.input
    }

    pub fn add(&mut self, kept: &Kept, weights: &Array1<f64>) {
        let column = &kept.columns[self.input];
        match &mut self.values {
            Values::Numbers { sum, count, distinct, most } => {
                for (&value, weight) in as_numbers(column).iter().zip(weights) {
                    if value.is_nan() {
                        continue;
                    }
                    *sum += weight * value;
                    *count += weight;
                    if distinct.len() <= *most {
                        let place = distinct.partition_point(|&known| known < value);
                        if distinct.get(place) != Some(&value) {
                            distinct.insert(place, value);
                        }
                    }
                }
            }
            Values::Levels { levels, counts, memo } => {
                let absent = column.missing_rows();
                let present = (0..column.rows()).filter(|row| absent.binary_search(row).is_err());
                let codes = levels.learn(&column.without_missing(), memo);
                counts.resize(levels.names().len(), 0.0);
                for (row, code) in present.zip(codes) {
                    counts[code as usize] += weights[row];
                }
            }
        }
    }

    /// Each value in order, unless it is a number with too many.
    pub fn each(&self) -> Option<Column> {
        match &self.values {
            Values::Numbers { distinct, most, .. } => {
                (distinct.len() <= *most).then(|| Column::Numbers(distinct.clone()))
            }
            Values::Levels { levels, .. } => {
                Some(Column::Labels(levels.sorted().names().iter().collect()))
            }
        }
    }

    /// The mean or the commonest level, as a column of one row.
    pub fn typical(&self) -> Column {
        match &self.values {
            Values::Numbers { sum, count, .. } => Column::Numbers(vec![sum / count]),
            Values::Levels { levels, counts, .. } => {
                let commonest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b]));
                let name = commonest.map_or("", |level| &levels.names()[level]);
                Column::Labels([name].into_iter().collect())
            }
        }
    }
}

impl Design {
    /// With no rows yet. A number from which a term makes a factor has all its values told apart.
    pub(crate) fn unobserved(&self, readings: &Readings) -> Observed {
        let mut variables = self.0.plan.variables.iter();
        let makes_factor = variables.any(|variable| {
            matches!(variable.shape, TermShape::Factor(_))
                && variable.node.reads_any(&readings.inputs)
        });
        Observed::new(readings, if makes_factor { MAX_COEFFICIENTS } else { INDICATOR_VALUES })
    }

    /// Adds the rows that margins are averaged over.
    pub(crate) fn observe(&self, source: &dyn Source, observed: &mut [Observed]) -> Result<()> {
        let inputs: Vec<usize> = observed.iter().map(Observed::input).collect();
        self.each_averaged(source, &inputs, &mut |kept, counts| {
            for each in observed.iter_mut() {
                each.add(&kept, &counts);
            }
            Ok(())
        })
    }

    /// A factor's levels as they were fitted, or else the values that were observed, if they are few.
    pub(crate) fn values_of(&self, readings: &Readings, observed: &Observed) -> Option<Column> {
        match self.levels_of(readings) {
            Some(levels) => Some(Column::Labels(levels.names().iter().collect())),
            None => observed.each(),
        }
    }

    /// The same, reading a source if it has to.
    pub(crate) fn each_value(
        &self,
        readings: &Readings,
        source: &dyn Source,
    ) -> Result<Option<Column>> {
        let mut observed = self.unobserved(readings);
        if self.levels_of(readings).is_none() {
            self.observe(source, std::slice::from_mut(&mut observed))?;
        }
        let values = self.values_of(readings, &observed);
        check::at_most("levels", values.as_ref().map_or(0, Column::rows), MAX_COEFFICIENTS)?;
        Ok(values)
    }
}
