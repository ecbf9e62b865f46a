//! The record of a fitted regression.

use serde::{Deserialize, Serialize};

use super::answer::AnswerRecord;
use super::core::{LikelihoodRecord, StatisticsRecord};
use super::design::DesignRecord;
use super::errors::ErrorsRecord;
use super::model::StatedRecord;
use super::number::Number;
use super::require;
use super::shrinkage::{GPriorRecord, GlobalScaleRecord, LaplaceRecord, ModelPriorRecord, Seed};
use crate::error::{Result, check};
use crate::formula::{Fingerprint, Missing};
use crate::inference::fitted::Fitted;
use crate::model::Shape;
use crate::regression::{Fit, Reading, Recipe, Slopes};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FitRecord {
    pub design: DesignRecord,
    pub stated: Vec<StatedRecord>,
    pub slopes: SlopesRecord,
    pub free_interactions: bool,
    pub likelihood: LikelihoodRecord,
    pub errors: ErrorsRecord,
    pub precision_weights: Option<String>,
    pub frequency_weights: Option<String>,
    pub rows_read: usize,
    pub rows_outside_subset: usize,
    pub rows_missing: usize,
    pub missing_by_column: Vec<(String, usize)>,
    pub fingerprint: Seed,
    pub positions: Vec<usize>,
    pub answer: AnswerRecord,
    /// If columns were left out: the summary with those too.
    pub all_columns: Option<StatisticsRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SlopesRecord {
    Flat,
    WeaklyInformative,
    ZellnerG(Option<Number>),
    Ridge,
    Lasso(Option<LaplaceRecord>),
    Horseshoe(GlobalScaleRecord),
    Average(GPriorRecord, ModelPriorRecord),
}

impl FitRecord {
    pub fn of(Fit { design, recipe, reading, answer, all_columns, .. }: &Fit) -> Self {
        Self {
            design: DesignRecord::of(design),
            stated: recipe.stated.iter().map(StatedRecord::of).collect(),
            slopes: match recipe.slopes {
                Slopes::Flat => SlopesRecord::Flat,
                Slopes::WeaklyInformative => SlopesRecord::WeaklyInformative,
                Slopes::ZellnerG(g) => SlopesRecord::ZellnerG(g.map(Number)),
                Slopes::Ridge => SlopesRecord::Ridge,
                Slopes::Lasso(prior) => SlopesRecord::Lasso(prior.map(Into::into)),
                Slopes::Horseshoe(scale) => SlopesRecord::Horseshoe(scale.into()),
                Slopes::Average(g, models) => SlopesRecord::Average(g.into(), models.into()),
            },
            likelihood: LikelihoodRecord::of(&recipe.likelihood),
            errors: ErrorsRecord::of(&recipe.errors),
            precision_weights: recipe.precisions.clone(),
            frequency_weights: recipe.counts.clone(),
            free_interactions: recipe.has_free_interactions,
            rows_read: reading.rows,
            rows_outside_subset: reading.missing.outside_subset,
            rows_missing: reading.missing.rows,
            missing_by_column: reading.missing.by_column.clone(),
            fingerprint: reading.fingerprint.0.into(),
            positions: reading.positions.clone(),
            answer: AnswerRecord::of(answer),
            all_columns: all_columns.as_ref().map(StatisticsRecord::of),
        }
    }

    pub fn restore(self) -> Result<Fit> {
        let answer = self.answer.restore()?;
        let design = self.design.restore()?;
        let (extras, ..) = design.parts();
        let recipe = Recipe {
            stated: self.stated.into_iter().map(StatedRecord::restore).collect(),
            constraints: answer.model.constraints.clone(),
            slopes: match self.slopes {
                SlopesRecord::Flat => Slopes::Flat,
                SlopesRecord::WeaklyInformative => Slopes::WeaklyInformative,
                SlopesRecord::ZellnerG(g) => Slopes::ZellnerG(g.map(|g| g.0)),
                SlopesRecord::Ridge => Slopes::Ridge,
                SlopesRecord::Lasso(prior) => Slopes::Lasso(prior.map(Into::into)),
                SlopesRecord::Horseshoe(scale) => Slopes::Horseshoe(scale.into()),
                SlopesRecord::Average(g, models) => Slopes::Average(g.into(), models.into()),
            },
            likelihood: self.likelihood.restore()?,
            errors: self.errors.restore()?,
            timing: extras.timing.clone(),
            subsets: extras.subsets.clone(),
            sampling: extras.sampling.clone(),
            has_free_interactions: self.free_interactions,
            prior_width: answer.model.prior_width,
            scale_priors: answer.model.scale_priors.clone(),
            precisions: self.precision_weights,
            counts: self.frequency_weights,
            sampler: answer.settings,
        };
        recipe.check()?;
        require(
            *extras == recipe.extras() && design.formula().has_outcome(),
            "the design does not read what the model needs",
        )?;
        let model = recipe.model(&design)?;
        require(
            answer.coefficient_names() == design.names(),
            "the model's columns are not the design's",
        )?;
        require(
            model.terms == answer.model.terms && model.trees == answer.model.trees,
            "the model's terms are not the design's",
        )?;
        require(
            model.instruments == answer.model.instruments,
            "the model's instruments are not the design's",
        )?;
        let rows_left_out = self.rows_missing.saturating_add(self.rows_outside_subset);
        require(
            rows_left_out <= self.rows_read && self.rows_read <= usize::MAX / 2,
            "the counts of rows contradict each other",
        )?;
        require(model.law == answer.model.law, "the model is not of these errors")?;
        if model.law.shape != Shape::Normal {
            check::allocation(self.rows_read, 1)?;
        }
        require(self.positions.iter().all(|&i| i < self.rows_read), "a row is past the last")?;
        let missing = Missing {
            rows: self.rows_missing,
            by_column: self.missing_by_column,
            outside_subset: self.rows_outside_subset,
        };
        let reading = Reading {
            rows: self.rows_read,
            positions: self.positions,
            missing,
            fingerprint: Fingerprint(self.fingerprint.into()),
        };
        let all_columns = self.all_columns.map(StatisticsRecord::restore).transpose()?;
        let has_all =
            |summary: &crate::statistics::Statistics| summary.headings() == design.all_names();
        require(all_columns.iter().all(has_all), "the summary's columns are not the design's")?;
        Ok(Fit { all_columns, ..Fit::new(design, recipe, reading, answer) })
    }
}
