//! Errors that are correlated within a unit, and where their rows are in time.

use super::Rows;
use crate::data::{Column, Period, Timeline};
use crate::error::{Error, Result};

/// An unstructured correlation of so many times has 120 numbers, and takes about a minute.
const MAX_VISITS: usize = 16;

/// The rows' keys are then their times, and their units if there are several.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Correlation {
    /// The name of the column of times.
    pub time: String,
    pub kind: CorrelationKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CorrelationKind {
    /// ρ to the power of the periods between two rows.
    Ar1,
    /// One for each two of these times, which rise.
    Unstructured(Vec<String>),
}

/// Where some rows are in time.
#[derive(Clone, Debug)]
pub(crate) struct Visits {
    /// Each unit's rows, in the order of time. A row that lacks its unit or its time is in none.
    pub units: Vec<Vec<usize>>,
    /// Under an unstructured correlation, a period is a place among its times.
    pub periods: Vec<i64>,
    step: Period,
}

impl Correlation {
    pub fn check(&self) -> Result<()> {
        let CorrelationKind::Unstructured(times) = &self.kind else { return Ok(()) };
        if times.len() <= MAX_VISITS {
            return Ok(());
        }
        let reason = format!(
            "it has {} different times, and unstructured errors take at most {MAX_VISITS}; give a \
             column that numbers the visits, or take Errors::ar1",
            times.len()
        );
        Err(Error::data(format!("column {:?}", self.time), reason))
    }

    /// Given so many of its unit's rows on each side, a row's error is independent of the rest.
    pub fn reach(&self) -> usize {
        match &self.kind {
            CorrelationKind::Ar1 => 1,
            CorrelationKind::Unstructured(times) => times.len(),
        }
    }

    /// Counts some periods so that those with the same correlations have the same numbers.
    pub fn standardize(&self, periods: &mut [i64]) {
        if self.kind == CorrelationKind::Ar1
            && let Some(&last) = periods.last()
        {
            for period in periods {
                *period -= last;
            }
        }
    }

    pub fn describe(&self) -> String {
        match self.kind {
            CorrelationKind::Ar1 => format!("AR(1) in {}", self.time),
            CorrelationKind::Unstructured(_) => format!("unstructured in {}", self.time),
        }
    }

    /// Those of the rows that are fitted.
    pub fn visits(&self, rows: &Rows) -> Result<Visits> {
        let timeline = timeline_of(&rows.keys)?;
        if let Some([first, second]) = timeline.repeated() {
            let reason = format!(
                "its time is that of row {}, and correlated errors take one row for each time; \
                 name the units with Regression::panel, or remove one of the two",
                rows.positions[first]
            );
            return Err(Error::data(format!("row {}", rows.positions[second]), reason));
        }
        let step = timeline.usual_period();
        let visits = self.numbered(timeline, step, rows.len())?;
        if visits.units.iter().all(|unit| unit.len() < 2) {
            let reason = "no unit has two rows, so nothing shows how errors are correlated; take \
                          Errors::normal";
            return Err(Error::Incompatible { reason });
        }
        Ok(visits)
    }

    /// Those of rows with these keys, among which are all that were fitted.
    pub fn visits_beside(&self, fitted: &Visits, keys: &[Column]) -> Result<Visits> {
        self.numbered(timeline_of(keys)?, fitted.step, keys[0].rows())
    }

    fn numbered(&self, mut timeline: Timeline, step: Period, rows: usize) -> Result<Visits> {
        match &self.kind {
            CorrelationKind::Ar1 => timeline.number_periods(step, &self.time)?,
            CorrelationKind::Unstructured(times) if times.len() != timeline.distinct_times() => {
                let reason = format!(
                    "the rows have {} times, and unstructured errors need rows at each of their {}; \
                     leave out units, and not whole times",
                    timeline.distinct_times(),
                    times.len()
                );
                return Err(Error::data(format!("column {:?}", self.time), reason));
            }
            CorrelationKind::Unstructured(_) => {}
        }
        let periods = (0..rows).map(|row| timeline.period(row).unwrap_or(0)).collect();
        Ok(Visits { units: timeline.units().collect(), periods, step })
    }
}

fn timeline_of(keys: &[Column]) -> Result<Timeline> {
    let Some(Column::Numbers(times)) = keys.first() else {
        return Err(Error::Unsupported { reason: "correlated errors need each row's time" });
    };
    Timeline::new(keys.get(1), times)
}
