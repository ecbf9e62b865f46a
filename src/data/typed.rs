//! What the sources that have types share, so that they read a value alike.

use std::panic::{AssertUnwindSafe, catch_unwind};

use foldhash::HashMap;

use super::spelling::EXACT_INTEGERS;
use super::{Column, Kind, Labels, Moment};

pub(super) const MILLISECONDS_A_DAY: i64 = 86_400_000;
pub(super) const MICROSECONDS_A_DAY: i64 = 1000 * MILLISECONDS_A_DAY;
pub(super) const NANOSECONDS_A_DAY: i64 = 1000 * MICROSECONDS_A_DAY;

/// Runs a call into a reader's library, which may panic on a damaged file.
pub(super) fn guarded<T, E: ToString>(call: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let message = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(format!("it is damaged, or of a kind that its reader cannot decode ({message})"))
        }
    }
}

/// What a count of ticks measures.
#[derive(Clone, Copy)]
pub(super) enum Clock {
    SinceEpoch,
    SinceMidnight,
    Duration,
}

/// Dates, times or durations as days, or as levels if they are to be used so.
pub(super) fn temporal(
    ticks: impl Iterator<Item = Option<i64>>,
    ticks_a_day: i64,
    clock: Clock,
    kind: Kind,
) -> Result<Column, String> {
    let moment = match (kind, clock) {
        (Kind::Labels, Clock::SinceEpoch) => Moment::Instant,
        (Kind::Labels, Clock::SinceMidnight) => {
            |instant: chrono::NaiveDateTime| Moment::TimeOfDay(instant.time())
        }
        _ => {
            let days = |tick: i64| tick as f64 / ticks_a_day as f64;
            return Ok(Column::Numbers(ticks.map(|tick| tick.map_or(f64::NAN, days)).collect()));
        }
    };
    let mut known: HashMap<i64, u32> = HashMap::default();
    let mut texts = Vec::new();
    let mut codes = Vec::new();
    for tick in ticks {
        let Some(tick) = tick else {
            codes.push(Labels::MISSING);
            continue;
        };
        let code = *known.entry(tick).or_insert(texts.len() as u32);
        if code as usize == texts.len() {
            let instant = Moment::of_ticks(tick, ticks_a_day).ok_or("a date is out of range")?;
            texts.push(moment(instant).to_string());
        }
        codes.push(code);
    }
    Ok(Column::Labels(Labels { texts: texts.into(), codes, order: None }))
}

/// Whether some of these whole numbers may have been rounded to the same float.
pub(super) fn may_have_merged(numbers: &[f64]) -> bool {
    numbers.iter().any(|number| number.abs() >= EXACT_INTEGERS)
}

/// The shortest decimal that a narrow float stands for, which is how a text file has it.
pub(super) fn as_written(value: f64) -> f64 {
    (value as f32).to_string().parse().unwrap_or(value)
}

/// Bytes as levels: as text if they are text, and else in hexadecimal.
pub(super) fn binary<'a>(
    values: impl Iterator<Item = Option<&'a [u8]>>,
    kind: Kind,
) -> Result<Column, String> {
    let label = |bytes: Option<&[u8]>| match std::str::from_utf8(bytes.unwrap_or_default()) {
        Ok(text) if !text.contains(char::is_control) => Ok(text.to_owned()),
        _ if kind == Kind::Labels || bytes.is_some_and(|bytes| bytes.len() == UUID_BYTES) => {
            Ok(hexadecimal(bytes.unwrap_or_default()))
        }
        _ => Err("it holds bytes that are not text; put it in factor() if they are codes"),
    };
    Ok(Column::Labels(values.map(label).collect::<Result<_, _>>()?))
}

const UUID_BYTES: usize = 16;

/// Sixteen bytes are written as a UUID is.
fn hexadecimal(bytes: &[u8]) -> String {
    let mut text = String::new();
    for (k, byte) in bytes.iter().enumerate() {
        if bytes.len() == UUID_BYTES && matches!(k, 4 | 6 | 8 | 10) {
            text.push('-');
        }
        text += &format!("{byte:02x}");
    }
    text
}
