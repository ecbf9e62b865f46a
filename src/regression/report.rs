//! A fit on one page. (Feature `plot`.)

use super::Fit;
use crate::answers::document::{Checked, Page, Report};
use crate::answers::plot::Figure;
use crate::data::{Source, Steady};
use crate::error::Result;
use crate::inference::fitted::Fitted;
use crate::model::{Errors, Family};

const MASS: f64 = 0.95;

/// The figures of the effects leave so many bytes for those of the checks and of the chains.
const LATER_FIGURES: usize = 750_000;

/// A fit of up to so many rows, each with a known error, is drawn as a meta-analysis.
const MOST_STUDIES: f64 = 100.0;

impl Fit {
    /// One page of HTML: the model in words, the estimates, each prior beside its posterior, a figure
    /// of each variable's effect, the checks with their advice, and diagnostics. Its intervals hold 95%.
    /// It holds the rows in memory.
    ///
    /// ```no_run
    /// use bayeslm::{Regression, data::Table};
    ///
    /// # let table = Table::new();
    /// Regression::new("y ~ x")?.fit(&table)?.report(&table)?.save("fit.html")?;
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If these are not the rows that were fitted. A figure or a check that cannot be made is no error:
    /// the page says why.
    pub fn report(&self, source: &impl Source) -> Result<Report> {
        let source = &Steady::new(source);
        let analysis = &self.analysis();
        analysis.each_fitted(source, &mut |_| Ok(()))?;
        let summary = &self.summary(MASS)?;

        let mut page = Page::new(self.design.formula().text());
        summary.warnings.iter().for_each(|warning| page.warning(warning));
        page.model(analysis, summary);
        page.estimates(summary);
        page.reserve(LATER_FIGURES);
        page.priors(analysis, summary)?;
        page.effects(analysis, summary, source)?;
        page.groups(analysis, summary, self.forest_of_report(source));
        page.reserve(0);
        page.checks(self.checked(source, &self.recipe.errors_in_force()));
        page.diagnostics(analysis, summary)?;
        Ok(page.finish())
    }

    fn forest_of_report(&self, source: &impl Source) -> Option<Result<Figure>> {
        let has_known_errors =
            self.recipe.precisions.is_some() && self.answer.model.known_noise_sd().is_some();
        (has_known_errors && self.rows() <= MOST_STUDIES).then(|| self.forest_figure(source, MASS))
    }

    fn checked<'a>(&self, source: &impl Source, errors: &'a Errors) -> Checked<'a> {
        let clusters = match &errors.family {
            Family::Clustered(columns) => columns.first().map(String::as_str),
            _ => None,
        };
        let standardized = self.standardized(source);
        let standardized = standardized.as_ref().map_err(Clone::clone);
        Checked {
            errors,
            checks: self.check_errors(source, clusters),
            residuals: standardized
                .clone()
                .and_then(|own| own.against_fitted(self.design.outcome_name())),
            quantiles: standardized.and_then(|own| own.against_normal()),
        }
    }
}
