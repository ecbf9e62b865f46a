//! The other coefficients, given the endogenous slope.
//!
//! Given β, they are the least squares of y − βx on W. What the instruments explain of y − βx is then
//! all sampling error, which says something of theirs if the two are correlated. So does each row of a
//! normal prior. All those are taken as observations of jointly normal errors.

use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};

use super::Structural;
use super::reduced_form::{Contrasts, Covariances, ReducedForm, Shares};
use crate::error::{Error, Result};
use crate::numerics::linalg;

/// Two-way errors are not quite quadratic in the outcome, so the covariance at an angle may need some
/// of the mean over all angles to be one.
const PADDINGS: [f64; 4] = [1e-9, 1e-2, 1e-1, 1.0];

#[derive(Debug)]
pub(super) struct Conditional {
    pub reduced: ReducedForm,
    /// The slope's place among the coefficients.
    pub endogenous: usize,
    /// A row for each coefficient: the contrast of the reduced form that is its least squares on W alone.
    partial: Array2<f64>,
    /// The first stage's direction, and then the rows of the prior.
    observed: Functions,
    covariances: Covariances,
    targets: Array1<f64>,
}

/// Some linear functions of all the coefficients.
#[derive(Debug)]
pub(super) struct Functions {
    /// Their weights on β, and the rest of them.
    slopes: Array1<f64>,
    contrasts: Contrasts,
}

/// The observations at one β.
#[derive(Debug)]
pub(super) struct Given {
    pub slope: f64,
    shares: Shares,
    /// The triangle of their covariance, and their values over it.
    triangle: Array2<f64>,
    whitened: Vec<f64>,
}

/// Some functions, with all of them that is the same at every β.
pub(super) struct Asked {
    functions: Functions,
    own: Covariances,
    with_observed: Covariances,
}

/// Their law at one β.
pub(super) struct Normal {
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
    /// Their variances before any observation.
    pub unobserved: Array1<f64>,
}

impl Conditional {
    /// A prior that is relative to the noise is at this σ.
    pub fn new(
        structural: &Structural,
        reduced: ReducedForm,
        direction: Array1<f64>,
        noise_sd: f64,
    ) -> Self {
        let endogenous = structural.endogenous[0];
        let partial = partial_contrasts(&reduced, structural.statistics.columns(), endogenous);

        let belief = &structural.prior.belief;
        let rows = belief.rows(if belief.relative { noise_sd.recip() } else { 1.0 });
        let is_used = |&i: &usize| rows.row(i).iter().any(|&entry| entry != 0.0);
        let rows = rows.select(Axis(0), &Vec::from_iter((0..rows.nrows()).filter(is_used)));
        let after_direction = |of_prior| concatenate![Axis(0), Array1::zeros(1), of_prior];
        let of_prior = rows.slice(s![.., ..-1]).dot(&partial);
        let contrasts =
            reduced.contrasts(&concatenate![Axis(0), direction.insert_axis(Axis(0)), of_prior]);
        Self {
            covariances: contrasts.covariances(&contrasts),
            observed: Functions { slopes: after_direction(rows.column(endogenous)), contrasts },
            targets: after_direction(rows.slice(s![.., -1])),
            reduced,
            endogenous,
            partial,
        }
    }

    /// The contrasts of the reduced form behind some functions, one a row.
    pub fn reduced_weights(&self, weights: &Array2<f64>) -> Array2<f64> {
        weights.dot(&self.partial)
    }

    pub fn ask(&self, weights: &Array2<f64>) -> Asked {
        let contrasts = self.reduced.contrasts(&self.reduced_weights(weights));
        Asked {
            own: contrasts.covariances(&contrasts),
            with_observed: contrasts.covariances(&self.observed.contrasts),
            functions: Functions { slopes: weights.column(self.endogenous).to_owned(), contrasts },
        }
    }

    /// Before any observation.
    fn estimates(&self, functions: &Functions, slope: f64) -> Array1<f64> {
        let of_rest = functions.contrasts.estimates(self.reduced.angle(slope));
        of_rest * self.reduced.multiple(slope) + &functions.slopes * slope
    }

    pub fn given(&self, slope: f64) -> Result<Given> {
        let multiple = self.reduced.multiple(slope);
        let exact = Shares::at(self.reduced.angle(slope));
        for shares in PADDINGS.map(|padding| exact.padded(padding)) {
            let mut covariance = self.covariances.at(shares) * multiple * multiple;
            covariance.diag_mut().slice_mut(s![1..]).mapv_inplace(|variance| variance + 1.0);
            let Some(triangle) = linalg::cholesky(covariance) else { continue };
            let mut whitened = (self.estimates(&self.observed, slope) - &self.targets).to_vec();
            linalg::solve_transposed(&triangle, &mut whitened);
            return Ok(Given { slope, shares, triangle, whitened });
        }
        Err(Error::Overflow { what: "the posterior under weak instruments" })
    }

    /// Each function's covariance with the whitened observations.
    fn gains(&self, asked: &Asked, given: &Given) -> Array2<f64> {
        let mut gains = linalg::row_major(&self.at(&asked.with_observed, given));
        for row in linalg::entries_mut(&mut gains).chunks_exact_mut(given.whitened.len()) {
            linalg::solve_transposed(&given.triangle, row);
        }
        gains
    }

    fn at(&self, covariances: &Covariances, given: &Given) -> Array2<f64> {
        covariances.at(given.shares) * self.reduced.multiple(given.slope).powi(2)
    }

    pub fn mean(&self, asked: &Asked, given: &Given) -> Array1<f64> {
        let errors = self.gains(asked, given).dot(&aview1(&given.whitened));
        self.estimates(&asked.functions, given.slope) - errors
    }

    pub fn law(&self, asked: &Asked, given: &Given) -> Normal {
        let gains = self.gains(asked, given);
        let own = self.at(&asked.own, given);
        Normal {
            mean: self.mean(asked, given),
            unobserved: own.diag().to_owned(),
            covariance: own - gains.dot(&gains.t()),
        }
    }
}

impl Given {
    /// The prior's density at this β, with the other coefficients integrated out. It is up to a constant.
    pub fn ln_prior(&self) -> f64 {
        let of_prior = self.whitened.iter().zip(self.triangle.diag()).skip(1);
        -of_prior.map(|(miss, sd)| 0.5 * miss * miss + sd.ln()).sum::<f64>()
    }
}

/// Least squares on W alone is its own coefficients, plus the instruments' times their regression on W.
fn partial_contrasts(reduced: &ReducedForm, coefficients: usize, endogenous: usize) -> Array2<f64> {
    let triangle = linalg::triangularize(&reduced.first_stage().plain().statistics().root());
    let exogenous = coefficients - 1;
    let mut partial = Array2::zeros((coefficients, triangle.ncols() - 1));
    for (k, mut column) in partial.columns_mut().into_iter().enumerate() {
        let mut weights = triangle.slice(s![..exogenous, k]).to_vec();
        if k < exogenous {
            weights.fill(0.0);
            weights[k] = 1.0;
        } else {
            linalg::solve_triangular(&triangle, &mut weights);
        }
        weights.insert(endogenous, 0.0);
        column.assign(&Array1::from(weights));
    }
    partial
}
