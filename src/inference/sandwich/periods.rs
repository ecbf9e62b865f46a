//! Turns times into whole numbers of periods.

use crate::error::{Error, Result};

/// A step may miss a whole number of periods by this share of one, as months of 28 to 31 days and
/// months that end on a weekday do.
const UNEVENNESS: f64 = 0.2;

/// Over many periods their length is known only to this share.
const DRIFT: f64 = 0.02;

/// At least this share of the steps must be one period long.
const MIN_SINGLE_STEPS: f64 = 0.25;

const WEEK: u64 = 7;

/// The periods from each time to the next. The times rise, and there are at least two.
///
/// One period is the shortest step that is usual. Among days, weekends that never occur are no gaps.
pub(super) fn steps(times: &[f64], column: &str) -> Result<Vec<f64>> {
    let gaps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let period = period(&gaps);
    let mut steps = Vec::with_capacity(gaps.len());
    for (k, gap) in gaps.iter().enumerate() {
        let exact = gap / period;
        let whole = exact.round().max(1.0);
        if (exact - whole).abs() > UNEVENNESS.max(DRIFT * whole) {
            let reason = format!(
                "the step from {} to {} is no whole number of periods, the usual one being \
                 {}; mend the time, or give a column that numbers the periods",
                times[k],
                times[k + 1],
                period as f32
            );
            return Err(Error::data(format!("column {column:?}"), reason));
        }
        steps.push(whole);
    }
    Ok(if (period - 1.0).abs() < DRIFT { without_weekends(steps) } else { steps })
}

/// The mean of the gaps that are about as long as the one that has a quarter of them below it.
fn period(gaps: &[f64]) -> f64 {
    let mut sorted = gaps.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let usual = sorted[(MIN_SINGLE_STEPS * (sorted.len() - 1) as f64) as usize];
    sorted.retain(|gap| (gap / usual - 1.0).abs() <= UNEVENNESS);
    sorted.iter().sum::<f64>() / sorted.len() as f64
}

/// Steps in working days, if over three weeks or more just two days in a row never occur.
fn without_weekends(steps: Vec<f64>) -> Vec<f64> {
    let mut days = vec![0u64];
    for &step in &steps {
        days.push(days[days.len() - 1].saturating_add(step as u64));
    }
    let mut occurs = [false; WEEK as usize];
    for day in days.iter() {
        occurs[(day % WEEK) as usize] = true;
    }
    let is_off = |day: u64| !occurs[(day % WEEK) as usize];
    let has_weekend = (0..WEEK).any(|day| is_off(day) && is_off(day + 1));
    let working = occurs.iter().filter(|&&occurs| occurs).count() as u64;
    if !has_weekend || working != WEEK - 2 || days.len() as u64 <= 2 * working {
        return steps;
    }
    let working_days = |day: u64| {
        day / WEEK * working + (0..day % WEEK).filter(|&earlier| !is_off(earlier)).count() as u64
    };
    days.windows(2).map(|pair| (working_days(pair[1]) - working_days(pair[0])) as f64).collect()
}
