//! One Parquet file, as Arrow batches.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use foldhash::HashSet;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader as Reader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::Type as StoredType;

use super::decoding::{Decoding, shares};
use crate::data::arrow::names_in;
use crate::data::typed::guarded;
use crate::data::{BATCH_ROWS, Request, positions_in};
use crate::error::{Error, Result};

pub(super) struct ParquetFile<'a> {
    path: &'a Path,
    metadata: ArrowReaderMetadata,
}

impl<'a> ParquetFile<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::io(path, error))?;
        let metadata = guarded(|| load_metadata(&file));
        let metadata = metadata.map_err(|reason| Error::data(path.display(), reason))?;
        Ok(Self { path, metadata })
    }

    pub fn names(&self) -> Vec<String> {
        names_in(self.metadata.schema())
    }

    fn error(&self, reason: impl ToString) -> Error {
        Error::data(self.path.display(), reason)
    }

    /// The row groups that each reader takes. A batch that spans two would lose a dictionary's order.
    /// Otherwise one reader is quicker, since it frees its pages one by one and so reuses their memory.
    fn runs_of_groups(&self, positions: &[usize]) -> Vec<Vec<usize>> {
        let groups = 0..self.metadata.metadata().num_row_groups();
        let is_ordered =
            |&j: &usize| self.metadata.schema().field(j).dict_is_ordered() == Some(true);
        if positions.iter().any(is_ordered) {
            groups.map(|group| vec![group]).collect()
        } else {
            vec![groups.collect()]
        }
    }

    /// It opens the file again, since copies of one handle would share their place in it.
    fn reader(&self, positions: Vec<usize>, groups: &[usize]) -> Result<Reader> {
        let file = File::open(self.path).map_err(|error| Error::io(self.path, error))?;
        let build = || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), positions))
                .with_row_groups(groups.to_vec())
                .with_batch_size(BATCH_ROWS)
                .build()
        };
        guarded(build).map_err(|reason| self.error(reason))
    }

    pub fn read(
        &self,
        columns: &[Request],
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let positions = positions_in(&self.names(), columns).map_err(|error| self.error(error))?;
        let mut rows = 0;
        for groups in self.runs_of_groups(&positions) {
            let readers = shares(&positions).into_iter().map(|own| self.reader(own, &groups));
            let mut decoding = Decoding::start(readers.collect::<Result<_>>()?, positions.len());
            while let batches = decoding.next().map_err(|reason| self.error(reason))?
                && !batches.is_empty()
            {
                for batch in batches {
                    rows += batch.num_rows() as i64;
                    visit(batch)?;
                }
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
    let coded = dictionary_coded(given.metadata());
    let mut fields = Vec::new();
    for (position, (field, stored)) in given.schema().fields().iter().zip(stored).enumerate() {
        fields.push(readable(field, stored, coded.contains(&position)));
    }
    let schema = Schema::new(fields);
    if schema.fields() == given.schema().fields() {
        return Ok(given);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(given.metadata().clone(), options)
}

/// The positions of the fields that have a dictionary in the first row group.
fn dictionary_coded(metadata: &ParquetMetaData) -> HashSet<usize> {
    let schema = metadata.file_metadata().schema_descr();
    let chunks = metadata.row_groups().iter().take(1).flat_map(|group| group.columns());
    let coded = chunks.enumerate().filter(|(_, chunk)| chunk.dictionary_page_offset().is_some());
    coded.map(|(leaf, _)| schema.get_column_root_idx(leaf)).collect()
}

/// The field in a type that the reader gets right, and is quick at.
fn readable(field: &Field, stored: &StoredType, is_coded: bool) -> Field {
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
        // Its codes are all that a factor needs, so no text is copied or hashed for each row.
        (DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View, _) if is_coded => {
            let coded = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            field.clone().with_data_type(coded)
        }
        _ => field.clone(),
    }
}
