//! The room that text takes, and titles that wrap. Lengths are in the pixels that are shown.

use plotters::style::text_anchor::HPos;
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Drawn};
use super::figure::Point;
use crate::answers::report::grid::wrapped_lines;
use crate::answers::report::text::printable;

pub(super) const FONT: f64 = 13.0;

/// The title and the legend start this far from the left.
pub(super) const EDGE: f64 = 12.0;

/// A character's width as a share of its font's size: a generous guess, since the reader's viewer
/// chooses the font.
const CHARACTER_WIDTH: f64 = 0.6;

/// A line's height as a multiple of its font's size, and the space above a title.
const LEADING: f64 = 1.4;
const TOP_MARGIN: f64 = 8.0;

pub(super) fn text_width(text: &str, size: f64) -> f64 {
    CHARACTER_WIDTH * size * printable(text).width() as f64
}

/// With an ellipsis in its middle, if it is wider than this. The end of a name is often its level.
pub(super) fn shortened(text: &str, width: f64) -> String {
    let characters: Vec<char> = text.chars().collect();
    let share = width / text_width(text, FONT);
    if text.is_empty() || share >= 1.0 {
        return text.to_owned();
    }
    let each_side = (share * characters.len() as f64 / 2.0) as usize;
    let ends = [&characters[..each_side], &['…'], &characters[characters.len() - each_side..]];
    String::from_iter(ends.concat())
}

pub(super) struct Title {
    lines: Vec<String>,
    font: f64,
}

impl Title {
    pub fn new(text: &str, font: f64, page_width: f64) -> Self {
        let room = page_width - 2.0 * EDGE;
        let mut lines = wrapped_lines(text, (room / (CHARACTER_WIDTH * font)) as usize);
        lines.retain(|line| !line.is_empty());
        Self { lines: lines.iter().map(|line| shortened(line, room * FONT / font)).collect(), font }
    }

    pub fn height(&self) -> f64 {
        (TOP_MARGIN + LEADING * self.font * self.lines.len() as f64).ceil()
    }

    pub fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        for (k, line) in self.lines.iter().enumerate() {
            let y = TOP_MARGIN + LEADING * self.font * (k as f64 + 0.5);
            canvas.text(line, Point { x: EDGE, y }, self.font, HPos::Left)?;
        }
        Ok(())
    }
}
