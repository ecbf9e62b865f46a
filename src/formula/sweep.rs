//! The rows behind an effect figure.

use ndarray::Array1;

use super::Design;
use super::arithmetic::as_numbers;
use super::averaged::Readings;
use crate::data::{Column, Levels, Memo, Source, Table, spelling};
use crate::error::Result;

/// Enough for a curve to look smooth.
const POINTS: usize = 120;

impl Design {
    /// Rows in which one variable runs over its range or its levels, as the first column. Each
    /// other is as in the first row of `held`, or else at its mean or commonest level.
    pub(crate) fn sweep(&self, source: &dyn Source, variable: &str, held: &Table) -> Result<Table> {
        let all = self.readings();
        let moving = Self::position_among(&all, variable)?;
        let mut typical: Vec<Typical> = all.iter().map(Typical::new).collect();
        self.each_averaged(source, &mut |kept, counts| {
            for each in typical.iter_mut() {
                each.add(&kept.columns, &counts);
            }
            Ok(())
        })?;

        let first = match &typical[moving] {
            Typical::Number { low, high, .. } => {
                Column::Numbers(Array1::linspace(*low, *high, POINTS).to_vec())
            }
            Typical::FactorLevels { levels, .. } => {
                let sorted = levels.sorted();
                as_read(&all[moving], self.levels_of(&all[moving]).unwrap_or(&sorted).names())
            }
        };
        let repeated = |column: &Column| column.select(std::iter::repeat_n(0, first.rows()));
        let mut others: Vec<Column> =
            all.iter().zip(&typical).map(|(each, own)| repeated(&own.value(each))).collect();
        if held.rows() > 0 {
            for (name, column) in held.columns() {
                others[Self::position_among(&all, name)?] = repeated(column);
            }
        }
        let mut table = Table::new().with_column(&all[moving].name, first)?;
        for (k, column) in others.into_iter().enumerate().filter(|&(k, _)| k != moving) {
            table = table.with_column(&all[k].name, column)?;
        }
        Ok(table)
    }
}

/// These levels as a column that every term can read.
fn as_read(readings: &Readings, levels: &[String]) -> Column {
    let number = |level: &String| spelling::number(level).unwrap_or(f64::NAN);
    match readings.as_number {
        Some(_) => Column::Numbers(levels.iter().map(number).collect()),
        None => Column::Labels(levels.iter().collect()),
    }
}

/// An input's range and mean, or the count of each of its levels.
enum Typical {
    Number { input: usize, low: f64, high: f64, sum: f64, count: f64 },
    FactorLevels { input: usize, levels: Levels, counts: Vec<f64> },
}

impl Typical {
    /// A number that is also read as a factor can take only the values that it had.
    fn new(readings: &Readings) -> Self {
        match readings.inputs.iter().find(|&&k| Some(k) != readings.as_number) {
            Some(&input) => {
                Self::FactorLevels { input, levels: Levels::default(), counts: Vec::new() }
            }
            None => Self::Number {
                input: readings.inputs[0],
                low: f64::INFINITY,
                high: f64::NEG_INFINITY,
                sum: 0.0,
                count: 0.0,
            },
        }
    }

    fn add(&mut self, columns: &[Column], weights: &Array1<f64>) {
        match self {
            Self::Number { input, low, high, sum, count } => {
                let values = as_numbers(&columns[*input]);
                for (&value, weight) in
                    values.iter().zip(weights).filter(|(value, _)| !value.is_nan())
                {
                    *low = low.min(value);
                    *high = high.max(value);
                    *sum += weight * value;
                    *count += weight;
                }
            }
            Self::FactorLevels { input, levels, counts } => {
                let column = &columns[*input];
                let absent = column.missing_rows();
                let present = (0..column.rows()).filter(|row| absent.binary_search(row).is_err());
                let codes = levels.learn(&column.without_missing(), &mut Memo::default());
                counts.resize(levels.names().len(), 0.0);
                for (row, code) in present.zip(codes) {
                    counts[code as usize] += weights[row];
                }
            }
        }
    }

    /// The mean or the commonest level, as a column of one row.
    fn value(&self, readings: &Readings) -> Column {
        match self {
            Self::Number { sum, count, .. } => Column::Numbers(vec![sum / count]),
            Self::FactorLevels { levels, counts, .. } => {
                let commonest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b]));
                as_read(readings, &[commonest.map_or(String::new(), |k| levels.names()[k].clone())])
            }
        }
    }
}
