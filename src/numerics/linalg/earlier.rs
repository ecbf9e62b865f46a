//! New columns for rows that have already been factored.

use std::ops::Range;

use ndarray::{Array1, Axis, s};

use super::{Factor, norm};

/// A difference may be this many times smaller than its terms, which costs it a digit.
const MAX_CANCELLATION: f64 = 16.0;

/// What a column was in the rows so far.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Earlier {
    Column(usize),
    Zero,
    /// The first column, which is all ones, less these: the indicator of a factor's baseline.
    Baseline(Range<usize>),
}

/// A column in a factor's frame.
pub(crate) struct Shifted {
    pub entries: Array1<f64>,
    pub origin: f64,
}

impl Earlier {
    /// Its entry in a row as that was given.
    pub fn entry(&self, row: &[f64]) -> f64 {
        match self {
            Self::Column(j) => row[*j],
            Self::Zero => 0.0,
            Self::Baseline(others) => row[0] - row[others.clone()].iter().sum::<f64>(),
        }
    }

    /// `None` if it cannot be had from the factor to all but a digit.
    pub fn shifted(&self, Factor { r, frame, .. }: &Factor) -> Option<Shifted> {
        match self {
            Self::Column(j) => {
                let position = frame.position_of(*j);
                let entries = r.column(position).to_owned();
                Some(Shifted { entries, origin: frame.origin[position] })
            }
            Self::Zero => Some(Shifted { entries: Array1::zeros(r.nrows()), origin: 0.0 }),
            Self::Baseline(others) => {
                // The ones lead, so each column is at its own position.
                let terms = r.slice(s![.., others.clone()]);
                let entries = -terms.sum_axis(Axis(1));
                let origin = 1.0 - frame.origin[others.clone()].iter().sum::<f64>();
                let about_mean = norm(entries.slice(s![1..]));
                let keeps_digits = norm(terms) <= MAX_CANCELLATION * about_mean;
                keeps_digits.then_some(Shifted { entries, origin })
            }
        }
    }
}
