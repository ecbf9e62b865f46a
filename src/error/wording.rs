//! The parts of messages that depend on how much there is to say.

use unicode_width::UnicodeWidthStr;

/// The characters shown on each side of a fault, so that a long formula fits a terminal's line or two.
const CONTEXT: usize = 60;

/// The most items that a message lists before it counts the rest.
const MOST_LISTED: usize = 12;

/// "a, b and c", cut short if there are many.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MOST_LISTED => {
            let shown = items[..MOST_LISTED].join(", ");
            format!("{shown} and {} more", items.len() - MOST_LISTED)
        }
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

/// The text near a place, with a caret under it.
pub(super) fn point_at(text: &str, position: usize) -> String {
    let (before, after) = text.split_at_checked(position).unwrap_or((text, ""));
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    let skipped = before.chars().count().saturating_sub(CONTEXT);
    let before: String = before.chars().skip(skipped).map(printable).collect();
    let after: String = after.chars().take(CONTEXT).map(printable).collect();
    let indent = " ".repeat(before.width());
    format!("  {before}{after}\n  {indent}^")
}

pub(super) fn suggest(near: &[String]) -> String {
    let quoted: Vec<String> = near.iter().map(|name| format!("{name:?}")).collect();
    match near.len() {
        0 => "the table has none".to_owned(),
        1 => format!("the nearest is {}", listed(&quoted)),
        _ => format!("the nearest are {}", listed(&quoted)),
    }
}

pub(super) fn describe_rows(rows: f64) -> String {
    if rows.fract() == 0.0 { rows.to_string() } else { format!("{rows:.2}") }
}

pub(super) fn describe_unidentified(labels: &[String]) -> String {
    let fault = match labels {
        [_] => "is not identified by the rows so far; add rows, drop it or give it",
        _ => "are collinear in the rows so far; add rows, drop one or give one",
    };
    format!("{} {fault} a proper prior", listed(labels))
}
