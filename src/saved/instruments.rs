//! The record of what a fit with instruments takes from its rows.

use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::require;
use super::sandwich::SandwichRecord;
use crate::error::{Error, Result, check};
use crate::inference::estimate::SandwichError;
use crate::inference::instruments::{Estimates, FittedFirstStage, InstrumentEffect, ReducedForm};
use crate::inference::sandwich::Sandwich;
use crate::model::Instruments;

const NOT_NEGATIVE: check::Range = check::Range::new("not negative", |value| value >= 0.0);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InstrumentsRecord {
    endogenous: Vec<usize>,
    names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EstimatesRecord {
    first_stages: Vec<FirstStageRecord>,
    two_stage: Option<SandwichRecord>,
    reduced_form: Option<ReducedFormRecord>,
}

/// Each list has a number for each instrument.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FirstStageRecord {
    effective_f: Number,
    estimates: Numbers,
    standard_errors: Numbers,
    degrees_of_freedom: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ReducedFormRecord {
    fits: [SandwichRecord; 3],
    center: Number,
    scale: Number,
    trust: Number,
}

impl InstrumentsRecord {
    pub fn of(Instruments { endogenous, names }: &Instruments) -> Self {
        Self { endogenous: endogenous.clone(), names: names.clone() }
    }

    pub fn restore(self, columns: usize) -> Result<Instruments> {
        let Self { endogenous, names } = self;
        let are_columns = endogenous.is_sorted_by(|a, b| a < b)
            && endogenous.last().is_some_and(|&last| last < columns);
        require(
            are_columns && endogenous.len() <= names.len(),
            "the instruments are not for these columns",
        )?;
        Ok(Instruments { endogenous, names })
    }
}

impl EstimatesRecord {
    pub fn of(Estimates { first_stages, two_stage, reduced_form }: &Estimates) -> Self {
        Self {
            first_stages: first_stages.iter().map(FirstStageRecord::of).collect(),
            two_stage: two_stage.as_ref().map(SandwichRecord::of),
            reduced_form: reduced_form.as_ref().map(ReducedFormRecord::of),
        }
    }

    /// For a model of so many columns.
    pub fn restore(self, instruments: Option<&Instruments>, columns: usize) -> Result<Estimates> {
        let reason = "the estimates are not of the model's instruments";
        let Instruments { endogenous, names } =
            instruments.ok_or(Error::Incompatible { reason })?;
        require(self.first_stages.len() == endogenous.len(), reason)?;
        require(self.reduced_form.is_none() || endogenous.len() == 1, reason)?;
        let first_stages = self.first_stages.into_iter().map(|record| record.restore(names));
        let reduced_columns = columns - endogenous.len() + names.len();
        let reduced_form = self.reduced_form.map(|record| record.restore(reduced_columns));
        Ok(Estimates {
            first_stages: first_stages.collect::<Result<_>>()?,
            two_stage: self.two_stage.map(|record| of_width(record, columns)).transpose()?,
            reduced_form: reduced_form.transpose()?,
        })
    }
}

fn of_width(record: SandwichRecord, columns: usize) -> Result<Sandwich> {
    let sandwich = record.restore()?;
    check::columns(columns, sandwich.plain().statistics().columns())?;
    Ok(sandwich)
}

impl FirstStageRecord {
    fn of(FittedFirstStage { effective_f, effects }: &FittedFirstStage) -> Self {
        let errors = || effects.iter().map(|effect| &effect.error);
        Self {
            effective_f: Number(*effective_f),
            estimates: Numbers::of(effects.iter().map(|effect| &effect.estimate)),
            standard_errors: Numbers::of(errors().map(|error| &error.standard_error)),
            degrees_of_freedom: Numbers::of(errors().map(|error| &error.degrees_of_freedom)),
        }
    }

    fn restore(self, names: &[String]) -> Result<FittedFirstStage> {
        let count = names.len();
        let estimates = self.estimates.vector("estimates", count, check::FINITE)?;
        let errors = self.standard_errors.vector("standard errors", count, NOT_NEGATIVE)?;
        let freedoms = self.degrees_of_freedom.vector("degrees of freedom", count, NOT_NEGATIVE)?;
        let effect = |k: usize| InstrumentEffect {
            name: names[k].clone(),
            estimate: estimates[k],
            error: SandwichError { standard_error: errors[k], degrees_of_freedom: freedoms[k] },
        };
        Ok(FittedFirstStage {
            effective_f: NOT_NEGATIVE.scalar("an effective F", self.effective_f.0)?,
            effects: (0..count).map(effect).collect(),
        })
    }
}

impl ReducedFormRecord {
    fn of(ReducedForm { fits, center, scale, trust }: &ReducedForm) -> Self {
        Self {
            fits: fits.each_ref().map(SandwichRecord::of),
            center: Number(*center),
            scale: Number(*scale),
            trust: Number(*trust),
        }
    }

    fn restore(self, columns: usize) -> Result<ReducedForm> {
        let [first, second, third] = self.fits.map(|record| of_width(record, columns));
        Ok(ReducedForm {
            fits: [first?, second?, third?],
            center: check::FINITE.scalar("a center", self.center.0)?,
            scale: check::POSITIVE.scalar("a scale", self.scale.0)?,
            trust: check::SHARE.scalar("a weight", self.trust.0)?,
        })
    }
}
