//! The rows of a series that a design keeps for its lags.

use crate::data::{Column, Period, concatenate};

/// What a design with lags keeps of its series, so that later rows can follow them.
#[derive(Clone, Debug)]
pub(crate) struct Past {
    pub period: Period,
    /// Each unit's last rows, and any that lacked a lag of their own.
    pub rows: SeriesRows,
}

/// Some rows in the columns that lags need.
#[derive(Clone, Debug)]
pub(crate) struct SeriesRows {
    pub units: Option<Column>,
    pub times: Vec<f64>,
    pub lagged: Vec<Column>,
}

impl SeriesRows {
    pub(super) fn followed_by(self, other: &Self) -> Self {
        let joined = |(own, other): (Column, &Column)| concatenate(vec![own, other.clone()]);
        Self {
            units: self.units.zip(other.units.as_ref()).map(joined),
            times: [&self.times[..], &other.times].concat(),
            lagged: self.lagged.into_iter().zip(&other.lagged).map(joined).collect(),
        }
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let select = |column: &Column| match column.select(rows.iter().copied()) {
            Column::Labels(labels) => Column::Labels(labels.compacted()),
            other => other,
        };
        Self {
            units: self.units.as_ref().map(select),
            times: rows.iter().map(|&row| self.times[row]).collect(),
            lagged: self.lagged.iter().map(select).collect(),
        }
    }
}
