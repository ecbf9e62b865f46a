//! Lays a [`Figure`] out: its title, legend, axes and marks. Lengths are in the pixels that are shown.
//!
//! plotters' own charts cannot serve here. Their legend is a box of one column inside the axes,
//! where it covers data; ours is a strip above them that wraps. Their labels get a margin of fixed
//! size, whatever the names' lengths. And they write an `f64` tick with at most five decimals, so
//! that every tick of a small coefficient would read as 0.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axis::{AxisRange, Tick};
use super::canvas::{Canvas, Drawn, TEXT};
use super::figure::{Figure, Layer, Marks, Point, height_of};
use super::legend::Legend;
use super::lettering::{EDGE, FONT, Title, shortened, text_width};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Size {
    /// The page is at least this wide, and its axes at least the second.
    width: f64,
    least_axes_width: f64,
    axes_height: f64,
    /// What a named category gets, and the most that its name does.
    category_height: f64,
    name_width: f64,
    most_y_ticks: usize,
    pub title_font: f64,
}

impl Size {
    /// It fills a page's column.
    pub const FULL: Self = Self {
        width: 740.0,
        least_axes_width: 360.0,
        axes_height: 330.0,
        category_height: 32.0,
        name_width: 520.0,
        most_y_ticks: 8,
        title_font: 16.0,
    };

    /// Two fill a page's column, and one a phone's.
    pub const SMALL: Self = Self {
        width: 380.0,
        least_axes_width: 170.0,
        axes_height: 190.0,
        category_height: 22.0,
        name_width: 160.0,
        most_y_ticks: 6,
        title_font: 14.0,
    };
}

/// Axes of named categories are at least this tall, and each series in one gets at least the second.
const LEAST_HEIGHT: f64 = 100.0;
const SERIES_HEIGHT: f64 = 11.0;

/// Rows that are scattered beside an interval take the room of so many.
const SCATTER_LINES: f64 = 2.0;

/// The space about the axes, besides that of the ticks' labels.
const RIGHT_MARGIN: f64 = 22.0;
const BOTTOM_MARGIN: f64 = 52.0;
const TOP_GAP: f64 = 10.0;

/// The middle of the y label from the left, and the room that it takes.
const Y_LABEL_AT: f64 = 14.0;
const Y_LABEL_WIDTH: f64 = 30.0;

/// How far labels stand from their axes.
const X_TICK_GAP: f64 = 15.0;
const X_LABEL_GAP: f64 = 37.0;
const Y_TICK_GAP: f64 = 8.0;

/// There are as many ticks on x as leave this much between their labels, within these limits.
const TICK_SPACING: f64 = 16.0;
const FEWEST_X_TICKS: usize = 3;
const MOST_X_TICKS: usize = 10;

const GRID: RGBColor = RGBColor(230, 230, 230);
const RULE_WIDTH: f64 = 1.0;

fn widest<'a>(labels: impl IntoIterator<Item = &'a String>) -> f64 {
    labels.into_iter().map(|label| text_width(label, FONT)).fold(0.0, f64::max)
}

fn widest_label(ticks: &[Tick]) -> f64 {
    widest(ticks.iter().map(|tick| &tick.label))
}

/// Where everything goes.
pub(super) struct Page<'a> {
    figure: &'a Figure,
    x: AxisRange,
    y: VerticalAxis,
    title: Title,
    legend: Legend<'a>,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    width: f64,
}

struct VerticalAxis {
    range: AxisRange,
    ticks: Vec<Tick>,
    height: f64,
}

impl VerticalAxis {
    fn new(figure: &Figure, size: Size) -> Result<Self> {
        let mut range = AxisRange::covering(points_of(figure).map(|point| point.y))?;
        if !figure.categories.is_empty() {
            return Ok(Self::of_categories(figure, size));
        }
        if figure.layers.iter().any(|layer| matches!(layer.marks, Marks::Density(_))) {
            range.low = range.low.max(0.0);
        }
        Ok(Self { range, ticks: range.ticks(size.most_y_ticks), height: size.axes_height })
    }

    /// It reaches a little over half a step past the first and the last.
    fn of_categories(figure: &Figure, size: Size) -> Self {
        let count = figure.categories.len() as f64;
        let tick = |(i, name): (usize, &String)| Tick {
            value: height_of(i),
            label: shortened(name, size.name_width),
        };
        let lines_of = |layer: &Layer| match layer.marks {
            Marks::Intervals(_) if !layer.label.is_empty() => 1.0,
            Marks::Points(_) | Marks::Rings(_) => SCATTER_LINES,
            _ => 0.0,
        };
        let series: f64 = figure.layers.iter().map(lines_of).sum();
        Self {
            range: AxisRange { low: 0.4 - count, high: 0.6 },
            ticks: figure.categories.iter().enumerate().map(tick).collect(),
            height: (size.category_height.max(SERIES_HEIGHT * (series + 1.0)) * count)
                .max(LEAST_HEIGHT),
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
    pub fn new(figure: &'a Figure, size: Size) -> Result<Self> {
        figure.layers.iter().try_for_each(check_has_no_nan)?;
        let about_levels = figure
            .level_ticks
            .iter()
            .flat_map(|tick| [tick.value - figure.x_room, tick.value + figure.x_room]);
        let x = AxisRange::covering(points_of(figure).map(|point| point.x).chain(about_levels))?;
        let y = VerticalAxis::new(figure, size)?;

        let of_y_label = if figure.y_label.is_empty() { EDGE } else { Y_LABEL_WIDTH };
        let left = of_y_label + widest_label(&y.ticks) + Y_TICK_GAP;
        let beyond_axes = RIGHT_MARGIN + widest(&figure.annotations);
        let width = size.width.max(left + size.least_axes_width + beyond_axes).ceil();
        let title = Title::new(&figure.title, size.title_font, width);
        let legend = Legend::new(&figure.layers, title.height(), width);
        let top = legend.bottom + TOP_GAP;
        Ok(Self {
            right: width - beyond_axes,
            bottom: top + y.height,
            figure,
            x,
            y,
            title,
            legend,
            left,
            top,
            width,
        })
    }

    /// The lower right corner.
    pub fn extent(&self) -> Point {
        Point { x: self.width, y: (self.bottom + BOTTOM_MARGIN).ceil() }
    }

    fn place_x(&self, value: f64) -> f64 {
        self.left + self.x.share(value) * (self.right - self.left)
    }

    fn place_y(&self, value: f64) -> f64 {
        self.bottom - self.y.range.share(value) * (self.bottom - self.top)
    }

    pub fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        self.title.draw(canvas)?;
        self.draw_axes(canvas)?;
        let place = |point: &Point| Point { x: self.place_x(point.x), y: self.place_y(point.y) };
        for layer in &self.figure.layers {
            let placed: Vec<Point> = layer.marks.points().iter().map(place).collect();
            canvas.marks(layer, &placed, self.bottom)?;
        }
        self.legend.draw(canvas)
    }

    fn x_ticks(&self) -> Vec<Tick> {
        let levels = &self.figure.level_ticks;
        if !levels.is_empty() {
            let room = widest_label(levels) + TICK_SPACING / 2.0;
            let are_apart =
                |pair: &[Tick]| self.place_x(pair[1].value) - self.place_x(pair[0].value) >= room;
            if levels.windows(2).all(are_apart) {
                return levels.clone();
            }
            if levels.iter().any(|tick| tick.label.parse() != Ok(tick.value)) {
                // Names have no round values to stand for them.
                let stride =
                    (room * levels.len() as f64 / (self.right - self.left)).ceil() as usize;
                return levels.iter().skip(stride / 2).step_by(stride.max(1)).cloned().collect();
            }
        }
        let ticks = if self.figure.is_x_date { AxisRange::date_ticks } else { AxisRange::ticks };
        let room = widest_label(&ticks(self.x, MOST_X_TICKS)) + TICK_SPACING;
        let count = ((self.right - self.left) / room) as usize;
        ticks(self.x, count.clamp(FEWEST_X_TICKS, MOST_X_TICKS))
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
        for (category, text) in figure.annotations.iter().enumerate() {
            let at = Point { x: self.width - EDGE, y: self.place_y(height_of(category)) };
            canvas.text(text, at, FONT, HPos::Right)?;
        }
        let corner = [(left, top), (left, bottom), (right, bottom)].map(Point::from);
        canvas.line(&corner, TEXT, RULE_WIDTH)?;

        let below = Point { x: left.midpoint(right), y: bottom + X_LABEL_GAP };
        canvas.text(
            &shortened(&figure.x_label, 2.0 * (self.width - below.x)),
            below,
            FONT,
            HPos::Center,
        )?;
        let beside = Point { x: Y_LABEL_AT, y: top.midpoint(bottom) };
        canvas.upright_text(&shortened(&figure.y_label, bottom - top + 2.0 * TOP_GAP), beside, FONT)
    }
}
