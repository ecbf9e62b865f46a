//! From the summary of a source's rows to a fit.

use super::fit::Fit;
use super::reading::Summarized;
use super::recipe::Recipe;
use crate::data::Source;
use crate::error::Result;
use crate::formula::Design;
use crate::inference::answer::{Answer, Read};
use crate::inference::reml::Reml;
use crate::inference::sampling::Sampler;
use crate::model::Rows;
use crate::model::of_design::each_batch;
use crate::statistics::Statistics;

impl Summarized {
    /// The design without its redundant columns, and the summary of those that are left.
    fn kept(&self, design: Design, recipe: &Recipe) -> Result<(Design, Statistics)> {
        self.check_some_kept(self.statistics.rows())?;
        let design = recipe.without_redundant(design, &self.statistics);
        recipe.check_half_precision(&design, &self.statistics, &self.half_precision)?;
        let statistics = match design.omitted().columns[..] {
            [] => self.statistics.clone(),
            _ => self.statistics.select(&design.kept_columns())?,
        };
        Ok((design, statistics))
    }

    /// The source is read only if the model [needs its rows](Recipe::needs_rows).
    pub fn fit(
        self,
        design: Design,
        recipe: &Recipe,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Fit> {
        let (design, statistics) = self.kept(design, recipe)?;
        let passes =
            |visit: &mut dyn FnMut(&Rows) -> Result<()>| each_batch(&design, source, 0, visit);
        let answer = Answer::of_summarized(recipe.model(&design)?, statistics, &passes, sampler)?;
        let all_columns = (!design.omitted().columns.is_empty()).then_some(self.statistics);
        Ok(Fit { all_columns, ..Fit::new(design, recipe.clone(), self.reading, answer) })
    }

    pub fn reml(self, design: Design, recipe: &Recipe, source: &dyn Source) -> Result<Reml> {
        let (design, statistics) = self.kept(design, recipe)?;
        let model = recipe.model(&design)?;
        Read::new(&model, statistics, &|visit| each_batch(&design, source, 0, visit))?.reml(&model)
    }
}
