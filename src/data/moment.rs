//! Dates and times: the ways in which they are written, and the one way in which levels name them.

use std::fmt;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

const MICROSECONDS_A_DAY: f64 = 86_400e6;

/// Ways to write a date that leave no doubt about the day and the month: ISO 8601, then Stata's and
/// SAS's, and then those of spreadsheets.
const DATES: [&str; 6] = ["%Y-%m-%d", "%Y/%m/%d", "%d%b%Y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y"];

/// Excel's `1-Jan-24`.
const SHORT_DATE: &str = "%d-%b-%y";

/// Excel puts these two-digit years in the 1900s and POSIX in the 2000s.
const DISPUTED_YEARS: std::ops::RangeInclusive<i32> = 2030..=2069;

const TIMES: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    /// In UTC.
    Instant(NaiveDateTime),
    TimeOfDay(NaiveTime),
}

impl Moment {
    /// Reads a date, a time, or both with any offset from UTC.
    pub fn parse(text: &str) -> Option<Self> {
        // Trying every format is slow, and most text is a word or a plain code.
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let can_begin = text.starts_with(|c: char| c.is_ascii_digit()) || text.contains(", ");
        if digits < 3 || digits == text.len() || !can_begin {
            return None;
        }
        if let Some((date, rest)) = leading_date(text) {
            return with_time(date, rest).map(Self::Instant);
        }
        // A ratio such as `1:20` is no time.
        let is_padded = text.as_bytes()[2] == b':';
        if !is_padded && !text.ends_with('M') {
            return None;
        }
        let (time, rest) = leading_time(text)?;
        rest.is_empty().then_some(Self::TimeOfDay(time))
    }

    /// So many ticks after the start of 1970, unless the calendar ends before that.
    #[cfg(any(feature = "arrow", feature = "polars"))]
    pub fn of_ticks(ticks: i64, ticks_a_day: i64) -> Option<NaiveDateTime> {
        const NANOSECONDS_A_DAY: i64 = 86_400_000_000_000;
        let days = chrono::TimeDelta::try_days(ticks.div_euclid(ticks_a_day))?;
        let nanoseconds = ticks.rem_euclid(ticks_a_day) * (NANOSECONDS_A_DAY / ticks_a_day);
        let since_epoch = days + chrono::TimeDelta::nanoseconds(nanoseconds);
        DateTime::UNIX_EPOCH.naive_utc().checked_add_signed(since_epoch)
    }

    /// So many days after the start of 1970, to the second.
    pub fn of_days(days: f64) -> Option<Self> {
        let seconds = (days * MICROSECONDS_A_DAY / 1e6).round() as i64;
        Some(Self::Instant(DateTime::from_timestamp(seconds, 0)?.naive_utc()))
    }

    /// Days since the start of 1970, or since midnight.
    pub fn days(self) -> f64 {
        let instant = match self {
            Self::Instant(instant) => instant,
            Self::TimeOfDay(time) => DateTime::UNIX_EPOCH.date_naive().and_time(time),
        };
        instant.and_utc().timestamp_micros() as f64 / MICROSECONDS_A_DAY
    }
}

/// ISO 8601, without the parts at the end that are 0. In that form, text sorts by time.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Instant(instant) if instant.time() == NaiveTime::MIN => instant.date().fmt(f),
            Self::Instant(instant) => {
                write!(f, "{} {}", instant.date(), Self::TimeOfDay(instant.time()))
            }
            Self::TimeOfDay(time) if time.second() == 0 && time.nanosecond() == 0 => {
                time.format("%H:%M").fmt(f)
            }
            Self::TimeOfDay(time) => time.fmt(f),
        }
    }
}

/// The date at the start of a text, and what follows it.
fn leading_date(text: &str) -> Option<(NaiveDate, &str)> {
    let read = |format| NaiveDate::parse_and_remainder(text, format).ok();
    // `%Y` takes any number of digits, so it would read `01/02/24` as the year 1.
    let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    let has_whole_year = |(date, _): &(NaiveDate, &str)| starts_with_year || date.year() >= 1000;
    let in_full = DATES.into_iter().filter_map(read).find(has_whole_year);
    in_full.or_else(|| read(SHORT_DATE).filter(|(date, _)| !DISPUTED_YEARS.contains(&date.year())))
}

fn leading_time(text: &str) -> Option<(NaiveTime, &str)> {
    TIMES.into_iter().find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())
}

/// The instant in UTC, from a date and whatever is written after it.
fn with_time(date: NaiveDate, rest: &str) -> Option<NaiveDateTime> {
    if rest.is_empty() {
        return Some(date.and_time(NaiveTime::MIN));
    }
    let (time, zone) = leading_time(rest.strip_prefix(['T', ' ', ':'])?)?;
    let local = date.and_time(time);
    match zone.trim_start() {
        "" | "Z" | "UTC" | "GMT" => Some(local),
        offset => {
            let at_epoch = DateTime::parse_from_str(&format!("0 {offset}"), "%s %#z").ok()?;
            local.checked_sub_offset(*at_epoch.offset())
        }
    }
}
