//! The restricted maximum likelihood estimate, to set beside lme4's.

use std::f64::consts::TAU;

use ndarray::{Array1, ArrayRef1, Axis, s};

use super::Multilevel;
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;

/// The scales that maximise the restricted likelihood, and least squares given them. No prior enters
/// it, and its standard errors take the scales as known.
#[derive(Clone, Debug, PartialEq)]
pub struct Reml {
    criterion: f64,
    coefficients: Array1<f64>,
    standard_errors: Array1<f64>,
    residual_sd: f64,
    scales: Vec<(String, f64)>,
}

impl Reml {
    /// −2 times the restricted log likelihood, as lme4 prints it.
    pub fn criterion(&self) -> f64 {
        self.criterion
    }

    /// The coefficients.
    pub fn coefficients(&self) -> Array1<f64> {
        self.coefficients.clone()
    }

    /// Their standard errors.
    pub fn standard_errors(&self) -> Array1<f64> {
        self.standard_errors.clone()
    }

    /// σ
    pub fn residual_sd(&self) -> f64 {
        self.residual_sd
    }

    /// Each sd and correlation, under its hyperparameter's name.
    pub fn scales(&self) -> &[(String, f64)] {
        &self.scales
    }
}

impl Multilevel {
    /// The estimate that lme4 gives. A σ that is known stays so.
    ///
    /// # Errors
    /// If the rows alone do not identify the coefficients.
    pub fn reml(&self) -> Result<Reml> {
        let model = &self.0.model;
        let (statistics, shared, unit) =
            (model.plain.statistics(), model.shared_columns() as isize, model.whitening.unit);
        statistics.check_full_rank()?;
        let rows = statistics.residual_rows(statistics.columns());
        // The triangle, σ in the whitening's unit, and the part of the log likelihood that varies.
        let profile = |point: &ArrayRef1<f64>| {
            let reduced = model.reduce(point)?;
            let r = linalg::cholesky(reduced.products.clone())?;
            let residual = r[[r.nrows() - 1, r.nrows() - 1]];
            let sd = if model.noise_is_known() { 1.0 } else { residual / rows.sqrt() };
            let ln = -reduced.ln_determinant
                - r.diag().slice(s![..-1]).ln().sum()
                - rows * sd.ln()
                - 0.5 * (residual / sd).powi(2);
            ln.is_finite().then_some((r, sd, ln))
        };
        let height =
            |point: &ArrayRef1<f64>| profile(point).map_or(f64::NEG_INFINITY, |found| found.2);
        let states = &self.0.integral.states;
        let start = states.iter().fold(Array1::zeros(model.parameters()), |sum, state| {
            sum + &state.point.slice(s![..model.parameters()]) * state.weight
        });
        let best = Peak::near(start, &Array1::from_elem(model.parameters(), 0.2))
            .climb(height, 0.01, 1e-9)?
            .center;
        let (r, sd, ln) = profile(&best).ok_or(Error::NotConverged { method: "REML" })?;
        model.clear_cache();
        let (center, unwhiten) = model.whitening.coefficients();
        let root = unwhiten.dot(&linalg::invert_triangular(&r.slice(s![shared..-1, shared..-1])));
        Ok(Reml {
            criterion: 2.0 * (model.whitening.ln_determinant() - ln)
                + rows * (TAU.ln() + 2.0 * unit.ln())
                - statistics.tally().ln_weights,
            coefficients: center + root.dot(&r.slice(s![shared..-1, -1])),
            standard_errors: root.map_axis(Axis(1), linalg::norm) * sd,
            residual_sd: sd * unit,
            scales: model
                .scales
                .iter()
                .flat_map(|scales| {
                    scales.names.iter().cloned().zip(scales.values(&best, sd * unit))
                })
                .collect(),
        })
    }
}
