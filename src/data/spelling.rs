//! Tells when two texts name the same level.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Moment;

/// Whole numbers from here up are not all held exactly by `f64`.
pub(crate) const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Unicode's composed form, in which texts that print alike are equal.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if is_nfc(text) { text.into() } else { text.nfc().collect::<String>().into() }
}

/// A number as a level's name. As an integer it is written several times faster, and −0 is 0.
pub(super) fn of_number(value: f64) -> String {
    let whole = value as i64;
    let is_whole = whole as f64 == value && value.abs() < EXACT_INTEGERS;
    if is_whole { whole.to_string() } else { value.to_string() }
}

/// `true` or `false`, in any letter case.
pub(super) fn flag(text: &str) -> Option<bool> {
    if text.eq_ignore_ascii_case("true") {
        Some(true)
    } else if text.eq_ignore_ascii_case("false") {
        Some(false)
    } else {
        None
    }
}

/// A value as the sources that have types spell it. Codes keep their text, so `007` is not `7`.
pub(crate) fn standard_value(text: &str) -> Cow<'_, str> {
    if let Some(flag) = flag(text) {
        flag.to_string().into()
    } else if let Some(whole) = whole_number(text) {
        whole
    } else if let Some(moment) = Moment::parse(text) {
        moment.to_string().into()
    } else {
        composed(text)
    }
}

/// pandas writes `7.0` once a column has a missing value, and R writes `1e+05`.
fn whole_number(text: &str) -> Option<Cow<'_, str>> {
    if let Some(whole) = text.strip_suffix(".0") {
        return whole.parse::<i64>().is_ok().then_some(whole.into());
    }
    let value: f64 = text.contains("e+").then(|| text.parse().ok())??;
    (value.fract() == 0.0 && value.abs() < EXACT_INTEGERS).then(|| value.to_string().into())
}

/// The name of a combination of levels. Escaped colons keep "a:b" and "c" apart from "a" and "b:c".
pub(crate) fn joined(parts: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut name = String::new();
    for part in parts {
        for letter in part.as_ref().chars() {
            name.extend((letter == ':').then_some('\\'));
            name.push(letter);
        }
        name.push(':');
    }
    name.pop();
    name
}

/// The standard spelling of a value, or of each part of a combination that holds a time.
pub(super) fn standard_level(name: &str) -> String {
    if !name.contains("\\:") {
        return standard_value(name).into_owned();
    }
    let protected = name.replace("\\:", "\0");
    let parts = protected.split(':').map(|part| part.replace('\0', ":"));
    joined(parts.map(|part| standard_value(&part).into_owned()))
}

/// The number that a level stands for in arithmetic.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.parse()
        .ok()
        .or_else(|| flag(text).map(f64::from))
        .or_else(|| Moment::parse(text).map(Moment::days))
        .or_else(|| days_of_duration(text))
}

/// ISO 8601's `PT3600S`, which is how fits in format 2 name a duration from Arrow.
fn days_of_duration(text: &str) -> Option<f64> {
    let seconds = if text == "P0D" { "0" } else { text.strip_prefix("PT")?.strip_suffix('S')? };
    Some(seconds.parse::<f64>().ok()? / 86_400.0)
}
