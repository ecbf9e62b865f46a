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
