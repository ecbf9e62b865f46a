//! Turns an Arrow array of any type into numbers, flags or labels.

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use crate::data::typed::{Clock, MICROSECONDS_A_DAY, MILLISECONDS_A_DAY, NANOSECONDS_A_DAY};
use crate::data::{Column, FloatType, Kind, Labels, typed};

/// Where Polars lists an Enum's levels, each as its length, a semicolon and its text.
const POLARS_ENUM_KEYS: [&str; 2] = ["_PL_ENUM_VALUES2", "_PL_ENUM_VALUES"];

pub(super) fn float_type(data_type: &DataType) -> FloatType {
    match data_type {
        DataType::Float16 => FloatType::Half,
        DataType::Float32 => FloatType::Single,
        DataType::Dictionary(_, values) => float_type(values),
        DataType::RunEndEncoded(_, values) => float_type(values.data_type()),
        _ => FloatType::Double,
    }
}

/// The array's values, with any order that its field declares.
pub(super) fn column(array: &dyn Array, field: &Field, kind: Kind) -> Result<Column, ArrowError> {
    let mut column = values(array, kind)?;
    if let Column::Labels(labels) = &mut column {
        labels.order = declared_order(array, field)?;
    }
    Ok(column)
}

fn declared_order(array: &dyn Array, field: &Field) -> Result<Option<Arc<[String]>>, ArrowError> {
    if let Some(list) = POLARS_ENUM_KEYS.iter().find_map(|&key| field.metadata().get(key)) {
        return Ok(polars_levels(list));
    } else if field.dict_is_ordered() != Some(true) {
        return Ok(None);
    }
    // Parquet keeps the order of text alone, so numbers and dates go by value in every source.
    let levels = array.as_any_dictionary().values();
    if !matches!(levels.data_type(), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View) {
        return Ok(None);
    }
    Ok(Some(labels(levels)?.iter().map(str::to_owned).collect()))
}

fn polars_levels(mut list: &str) -> Option<Arc<[String]>> {
    let mut levels = Vec::new();
    while let Some((length, rest)) = list.split_once(';') {
        let (level, later) = rest.split_at_checked(length.parse().ok()?)?;
        levels.push(level.to_owned());
        list = later;
    }
    Some(levels.into())
}

fn values(array: &dyn Array, kind: Kind) -> Result<Column, ArrowError> {
    use DataType::*;
    match array.data_type() {
        Null => Ok(Column::Numbers(vec![f64::NAN; array.len()])),
        Boolean => Ok(Column::Flags(array.as_boolean().iter().collect())),
        Utf8 | LargeUtf8 | Utf8View => labels(array).map(Column::Labels),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => binary(array, kind),
        Dictionary(_, value_type) => dictionary(array, value_type, kind),
        RunEndEncoded(_, field) => values(&cast(array, field.data_type())?, kind),
        Date32 => temporal(&cast(array, &Int32)?, 1, Clock::SinceEpoch, kind),
        Date64 => temporal(array, MILLISECONDS_A_DAY, Clock::SinceEpoch, kind),
        Timestamp(unit, _) => temporal(array, ticks_a_day(*unit), Clock::SinceEpoch, kind),
        Time32(unit) => {
            temporal(&cast(array, &Int32)?, ticks_a_day(*unit), Clock::SinceMidnight, kind)
        }
        Time64(unit) => temporal(array, ticks_a_day(*unit), Clock::SinceMidnight, kind),
        Duration(unit) => temporal(array, ticks_a_day(*unit), Clock::Duration, kind),
        other if other.is_numeric() => numeric(array, kind),
        other => Err(ArrowError::CastError(format!("{other} is neither numbers, text nor dates"))),
    }
}

fn labels(array: &dyn Array) -> Result<Labels, ArrowError> {
    let texts = cast(array, &DataType::Utf8)?;
    Ok(texts.as_string::<i32>().iter().map(Option::unwrap_or_default).collect())
}

fn numeric(array: &dyn Array, kind: Kind) -> Result<Column, ArrowError> {
    let floats = cast(array, &DataType::Float64)?;
    let floats = floats.as_primitive::<Float64Type>();
    let mut values: Vec<f64> = match floats.null_count() {
        0 => floats.values().to_vec(),
        _ => floats.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
    };
    if kind == Kind::Labels {
        if !array.data_type().is_floating() && typed::may_have_merged(&values) {
            return labels(array).map(Column::Labels);
        } else if float_type(array.data_type()) != FloatType::Double {
            values = values.into_iter().map(typed::as_written).collect();
        }
    }
    Ok(Column::Numbers(values))
}

/// A value of a fixed size is a code, whether or not the formula says so.
fn binary(array: &dyn Array, kind: Kind) -> Result<Column, ArrowError> {
    let is_code = matches!(array.data_type(), DataType::FixedSizeBinary(_));
    let bytes = cast(array, &DataType::LargeBinary)?;
    typed::binary(bytes.as_binary::<i64>().iter(), if is_code { Kind::Labels } else { kind })
        .map_err(ArrowError::CastError)
}

/// A dictionary is a factor, unless it is used in arithmetic.
fn dictionary(array: &dyn Array, value_type: &DataType, kind: Kind) -> Result<Column, ArrowError> {
    if kind == Kind::Numbers {
        return values(&cast(array, value_type)?, kind);
    }
    let dictionary = array.as_any_dictionary();
    let size = dictionary.values().len();
    // Decoding a long dictionary for a few rows would be wasted work.
    if size == 0 || size > array.len() {
        return as_labels(&cast(array, value_type)?).map(Column::Labels);
    }
    let Labels { texts, codes, order } = as_labels(dictionary.values())?;
    let mut codes: Vec<u32> = dictionary.normalized_keys().iter().map(|&key| codes[key]).collect();
    if let Some(nulls) = array.nulls() {
        for (code, _) in codes.iter_mut().zip(nulls).filter(|&(_, is_valid)| !is_valid) {
            *code = Labels::MISSING;
        }
    }
    Ok(Column::Labels(Labels { texts, codes, order }))
}

fn as_labels(array: &dyn Array) -> Result<Labels, ArrowError> {
    Ok(match values(array, Kind::Labels)? {
        Column::Labels(labels) => labels,
        other => (0..other.rows()).map(|row| other.text(row)).collect(),
    })
}

fn temporal(
    array: &dyn Array,
    ticks_a_day: i64,
    clock: Clock,
    kind: Kind,
) -> Result<Column, ArrowError> {
    let ticks = cast(array, &DataType::Int64)?;
    typed::temporal(ticks.as_primitive::<Int64Type>().iter(), ticks_a_day, clock, kind)
        .map_err(ArrowError::CastError)
}

fn ticks_a_day(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => MILLISECONDS_A_DAY / 1000,
        TimeUnit::Millisecond => MILLISECONDS_A_DAY,
        TimeUnit::Microsecond => MICROSECONDS_A_DAY,
        TimeUnit::Nanosecond => NANOSECONDS_A_DAY,
    }
}
