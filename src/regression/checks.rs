//! Judging a fit on its own rows, and against another.

use ndarray::{Array1, Axis, CowArray, Ix2, concatenate};

use super::Fit;
use super::recipe::{Model, noise_columns};
use crate::answers::evaluate;
use crate::answers::evaluate::{Comparison, ErrorChecks, LeaveOneOut, Replicates, RowOrder};
use crate::data::{Column, Kind, Request, Source, Steady, collect, spelled_by, spelling};
use crate::error::{Error, Result};
use crate::formula::AllRows;
use crate::inference::fitted::Fitted;
use crate::inference::noise::{Errors, Family};

impl Fit {
    /// The rows that were fitted, in memory.
    pub(super) fn own_rows(&self, source: &dyn Source) -> Result<AllRows> {
        let (rows, _) = self.design.collect(source)?;
        if rows.fingerprint != self.reading.fingerprint {
            return Err(Error::Incompatible {
                reason: "these are not the rows that were fitted, in their order",
            });
        }
        Ok(rows)
    }

    fn rows_in_one_matrix(&self, source: &dyn Source) -> Result<AllRows> {
        if !self.design.other_parts().is_empty() {
            return Err(Error::Incompatible {
                reason: "this check does not take varying effects, smooths or absorbed effects",
            });
        }
        self.own_rows(source)
    }

    /// The outcome less its posterior mean, for each row that has every variable.
    ///
    /// # Errors
    /// If a value cannot be used, or a level is new.
    pub fn residuals(&self, source: &impl Source) -> Result<Array1<f64>> {
        let mut residuals = Vec::new();
        self.design.each_batch(source, &mut |rows| {
            residuals
                .extend(rows.y() - self.predict_blocks(&rows.blocks, Some(&rows.groups))?.mean());
            Ok(())
        })?;
        Ok(residuals.into())
    }

    /// Predicts each fitted row from the others; see [`evaluate::leave_one_out`]. It holds the rows
    /// in memory. Under sandwich errors it is the plain model's, here and in the other checks.
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted.
    pub fn leave_one_out(&self, source: &impl Source) -> Result<LeaveOneOut<f64>> {
        if self.recipe.errors.is_serial()
            || matches!(self.recipe.errors.family, Family::Clustered(_))
        {
            return Err(Error::Incompatible {
                reason: "under these errors a row is predicted by its neighbours; use \
                    leave_clusters_out",
            });
        }
        let rows = self.own_rows(source)?;
        let held_out = if let Ok(model) = self.multilevel() {
            self.leave_rows_out_of(model, &rows)
        } else {
            let (model, x) = self.model_of_rows(&rows);
            match self.recipe.weights(&rows.weights) {
                Some(weights) => evaluate::leave_one_out_weighted(&*model, &x, &rows.y, weights),
                None => evaluate::leave_one_out(&*model, &x, &rows.y),
            }
        };
        Ok(held_out?.with_offsets(&rows.offsets))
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
        let held_out = if let Ok(model) = self.multilevel() {
            self.refit_without_each(model, &rows, &clusters)
        } else {
            let (model, x) = self.model_of_rows(&rows);
            let weights = self.recipe.weights(&rows.weights);
            evaluate::leave_clusters_out(&*model, &x, &rows.y, weights, &clusters)
        };
        Ok(held_out?.with_offsets(&rows.offsets))
    }

    /// Tests whether the errors are unequal, serial, skewed, heavy-tailed, or clustered by a column,
    /// and names the [`Errors`](crate::Errors) to use; see [`evaluate::check_errors`]. The rows are
    /// held in memory.
    ///
    /// A table that is sorted by its outcome has residuals that look serial. So serial errors are
    /// advised only if [`Regression::time`](super::Regression::time) or the fit's own errors say
    /// that the rows are in time. Otherwise the result asks whether they are.
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted, or a time is repeated.
    pub fn check_errors(
        &self,
        source: &impl Source,
        clusters: Option<&str>,
    ) -> Result<ErrorChecks> {
        let source = Steady::new(source);
        let rows = self.rows_in_one_matrix(&source)?;
        let read_clusters = |name| read_key(&source, &Request::new(name, Kind::Labels), &rows);
        let column = clusters.map(read_clusters).transpose()?;
        evaluate::check_errors_in(
            &self.row_order(&source, &rows)?,
            &rows.blocks[0],
            &rows.y,
            self.recipe.weights(&rows.weights),
            clusters.zip(column.as_ref()),
        )
    }

    fn row_order(&self, source: &dyn Source, rows: &AllRows) -> Result<RowOrder> {
        let errors = &self.recipe.errors;
        let serial = Errors { time: errors.time.clone(), panel: errors.panel, ..Errors::serial() };
        let name = match self.recipe.time.as_ref().or(errors.time.as_ref()) {
            Some(name) if !errors.panel => name,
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
            spelling::number(&column.text(i))
                .ok_or_else(|| fault(i, "it is not a number or a date"))
        };
        let times: Vec<f64> = (0..column.rows()).map(time).collect::<Result<_>>()?;
        let mut order: Vec<usize> = (0..times.len()).collect();
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        if let Some(pair) = order.windows(2).find(|pair| times[pair[0]] == times[pair[1]]) {
            return Err(fault(
                pair[1],
                "the time is repeated; for a panel, check its units as clusters",
            ));
        }
        Ok(RowOrder::InTime { order, serial })
    }

    /// Draws so many copies of the outcomes from the model; see [`evaluate::replicate`].
    ///
    /// # Errors
    /// As that function, and if these are not the rows that were fitted.
    pub fn replicate(&self, source: &impl Source, count: usize) -> Result<Replicates> {
        let rows = self.rows_in_one_matrix(source)?;
        let (model, x) = self.model_of_rows(&rows);
        evaluate::replicate_about(
            &*model,
            (&x, &rows.y, self.recipe.weights(&rows.weights)),
            &rows.offsets,
            count,
        )
    }

    /// A model that gives each row a density, and the one matrix that it takes. A sandwich has no
    /// such model, so the plain one stands in.
    fn model_of_rows<'a>(
        &self,
        rows: &'a AllRows,
    ) -> (Box<dyn Fitted + '_>, CowArray<'a, f64, Ix2>) {
        let x = rows.blocks[0].view();
        match &self.model {
            Model::Sandwich(model) => (Box::new(model.plain().clone()), x.into()),
            Model::Varying(model) => (
                Box::new(model.joined()),
                concatenate![Axis(1), x, noise_columns(&rows.blocks)].into(),
            ),
            other => (Box::new(other.fitted()), x.into()),
        }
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
    /// under the g-prior or the weakly informative one.
    ///
    /// # Errors
    /// If they differ in their rows or outcomes, or [`Error::NoEvidence`].
    pub fn log_bayes_factor(&self, other: &Self) -> Result<f64> {
        self.check_same_rows(other)?;
        match (self.model.fitted().to_posterior(), other.model.fitted().to_posterior()) {
            (Some(first), Some(second)) => evaluate::log_bayes_factor_by_names(&first, &second),
            _ => Ok(self.log_evidence()? - other.log_evidence()?),
        }
    }

    fn check_same_rows(&self, other: &Self) -> Result<()> {
        let (rows, other_rows) = (self.rows(), other.rows());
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
fn read_key(source: &dyn Source, request: &Request, rows: &AllRows) -> Result<Column> {
    let name = &request.name;
    let batch = collect(source, &spelled_by(source, std::slice::from_ref(request))?)?;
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
