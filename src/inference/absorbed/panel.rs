//! The rows in memory, with no more about each than absorbing needs.

use std::sync::Arc;

use super::effects::AbsorbedEffects;
use super::factor::Factor;
use crate::data::{Column, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::model::{Errors, Family, Model, Rows, Term};
use crate::statistics::Tally;

pub(super) struct Panel {
    /// The smooths', x's and then y.
    pub columns: Vec<Vec<f64>>,
    pub smooths: usize,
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
        let factors = model.terms.iter().filter(|term| term.is_absorbed()).count();
        let smooths = model.terms.iter().filter(|term| term.is_shared()).map(Term::size).sum();
        let clusters = match model.sandwich.as_ref().map(|errors| &errors.family) {
            Some(Family::Clustered(names)) => names.len(),
            _ => 0,
        };
        Self {
            columns: vec![Vec::new(); smooths + coefficients + 1],
            smooths,
            factors: vec![Factor::default(); factors],
            levels: (0..factors + clusters).map(|_| Default::default()).collect(),
            keys: Keys { clusters: vec![Factor::default(); clusters], ..Keys::default() },
            weights: PanelWeights::default(),
            tally: Tally::default(),
            is_serial: model.sandwich.as_ref().is_some_and(Errors::is_serial),
        }
    }

    /// A row for each cell of an earlier sweep, which holds its fit and counts as no row.
    pub fn of_fits(model: &Model, effects: &AbsorbedEffects) -> Self {
        let cells = effects.cells();
        Self {
            columns: effects.fits.columns().into_iter().map(|fits| cells.sums(fits)).collect(),
            factors: cells.factors.clone(),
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
        check::allocation(self.rows() + rows.len(), self.columns.len() - 1)?;
        let smooths = rows.smooth_columns(terms);
        let given = smooths.columns().into_iter().chain(rows.x.columns()).chain([rows.y.view()]);
        for (all, more) in self.columns.iter_mut().zip(given) {
            match more.as_slice() {
                Some(more) => all.extend_from_slice(more),
                None => all.extend(more),
            }
        }
        let weights = rows.weights();
        if weights.of_one_kind().is_some() || self.weights.all().is_some() {
            self.weights.totals.extend(weights.totals(rows.len()));
        }
        self.weights.counts.extend(rows.counts.iter().flatten());
        self.tally.add(weights.tally(rows.len()));

        let absorbed = &rows.terms[terms.len() - self.factors.len()..];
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

    /// Removes each row that is alone in a level, until there is none, and gives their number.
    /// Such a row has an effect to itself, so it says nothing about the coefficients or the noise.
    pub fn remove_singletons(&mut self) -> usize {
        let stays = self.rows_in_company();
        let removed = stays.iter().filter(|&&stays| !stays).count();
        if removed == 0 {
            return 0;
        }
        for column in self.columns.iter_mut() {
            retain(column, &stays);
        }
        retain(&mut self.weights.totals, &stays);
        retain(&mut self.weights.counts, &stays);
        retain(&mut self.keys.times, &stays);
        retain(&mut self.keys.positions, &stays);
        for factor in self.factors.iter_mut().chain(&mut self.keys.clusters) {
            retain(&mut factor.codes, &stays);
            *factor = Factor::renumbered(std::mem::take(&mut factor.codes), factor.levels);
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
        for values in self.columns.iter_mut().chain([totals, counts]) {
            if !values.is_empty() {
                *values = members.in_order(values);
            }
        }
        for factor in self.factors.iter_mut().chain(&mut self.keys.clusters) {
            factor.codes = members.in_order(&factor.codes);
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
        for factor in &self.factors {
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
            for (factor, own) in self.factors.iter().zip(&mut levels) {
                let level = &mut own[factor.level(row as usize)];
                level.count -= 1;
                level.combined ^= row;
                alone.extend((level.count == 1).then_some(level.combined));
            }
        }
        stays
    }
}

fn retain<T>(values: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter();
    values.retain(|_| stays.next() == Some(&true));
}
