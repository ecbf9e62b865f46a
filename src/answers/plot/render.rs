//! A [`Figure`] as SVG.

use std::path::Path;

use plotters::prelude::{IntoDrawingArea, SVGBackend};
use plotters::style::WHITE;

use super::canvas::{Canvas, Drawn, zoomed};
use super::figure::{Figure, Point};
use super::page::{Page, Size};
use super::sheet::Sheet;
use crate::error::{Error, Result};

impl Figure {
    /// The figure as an SVG document. Infinite values are drawn at the edge.
    ///
    /// # Errors
    /// [`Error::Figure`] if a value is NaN, or there is nothing finite to draw.
    pub fn to_svg(&self) -> Result<String> {
        if self.panels.is_empty() {
            return self.to_svg_of(Size::FULL);
        }
        let panels = self.each_panel();
        let sheet = Sheet::new(&self.title, &panels)?;
        svg(sheet.extent(), |canvas| sheet.draw(canvas))
    }

    /// For a figure without panels.
    fn to_svg_of(&self, size: Size) -> Result<String> {
        let page = Page::new(self, size)?;
        svg(page.extent(), |canvas| page.draw(canvas))
    }

    /// The title of each panel, or its own, and the rest at a size that a phone can show.
    pub(crate) fn to_captioned_svgs(&self) -> Result<Vec<(String, String)>> {
        let captioned = |mut panel: Self| {
            let title = std::mem::take(&mut panel.title);
            Ok((title, panel.to_svg_of(Size::SMALL)?))
        };
        self.each_panel().into_iter().map(captioned).collect()
    }

    /// Writes the figure to an SVG file.
    ///
    /// # Errors
    /// As [`to_svg`](Self::to_svg), and [`Error::Io`] if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        std::fs::write(&path, self.to_svg()?).map_err(|error| Error::io(&path, error))
    }
}

/// A document that reaches to this corner.
fn svg(extent: Point, draw: impl FnOnce(&Canvas<'_>) -> Drawn) -> Result<String> {
    let drawn_width = zoomed(extent.x) as u32;
    let drawn_height = zoomed(extent.y) as u32;
    let mut svg = String::new();
    let backend = SVGBackend::with_string(&mut svg, (drawn_width, drawn_height));
    let canvas = Canvas { area: backend.into_drawing_area() };
    let drawn =
        canvas.area.fill(&WHITE).and_then(|()| draw(&canvas)).and_then(|()| canvas.area.present());
    drawn.map_err(|error| Error::Figure { reason: error.to_string() })?;
    drop(canvas);

    // The view box stays at the size of the drawing.
    let drawn_size = format!(r#"width="{drawn_width}" height="{drawn_height}""#);
    let shown_size = format!(r#"width="{}" height="{}""#, extent.x, extent.y);
    Ok(svg.replacen(&drawn_size, &shown_size, 1))
}
