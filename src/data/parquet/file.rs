//! One Parquet file, as Arrow batches.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::schema::types::Type as StoredType;

use crate::data::arrow::names_in;
use crate::data::typed::guarded;
use crate::data::{BATCH_ROWS, Request, positions_in};
use crate::error::{Error, Result};

pub(super) struct ParquetFile<'a> {
    path: &'a Path,
    file: File,
    metadata: ArrowReaderMetadata,
}

impl<'a> ParquetFile<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::io(path, error))?;
        let metadata = guarded(|| load_metadata(&file));
        let metadata = metadata.map_err(|reason| Error::data(path.display(), reason))?;
        Ok(Self { path, file, metadata })
    }

    pub fn names(&self) -> Vec<String> {
        names_in(self.metadata.schema())
    }

    fn error(&self, reason: impl ToString) -> Error {
        Error::data(self.path.display(), reason)
    }

    /// Row groups are read one by one, since a batch that spans two loses its dictionaries' order.
    pub fn read(
        &self,
        columns: &[Request],
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let positions = positions_in(&self.names(), columns).map_err(|error| self.error(error))?;
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), positions);
        let mut rows = 0;
        for group in 0..self.metadata.metadata().num_row_groups() {
            let open = || {
                let file = self.file.try_clone()?;
                ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                    .with_projection(mask.clone())
                    .with_row_groups(vec![group])
                    .with_batch_size(BATCH_ROWS)
                    .build()
            };
            let mut reader = guarded(open).map_err(|reason| self.error(reason))?;
            while let Some(batch) =
                guarded(|| reader.next().transpose()).map_err(|reason| self.error(reason))?
            {
                rows += batch.num_rows() as i64;
                visit(batch)?;
            }
        }
        let promised = self.metadata.metadata().file_metadata().num_rows();
        if rows != promised {
            return Err(self.error(format!("it is damaged: it has {rows} of its {promised} rows")));
        }
        Ok(())
    }
}

fn load_metadata(file: &File) -> Result<ArrowReaderMetadata, ParquetError> {
    let given = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let stored = given.parquet_schema().root_schema().get_fields();
    let fields = given.schema().fields().iter().zip(stored);
    let schema =
        Schema::new(fields.map(|(field, stored)| readable(field, stored)).collect::<Vec<_>>());
    if schema.fields() == given.schema().fields() {
        return Ok(given);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(given.metadata().clone(), options)
}

/// The field in a type that the reader gets right.
fn readable(field: &Field, stored: &StoredType) -> Field {
    let physical = stored.is_primitive().then(|| stored.get_physical_type());
    match (field.data_type(), physical) {
        // In nanoseconds, a date past 2262 wraps round.
        (DataType::Timestamp(_, zone), Some(PhysicalType::INT96)) => {
            field.clone().with_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
        }
        // The reader panics on a dictionary of booleans.
        (DataType::Dictionary(_, values), Some(PhysicalType::BOOLEAN)) => {
            field.clone().with_data_type((**values).clone())
        }
        _ => field.clone(),
    }
}
