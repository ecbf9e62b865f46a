//! How many digits a table gives its numbers.

use super::grid::Cell;
use super::text::{estimate, significant};
use crate::inference::estimate::Style;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Digits {
    /// Four significant ones, or enough to tell the ends of an interval apart.
    Enough,
    Decimals(usize),
    /// All that a float has, for a file that programs read.
    All,
}

/// What a table is laid out for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    /// A terminal, which gets every column.
    Screen,
    /// A page, which gets those that a paper would.
    Page,
    /// A spreadsheet, which gets a cell for each number.
    Data,
}

impl Digits {
    pub fn new(style: Style, medium: Medium) -> Self {
        match style.decimals {
            Some(decimals) => Self::Decimals(decimals),
            None if medium == Medium::Data => Self::All,
            None => Self::Enough,
        }
    }

    /// `usual` writes it unless the digits have been chosen.
    fn write(self, value: f64, usual: impl FnOnce() -> String) -> String {
        match self {
            Self::Enough => usual(),
            Self::All => format!("{value:?}"),
            Self::Decimals(decimals) => {
                let text = format!("{value:.decimals$}");
                let is_zero = text.parse() == Ok(0.0);
                if is_zero { text.trim_start_matches('-').to_owned() } else { text }
            }
        }
    }

    /// A number that lies in this interval.
    pub fn within(self, value: f64, (low, high): (f64, f64)) -> String {
        self.write(value, || estimate(value, (high - low) / 4.0))
    }

    pub fn interval(self, ends @ (low, high): (f64, f64)) -> Cell {
        Cell::Interval([self.within(low, ends), self.within(high, ends)])
    }

    fn with_interval(self, value: f64, ends: (f64, f64)) -> String {
        let interval = self.interval(ends).written(str::to_owned, str::to_owned);
        format!("{} {interval}", self.within(value, ends))
    }

    pub fn significant(self, value: f64, digits: usize) -> String {
        self.write(value, || significant(value, digits))
    }

    /// A probability or a diagnostic, which has no units and is not rounded with the estimates.
    pub fn fixed(self, value: f64, decimals: usize) -> Cell {
        let digits = if self == Self::All { self } else { Self::Decimals(decimals) };
        Cell::Number(digits.write(value, String::new))
    }
}

/// A number and its interval, as a line of text has them.
pub(crate) fn with_interval(value: f64, ends: (f64, f64)) -> String {
    Digits::Enough.with_interval(value, ends)
}

/// A column of them, with the decimals that show two digits of the narrowest interval.
#[cfg(feature = "plot")]
pub(crate) fn with_intervals_alike(each: &[(f64, (f64, f64))]) -> Vec<String> {
    /// Numbers that need more, or are larger than this power of ten, are written with an exponent.
    const MOST_DECIMALS: f64 = 6.0;

    let widths = each.iter().map(|(_, (low, high))| high - low);
    let decimals = 1.0 - widths.fold(f64::INFINITY, f64::min).log10().floor();
    let is_plain = decimals.abs() <= MOST_DECIMALS;
    let digits = if is_plain { Digits::Decimals(decimals as usize) } else { Digits::Enough };
    each.iter().map(|&(value, ends)| digits.with_interval(value, ends)).collect()
}
