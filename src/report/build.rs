//! Each model's `summary`.

use super::{Estimate, OlsEstimate, Summary};
use crate::averaging::ModelAverage;
use crate::dynamic::RandomWalk;
use crate::error::Result;
use crate::marginal::Marginal;
use crate::mcmc::SampledPosterior;
use crate::ols::Ols;
use crate::posterior::{Posterior, Scale};
use crate::real::Real;
use crate::shrinkage::Relevance;
use crate::statistics::Statistics;

impl Estimate {
    fn new(name: String, marginal: &Marginal<f64>, mass: f64) -> Result<Self> {
        Ok(Self {
            name,
            mean: marginal.mean(),
            sd: marginal.sd(),
            median: marginal.median(),
            interval: marginal.interval(mass)?,
            probability_positive: marginal.probability_above(0.0),
            ols: None,
            inclusion_probability: None,
            diagnostics: None,
        })
    }
}

impl Summary {
    fn new<F: Real>(
        statistics: &Statistics,
        mass: f64,
        coefficient: impl Fn(usize) -> Result<Marginal<F>>,
        noise_sd: Marginal<F>,
    ) -> Result<Self> {
        let estimate =
            |j| Estimate::new(statistics.names.heading(j), &coefficient(j)?.cast(), mass);
        let mut summary = Self {
            mass,
            coefficients: (0..statistics.columns()).map(estimate).collect::<Result<_>>()?,
            noise_sd: Estimate::new("sigma".to_owned(), &noise_sd.cast(), mass)?,
            hyperparameters: Vec::new(),
            rows: statistics.rows,
            log_evidence: None,
            warnings: Vec::new(),
        };
        if let Ok(ols) = statistics.ols() {
            summary.add_ols(&ols)?;
        }
        Ok(summary)
    }

    fn add_ols(&mut self, ols: &Ols<f64>) -> Result<()> {
        for (j, (estimate, value)) in
            self.coefficients.iter_mut().zip(ols.coefficients()).enumerate()
        {
            estimate.ols =
                Some(OlsEstimate { value, interval: ols.confidence_interval(j, self.mass)? });
        }
        let (value, degrees_of_freedom) = (ols.residual_sd(), ols.degrees_of_freedom());
        if degrees_of_freedom > 0.0 {
            let interval = Scale { value, degrees_of_freedom }.noise(0.5).interval(self.mass)?;
            self.noise_sd.ols = Some(OlsEstimate { value, interval });
        }
        Ok(())
    }
}

impl<F: Real> Posterior<F> {
    /// The table of coefficients and σ, with intervals of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1, or if the posterior is improper.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let summary =
            Summary::new(self.statistics(), mass, |j| self.coefficient(j), self.noise_sd()?)?;
        let log_evidence =
            self.check_proper_prior().and_then(|()| self.unnormalized_log_evidence()).ok();
        Ok(Summary { log_evidence, ..summary })
    }
}

impl<F: Real> Relevance<F> {
    /// The table of coefficients and σ, with intervals of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Summary::new(
            self.posterior().statistics(),
            mass,
            |j| self.coefficient(j),
            self.posterior().noise_sd()?,
        )
    }
}

impl<F: Real> RandomWalk<F> {
    /// The table of the coefficients at the last row and of σ, beside least squares on all the
    /// rows.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1, or if the posterior is improper.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let now = self.posterior()?;
        let summary =
            Summary::new(self.fixed.statistics(), mass, |j| now.coefficient(j), now.noise_sd()?)?;
        Ok(Summary {
            log_evidence: self.fixed.check_proper_prior().ok().map(|()| self.log_score),
            ..summary
        })
    }
}

impl ModelAverage {
    /// The table of averaged coefficients and σ, with inclusion probabilities.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary =
            Summary::new(self.statistics(), mass, |j| self.coefficient(j), self.noise_sd())?;
        let probabilities = std::iter::once(1.0).chain(self.inclusion_probabilities());
        for (estimate, probability) in summary.coefficients.iter_mut().zip(probabilities) {
            estimate.inclusion_probability = Some(probability);
        }
        Ok(summary)
    }
}

impl SampledPosterior {
    /// The table of coefficients, σ and hyperparameters with their diagnostics, and a warning if
    /// the chains have not mixed.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary =
            Summary::new(self.statistics(), mass, |j| self.coefficient(j), self.noise_sd())?;
        for name in self.hyperparameter_names() {
            summary.hyperparameters.push(Estimate::new(
                name.clone(),
                &self.hyperparameter(name)?,
                mass,
            )?);
        }
        let estimates = summary
            .coefficients
            .iter_mut()
            .chain([&mut summary.noise_sd])
            .chain(&mut summary.hyperparameters);
        let mut unmixed = Vec::new();
        for (estimate, diagnostics) in
            estimates.zip(self.diagnostics()?).filter(|(estimate, _)| estimate.sd > 0.0)
        {
            estimate.diagnostics = Some(diagnostics);
            unmixed.extend((!diagnostics.has_mixed()).then_some(estimate.name.as_str()));
        }
        if !unmixed.is_empty() {
            summary.warnings.push(format!(
                "The chains have not mixed for {}: R-hat is above 1.01 or an effective \
                 sample size is below 400. \
                 Do not rely on this table; take more draws.",
                unmixed.join(", ")
            ));
        }
        if self.stopped_early() {
            summary
                .warnings
                .push("The run was stopped before it had made all its draws.".to_owned());
        }
        Ok(summary)
    }
}
