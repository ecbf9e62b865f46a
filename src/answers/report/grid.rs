//! A table for print, apart from the form in which it is written.

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    #[default]
    Empty,
    /// It may hold any character.
    Text(String),
    /// These hold numbers that have been rounded.
    Number(String),
    Interval([String; 2]),
    /// In round brackets.
    Sd(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Grid {
    pub title: Option<String>,
    pub headings: Vec<Heading>,
    /// Each is some rows, and has a rule above it.
    pub sections: Vec<Vec<Vec<Cell>>>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub text: String,
    /// Words are set on the left, and numbers on the right.
    pub is_left: bool,
}

/// Where a line cannot wrap by itself, words in a column of numbers are broken at this width.
const WRAP_WIDTH: usize = 22;

impl Heading {
    pub fn left(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_left: true }
    }

    pub fn right(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_left: false }
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// As one form writes it, given how that writes text and a number.
    pub fn written(
        &self,
        text: impl Fn(&str) -> String,
        number: impl Fn(&str) -> String,
    ) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(own) => text(own),
            Self::Number(own) => number(own),
            Self::Interval([low, high]) => format!("[{}, {}]", number(low), number(high)),
            Self::Sd(sd) => format!("({})", number(sd)),
        }
    }
}

impl Grid {
    pub fn rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.sections.iter().flatten()
    }

    /// With long words in a column of numbers carried on to rows of their own.
    pub fn wrapped(mut self) -> Self {
        let wrap = |row: Vec<Cell>| {
            let lines_of = |(cell, heading): (Cell, &Heading)| match cell {
                Cell::Text(text) if !heading.is_left => {
                    wrapped_lines(&text, WRAP_WIDTH).into_iter().map(Cell::Text).collect()
                }
                other => vec![other],
            };
            let columns: Vec<Vec<Cell>> =
                row.into_iter().zip(&self.headings).map(lines_of).collect();
            let height = columns.iter().map(Vec::len).max().unwrap_or(0);
            (0..height).map(move |line| {
                columns.iter().map(|own| own.get(line).cloned().unwrap_or_default()).collect()
            })
        };
        let sections = std::mem::take(&mut self.sections).into_iter();
        let sections = sections.map(|rows| rows.into_iter().flat_map(wrap).collect()).collect();
        Self { sections, ..self }
    }
}

/// Breaks a text at its spaces, into lines of at most this width where its words allow.
pub(crate) fn wrapped_lines(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
