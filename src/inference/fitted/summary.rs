//! The table of any model.

use super::Fitted;
use crate::error::{Result, check};
use crate::formula::Missing;
use crate::inference::estimate::{Dropped, Estimate, Style, Summary};
use crate::model::Constraints;

impl Summary {
    /// What every model can say. Each adds what only it knows, such as diagnostics.
    pub(crate) fn of(fit: &(impl Fitted + ?Sized), mass: f64) -> Result<Self> {
        check::PROBABILITY.scalar("mass", mass)?;
        let estimate = |(name, marginal)| Estimate::new(name, &marginal, mass);
        let scale = |(name, marginal)| Estimate::of_scale(name, &marginal, mass);
        let noise_sd = fit.noise_sd()?;
        let coefficients = fit.coefficient_names().into_iter().zip(fit.coefficients()?);
        let mut summary = Self {
            mass,
            coefficients: coefficients.map(estimate).collect::<Result<_>>()?,
            is_noise_known: noise_sd.sd() == 0.0,
            noise_sd: scale(("sigma".to_owned(), noise_sd))?,
            hyperparameters: fit
                .hyperparameters()?
                .into_iter()
                .map(scale)
                .collect::<Result<_>>()?,
            rows: fit.rows(),
            missing: Missing::default(),
            subset: None,
            first_stages: Vec::new(),
            has_weak_instruments: false,
            errors: None,
            groups: Vec::new(),
            varying_groups: 0,
            absorbs_groups: false,
            omitted: Vec::new(),
            log_evidence: fit.log_evidence().ok(),
            warnings: Vec::new(),
            formula: None,
            weights: None,
            r_squared: None,
            within_r_squared: None,
            adjusted_r_squared: None,
            outcome: None,
            prior_family: None,
            trees: None,
            constraints: Constraints::default(),
            has_sandwich: false,
            title: None,
            averaging: None,
            shows_noise: true,
            dropped: Dropped::default(),
            style: Style::default(),
        };
        if let Some(statistics) = fit.statistics() {
            summary.add_least_squares(&statistics)?;
        }
        Ok(summary)
    }
}
