//! The table of any model.

use super::Fitted;
use crate::error::{Result, check};
use crate::formula::Missing;
use crate::inference::estimate::{Estimate, Summary};

impl Summary {
    /// What every model can say. Each adds what only it knows, such as diagnostics.
    pub(crate) fn of(fit: &(impl Fitted + ?Sized), mass: f64) -> Result<Self> {
        check::PROBABILITY.scalar("mass", mass)?;
        let estimate = |(name, marginal)| Estimate::new(name, &marginal, mass);
        let coefficients = fit.coefficient_names().into_iter().zip(fit.coefficients()?);
        let mut summary = Self {
            mass,
            coefficients: coefficients.map(estimate).collect::<Result<_>>()?,
            noise_sd: estimate(("sigma".to_owned(), fit.noise_sd()?))?,
            hyperparameters: fit
                .hyperparameters()?
                .into_iter()
                .map(estimate)
                .collect::<Result<_>>()?,
            rows: fit.rows(),
            missing: Missing::default(),
            errors: None,
            groups: Vec::new(),
            varying_groups: 0,
            absorbs_groups: false,
            omitted: Vec::new(),
            log_evidence: fit.log_evidence().ok(),
            warnings: Vec::new(),
        };
        if let Some(statistics) = fit.statistics() {
            summary.add_least_squares(&statistics)?;
        }
        Ok(summary)
    }
}
