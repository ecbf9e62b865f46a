//! Lays a [`Figure`] out: its title, legend, axes and marks. Lengths are in the pixels that are shown.
//!
//! plotters' own charts cannot serve here. Their legend is a box of one column inside the axes,
//! where it covers data; ours is a strip above them that wraps. Their labels get a margin of fixed
//! size, whatever the names' lengths. And they write an `f64` tick with at most five decimals, so
//! that every tick of a small coefficient would read as 0.

use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};
use unicode_width::UnicodeWidthStr;

use super::axis::{AxisRange, Tick};
use super::canvas::{Canvas, Drawn, TEXT};
use super::figure::{Figure, Layer, Marks, Point, height_of};
use crate::answers::report::text::printable;
use crate::error::{Error, Result};

const FONT: f64 = 13.0;
const TITLE_FONT: f64 = 16.0;

/// A character's width as a share of its font's size: a generous guess, since the reader's viewer
/// chooses the font.
const CHARACTER_WIDTH: f64 = 0.6;

/// The axes are at least this wide, which with the margins fills a page's column.
const AXES_WIDTH: f64 = 620.0;
const AXES_HEIGHT: f64 = 330.0;

/// Named categories get this much each, within axes of at least the second.
const CATEGORY_HEIGHT: f64 = 32.0;
const LEAST_HEIGHT: f64 = 140.0;

/// The space about the axes. On the left it is besides that of the ticks' labels.
const LEFT_MARGIN: f64 = 48.0;
const RIGHT_MARGIN: f64 = 40.0;
const BOTTOM_MARGIN: f64 = 58.0;

/// The middles of the title and of the legend's first line, from the top, and of the y label, from the left.
const TITLE_AT: f64 = 22.0;
const LEGEND_AT: f64 = 50.0;
const Y_LABEL_AT: f64 = 18.0;

/// How far labels stand from their axes.
const X_TICK_GAP: f64 = 15.0;
const X_LABEL_GAP: f64 = 40.0;
const Y_TICK_GAP: f64 = 8.0;

/// A legend's entry is a swatch, a gap, its label, and a space before the next.
const SWATCH_WIDTH: f64 = 28.0;
const SWATCH_HALF_HEIGHT: f64 = 6.0;
const SWATCH_GAP: f64 = 6.0;
const ENTRY_SPACING: f64 = 24.0;
const LINE_HEIGHT: f64 = 20.0;

/// There are as many ticks on x as leave this much between their labels, within these limits.
const TICK_SPACING: f64 = 20.0;
const FEWEST_X_TICKS: usize = 3;
const MOST_X_TICKS: usize = 10;
const MOST_Y_TICKS: usize = 8;

const GRID: RGBColor = RGBColor(230, 230, 230);
const RULE_WIDTH: f64 = 1.0;

fn text_width(text: &str, size: f64) -> f64 {
    CHARACTER_WIDTH * size * printable(text).width() as f64
}

fn widest_label(ticks: &[Tick]) -> f64 {
    ticks.iter().map(|tick| text_width(&tick.label, FONT)).fold(0.0, f64::max)
}

fn entry_width(layer: &Layer) -> f64 {
    SWATCH_WIDTH + ENTRY_SPACING + text_width(&layer.label, FONT)
}

/// Where everything goes.
pub(super) struct Page<'a> {
    figure: &'a Figure,
    x: AxisRange,
    y: VerticalAxis,
    /// Each labelled layer, and the start of its swatch.
    legend: Vec<(&'a Layer, Point)>,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

struct VerticalAxis {
    range: AxisRange,
    ticks: Vec<Tick>,
    height: f64,
}

impl VerticalAxis {
    fn new(figure: &Figure) -> Result<Self> {
        let mut range = AxisRange::covering(points_of(figure).map(|point| point.y))?;
        if !figure.categories.is_empty() {
            return Ok(Self::of_categories(&figure.categories));
        }
        if figure.layers.iter().any(|layer| matches!(layer.marks, Marks::Density(_))) {
            range.low = range.low.max(0.0);
        }
        Ok(Self { range, ticks: range.ticks(MOST_Y_TICKS), height: AXES_HEIGHT })
    }

    /// It reaches a little over half a step past the first and the last.
    fn of_categories(names: &[String]) -> Self {
        let count = names.len() as f64;
        let tick = |(i, name): (usize, &String)| Tick { value: height_of(i), label: name.clone() };
        Self {
            range: AxisRange { low: 0.4 - count, high: 0.6 },
            ticks: names.iter().enumerate().map(tick).collect(),
            height: (CATEGORY_HEIGHT * count).max(LEAST_HEIGHT),
        }
    }
}

fn points_of(figure: &Figure) -> impl Iterator<Item = &Point> {
    figure.layers.iter().flat_map(|layer| layer.marks.points())
}

fn check_has_no_nan(layer: &Layer) -> Result<()> {
    if layer.marks.points().iter().any(|point| point.x.is_nan() || point.y.is_nan()) {
        return Err(Error::Figure { reason: format!("{:?} has a value that is NaN", layer.label) });
    }
    Ok(())
}

impl<'a> Page<'a> {
    pub fn new(figure: &'a Figure) -> Result<Self> {
        figure.layers.iter().try_for_each(check_has_no_nan)?;
        let x = AxisRange::covering(points_of(figure).map(|point| point.x))?;
        let y = VerticalAxis::new(figure)?;

        let labelled = || figure.layers.iter().filter(|layer| !layer.label.is_empty());
        let least_width = text_width(&figure.title, TITLE_FONT).max(AXES_WIDTH);
        let left = LEFT_MARGIN + widest_label(&y.ticks);
        let right = left + labelled().map(entry_width).fold(least_width, f64::max);

        let mut legend = Vec::new();
        let mut at = Point { x: left, y: LEGEND_AT };
        for layer in labelled() {
            if at.x + entry_width(layer) > right + ENTRY_SPACING {
                at = Point { x: left, y: at.y + LINE_HEIGHT };
            }
            legend.push((layer, at));
            at.x += entry_width(layer);
        }
        let top = at.y + LINE_HEIGHT;
        let bottom = top + y.height;
        Ok(Self { figure, x, y, legend, left, right, top, bottom })
    }

    pub fn width(&self) -> f64 {
        (self.right + RIGHT_MARGIN).ceil()
    }

    pub fn height(&self) -> f64 {
        (self.bottom + BOTTOM_MARGIN).ceil()
    }

    fn place_x(&self, value: f64) -> f64 {
        self.left + self.x.share(value) * (self.right - self.left)
    }

    fn place_y(&self, value: f64) -> f64 {
        self.bottom - self.y.range.share(value) * (self.bottom - self.top)
    }

    pub fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        canvas.area.fill(&WHITE)?;
        let title_at = Point { x: self.left, y: TITLE_AT };
        canvas.text(&self.figure.title, title_at, TITLE_FONT, HPos::Left)?;
        self.draw_axes(canvas)?;
        let place = |point: &Point| Point { x: self.place_x(point.x), y: self.place_y(point.y) };
        for layer in &self.figure.layers {
            let placed: Vec<Point> = layer.marks.points().iter().map(place).collect();
            canvas.marks(layer, &placed, self.bottom)?;
        }
        self.legend.iter().try_for_each(|&(layer, start)| draw_entry(canvas, layer, start))
    }

    fn x_ticks(&self) -> Vec<Tick> {
        let room = widest_label(&self.x.ticks(MOST_X_TICKS)) + TICK_SPACING;
        let count = ((self.right - self.left) / room) as usize;
        self.x.ticks(count.clamp(FEWEST_X_TICKS, MOST_X_TICKS))
    }

    fn draw_axes(&self, canvas: &Canvas<'_>) -> Drawn {
        let Self { left, right, top, bottom, figure, .. } = *self;
        for Tick { value, label } in self.x_ticks() {
            let x = self.place_x(value);
            canvas.line(&[top, bottom].map(|y| Point { x, y }), GRID, RULE_WIDTH)?;
            canvas.text(&label, Point { x, y: bottom + X_TICK_GAP }, FONT, HPos::Center)?;
        }
        for Tick { value, label } in &self.y.ticks {
            let y = self.place_y(*value);
            canvas.line(&[left, right].map(|x| Point { x, y }), GRID, RULE_WIDTH)?;
            canvas.text(label, Point { x: left - Y_TICK_GAP, y }, FONT, HPos::Right)?;
        }
        let corner = [(left, top), (left, bottom), (right, bottom)].map(Point::from);
        canvas.line(&corner, TEXT, RULE_WIDTH)?;
        let below = Point { x: left.midpoint(right), y: bottom + X_LABEL_GAP };
        canvas.text(&figure.x_label, below, FONT, HPos::Center)?;
        canvas.upright_text(&figure.y_label, Point { x: Y_LABEL_AT, y: top.midpoint(bottom) }, FONT)
    }
}

fn draw_entry(canvas: &Canvas<'_>, layer: &Layer, start: Point) -> Drawn {
    let along = |distance: f64| Point { x: start.x + distance, ..start };
    let middle = along(SWATCH_WIDTH / 2.0);
    let end = along(SWATCH_WIDTH);
    let swatch = match layer.marks {
        Marks::Band(_) => {
            let above = start.y - SWATCH_HALF_HEIGHT;
            let below = start.y + SWATCH_HALF_HEIGHT;
            [(start.x, above), (end.x, above), (end.x, below), (start.x, below)]
                .map(Point::from)
                .into()
        }
        Marks::Points(_) => vec![middle],
        _ => vec![start, middle, end],
    };
    canvas.marks(layer, &swatch, start.y)?;
    canvas.text(&layer.label, Point { x: end.x + SWATCH_GAP, ..end }, FONT, HPos::Left)
}
