//! A table as an HTML element, which needs no style sheet.

use super::grid::{Cell, Grid, Heading};
use super::text::printable;

const RULE: &str = "border-top:1px solid";

/// Text that stays text, in an element or in an attribute's quotes.
pub(crate) fn escaped(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

impl Grid {
    pub fn to_html(&self) -> String {
        // Cells take their alignment from the table, so that only the few on the left need their own.
        let mut lines = vec![
            r#"<table style="border-collapse:collapse;text-align:right" cellpadding="4">"#
                .to_owned(),
        ];
        lines.extend(self.title.iter().map(|title| {
            format!(r#"<caption style="text-align:left">{}</caption>"#, escaped(title))
        }));
        let heading = |own: &Heading| {
            format!(r#"<th scope="col"{}>{}</th>"#, alignment(own), escaped(&own.text))
        };
        lines.push(format!(
            "<thead><tr>{}</tr></thead>",
            String::from_iter(self.headings.iter().map(heading))
        ));
        for section in self.sections.iter().filter(|section| !section.is_empty()) {
            lines.push(format!(r#"<tbody style="{RULE}">"#));
            lines.extend(section.iter().map(|cells| self.row(cells)));
            lines.push("</tbody>".to_owned());
        }

        let warnings = self
            .warnings
            .iter()
            .map(|warning| format!("<strong>Warning.</strong> {}", escaped(warning)));
        let notes: Vec<String> =
            self.notes.iter().map(|note| escaped(note)).chain(warnings).collect();
        if !notes.is_empty() {
            let cell = format!(
                r#"<td colspan="{}"><small>{}</small></td>"#,
                self.headings.len(),
                notes.join("<br>")
            );
            lines.push(format!(r#"<tfoot style="{RULE};text-align:left"><tr>{cell}</tr></tfoot>"#));
        }
        lines.push("</table>\n".to_owned());
        lines.join("\n")
    }

    fn row(&self, cells: &[Cell]) -> String {
        let cell = |(cell, heading): (&Cell, &Heading)| {
            let text = cell.written(escaped, str::to_owned);
            let is_number = !matches!(cell, Cell::Text(_) | Cell::Empty);
            let attributes = if is_number { " nowrap" } else { alignment(heading) };
            format!("<td{attributes}>{text}</td>")
        };
        format!("<tr>{}</tr>", String::from_iter(cells.iter().zip(&self.headings).map(cell)))
    }
}

fn alignment(heading: &Heading) -> &'static str {
    if heading.is_left { r#" style="text-align:left""# } else { "" }
}
