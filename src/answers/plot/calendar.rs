//! Ticks for an axis of dates, which are days since the start of 1970.

use chrono::{Datelike, NaiveDate, NaiveTime};

use super::axis::{AxisRange, Tick};
use crate::data::Moment;

const MINUTES_A_DAY: f64 = 1440.0;
const DAYS_A_MONTH: f64 = 365.25 / 12.0;

/// The steps between ticks: from a minute to two weeks, and then from a month to a millennium.
const MINUTES: [f64; 11] =
    [1.0, 5.0, 15.0, 60.0, 180.0, 360.0, 720.0, 1440.0, 2880.0, 10_080.0, 20_160.0];
const MONTHS: [i32; 11] = [1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 12_000];

impl AxisRange {
    /// No more than about `most`.
    pub fn date_ticks(self, most: usize) -> Vec<Tick> {
        let least = (self.high - self.low) / most as f64;
        let mut in_days = MINUTES.into_iter().map(|minutes| minutes / MINUTES_A_DAY);
        let is_long_enough = |&months: &i32| f64::from(months) * DAYS_A_MONTH >= least;
        let mut ticks = if let Some(step) = in_days.find(|&step| step >= least) {
            self.even_ticks(step, most)
        } else if let Some(step) = MONTHS.into_iter().find(is_long_enough) {
            self.monthly_ticks(step, most)
        } else {
            Vec::new()
        };
        ticks.retain(|tick| (self.low..=self.high).contains(&tick.value));
        ticks
    }

    fn even_ticks(self, step: f64, most: usize) -> Vec<Tick> {
        let tick = |k: usize| {
            let value = ((self.low / step).ceil() + k as f64) * step;
            Some(Tick { value, label: Moment::of_days(value)?.to_string() })
        };
        (0..=most).filter_map(tick).collect()
    }

    fn monthly_ticks(self, step: i32, most: usize) -> Vec<Tick> {
        let Some(Moment::Instant(start)) = Moment::of_days(self.low) else { return Vec::new() };
        let first = (12 * start.year() + start.month0() as i32).div_euclid(step);
        let format = if step < 12 { "%Y-%m" } else { "%Y" };
        let tick = |k: i32| {
            let month = (first + k) * step;
            let date =
                NaiveDate::from_ymd_opt(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, 1)?;
            let value = Moment::Instant(date.and_time(NaiveTime::MIN)).days();
            Some(Tick { value, label: date.format(format).to_string() })
        };
        (0..=most as i32 + 1).filter_map(tick).collect()
    }
}
