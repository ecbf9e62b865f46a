//! The rows with the effects swept out of them, on their way to a posterior.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, aview1};

use super::Absorption;
use super::cells::Cells;
use super::effects::AbsorbedEffects;
use super::factor::{Factor, starts};
use super::panel::Panel;
use super::rank::rank;
use super::scores::SweptScores;
use super::sweep::sweep_columns;
use crate::data::{BATCH_ROWS, Levels};
use crate::error::{Error, Result, check};
use crate::inference::gaussian::{WhitenedRows, Whitening};
use crate::inference::sampling::Report;
use crate::inference::sandwich::{LeastSquares, RowCounts, Sandwich};
use crate::likelihood::Likelihood;
use crate::model::{CoefficientPrior, Errors, Model, Passes, Rows};
use crate::numerics::linalg::{self, Geometry};
use crate::posterior::Posterior;
use crate::statistics::Statistics;

/// If the effects leave less than this share of a column's variation, they have absorbed it.
const ABSORBED_SHARE: f64 = 1e-8;

pub(crate) struct Swept {
    panel: Panel,
    names: Vec<String>,
    rank: usize,
    /// The effects of each of the panel's columns.
    fits: Vec<Vec<f64>>,
    /// What is taken for rounding in each column of x and in y, and whether it was 0 throughout.
    rounding: Vec<f64>,
    is_zero: Vec<bool>,
    /// It counts all the rows.
    pub statistics: Statistics,
    /// The rows as they were given, if the model needs them.
    pub rows: Option<Rows>,
}

impl Swept {
    /// `empty` names the columns of x. `report` hears of the columns that are done.
    pub fn read(
        model: &Model,
        empty: &Statistics,
        passes: Passes<'_>,
        report: Report<'_>,
    ) -> Result<Self> {
        let mut panel = Panel::new(model, empty.columns());
        let rows = if model.needs_rows() { Some(Rows::collect(passes)?) } else { None };
        match &rows {
            Some(rows) => panel.add(rows, &model.terms)?,
            None => passes(&mut |rows| panel.add(rows, &model.terms))?,
        }
        Ok(Self { rows, ..Self::of(panel, model, empty, report)? })
    }

    /// With more rows than an earlier sweep had. Its rows are stood for by their fits, and by the
    /// triangle of what those left, which no effects can change.
    pub fn resume(
        model: &Model,
        effects: &AbsorbedEffects,
        earlier: &Statistics,
        passes: Passes<'_>,
        report: Report<'_>,
    ) -> Result<Self> {
        let mut panel = Panel::of_fits(model, effects);
        passes(&mut |rows| panel.add(rows, &model.terms))?;
        panel.tally.rows += effects.rank as f64;
        let mut swept = Self::of(panel, model, &earlier.emptied(), report)?;
        swept.statistics.merge(earlier)?;
        Ok(swept)
    }

    fn of(mut panel: Panel, model: &Model, empty: &Statistics, report: Report<'_>) -> Result<Self> {
        check::at_least_one("rows", panel.rows())?;
        panel.columns.iter_mut().for_each(Vec::shrink_to_fit);
        let mut order: Vec<usize> = (0..panel.factors.len()).collect();
        order.sort_by_key(|&k| std::cmp::Reverse(panel.factors[k].levels));
        let largest_first: Vec<&Factor> = order.iter().map(|&k| &panel.factors[k]).collect();
        let rank = rank(&largest_first)?;
        let sorted_starts = starts(&largest_first);

        let is_zero = panel.columns[panel.smooths..]
            .iter()
            .map(|column| column.iter().all(|&v| v == 0.0))
            .collect();
        let mut rounding = Vec::new();
        let mut firsts = Vec::new();
        for column in panel.columns.iter_mut() {
            // About its first entry, an offset costs it no digits.
            let first = column[0];
            for entry in column.iter_mut() {
                *entry -= first;
            }
            firsts.push(first);
            rounding.push(ABSORBED_SHARE * linalg::weighted_norm(column, panel.weights.all()));
        }
        let found = sweep_columns(&largest_first, panel.weights.all(), &mut panel.columns, report)?;
        let mut fits = Vec::new();
        for (mut effects, first) in found.into_iter().zip(firsts) {
            for effect in effects[..sorted_starts[1]].iter_mut() {
                *effect += first;
            }
            let of_factor = |k: usize| {
                let sorted = order.iter().position(|&own| own == k).unwrap_or(0);
                &effects[sorted_starts[sorted]..sorted_starts[sorted + 1]]
            };
            fits.push((0..order.len()).flat_map(of_factor).copied().collect());
        }

        let mut statistics = empty.clone();
        let mut tally = panel.tally;
        for batch in panel.batches() {
            let (x, y) = panel.batch(batch.clone());
            let weights = panel.weights.all().map(|all| aview1(&all[batch]));
            let rows = linalg::RowViews { x: x.view(), y: y.view(), weights };
            // The first batch brings the tally of them all.
            statistics = statistics.with_rows(rows, std::mem::take(&mut tally))?;
        }
        let absorbed = model.terms.iter().filter(|term| term.is_absorbed());
        Ok(Self {
            names: absorbed.map(|term| term.name.clone()).collect(),
            rounding: rounding.split_off(panel.smooths),
            rows: None,
            panel,
            rank,
            fits,
            is_zero,
            statistics,
        })
    }

    /// The names of a factor's levels.
    pub fn level_names(&self, factor: usize) -> &[String] {
        self.panel.levels[factor].levels.names()
    }

    pub fn geometry(&self) -> Geometry {
        Geometry::of_swept(&self.statistics, self.rounding.clone(), self.is_zero.clone())
    }

    /// With only these columns of x, which are in rising order.
    pub fn select(mut self, columns: &[usize]) -> Result<Self> {
        let outcome = self.statistics.columns();
        if columns.len() < outcome {
            let smooths = self.panel.smooths;
            let with_outcome = || columns.iter().copied().chain([outcome]);
            let take = |all: &mut Vec<Vec<f64>>| {
                let kept = (0..smooths).chain(with_outcome().map(|j| smooths + j));
                *all = kept.map(|j| std::mem::take(&mut all[j])).collect();
            };
            take(&mut self.panel.columns);
            take(&mut self.fits);
            self.statistics = self.statistics.select(columns)?;
            self.rounding = with_outcome().map(|j| self.rounding[j]).collect();
            self.is_zero = with_outcome().map(|j| self.is_zero[j]).collect();
            for rows in self.rows.iter_mut() {
                rows.x = rows.x.select(Axis(1), columns);
            }
        }
        Ok(self)
    }

    /// The summary of the swept rows, which counts fewer by the rank.
    pub fn spent_statistics(&self, model: &Model) -> Result<Statistics> {
        let mut statistics = self.statistics.clone();
        statistics.spend_rows(self.rank)?;
        let root = statistics.root();
        // A prior that shrinks or selects can part columns that are only collinear.
        let left = match model.coefficients {
            CoefficientPrior::Normal(_) => linalg::triangularize(&root).into_diag(),
            _ => root.map_axis(Axis(0), linalg::norm),
        };
        match (0..left.len()).find(|&j| left[j] <= self.rounding[j]) {
            Some(j) if j < statistics.columns() => Err(Error::data(
                &statistics.headings()[j],
                "the effects absorb it, alone or with the terms before it; drop it",
            )),
            Some(_) if model.likelihood == Likelihood::unknown_variance() => Err(Error::PerfectFit),
            _ => Ok(statistics),
        }
    }

    /// Unless they `stay`, the rows' levels are taken from the panel.
    pub fn absorption(&mut self, stay: bool) -> Absorption {
        let Panel { factors, levels, weights, .. } = &mut self.panel;
        let levels: Vec<Arc<Levels>> =
            levels.iter().take(factors.len()).map(|known| known.levels.clone()).collect();
        let rows = Cells {
            factors: if stay { factors.clone() } else { std::mem::take(factors) },
            weights: weights.all().unwrap_or_default().to_vec(),
        };
        let fits =
            Array2::from_shape_fn((self.fits[0].len(), self.fits.len()), |(k, j)| self.fits[j][k]);
        let sizes = levels.iter().map(|levels| levels.names().len());
        Absorption {
            factors: self.names.iter().cloned().zip(sizes).collect(),
            rank: self.rank,
            effects: Some(Arc::new(AbsorbedEffects::new(levels, self.rank, fits, rows))),
        }
    }

    /// `iid` is the posterior of the swept rows.
    pub fn sandwich(mut self, iid: Posterior<f64>, errors: &Errors) -> Result<Sandwich> {
        let rank = self.rank - self.panel.remove_singletons();
        if !errors.stata {
            self.panel.gather_clusters();
        }
        self.panel.factors.sort_by_key(|factor| std::cmp::Reverse(factor.levels));
        let statistics = iid.statistics();
        let residual = statistics.residual_rows(statistics.columns());
        let counts = RowCounts {
            all: statistics.rows() + rank as f64,
            residual,
            residual_in_clusters: residual + self.panel.nested_effects(rank)? as f64,
        };
        let fit = LeastSquares::new(iid)?;
        let WhitenedRows { u, e } = self.panel.take_whitened(&fit.whitening);
        let Panel { factors, keys, weights, .. } = &self.panel;
        fit.with_errors(
            errors,
            &SweptScores { u, e, factors, rank, weights, keys, counts, sweep: OnceCell::new() },
        )
    }
}

impl Panel {
    fn batches(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows();
        (0..rows).step_by(BATCH_ROWS).map(move |start| start..rows.min(start + BATCH_ROWS))
    }

    /// Of x and y.
    fn batch(&self, rows: Range<usize>) -> (Array2<f64>, Array1<f64>) {
        let (y, x) = self.columns[self.smooths..].split_last().expect("y is there");
        let parts: Vec<_> =
            x.iter().map(|column| aview1(&column[rows.clone()]).insert_axis(Axis(1))).collect();
        (linalg::side_by_side(rows.len(), &parts), y[rows].to_vec().into())
    }

    /// Its rows as u and e, in place of its columns.
    fn take_whitened(&mut self, whitening: &Whitening) -> WhitenedRows {
        let mut all_u = Vec::with_capacity(self.rows() * whitening.columns());
        let mut all_e = Vec::with_capacity(self.rows());
        for rows in self.batches() {
            let (x, y) = self.batch(rows.clone());
            let WhitenedRows { mut u, mut e } = whitening.rows(&x, &y);
            if let Some(weights) = self.weights.all() {
                let roots = aview1(&weights[rows]).sqrt();
                e *= &roots;
                u *= &roots.insert_axis(Axis(1));
            }
            all_u.extend_from_slice(linalg::entries(&u));
            all_e.extend(e.to_vec());
        }
        self.columns.clear();
        let u = Array2::from_shape_vec((all_e.len(), whitening.columns()), all_u);
        WhitenedRows { u: u.expect("every row is whole"), e: all_e.into() }
    }

    /// The independent effects that are nested in some clusters, but for the one that stands for
    /// the intercept. Stata and fixest do not count those against the rows.
    fn nested_effects(&self, rank_of_all: usize) -> Result<usize> {
        let is_nested =
            |factor: &&Factor| self.keys.clusters.iter().any(|own| factor.is_nested_in(own));
        let nested: Vec<&Factor> = self.factors.iter().filter(is_nested).collect();
        let nested_rank =
            if nested.len() == self.factors.len() { rank_of_all } else { rank(&nested)? };
        Ok(nested_rank.saturating_sub(1))
    }
}
