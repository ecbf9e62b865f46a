//! An axis of levels, along which estimates stand with their intervals.
//!
//! Numbers stand at their values, from left to right. Names are listed from the top, or stand from left
//! to right if they are too many for that.

use super::axis::Tick;
use super::figure::{Figure, Ink, Marks, Point, height_of};
use crate::data::Levels;
use crate::error::{Result, check};

/// More names than this make a figure taller than a page.
pub(super) const MOST_NAMED: usize = 40;

/// The series at one level lie within this share of the step to the next.
const DODGE: f64 = 0.6;

/// The inks that stay apart where their marks overlap.
const SERIES_INKS: [Ink; 6] =
    [Ink::Blue, Ink::Vermilion, Ink::Green, Ink::Purple, Ink::Orange, Ink::Sky];

pub(crate) const MOST_SERIES: usize = SERIES_INKS.len();

pub(super) fn series_ink(series: usize) -> Ink {
    SERIES_INKS[series % MOST_SERIES]
}

pub(super) struct LevelAxis {
    levels: Levels,
    places: Vec<f64>,
    /// The least distance between two places.
    step: f64,
    is_listed: bool,
    series: usize,
}

impl LevelAxis {
    pub fn new(levels: Levels, series: usize) -> Result<Self> {
        check::at_most("series in a figure", series, MOST_SERIES)?;
        let number = |level: &String| level.parse().ok().filter(|value: &f64| value.is_finite());
        let numbers: Option<Vec<f64>> = levels.names().iter().map(number).collect();
        let count = levels.names().len();
        let is_listed = numbers.is_none() && count <= MOST_NAMED;
        let in_order = |place: usize| if is_listed { height_of(place) } else { place as f64 };
        let places = numbers.unwrap_or_else(|| (0..count).map(in_order).collect());

        let sorted = crate::numerics::sorting::sorted(places.clone());
        let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
        Ok(Self { step: gaps.reduce(f64::min).unwrap_or(1.0), levels, places, is_listed, series })
    }

    /// Where a value of one series is drawn. `aside` moves it within the series' own room, from −½ to ½.
    pub fn point(&self, level: usize, series: usize, aside: f64, value: f64) -> Point {
        let shift = DODGE * self.step * ((series as f64 + 0.5 + aside) / self.series as f64 - 0.5);
        if self.is_listed {
            Point { x: value, y: self.places[level] - shift }
        } else {
            Point { x: self.places[level] + shift, y: value }
        }
    }

    /// Empty axes, with room on each side of the levels.
    pub fn figure(&self, title: String, variable: &str, quantity: &str) -> Figure {
        let names = self.levels.names();
        if self.is_listed {
            return Figure { categories: names.to_vec(), ..Figure::new(title, quantity, variable) };
        }
        let tick = |(&value, label): (&f64, &String)| Tick { value, label: label.clone() };
        let mut ticks: Vec<Tick> = self.places.iter().zip(names).map(tick).collect();
        ticks.sort_by(|a, b| a.value.total_cmp(&b.value));
        Figure {
            level_ticks: ticks,
            x_room: DODGE * self.step,
            ..Figure::new(title, variable, quantity)
        }
    }

    /// With a line where the quantity is 0.
    pub fn with_zero(&self, figure: Figure) -> Figure {
        if self.is_listed { figure.with_vertical_zero() } else { figure.with_horizontal_zero() }
    }

    /// One series' intervals, each given with its level and its centre.
    pub fn intervals(
        &self,
        series: usize,
        aside: f64,
        each: impl Iterator<Item = (usize, f64, (f64, f64))>,
    ) -> Marks {
        let ends = |(level, center, (low, high))| {
            [low, center, high].map(|value| self.point(level, series, aside, value))
        };
        Marks::Intervals(each.map(ends).collect())
    }
}
