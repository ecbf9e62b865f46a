//! The trees' inputs as bins: a factor's levels, and a number's intervals between its cuts.

use ndarray::{Array2, ArrayView1};

use crate::model::{MAX_BINS, Trees};
use crate::numerics::linalg::LABEL_LANES;
use crate::numerics::sorting::sorted;

/// A number has up to so many cuts, at even steps through its distinct values. So no result depends on its
/// units, and few on a monotone function of it.
const MOST_CUTS: usize = 100;

/// A gap that is more than this share of its step gets the cut, so that clusters of values can be parted.
const WIDE_GAP: f64 = 0.618;

/// A slope is taken between values this many sds to either side.
const STEP_SDS: f64 = 0.5;

#[derive(Clone, Debug)]
pub(crate) struct Inputs(pub Vec<Input>);

#[derive(Clone, Debug)]
pub(crate) enum Input {
    /// The cuts rise. A slope is taken `step` to either side, within the range that was fitted.
    Number {
        cuts: Vec<f64>,
        low: f64,
        high: f64,
        step: f64,
    },
    Factor {
        levels: usize,
    },
}

/// Some rows' bins, input by input, each padded to whole vectors.
#[derive(Clone, Debug)]
pub(super) struct Binned {
    pub rows: usize,
    pub padded: usize,
    bins: Vec<u8>,
}

/// Between two of these values, which rise.
fn cut_among(values: &[f64]) -> f64 {
    let span = values[values.len() - 1] - values[0];
    let wide = values.windows(2).find(|pair| pair[1] - pair[0] > WIDE_GAP * span);
    let pair = wide.unwrap_or(&values[values.len() / 2 - 1..]);
    pair[0].midpoint(pair[1])
}

impl Input {
    fn of_number(values: ArrayView1<'_, f64>) -> Self {
        let mut distinct = sorted(values.to_vec());
        distinct.dedup();
        let gaps = distinct.len() - 1;
        let count = gaps.min(MOST_CUTS);
        let cut = |k: usize| cut_among(&distinct[k * gaps / count..=(k + 1) * gaps / count]);
        Self::Number {
            cuts: (0..count).map(cut).collect(),
            low: distinct[0],
            high: distinct[gaps],
            step: STEP_SDS * values.std(0.0),
        }
    }

    pub fn bins(&self) -> usize {
        match self {
            Self::Number { cuts, .. } => cuts.len() + 1,
            Self::Factor { levels } => *levels,
        }
    }

    fn bin_of(&self, value: f64) -> u8 {
        let bin = match self {
            Self::Number { cuts, .. } => cuts.partition_point(|&cut| cut < value),
            Self::Factor { .. } => value as usize,
        };
        bin.min(MAX_BINS - 1) as u8
    }
}

impl Inputs {
    /// From the fitted rows, of which there is at least one.
    pub(super) fn learn(trees: &Trees, rows: &Array2<f64>) -> Self {
        let columns = trees.inputs.iter().zip(rows.columns());
        let input = |levels: Option<usize>, values| match levels {
            Some(levels) => Input::Factor { levels },
            None => Input::of_number(values),
        };
        Self(columns.map(|(own, values)| input(own.levels, values)).collect())
    }

    pub(super) fn binned(&self, rows: &ndarray::ArrayRef2<f64>) -> Binned {
        let padded = rows.nrows().next_multiple_of(LABEL_LANES);
        let mut bins = Vec::with_capacity(padded * self.0.len());
        for (input, values) in self.0.iter().zip(rows.columns()) {
            bins.extend(values.iter().map(|&value| input.bin_of(value)));
            bins.resize(bins.len() + padded - values.len(), 0);
        }
        Binned { rows: rows.nrows(), padded, bins }
    }
}

impl Binned {
    /// The rows at steps of this many.
    pub fn every(&self, step: usize) -> Self {
        let rows = self.rows.div_ceil(step);
        let padded = rows.next_multiple_of(LABEL_LANES);
        let mut bins = Vec::new();
        for own in self.bins.chunks_exact(self.padded) {
            bins.extend(own[..self.rows].iter().step_by(step));
            bins.resize(bins.len() + padded - rows, 0);
        }
        Self { rows, padded, bins }
    }

    pub fn of_input(&self, input: usize) -> &[u8] {
        &self.bins[input * self.padded..][..self.padded]
    }
}
