//! Numbers and names as they appear in tables and figures.

/// The significant digits of an estimate, and the most that a float has to show.
pub(crate) const USUAL_DIGITS: usize = 4;
const MOST_DIGITS: usize = 15;

/// From 0.001 to 999,999 a number is written out, and further if it has the digits to fill that.
const LOWEST_EXPONENT: i32 = -3;
const WHOLE_DIGITS: usize = 6;

/// Enough digits for any count, and few enough to hide the rounding of 100 × a mass.
const SHORT_DIGITS: usize = 12;

/// A number with this many significant digits, in scientific notation if it would be long.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    // The exponent is read back, since rounding can raise it.
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".to_owned(),
        Some(exponent)
            if (LOWEST_EXPONENT..digits.max(WHOLE_DIGITS) as i32).contains(&exponent) =>
        {
            format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)
        }
        _ => scientific,
    }
}

/// Four significant digits, or as many as it takes to show two of `uncertainty`.
pub(super) fn estimate(value: f64, uncertainty: f64) -> String {
    let needed = value.abs().log10().floor() - uncertainty.log10().floor() + 2.0;
    let needed = if needed.is_finite() { needed as usize } else { 0 };
    significant(value, needed.clamp(USUAL_DIGITS, MOST_DIGITS))
}

/// Without trailing zeros, for counts and percentages.
pub(crate) fn short(value: f64) -> String {
    let text = significant(value, SHORT_DIGITS);
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// Spells out the characters that would break a line, steer a terminal or spoil XML.
pub(crate) fn printable(text: &str) -> String {
    let disruptive = |c: char| {
        c.is_control() || matches!(c as u32, 0x2028..=0x202e | 0x2066..=0x2069 | 0xfffe | 0xffff)
    };
    text.chars()
        .map(|c| if disruptive(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// A mass such as 0.95, as `95%`.
pub(crate) fn percent(mass: f64) -> String {
    format!("{}%", short(100.0 * mass))
}
