//! Judging a fit on its own rows, and against another.

use ndarray::Array1;

use super::{Fit, Recipe};
use crate::answers::evaluate::{
    self, CheckContext, Comparison, ErrorChecks, Grouping, LeaveOneOut, Replicates, RowOrder,
    Subject,
};
use crate::data::{Column, Kind, Request, Source, Steady, Timeline, spelling};
use crate::error::{Error, Result};
use crate::formula::read_columns;
use crate::inference::answer::{Groups, Solution};
use crate::inference::fitted::{Fitted, Private};
use crate::model::of_design::{each_batch, fitted_rows};
use crate::model::{Correlation, Errors, Family, Rows};

impl Fit {
    /// The rows that were fitted, in memory.
    pub(super) fn own_rows(&self, source: &dyn Source) -> Result<Rows> {
        Rows::collect(&|visit| {
            let mut visit_written = |written| visit(&fitted_rows(&self.design, written, 0));
            self.analysis().each_fitted(source, &mut visit_written)
        })
    }

    /// The same, for a check of their noise, of which sampling weights say nothing.
    fn rows_to_check(&self, source: &dyn Source) -> Result<Rows> {
        let mut rows = self.own_rows(source)?;
        rows.precisions.take_if(|_| self.design.has_sampling_weights());
        Ok(rows)
    }

    /// Refuses a check that needs the density of the rows as they were observed.
    fn check_describes_rows(&self) -> Result<()> {
        match self.answer.solution()? {
            Solution::Instrumented(instrumented) => instrumented.check_leaving_out(Private),
            _ => Ok(()),
        }
    }

    fn leave_out(&self, rows: &Rows, clusters: Option<&Column>) -> Result<LeaveOneOut<f64>> {
        self.check_describes_rows()?;
        let held_out = evaluate::leave_out(&self.answer, rows, clusters)?;
        if self.design.has_sampling_weights() {
            return Ok(held_out.of_population(rows, self.noise_variance()?.mean()));
        }
        Ok(held_out)
    }

    /// The outcome less [`predict`](Self::predict)'s mean, for each row that has every variable. Under
    /// correlated errors that is what the unit's earlier rows leave.
    ///
    /// # Errors
    /// If a value cannot be used, or a level is new.
    pub fn residuals(&self, source: &impl Source) -> Result<Array1<f64>> {
        let mut residuals = Vec::new();
        each_batch(&self.design, source, 0, &mut |rows| {
            residuals.extend(&rows.y - self.answer.predict_rows(rows, Groups::Named)?.mean());
            Ok(())
        })?;
        Ok(residuals.into())
    }

    /// Predicts each fitted row from the others; see [`evaluate::leave_one_out`]. It holds the rows
    /// in memory. Under sandwich errors it is that of independent, equal and normal ones, here and in the other checks.
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted.
    pub fn leave_one_out(&self, source: &impl Source) -> Result<LeaveOneOut<f64>> {
        if self.recipe.errors.is_serial()
            || matches!(self.recipe.errors.family, Family::Clustered(_))
        {
            return Err(Error::Unsupported {
                reason: "under these errors a row is predicted by its neighbours; use \
                    leave_clusters_out",
            });
        }
        self.leave_out(&self.own_rows(source)?, None)
    }

    /// Predicts each fitted row from the rows with other values of a column; see
    /// [`evaluate::leave_clusters_out`].
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted.
    pub fn leave_clusters_out(
        &self,
        source: &impl Source,
        column: &str,
    ) -> Result<LeaveOneOut<f64>> {
        let source = Steady::new(source);
        let rows = self.own_rows(&source)?;
        let clusters = read_key(&source, &Request::new(column, Kind::Labels), &rows)?;
        self.leave_out(&rows, Some(&clusters))
    }

    /// Tests whether the errors are unequal, serial, skewed, heavy-tailed, or clustered by a column,
    /// and names the [`Errors`](crate::Errors) to use; see [`evaluate::check_errors`]. The rows are
    /// held in memory.
    ///
    /// A model with terms, a prior that shrinks or selects, or errors with a likelihood of their own
    /// is tested on its own residuals, also for correlation and unequal noise within its groups.
    ///
    /// A table that is sorted by its outcome has residuals that look serial. So serial errors are
    /// advised only if [`Regression::time`](super::Regression::time) or the fit's own errors say
    /// that the rows are in time. Otherwise the result asks whether they are. In a
    /// [`panel`](super::Regression::panel) they are tested within each unit, and the cure is to cluster by it.
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted, or a time is repeated.
    pub fn check_errors(
        &self,
        source: &impl Source,
        clusters: Option<&str>,
    ) -> Result<ErrorChecks> {
        let mut checks = self.test_errors(&Steady::new(source), clusters)?;
        let takes_no_law =
            self.design.has_sampling_weights() || self.answer.model.instruments.is_some();
        let needs_sandwich =
            self.design.has_sampling_weights() || checks.advice != Errors::normal();
        if takes_no_law && needs_sandwich && !checks.advice.is_sandwich() {
            checks.advice = Errors::robust();
        }
        Ok(checks)
    }

    fn test_errors(&self, source: &dyn Source, clusters: Option<&str>) -> Result<ErrorChecks> {
        let rows = self.rows_to_check(source)?;
        let read_groups = |name| read_key(source, &Request::new(name, Kind::Labels), &rows);
        let unit = self.recipe.timing.as_ref().and_then(|timing| timing.unit.as_deref());
        let units = unit.map(read_groups).transpose()?;
        let column = clusters.map(read_groups).transpose()?;
        let clusters = clusters.zip(column.as_ref());
        let order = self.row_order(source, &rows, units.as_ref())?;
        let model = &self.answer.model;
        let is_plain = !model.has_terms() && model.instruments.is_none() && unit.is_none();
        if model.takes_sandwich() && model.law.is_iid_normal() && is_plain {
            return evaluate::check_errors_in(&order, &rows, clusters);
        }
        let mut groupings = self.groupings_of(&rows);
        for (name, groups) in clusters.into_iter().chain(unit.zip(units.as_ref())) {
            if groupings.iter().all(|own| own.column != Some(name)) {
                groupings.push(Grouping { name, column: Some(name), groups, is_modelled: false });
            }
        }
        let context = CheckContext {
            errors: &self.recipe.errors,
            takes_ar1: self.takes_ar1(source, &rows),
            order,
            groupings,
            terms: self.design.terms(),
        };
        evaluate::check_model_errors(&self.answer, &rows, &context)
    }

    /// Whether its errors are normal, and its rows have the times that AR(1) errors need.
    fn takes_ar1(&self, source: &dyn Source, rows: &Rows) -> bool {
        let recipe = Recipe { errors: Errors::ar1(), ..self.recipe.clone() };
        let visits = |correlation: Correlation| {
            recipe.check()?;
            let read = |key: &Request| read_key(source, key, rows);
            let keys = recipe.extras().keys.iter().map(read).collect::<Result<_>>()?;
            correlation.visits(&Rows { keys, ..rows.inputs() })
        };
        self.recipe.errors.family == Family::Normal
            && recipe.correlation(&self.design).is_some_and(|own| visits(own).is_ok())
    }

    /// Each of the model's groupings, once.
    fn groupings_of<'a>(&'a self, rows: &'a Rows) -> Vec<Grouping<'a>> {
        let mut groupings: Vec<Grouping<'_>> = Vec::new();
        for (term, columns) in self.answer.model.terms.iter().zip(&rows.terms) {
            let is_new = groupings.iter().all(|earlier| earlier.name != term.name);
            if is_new && let Some(groups) = &columns.groups {
                let column = self.design.column_of_grouping(&term.name);
                groupings.push(Grouping { name: &term.name, column, groups, is_modelled: true });
            }
        }
        groupings
    }

    fn row_order(
        &self,
        source: &dyn Source,
        rows: &Rows,
        units: Option<&Column>,
    ) -> Result<RowOrder> {
        let errors = &self.recipe.errors;
        let timing = self.recipe.timing.as_ref();
        let serial = Errors { time: errors.time.clone(), panel: errors.panel, ..Errors::serial() };
        let name = match timing.map(|timing| &timing.time).or(errors.time.as_ref()) {
            Some(name) if !errors.panel || units.is_some() => name,
            _ if errors.is_serial() => {
                return Ok(RowOrder::InTime { order: (0..rows.y.len()).collect(), serial });
            }
            _ => return Ok(RowOrder::Unknown),
        };
        let column = read_key(source, &Request::new(name, Kind::Numbers), rows)?;
        let fault = |i: usize, reason| {
            Error::data(format!("row {}, column {name:?}", rows.positions[i]), reason)
        };
        let time = |i: usize| {
            let time = spelling::number(&column.text(i)).filter(|time| time.is_finite());
            time.ok_or_else(|| fault(i, "it is not a number or a date"))
        };
        let times: Vec<f64> = (0..column.rows()).map(time).collect::<Result<_>>()?;
        let mut timeline = Timeline::new(units, &times)?;
        if let Some(unit) = timing.and_then(|timing| timing.unit.clone()) {
            // Times that have no step, as visits may not, just follow each other.
            let has_gaps = timeline.number_periods(timeline.usual_period(), name).is_ok();
            let spells =
                if has_gaps { timeline.spells().collect() } else { timeline.units().collect() };
            return Ok(RowOrder::InPanel { unit, spells });
        }
        if let Some([_, second]) = timeline.repeated()
            && self.answer.groupings().is_empty()
        {
            return Err(fault(
                second,
                "the time is repeated; name the units with Regression::panel",
            ));
        }
        Ok(RowOrder::InTime { order: timeline.units().flatten().collect(), serial })
    }

    /// Draws so many copies of the outcomes from the model; see [`evaluate::replicate`]. They are
    /// of the same groups, with those groups' own effects.
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted.
    pub fn replicate(&self, source: &impl Source, count: usize) -> Result<Replicates> {
        self.check_describes_rows()?;
        let rows = self.rows_to_check(source)?;
        evaluate::replicate_rows(Subject::Model(&self.answer.with_likelihood()), &rows, count)
    }

    /// How much better this fit predicts left-out rows than another does.
    ///
    /// # Errors
    /// As [`leave_one_out`](Self::leave_one_out), and if the two differ in their rows or outcomes.
    pub fn compare(&self, other: &Self, source: &impl Source) -> Result<Comparison> {
        self.check_same_rows(other)?;
        self.leave_one_out(source)?.compare(&other.leave_one_out(source)?)
    }

    /// ln p(y | this) − ln p(y | other). The two must be flat on the same coefficients, as they are
    /// under the g-prior, the weakly informative one or any that shrinks. A sampled fit's evidence is
    /// found by bridge sampling.
    ///
    /// # Errors
    /// If they differ in their rows or outcomes, or [`Error::NoEvidence`].
    pub fn log_bayes_factor(&self, other: &Self) -> Result<f64> {
        self.check_same_rows(other)?;
        self.answer.log_bayes_factor(&other.answer)
    }

    fn check_same_rows(&self, other: &Self) -> Result<()> {
        let rows = self.rows();
        let other_rows = other.rows();
        if self.reading.fingerprint == other.reading.fingerprint && rows == other_rows {
            return Ok(());
        }
        let reason = format!(
            "they must have the same rows, outcome and weights; one has \
                {rows} rows of {} and the other {other_rows} of {}. Leave out \
                the rows that lack a variable of either",
            self.design.outcome_name(),
            other.design.outcome_name()
        );
        Err(Error::data("the two fits", reason))
    }
}

/// A column at the rows that were kept.
fn read_key(source: &dyn Source, request: &Request, rows: &Rows) -> Result<Column> {
    let name = &request.name;
    let batch = read_columns(source, std::slice::from_ref(request), 1)?;
    if rows.positions.last().is_some_and(|&last| last >= batch.rows()) {
        return Err(Error::data(format!("column {name:?}"), "it is shorter than the others"));
    }
    let column = batch.columns[0].select(rows.positions.iter().copied());
    match column.missing_rows().first() {
        Some(&i) => Err(Error::data(
            format!("row {}, column {name:?}", rows.positions[i]),
            "the value is missing",
        )),
        None => Ok(column),
    }
}
