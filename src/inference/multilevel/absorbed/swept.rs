//! The rows with the effects swept out of them, on their way to a posterior.

use std::cell::OnceCell;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use super::factor::Factor;
use super::panel::{Panel, PanelBuilder};
use super::rank::rank;
use super::scores::SweptScores;
use super::sweep::Sweep;
use super::{Absorbed, Within};
use crate::data::BATCH_ROWS;
use crate::error::{Error, Result, check};
use crate::inference::mcmc::Tell;
use crate::inference::noise::{Errors, Family, Rows, Sandwich, Whitening};
use crate::inference::sandwich::{LeastSquares, RowCounts};
use crate::likelihood::Likelihood;
use crate::numerics::linalg;
use crate::numerics::linalg::Geometry;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// If the effects leave less than this share of a column's variation, they have absorbed it.
const ABSORBED_SHARE: f64 = 1e-8;

pub(crate) struct Swept {
    /// Its factors have the largest first.
    panel: Panel,
    /// Each factor's name and number of levels, in the order in which they were given.
    sizes: Vec<(String, usize)>,
    /// The rows that were alone in a level, and are no longer in the panel.
    singletons: usize,
    /// The rank of the indicators in the other rows.
    rank: usize,
    /// What is taken for rounding in each column, y's last, and whether it was 0 throughout.
    rounding: Vec<f64>,
    is_zero: Vec<bool>,
    statistics: Statistics,
}

impl PanelBuilder {
    /// `columns` and `factors` are their names. `tell` hears of the columns that are done.
    pub fn sweep(self, columns: Vec<String>, factors: &[&str], tell: Tell<'_>) -> Result<Swept> {
        let mut panel = self.finish();
        check::at_least_one("rows", panel.rows())?;
        let size = |(name, factor): (&&str, &Factor)| ((*name).to_owned(), factor.levels);
        let sizes = factors.iter().zip(&panel.factors).map(size).collect();
        let is_zero = panel.columns.iter().map(|column| column.iter().all(|&v| v == 0.0)).collect();
        let singletons = panel.remove_singletons();
        if panel.rows() == 0 {
            return Err(Error::TooFewRows { rows: singletons as f64, purpose: "so many effects" });
        }
        panel.factors.sort_by_key(|factor| std::cmp::Reverse(factor.levels));

        let factors: Vec<&Factor> = panel.factors.iter().collect();
        let rank = rank(&factors)?;
        let sweep = Sweep::new(&factors, panel.weights.all())?;
        let mut rounding = Vec::new();
        for (done, column) in panel.columns.iter_mut().enumerate() {
            // About its first entry, an offset costs it no digits.
            let first = column[0];
            column.iter_mut().for_each(|entry| *entry -= first);
            let weighted =
                column.iter().enumerate().map(|(i, entry)| entry * panel.weights.of(i).sqrt());
            rounding.push(ABSORBED_SHARE * linalg::norm(&weighted.collect::<Vec<_>>()));
            sweep.remove_effects(column)?;
            tell(done + 1, columns.len() + 1)?;
        }
        drop(sweep);

        let mut statistics = Statistics::new(columns.len())?.with_names(columns)?;
        for rows in panel.batches() {
            let (x, y) = panel.batch(rows.clone());
            statistics = statistics.updated(&x, &y, panel.weights.part(rows))?;
        }
        Ok(Swept { panel, sizes, singletons, rank, rounding, is_zero, statistics })
    }
}

impl Panel {
    fn batches(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows();
        (0..rows).step_by(BATCH_ROWS).map(move |start| start..rows.min(start + BATCH_ROWS))
    }

    fn batch(&self, rows: Range<usize>) -> (Array2<f64>, Array1<f64>) {
        let width = self.columns.len() - 1;
        let x =
            Array2::from_shape_fn((width, rows.len()), |(j, i)| self.columns[j][rows.start + i]);
        (x.reversed_axes(), self.columns[width][rows].iter().copied().collect())
    }

    /// Its rows as u and e, in place of its columns.
    fn take_whitened(&mut self, whitening: &Whitening) -> (Array2<f64>, Array1<f64>) {
        let mut all_u = Array2::zeros((self.rows(), self.columns.len() - 1));
        let mut all_e = Array1::zeros(self.rows());
        for rows in self.batches() {
            let (x, y) = self.batch(rows.clone());
            let (u, e) = whitening.rows(&Rows::new(&x, &y));
            let roots: Array1<f64> = rows.clone().map(|row| self.weights.of(row).sqrt()).collect();
            all_e.slice_mut(s![rows.clone()]).assign(&(e * &roots));
            all_u.slice_mut(s![rows, ..]).assign(&(u * roots.insert_axis(Axis(1))));
        }
        self.columns.clear();
        (all_u, all_e)
    }
}

impl Swept {
    pub fn geometry(&self) -> Geometry {
        Geometry::of_swept(&self.statistics, self.rounding.clone(), self.is_zero.clone())
    }

    /// With only these columns of x, which are in rising order.
    pub fn select(mut self, columns: &[usize]) -> Result<Self> {
        let outcome = self.statistics.columns();
        if columns.len() < outcome {
            let with_outcome = || columns.iter().copied().chain([outcome]);
            self.statistics = self.statistics.select(columns)?;
            self.panel.columns =
                with_outcome().map(|j| std::mem::take(&mut self.panel.columns[j])).collect();
            self.rounding = with_outcome().map(|j| self.rounding[j]).collect();
            self.is_zero = with_outcome().map(|j| self.is_zero[j]).collect();
        }
        Ok(self)
    }

    /// The prior is made from the swept rows.
    pub fn fit(
        mut self,
        prior: impl Fn(&Statistics) -> Result<Prior<f64>>,
        likelihood: Likelihood<f64>,
        errors: &Errors,
    ) -> Result<Absorbed> {
        self.check_something_is_left(likelihood)?;
        self.statistics.spend_rows(self.rank)?;
        let plain =
            Posterior::from_statistics(prior(&self.statistics)?, likelihood, &self.statistics)?;
        plain.solution()?;
        let within = match errors.family {
            Family::Normal => Within::Exact(Box::new(plain)),
            _ => Within::Sandwich(self.sandwich(plain, errors)?),
        };
        Ok(Absorbed { within, factors: self.sizes, rank: self.rank + self.singletons })
    }

    fn check_something_is_left(&self, likelihood: Likelihood<f64>) -> Result<()> {
        let pivots = linalg::triangularize(&self.statistics.root()).into_diag();
        match (0..pivots.len()).find(|&j| pivots[j] <= self.rounding[j]) {
            Some(j) if j < self.statistics.columns() => Err(Error::data(
                &self.statistics.headings()[j],
                "the effects absorb it, alone or with the terms before it; drop it",
            )),
            Some(_) if likelihood == Likelihood::unknown_variance() => Err(Error::PerfectFit),
            _ => Ok(()),
        }
    }

    fn sandwich(&mut self, plain: Posterior<f64>, errors: &Errors) -> Result<Sandwich> {
        let residual = self.statistics.residual_rows(self.statistics.columns());
        let counts = RowCounts {
            all: self.statistics.rows() + self.rank as f64,
            residual,
            residual_in_clusters: residual + self.nested_effects()? as f64,
        };
        let fit = LeastSquares::new(plain)?;
        let (u, e) = self.panel.take_whitened(&fit.whitening);
        let Panel { factors, keys, weights, .. } = &self.panel;
        let scores = SweptScores {
            u,
            e,
            factors,
            rank: self.rank,
            weights,
            keys,
            counts,
            sweep: OnceCell::new(),
        };
        fit.with_errors(errors, &scores)
    }

    /// The independent effects that are nested in some clusters, but for the one that stands for
    /// the intercept. Stata and fixest do not count those against the rows.
    fn nested_effects(&self) -> Result<usize> {
        let Panel { factors, keys, .. } = &self.panel;
        let is_nested = |factor: &&Factor| keys.clusters.iter().any(|own| factor.is_nested_in(own));
        let nested: Vec<&Factor> = factors.iter().filter(is_nested).collect();
        let nested_rank = if nested.len() == factors.len() { self.rank } else { rank(&nested)? };
        Ok(nested_rank.saturating_sub(1))
    }
}
