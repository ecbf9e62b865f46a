//! The fitted rows that tell about another row's error, when a unit's errors are correlated.
//!
//! A row at a time that its unit was not fitted at is given all that unit's fitted rows. One at a time that
//! was fitted is given the earlier ones, as if it were yet to come.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use ndarray::{Array1, Array2, ArrayView1};

use crate::data::concatenate;
use crate::error::Result;
use crate::inference::layout::{Correlations, Layout};
use crate::model::{Correlation, Rows};
use crate::numerics::linalg;

/// Regressions are remembered until they hold so many numbers.
const REMEMBERED_NUMBERS: usize = 1 << 23;

/// The rows that are asked about are numbered first, and then the fitted ones that they are given.
#[derive(Debug)]
pub(crate) struct Neighbours {
    pub given: Vec<Given>,
    /// The asked rows, each after those that it is given.
    pub order: Vec<usize>,
    pub periods: Vec<i64>,
    /// Each row's noise as a multiple of that at precision 1.
    pub noise_multiples: Vec<f64>,
    /// The outcomes of the fitted ones.
    outcomes: Vec<f64>,
}

/// What an asked row's error depends on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Given {
    pub fitted: Vec<usize>,
    /// Earlier rows whose errors are drawn with its own.
    pub asked: Vec<usize>,
}

fn last(rows: &[usize], count: usize) -> &[usize] {
    &rows[rows.len().saturating_sub(count)..]
}

fn noise_multiples(rows: &Rows) -> impl Iterator<Item = f64> {
    (0..rows.len()).map(|row| rows.weights().precision(row).sqrt().recip())
}

impl Neighbours {
    /// For the fitted rows themselves, whose errors are all to be drawn afresh.
    pub fn among(correlation: &Correlation, rows: &Rows) -> Result<Self> {
        let visits = correlation.visits(rows)?;
        let mut given = vec![Given::default(); rows.len()];
        for unit in &visits.units {
            for (place, &row) in unit.iter().enumerate() {
                given[row].asked = last(&unit[..place], correlation.reach()).to_vec();
            }
        }
        Ok(Self {
            given,
            order: visits.units.concat(),
            periods: visits.periods,
            noise_multiples: noise_multiples(rows).collect(),
            outcomes: Vec::new(),
        })
    }

    /// It also gives the fitted rows that are needed.
    pub fn of(correlation: &Correlation, asked: &Rows, fitted: &Rows) -> Result<(Self, Rows)> {
        let both = asked.keys.iter().zip(&fitted.keys);
        let keys: Vec<_> =
            both.map(|(own, other)| concatenate(vec![own.clone(), other.clone()])).collect();
        let visits = correlation.visits_beside(&correlation.visits(fitted)?, &keys)?;
        let mut given = vec![Given::default(); asked.len()];
        for unit in &visits.units {
            find_given(unit, &visits.periods, correlation.reach(), &mut given);
        }

        let mut needed: Vec<usize> = given.iter().flat_map(|own| &own.fitted).copied().collect();
        needed.sort_unstable();
        needed.dedup();
        for row in given.iter_mut().flat_map(|own| &mut own.fitted) {
            *row = asked.len() + needed.partition_point(|other| other < row);
        }
        let kept = (0..asked.len()).chain(needed.iter().copied());
        let periods: Vec<i64> = kept.map(|row| visits.periods[row]).collect();
        let mut order: Vec<usize> = (0..asked.len()).collect();
        order.sort_by_key(|&row| periods[row]);
        let known = fitted.select(&Vec::from_iter(needed.iter().map(|row| row - asked.len())));
        let noise_multiples = noise_multiples(asked).chain(noise_multiples(&known)).collect();
        Ok((Self { given, order, periods, noise_multiples, outcomes: known.y.to_vec() }, known))
    }

    pub fn asked(&self) -> usize {
        self.given.len()
    }

    pub fn has_fitted(&self) -> bool {
        !self.outcomes.is_empty()
    }

    /// What an asked row's fitted neighbours say about its error, at each θ. `at` gives any row there.
    pub fn condition(
        &self,
        row: usize,
        regressions: &Regressions,
        at: impl Fn(usize) -> RowAtPoints,
    ) -> RowAtPoints {
        let given = &self.given[row].fitted;
        let regression = regressions.of(&self.periods, given, row);
        let error_of = |&other: &usize| {
            let RowAtPoints { means, scales } = at(other);
            (self.outcomes[other - self.asked()] - means) / (scales * self.noise_multiples[other])
        };
        let expected = regression.expected(given.iter().map(error_of));
        let RowAtPoints { means, scales } = at(row);
        RowAtPoints {
            means: means + expected * &scales * self.noise_multiples[row],
            scales: scales * &regression.sds,
        }
    }
}

/// Fills in what one unit's asked rows are given. Those are the rows that `given` has room for.
fn find_given(unit: &[usize], periods: &[i64], reach: usize, given: &mut [Given]) {
    let (asked, fitted): (Vec<usize>, Vec<usize>) =
        unit.iter().partition(|&&row| row < given.len());
    let mut drawn: Vec<usize> = Vec::new();
    for alike in asked.chunk_by(|&a, &b| periods[a] == periods[b]) {
        let period = periods[alike[0]];
        let (earlier, later) =
            fitted.split_at(fitted.partition_point(|&row| periods[row] < period));
        let mut own = Given { fitted: last(earlier, reach).to_vec(), asked: Vec::new() };
        if later.first().is_none_or(|&row| periods[row] > period) {
            own.fitted.extend(later.iter().take(reach));
            own.asked = last(&drawn, reach).to_vec();
            drawn.push(alike[0]);
        }
        for &row in alike {
            given[row] = own.clone();
        }
    }
}

/// A row's mean, and its error's scale at precision 1, at each θ.
pub(crate) struct RowAtPoints {
    pub means: Array1<f64>,
    pub scales: Array1<f64>,
}

/// The regressions of one row's error on others' at each of some values of θ, all in units of their sds.
#[derive(Debug)]
pub(crate) struct Regressions {
    correlation: Correlation,
    at_points: Vec<Correlations>,
    /// By the periods, of which the row's own is the last.
    known: Mutex<HashMap<Vec<i64>, Arc<ErrorRegression>>>,
}

#[derive(Debug)]
pub(crate) struct ErrorRegression {
    /// A row for each of the others.
    weights: Array2<f64>,
    /// What is left.
    pub sds: Array1<f64>,
}

impl Regressions {
    /// `None` if the errors are independent.
    pub fn new(layout: &Layout, points: &Array2<f64>) -> Option<Self> {
        let at = |k: usize| layout.correlations(linalg::row(points, k));
        Some(Self {
            correlation: layout.law.correlation.clone()?,
            at_points: (0..points.nrows()).map(at).collect::<Option<_>>()?,
            known: Mutex::default(),
        })
    }

    /// `periods` has every row's.
    pub fn of(&self, periods: &[i64], others: &[usize], row: usize) -> Arc<ErrorRegression> {
        let mut own: Vec<i64> = others.iter().chain([&row]).map(|&row| periods[row]).collect();
        self.correlation.standardize(&mut own);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() * own.len() * self.at_points.len() > REMEMBERED_NUMBERS {
            known.clear();
        }
        known.entry(own).or_insert_with_key(|periods| self.find(periods).into()).clone()
    }

    fn find(&self, periods: &[i64]) -> ErrorRegression {
        let mut own = vec![0.0; periods.len() - 1];
        let mut weights = Array2::zeros((own.len(), self.at_points.len()));
        let mut sds = Array1::zeros(self.at_points.len());
        let mut scratch = Vec::new();
        for (k, correlations) in self.at_points.iter().enumerate() {
            sds[k] = correlations.regress(periods, &mut own, &mut scratch);
            weights.column_mut(k).assign(&ArrayView1::from(&own));
        }
        ErrorRegression { weights, sds }
    }
}

impl ErrorRegression {
    /// The row's mean error, given the first of the others'. Any further ones count as 0.
    pub fn expected(&self, errors: impl Iterator<Item = Array1<f64>>) -> Array1<f64> {
        let mut expected = Array1::zeros(self.sds.len());
        for (error, weights) in errors.zip(self.weights.rows()) {
            expected += &(error * weights);
        }
        expected
    }
}
