//! Turns times into whole numbers of periods.

use crate::error::{Error, Result};

/// A step may miss a whole number of periods by this share of one, as months of 28 to 31 days and
/// months that end on a weekday do.
const UNEVENNESS: f64 = 0.2;

/// Over many periods their length is known only to this share.
const DRIFT: f64 = 0.02;

/// At least this share of the steps must be one period long, or of the periods have a row.
const MIN_SHARE: f64 = 0.25;

const WEEK: i64 = 7;
const WORKING_DAYS: i64 = 5;

/// A longer gap counts as this many periods, so that no sum of them overflows.
const LONGEST_GAP: f64 = 1e9;

/// The step of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period {
    pub length: f64,
    /// Among days that never fall on a weekend: the remainder by 7 of the day that starts a week.
    pub week_start: Option<u8>,
}

impl Period {
    /// The shortest step that is usual among times that rise. Among days, weekends that never occur
    /// are no gaps.
    pub fn of(times: &[f64]) -> Self {
        let gaps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        if gaps.is_empty() {
            return Self { length: 1.0, week_start: None };
        }
        let usual = Self { length: usual_gap(&gaps), week_start: None };
        let divides_all = gaps.iter().all(|&gap| usual.periods_in(gap).is_some());
        let length = match common_divisor(&gaps) {
            Some(divisor) if !divides_all => divisor,
            _ => usual.length,
        };
        let are_days = (length - 1.0).abs() < DRIFT;
        Self { length, week_start: if are_days { week_start(times) } else { None } }
    }

    fn periods_in(self, gap: f64) -> Option<i64> {
        let exact = gap / self.length;
        let whole = exact.round().max(1.0);
        let is_whole = (exact - whole).abs() <= UNEVENNESS.max(DRIFT * whole);
        is_whole.then_some(whole.min(LONGEST_GAP) as i64)
    }

    /// The periods from the first of some rising times to each.
    pub fn numbers(self, times: &[f64], column: &str) -> Result<Vec<i64>> {
        let fault = |reason: String| Error::data(format!("column {column:?}"), reason);
        let mut numbers = vec![0; times.len()];
        for (k, pair) in times.windows(2).enumerate() {
            let Some(step) = self.periods_in(pair[1] - pair[0]) else {
                return Err(fault(format!(
                    "the step from {} to {} is no whole number of periods, the usual one being \
                     {}; mend the time, or give a column that numbers the periods",
                    pair[0], pair[1], self.length as f32
                )));
            };
            numbers[k + 1] = numbers[k] + step;
        }
        let Some((week_start, &first)) = self.week_start.zip(times.first()) else {
            return Ok(numbers);
        };
        let first_weekday = (weekday(first) - i64::from(week_start)).rem_euclid(WEEK);
        for (number, time) in numbers.iter_mut().zip(times) {
            let day = first_weekday + *number;
            if day % WEEK >= WORKING_DAYS {
                return Err(fault(format!(
                    "the time {time} is on a weekend, and the fitted series had none; mend the time"
                )));
            }
            *number = day / WEEK * WORKING_DAYS + day % WEEK - first_weekday;
        }
        Ok(numbers)
    }
}

/// The mean of the gaps that are about as long as the one that has a quarter of them below it.
fn usual_gap(gaps: &[f64]) -> f64 {
    let mut sorted = gaps.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let usual = sorted[(MIN_SHARE * (sorted.len() - 1) as f64) as usize];
    sorted.retain(|gap| (gap / usual - 1.0).abs() <= UNEVENNESS);
    sorted.iter().sum::<f64>() / sorted.len() as f64
}

/// That of gaps that are all whole, unless it would leave most periods empty.
fn common_divisor(gaps: &[f64]) -> Option<f64> {
    let mut divisor = 0.0;
    for &gap in gaps {
        if gap.fract() != 0.0 {
            return None;
        }
        let mut rest = gap;
        while rest > 0.0 {
            (divisor, rest) = (rest, divisor % rest);
        }
    }
    let periods = gaps.iter().sum::<f64>() / divisor;
    (gaps.len() as f64 >= MIN_SHARE * periods).then_some(divisor)
}

fn weekday(time: f64) -> i64 {
    time.floor().rem_euclid(WEEK as f64) as i64
}

/// The day after the weekend, if over three weeks or more just two days in a row never occur.
fn week_start(times: &[f64]) -> Option<u8> {
    let mut occurs = [false; WEEK as usize];
    for time in times {
        let day = weekday(times[0]) + weekday((time - times[0]).round());
        occurs[(day % WEEK) as usize] = true;
    }
    let working = occurs.iter().filter(|&&occurs| occurs).count() as i64;
    if working != WORKING_DAYS || times.len() as i64 <= 2 * WORKING_DAYS {
        return None;
    }
    let is_off = |day: i64| !occurs[day.rem_euclid(WEEK) as usize];
    (0..WEEK).find(|&day| is_off(day - 1) && is_off(day - 2)).map(|day| day as u8)
}
