//! Predictions averaged over the values of a hyperparameter.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, aview1};

use super::{Predictive, RowLaws};
use crate::numerics::marginal::{Marginal, blend};

#[derive(Debug)]
struct BlendedRows {
    parts: Vec<(f64, Predictive<f64>)>,
    mean: Array1<f64>,
}

impl Predictive<f64> {
    /// The mixture of predictions at the same rows, with positive weights that sum to 1.
    pub(crate) fn blend(mut parts: Vec<(f64, Self)>) -> Self {
        if parts.len() == 1 {
            let (_, only) = parts.remove(0);
            return only;
        }
        // Taken about one of them, so that a large common part costs no digits.
        let (_, first) = &parts[0];
        let first = first.mean();
        let mut mean = first.clone();
        for (weight, part) in &parts {
            mean += &((part.mean() - &first) * *weight);
        }
        Self::new(mean.to_vec(), Arc::new(BlendedRows { parts, mean }))
    }
}

impl BlendedRows {
    fn root_mean_square(&self, sds: impl Fn(&Predictive<f64>) -> Array1<f64>) -> Vec<f64> {
        let mut total = Array1::<f64>::zeros(self.mean.len());
        for (weight, part) in &self.parts {
            total.zip_mut_with(&sds(part), |total, sd| *total = total.hypot(weight.sqrt() * sd));
        }
        total.to_vec()
    }
}

impl RowLaws for BlendedRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        Cow::Owned(self.root_mean_square(|part| {
            let mut sds = part.mean() - &self.mean;
            sds.zip_mut_with(&aview1(&part.laws.latent_sds()), |apart, sd| {
                *apart = apart.hypot(*sd)
            });
            sds
        }))
    }

    fn noise_sds(&self) -> Vec<f64> {
        self.root_mean_square(|part| part.noise_sds().into())
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        blend(self.parts.iter().map(|(weight, part)| {
            let mean = part.mean[row] + (mean - self.mean[row]);
            (*weight, part.laws.marginal(row, mean, noise_multiple * part.noise_multiple(row)))
        }))
    }
}
