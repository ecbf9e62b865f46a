//! Polars frames.

use std::sync::Arc;

use polars_core::prelude::{DataFrame, DataType, PolarsError, PolarsResult, Series, TimeUnit};

use super::typed::{
    self, Clock, MICROSECONDS_A_DAY, MILLISECONDS_A_DAY, NANOSECONDS_A_DAY, guarded,
};
use super::{BATCH_ROWS, Batch, Column, FloatType, Kind, Labels, Request, Source, positions_in};
use crate::error::{Error, Result};

impl Source for DataFrame {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(self.get_column_names().into_iter().map(|name| name.to_string()).collect())
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let positions = positions_in(&self.names(&[])?, columns)?;
        let series: Vec<&Series> =
            positions.iter().map(|&j| self.columns()[j].as_materialized_series()).collect();
        for start in (0..self.height()).step_by(BATCH_ROWS) {
            let column = |(series, request): (&&Series, &Request)| {
                guarded(|| decode(&series.slice(start as i64, BATCH_ROWS), request.kind))
                    .map_err(|reason| Error::data(format!("column {:?}", request.name), reason))
            };
            let decoded = series.iter().zip(columns).map(column).collect::<Result<_>>()?;
            let mut batch = Batch::new(decoded)?;
            batch.float_types = series.iter().map(|series| float_type(series.dtype())).collect();
            visit(batch)?;
        }
        Ok(())
    }

    fn can_change(&self) -> bool {
        false
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        Some(Arc::new(self.clone()))
    }
}

fn float_type(data_type: &DataType) -> FloatType {
    match data_type {
        DataType::Float16 => FloatType::Half,
        DataType::Float32 => FloatType::Single,
        _ => FloatType::Double,
    }
}

fn refusal(reason: String) -> PolarsError {
    PolarsError::SchemaMismatch(reason.into())
}

fn decode(series: &Series, kind: Kind) -> PolarsResult<Column> {
    match series.dtype() {
        DataType::Null => Ok(Column::Numbers(vec![f64::NAN; series.len()])),
        DataType::Boolean => Ok(Column::Flags(series.bool()?.iter().collect())),
        DataType::String | DataType::Categorical(..) => labels(series).map(Column::Labels),
        DataType::Enum(declared, _) => {
            let order = declared.categories().values_iter().map(str::to_owned).collect();
            Ok(Column::Labels(Labels { order: Some(order), ..labels(series)? }))
        }
        DataType::Binary => typed::binary(series.binary()?.iter(), kind).map_err(refusal),
        DataType::Date => temporal(series, 1, Clock::SinceEpoch, kind),
        DataType::Time => temporal(series, NANOSECONDS_A_DAY, Clock::SinceMidnight, kind),
        DataType::Datetime(unit, _) => {
            temporal(series, ticks_a_day(*unit), Clock::SinceEpoch, kind)
        }
        DataType::Duration(unit) => temporal(series, ticks_a_day(*unit), Clock::Duration, kind),
        other if other.is_numeric() => numeric(series, kind),
        other => Err(refusal(format!("{other} is neither numbers, text nor dates"))),
    }
}

fn labels(series: &Series) -> PolarsResult<Labels> {
    Ok(series.cast(&DataType::String)?.str()?.iter().map(Option::unwrap_or_default).collect())
}

fn numeric(series: &Series, kind: Kind) -> PolarsResult<Column> {
    let floats = series.cast(&DataType::Float64)?;
    let mut values: Vec<f64> = floats.f64()?.iter().map(|v| v.unwrap_or(f64::NAN)).collect();
    if kind == Kind::Labels {
        if series.dtype().is_integer() && typed::may_have_merged(&values) {
            return labels(series).map(Column::Labels);
        } else if float_type(series.dtype()) != FloatType::Double {
            values = values.into_iter().map(typed::as_written).collect();
        }
    }
    Ok(Column::Numbers(values))
}

fn temporal(series: &Series, ticks_a_day: i64, clock: Clock, kind: Kind) -> PolarsResult<Column> {
    let ticks = series.to_physical_repr().cast(&DataType::Int64)?;
    typed::temporal(ticks.i64()?.iter(), ticks_a_day, clock, kind).map_err(refusal)
}

fn ticks_a_day(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Milliseconds => MILLISECONDS_A_DAY,
        TimeUnit::Microseconds => MICROSECONDS_A_DAY,
        TimeUnit::Nanoseconds => NANOSECONDS_A_DAY,
    }
}
