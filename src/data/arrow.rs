//! Arrow record batches and readers.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, RecordBatch, RecordBatchReader, StringArray,
};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Schema, TimeUnit};

use super::{BATCH_ROWS, Batch, Column, Kind, Labels, Request, Source, Table, find_column};
use crate::error::{Error, Result};

type Reader = Box<dyn RecordBatchReader>;

/// The batches of an Arrow reader. A reader runs once, and a fit may need the rows again, so they
/// are either kept or read afresh.
pub struct Arrow(Box<dyn Fn() -> Result<Reader, ArrowError> + Send + Sync>);

impl Arrow {
    /// Reads all the batches into memory.
    ///
    /// # Errors
    /// If the reader fails.
    pub fn from_reader(reader: impl RecordBatchReader) -> Result<Self> {
        let schema = reader.schema();
        let batches: Vec<RecordBatch> = reader.collect::<Result<_, _>>().map_err(failed)?;
        Ok(Self::reopening(move || {
            Ok(arrow_array::RecordBatchIterator::new(
                batches.clone().into_iter().map(Ok),
                schema.clone(),
            ))
        }))
    }

    /// Calls `open` for each reading, and keeps no rows.
    pub fn reopening<R: RecordBatchReader + 'static>(
        open: impl Fn() -> Result<R, ArrowError> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move || Ok(Box::new(open()?))))
    }
}

impl std::fmt::Debug for Arrow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Arrow").finish_non_exhaustive()
    }
}

fn failed(error: ArrowError) -> Error {
    Error::data("the Arrow reader", error)
}

pub(super) fn names_in(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

impl Source for Arrow {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(names_in(&self.0().map_err(failed)?.schema()))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.0().map_err(failed)?.try_for_each(|batch| batch.map_err(failed)?.read(columns, visit))
    }
}

impl Source for Vec<RecordBatch> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.first().map_or(Ok(Vec::new()), |batch| batch.names(wanted))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(|batch| batch.read(columns, visit))
    }
}

impl Source for RecordBatch {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(names_in(self.schema_ref()))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let names = names_in(self.schema_ref());
        let arrays: Vec<&ArrayRef> = columns
            .iter()
            .map(|request| Ok(self.column(find_column(&names, &request.name)?)))
            .collect::<Result<_>>()?;
        (0..self.num_rows()).step_by(BATCH_ROWS).try_for_each(|start| {
            let column = |(array, request): (&&ArrayRef, &Request)| {
                let slice = array.slice(start, BATCH_ROWS.min(self.num_rows() - start));
                decode(&slice, request.kind)
                    .map_err(|error| Error::data(format!("column {:?}", request.name), error))
            };
            let mut batch =
                Batch::new(arrays.iter().zip(columns).map(column).collect::<Result<_>>()?)?;
            batch.single_precision =
                arrays.iter().any(|array| array.data_type() == &DataType::Float32);
            visit(batch)
        })
    }
}

fn decode(array: &dyn Array, kind: Kind) -> Result<Column, ArrowError> {
    let numbers = |array: &dyn Array| {
        let cast = cast(array, &DataType::Float64)?;
        let values = cast.as_primitive::<Float64Type>();
        Ok::<Vec<f64>, ArrowError>(match values.null_count() {
            0 => values.values().to_vec(),
            _ => values.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
        })
    };
    let labels = |array: &dyn Array| {
        let cast = cast(array, &DataType::Utf8)?;
        Ok::<Labels, ArrowError>(
            cast.as_string::<i32>().iter().map(Option::unwrap_or_default).collect(),
        )
    };
    Ok(match array.data_type() {
        DataType::Null => Column::Numbers(vec![f64::NAN; array.len()]),
        DataType::Boolean => Column::Flags(array.as_boolean().iter().collect()),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Column::Labels(labels(array)?),
        DataType::Dictionary(_, values) => {
            let (dictionary, as_labels) = (
                array.as_any_dictionary(),
                if kind == Kind::Numbers { kind } else { Kind::Labels },
            );
            if dictionary.values().len() > array.len()
                || dictionary.values().is_empty()
                || kind == Kind::Numbers
                || values.is_numeric()
            {
                return match decode(&cast(array, values)?, as_labels)? {
                    column @ Column::Numbers(_) if kind == Kind::Any => {
                        Ok(Column::Labels((0..column.rows()).map(|i| column.text(i)).collect()))
                    }
                    column => Ok(column),
                };
            }
            let Labels { texts, codes } = labels(dictionary.values())?;
            let code = |(row, key): (usize, usize)| {
                if array.is_null(row) { Labels::MISSING } else { codes[key] }
            };
            Column::Labels(Labels {
                texts,
                codes: dictionary.normalized_keys().into_iter().enumerate().map(code).collect(),
            })
        }
        // A named time zone would need a database of them, so labels are in UTC.
        DataType::Timestamp(unit, Some(_)) if kind == Kind::Labels => Column::Labels(labels(
            &cast(&cast(array, &DataType::Int64)?, &DataType::Timestamp(*unit, None))?,
        )?),
        other if kind == Kind::Labels && (other.is_temporal() || other == &DataType::Float32) => {
            Column::Labels(without_bare_point(labels(array)?))
        }
        other if other.is_numeric() => match numbers(array)? {
            codes
                if kind == Kind::Labels
                    && !other.is_floating()
                    && codes.iter().any(|code| code.abs() >= 2f64.powi(53)) =>
            {
                Column::Labels(labels(array)?)
            }
            values => Column::Numbers(values),
        },
        other => {
            let unusable =
                || ArrowError::CastError(format!("{other} is neither numbers, text nor dates"));
            let per_day = ticks_per_day(other).ok_or_else(unusable)?;
            let ticks = match other {
                DataType::Date32 | DataType::Time32(_) => {
                    cast(&cast(array, &DataType::Int32)?, &DataType::Int64)?
                }
                _ => cast(array, &DataType::Int64)?,
            };
            Column::Numbers(
                ticks
                    .as_primitive::<Int64Type>()
                    .iter()
                    .map(|tick| tick.map_or(f64::NAN, |tick| tick as f64 / per_day))
                    .collect(),
            )
        }
    })
}

/// Spells a whole float as the other sources do, and takes NaN as missing.
fn without_bare_point(labels: Labels) -> Labels {
    labels
        .iter()
        .map(|text| if text == "NaN" { "" } else { text.strip_suffix(".0").unwrap_or(text) })
        .collect()
}

fn ticks_per_day(data_type: &DataType) -> Option<f64> {
    use DataType::{Date32, Date64, Duration, Time32, Time64, Timestamp};
    match data_type {
        Date32 => Some(1.0),
        Date64 => Some(86_400e3),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => Some(match unit {
            TimeUnit::Second => 86_400.0,
            TimeUnit::Millisecond => 86_400e3,
            TimeUnit::Microsecond => 86_400e6,
            TimeUnit::Nanosecond => 86_400e9,
        }),
        _ => None,
    }
}

impl Table {
    /// The table as an Arrow batch, with nulls for what is missing. (Feature `arrow`.)
    ///
    /// # Errors
    /// If it has no columns.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let array = |column: &Column| -> ArrayRef {
            match column {
                Column::Numbers(values) => Arc::new(
                    values.iter().map(|&v| (!v.is_nan()).then_some(v)).collect::<Float64Array>(),
                ),
                Column::Labels(labels) => Arc::new(
                    labels
                        .iter()
                        .map(|text| (!text.is_empty()).then_some(text))
                        .collect::<StringArray>(),
                ),
                Column::Flags(flags) => Arc::new(flags.iter().collect::<BooleanArray>()),
            }
        };
        // Every column may hold nulls, so that tables of one kind share a schema.
        let columns = self.columns().map(|(name, column)| (name, array(column), true));
        RecordBatch::try_from_iter_with_nullable(columns)
            .map_err(|error| Error::data("the table", error))
    }
}
