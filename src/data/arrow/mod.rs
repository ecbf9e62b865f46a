//! Arrow record batches and readers.

mod decode;

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, RecordBatch, RecordBatchReader, StringArray,
};
use arrow_schema::{ArrowError, Schema};

use super::typed::guarded;
use super::{BATCH_ROWS, Batch, Column, Request, Source, Table, positions_in};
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
        let batches: Vec<RecordBatch> =
            guarded(|| reader.collect::<Result<_, _>>()).map_err(failed)?;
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

fn failed(error: String) -> Error {
    Error::data("the Arrow reader", error)
}

pub(super) fn names_in(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

impl Source for Arrow {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(names_in(&guarded(&self.0).map_err(failed)?.schema()))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut reader = guarded(&self.0).map_err(failed)?;
        while let Some(batch) = guarded(|| reader.next().transpose()).map_err(failed)? {
            batch.read(columns, visit)?;
        }
        Ok(())
    }
}

impl Source for Vec<RecordBatch> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.first().map_or(Ok(Vec::new()), |batch| batch.names(wanted))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(|batch| batch.read(columns, visit))
    }

    fn can_change(&self) -> bool {
        false
    }

    fn share(&self) -> Option<Arc<dyn Source + Send + Sync>> {
        Some(Arc::new(self.clone()))
    }
}

impl Source for RecordBatch {
    fn names(&self, _: &[String]) -> Result<Vec<String>> {
        Ok(names_in(self.schema_ref()))
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let schema = self.schema_ref();
        let positions = positions_in(&names_in(schema), columns)?;
        for start in (0..self.num_rows()).step_by(BATCH_ROWS) {
            let length = BATCH_ROWS.min(self.num_rows() - start);
            let column = |(&j, request): (&usize, &Request)| {
                let array = self.column(j).slice(start, length);
                guarded(|| decode::column(&array, schema.field(j), request.kind))
                    .map_err(|reason| Error::data(format!("column {:?}", request.name), reason))
            };
            let decoded = positions.iter().zip(columns).map(column).collect::<Result<_>>()?;
            let mut batch = Batch::new(decoded)?;
            let float_type = |&j: &usize| decode::float_type(schema.field(j).data_type());
            batch.float_types = positions.iter().map(float_type).collect();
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
