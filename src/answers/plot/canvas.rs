//! Text, lines and marks on an SVG drawing. Lengths are in the pixels that are shown.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::figure::{Ink, Layer, Marks, Point};
use crate::answers::report::text::printable;

/// plotters takes whole pixels, so the drawing is made this much larger than it is shown.
const ZOOM: f64 = 10.0;

/// plotters writes a font size this many times smaller than it is given.
const FONT_CORRECTION: f64 = 1.24;

/// Grey lines are for reference, and so are thinner.
const CURVE_WIDTH: f64 = 2.2;
const REFERENCE_WIDTH: f64 = 1.4;
const INTERVAL_WIDTH: f64 = 2.0;
const TRACE_WIDTH: f64 = 0.9;

const DOT_RADIUS: f64 = 2.4;
const RING_RADIUS: f64 = 3.2;
const DIAMOND_HALF_HEIGHT: f64 = 7.0;

/// An estimate's round marker, and the square one of about the same area.
const MARKER_RADIUS: f64 = 3.6;
const MARKER_HALF_SIDE: f64 = 3.2;

/// Fills let through what lies under them.
const DENSITY_OPACITY: f64 = 0.12;
const BAND_OPACITY: f64 = 0.25;
const FAINT_OPACITY: f64 = 0.14;
const DOT_OPACITY: f64 = 0.45;

const TILE_OVERLAP: f64 = 0.4;

/// Shades run from this share of an ink on white, through the ink itself, to the second share of it on black.
const PALEST: f64 = 0.1;
const DARKEST: f64 = 0.3;

pub(super) const TEXT: RGBColor = RGBColor(34, 34, 34);

pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

struct Dashes {
    dash: f64,
    gap: f64,
}

impl Ink {
    fn color(self) -> RGBColor {
        match self {
            Self::Blue => RGBColor(0, 114, 178),
            Self::Vermilion => RGBColor(213, 94, 0),
            Self::Orange => RGBColor(230, 159, 0),
            Self::Green => RGBColor(0, 158, 115),
            Self::Grey => RGBColor(90, 90, 90),
            Self::Purple => RGBColor(204, 121, 167),
            Self::Sky => RGBColor(86, 180, 233),
        }
    }

    fn dashes(self) -> Option<Dashes> {
        match self {
            Self::Blue => None,
            Self::Vermilion => Some(Dashes { dash: 8.0, gap: 4.0 }),
            Self::Orange => Some(Dashes { dash: 12.0, gap: 3.0 }),
            Self::Green => Some(Dashes { dash: 2.5, gap: 3.0 }),
            Self::Grey => Some(Dashes { dash: 1.5, gap: 2.5 }),
            Self::Purple => Some(Dashes { dash: 5.0, gap: 6.0 }),
            Self::Sky => Some(Dashes { dash: 18.0, gap: 5.0 }),
        }
    }
}

pub(super) struct Canvas<'a> {
    pub area: DrawingArea<SVGBackend<'a>, Shift>,
}

fn shade(RGBColor(red, green, blue): RGBColor, depth: f64) -> RGBColor {
    // From 0 at white, through 1 at the ink, to 2 at black.
    let along = PALEST + depth * (2.0 - DARKEST - PALEST);
    let channel = |ink: u8| {
        let on_white = f64::from(u8::MAX) - along.min(1.0) * f64::from(u8::MAX - ink);
        (on_white * (2.0 - along).min(1.0)) as u8
    };
    RGBColor(channel(red), channel(green), channel(blue))
}

pub(super) fn zoomed(length: f64) -> i32 {
    (length * ZOOM).round() as i32
}

fn pixel(Point { x, y }: Point) -> (i32, i32) {
    (zoomed(x), zoomed(y))
}

fn pixels(points: &[Point]) -> Vec<(i32, i32)> {
    points.iter().copied().map(pixel).collect()
}

impl Canvas<'_> {
    /// The part whose upper left corner is here.
    pub fn beyond(&self, corner: Point) -> Self {
        Self { area: self.area.margin(zoomed(corner.y), 0, zoomed(corner.x), 0) }
    }

    pub fn text(&self, text: &str, at: Point, size: f64, anchor: HPos) -> Drawn {
        self.turned_text(text, at, size, anchor, FontTransform::None)
    }

    /// Centred, and reading upwards.
    pub fn upright_text(&self, text: &str, at: Point, size: f64) -> Drawn {
        self.turned_text(text, at, size, HPos::Center, FontTransform::Rotate270)
    }

    fn turned_text(
        &self,
        text: &str,
        at: Point,
        size: f64,
        anchor: HPos,
        turn: FontTransform,
    ) -> Drawn {
        if text.is_empty() {
            return Ok(());
        }
        let font = ("sans-serif", size * ZOOM * FONT_CORRECTION).into_font().transform(turn);
        let style = font.color(&TEXT).pos(Pos::new(anchor, VPos::Center));
        self.area.draw_text(&printable(text), &style, pixel(at))
    }

    pub fn line(&self, points: &[Point], color: RGBColor, width: f64) -> Drawn {
        self.area.draw(&PathElement::new(pixels(points), color.stroke_width(zoomed(width) as u32)))
    }

    /// Draws a layer's kind of marks at these places. A density is filled down to `floor`.
    pub fn marks(&self, layer: &Layer, points: &[Point], floor: f64) -> Drawn {
        let color = layer.ink.color();
        match (&layer.marks, points) {
            (_, []) => Ok(()),
            (Marks::Line(_), _) => self.curve(points, layer.ink),
            (Marks::Density(_), [first, .., last]) => {
                let base = [last.x, first.x].map(|x| Point { x, y: floor });
                self.fill(&[points, &base].concat(), color.mix(DENSITY_OPACITY))?;
                self.curve(points, layer.ink)
            }
            (Marks::Trace(_), _) => self.line(points, color, TRACE_WIDTH),
            (Marks::Band { is_faint: false, .. }, _) => self.fill(points, color.mix(BAND_OPACITY)),
            (Marks::Band { .. }, _) => self.fill(points, color.mix(FAINT_OPACITY)),
            (Marks::Rings(_), _) => points.iter().try_for_each(|&at| self.ring(at, color)),
            (Marks::Diamond(_), &[low, center, high]) => {
                let beside = |by: f64| Point { y: center.y + by, ..center };
                self.fill(
                    &[low, beside(-DIAMOND_HALF_HEIGHT), high, beside(DIAMOND_HALF_HEIGHT)],
                    color.into(),
                )
            }
            (Marks::Shade { depth, .. }, _) => {
                let (rectangles, _) = points.as_chunks();
                rectangles.iter().try_for_each(|&corners| self.tile(corners, shade(color, *depth)))
            }
            (Marks::Intervals(_), _) => {
                let (intervals, _) = points.as_chunks();
                intervals.iter().try_for_each(|&interval| self.interval(interval, layer.ink))
            }
            _ => points.iter().try_for_each(|&at| self.dot(at, DOT_RADIUS, color.mix(DOT_OPACITY))),
        }
    }

    fn fill(&self, outline: &[Point], color: RGBAColor) -> Drawn {
        self.area.draw(&Polygon::new(pixels(outline), color))
    }

    /// It overlaps its neighbours, or seams would show between them.
    fn tile(&self, [first, second]: [Point; 2], color: RGBColor) -> Drawn {
        let corners = [
            Point {
                x: first.x.min(second.x) - TILE_OVERLAP,
                y: first.y.min(second.y) - TILE_OVERLAP,
            },
            Point {
                x: first.x.max(second.x) + TILE_OVERLAP,
                y: first.y.max(second.y) + TILE_OVERLAP,
            },
        ];
        self.area.draw(&Rectangle::new(corners.map(pixel), color.filled()))
    }

    fn dot(&self, at: Point, radius: f64, color: RGBAColor) -> Drawn {
        self.area.draw(&Circle::new(pixel(at), zoomed(radius), color.filled()))
    }

    fn ring(&self, at: Point, color: RGBColor) -> Drawn {
        let style = color.stroke_width(zoomed(REFERENCE_WIDTH) as u32);
        self.area.draw(&Circle::new(pixel(at), zoomed(RING_RADIUS), style))
    }

    fn curve(&self, points: &[Point], ink: Ink) -> Drawn {
        let width = if ink == Ink::Grey { REFERENCE_WIDTH } else { CURVE_WIDTH };
        let Some(Dashes { dash, gap }) = ink.dashes() else {
            return self.line(points, ink.color(), width);
        };
        let style = ink.color().stroke_width(zoomed(width) as u32);
        self.area.draw(&DashedPathElement::new(pixels(points), zoomed(dash), zoomed(gap), style))
    }

    /// The marker's shape tells the series apart without their colours.
    fn interval(&self, [low, center, high]: [Point; 3], ink: Ink) -> Drawn {
        self.line(&[low, high], ink.color(), INTERVAL_WIDTH)?;
        let corners: &[(f64, f64)] = match ink {
            Ink::Blue | Ink::Sky => return self.dot(center, MARKER_RADIUS, ink.color().into()),
            Ink::Green => &[(-1.4, 1.0), (1.4, 1.0), (0.0, -1.5)],
            Ink::Purple | Ink::Orange => &[(-1.4, 0.0), (0.0, 1.4), (1.4, 0.0), (0.0, -1.4)],
            Ink::Vermilion | Ink::Grey => &[(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)],
        };
        let corner = |&(x, y): &(f64, f64)| Point {
            x: center.x + MARKER_HALF_SIDE * x,
            y: center.y + MARKER_HALF_SIDE * y,
        };
        self.fill(&Vec::from_iter(corners.iter().map(corner)), ink.color().into())
    }
}
