//! What a figure shows, apart from how it is drawn.

use super::axis::Tick;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y }
    }
}

/// The low end, the centre and the high end of an interval that lies across, at this height.
pub(super) fn across(y: f64, center: f64, (low, high): (f64, f64)) -> [Point; 3] {
    [low, center, high].map(|x| Point { x, y })
}

/// The height of a category, counted from the top.
pub(super) fn height_of(category: usize) -> f64 {
    -(category as f64)
}

/// A colour with its own dash pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ink {
    /// Solid blue: the posterior, or the mean response.
    Blue,
    /// Dashed vermilion: least squares, or the likelihood.
    Vermilion,
    /// Dashed orange: a new observation.
    Orange,
    /// Dotted green: the prior.
    Green,
    /// Dotted grey: data, and lines of reference.
    Grey,
    /// Dashed purple: a fourth series.
    Purple,
    /// Dashed sky blue: a further one.
    Sky,
}

#[derive(Clone, Debug)]
pub(super) enum Marks {
    Line(Vec<Point>),
    /// A line, filled down to 0.
    Density(Vec<Point>),
    /// Thin and solid in any ink: a line of reference, or a chain's draws.
    Trace(Vec<Point>),
    /// The outline of an area. A faint one lies under another.
    Band {
        outline: Vec<Point>,
        is_faint: bool,
    },
    Points(Vec<Point>),
    /// Open circles, for what is neither a row nor an estimate.
    Rings(Vec<Point>),
    /// An interval that lies across, and is widest at its centre.
    Diamond([Point; 3]),
    /// The low end, the centre and the high end of each.
    Intervals(Vec<[Point; 3]>),
    /// Two opposite corners of each, in a shade of the ink from the palest at 0 to the darkest at 1.
    Shade {
        rectangles: Vec<[Point; 2]>,
        depth: f64,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Layer {
    /// Empty for no entry in the legend.
    pub label: String,
    pub ink: Ink,
    pub marks: Marks,
}

/// A figure. Those that this module's functions make can be relabelled and added to.
#[derive(Clone, Debug)]
#[must_use]
pub struct Figure {
    pub(super) title: String,
    pub(super) x_label: String,
    pub(super) y_label: String,
    pub(super) layers: Vec<Layer>,
    /// If there are any, they name the y values 0, −1, −2 and so on.
    pub(super) categories: Vec<String>,
    /// What stands to the right of each of those.
    pub(super) annotations: Vec<String>,
    /// If x has levels: each one's place, in order, and the room on each side of it.
    pub(super) level_ticks: Vec<Tick>,
    pub(super) x_room: f64,
    pub(super) is_x_date: bool,
    /// If there are any, the labels and layers above go to each of them.
    pub(super) panels: Vec<Figure>,
}

impl Figure {
    /// Empty axes.
    pub fn new(
        title: impl Into<String>,
        x_label: impl Into<String>,
        y_label: impl Into<String>,
    ) -> Self {
        Self {
            title: title.into(),
            x_label: x_label.into(),
            y_label: y_label.into(),
            layers: Vec::new(),
            categories: Vec::new(),
            annotations: Vec::new(),
            level_ticks: Vec::new(),
            x_room: 0.0,
            is_x_date: false,
            panels: Vec::new(),
        }
    }

    pub(super) fn of_panels(title: String, panels: Vec<Self>) -> Self {
        Self { panels, ..Self::new(title, "", "") }
    }

    /// Each panel with what has been added to the whole figure, or the figure itself if it has none.
    pub(super) fn each_panel(&self) -> Vec<Self> {
        if self.panels.is_empty() {
            return vec![self.clone()];
        }
        let mut panels = self.panels.clone();
        for panel in &mut panels {
            for (own, shared) in
                [(&mut panel.x_label, &self.x_label), (&mut panel.y_label, &self.y_label)]
            {
                if !shared.is_empty() {
                    own.clone_from(shared);
                }
            }
            panel.layers.extend(self.layers.clone());
        }
        panels
    }

    /// Replaces the title.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Replaces the label of the horizontal axis.
    pub fn with_x_label(self, label: impl Into<String>) -> Self {
        Self { x_label: label.into(), ..self }
    }

    /// Replaces the label of the vertical axis.
    pub fn with_y_label(self, label: impl Into<String>) -> Self {
        Self { y_label: label.into(), ..self }
    }

    /// Adds a line through these `(x, y)`. An empty label stays out of the legend.
    pub fn with_line(
        self,
        label: impl Into<String>,
        ink: Ink,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        self.with(label, ink, Marks::Line(points.into_iter().map(Point::from).collect()))
    }

    /// Adds dots at these `(x, y)`.
    pub fn with_points(
        self,
        label: impl Into<String>,
        ink: Ink,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        self.with(label, ink, Marks::Points(points.into_iter().map(Point::from).collect()))
    }

    /// Adds vertical intervals, each given as `(x, estimate, (low, high))`.
    pub fn with_intervals(
        self,
        label: impl Into<String>,
        ink: Ink,
        intervals: impl IntoIterator<Item = (f64, f64, (f64, f64))>,
    ) -> Self {
        let ends = |(x, estimate, (low, high))| [low, estimate, high].map(|y| Point { x, y });
        self.with(label, ink, Marks::Intervals(intervals.into_iter().map(ends).collect()))
    }

    pub(super) fn with_band(
        self,
        label: String,
        ink: Ink,
        x: &[f64],
        intervals: &[(f64, f64)],
    ) -> Self {
        self.with(label, ink, Marks::Band { outline: outline(x, intervals), is_faint: false })
    }

    pub(super) fn with_faint_band(
        self,
        label: String,
        ink: Ink,
        x: &[f64],
        intervals: &[(f64, f64)],
    ) -> Self {
        self.with(label, ink, Marks::Band { outline: outline(x, intervals), is_faint: true })
    }

    /// Adds a line of reference where x is 0.
    pub(super) fn with_vertical_zero(self) -> Self {
        let ends = [f64::NEG_INFINITY, f64::INFINITY].map(|y| Point { x: 0.0, y });
        self.with("", Ink::Grey, Marks::Trace(ends.into()))
    }

    /// Adds one where y is 0.
    pub(super) fn with_horizontal_zero(self) -> Self {
        let ends = [f64::NEG_INFINITY, f64::INFINITY].map(|x| Point { x, y: 0.0 });
        self.with("", Ink::Grey, Marks::Trace(ends.into()))
    }

    pub(super) fn with(mut self, label: impl Into<String>, ink: Ink, marks: Marks) -> Self {
        self.layers.push(Layer { label: label.into(), ink, marks });
        self
    }
}

fn outline(x: &[f64], intervals: &[(f64, f64)]) -> Vec<Point> {
    let ends = || x.iter().zip(intervals);
    let lower = ends().map(|(&x, &(y, _))| Point { x, y });
    let upper = ends().rev().map(|(&x, &(_, y))| Point { x, y });
    lower.chain(upper).collect()
}

impl Marks {
    pub fn points(&self) -> &[Point] {
        match self {
            Self::Line(points)
            | Self::Density(points)
            | Self::Trace(points)
            | Self::Band { outline: points, .. }
            | Self::Points(points)
            | Self::Rings(points) => points,
            Self::Diamond(points) => points,
            Self::Intervals(intervals) => intervals.as_flattened(),
            Self::Shade { rectangles, .. } => rectangles.as_flattened(),
        }
    }
}
