//! A page as it is written: headings, paragraphs, tables and figures, all of whose text stays text.

use std::path::Path;

use crate::answers::plot::Figure;
use crate::answers::report::grid::Grid;
use crate::answers::report::html::escaped;
use crate::error::{Error, Result, listed};

/// A figure that would take the page past this is left out. What follows the figures then fits in 2 MB.
const MOST_BYTES: usize = 1_850_000;

/// A table's rows past the first of these are folded away, and those past the second are left out.
const OPEN_ROWS: usize = 40;
const MOST_ROWS: usize = 1500;

/// A fit on one page of HTML, from [`Fit::report`](crate::Fit::report). It has no script and nothing to
/// fetch, and is under 2 MB.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Report {
    html: String,
}

impl Report {
    /// The whole document.
    pub fn to_html(&self) -> String {
        self.html.clone()
    }

    /// Writes it to a file.
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        std::fs::write(&path, &self.html).map_err(|error| Error::io(&path, error))
    }
}

pub(crate) struct Page {
    html: String,
    /// The bytes that are held back for the figures that come later.
    reserved: usize,
}

impl Page {
    pub fn new(title: &str) -> Self {
        let title = escaped(title);
        let head = [
            "<!DOCTYPE html>",
            r#"<html lang="en">"#,
            r#"<head><meta charset="utf-8">"#,
            r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#,
            &format!("<title>{title}</title>"),
            &format!("<style>\n{}</style></head>", include_str!("style.css")),
            &format!("<body>\n<h1>{title}</h1>\n"),
        ];
        Self { html: head.join("\n"), reserved: 0 }
    }

    pub fn finish(self) -> Report {
        Report { html: self.html + "</body>\n</html>\n" }
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.reserved = bytes;
    }

    pub(super) fn heading(&mut self, text: &str) {
        self.html += &format!("<h2>{}</h2>\n", escaped(text));
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.html += &format!("<p>{}</p>\n", escaped(text));
    }

    pub fn warning(&mut self, text: &str) {
        self.html += &format!("<p class=\"warning\">{}</p>\n", escaped(text));
    }

    /// It has one section, and no notes.
    pub(super) fn table(&mut self, mut grid: Grid) {
        let mut rows = grid.sections.concat();
        let count = rows.len();
        rows.truncate(MOST_ROWS);
        let folded = rows.split_off(OPEN_ROWS.min(count));
        let mut wrapped = |rows| {
            grid.sections = vec![rows];
            format!("<div class=\"table\">{}</div>\n", grid.to_html())
        };
        self.html += &wrapped(rows);
        if !folded.is_empty() {
            let label = format!("{} more rows", folded.len());
            self.html +=
                &format!("<details><summary>{label}</summary>\n{}</details>\n", wrapped(folded));
        }
        if count > MOST_ROWS {
            self.paragraph(&format!(
                "The last {} rows are left out; the fit's summary has them all.",
                count - MOST_ROWS
            ));
        }
    }

    /// One that has too much text for half the page. A phone scrolls it.
    pub(super) fn wide_figure(&mut self, subject: &str, figure: Result<Figure>) {
        match figure.and_then(|figure| figure.to_svg()) {
            Ok(svg) => self.html += &format!("<div class=\"wide\">{}</div>\n", inline(&svg)),
            Err(error) => self.paragraph(&no_figure(subject, &error)),
        }
    }

    /// Side by side where there is room. Each comes with what it is of, for the reason if there is none.
    pub(super) fn figures(&mut self, figures: impl IntoIterator<Item = (String, Result<Figure>)>) {
        let mut reasons = Vec::new();
        let mut too_large = Vec::new();
        self.html += "<div class=\"figures\">\n";
        for (subject, figure) in figures {
            match figure.and_then(|figure| element_of(&figure)) {
                Ok(element) if self.html.len() + element.len() + self.reserved <= MOST_BYTES => {
                    self.html += &element
                }
                Ok(_) => too_large.push(subject),
                Err(error) => reasons.push(no_figure(&subject, &error)),
            }
        }
        self.html += "</div>\n";
        if !too_large.is_empty() {
            reasons.push(format!("The page has no room for figures of {}.", listed(&too_large)));
        }
        reasons.iter().for_each(|reason| self.paragraph(reason));
    }
}

/// One for each panel.
fn element_of(figure: &Figure) -> Result<String> {
    let captioned = |(title, svg): (String, String)| {
        format!("<figure><figcaption>{}</figcaption>\n{}</figure>\n", escaped(&title), inline(&svg))
    };
    Ok(figure.to_captioned_svgs()?.into_iter().map(captioned).collect())
}

/// HTML knows the namespace, whose address would look like something to fetch.
fn inline(svg: &str) -> String {
    svg.replacen(r#" xmlns="http://www.w3.org/2000/svg""#, "", 1)
}

fn no_figure(subject: &str, error: &Error) -> String {
    format!("There is no figure of {subject}: {error}.")
}
