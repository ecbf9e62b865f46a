//! The rows that an error law has to keep, and their cross-products at any working weights.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayRef1, aview1, s};

use crate::error::{Error, Result};
use crate::inference::gaussian::{Solver, SolverRows, Spread};
use crate::inference::layout::Layout;
use crate::inference::summary::{Coded, Products, RowSummary};
use crate::model::{Rows, Shape};
use crate::numerics::linalg;

/// Residuals below this share of the outcomes' median size are rounding.
const ROUNDING: f64 = 1e-15;

/// σ has piled up at 0 if it is under so many times that rounding.
const PILED_UP: f64 = 100.0;

/// No row's precision goes above e to this power times σ's.
const MAX_LN_PRECISION: f64 = 600.0;

/// The rows in a solver's terms.
#[derive(Clone)]
pub(crate) struct WorkingRows {
    /// The whitened dense columns, one a row; and, if there are groups, the same row by row.
    columns: Array2<f64>,
    by_row: Array2<f64>,
    coded: Coded,
    precisions: Vec<f64>,
    pub(super) counts: Option<Vec<f64>>,
    /// The sum of the counts.
    pub rows: f64,
    pub spread: Spread,
    /// Below this σ, the residuals are rounding.
    pub(super) floor: f64,
}

impl WorkingRows {
    pub fn new(solver: &Solver, summary: &RowSummary, rows: &Rows) -> Result<Self> {
        let layout = &solver.layout;
        let SolverRows { coded, dense: by_row } =
            SolverRows::new(layout, &solver.whitening, summary, rows)?;
        let weights = rows.weights();
        let counts = Array1::from_shape_fn(rows.len(), |i| weights.count(i));

        let size = |i: usize| rows.y[i].abs() * weights.precision(i).sqrt();
        let mut sizes: Vec<f64> = (0..rows.len()).map(size).filter(|&size| size > 0.0).collect();
        sizes.sort_by(f64::total_cmp);
        Ok(Self {
            columns: linalg::row_major(&by_row.t()),
            by_row: if layout.grouped.is_empty() { Array2::zeros((0, 0)) } else { by_row },
            coded,
            precisions: (0..rows.len()).map(|i| weights.precision(i)).collect(),
            counts: rows.counts.as_ref().map(|counts| counts.to_vec()),
            rows: counts.sum(),
            spread: Spread::new(layout, rows)?,
            floor: ROUNDING * sizes.get(sizes.len() / 2).unwrap_or(&solver.whitening.unit),
        })
    }

    pub fn len(&self) -> usize {
        self.precisions.len()
    }

    pub fn check_noise_is_left(&self, noise_sd: f64) -> Result<()> {
        if noise_sd >= PILED_UP * self.floor {
            return Ok(());
        }
        Err(Error::Improper {
            reason: "most of the rows are fitted exactly, so the posterior of σ piles up at 0; use \
                     Errors::robust, or Likelihood::inverse_gamma with a positive scale",
        })
    }

    pub fn count(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1.0, |counts| counts[row])
    }

    /// Whitened, as the unknowns are.
    pub fn residuals(&self, layout: &Layout, unknowns: &[f64]) -> Vec<f64> {
        let dense = unknowns[layout.effects()..].iter().map(|unknown| -unknown).chain([1.0]);
        let (mut residuals, _) = linalg::combine_rows(&Array1::from_iter(dense), &self.columns)
            .into_raw_vec_and_offset();
        for (t, placed) in layout.grouped.iter().enumerate() {
            let effects = &unknowns[placed.unknowns.clone()];
            linalg::subtract_gathered(
                &mut residuals, &self.coded.levels[t], &self.coded.columns[t], effects,
            );
        }
        residuals
    }

    /// Each row's σ²/σᵢ².
    pub fn precisions_at(&self, rotated: &ArrayRef1<f64>) -> Cow<'_, [f64]> {
        if rotated.is_empty() {
            return Cow::Borrowed(&self.precisions);
        }
        let ln_scales = linalg::combine_rows(rotated, &self.spread.columns);
        let of_row =
            |(ln, precision): (&f64, &f64)| precision * (-2.0 * ln).min(MAX_LN_PRECISION).exp();
        ln_scales.iter().zip(&self.precisions).map(of_row).collect()
    }

    /// The squares of the residuals, each times its row's σ²/σᵢ².
    pub fn squares(&self, mut residuals: Vec<f64>, rotated: &ArrayRef1<f64>) -> Vec<f64> {
        for (residual, precision) in residuals.iter_mut().zip(&*self.precisions_at(rotated)) {
            *residual = residual.powi(2) * precision;
        }
        residuals
    }

    /// ln p(y | all), but for the rows' own precisions. The spread's logarithms sum to 0.
    pub fn ln_likelihood(&self, squares: &[f64], nu: f64, noise_sd: f64, unit: f64) -> f64 {
        let precision = (unit / noise_sd).powi(2);
        Shape::ln_likelihood(nu, squares, precision, self.counts.as_deref(), self.rows)
            - self.rows * noise_sd.ln()
    }

    /// The log prior density of the spread's slopes, in the caller's units, and of ν's parameter.
    pub fn ln_prior(&self, layout: &Layout, point: &[f64]) -> f64 {
        let of_spread = self.spread.ln_prior(layout, point);
        of_spread + layout.nu_parameter().map_or(0.0, |k| Shape::ln_prior(point[k]))
    }

    /// Each row's weight under normal errors at this θ.
    pub fn normal_weights(&self, layout: &Layout, point: &[f64]) -> Vec<f64> {
        let mut weights = self.precisions_at(&self.spread.slopes(layout, point)).into_owned();
        for (weight, count) in weights.iter_mut().zip(self.counts.iter().flatten()) {
            *weight *= count;
        }
        weights
    }

    /// The same rows, with these whitened amounts added to the outcome.
    pub fn with_outcome_moved(&self, changes: &[f64]) -> Self {
        let mut moved = self.clone();
        moved.columns.slice_mut(s![-1, ..]).scaled_add(1.0, &aview1(changes));
        if !moved.by_row.is_empty() {
            moved.by_row.slice_mut(s![.., -1]).scaled_add(1.0, &aview1(changes));
        }
        moved
    }

    /// Makes `products`, which are of these rows, those at other weights.
    pub fn weigh(&self, products: &mut Products, weights: &[f64]) {
        products.clear();
        if !self.by_row.is_empty() {
            products.add_groups(&self.coded, &self.by_row, weights);
        }
        products.dense = linalg::weighted_gram(&self.columns, weights);
    }
}
