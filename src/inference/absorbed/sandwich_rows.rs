//! Swept rows, as a sandwich takes them.

use std::cell::OnceCell;

use ndarray::{Array2, Axis, aview1};

use super::panel::Panel;
use super::scores::SweptScores;
use crate::error::{Error, Result};
use crate::inference::gaussian::{WhitenedRows, Whitening};
use crate::inference::sandwich::{LeastSquares, RowCounts, Sandwich, combined};
use crate::model::Errors;
use crate::numerics::linalg;

pub(super) struct SandwichRows {
    /// It has no singletons, and its largest factor is first.
    pub panel: Panel,
    rank: usize,
}

impl SandwichRows {
    /// With no errors the rows will not be read, and stay as they are.
    pub fn new(mut panel: Panel, mut rank: usize, errors: Option<&Errors>) -> Self {
        if let Some(errors) = errors {
            rank -= panel.remove_singletons();
            if !errors.stata {
                panel.gather_clusters();
            }
            panel.factors.sort_by_key(|factor| std::cmp::Reverse(factor.effects()));
        }
        Self { panel, rank }
    }

    /// Of x and y, or else of the columns that `map` makes from x, the instruments and y.
    pub fn whitened(&self, whitening: &Whitening, map: Option<&Array2<f64>>) -> WhitenedRows {
        let panel = &self.panel;
        let mut all_u = Vec::with_capacity(panel.rows() * whitening.columns());
        let mut all_e = Vec::with_capacity(panel.rows());
        for rows in panel.batches() {
            let (x, y) = panel.batch(rows.clone(), &panel.instruments);
            let (x, y) = match map {
                Some(map) => combined(&x, &y, map),
                None => (x, y),
            };
            let WhitenedRows { mut u, mut e } = whitening.rows(&x, &y);
            if let Some(weights) = panel.weights.all() {
                let roots = aview1(&weights[rows]).sqrt();
                e *= &roots;
                u *= &roots.insert_axis(Axis(1));
            }
            all_u.extend_from_slice(linalg::entries(&u));
            all_e.extend(e.to_vec());
        }
        let u = Array2::from_shape_vec((all_e.len(), whitening.columns()), all_u);
        WhitenedRows { u: u.expect("every row is whole"), e: all_e.into() }
    }

    pub fn sandwich(
        &self,
        fit: LeastSquares,
        WhitenedRows { u, e }: WhitenedRows,
        errors: &Errors,
    ) -> Result<Sandwich> {
        let counts = self.counts(&fit, errors)?;
        let Panel { factors, keys, weights, .. } = &self.panel;
        let rank = self.rank;
        let sweep = OnceCell::new();
        fit.with_errors(errors, &SweptScores { u, e, factors, rank, weights, keys, counts, sweep })
    }

    fn counts(&self, fit: &LeastSquares, errors: &Errors) -> Result<RowCounts> {
        let statistics = fit.statistics();
        let all = statistics.rows() + self.rank as f64;
        let mut residual = statistics.residual_rows(statistics.columns());
        if errors.stata {
            residual += self.rank as f64 - self.counted_effects() as f64;
        }
        let residual_in_clusters = residual + self.nested_effects() as f64;
        if residual_in_clusters <= 0.0 {
            return Err(Error::too_few_rows(all, "Stata's correction with so many effects"));
        }
        Ok(RowCounts { all, residual, residual_in_clusters })
    }

    /// As fixest counts them: all, but one for each intercept after the first.
    fn counted_effects(&self) -> usize {
        let factors = &self.panel.factors;
        let intercepts = factors.iter().filter(|factor| factor.has_intercept).count();
        factors.iter().map(|factor| factor.effects()).sum::<usize>() + 1 - intercepts
    }

    /// Those of them that it does not count against the rows: the intercepts of each factor that is
    /// nested in some clusters, but for one.
    fn nested_effects(&self) -> usize {
        let Panel { factors, keys, .. } = &self.panel;
        let with_intercepts = factors.iter().filter(|factor| factor.has_intercept);
        let nested = with_intercepts
            .filter(|factor| keys.clusters.iter().any(|own| factor.is_nested_in(own)));
        nested.map(|factor| factor.levels.saturating_sub(1)).sum()
    }
}
