//! The long-run covariance of scores that are correlated through time.
//!
//! Each period's scores are summed first, so a panel's units may be correlated too (Driscoll and
//! Kraay 1998). The sums then go to [`cosines`], or to Bartlett's weights (Newey and West 1987).

use foldhash::HashMap;
use ndarray::{Array1, Array2, Axis};

use super::clusters::ScoreSums;
use super::corrector::Corrector;
use super::cosines::{self, Waves};
use super::meat::{Meat, orthonormal};
use super::scores::Scores;
use super::whitened::WhitenedBlock;
use crate::data::{Column, Period};
use crate::error::{Error, Result};
use crate::model::{Errors, Family};
use crate::numerics::linalg::gram;

/// With fewer there is not one cosine.
const MIN_PERIODS: usize = 4;

/// Numbers the times in the order in which they come.
#[derive(Default)]
struct Times {
    codes: HashMap<u64, u32>,
    values: Vec<f64>,
}

impl Times {
    fn codes(
        &mut self,
        block: &WhitenedBlock<'_>,
        name: &str,
        may_repeat: bool,
    ) -> Result<Vec<u32>> {
        let code = |(i, &position): (usize, &usize)| {
            let fault = |reason: String| {
                Err(Error::data(format!("row {position}, column {name:?}"), reason))
            };
            let time = match block.keys.first() {
                None => position as f64,
                // Adding 0 turns −0 into 0, whose bits differ.
                Some(Column::Numbers(times)) if times[i].is_finite() => times[i] + 0.0,
                Some(other) => {
                    return fault(format!("{:?} is not a number or a date", other.text(i)));
                }
            };
            let code = *self.codes.entry(time.to_bits()).or_insert(self.values.len() as u32);
            if code as usize == self.values.len() {
                self.values.push(time);
            } else if !may_repeat {
                return fault(format!(
                    "the time {time} is repeated; if the rows are a panel, say so with \
                     Regression::panel or in_panel()"
                ));
            }
            Ok(code)
        };
        block.positions.iter().enumerate().map(code).collect()
    }

    /// The same on a later reading, which must have no new time.
    fn known_codes(&mut self, block: &WhitenedBlock<'_>, name: &str) -> Result<Vec<u32>> {
        let known = self.values.len();
        let codes = self.codes(block, name, true)?;
        if self.values.len() > known {
            return Err(Error::data("the source", "its times changed while it was being read"));
        }
        Ok(codes)
    }
}

/// The periods in the order of their times.
struct Schedule {
    order: Vec<usize>,
    /// The number of periods from each to the next.
    steps: Vec<f64>,
}

impl Schedule {
    /// Without a column, the times are the rows' numbers.
    fn new(times: &[f64], column: Option<&str>) -> Result<Self> {
        let mut order: Vec<usize> = (0..times.len()).collect();
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        let sorted: Vec<f64> = order.iter().map(|&k| times[k]).collect();
        let steps = match column {
            Some(column) => {
                let numbers = Period::of(&sorted).numbers(&sorted, column)?;
                numbers.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect()
            }
            None => sorted.windows(2).map(|pair| pair[1] - pair[0]).collect(),
        };
        Ok(Self { order, steps })
    }

    /// Each period's distance from the first, in their order. Past an estimator's reach the length
    /// of a gap says nothing.
    fn places(&self, reach: f64) -> Vec<f64> {
        let mut places = vec![0.0];
        for step in &self.steps {
            places.push(places[places.len() - 1] + step.min(reach));
        }
        places
    }
}

pub(super) fn read(scores: &dyn Scores, errors: &Errors, columns: usize) -> Result<Meat> {
    let name = errors.time.as_deref().unwrap_or_default();
    let mut times = Times::default();
    let mut sums = ScoreSums::new(columns);
    scores.each(&mut |block| {
        let codes = times.codes(&block, name, errors.panel)?;
        sums.add(&block, &codes);
        Ok(())
    })?;
    let periods = sums.count();
    if periods < MIN_PERIODS {
        let reason = format!("they need at least {MIN_PERIODS} periods, and there are {periods}");
        return Err(Error::data("serial errors", reason));
    }
    let schedule = Schedule::new(&times.values, errors.time.as_deref())?;
    let mut numbering = |block: &WhitenedBlock<'_>| times.known_codes(block, name);
    let unmeasured = orthonormal(&scores.unmeasured_directions(&sums, &mut numbering)?, columns)?;
    let kind = if errors.panel { "serial in a panel" } else { "serial" };
    let method = |estimator: String| format!("{kind} ({periods} periods), {estimator}");

    if let Family::NeweyWest(lags) = errors.family {
        let window = lags as f64 + 1.0;
        let places = schedule.places(window);
        if window > places[periods - 1] {
            let reason = format!("{lags} lags span all the {periods} periods; take fewer");
            return Err(Error::data("serial errors", reason));
        }
        let rows = scores.counts();
        let in_order = sums.scores.select(Axis(0), &schedule.order);
        let matrix = bartlett(&in_order, &places, window) * (rows.all / rows.residual);
        let corrector = Corrector::Fixed(rows.residual.min(periods as f64 - 1.0));
        return Meat::new(
            &matrix,
            unmeasured,
            corrector,
            method(format!("Newey-West with {lags} lags")),
        );
    }

    let count = cosines::count(periods as f64);
    let mut places = vec![0.0; periods];
    let reach = periods.div_ceil(count) as f64;
    for (&period, place) in schedule.order.iter().zip(schedule.places(reach)) {
        places[period] = place;
    }
    let waves = Waves::new(count, &places);
    let corrector = Corrector::Cosines(waves.leverage(scores, columns, &mut numbering)?.into());
    Meat::new(&waves.meat(&sums.scores), unmeasured, corrector, method(format!("{count} cosines")))
}

/// Bartlett's weights are the overlaps of sliding windows, so this averages the outer products of
/// the windows' sums, in time free of the number of lags.
fn bartlett(scores: &Array2<f64>, places: &[f64], window: f64) -> Array2<f64> {
    let mut sum = Array1::zeros(scores.ncols());
    let mut sums = Array2::zeros((2 * places.len(), scores.ncols()));
    let mut entered = 0;
    let mut left = 0;
    let mut now = 0.0;
    for mut row in sums.rows_mut() {
        let entry = places.get(entered).copied().unwrap_or(f64::INFINITY);
        let exit = places[left] + window;
        row.scaled_add(((entry.min(exit) - now) / window).sqrt(), &sum);
        now = entry.min(exit);
        if entry < exit {
            sum += &scores.row(entered);
            entered += 1;
        } else {
            sum -= &scores.row(left);
            left += 1;
        }
    }
    gram(&sums)
}
