//! Lays a figure's panels out in two columns, under its title.

use super::canvas::{Canvas, Drawn};
use super::figure::{Figure, Point};
use super::lettering::Title;
use super::page::{Page, Size};
use crate::error::Result;

const COLUMNS: usize = 2;

pub(super) struct Sheet<'a> {
    title: Title,
    /// Each with its upper left corner.
    pages: Vec<(Page<'a>, Point)>,
    extent: Point,
}

impl<'a> Sheet<'a> {
    pub fn new(title: &str, panels: &'a [Figure]) -> Result<Self> {
        let pages: Vec<Page<'a>> =
            panels.iter().map(|panel| Page::new(panel, Size::SMALL)).collect::<Result<_>>()?;
        let column_width = pages.iter().map(|page| page.extent().x).fold(0.0, f64::max);
        let width = column_width * pages.len().min(COLUMNS) as f64;
        let title = Title::new(title, Size::FULL.title_font, width);

        let mut corners = Vec::new();
        let mut top = title.height();
        for row in pages.chunks(COLUMNS) {
            corners.extend(
                (0..row.len()).map(|column| Point { x: column as f64 * column_width, y: top }),
            );
            top += row.iter().map(|page| page.extent().y).fold(0.0, f64::max);
        }
        Ok(Self {
            title,
            pages: pages.into_iter().zip(corners).collect(),
            extent: Point { x: width, y: top },
        })
    }

    pub fn extent(&self) -> Point {
        self.extent
    }

    pub fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        self.title.draw(canvas)?;
        self.pages.iter().try_for_each(|(page, corner)| page.draw(&canvas.beyond(*corner)))
    }
}
