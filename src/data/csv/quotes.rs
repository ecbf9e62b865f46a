//! Tells a note of several lines from a stray quote, which takes in the rows after it.

use super::fault::RecordFault;
use super::records::Records;

/// For a record that starts on this line and runs over several.
pub(super) fn check_quotes(records: &Records, separator: u8, line: u64) -> Result<(), RecordFault> {
    let fault = if records.is_unclosed() {
        "a quote opens here and is never closed".to_owned()
    } else if holds_several_rows(records, char::from(separator)) {
        format!("a quote opens here, and takes in the rows down to line {}", records.line())
    } else {
        return Ok(());
    };
    let reason = format!("{fault}; remove it, or write it twice inside quotes, as in \"\"\"late\"");
    Err(RecordFault { line, reason })
}

/// Whether two of its lines could each be a row: they have as many cells as the record has, and no
/// word where it has a number.
fn holds_several_rows(records: &Records, separator: char) -> bool {
    let unquoted = |cell: &str| {
        if cell.contains('\n') { cell.to_owned() } else { cell.replace(separator, "_") }
    };
    let cells: Vec<String> = records.untrimmed_cells().map(unquoted).collect();
    let numeric: Vec<usize> =
        (0..cells.len()).filter(|&j| !cells[j].contains('\n') && is_numeric(&cells[j])).collect();
    let could_be_row = |line: &&str| {
        let own: Vec<&str> = line.split(separator).collect();
        own.len() >= cells.len() && !numeric.iter().any(|&j| is_word(own[j]))
    };
    let text = cells.join(&separator.to_string());
    text.split('\n').filter(could_be_row).count() > 1
}

fn is_numeric(cell: &str) -> bool {
    cell.trim_start().starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
}

/// Neither a number nor a usual sign of a missing one.
fn is_word(cell: &str) -> bool {
    let cell = cell.trim();
    !cell.is_empty() && !is_numeric(cell) && !super::MISSING.contains(&cell)
}
