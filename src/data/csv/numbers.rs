//! Numbers with a decimal point or comma, and with their thousands grouped.

/// What is known about a column's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Marks {
    Known(char),
    Open { points_are_decimal: bool },
}

/// What may stand between groups of three digits, besides the mark that is not the decimal one.
pub(super) const SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Reads a number in which `mark` is the decimal mark, and digits may be grouped in threes.
pub(super) fn number_with(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.replacen('−', "-", 1);
    let (whole, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    let other = if mark == '.' { ',' } else { '.' };
    let groups: Vec<&str> = whole.split(|c| c == other || SPACES.contains(&c)).collect();
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups[0].trim_start_matches(['-', '+']);
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if groups.len() > 1
        && !(leads && groups[1..].iter().all(|group| group.len() == 3 && digits(group)))
    {
        return None;
    }
    let ungrouped = if cell.contains(mark) {
        format!("{}.{fraction}", groups.concat())
    } else {
        groups.concat()
    };
    let has_digit = cell.bytes().any(|byte| byte.is_ascii_digit());
    if has_digit { ungrouped.parse().ok() } else { None }
}

/// The decimal mark, if this cell is a number under one and not under the other.
pub(super) fn decimal_evidence(cell: &str) -> Option<char> {
    match cell.contains(['.', ',']).then(|| (number_with(cell, '.'), number_with(cell, ',')))? {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// Whole numbers of up to this many digits are exact as floats, and so are these powers of ten.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The number at the start of some text and its length, if it is a few digits with any minus sign
/// and point. It is a ratio of two exact floats, so one division rounds it correctly (Clinger 1990).
/// That takes little over half the time of a parser for all numbers.
#[inline]
pub(super) fn leading_short_decimal(text: &[u8]) -> Option<(f64, usize)> {
    let is_negative = text.first() == Some(&b'-');
    let start = usize::from(is_negative);
    let mut digits = 0i64;
    let mut read_digits = |mut at: usize| {
        while let Some(byte @ b'0'..=b'9') = text.get(at) {
            digits = digits.wrapping_mul(10).wrapping_add(i64::from(byte - b'0'));
            at += 1;
        }
        at
    };
    let point = read_digits(start);
    let first_decimal = point + usize::from(text.get(point) == Some(&b'.'));
    let end = read_digits(first_decimal);
    let decimals = end - first_decimal;
    if !(1..=EXACT_DIGITS).contains(&(point - start + decimals)) {
        return None;
    }
    // A branch on the sign would be mispredicted as often as not.
    let sign = [1.0, -1.0][start];
    Some((sign * digits as f64 / POWERS_OF_TEN[decimals], end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(5000) })]
        #[test]
        fn a_short_decimal_has_the_bits_that_the_standard_parser_gives(
            cell in "-?[0-9]{0,9}\\.?[0-9]{0,9}",
        ) {
            let digits = cell.bytes().filter(u8::is_ascii_digit).count();
            let expected = cell.parse::<f64>().ok().filter(|_| digits <= EXACT_DIGITS);
            let found = leading_short_decimal(format!("{cell},1").as_bytes());
            let bits = |(value, length): (f64, usize)| (value.to_bits(), length);
            prop_assert_eq!(found.map(bits), expected.map(|value| bits((value, cell.len()))));
        }
    }
}
