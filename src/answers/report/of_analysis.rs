//! The tables of a formula's fit, and of its contrasts.

use std::fmt;
use std::sync::Arc;

use super::text::{USUAL_DIGITS, short, significant};
use crate::answers::analysis::Analysis;
use crate::answers::margins::{Contrasts, JointTest};
use crate::error::Result;
use crate::formula::Unknown;
use crate::inference::estimate::Summary;
use crate::inference::fitted::Fitted;

/// The mass of the intervals with which contrasts are printed.
const USUAL_MASS: f64 = 0.95;

impl Analysis {
    /// With the formula, the weights, and each line under its short name.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let design = &self.design;
        let short_names = design.short_names();
        let mut summary = self.answer.summary(mass)?;
        for line in summary.coefficients.iter_mut().chain(&mut summary.hyperparameters) {
            let short = short_names.of(&line.name);
            if short != line.name {
                line.written_name = Some(std::mem::replace(&mut line.name, short));
            }
        }
        for term in design.named_terms() {
            let names: Arc<[String]> = [term.name.clone(), term.written_name()].into();
            for column in &term.columns {
                if let Unknown::Coefficient(j) = column.unknown {
                    summary.coefficients[j].term_names = names.clone();
                }
            }
        }
        for stage in &mut summary.first_stages {
            stage.regressor = short_names.of(&stage.regressor);
            stage.instruments.iter_mut().for_each(|line| line.name = short_names.of(&line.name));
        }
        let weights = design.weight_columns().map(|(kind, column)| format!("{column} ({kind})"));
        let subsets = design.subsets().map(str::to_owned);
        Ok(Summary {
            formula: Some(design.formula().text().to_owned()),
            outcome: Some(design.outcome_name().to_owned()),
            weights: weights.reduce(|first, second| format!("{first}, {second}")),
            subset: subsets.reduce(|first, second| format!("({first}) & ({second})")),
            omitted: short_names.of_each(&design.omitted_names()),
            warnings: short_names.of_each(&summary.warnings),
            ..summary
        })
    }
}

impl Contrasts {
    /// Their table, with intervals of this mass, in place of the fit's coefficients.
    ///
    /// # Errors
    /// As [`estimates`](Self::estimates).
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary = self.analysis.summary(mass)?;
        let mut estimates = self.estimates(mass)?;
        for line in &mut estimates {
            // The sign of a mean says nothing.
            line.is_scale = !self.are_differences;
        }
        summary.dropped.coefficients = std::mem::replace(&mut summary.coefficients, estimates);
        summary.dropped.scales = std::mem::take(&mut summary.hyperparameters);
        Ok(Summary {
            title: Some(self.title.clone()),
            outcome: Some(self.outcome.clone()),
            averaging: self.note.clone(),
            shows_noise: false,
            ..summary
        })
    }
}

/// A line for each, with its 95% interval; or why there is none.
impl fmt::Display for Contrasts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.summary(USUAL_MASS) {
            Ok(summary) => f.write_str(&summary.brief().to_text()),
            Err(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for JointTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, of_scale) = self.degrees_of_freedom;
        let statistic = significant(self.statistic, USUAL_DIGITS);
        let of_scale = short((10.0 * of_scale).round() / 10.0);
        write!(
            f,
            "F({count}, {of_scale}) = {statistic}, tail probability {}",
            significant(self.tail_probability, 2)
        )
    }
}
