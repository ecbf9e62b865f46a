//! The rows with the effects swept out of them, on their way to a posterior.

use std::sync::Arc;

use ndarray::{Array2, Axis, aview1};

use super::Absorption;
use super::cells::Cells;
use super::effects::AbsorbedEffects;
use super::factor::{Factor, starts};
use super::panel::Panel;
use super::rank::rank;
use super::sandwich_rows::SandwichRows;
use super::slopes::Triangles;
use super::sweep::sweep_columns;
use crate::data::Levels;
use crate::error::{Error, Result, check};
use crate::inference::sampling::Report;
use crate::inference::sandwich::{LeastSquares, Sandwich};
use crate::likelihood::Likelihood;
use crate::model::{CoefficientPrior, Errors, Model, Passes, Rows, Term};
use crate::numerics::linalg::{self, Geometry};
use crate::posterior::Posterior;
use crate::statistics::Statistics;

/// If the effects leave less than this share of a column's variation, they have absorbed it.
const ABSORBED_SHARE: f64 = 1e-8;

pub(crate) struct Swept {
    panel: Panel,
    names: Vec<String>,
    rank: usize,
    triangles: Vec<Triangles>,
    /// The effects of each of the panel's columns.
    fits: Vec<Vec<f64>>,
    /// What is taken for rounding in each column of x and in y, and whether it was 0 throughout.
    rounding: Vec<f64>,
    is_zero: Vec<bool>,
    instruments_rounding: Vec<f64>,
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
        let weights = panel.weights.all();
        let triangles = panel.factors.iter_mut().map(|own| own.orthogonalize(weights)).collect();
        let is_zero = panel.columns[panel.smooths..]
            .iter()
            .map(|column| column.iter().all(|&v| v == 0.0))
            .collect();
        let own_columns = panel.columns.len();
        panel.columns.append(&mut panel.instruments);
        let Removed { rank, mut fits, mut rounding } = panel.remove_effects(report)?;
        panel.instruments = panel.columns.split_off(own_columns);
        fits.truncate(own_columns);

        let absorbed = model.terms.iter().filter(|term| term.is_absorbed());
        Ok(Self {
            names: absorbed.map(Term::name_with_slopes).collect(),
            instruments_rounding: rounding.split_off(own_columns),
            rounding: rounding.split_off(panel.smooths),
            statistics: panel.summarized(empty.clone(), &[])?,
            rows: None,
            panel,
            rank,
            triangles,
            fits,
            is_zero,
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
            effects: Some(Arc::new(AbsorbedEffects::new(
                levels,
                self.rank,
                self.triangles.clone(),
                fits,
                rows,
            ))),
        }
    }

    /// `iid` is the posterior of the swept rows.
    pub fn sandwich(self, iid: Posterior<f64>, errors: &Errors) -> Result<Sandwich> {
        let mut rows = SandwichRows::new(self.panel, self.rank, Some(errors));
        let fit = LeastSquares::new(iid)?;
        let whitened = rows.whitened(&fit.whitening, None);
        rows.panel.columns.clear();
        rows.sandwich(fit, whitened, errors)
    }

    /// The rows with their instruments after x. `empty` names all those columns.
    pub fn with_instruments(
        self,
        empty: Statistics,
        errors: Option<&Errors>,
    ) -> Result<SweptStages> {
        let mut statistics = self.panel.summarized(empty, &self.panel.instruments)?;
        statistics.spend_rows(self.rank)?;
        let of_x = &self.rounding[..self.statistics.columns()];
        let rounding = [of_x, &self.instruments_rounding].concat();
        let geometry = Geometry::of_swept(&statistics, rounding, vec![false; statistics.columns()]);
        let rows = SandwichRows::new(self.panel, self.rank, errors);
        Ok(SweptStages { statistics, geometry, rows })
    }
}

/// Swept rows, from which any regression among x, the instruments and y can have its sandwich.
pub(crate) struct SweptStages {
    /// It counts fewer rows by the rank.
    pub statistics: Statistics,
    pub geometry: Geometry,
    rows: SandwichRows,
}

impl SweptStages {
    pub fn sandwich(
        &self,
        fit: LeastSquares,
        map: &Array2<f64>,
        errors: &Errors,
    ) -> Result<Sandwich> {
        let whitened = self.rows.whitened(&fit.whitening, Some(map));
        self.rows.sandwich(fit, whitened, errors)
    }
}

/// What sweeping has found.
struct Removed {
    rank: usize,
    /// For each column: its effects, and what is taken for rounding in it.
    fits: Vec<Vec<f64>>,
    rounding: Vec<f64>,
}

impl Panel {
    fn remove_effects(&mut self, report: Report<'_>) -> Result<Removed> {
        let weights = self.weights.all();
        let mut order: Vec<usize> = (0..self.factors.len()).collect();
        order.sort_by_key(|&k| std::cmp::Reverse(self.factors[k].effects()));
        let largest_first: Vec<&Factor> = order.iter().map(|&k| &self.factors[k]).collect();
        let sorted_starts = starts(&largest_first);
        let of_sorted = |sorted: usize| sorted_starts[sorted]..sorted_starts[sorted + 1];

        let mut rounding = Vec::new();
        let mut firsts = Vec::new();
        for column in self.columns.iter_mut() {
            // About its first entry, an offset costs it no digits.
            let first = column[0];
            for entry in column.iter_mut() {
                *entry -= first;
            }
            firsts.push(first);
            rounding.push(ABSORBED_SHARE * linalg::weighted_norm(column, weights));
        }
        let found = sweep_columns(&largest_first, weights, &mut self.columns, report)?;

        let with_intercept = largest_first.iter().position(|own| own.has_intercept).unwrap_or(0);
        let mut fits = Vec::new();
        for (mut effects, first) in found.into_iter().zip(firsts) {
            let own = effects[of_sorted(with_intercept)].iter_mut();
            for intercept in own.step_by(largest_first[with_intercept].size()) {
                *intercept += first;
            }
            let of_factor =
                |k: usize| &effects[of_sorted(order.iter().position(|&own| own == k).unwrap_or(0))];
            fits.push((0..order.len()).flat_map(of_factor).copied().collect());
        }
        Ok(Removed { rank: rank(&largest_first, weights)?, fits, rounding })
    }

    /// Of x with these columns after it, and y.
    fn summarized(&self, mut statistics: Statistics, more: &[Vec<f64>]) -> Result<Statistics> {
        let mut tally = self.tally;
        for batch in self.batches() {
            let (x, y) = self.batch(batch.clone(), more);
            let weights = self.weights.all().map(|all| aview1(&all[batch]));
            let rows = linalg::RowViews { x: x.view(), y: y.view(), weights };
            // The first batch brings the tally of them all.
            statistics = statistics.with_rows(rows, std::mem::take(&mut tally))?;
        }
        Ok(statistics)
    }
}
