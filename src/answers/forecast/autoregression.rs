//! The forecast of an autoregression whose coefficients are well known, with no draws.
//!
//! The outcome some steps ahead is linear in the errors between, and nearly so in the coefficients once
//! those are known closely enough (Schmidt 1974). It is then the prediction at one row, its gradient,
//! with a wider error.

use ndarray::{Array1, aview1};

use crate::error::Result;
use crate::formula::OwnLag;
use crate::model::Rows;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;

/// The horizon times the sd of a lag's coefficient is how uncertain its power is. Below this, taking
/// the power as straight moves an interval's ends by a few hundredths of an sd.
const MOST_CURVATURE: f64 = 0.2;

pub(crate) struct Autoregression<'a> {
    posterior: &'a Posterior<f64>,
    lags: &'a [OwnLag],
    coefficients: Array1<f64>,
}

impl<'a> Autoregression<'a> {
    pub fn new(posterior: &'a Posterior<f64>, lags: &'a [OwnLag]) -> Result<Self> {
        let coefficients = if lags.is_empty() { Array1::zeros(0) } else { posterior.mean()? };
        Ok(Self { posterior, lags, coefficients })
    }

    /// Whether the coefficients are known closely enough for so many steps.
    pub fn is_straight(&self, horizon: usize) -> Result<bool> {
        for lag in self.lags.iter().filter(|lag| (lag.distance as usize) < horizon) {
            if horizon as f64 * self.posterior.coefficient(lag.column)?.sd() > MOST_CURVATURE {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The outcome of the first of some steps, of which step k is k periods before that one. A step is one
    /// of `rows`, if anything reads it.
    pub fn forecast(&self, rows: &Rows, steps: &[Option<usize>]) -> Result<Marginal<f64>> {
        let noise_multiple = |row: usize| rows.weights().precision(row).sqrt().recip();
        if let [Some(row)] = *steps {
            let law = self.posterior.with_noise(rows.x.row(row).to_vec(), noise_multiple(row))?;
            return Ok(law.shifted(rows.offsets[row]));
        }
        let links = |step: usize| {
            let link = move |lag: &OwnLag| {
                let earlier = step + lag.distance as usize;
                steps.get(earlier)?.map(|_| (lag.column, earlier))
            };
            self.lags.iter().filter_map(link)
        };
        let with_rows = || steps.iter().enumerate().filter_map(|(step, row)| Some((step, (*row)?)));

        // How far the outcome moves with each step's.
        let mut effects = vec![0.0; steps.len()];
        effects[0] = 1.0;
        for (step, _) in with_rows() {
            for (column, earlier) in links(step) {
                effects[earlier] += self.coefficients[column] * effects[step];
            }
        }

        let mut means = vec![0.0; steps.len()];
        let mut gradient = Array1::zeros(self.coefficients.len());
        let mut x = gradient.clone();
        for (step, row) in with_rows().rev() {
            x.assign(&rows.x.row(row));
            for (column, earlier) in links(step) {
                x[column] = means[earlier];
            }
            means[step] = x.dot(&self.coefficients) + rows.offsets[row];
            gradient.scaled_add(effects[step], &x);
            effects[step] *= noise_multiple(row);
        }
        let shift = means[0] - gradient.dot(&self.coefficients);
        Ok(self
            .posterior
            .with_noise(gradient.to_vec(), linalg::norm(&aview1(&effects)))?
            .shifted(shift))
    }
}
