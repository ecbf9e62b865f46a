//! Predictions of an outcome that was fitted as its logarithm or its root, on its own scale.
//!
//! The inverse rises, so a new observation's quantiles are the inverse of the model's. The mean outcome
//! is more than the inverse of the mean response, by what a smearing estimate says.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Predictive, RowLaws};
use crate::numerics::marginal::{Inverse, Marginal};

/// A row's mean outcome, before any shift.
#[derive(Debug)]
pub(crate) struct SmearedRow {
    pub mean: f64,
    /// The same if its groups' effects are at their posterior means, which for a new group are 0.
    pub in_own_group: f64,
    /// The sd of the estimate on the model's scale, as a multiple of the row's noise.
    pub error_in_noise: f64,
}

#[derive(Debug)]
struct SmearedRows {
    model: Predictive<f64>,
    inverse: Inverse,
    rows: Vec<SmearedRow>,
    /// The sds of the mean outcome and of the noise on the model's scale.
    latent_sds: Vec<f64>,
    noise_sds: Vec<f64>,
}

impl Predictive<f64> {
    pub(crate) fn smeared(self, inverse: Inverse, shift: f64, rows: Vec<SmearedRow>) -> Self {
        let noise_sds: Vec<f64> = self.noise_sds().into_iter().cycle().take(rows.len()).collect();
        let mut latent_sds = self.laws.latent_sds().into_owned();
        for ((sd, noise_sd), row) in latent_sds.iter_mut().zip(&noise_sds).zip(&rows) {
            *sd = sd.hypot(crate::numerics::linalg::times(*noise_sd, row.error_in_noise));
        }
        let means = rows.iter().map(|row| row.mean + shift).collect();
        Self::new(
            means,
            Arc::new(SmearedRows { model: self, inverse, rows, latent_sds, noise_sds }),
        )
    }
}

impl SmearedRows {
    /// That of the inverse of a normal with this sd, whose own mean is the row's.
    fn sd(&self, row: usize, sd: f64) -> f64 {
        match self.inverse {
            Inverse::Exp { rate } => self.rows[row].mean * (rate * sd).powi(2).exp_m1().sqrt(),
            Inverse::Square => {
                sd * (2.0 * self.model.mean[row]).hypot(std::f64::consts::SQRT_2 * sd)
            }
        }
    }
}

impl RowLaws for SmearedRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        self.latent_sds.iter().enumerate().map(|(row, &sd)| self.sd(row, sd)).collect()
    }

    fn noise_sds(&self) -> Vec<f64> {
        let beyond_latent = |row: usize| {
            let latent = self.latent_sds[row];
            let whole = self.sd(row, latent.hypot(self.noise_sds[row]));
            if whole.is_finite() {
                (whole.powi(2) - self.sd(row, latent).powi(2)).sqrt()
            } else {
                whole
            }
        };
        (0..self.rows.len()).map(beyond_latent).collect()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let own = &self.rows[row];
        let on_model_scale = if noise_multiple > 0.0 {
            self.model.laws.marginal(row, self.model.mean[row], noise_multiple)
        } else {
            self.model.laws.marginal(
                row,
                self.inverse.argument(own.in_own_group),
                own.error_in_noise,
            )
        };
        let noise_sd = crate::numerics::linalg::times(noise_multiple, self.noise_sds[row]);
        let sd = self.sd(row, self.latent_sds[row].hypot(noise_sd));
        on_model_scale.transformed(self.inverse, own.mean, sd).shifted(mean - own.mean)
    }
}
