//! A [`Figure`] as SVG.

use std::path::Path;

use plotters::prelude::{IntoDrawingArea, SVGBackend};

use super::canvas::{Canvas, zoomed};
use super::figure::Figure;
use super::page::Page;
use crate::error::{Error, Result};

impl Figure {
    /// The figure as an SVG document. Infinite values are drawn at the edge.
    ///
    /// # Errors
    /// [`Error::Figure`] if a value is NaN, or there is nothing finite to draw.
    pub fn to_svg(&self) -> Result<String> {
        let page = Page::new(self)?;
        let drawn_width = zoomed(page.width()) as u32;
        let drawn_height = zoomed(page.height()) as u32;
        let mut svg = String::new();
        let backend = SVGBackend::with_string(&mut svg, (drawn_width, drawn_height));
        let canvas = Canvas { area: backend.into_drawing_area() };
        let drawn = page.draw(&canvas).and_then(|()| canvas.area.present());
        drawn.map_err(|error| Error::Figure { reason: error.to_string() })?;
        drop(canvas);

        // The view box stays at the size of the drawing.
        let drawn_size = format!(r#"width="{drawn_width}" height="{drawn_height}""#);
        let shown_size = format!(r#"width="{}" height="{}""#, page.width(), page.height());
        Ok(svg.replacen(&drawn_size, &shown_size, 1))
    }

    /// Writes the figure to an SVG file.
    ///
    /// # Errors
    /// As [`to_svg`](Self::to_svg), and [`Error::Io`] if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        std::fs::write(&path, self.to_svg()?).map_err(|error| Error::io(&path, error))
    }
}
