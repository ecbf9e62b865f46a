//! Predictions of which some are known only through simulated paths.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Predictive, RowLaws};
use crate::numerics::marginal::Marginal;

/// Its two laws have one mean.
#[derive(Debug)]
pub(crate) struct SimulatedRow {
    pub latent: Marginal<f64>,
    pub observation: Marginal<f64>,
}

#[derive(Debug)]
struct PartlySimulated {
    others: Predictive<f64>,
    rows: Vec<Option<SimulatedRow>>,
}

impl Predictive<f64> {
    /// With these in the place of its own rows, wherever there is one.
    pub(crate) fn with_simulated(self, rows: Vec<Option<SimulatedRow>>) -> Self {
        let mean = |(own, &other): (&Option<SimulatedRow>, &f64)| {
            own.as_ref().map_or(other, |own| own.observation.mean())
        };
        let means = rows.iter().zip(&self.mean).map(mean).collect();
        Self::new(means, Arc::new(PartlySimulated { others: self, rows }))
    }
}

impl SimulatedRow {
    /// That of the errors of all the steps together.
    fn noise_sd(&self) -> f64 {
        let [whole, latent] = [&self.observation, &self.latent].map(Marginal::sd);
        if whole.is_infinite() {
            return whole;
        }
        (whole - latent).max(0.0).sqrt() * (whole + latent).sqrt()
    }

    /// What the observation's width is multiplied by, if every step's error is multiplied by this.
    fn widening(&self, noise_multiple: f64) -> f64 {
        let latent_share = self.latent.sd() / self.observation.sd();
        if noise_multiple == 1.0 || !(0.0..1.0).contains(&latent_share) {
            return 1.0;
        }
        latent_share.hypot(noise_multiple * (1.0 - latent_share.powi(2)).sqrt())
    }
}

impl PartlySimulated {
    /// `others` has a number for each row, or one for all.
    fn each(&self, others: &[f64], simulated: impl Fn(&SimulatedRow) -> f64) -> Vec<f64> {
        let pairs = self.rows.iter().zip(others.iter().cycle());
        pairs.map(|(own, &other)| own.as_ref().map_or(other, &simulated)).collect()
    }
}

impl RowLaws for PartlySimulated {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        self.each(&self.others.laws.latent_sds(), |own| own.latent.sd()).into()
    }

    fn noise_sds(&self) -> Vec<f64> {
        self.each(&self.others.noise_sds(), SimulatedRow::noise_sd)
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let Some(own) = &self.rows[row] else {
            let noise_multiple = noise_multiple * self.others.noise_multiple(row);
            return self.others.laws.marginal(row, mean, noise_multiple);
        };
        let law = match noise_multiple {
            0.0 => own.latent.clone(),
            _ => own.observation.clone().stretched(own.widening(noise_multiple)),
        };
        let shift = mean - law.mean();
        law.shifted(shift)
    }
}
