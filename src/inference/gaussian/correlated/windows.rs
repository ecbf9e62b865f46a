//! Each row's window, and the dense columns' cross-products at any θ.
//!
//! Windows with the same periods and the same spread have the same weights at every θ. Laid side by side
//! they are the rows of one matrix, whose triangle has their cross-products. So the cost of a θ goes by the
//! kinds of window, and not by the rows.

use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use ndarray::{Array2, Axis, aview1, s};

use crate::error::{Result, check};
use crate::inference::layout::Layout;
use crate::model::{Correlation, Rows, Visits};
use crate::numerics::linalg;

/// The rows are unit after unit, each in the order of time.
#[derive(Clone, Debug)]
pub(super) struct Windows {
    /// The distinct lists of a window's periods.
    periods: Vec<Vec<i64>>,
    /// The distinct rows of the spread's columns, about their means.
    spreads: Array2<f64>,
    kinds: Vec<Kind>,
    kind_of_row: Vec<u32>,
    width: usize,
}

/// Windows that have the same weights.
#[derive(Clone, Debug)]
struct Kind {
    periods: usize,
    spreads: Vec<usize>,
    /// The last row of each.
    members: Vec<usize>,
    /// Where its weights are among all.
    weights: Range<usize>,
    /// For each place in the window, the dense columns of some rows that stand for the members, end to end.
    columns: Array2<f64>,
}

/// The weights that turn each kind of window into an innovation.
pub(super) struct Innovations {
    weights: Vec<f64>,
    pub ln_determinant: f64,
}

/// Numbers things in the order in which they come.
#[derive(Default)]
struct Distinct<T> {
    numbers: HashMap<T, usize>,
    all: Vec<T>,
}

impl<T: Clone + Eq + Hash> Distinct<T> {
    fn number(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with_key(|thing| {
            self.all.push(thing.clone());
            self.all.len() - 1
        })
    }
}

impl Windows {
    /// `rows` and `dense` are in the order of the visits' units.
    pub fn new(
        correlation: &Correlation,
        visits: &Visits,
        layout: &Layout,
        rows: &Rows,
        dense: &Array2<f64>,
    ) -> Result<Self> {
        check::allocation(rows.len(), (correlation.reach() + 1) * dense.ncols())?;
        let no_spread = || Array2::zeros((rows.len(), 0));
        let centered = rows.spread.as_ref().map_or_else(no_spread, |z| z - &layout.spread_center);
        let mut spreads = Distinct::<Vec<u64>>::default();
        let bits = |row: usize| centered.row(row).iter().map(|entry| entry.to_bits()).collect();
        let spread_of_row: Vec<usize> = (0..rows.len()).map(|i| spreads.number(bits(i))).collect();

        let mut periods = Distinct::default();
        let mut keys = Distinct::default();
        let mut kind_of_row = Vec::with_capacity(rows.len());
        for unit in &visits.units {
            for place in 0..unit.len() {
                let earlier = place.min(correlation.reach());
                let window = &unit[place - earlier..=place];
                let mut own: Vec<i64> = window.iter().map(|&row| visits.periods[row]).collect();
                correlation.standardize(&mut own);
                let row = kind_of_row.len();
                let key = (periods.number(own), spread_of_row[row - earlier..=row].to_vec());
                kind_of_row.push(keys.number(key) as u32);
            }
        }

        let mut members = vec![Vec::new(); keys.all.len()];
        for (row, &kind) in kind_of_row.iter().enumerate() {
            members[kind as usize].push(row);
        }
        let mut kinds: Vec<Kind> = Vec::new();
        for ((periods, spreads), members) in keys.all.into_iter().zip(members) {
            let start = kinds.last().map_or(0, |last| last.weights.end);
            kinds.push(Kind {
                weights: start..start + spreads.len(),
                columns: condensed(dense, &members, spreads.len()),
                members,
                periods,
                spreads,
            });
        }
        let shape = (spreads.all.len(), centered.ncols());
        Ok(Self {
            spreads: Array2::from_shape_fn(shape, |(i, j)| f64::from_bits(spreads.all[i][j])),
            periods: periods.all,
            width: dense.ncols(),
            kinds,
            kind_of_row,
        })
    }

    /// For the same rows with other dense columns.
    pub fn refresh(&mut self, dense: &Array2<f64>) {
        for kind in &mut self.kinds {
            kind.columns = condensed(dense, &kind.members, kind.spreads.len());
        }
    }

    pub fn rows(&self) -> usize {
        self.kind_of_row.len()
    }

    /// The first row of a row's window.
    pub fn start_of(&self, row: usize) -> usize {
        row + 1 - self.kinds[self.kind_of_row[row] as usize].spreads.len()
    }

    /// One for each row of its window.
    pub fn weights_of<'a>(&self, row: usize, innovations: &'a Innovations) -> &'a [f64] {
        &innovations.weights[self.kinds[self.kind_of_row[row] as usize].weights.clone()]
    }

    pub fn innovations(&self, layout: &Layout, point: &[f64]) -> Option<Innovations> {
        let correlations = layout.correlations(point)?;
        let mut scratch = Vec::new();
        let mut at_unit_sds = Vec::with_capacity(self.periods.len());
        for periods in &self.periods {
            let mut weights = vec![-1.0; periods.len()];
            let sd = correlations.regress(periods, &mut weights[..periods.len() - 1], &mut scratch);
            for weight in &mut weights {
                *weight /= -sd;
            }
            at_unit_sds.push((weights, sd.ln()));
        }

        // The spread's logarithms sum to 0, so it adds nothing to the determinant.
        let ln_scales = self.spreads.dot(&aview1(&point[layout.spread_parameters()]));
        let per_scale = (-ln_scales).exp();
        let mut weights = Vec::new();
        let mut ln_determinant = 0.0;
        for kind in &self.kinds {
            let (own, ln_sd) = &at_unit_sds[kind.periods];
            weights.extend(own.iter().zip(&kind.spreads).map(|(weight, &k)| weight * per_scale[k]));
            ln_determinant += kind.members.len() as f64 * ln_sd;
        }
        ln_determinant.is_finite().then_some(Innovations { weights, ln_determinant })
    }

    pub fn dense_products(&self, innovations: &Innovations) -> Array2<f64> {
        let mut rows = Array2::zeros((self.condensed_entries() / self.width, self.width));
        let mut rest = linalg::entries_mut(&mut rows);
        for kind in &self.kinds {
            let own;
            (own, rest) = rest.split_at_mut(kind.columns.ncols());
            for (place, weight) in innovations.weights[kind.weights.clone()].iter().enumerate() {
                linalg::subtract_multiple(own, -weight, linalg::row(&kind.columns, place));
            }
        }
        linalg::gram(&rows)
    }

    fn condensed_entries(&self) -> usize {
        self.kinds.iter().map(|kind| kind.columns.ncols()).sum()
    }

    /// In nanoseconds.
    pub fn cost(&self) -> f64 {
        const A_KIND: f64 = 50.0;
        const AN_ENTRY: f64 = 2.0;
        const A_PRODUCT: f64 = 0.03;
        let an_entry = AN_ENTRY + A_PRODUCT * self.width as f64;
        A_KIND * self.kinds.len() as f64 + an_entry * self.condensed_entries() as f64
    }
}

/// A [`Kind`]'s columns, from the windows of this length that end at some rows.
fn condensed(dense: &Array2<f64>, ends: &[usize], length: usize) -> Array2<f64> {
    let width = dense.ncols();
    let mut windows = Array2::zeros((ends.len(), length * width));
    for (mut window, &end) in windows.rows_mut().into_iter().zip(ends) {
        window.assign(&aview1(
            &linalg::entries(dense)[(end + 1 - length) * width..(end + 1) * width],
        ));
    }
    if windows.nrows() > windows.ncols() {
        windows = linalg::triangularize(&windows);
    }
    let mut columns = Array2::zeros((length, windows.nrows() * width));
    for (place, mut own) in columns.axis_iter_mut(Axis(0)).enumerate() {
        own.assign(&windows.slice(s![.., place * width..(place + 1) * width]).flatten());
    }
    columns
}
