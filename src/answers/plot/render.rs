//! Draws a [`Figure`]. The legend has a strip of its own above the axes, so it covers no data.

use std::path::Path;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::figure::{Figure, Ink, Layer, Marks, Point};
use crate::answers::report::text::printable;
use crate::error::{Error, Result};

/// plotters takes whole pixels, so the drawing is made this much larger than it is shown.
const ZOOM: f64 = 10.0;

const FONT: f64 = 13.0;
const TITLE_FONT: f64 = 16.0;
const LINE_HEIGHT: f64 = 20.0;
const SWATCH: f64 = 28.0;
const TEXT: RGBColor = RGBColor(34, 34, 34);
const GRID: RGBColor = RGBColor(230, 230, 230);

type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Ink {
    /// The colour, and the lengths of a dash and a gap.
    fn style(self) -> (RGBColor, Option<(f64, f64)>) {
        match self {
            Self::Blue => (RGBColor(0, 114, 178), None),
            Self::Vermilion => (RGBColor(213, 94, 0), Some((8.0, 4.0))),
            Self::Orange => (RGBColor(230, 159, 0), Some((12.0, 3.0))),
            Self::Green => (RGBColor(0, 158, 115), Some((2.5, 3.0))),
            Self::Grey => (RGBColor(90, 90, 90), Some((1.5, 2.5))),
        }
    }
}

/// A generous guess, since the reader's viewer chooses the font.
fn text_width(text: &str, size: f64) -> f64 {
    0.6 * size * printable(text).width() as f64
}

/// Where everything goes, in the pixels that are shown.
struct Layout<'a> {
    figure: &'a Figure,
    x: Axis,
    y: Axis,
    y_ticks: Vec<(f64, String)>,
    legend: Vec<(&'a Layer, Point)>,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl<'a> Layout<'a> {
    fn new(figure: &'a Figure) -> Result<Self> {
        let points = || figure.layers.iter().flat_map(|layer| layer.marks.points());
        if let Some(layer) = figure
            .layers
            .iter()
            .find(|l| l.marks.points().iter().any(|p| p.0.is_nan() || p.1.is_nan()))
        {
            return Err(Error::Figure {
                reason: format!("{:?} has a value that is NaN", layer.label),
            });
        }
        let (x, mut y) =
            (Axis::covering(points().map(|p| p.0))?, Axis::covering(points().map(|p| p.1))?);
        if figure.layers.iter().any(|layer| matches!(layer.marks, Marks::Density(_))) {
            y.low = y.low.max(0.0);
        }
        let (mut y_ticks, mut height) = (y.ticks(8), 330.0);
        if let count @ 1.. = figure.categories.len() {
            y = Axis { low: 0.4 - count as f64, high: 0.6 };
            y_ticks = figure
                .categories
                .iter()
                .enumerate()
                .map(|(i, name)| (-(i as f64), name.clone()))
                .collect();
            height = (32.0 * count as f64).max(140.0);
        }
        let left = 48.0 + y_ticks.iter().map(|tick| text_width(&tick.1, FONT)).fold(0.0, f64::max);
        let entries = || figure.layers.iter().filter(|layer| !layer.label.is_empty());
        let entry_width = |layer: &Layer| SWATCH + 24.0 + text_width(&layer.label, FONT);
        let right = left
            + entries()
                .map(entry_width)
                .fold(text_width(&figure.title, TITLE_FONT).max(620.0), f64::max);
        let (mut legend, mut at) = (Vec::new(), (left, 50.0));
        for layer in entries() {
            if at.0 + entry_width(layer) > right + 24.0 {
                at = (left, at.1 + LINE_HEIGHT);
            }
            legend.push((layer, at));
            at.0 += entry_width(layer);
        }
        let top = at.1 + LINE_HEIGHT;
        Ok(Self { figure, x, y, y_ticks, legend, left, right, top, bottom: top + height })
    }

    fn place(&self, (x, y): Point) -> Point {
        (
            self.left + self.x.share(x) * (self.right - self.left),
            self.bottom - self.y.share(y) * (self.bottom - self.top),
        )
    }

    fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        canvas.0.fill(&WHITE)?;
        canvas.text(
            &self.figure.title,
            (self.left, 22.0),
            TITLE_FONT,
            HPos::Left,
            FontTransform::None,
        )?;
        self.draw_axes(canvas)?;
        for layer in &self.figure.layers {
            let placed: Vec<Point> =
                layer.marks.points().iter().map(|&point| self.place(point)).collect();
            canvas.marks(layer, &placed, self.bottom)?;
        }
        for &(layer, (x, y)) in &self.legend {
            let (start, middle, end) = ((x, y), (x + SWATCH / 2.0, y), (x + SWATCH, y));
            let swatch = match layer.marks {
                Marks::Band(_) => {
                    vec![(x, y - 6.0), (end.0, y - 6.0), (end.0, y + 6.0), (x, y + 6.0)]
                }
                Marks::Points(_) => vec![middle],
                _ => vec![start, middle, end],
            };
            canvas.marks(layer, &swatch, y)?;
            canvas.text(&layer.label, (end.0 + 6.0, y), FONT, HPos::Left, FontTransform::None)?;
        }
        Ok(())
    }

    fn draw_axes(&self, canvas: &Canvas<'_>) -> Drawn {
        let Self { left, right, top, bottom, .. } = *self;
        let widest =
            self.x.ticks(10).iter().map(|tick| text_width(&tick.1, FONT)).fold(0.0, f64::max);
        for (value, label) in
            self.x.ticks((((right - left) / (widest + 20.0)) as usize).clamp(3, 10))
        {
            let x = self.place((value, self.y.low)).0;
            canvas.line(&[(x, top), (x, bottom)], GRID, 1.0)?;
            canvas.text(&label, (x, bottom + 15.0), FONT, HPos::Center, FontTransform::None)?;
        }
        for (value, label) in &self.y_ticks {
            let y = self.place((self.x.low, *value)).1;
            canvas.line(&[(left, y), (right, y)], GRID, 1.0)?;
            canvas.text(label, (left - 8.0, y), FONT, HPos::Right, FontTransform::None)?;
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], TEXT, 1.0)?;
        let (x_label, y_label) = (&self.figure.x_label, &self.figure.y_label);
        canvas.text(
            x_label,
            (left.midpoint(right), bottom + 40.0),
            FONT,
            HPos::Center,
            FontTransform::None,
        )?;
        canvas.text(
            y_label,
            (18.0, top.midpoint(bottom)),
            FONT,
            HPos::Center,
            FontTransform::Rotate270,
        )
    }
}

struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

fn zoomed(length: f64) -> i32 {
    (length * ZOOM).round() as i32
}

fn pixels(points: &[Point]) -> Vec<(i32, i32)> {
    points.iter().map(|&(x, y)| (zoomed(x), zoomed(y))).collect()
}

impl Canvas<'_> {
    fn text(
        &self,
        text: &str,
        (x, y): Point,
        size: f64,
        anchor: HPos,
        turn: FontTransform,
    ) -> Drawn {
        // plotters writes a font size 1.24 times smaller than it is given.
        let font = ("sans-serif", size * ZOOM * 1.24).into_font().transform(turn);
        let style = font.color(&TEXT).pos(Pos::new(anchor, VPos::Center));
        self.0.draw_text(&printable(text), &style, (zoomed(x), zoomed(y)))
    }

    fn line(&self, points: &[Point], color: RGBColor, width: f64) -> Drawn {
        self.0.draw(&PathElement::new(pixels(points), color.stroke_width(zoomed(width) as u32)))
    }

    fn dot(&self, (x, y): Point, radius: f64, color: RGBAColor) -> Drawn {
        self.0.draw(&Circle::new((zoomed(x), zoomed(y)), zoomed(radius), color.filled()))
    }

    fn curve(&self, points: &[Point], ink: Ink) -> Drawn {
        let width = if ink == Ink::Grey { 1.4 } else { 2.2 };
        match ink.style() {
            (color, None) => self.line(points, color, width),
            (color, Some((dash, gap))) => {
                let style = color.stroke_width(zoomed(width) as u32);
                self.0.draw(&DashedPathElement::new(
                    pixels(points),
                    zoomed(dash),
                    zoomed(gap),
                    style,
                ))
            }
        }
    }

    /// Draws a layer's kind of marks at these places. A density is filled down to `floor`.
    fn marks(&self, layer: &Layer, points: &[Point], floor: f64) -> Drawn {
        let color = layer.ink.style().0;
        match (&layer.marks, points) {
            (_, []) => Ok(()),
            (Marks::Line(_), _) => self.curve(points, layer.ink),
            (Marks::Density(_), [first, .., last]) => {
                let outline = [points, &[(last.0, floor), (first.0, floor)]].concat();
                self.0.draw(&Polygon::new(pixels(&outline), color.mix(0.12)))?;
                self.curve(points, layer.ink)
            }
            (Marks::Band(_), _) => self.0.draw(&Polygon::new(pixels(points), color.mix(0.25))),
            (Marks::Intervals(_), _) => {
                points.as_chunks::<3>().0.iter().try_for_each(|&[low, (x, y), high]| {
                    self.line(&[low, high], color, 2.0)?;
                    // The marker's shape tells the series apart without their colours.
                    if layer.ink == Ink::Blue {
                        return self.dot((x, y), 3.6, color.into());
                    }
                    let corners = pixels(&[(x - 3.2, y - 3.2), (x + 3.2, y + 3.2)]);
                    self.0.draw(&Rectangle::new([corners[0], corners[1]], color.filled()))
                })
            }
            _ => points.iter().try_for_each(|&point| self.dot(point, 2.4, color.mix(0.55))),
        }
    }
}

impl Figure {
    /// The figure as an SVG document. Infinite values are drawn at the edge.
    ///
    /// # Errors
    /// [`Error::Figure`] if a value is NaN, or there is nothing finite to draw.
    pub fn to_svg(&self) -> Result<String> {
        render(self)
    }

    /// Writes the figure to an SVG file.
    ///
    /// # Errors
    /// As [`to_svg`](Self::to_svg), and if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let failed =
            |error| Error::Figure { reason: format!("{}: {error}", path.as_ref().display()) };
        std::fs::write(&path, self.to_svg()?).map_err(failed)
    }
}

fn render(figure: &Figure) -> Result<String> {
    let layout = Layout::new(figure)?;
    let (width, height) = ((layout.right + 40.0).ceil(), (layout.bottom + 58.0).ceil());
    let (mut svg, size) = (String::new(), (zoomed(width) as u32, zoomed(height) as u32));
    let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
    layout
        .draw(&canvas)
        .and_then(|()| canvas.0.present())
        .map_err(|error| Error::Figure { reason: error.to_string() })?;
    drop(canvas);
    let drawn_at = format!(r#"width="{}" height="{}""#, size.0, size.1);
    Ok(svg.replacen(&drawn_at, &format!(r#"width="{width}" height="{height}""#), 1))
}
