//! A table as aligned text, and as GitHub's Markdown.

use unicode_width::UnicodeWidthStr;

use super::grid::{Cell, Grid, Heading};
use super::text::printable;

impl Grid {
    pub fn to_text(&self) -> String {
        let mut lines = Vec::from_iter(self.title.as_deref().map(printable));
        for row in self.clone().wrapped().padded(printable) {
            lines.push(row.join("  ").trim_end().to_owned());
        }
        lines.extend(self.notes.iter().map(|note| printable(note)));
        lines
            .extend(self.warnings.iter().map(|warning| format!("WARNING: {}", printable(warning))));
        lines.join("\n")
    }

    pub fn to_markdown(&self) -> String {
        let mut rows = self.padded(markdown);
        let rule = |(cell, heading): (&String, &Heading)| {
            let dashes = "-".repeat(cell.width().max(2) - 1);
            if heading.is_left { format!(":{dashes}") } else { format!("{dashes}:") }
        };
        rows.insert(1, rows[0].iter().zip(&self.headings).map(rule).collect());
        let table = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();

        let mut paragraphs =
            Vec::from_iter(self.title.as_deref().map(|title| markdown(title) + "\n"));
        paragraphs.push(table);
        paragraphs.extend(self.notes.iter().map(|note| markdown(note) + "\n"));
        paragraphs.extend(
            self.warnings.iter().map(|warning| format!("**Warning.** {}\n", markdown(warning))),
        );
        paragraphs.join("\n")
    }

    /// The headings and then each row, with every column's cells of one width.
    fn padded(&self, escape: fn(&str) -> String) -> Vec<Vec<String>> {
        let write = |cell: &Cell| cell.written(escape, str::to_owned);
        let mut rows =
            vec![Vec::from_iter(self.headings.iter().map(|heading| escape(&heading.text)))];
        rows.extend(self.rows().map(|row| row.iter().map(write).collect()));
        for (column, heading) in self.headings.iter().enumerate() {
            let width = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
            for cell in rows.iter_mut().map(|row| &mut row[column]) {
                let spaces = " ".repeat(width - cell.width());
                cell.insert_str(if heading.is_left { cell.len() } else { 0 }, &spaces);
            }
        }
        rows
    }
}

/// Escapes what Markdown would take for markup. An underscore inside a word is not.
fn markdown(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let in_word = |i: usize| {
        [i.wrapping_sub(1), i + 1]
            .iter()
            .all(|&k| characters.get(k).is_some_and(|c| c.is_alphanumeric()))
    };
    let mut escaped = String::new();
    for (i, &character) in characters.iter().enumerate() {
        if "\\|*`[]<>&~$".contains(character) || character == '_' && !in_word(i) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
