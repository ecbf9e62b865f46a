//! Predictions with one more error in the mean response, as an absorbed effect has.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;

use super::RowLaws;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;

/// The sd of each row's error, as a multiple of the noise's.
pub(crate) trait Multiples: Debug + Send + Sync {
    fn of_row(&self, row: usize) -> f64;
}

#[derive(Debug)]
pub(super) struct Added {
    pub laws: Arc<dyn RowLaws>,
    pub multiples: Arc<dyn Multiples>,
}

impl RowLaws for Added {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        let sds = self.laws.latent_sds();
        let each = sds.iter().zip(self.noise_sds().into_iter().cycle()).enumerate();
        let widened = |(row, (sd, noise)): (usize, (&f64, f64))| {
            sd.hypot(linalg::times(noise, self.multiples.of_row(row)))
        };
        each.map(widened).collect()
    }

    fn noise_sds(&self) -> Vec<f64> {
        self.laws.noise_sds()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.laws.marginal(row, mean, noise_multiple.hypot(self.multiples.of_row(row)))
    }
}
