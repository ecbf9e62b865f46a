//! The rows in memory, with no more about each than absorbing needs.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};

use super::effects::AbsorbedEffects;
use super::factor::Factor;
use crate::data::{BATCH_ROWS, Column, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::model::{Errors, Family, Model, Rows, Term};
use crate::numerics::linalg;
use crate::statistics::Tally;

pub(super) struct Panel {
    /// The smooths', x's and then y.
    pub columns: Vec<Vec<f64>>,
    pub smooths: usize,
    pub instruments: Vec<Vec<f64>>,
    pub factors: Vec<Factor>,
    /// The absorbed factors', and then the clusters'.
    pub levels: Vec<KnownLevels>,
    pub keys: Keys,
    pub weights: PanelWeights,
    pub tally: Tally,
    is_serial: bool,
}

#[derive(Default)]
pub(super) struct KnownLevels {
    pub levels: Arc<Levels>,
    memo: Memo,
}

/// What sandwich errors go by.
#[derive(Default)]
pub(super) struct Keys {
    pub clusters: Vec<Factor>,
    /// These are empty unless the errors are serial.
    pub times: Vec<f64>,
    pub positions: Vec<usize>,
}

/// Each is empty if it would be all ones.
#[derive(Default)]
pub(super) struct PanelWeights {
    totals: Vec<f64>,
    counts: Vec<f64>,
}

impl PanelWeights {
    pub fn all(&self) -> Option<&[f64]> {
        (!self.totals.is_empty()).then_some(&self.totals)
    }

    pub fn of(&self, row: usize) -> f64 {
        self.totals.get(row).copied().unwrap_or(1.0)
    }

    /// The number of rows that one stands for.
    pub fn count(&self, row: usize) -> f64 {
        self.counts.get(row).copied().unwrap_or(1.0)
    }
}

impl Panel {
    pub fn new(model: &Model, coefficients: usize) -> Self {
        let empty = |term: &Term| Factor {
            has_intercept: term.has_intercept,
            slopes: vec![Vec::new(); term.size() - usize::from(term.has_intercept)],
            ..Factor::new(Vec::new(), 0)
        };
        let factors: Vec<Factor> =
            model.terms.iter().filter(|term| term.is_absorbed()).map(empty).collect();
        let instruments = model.instruments.as_ref().map_or(0, |own| own.names.len());
        let smooths = model.terms.iter().filter(|term| term.is_shared()).map(Term::size).sum();
        let clusters = match model.sandwich.as_ref().map(|errors| &errors.family) {
            Some(Family::Clustered(names)) => names.len(),
            _ => 0,
        };
        Self {
            columns: vec![Vec::new(); smooths + coefficients + 1],
            smooths,
            instruments: vec![Vec::new(); instruments],
            levels: (0..factors.len() + clusters).map(|_| Default::default()).collect(),
            factors,
            keys: Keys { clusters: vec![Factor::new(Vec::new(), 0); clusters], ..Keys::default() },
            weights: PanelWeights::default(),
            tally: Tally::default(),
            is_serial: model.sandwich.as_ref().is_some_and(Errors::is_serial),
        }
    }

    /// A row for each cell of an earlier sweep, which holds its fit and counts as no row.
    pub fn of_fits(model: &Model, effects: &AbsorbedEffects) -> Self {
        let cells = effects.cells();
        let mut factors = cells.factors.clone();
        for (factor, triangles) in factors.iter_mut().zip(&effects.triangles) {
            triangles.restore(factor);
        }
        Self {
            columns: effects.fits.columns().into_iter().map(|fits| cells.sums(fits)).collect(),
            factors,
            levels: effects
                .levels
                .iter()
                .map(|levels| KnownLevels { levels: levels.clone(), memo: Memo::default() })
                .collect(),
            weights: PanelWeights { totals: cells.weights.clone(), counts: Vec::new() },
            ..Self::new(model, 0)
        }
    }

    /// The absorbed terms are the last of `terms`.
    pub fn add(&mut self, rows: &Rows, terms: &[Term]) -> Result<()> {
        let width = self.columns.len() - 1 + self.instruments.len();
        check::allocation(self.rows() + rows.len(), width)?;
        let smooths = rows.smooth_columns(terms);
        let given = smooths.columns().into_iter().chain(rows.x.columns()).chain([rows.y.view()]);
        extend(&mut self.columns, given);
        extend(&mut self.instruments, rows.instruments.iter().flat_map(|own| own.columns()));
        let weights = rows.weights();
        if weights.of_one_kind().is_some() || self.weights.all().is_some() {
            self.weights.totals.extend(weights.totals(rows.len()));
        }
        self.weights.counts.extend(rows.counts.iter().flatten());
        self.tally.add(weights.tally(rows.len()));

        let absorbed = &rows.terms[terms.len() - self.factors.len()..];
        for (factor, term) in self.factors.iter_mut().zip(absorbed) {
            let slopes = term.z.columns().into_iter().skip(factor.first_slope());
            extend(&mut factor.slopes, slopes);
        }
        let groups = absorbed.iter().filter_map(|term| term.groups.as_ref()).chain(&rows.keys);
        let coded = self.factors.iter_mut().chain(&mut self.keys.clusters).zip(&mut self.levels);
        for ((factor, KnownLevels { levels, memo }), column) in coded.zip(groups) {
            factor.codes.extend(Arc::make_mut(levels).learn(column, memo));
            factor.levels = levels.names().len();
        }
        if self.is_serial {
            self.keys.positions.extend(&rows.positions);
            match rows.keys.first() {
                Some(Column::Numbers(times)) => self.keys.times.extend(times),
                Some(other) => {
                    let reason = format!("{:?} is not a number or a date", other.text(0));
                    return Err(Error::data("the column of times", reason));
                }
                None => {}
            }
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows();
        (0..rows).step_by(BATCH_ROWS).map(move |start| start..rows.min(start + BATCH_ROWS))
    }

    /// Of x with these columns after it, and of y.
    pub fn batch(&self, rows: Range<usize>, more: &[Vec<f64>]) -> (Array2<f64>, Array1<f64>) {
        let (y, x) = self.columns[self.smooths..].split_last().expect("y is there");
        let columns = x.iter().chain(more);
        let parts: Vec<_> =
            columns.map(|column| aview1(&column[rows.clone()]).insert_axis(Axis(1))).collect();
        (linalg::side_by_side(rows.len(), &parts), y[rows].to_vec().into())
    }

    /// Removes each row that is alone in a level, until there is none, and gives their number.
    /// Such a row has an effect to itself, so it says nothing about the coefficients or the noise.
    pub fn remove_singletons(&mut self) -> usize {
        let stays = self.rows_in_company();
        let removed = stays.iter().filter(|&&stays| !stays).count();
        if removed == 0 {
            return 0;
        }
        for column in self.columns.iter_mut().chain(&mut self.instruments) {
            retain(column, &stays);
        }
        retain(&mut self.weights.totals, &stays);
        retain(&mut self.weights.counts, &stays);
        retain(&mut self.keys.times, &stays);
        retain(&mut self.keys.positions, &stays);
        for factor in self.factors.iter_mut().chain(&mut self.keys.clusters) {
            retain(&mut factor.codes, &stays);
            factor.slopes.iter_mut().for_each(|slope| retain(slope, &stays));
            let renumbered = Factor::renumbered(std::mem::take(&mut factor.codes), factor.levels);
            factor.codes = renumbered.codes;
            factor.levels = renumbered.levels;
            factor.orthogonalize(self.weights.all());
        }
        removed
    }

    /// Puts each cluster's rows together, for errors that take the clusters one by one.
    pub fn gather_clusters(&mut self) {
        let Some(clusters) = self.keys.clusters.first() else { return };
        if clusters.codes.is_sorted() {
            return;
        }
        let members = clusters.members();
        let PanelWeights { totals, counts } = &mut self.weights;
        for values in self.columns.iter_mut().chain(&mut self.instruments).chain([totals, counts]) {
            if !values.is_empty() {
                *values = members.in_order(values);
            }
        }
        for factor in self.factors.iter_mut().chain(&mut self.keys.clusters) {
            *factor = factor.select(members.rows());
        }
    }

    fn rows_in_company(&self) -> Vec<bool> {
        /// A level's rows, of which the last is known by the exclusive or of their numbers.
        #[derive(Clone, Copy, Default)]
        struct Remaining {
            count: u32,
            combined: u32,
        }
        let mut levels: Vec<Vec<Remaining>> = Vec::new();
        let factors = || self.factors.iter().filter(|factor| factor.has_intercept);
        for factor in factors() {
            let mut own = vec![Remaining::default(); factor.levels];
            for (row, &code) in (0..).zip(&factor.codes) {
                own[code as usize].count += 1;
                own[code as usize].combined ^= row;
            }
            levels.push(own);
        }
        let single = levels.iter().flatten().filter(|level| level.count == 1);
        let mut alone: Vec<u32> = single.map(|level| level.combined).collect();
        let mut stays = vec![true; self.rows()];
        while let Some(row) = alone.pop() {
            let has_copies = self.weights.count(row as usize) != 1.0;
            if has_copies || !stays[row as usize] {
                continue;
            }
            stays[row as usize] = false;
            for (factor, own) in factors().zip(&mut levels) {
                let level = &mut own[factor.level(row as usize)];
                level.count -= 1;
                level.combined ^= row;
                alone.extend((level.count == 1).then_some(level.combined));
            }
        }
        stays
    }
}

fn extend<'a>(columns: &mut [Vec<f64>], more: impl Iterator<Item = ArrayView1<'a, f64>>) {
    for (all, more) in columns.iter_mut().zip(more) {
        match more.as_slice() {
            Some(more) => all.extend_from_slice(more),
            None => all.extend(more),
        }
    }
}

fn retain<T>(values: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter();
    values.retain(|_| stays.next() == Some(&true));
}
