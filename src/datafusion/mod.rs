//! An aggregate function for DataFusion, whose state is [`Statistics`]. (Feature `datafusion`.)
//!
//! | SQL | Gives |
//! |---|---|
//! | `bayeslm(y, x1, …)` | the summary of an intercept and these columns |
//! | `bayeslm_precision_weighted(y, x1, …, w)`, `bayeslm_frequency_weighted(y, x1, …, w)` | the same with [`Weights`](crate::Weights) |
//! | `bayeslm_merge(fit)` | the summary of the rows behind several summaries |
//! | `bayeslm_summary(fit)`, `bayeslm_summary(fit, mass)` | a list of [`tidy`](crate::report::tidy)'s rows under a flat prior, with intervals of mass 0.95 unless said |
//!
//! A row with a null or a NaN is left out, and a group with no other has a null summary. A summary is
//! saved state in postcard, so it can be stored and merged later; [`statistics_in`] reads it.
//! [`summarize`] runs a formula's [`Design`]. `examples/cluster` runs all this on Apache Ballista.

mod accumulator;
mod aggregate;
mod recipe;
mod summary;

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use datafusion_common::{DFSchema, DataFusionError};
use datafusion_expr::Expr;
use datafusion_expr::registry::FunctionRegistry;

use self::aggregate::Aggregate;
use self::recipe::{RowRecipe, WeightKind};
use crate::data::Header;
use crate::error::{Error, Result};
use crate::formula::Design;
use crate::statistics::Statistics;

/// Adds the functions to a `SessionContext` or a `SessionState`. On a cluster, every process needs
/// them.
///
/// # Errors
/// If the registry takes no new functions.
pub fn register(registry: &mut dyn FunctionRegistry) -> datafusion_common::Result<()> {
    for aggregate in Aggregate::all() {
        registry.register_udaf(Arc::new(aggregate.into()))?;
    }
    registry.register_udf(Arc::new(summary::SummaryFunction::new().into())).map(drop)
}

/// An expression for each row's weight; see [`Weights`](crate::Weights).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RowWeights {
    /// The row's noise variance is σ²/w.
    Precision(Expr),
    /// The row stands for w identical rows.
    Frequency(Expr),
}

/// The aggregate of a design's columns and outcome, for a `DataFrame` with this schema.
///
/// The design travels inside the plan, so no process needs more than [`register`]. Its levels, knots
/// and scales stay as they were learned, and a new level fails the query.
///
/// # Errors
/// If a column is unknown, or the design has no outcome, has terms that are not columns, or is that
/// of a fit with weights or other errors.
pub fn summarize(design: &Design, schema: &DFSchema, weights: Option<RowWeights>) -> Result<Expr> {
    let (weight_kind, weight) = match weights {
        Some(RowWeights::Precision(weight)) => (Some(WeightKind::Precision), Some(weight)),
        Some(RowWeights::Frequency(weight)) => (Some(WeightKind::Frequency), Some(weight)),
        None => (None, None),
    };
    let recipe = RowRecipe::of_design(design, weight_kind)?;
    let columns = schema.columns();
    let names = recipe.inputs();
    let known: Vec<String> = columns.iter().map(|column| column.name().to_owned()).collect();
    let header = Header::new(&known);
    let column = |name: &&str| Ok(Expr::Column(columns[header.find(name)?].clone()));
    let own = names[..names.len() - usize::from(weight.is_some())].iter().map(column);
    let arguments = own.chain(weight.map(Ok)).collect::<Result<_>>()?;
    Ok(Expr::AggregateFunction(Aggregate::planned(&recipe, arguments)))
}

/// The summaries in a column that one of the aggregates made, with `None` for a null. Any prior's
/// posterior follows from [`Posterior::from_statistics`](crate::Posterior::from_statistics).
///
/// # Errors
/// If the column is not binary, or a value is not a summary or is damaged.
pub fn statistics_in(column: &dyn Array) -> Result<Vec<Option<Statistics>>> {
    let kind = column.data_type();
    if !is_binary(kind) {
        return Err(Error::data(
            "the column of fits",
            format!("it holds {kind}, and not binary values"),
        ));
    }
    let bytes = arrow_cast::cast(column, &DataType::LargeBinary)
        .map_err(|error| Error::data("the column of fits", error))?;
    let unreadable = |_| {
        let reason =
            "a value is not a summary from bayeslm(…), is damaged, or is from a later bayeslm";
        Error::data("the column of fits", reason)
    };
    let read =
        |value: Option<&[u8]>| value.map(postcard::from_bytes).transpose().map_err(unreadable);
    bytes.as_binary::<i64>().iter().map(read).collect()
}

fn is_binary(kind: &DataType) -> bool {
    matches!(kind, DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::Null)
}

impl From<Error> for DataFusionError {
    /// As text, which is all that crosses from an executor to its client.
    fn from(error: Error) -> Self {
        Self::Execution(format!("bayeslm: {error}"))
    }
}
