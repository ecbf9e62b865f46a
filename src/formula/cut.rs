//! R's `cut`: the interval in which a number lies, and that interval's name.

use super::standardization::Standardization;

/// R widens the outer intervals by this share of the range, so that they hold its ends.
const MARGIN: f64 = 1e-3;

/// R names breaks with the fewest of these significant digits that tell them apart.
const DIGITS: std::ops::RangeInclusive<usize> = 3..=12;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cut {
    pub breaks: Breaks,
    /// Whether an interval holds its upper end, and not its lower.
    pub right: bool,
    /// Whether the outermost interval holds both its ends.
    pub include_lowest: bool,
    pub labels: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Breaks {
    /// In rising order.
    Given(Vec<f64>),
    /// So many intervals of one length, over the range that is learned under this index.
    Equal { count: usize, range: usize },
}

impl Cut {
    fn points(&self, learned: &[Standardization]) -> Vec<f64> {
        let (count, range) = match self.breaks {
            Breaks::Given(ref points) => return points.clone(),
            Breaks::Equal { count, range } => (count, learned[range]),
        };
        let step = range.spread / count as f64;
        let mut points: Vec<f64> = (0..=count).map(|k| range.center + k as f64 * step).collect();
        points[0] -= MARGIN * range.spread;
        points[count] += MARGIN * range.spread;
        points
    }

    /// The index of each value's interval, or NaN if it is in none.
    pub fn intervals(&self, values: &[f64], learned: &[Standardization]) -> Vec<f64> {
        let points = self.points(learned);
        let last = points.len() - 1;
        let interval = |&value: &f64| {
            let below = points.partition_point(|&at| at < value || !self.right && at == value);
            match below {
                0 if self.include_lowest && value == points[0] => 0.0,
                _ if below > last && self.include_lowest && value == points[last] => {
                    (last - 1) as f64
                }
                _ if below == 0 || below > last => f64::NAN,
                _ => (below - 1) as f64,
            }
        };
        values.iter().map(interval).collect()
    }

    /// Such as `(0,10]`, in rising order.
    pub fn names(&self, learned: &[Standardization]) -> Vec<String> {
        if let Some(labels) = &self.labels {
            return labels.clone();
        }
        let points = self.points(learned);
        let written = |digits| points.iter().map(|&at| like_c(at, digits)).collect::<Vec<_>>();
        let distinct = DIGITS.map(written).find(|ends| ends.windows(2).all(|w| w[0] != w[1]));
        let ends = distinct.unwrap_or_else(|| points.iter().map(f64::to_string).collect());
        let last = ends.len() - 2;
        let name = |k: usize| {
            let is_closed = self.include_lowest && k == if self.right { 0 } else { last };
            let opening = if self.right && !is_closed { '(' } else { '[' };
            let closing = if self.right || is_closed { ']' } else { ')' };
            format!("{opening}{},{}{closing}", ends[k], ends[k + 1])
        };
        (0..=last).map(name).collect()
    }
}

/// C's `%g`, but for R's spelling of infinity.
fn like_c(value: f64, digits: usize) -> String {
    let scientific = format!("{:.*e}", digits - 1, value + 0.0);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return if value < 0.0 { "-Inf" } else { " Inf" }.to_owned();
    };
    let shortest = |text: &str| text.parse::<f64>().unwrap_or(value).to_string();
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent if (-4..digits as i32).contains(&exponent) => shortest(&scientific),
        exponent => format!("{}e{exponent:+03}", shortest(mantissa)),
    }
}
