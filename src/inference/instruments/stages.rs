//! The regressions of both stages, from one summary of the regressors, the instruments and y.
//!
//! With the columns in the order W, Z, X, y, the rows of their triangle that belong to Z hold what the
//! instruments explain of X and of y beyond W, on orthonormal axes. Two-stage least squares is the
//! regression of the one on the other. It is also least squares of y − (X − X̂)β̂ on X̂ and W, whose
//! residuals are the structural ones, so any sandwich can be had from that regression.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::Structural;
use crate::error::{Error, Result, listed};
use crate::inference::sandwich::{LeastSquares, Sandwich};
use crate::likelihood::Likelihood;
use crate::numerics::linalg::{self, Geometry, Span};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// If the instruments explain less than this share of a regressor's norm, it is rounding.
const UNMOVED: f64 = 1e-7;

/// The rows, as regressions among their columns need them.
pub(crate) struct Regressions<'a> {
    /// Of x, the instruments and y.
    pub statistics: &'a Statistics,
    /// Those of x and the instruments. An instrument may have the name of a regressor.
    pub names: Vec<String>,
    pub geometry: &'a Geometry,
    /// Gives its errors to the regression whose columns a matrix makes from those.
    pub with_errors: &'a dyn Fn(LeastSquares, &Array2<f64>) -> Result<Sandwich>,
}

pub(super) struct Stages<'a> {
    regressions: &'a Regressions<'a>,
    structural: &'a Structural,
    /// The places in the summary of W, Z, X and y.
    order: Vec<usize>,
    /// Where Z is in that order.
    instruments: Range<usize>,
    triangle: Array2<f64>,
}

impl<'a> Stages<'a> {
    /// Instruments that the others and W span add nothing, and are left out.
    pub fn new(structural: &'a Structural, regressions: &'a Regressions<'a>) -> Result<Self> {
        let all = regressions.statistics;
        let coefficients = structural.statistics.columns();
        let mut order: Vec<usize> =
            (0..coefficients).filter(|j| !structural.endogenous.contains(j)).collect();
        let exogenous = order.len();
        let mut span = Span::new(regressions.geometry);
        for &column in &order {
            span.add(column);
        }
        let (kept, spanned): (Vec<usize>, Vec<usize>) =
            (coefficients..all.columns()).partition(|&column| span.add(column).is_none());
        if kept.len() < structural.endogenous.len() {
            return Err(too_few(&regressions.names, &structural.endogenous, &kept, &spanned));
        }
        order.extend(&kept);
        order.extend(&structural.endogenous);
        order.push(all.columns());
        let triangle = linalg::triangularize(&all.root().select(Axis(1), &order));
        let instruments = exogenous..exogenous + kept.len();
        Ok(Self { regressions, structural, order, instruments, triangle })
    }

    pub fn instrument_names(&self) -> Vec<String> {
        names(&self.regressions.names, &self.order[self.instruments.clone()])
    }

    /// Where the instruments are among the columns of a [`reduced`](Self::reduced) regression.
    pub fn instruments(&self) -> Range<usize> {
        self.instruments.clone()
    }

    /// What the instruments explain of X and of y.
    pub fn explained(&self) -> ArrayView2<'_, f64> {
        self.triangle.slice(s![self.instruments(), self.instruments.end..])
    }

    /// The triangle of what they and W leave of those.
    pub fn unexplained(&self) -> ArrayView2<'_, f64> {
        self.triangle.slice(s![self.instruments.end.., self.instruments.end..])
    }

    /// An endogenous regressor's coefficients on W and Z.
    pub fn first_stage(&self, regressor: usize) -> Vec<f64> {
        let count = self.instruments.end;
        let mut coefficients = self.triangle.slice(s![..count, count + regressor]).to_vec();
        linalg::solve_triangular(&self.triangle, &mut coefficients);
        coefficients
    }

    /// The flat regression on W and Z of a sum of X and y with these weights.
    pub fn reduced(&self, weights: ArrayView1<'_, f64>) -> Result<Sandwich> {
        let (inputs, outcomes) = self.order.split_at(self.instruments.end);
        let mut map = self.empty_map(inputs.len());
        for (place, &column) in inputs.iter().enumerate() {
            map[[column, place]] = 1.0;
        }
        for (&column, &weight) in outcomes.iter().zip(weights) {
            map[[column, inputs.len()]] = weight;
        }
        self.regress(&map, Prior::flat(inputs.len())?, Likelihood::unknown_variance())
    }

    /// `None` if some sum of the endogenous regressors is not moved at all.
    pub fn two_stage(&self) -> Result<Option<Sandwich>> {
        let Structural { prior, likelihood, statistics, endogenous } = self.structural;
        let Some(slopes) = self.slopes() else { return Ok(None) };
        let outcome = statistics.columns();
        let inputs = &self.order[..self.instruments.end];
        let mut map = self.empty_map(outcome);
        for &column in &self.order[..self.instruments.start] {
            map[[column, column]] = 1.0;
        }
        map[[self.regressions.statistics.columns(), outcome]] = 1.0;
        for (regressor, (&column, slope)) in endogenous.iter().zip(slopes).enumerate() {
            map[[column, outcome]] = -slope;
            for (&input, coefficient) in inputs.iter().zip(self.first_stage(regressor)) {
                map[[input, column]] = coefficient;
                map[[input, outcome]] += slope * coefficient;
            }
        }
        self.regress(&map, prior.clone(), *likelihood).map(Some)
    }

    fn slopes(&self) -> Option<Vec<f64>> {
        let count = self.structural.endogenous.len();
        let explained = linalg::triangularize(&self.explained());
        let beyond_exogenous =
            self.triangle.slice(s![self.instruments.start.., self.instruments.end..]);
        let sizes: Array1<f64> = beyond_exogenous.map_axis(Axis(0), linalg::norm);
        if (0..count).any(|j| explained[[j, j]] <= UNMOVED * sizes[j]) {
            return None;
        }
        let mut slopes = explained.slice(s![..count, count]).to_vec();
        linalg::solve_triangular(&explained, &mut slopes);
        Some(slopes)
    }

    /// For a regression with so many coefficients.
    fn empty_map(&self, coefficients: usize) -> Array2<f64> {
        Array2::zeros((self.regressions.statistics.columns() + 1, coefficients + 1))
    }

    fn regress(
        &self,
        map: &Array2<f64>,
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
    ) -> Result<Sandwich> {
        let statistics = self.regressions.statistics.combined(map);
        let iid = Posterior::from_statistics(prior, likelihood, &statistics)?;
        (self.regressions.with_errors)(LeastSquares::new(iid)?, map)
    }
}

fn names(all: &[String], columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| all[column].clone()).collect()
}

fn too_few(all: &[String], endogenous: &[usize], kept: &[usize], spanned: &[usize]) -> Error {
    let counted = |columns: &[usize], what: &str| match columns.len() {
        0 => format!("0 {what}s"),
        1 => format!("1 {what} ({})", listed(&names(all, columns))),
        count => format!("{count} {what}s ({})", listed(&names(all, columns))),
    };
    let mut reason = format!(
        "there are too few: {} for {}",
        counted(kept, "instrument"),
        counted(endogenous, "endogenous regressor")
    );
    if !spanned.is_empty() {
        reason += &format!(
            ", not counting {}, which the other instruments, the exogenous terms or the absorbed \
             effects span",
            listed(&names(all, spanned))
        );
    }
    Error::data("the instruments", reason + "; give at least one for each")
}
