//! The record of when a design's rows are, and of the last ones that its lags need.

use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::require;
use crate::data::{Column, Period, Timing};
use crate::error::{Result, check};
use crate::formula::{Past, SeriesRows};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TimingRecord {
    unit: Option<String>,
    time: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PastRecord {
    period: Number,
    week_start: Option<u8>,
    units: Option<ColumnRecord>,
    times: Numbers,
    lagged: Vec<ColumnRecord>,
}

/// Any of its values may be missing.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ColumnRecord {
    Numbers(Vec<Number>),
    Labels(Vec<String>),
    Flags(Vec<Option<bool>>),
}

impl TimingRecord {
    pub fn of(Timing { unit, time }: &Timing) -> Self {
        Self { unit: unit.clone(), time: time.clone() }
    }

    pub fn restore(self) -> Timing {
        Timing { unit: self.unit, time: self.time }
    }
}

impl PastRecord {
    pub fn of(Past { period, rows }: &Past) -> Self {
        Self {
            period: Number(period.length),
            week_start: period.week_start,
            units: rows.units.as_ref().map(ColumnRecord::of),
            times: Numbers::of(&rows.times),
            lagged: rows.lagged.iter().map(ColumnRecord::of).collect(),
        }
    }

    pub fn restore(self, timing: Option<&Timing>) -> Result<Past> {
        require(
            timing.is_some_and(|timing| timing.unit.is_some() == self.units.is_some()),
            "the past is not of the design's units",
        )?;
        let count = self.times.len();
        let period = Period {
            length: check::POSITIVE.scalar("a period", self.period.0)?,
            week_start: self.week_start,
        };
        let column = |record: ColumnRecord| record.restore(count);
        let rows = SeriesRows {
            units: self.units.map(column).transpose()?,
            times: self.times.vector("times", count, check::FINITE)?,
            lagged: self.lagged.into_iter().map(column).collect::<Result<_>>()?,
        };
        Ok(Past { period, rows })
    }
}

impl ColumnRecord {
    fn of(column: &Column) -> Self {
        match column {
            Column::Numbers(values) => Self::Numbers(values.iter().copied().map(Number).collect()),
            Column::Labels(labels) => Self::Labels(labels.iter().map(str::to_owned).collect()),
            Column::Flags(flags) => Self::Flags(flags.clone()),
        }
    }

    fn restore(self, rows: usize) -> Result<Column> {
        let column = match self {
            Self::Numbers(values) => Column::Numbers(values.iter().map(|value| value.0).collect()),
            Self::Labels(texts) => Column::Labels(texts.iter().collect()),
            Self::Flags(flags) => Column::Flags(flags),
        };
        check::size("values, one for each time", rows, column.rows())?;
        Ok(column)
    }
}
