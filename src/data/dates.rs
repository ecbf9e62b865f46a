//! Which columns of numbers are dates.

use super::{Batch, Column, Kind, Moment, Request, Source, spelled_by};
use crate::error::{Error, Result};

/// Whether each of these columns starts with a date. Only as a level does a date differ from its
/// number of days, so the first batch is read that way.
pub(crate) fn are_dates(source: &dyn Source, names: &[&str]) -> Result<Vec<bool>> {
    let requests: Vec<Request> =
        names.iter().map(|&name| Request::new(name, Kind::Labels)).collect();
    let mut found = vec![false; names.len()];
    let mut look = |batch: Batch| {
        found = batch.columns.iter().map(starts_with_date).collect();
        Err(Error::Stopped)
    };
    match source.read(&spelled_by(source, &requests)?, &mut look) {
        Ok(()) | Err(Error::Stopped) => Ok(found),
        Err(error) => Err(error),
    }
}

fn starts_with_date(column: &Column) -> bool {
    let Column::Labels(labels) = column else { return false };
    let first = labels.iter().find(|text| !text.is_empty());
    matches!(first.and_then(Moment::parse), Some(Moment::Instant(_)))
}
