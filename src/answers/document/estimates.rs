//! The table of estimates, and each one's prior beside its posterior.

use super::page::Page;
use crate::answers::analysis::Analysis;
use crate::answers::plot::prior_and_posterior;
use crate::answers::report::text::percent;
use crate::error::Result;
use crate::inference::estimate::{Estimate, Summary};
use crate::inference::fitted::Fitted;
use crate::numerics::marginal::Marginal;

/// So many quantities are drawn over their priors.
const MOST_DENSITIES: usize = 8;

impl Page {
    pub fn estimates(&mut self, summary: &Summary) {
        self.heading("Estimates");
        let mut legend = format!(
            "Each quantity's posterior mean and sd, and the interval that holds it with probability {}. \
             P(>0) is the probability that it is positive.",
            percent(summary.mass)
        );
        if !summary.first_stages.is_empty() {
            legend +=
                " se and df are two-stage least squares' standard error and degrees of freedom.";
        } else if summary.has_sandwich {
            legend += " se and df are the sandwich's standard error and degrees of freedom.";
        }
        self.paragraph(&legend);
        self.table(summary.table_of_estimates());
        summary.notes().iter().for_each(|note| self.paragraph(note));
    }

    pub fn priors(&mut self, analysis: &Analysis, summary: &Summary) -> Result<()> {
        self.heading("Prior and posterior");
        if !summary.has_prior_of_slopes() && !summary.has_proper_priors() {
            self.paragraph("Every prior is flat, so the posterior is what the rows alone say.");
            return Ok(());
        }
        self.paragraph(
            "Where a posterior is far narrower than its prior, the rows have decided it. \
             The priors that are not listed are flat.",
        );
        self.table(summary.table_of_priors());

        // The scales come first, since they are few and their priors matter most.
        let answer = &analysis.answer;
        let mut quantities: Vec<(&Estimate, Marginal<f64>)> = Vec::new();
        let of_scales = answer.hyperparameters()?.into_iter().map(|(_, marginal)| marginal);
        quantities.extend(summary.hyperparameters.iter().zip(of_scales));
        if let Some(line) = summary.shown_noise() {
            quantities.push((line, answer.noise_sd()?));
        }
        let noise_sd = summary.noise_sd.median;
        let is_drawn = |line: &Estimate| {
            line.prior.is_some_and(|prior| prior.ln_density(line.median, noise_sd).is_some())
        };
        quantities.retain(|(line, _)| is_drawn(line));
        for (j, line) in summary
            .coefficients
            .iter()
            .enumerate()
            .filter(|(_, line)| is_drawn(line))
            .take(MOST_DENSITIES)
        {
            quantities.push((line, answer.coefficient(j)?));
        }
        quantities.truncate(MOST_DENSITIES);
        let figure = |(line, posterior): &(&Estimate, Marginal<f64>)| {
            (line.name.clone(), prior_and_posterior(line, posterior, noise_sd))
        };
        self.figures(quantities.iter().map(figure));
        Ok(())
    }
}
