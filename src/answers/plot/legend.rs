//! A strip above the axes that names the layers, and wraps. Lengths are in the pixels that are shown.

use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Drawn};
use super::figure::{Layer, Marks, Point};
use super::lettering::{EDGE, FONT, shortened, text_width};

/// An entry is a swatch, a gap, its label, and a space before the next.
const SWATCH_WIDTH: f64 = 24.0;
const SWATCH_HALF_HEIGHT: f64 = 6.0;
const SWATCH_GAP: f64 = 6.0;
const ENTRY_SPACING: f64 = 12.0;
const LINE_HEIGHT: f64 = 20.0;

pub(super) struct Legend<'a> {
    entries: Vec<Entry<'a>>,
    pub bottom: f64,
}

struct Entry<'a> {
    layer: &'a Layer,
    label: String,
    /// The start of its swatch.
    start: Point,
}

impl<'a> Legend<'a> {
    pub fn new(layers: &'a [Layer], top: f64, page_width: f64) -> Self {
        let mut entries = Vec::new();
        let mut bottom = top;
        let mut x = f64::INFINITY;
        for layer in layers.iter().filter(|layer| !layer.label.is_empty()) {
            let label = shortened(&layer.label, page_width - EDGE - SWATCH_WIDTH - SWATCH_GAP);
            let width = SWATCH_WIDTH + SWATCH_GAP + text_width(&label, FONT);
            if x + width > page_width {
                x = EDGE;
                bottom += LINE_HEIGHT;
            }
            entries.push(Entry { layer, label, start: Point { x, y: bottom - LINE_HEIGHT / 2.0 } });
            x += width + ENTRY_SPACING;
        }
        Self { entries, bottom }
    }

    pub fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        self.entries.iter().try_for_each(|entry| entry.draw(canvas))
    }
}

impl Entry<'_> {
    fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        let start = self.start;
        let along = |distance: f64| Point { x: start.x + distance, ..start };
        let middle = along(SWATCH_WIDTH / 2.0);
        let end = along(SWATCH_WIDTH);
        let swatch = match self.layer.marks {
            Marks::Band { .. } => {
                let above = start.y - SWATCH_HALF_HEIGHT;
                let below = start.y + SWATCH_HALF_HEIGHT;
                [(start.x, above), (end.x, above), (end.x, below), (start.x, below)]
                    .map(Point::from)
                    .into()
            }
            Marks::Shade { .. } => vec![
                Point { y: start.y - SWATCH_HALF_HEIGHT, ..start },
                Point { y: end.y + SWATCH_HALF_HEIGHT, ..end },
            ],
            Marks::Points(_) | Marks::Rings(_) => vec![middle],
            _ => vec![start, middle, end],
        };
        canvas.marks(self.layer, &swatch, start.y)?;
        canvas.text(&self.label, Point { x: end.x + SWATCH_GAP, ..end }, FONT, HPos::Left)
    }
}
