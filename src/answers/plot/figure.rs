//! What a figure shows, apart from how it is drawn.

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
}

#[derive(Clone, Debug)]
pub(super) enum Marks {
    Line(Vec<Point>),
    /// A line, filled down to 0.
    Density(Vec<Point>),
    /// The outline of an area.
    Band(Vec<Point>),
    Points(Vec<Point>),
    /// The low end, the centre and the high end of each.
    Intervals(Vec<[Point; 3]>),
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
}

impl Figure {
    /// Empty axes.
    pub fn new(
        title: impl Into<String>,
        x_label: impl Into<String>,
        y_label: impl Into<String>,
    ) -> Self {
        let title = title.into();
        let x_label = x_label.into();
        let y_label = y_label.into();
        Self { title, x_label, y_label, layers: Vec::new(), categories: Vec::new() }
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
        let ends = || x.iter().zip(intervals);
        let lower = ends().map(|(&x, &(y, _))| Point { x, y });
        let upper = ends().rev().map(|(&x, &(_, y))| Point { x, y });
        self.with(label, ink, Marks::Band(lower.chain(upper).collect()))
    }

    /// Adds a line of reference where x is 0.
    pub(super) fn with_vertical_zero(self) -> Self {
        self.with_line("", Ink::Grey, [(0.0, f64::NEG_INFINITY), (0.0, f64::INFINITY)])
    }

    /// Adds one where y is 0.
    pub(super) fn with_horizontal_zero(self, ink: Ink) -> Self {
        self.with_line("", ink, [(f64::NEG_INFINITY, 0.0), (f64::INFINITY, 0.0)])
    }

    pub(super) fn with(mut self, label: impl Into<String>, ink: Ink, marks: Marks) -> Self {
        self.layers.push(Layer { label: label.into(), ink, marks });
        self
    }
}

impl Marks {
    pub fn points(&self) -> &[Point] {
        match self {
            Self::Line(points)
            | Self::Density(points)
            | Self::Band(points)
            | Self::Points(points) => points,
            Self::Intervals(intervals) => intervals.as_flattened(),
        }
    }
}
