//! Reads some of a source's columns into memory.

use super::arithmetic::as_days;
use crate::data::{
    Batch, Column, FloatType, Header, Kind, Request, Source, any_column, collect, names_of,
    spelled_by,
};
use crate::error::{Error, Result};

/// Whole columns, with dates as numbers where those are asked for. After the `required` ones, a column
/// that the source lacks is missing throughout.
pub(crate) fn read_columns(
    source: &dyn Source,
    wanted: &[Request],
    required: usize,
) -> Result<Batch> {
    let names = source.names(&names_of(wanted))?;
    let header = Header::new(&names);
    let mut distinct: Vec<Request> = Vec::new();
    for (k, request) in wanted.iter().enumerate() {
        if (k < required || header.contains(&request.name)) && !distinct.contains(request) {
            distinct.push(request.clone());
        }
    }
    // Some column has to count the rows.
    let requests =
        if distinct.is_empty() { any_column(source)? } else { spelled_by(source, &distinct)? };
    let read = collect(source, &requests)?;
    let mut batch = Batch { columns: Vec::new(), float_types: Vec::new(), ..read.clone() };
    for request in wanted {
        let place = distinct.iter().position(|own| own == request);
        batch.float_types.push(place.map_or(FloatType::Double, |k| read.float_types[k]));
        batch.columns.push(match place.map(|k| &read.columns[k]) {
            None => Column::Numbers(vec![f64::NAN; read.rows()]),
            Some(Column::Labels(labels)) if request.kind == Kind::Numbers => {
                Column::Numbers(as_days(labels).map_err(|(row, reason)| {
                    let row = read.numbering.name(row, row).unwrap_or_default();
                    Error::data(format!("{row}, column {:?}", request.name), reason)
                })?)
            }
            Some(column) => column.clone(),
        });
    }
    Ok(batch)
}
